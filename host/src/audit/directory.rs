//! The folder of the audit log: which files it holds, and how each of them ends.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::chain::{ChainedLine, Hash};

/// Ends the name of the file that commands share.
pub const DAILY: &str = "-commands.jsonl";

/// Lists the files in the order in which they were begun, so that a new one finds the latest.
pub const BEGUN: &str = ".begun";

/// About ten names.
const RECENT_NAMES_LEN: u64 = 384;

/// Each log's name, and the hash of its last record.
pub type Heads = BTreeMap<String, String>;

pub fn logs(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match directory.read_dir() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.sort();
    Ok(paths)
}

pub fn modified(file: &std::fs::Metadata) -> Option<Timestamp> {
    file.modified().ok()?.try_into().ok()
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn recently_begun(directory: &Path) -> Vec<PathBuf> {
    names_begun(directory, RECENT_NAMES_LEN).iter().map(|name| directory.join(name)).collect()
}

/// The names in the last `length` bytes of the list.
pub fn names_begun(directory: &Path, length: u64) -> Vec<String> {
    let names = File::open(directory.join(BEGUN)).and_then(|it| tail(&it, length));
    let names = String::from_utf8_lossy(&names.unwrap_or_default()).into_owned();
    names.lines().filter(|it| crate::text::is_name(it, 64, true)).map(Into::into).collect()
}

pub fn heads(paths: &[PathBuf]) -> Heads {
    let head =
        |path: &PathBuf| Some((name_of(path), last_hash(&File::open(path).ok()?).ok()??.text()));
    paths.iter().filter_map(head).collect()
}

pub fn tail(mut file: &File, length: u64) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    let mut bytes = vec![0; size.min(length) as usize];
    file.seek(SeekFrom::Start(size.saturating_sub(length)))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// It looks past a line that a crash left unfinished.
pub fn last_hash(file: &File) -> io::Result<Option<Hash>> {
    for length in [256, 1 << 20] {
        let end = tail(file, length)?;
        if let Some(line) = end.rsplit(|byte| *byte == b'\n').find_map(ChainedLine::parse) {
            return Ok(Some(line.hash));
        }
    }
    Ok(None)
}

/// The series of the processes that are running, each of which locks the file that it writes.
pub fn series_being_written(directory: &Path) -> Vec<String> {
    let series = |path: PathBuf| Some(path.file_stem()?.to_str()?.rsplit('-').nth(1)?.to_owned());
    let paths = logs(directory).unwrap_or_default().into_iter();
    let paths = paths.filter(|path| !name_of(path).ends_with(DAILY));
    paths.filter(|path| is_locked(path)).filter_map(series).collect()
}

fn is_locked(path: &Path) -> bool {
    matches!(File::open(path).map(|file| file.try_lock_shared()), Ok(Err(TryLockError::WouldBlock)))
}

/// Deletes the files whose last record is older than `retention`, but none that a server holds.
pub fn prune(directory: &Path, retention: Duration) {
    let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
    for path in logs(directory).unwrap_or_default() {
        if age(&path).is_some_and(|age| age > retention) && !is_locked(&path) {
            let _ = std::fs::remove_file(path);
        }
    }
}
