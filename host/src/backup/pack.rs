//! Writes the archive.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{BackupError, MANIFEST, Manifest, copy_database, digest_of, is_database, scratch};
use crate::config::Home;
use crate::files::{FileError, PrivateDir};

/// What holds only for this machine and this moment. An old record of conversations would make
/// them look cleaner than they are. A server's folders hold packages, and links that it chose.
const LEFT_OUT: [&str; 7] = [
    "approvals",
    "backups",
    "config-state.json",
    "connections.json",
    "conversations.db",
    "rates",
    "servers",
];

/// A database's log is part of its copy.
const SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-journal"];

pub struct Made {
    pub files: usize,
    /// The databases that SQLite cannot read.
    pub damaged: Vec<FileError>,
}

pub fn pack(home: &Home, archive: &Path) -> Result<Made, BackupError> {
    if archive.exists() {
        return Err(BackupError::Exists(archive.into()));
    }
    let (scratch, sources) = (scratch(home)?, sources(home)?);
    let folder = std::path::absolute(archive).map_err(FileError::at(archive))?.with_file_name("");
    let output = tempfile::NamedTempFile::new_in(folder).map_err(FileError::at(archive))?;
    let mut tar = tar::Builder::new(output);
    let (mut files, mut damaged) = (BTreeMap::new(), Vec::new());
    for (name, source) in sources {
        let copy = scratch.path().join("copy");
        match snapshot(&source, &copy) {
            // It has been pruned meanwhile.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            flaw => damaged.extend(flaw.map_err(FileError::at(&source))?),
        }
        let digest = add(&mut tar, &name, &copy).map_err(FileError::at(archive))?;
        files.insert(name, digest);
    }
    let made = Made { files: files.len(), damaged };
    PrivateDir::create(scratch.path())?
        .save(MANIFEST, &Manifest { time: Timestamp::now(), files })?;
    let finish = || {
        add(&mut tar, MANIFEST, &scratch.path().join(MANIFEST))?;
        let output = tar.into_inner()?;
        output.as_file().sync_all()?;
        Ok(output.persist_noclobber(archive)?)
    };
    finish().map_err(FileError::at(archive))?;
    Ok(made)
}

/// Moves a file into the archive, and gives its digest.
fn add(tar: &mut tar::Builder<impl io::Write>, name: &str, copy: &Path) -> io::Result<String> {
    let mut header = tar::Header::new_gnu();
    header.set_metadata(&copy.metadata()?);
    // A skill's script stays executable.
    header.set_mode(header.mode()? & 0o100 | 0o600);
    tar.append_data(&mut header, name, File::open(copy)?)?;
    digest_of(copy).and_then(|digest| fs::remove_file(copy).map(|()| digest))
}

/// Creel replaces its other files whole, or only appends to them.
fn snapshot(source: &Path, copy: &Path) -> io::Result<Option<FileError>> {
    let flaw = match is_database(source).then(|| copy_database(source, copy)) {
        Some(Ok(())) => return Ok(None),
        Some(Err(error)) => Some(FileError::at(source)(io::Error::other(error))),
        None => None,
    };
    fs::copy(source, copy).map(|_| flaw)
}

/// Each file, by its path in the archive.
fn sources(home: &Home) -> Result<BTreeMap<String, PathBuf>, FileError> {
    let settings = fs::read_to_string(home.config_file()).unwrap_or_default();
    // Where both are one folder, the other home's may be two. creel.toml names what lies beside it.
    let is_config = |name: &str| {
        let is_named = |start| settings.contains(&format!("{start}{name}"));
        ["creel.toml", ".env", "pins"].contains(&name)
            || ["\"", "'", "./"].into_iter().any(is_named)
    };
    let (mut found, mut waiting) = (BTreeMap::new(), Vec::new());
    for root in [&home.config, &home.data].into_iter().filter(|it| it.exists()) {
        for (name, path) in entries(root)? {
            let is_config =
                if home.config == home.data { is_config(&name) } else { *root == home.config };
            if !LEFT_OUT.contains(&&*name) && path != home.cache {
                waiting
                    .push((format!("{}/{name}", if is_config { "config" } else { "data" }), path));
            }
        }
    }
    while let Some((name, path)) = waiting.pop() {
        if path.is_file() {
            found.insert(name, path);
        } else if path.is_dir() && !leads_back(&path) {
            waiting.extend(
                entries(&path)?.into_iter().map(|(inner, path)| (format!("{name}/{inner}"), path)),
            );
        }
    }
    Ok(found)
}

/// Whether a link leads to a folder on the way to it, which would never end.
fn leads_back(path: &Path) -> bool {
    let Ok(target) = path.canonicalize() else { return true };
    path.ancestors().skip(1).any(|step| step.canonicalize().is_ok_and(|it| it.starts_with(&target)))
}

fn entries(directory: &Path) -> Result<Vec<(String, PathBuf)>, FileError> {
    let entries = directory.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.map_err(FileError::at(directory))?.into_iter();
    let named =
        entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    let is_side_file = |name: &str| {
        let of = SIDE_FILES.iter().find_map(|end| name.strip_suffix(end));
        of.is_some_and(|database| is_database(&directory.join(database)))
    };
    let is_lock = |name: &str, path: &Path| {
        name.ends_with(".lock") && path.metadata().is_ok_and(|it| it.len() == 0)
    };
    Ok(named.filter(|(name, path)| !is_side_file(name) && !is_lock(name, path)).collect())
}
