//! A home as one tar archive, which is made and put back while hosts run. It holds `config/`, `data/`
//! and, last, a manifest with each file's digest.

mod pack;
mod restore;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
pub use pack::pack;
pub use restore::Unpacked;
use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::config::Home;
use crate::files::{FileError, Format, PrivateDir};

const MANIFEST: &str = "backup.json";

/// Longer than any transaction of a built-in.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0} exists already. Name a new file.")]
    Exists(PathBuf),
    #[error("{0} is damaged, or is not a backup of Creel's. Nothing was changed.")]
    Unfit(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub time: Timestamp,
    /// Each file's SHA-256, by its path in the archive.
    pub files: BTreeMap<String, String>,
}

impl Format for Manifest {
    const VERSION: u32 = 1;
}

/// A folder for copies, which only the home's owner can read.
fn scratch(home: &Home) -> Result<tempfile::TempDir, FileError> {
    PrivateDir::create(&home.backups())?;
    tempfile::tempdir_in(home.backups()).map_err(FileError::at(home.backups()))
}

fn digest_of(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hex::encode(hasher.finalize()))
}

fn is_database(path: &Path) -> bool {
    let mut start = [0; 16];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"SQLite format 3\0"
}

/// Copies in one transaction, so that each process that has either file open sees all of it or none.
fn copy_database(from: &Path, to: &Path) -> rusqlite::Result<()> {
    let (from, mut to) = (Connection::open(from)?, Connection::open(to)?);
    from.busy_timeout(BUSY_TIMEOUT).and_then(|()| to.busy_timeout(BUSY_TIMEOUT))?;
    match Backup::new(&from, &mut to)?.step(-1)? {
        StepResult::Done => Ok(()),
        _ => Err(rusqlite::Error::SqliteFailure(
            rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY),
            None,
        )),
    }
}
