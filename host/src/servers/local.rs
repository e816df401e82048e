//! Starts a local server with what it is granted.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use tokio::process::{Child, Command};
use url::Url;

use super::ServerError;
use super::launch::{Confinement, Launch, TRUST_VARIABLES, inherited};
use super::program::{self, find_program};
use super::runners::Runner;
use crate::capabilities::{Grant, Site};
use crate::config::{Home, McpServerEntry, SecretValue};
use crate::contract::ConfigError;
use crate::files::{FileError, PrivateDir};
use crate::identity::Principal;
use crate::secrets::{self, Secret};
use crate::text;

/// What any program may need to read.
const SYSTEM: [&str; 15] = [
    "/bin",
    "/dev/random",
    "/dev/urandom",
    "/etc",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/proc",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
];

/// Often links that lead out of those folders.
const SYSTEM_LINKS: [&str; 3] = ["/etc/hosts", "/etc/localtime", "/etc/resolv.conf"];

/// What the system keeps from users, and a server that root starts could otherwise read.
const SYSTEM_SECRETS: [&str; 7] = [
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/sudoers.d",
];

const DEVICES: [&str; 3] = ["/dev/full", "/dev/null", "/dev/zero"];

/// What a server without a sandbox gets of Creel's environment unasked.
const USER_VARIABLES: [&str; 18] = [
    "APPDATA",
    "COMSPEC",
    "HOME",
    "HOMEDRIVE",
    "HOMEPATH",
    "LANG",
    "LOCALAPPDATA",
    "LOGNAME",
    "PATHEXT",
    "PROGRAMFILES",
    "SHELL",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "TMPDIR",
    "USER",
    "USERPROFILE",
];

/// Begins the name of a caller's folder that is one conversation's or one task's.
const PASSING: &str = "task-";

/// Such a folder is deleted once no server has been started in it for this long.
const PASSING_LIFETIME: Duration = Duration::from_hours(30 * 24);

#[derive(Clone, PartialEq)]
pub struct Local {
    pub program: String,
    pub arguments: Vec<Secret>,
    pub variables: BTreeMap<String, Secret>,
    pub directory: Option<PathBuf>,
    /// What it is granted, unless it has no sandbox.
    pub granted: Option<Confinement>,
    pub folder: PathBuf,
}

/// Of a value that is written out, only the credentials in an address are masked.
pub fn read_value(value: &SecretValue, key: &str, home: &Home) -> Result<Secret, ConfigError> {
    let value = match value {
        SecretValue::Written(text) => text.clone(),
        stored => {
            let secret =
                stored.read(home).map_err(|message| ConfigError { key: key.into(), message })?;
            // A whole `--key=…` is stored, and the server may repeat the value alone.
            let option = secret.expose().strip_prefix('-').and_then(|it| it.split_once('='));
            option.into_iter().for_each(|(_, value)| secrets::hold_for_good(value));
            secret
        }
    };
    hold_credentials_in_address(value.expose());
    Ok(value)
}

/// The address may follow `--option=`.
fn hold_credentials_in_address(word: &str) {
    let option = word.strip_prefix('-').and_then(|it| it.split_once('='));
    let Ok(url) = Url::parse(option.map_or(word, |(_, value)| value)) else { return };
    // Alone, a password such as `postgres` would be masked wherever that word stands.
    if let Some(password) = url.password() {
        secrets::hold_for_good(&format!("{}:{password}@", url.username()));
    }
    let credentials = url.query_pairs().filter(|(key, value)| secrets::is_credential(key, value));
    credentials.for_each(|(_, value)| secrets::hold_for_good(&value));
}

/// Masks the values of options such as `--api-key`.
fn hold_credentials_in_options(arguments: &[Secret]) {
    for (at, word) in arguments.iter().enumerate() {
        let (word, next) = (word.expose(), arguments.get(at + 1).map_or("", Secret::expose));
        let (option, value) = word.split_once('=').unwrap_or((word, next));
        // `--no-auth` and `--oauth` take no value, or the name of a method.
        let is_switch = option.starts_with("--no-") || option.ends_with("auth");
        if option.starts_with("--")
            && !is_switch
            && !value.starts_with('-')
            && secrets::is_credential(option, value)
        {
            secrets::hold_for_good(value);
        }
    }
}

pub fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

impl Local {
    pub fn resolve(
        name: &str,
        entry: &McpServerEntry,
        grant: &Grant,
        site: &Site,
    ) -> Result<Self, ConfigError> {
        let words = entry.command.iter().map(|word| read_value(word, "command", site.home));
        let mut words = words.collect::<Result<Vec<_>, _>>()?.into_iter();
        let program = words.next().map(|word| word.expose().to_owned()).unwrap_or_default();
        let arguments: Vec<_> = words.collect();
        hold_credentials_in_options(&arguments);

        let granted = entry.grant.env.iter().filter_map(|it| Some((it, std::env::var(it).ok()?)));
        let mut variables: BTreeMap<_, _> =
            granted.map(|(name, value)| (name.clone(), Secret::from(&*value))).collect();
        for (name, value) in &entry.env {
            variables.insert(name.clone(), read_value(value, &format!("env.{name}"), site.home)?);
        }
        for (_, value) in
            variables.iter().filter(|(name, it)| secrets::is_credential(name, it.expose()))
        {
            secrets::hold_with_token(value.expose());
        }
        let dirs = |wanted: bool| {
            let chosen = grant.directory_rights().filter(|(_, writable)| *writable == wanted);
            chosen.map(|(path, _)| path.to_owned()).collect()
        };
        let granted = entry.is_sandboxed().then(|| Confinement {
            readable: dirs(false),
            writable: dirs(true),
            ordinary: Vec::new(),
            hidden: site.own_files().all().cloned().collect(),
            network: entry.grant.network,
        });
        Ok(Self {
            // A bare name is looked up on the PATH.
            program: match program.contains(std::path::is_separator) {
                true => site.config.resolve(&program).to_string_lossy().into(),
                false => program,
            },
            arguments,
            variables,
            directory: entry.directory.as_ref().map(|path| site.config.resolve(path)),
            granted,
            folder: super::folder(site.home, name),
        })
    }

    /// The PATH that it gets. Its interpreter most often lies beside it.
    fn search_path(&self) -> String {
        if let Some(path) = self.variables.get("PATH") {
            return path.expose().into();
        }
        let beside = Path::new(&self.program).parent().filter(|it| it.is_absolute());
        let usual =
            std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
        let all = beside.map(PathBuf::from).into_iter().chain(std::env::split_paths(&usual));
        let joined = std::env::join_paths(all.filter(|it| it.is_absolute()));
        joined.unwrap_or_default().to_string_lossy().into()
    }

    pub fn program_files(&self) -> Vec<PathBuf> {
        let search_path = self.search_path();
        let programs =
            [&*self.program].into_iter().chain(Runner::of(&self.program).map(|it| it.interpreter));
        let programs = programs.filter_map(|name| find_program(name, &search_path));
        let base = self.directory.clone().unwrap_or_default();
        let mut paths = self.arguments.iter().map(|it| base.join(it.expose()));
        // A runner's arguments are its package's, and not a script to run.
        let script =
            paths.find(|it| program::is_script(it)).filter(|_| Runner::of(&self.program).is_none());
        // `uv run` starts the Python of the project that it is pointed to.
        let is_uv = Path::new(&self.program).ends_with("uv");
        let projects = self.arguments.iter().map(|it| base.join(it.expose())).chain([base.clone()]);
        let pythons = projects
            .filter(|project| is_uv && project.is_absolute())
            .filter_map(|project| find_program(project.join(".venv/bin/python").to_str()?, ""));
        program::files(programs.chain(script).chain(pythons), &search_path)
    }

    /// What it can read without a grant.
    pub fn ordinary_files(&self) -> Vec<PathBuf> {
        let system =
            SYSTEM.iter().chain(&SYSTEM_LINKS).filter_map(|it| Path::new(it).canonicalize().ok());
        system.chain(self.program_files()).collect()
    }

    /// A launch with nothing granted and nothing to run, whose home is `scratch`.
    pub fn bare_launch(&self, scratch: Option<&Path>) -> Result<Launch, ServerError> {
        let search_path = self.search_path();
        let program = find_program(&self.program, &search_path).ok_or_else(|| {
            ServerError::Start(format!(
                "there is no program `{}`. Install it, or correct the `command`",
                self.program
            ))
        })?;
        let mut launch = Launch {
            program,
            arguments: Vec::new(),
            variables: BTreeMap::from([("PATH".into(), search_path)]),
            directory: None,
            confinement: None,
            temporary: None,
        };
        let Some((granted, scratch)) = self.granted.as_ref().zip(scratch) else {
            launch.variables.extend(inherited(&USER_VARIABLES).chain(inherited(&TRUST_VARIABLES)));
            return Ok(launch);
        };
        let temporary = scratch.join("tmp");
        if !temporary.is_symlink() {
            PrivateDir::create(&temporary)?;
        }
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let own =
            [("HOME", text(scratch)), ("TMPDIR", text(&temporary)), ("LANG", "C.UTF-8".into())];
        launch.variables.extend(own.map(|(name, value)| (name.into(), value)));
        let user = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let others = SYSTEM_SECRETS.map(PathBuf::from).into_iter().chain(user);
        launch.directory = Some(scratch.into());
        launch.confinement = Some(Confinement {
            readable: Vec::new(),
            ordinary: self.ordinary_files(),
            writable: DEVICES.map(PathBuf::from).into_iter().chain([scratch.into()]).collect(),
            hidden: granted.hidden.iter().cloned().chain(others).collect(),
            network: false,
        });
        Ok(launch)
    }

    /// A caller finds its folder again at the next start. Also says whether the folder is to go with
    /// the process instead, as a conversation that is not private must leave no trace.
    pub(super) fn folder_of(&self, caller: &Principal) -> Result<(PathBuf, bool), FileError> {
        let is_passing = caller.conversation.is_some() || caller.task.is_some();
        let is_temporary = is_passing && caller.shared;
        let id = match is_temporary {
            true => hex::encode(text::random::<8>()),
            false => text::digest(text::json(&Principal { folder: None, ..caller.clone() })),
        };
        let kind = if is_passing { PASSING } else { "caller-" };
        let path = self.private_folder(&[kind, &id[..16]].concat())?;
        let touched = std::fs::File::open(&path).and_then(|it| it.set_modified(SystemTime::now()));
        touched.map_err(FileError::at(&path))?;
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            if entry.file_name().to_string_lossy().starts_with(PASSING)
                && age() > Some(PASSING_LIFETIME)
            {
                let _ = std::fs::remove_dir_all(entry.path());
            }
        }
        Ok((path, is_temporary))
    }

    pub fn private_folder(&self, name: &str) -> Result<PathBuf, FileError> {
        let path = self.folder.join(name);
        PrivateDir::create(&path)?;
        path.canonicalize().map_err(FileError::at(path))
    }
}

impl Launch {
    /// It runs for as long as its input stays open.
    pub fn spawn(&self) -> Result<Child, ServerError> {
        let start = || {
            #[cfg(unix)]
            let mut command = Command::from(super::keeper::command(self)?);
            #[cfg(not(unix))]
            let mut command = Command::from(self.command());
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
        };
        start().map_err(|error| ServerError::Start(error.to_string()))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_conversation_keeps_its_folder_for_a_month_unless_it_is_not_private() {
        let folder = tempfile::tempdir().unwrap();
        let (program, arguments, variables, directory, granted) = Default::default();
        let folder = folder.path().into();
        let local = Local { program, arguments, variables, directory, granted, folder };
        let owner = Principal::default();
        let private = Principal { conversation: Some("one".into()), ..owner.clone() };
        let shared = Principal { shared: true, ..private.clone() };
        let [own, kept, passing] =
            [&owner, &private, &shared].map(|it| local.folder_of(it).unwrap());
        assert_eq!([own.1, kept.1, passing.1], [false, false, true]);
        assert_eq!(local.folder_of(&private).unwrap(), kept);

        let minute = Duration::from_mins(1);
        for (age, remains) in
            [(PASSING_LIFETIME - minute, true), (PASSING_LIFETIME + minute, false)]
        {
            for path in [&own.0, &kept.0] {
                std::fs::File::open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
            }
            local.folder_of(&shared).unwrap();
            assert_eq!([own.0.exists(), kept.0.exists()], [true, remains]);
        }
    }
}
