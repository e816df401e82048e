//! The audit log: one JSON line per record, one series of files per process.

mod reader;
mod record;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
pub use reader::{Reader, series_being_written};
pub use record::{Event, Record, Verdict};

use crate::files::{FileError, PrivateDir};
use crate::text;

/// A file is left for the next of its series at this size. Creel deletes none.
const ROTATE_AT: usize = 16 << 20;

pub struct Audit {
    directory: PathBuf,
    /// Unique to this process. It begins each trace id and stands in each file name.
    pub series: String,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    file: Option<Arc<File>>,
    files_begun: u32,
    written: usize,
    /// Whether the file's name is known to be on disk.
    entry_synced: bool,
    line: Vec<u8>,
}

impl Audit {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, series: hex::encode(text::random::<6>()), writer: Mutex::default() }
    }

    /// Hands a record to the operating system, where it survives this process.
    pub fn write(&self, record: &Record) -> Result<(), FileError> {
        self.append(&mut self.writer.lock(), record).map(drop)
    }

    /// Puts a record on the disk, where it survives the machine.
    pub fn write_synced(
        &self,
        record: &Record,
    ) -> impl Future<Output = Result<(), FileError>> + use<'_> {
        let mut writer = self.writer.lock();
        let written = self.append(&mut writer, record).and_then(|file| {
            if !writer.entry_synced {
                PrivateDir::create(&self.directory)?.sync()?;
                writer.entry_synced = true;
            }
            Ok(file)
        });
        async move {
            let file = written?;
            let synced = tokio::task::spawn_blocking(move || file.sync_data()).await;
            synced.unwrap_or_else(|error| Err(error.into())).map_err(FileError::at(&self.directory))
        }
    }

    /// Records something that goes ahead whether or not it can be recorded.
    pub fn note(&self, record: &Record) {
        if let Err(error) = self.write(record) {
            tracing::error!("The audit log cannot be written. {error}");
        }
    }

    fn append(&self, writer: &mut Writer, record: &Record) -> Result<Arc<File>, FileError> {
        // Taken out so that after a failed write, which may leave half a line, a new file begins.
        let file = match writer.file.take() {
            Some(file) if writer.written < ROTATE_AT => file,
            _ => self.begin_file(writer)?,
        };
        writer.line.clear();
        let encoded = serde_json::to_writer(&mut writer.line, record).map_err(Into::into);
        writer.line.push(b'\n');
        encoded
            .and_then(|()| (&*file).write_all(&writer.line))
            .map_err(FileError::at(&self.directory))?;
        writer.written += writer.line.len();
        Ok(Arc::clone(writer.file.insert(file)))
    }

    fn begin_file(&self, writer: &mut Writer) -> Result<Arc<File>, FileError> {
        // A file that took nothing is tried again, so that a full disk does not breed empty ones.
        writer.files_begun += u32::from(writer.written > 0 || writer.files_begun == 0);
        let day = Timestamp::now().strftime("%Y-%m-%d");
        let name = format!("{day}-{}-{:04}.jsonl", self.series, writer.files_begun);
        let file = PrivateDir::create(&self.directory)?.append(&name)?;
        file.set_len(0).map_err(FileError::at(self.directory.join(name)))?;
        // Tells `creel doctor` that this process lives. Elsewhere, a lock would keep readers out.
        if cfg!(unix) {
            let _ = file.try_lock();
        }
        (writer.written, writer.entry_synced) = (0, false);
        Ok(Arc::new(file))
    }
}
