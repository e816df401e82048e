//! Reads every process's audit files as one log, in order of time.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::{MAX_DISORDER, Span, directory};
use crate::files::FileError;

pub struct Reader {
    directory: PathBuf,
    /// Only the files with this in their names are read.
    series: String,
    span: Span,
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
    /// It may also visit records that lie a little outside the span.
    pub(super) fn new(directory: PathBuf, Span { since, until }: Span) -> Self {
        let since = since.and_then(|time| time.checked_sub(MAX_DISORDER).ok());
        let until = until.and_then(|time| time.checked_add(MAX_DISORDER).ok());
        Self { span: Span { since, until }, ..Self::of_series(directory, "") }
    }

    /// Reads the files of one process.
    pub fn of_series(directory: PathBuf, series: &str) -> Self {
        Self { directory, series: series.into(), span: Span::default(), offsets: HashMap::new() }
    }

    /// Visits the records written since the last time, oldest first.
    pub fn read<E: From<FileError>>(
        &mut self,
        mut visit: impl FnMut(Timestamp, Value) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut sources = BTreeMap::new();
        for (index, (path, offset)) in self.grown_files()?.into_iter().enumerate() {
            if let Some((time, next)) = next_record(&path, &mut None, offset)? {
                sources.insert((time, index), Source { path, lines: None, next });
            }
        }
        while let Some(((time, index), Source { path, mut lines, next: (record, offset) })) =
            sources.pop_first()
        {
            if self.span.until.is_some_and(|until| time > until) {
                break;
            }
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

    /// Each with the offset to go on from.
    fn grown_files(&mut self) -> Result<Vec<(PathBuf, u64)>, FileError> {
        let mut grown = Vec::new();
        for path in directory::logs(&self.directory).map_err(FileError::at(&self.directory))? {
            let Ok(file) = path.metadata() else { continue };
            if !directory::name_of(&path).contains(&self.series) {
                continue;
            }
            let is_old = |since| directory::modified(&file).is_some_and(|time| time < since);
            let offset = match (self.offsets.get(&path), self.span.since) {
                // A file that has shrunk is another.
                (Some(&read), _) if read <= file.len() => read,
                (_, Some(since)) if is_old(since) => continue,
                (_, Some(since)) => offset_of(&path, file.len(), since).unwrap_or(0),
                (_, None) => 0,
            };
            self.offsets.insert(path.clone(), offset);
            grown.extend((offset < file.len()).then_some((path, offset)));
        }
        Ok(grown)
    }
}

/// The start of a line that comes after no record of this time or a later one.
fn offset_of(path: &Path, size: u64, time: Timestamp) -> io::Result<u64> {
    const NEAR_ENOUGH: u64 = 4 << 10;
    let mut lines = BufReader::with_capacity(NEAR_ENOUGH as usize, File::open(path)?);
    let (mut low, mut high, mut line) = (0, size, Vec::new());
    // Most files are old throughout, which the first look shows.
    let mut middle = size.saturating_sub(NEAR_ENOUGH);
    while high.saturating_sub(low) > NEAR_ENOUGH {
        lines.seek(SeekFrom::Start(middle))?;
        let start = middle + lines.skip_until(b'\n')? as u64;
        line.clear();
        lines.read_until(b'\n', &mut line)?;
        match parse(&line) {
            Some((found, _)) if found < time => low = start,
            _ => high = middle,
        }
        middle = low.midpoint(high);
    }
    Ok(low)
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
