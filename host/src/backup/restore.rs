//! Checks an archive whole, and then puts its files in place.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path};

use rusqlite::ErrorCode;

use super::{BackupError, MANIFEST, Manifest, copy_database, digest_of, is_database, scratch};
use crate::config::Home;
use crate::files::{self, FileError, PrivateDir};
use crate::identity::Keys;
use crate::state;

const SETTINGS: &str = "config/creel.toml";

pub struct Unpacked {
    folder: tempfile::TempDir,
    pub manifest: Manifest,
}

impl Unpacked {
    pub fn of(home: &Home, archive: &Path) -> Result<Self, BackupError> {
        let file = File::open(archive).map_err(FileError::at(archive))?;
        let (folder, unfit) = (scratch(home)?, || BackupError::Unfit(archive.into()));
        for entry in tar::Archive::new(file).entries().map_err(|_| unfit())? {
            let mut entry =
                entry.ok().filter(|it| it.header().entry_type().is_file()).ok_or_else(unfit)?;
            entry.unpack_in(folder.path()).map_err(|error| match error.kind() {
                io::ErrorKind::StorageFull => FileError::at(folder.path())(error).into(),
                _ => unfit(),
            })?;
        }
        let manifest: Manifest = match files::load(&folder.path().join(MANIFEST)) {
            Err(newer @ FileError::Newer { .. }) => return Err(newer.into()),
            loaded => loaded.ok().flatten().ok_or_else(unfit)?,
        };
        let is_whole = manifest.files.iter().all(|(name, digest)| {
            Path::new(name).components().all(|it| matches!(it, Component::Normal(_)))
                && digest_of(&folder.path().join(name)).is_ok_and(|it| it == *digest)
        });
        if is_whole { Ok(Self { folder, manifest }) } else { Err(unfit()) }
    }

    /// Whether tokens of the backup's time would work again, and later ones would not.
    pub fn changes_keys(&self, home: &Home) -> bool {
        let read = |data: &Path| files::load::<Keys>(&Keys::path(data)).map_err(drop).transpose();
        read(&home.data)
            .zip(read(&self.folder.path().join("data")))
            .is_some_and(|(now, then)| now != then)
    }

    /// Files that the archive lacks stay. So do revocations, and records that were written since.
    pub fn put_in_place(self, home: &Home) -> Result<(), FileError> {
        state::carry_revocations(&home.data, &self.folder.path().join("data"));
        // A running host loads the settings at once, so all that they name comes first.
        let (settings, others): (Vec<_>, Vec<_>) =
            self.manifest.files.keys().partition(|it| *it == SETTINGS);
        for name in others.into_iter().chain(settings) {
            let target = match name.split_once('/') {
                Some(("config", rest)) => home.config.join(rest),
                Some(("data", rest)) => home.data.join(rest),
                _ => continue,
            };
            let source = self.folder.path().join(name);
            let needs_replacing = match (target.exists(), target.starts_with(home.audit())) {
                (true, true) => make_way_for_records(&source, &target),
                (true, false) if is_database(&source) => restore_database(&source, &target),
                _ => Ok(true),
            };
            if needs_replacing.map_err(FileError::at(&target))? {
                replace(&source, &target)?;
            }
        }
        fs::write(home.restore_mark(), self.manifest.time.to_string())
            .map_err(FileError::at(home.restore_mark()))
    }
}

/// Says whether the backup has records that the present file lacks. If both have, it is kept aside.
fn make_way_for_records(source: &Path, target: &Path) -> io::Result<bool> {
    let (old, present) = (fs::read(source)?, fs::read(target)?);
    if present.starts_with(&old) {
        return Ok(false);
    }
    if !old.starts_with(&present) && target.extension().is_some_and(|it| it == "jsonl") {
        let aside =
            target.with_added_extension(format!("{}.aside", jiff::Timestamp::now().as_second()));
        fs::rename(target, &aside)?;
        tracing::warn!(
            "The backup has other records for that day, so this home's are now in {}.",
            aside.display()
        );
    }
    Ok(true)
}

/// Says whether the file is too damaged to take the copy, and must be replaced.
fn restore_database(source: &Path, target: &Path) -> io::Result<bool> {
    let is_damage = |code| matches!(code, ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt);
    match copy_database(source, target) {
        Err(error) if error.sqlite_error_code().is_some_and(is_damage) => Ok(true),
        copied => copied.map(|()| false).map_err(io::Error::other),
    }
}

fn replace(source: &Path, target: &Path) -> Result<(), FileError> {
    let target = &target.canonicalize().unwrap_or_else(|_| target.into());
    let (dir, name) = (
        PrivateDir::create(&target.with_file_name(""))?,
        target.file_name().unwrap_or_default().to_string_lossy(),
    );
    if is_database(source) {
        // The log of the file that was there would be applied to this one.
        let _ = ["wal", "shm"].map(|it| fs::remove_file(dir.path(&format!("{name}-{it}"))));
    }
    let mut content = File::open(source).map_err(FileError::at(source))?;
    dir.write_from(&name, &mut content, || Ok(()))?;
    content
        .metadata()
        .and_then(|it| fs::set_permissions(target, it.permissions()))
        .map_err(FileError::at(target))
}
