//! Reads every process's audit files as one log, in order of time.

use std::collections::{BTreeMap, HashMap};
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::files::DAILY;
use crate::files::FileError;

pub struct Reader {
    directory: PathBuf,
    /// Only the files with this in their names are read.
    series: String,
    /// How far each file has been read.
    offsets: HashMap<PathBuf, u64>,
}

/// A file that is being merged. It is open only once the merge has reached it, as servers may
/// have left more files than can be open at once.
struct Source {
    path: PathBuf,
    lines: Option<BufReader<File>>,
    /// The next record, and the offset after it.
    next: (Value, u64),
}

impl Reader {
    pub fn new(directory: PathBuf) -> Self {
        Self::of_series(directory, "")
    }

    /// Reads the files of one process.
    pub fn of_series(directory: PathBuf, series: &str) -> Self {
        Self { directory, series: series.into(), offsets: HashMap::new() }
    }

    /// Visits the records written since the last time, oldest first.
    pub fn read<E: From<FileError>>(
        &mut self,
        mut visit: impl FnMut(Timestamp, Value) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut sources = BTreeMap::new();
        for (index, path) in
            self.grown_files().map_err(FileError::at(&self.directory))?.into_iter().enumerate()
        {
            let offset = self.offsets.get(&path).copied().unwrap_or(0);
            if let Some((time, next)) = next_record(&path, &mut None, offset)? {
                sources.insert((time, index), Source { path, lines: None, next });
            }
        }
        while let Some(((time, index), Source { path, mut lines, next: (record, offset) })) =
            sources.pop_first()
        {
            visit(time, record)?;
            match next_record(&path, &mut lines, offset)? {
                Some((time, next)) => {
                    drop(sources.insert((time, index), Source { path, lines, next }))
                }
                None => drop(self.offsets.insert(path, offset)),
            }
        }
        Ok(())
    }

    fn grown_files(&self) -> io::Result<Vec<PathBuf>> {
        let entries = match self.directory.read_dir() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| {
            let read = self.offsets.get(path).copied().unwrap_or(0);
            path.extension().is_some_and(|extension| extension == "jsonl")
                && path
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().contains(&self.series))
                && path.metadata().is_ok_and(|file| file.len() > read)
        });
        Ok(paths)
    }
}

/// The series of the processes that are running, each of which locks the file that it writes.
pub fn series_being_written(directory: &Path) -> Vec<String> {
    let is_locked = |path: &PathBuf| {
        let lock = File::open(path).map(|file| file.try_lock_shared());
        matches!(lock, Ok(Err(TryLockError::WouldBlock)))
    };
    let series = |path: PathBuf| Some(path.file_stem()?.to_str()?.rsplit('-').nth(1)?.to_owned());
    let paths = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let paths = paths.filter(|path| !path.to_string_lossy().ends_with(DAILY));
    paths.filter(is_locked).filter_map(series).collect()
}

pub(super) fn parse(line: impl AsRef<[u8]>) -> Option<(Timestamp, Value)> {
    let record: Value = serde_json::from_slice(line.as_ref()).ok()?;
    Some((record["time"].as_str()?.parse().ok()?, record))
}

type Next = Option<(Timestamp, (Value, u64))>;

/// The first whole record at or after `offset`. A line still being written is left for later.
fn next_record(
    path: &Path,
    lines: &mut Option<BufReader<File>>,
    mut offset: u64,
) -> Result<Next, FileError> {
    let mut read = || {
        let lines = match lines {
            Some(lines) => lines,
            None => {
                let mut file = File::open(path)?;
                file.seek(SeekFrom::Start(offset))?;
                lines.insert(BufReader::new(file))
            }
        };
        loop {
            let mut line = Vec::new();
            offset += lines.read_until(b'\n', &mut line)? as u64;
            if !line.ends_with(b"\n") {
                return Ok(None);
            }
            match parse(&line) {
                Some((time, record)) => return Ok(Some((time, (record, offset)))),
                None => {
                    tracing::warn!("{} has a damaged line before byte {offset}.", path.display())
                }
            }
        }
    };
    match read() {
        // It has been pruned meanwhile.
        Err::<_, io::Error>(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map_err(FileError::at(path)),
    }
}
