//! The audit log: one JSON record for each event, in files or in the shared store.

mod files;
mod reader;
mod record;
mod table;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use files::Files;
use futures_util::future::{Either, ready};
pub use reader::{Reader, series_being_written};
pub use record::{Event, Record, Traceparent, Verdict};
pub use table::TableReader;
use table::{Receipt, Table};

use crate::files::FileError;
use crate::state::{Shared, StoreError};
use crate::text;

pub struct Audit {
    /// Unique to this process. It begins each trace id, and stands in the names of a server's files.
    pub series: String,
    sink: Sink,
}

enum Sink {
    Files(Files),
    Table(Arc<Table>),
}

impl Audit {
    pub fn new(
        directory: PathBuf,
        shared: Option<&Arc<Shared>>,
        retention: Option<Duration>,
    ) -> Self {
        let sink = match shared {
            Some(shared) => Sink::Table(Arc::new(Table::new(Arc::clone(shared), retention))),
            None => Sink::Files(Files::new(directory, retention)),
        };
        Self { series: hex::encode(text::random::<6>()), sink }
    }

    /// Gives a process that will run for long files of its own, which it need not lock to write.
    pub fn begin_series(&self) {
        if let Sink::Files(files) = &self.sink {
            files.begin_series(&self.series);
        }
    }

    /// Puts a record where it survives this process. Awaiting only tells whether that worked.
    pub fn write(&self, record: &Record) -> impl Future<Output = Result<(), StoreError>> + use<> {
        match &self.sink {
            Sink::Files(files) => Either::Left(ready(files.write(record).map_err(Into::into))),
            Sink::Table(table) => Either::Right(Box::pin(committed(table.append(record)))),
        }
    }

    /// Puts a record on a disk, where it survives the machine.
    pub fn write_synced(
        &self,
        record: &Record,
    ) -> impl Future<Output = Result<(), StoreError>> + use<'_> {
        let files = match &self.sink {
            Sink::Files(files) => files,
            Sink::Table(table) => return Either::Right(committed(table.append(record))),
        };
        let written = files.write_for_sync(record);
        Either::Left(async move {
            let file = written?;
            let synced = tokio::task::spawn_blocking(move || file.sync_data()).await;
            let synced = synced.unwrap_or_else(|error| Err(error.into()));
            Ok(synced.map_err(FileError::at(&files.directory))?)
        })
    }

    /// Records something that goes ahead whether or not it can be recorded.
    pub fn note(&self, record: &Record) {
        let begun = match &self.sink {
            Sink::Files(files) => files.write(record).map_err(Into::into),
            Sink::Table(table) => table.append(record).map(drop),
        };
        if let Err(error) = begun {
            tracing::error!("The audit log cannot be written. {error}");
        }
    }
}

async fn committed(receipt: Result<Receipt, StoreError>) -> Result<(), StoreError> {
    receipt?.await.expect("every record that is queued gets an answer")
}
