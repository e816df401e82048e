//! Keeps the directories and databases that are granted apart from Creel's own files.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::config::{self, Home};

/// A file directly in the home is Creel's unless it is named like a database.
const DATABASE_EXTENSIONS: [&str; 3] = ["db", "sqlite", "sqlite3"];

/// The files in the data directory that hold keys and credentials, or that a program which only seems
/// to read them could change.
const SECRET_DATA: [&str; 12] = [
    config::LOGINS_FILE,
    "audit-keys",
    "backups",
    "connections.json",
    "conversations.db",
    "state.db",
    "credentials.json",
    "keys.json",
    "openclaw-credential",
    "openclaw.db",
    "publisher.json",
    config::SECRETS_FILE,
];

pub struct OwnFiles {
    /// Directories that hold Creel's files, and may hold others'.
    homes: Vec<PathBuf>,
    /// Files and directories that are Creel's throughout.
    private: Vec<PathBuf>,
    /// What Creel runs, or has OpenClaw run.
    code: Vec<PathBuf>,
}

/// A path with its symbolic links resolved, as far as it exists.
pub fn real(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(error), Some((parent, name))) if error.kind() == io::ErrorKind::NotFound => {
            Ok(real(parent)?.join(name))
        }
        (resolved, _) => resolved,
    }
}

/// Whether no link has been put into a path that had none.
pub fn is_real(path: &Path) -> bool {
    real(path).is_ok_and(|real| real == path)
}

/// Each path, and each link on the way to it, which could be pointed elsewhere.
pub fn with_links(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut all = Vec::new();
    // Most paths share their folder with the one before, and every launch resolves dozens.
    let mut known: Option<(PathBuf, PathBuf)> = None;
    for path in paths {
        if let Some(((folder, real_folder), name)) = known.as_ref().zip(path.file_name())
            && path.parent() == Some(folder)
            && !path.is_symlink()
        {
            all.push(real_folder.join(name));
            continue;
        }
        let links = path.ancestors().filter(|step| step.is_symlink());
        all.extend(
            links.filter_map(|link| Some(real(link.parent()?).ok()?.join(link.file_name()?))),
        );
        all.extend(real(&path));
        known = path.parent().and_then(|folder| Some((folder.into(), real(folder).ok()?)));
    }
    all
}

/// Some file systems ignore case, and a name that does not exist yet has no true spelling.
pub fn is_within(path: &Path, outer: &Path) -> bool {
    let fold = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
    fold(path).starts_with(fold(outer))
}

impl OwnFiles {
    pub fn locate(
        config: &config::Config,
        home: &Home,
        client_keys: impl Iterator<Item = PathBuf>,
        components: Vec<PathBuf>,
    ) -> Self {
        // Each may be a link to somewhere else.
        let data = config::PRIVATE_DATA.map(|name| home.data.join(name));
        // Clients start Creel in their project, whose `.env` mostly holds nothing of Creel's.
        let sets_ours = |bytes: Vec<u8>| {
            let text = String::from_utf8_lossy(&bytes);
            text.contains("OPENCLAW_") || text.contains("CREEL_")
        };
        let is_ours = |file: &PathBuf| file.is_file() && std::fs::read(file).is_ok_and(sets_ours);
        let in_working_directory = std::path::absolute(".env").ok().filter(is_ours);
        let private = [config.path.clone(), home.config.join(".env"), home.cache.clone()]
            .into_iter()
            .chain(data)
            .chain(client_keys)
            .chain(config::predecessor_directories().into_iter().filter(|dir| dir.exists()))
            .chain(in_working_directory)
            .chain(std::env::var_os("OPENCLAW_ENV_FILE").map(PathBuf::from));
        Self {
            homes: with_links([home.config.clone(), home.data.clone()]),
            private: with_links(private),
            code: with_links(
                components
                    .into_iter()
                    .chain(std::env::current_exe())
                    .chain([home.openclaw_plugin()]),
            ),
        }
    }

    /// All that nothing may be granted.
    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.homes.iter().chain(&self.private)
    }

    /// As a policy is told of them: what must not be read, and what must not be changed.
    pub fn describe(&self, home: &Home) -> Value {
        let secret = SECRET_DATA.map(|name| home.data.join(name));
        let secret = with_links(secret.into_iter().chain([home.config.join(".env")]));
        let confining = with_links(
            [config::claude_settings_path(), config::openclaw_config_path()].into_iter().flatten(),
        );
        // A project's own `.env` is not Creel's merely because Creel was started beside it.
        let private = self.private.iter().filter(|path| !path.ends_with(".env"));
        let all = private.chain(&secret).chain(&self.code).chain(&confining);
        let is_on_the_way = |path: &Path| path.is_symlink() && path.is_dir();
        let text = |path: &PathBuf| creel_shell::path_text(path);
        json!({
            "homes": Vec::from_iter(self.homes.iter().map(text)),
            "secret": Vec::from_iter(secret.iter().filter(|it| !is_on_the_way(it)).map(text)),
            "all": Vec::from_iter(all.filter(|it| !is_on_the_way(it)).map(text)),
        })
    }

    pub fn check_dir(&self, dir: &Path, writable: bool) -> Result<(), String> {
        if dir.exists() && !dir.is_dir() {
            return Err(format!("{} is not a directory", dir.display()));
        }
        self.check(dir, writable)
    }

    pub fn check_database(&self, path: &Path, writable: bool) -> Result<(), String> {
        let in_home = self.homes.iter().any(|home| path.parent() == Some(home));
        let named_so = DATABASE_EXTENSIONS.iter().any(|it| path.extension() == Some(it.as_ref()));
        if in_home && !named_so {
            return Err(format!(
                "{} lies among Creel's own files. Give it a name that ends in .db",
                path.display()
            ));
        }
        self.check(path, writable)
    }

    fn check(&self, path: &Path, writable: bool) -> Result<(), String> {
        let shown = path.display();
        let held = self.homes.iter().chain(&self.private).find(|own| is_within(own, path));
        if let Some(own) = held.or_else(|| self.private.iter().find(|own| is_within(path, own))) {
            return Err(format!(
                "{shown} would open Creel's own files ({}) to the component. Grant a place made for the purpose",
                own.display()
            ));
        }
        match self.code.iter().find(|file| writable && is_within(file, path)) {
            Some(file) => Err(format!(
                "{shown} would let the component replace {}, which is run as code. Make it read-only, or move that file",
                file.display()
            )),
            None => Ok(()),
        }
    }
}
