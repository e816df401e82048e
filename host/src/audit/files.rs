//! The audit log in files. A server has a series of its own; commands and hooks, which come and go
//! by the thousand, share one file a day.

use std::fs::{DirEntry, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::Record;
use crate::files::{FileError, PrivateDir};

/// A server leaves a file for the next of its series at this size.
const ROTATE_AT: usize = 16 << 20;

/// Ends the name of the file that is shared.
pub(super) const DAILY: &str = "-commands.jsonl";

pub struct Files {
    pub directory: PathBuf,
    retention: Option<Duration>,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    /// Set once the process serves.
    series: Option<String>,
    file: Option<Arc<File>>,
    files_begun: u32,
    written: usize,
    /// Whether the file's name is known to be on disk.
    entry_synced: bool,
    line: Vec<u8>,
}

impl Files {
    pub fn new(directory: PathBuf, retention: Option<Duration>) -> Self {
        Self { directory, retention, writer: Mutex::default() }
    }

    pub fn begin_series(&self, series: &str) {
        *self.writer.lock() = Writer { series: Some(series.into()), ..Writer::default() };
    }

    /// Hands a record to the operating system, where it survives this process.
    pub fn write(&self, record: &Record) -> Result<(), FileError> {
        self.append(&mut self.writer.lock(), record).map(drop)
    }

    /// The same, and gives the file, which once synced has the record whatever befalls the machine.
    pub fn write_for_sync(&self, record: &Record) -> Result<Arc<File>, FileError> {
        let mut writer = self.writer.lock();
        let file = self.append(&mut writer, record)?;
        if !writer.entry_synced {
            PrivateDir::create(&self.directory)?.sync()?;
            writer.entry_synced = true;
        }
        Ok(file)
    }

    fn append(&self, writer: &mut Writer, record: &Record) -> Result<Arc<File>, FileError> {
        // Taken out so that after a failed write, which may leave half a line, a new file begins.
        let file = match writer.file.take() {
            Some(file) if writer.written < ROTATE_AT => file,
            _ => self.begin_file(writer)?,
        };
        writer.line.clear();
        let encoded = sonic_rs::to_writer(&mut writer.line, record).map_err(io::Error::other);
        writer.line.push(b'\n');
        let written = encoded.and_then(|()| match writer.series {
            Some(_) => (&*file).write_all(&writer.line),
            None => append_among_others(&file, &writer.line),
        });
        written.map_err(|error| FileError::at(&self.directory)(error))?;
        writer.written += writer.line.len();
        Ok(Arc::clone(writer.file.insert(file)))
    }

    fn begin_file(&self, writer: &mut Writer) -> Result<Arc<File>, FileError> {
        // A file that took nothing is tried again, so that a full disk does not breed empty ones.
        writer.files_begun += u32::from(writer.written > 0 || writer.files_begun == 0);
        let day = Timestamp::now().strftime("%Y-%m-%d");
        let name = match &writer.series {
            Some(series) => format!("{day}-{series}-{:04}.jsonl", writer.files_begun),
            None => format!("{day}{DAILY}"),
        };
        let file = PrivateDir::create(&self.directory)?.append(&name)?;
        if writer.series.is_some() {
            file.set_len(0).map_err(FileError::at(self.directory.join(name)))?;
            // Tells `creel doctor` that this process lives. Elsewhere, a lock would keep readers out.
            if cfg!(unix) {
                let _ = file.try_lock();
            }
        }
        if let Some(retention) = self.retention
            && file.metadata().is_ok_and(|file| file.len() == 0)
        {
            self.prune(retention);
        }
        (writer.written, writer.entry_synced) = (0, false);
        Ok(Arc::new(file))
    }

    /// Deletes the files whose last record is older than `retention`, but none that a server holds.
    fn prune(&self, retention: Duration) {
        let is_old = |entry: &DirEntry| {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            age().is_some_and(|age| age > retention)
        };
        let old = self.directory.read_dir().into_iter().flatten().flatten().filter(is_old);
        for path in old.map(|entry| entry.path()) {
            if path.extension().is_some_and(|extension| extension == "jsonl")
                && File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok())
            {
                let _ = std::fs::remove_file(path);
            }
        }
    }
}

/// Another process may have died in the middle of a line, which must not swallow this one.
fn append_among_others(mut file: &File, line: &[u8]) -> io::Result<()> {
    file.lock()?;
    let mut append = || {
        let mut last = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last)?;
        }
        if last != [b'\n'] {
            file.write_all(b"\n")?;
        }
        file.write_all(line)
    };
    append().and(file.unlock())
}
