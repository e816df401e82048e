//! The audit log: one JSON record for each event, in files or in the shared store.

mod chain;
mod directory;
mod files;
mod keys;
mod log;
mod reader;
mod record;
mod table;
mod verify;

use std::sync::Arc;
use std::time::Duration;

pub use directory::series_being_written;
use files::Files;
use futures_util::future::{Either, ready};
use jiff::SignedDuration;
pub use log::{Log, Span, is_housekeeping};
pub use reader::Reader;
pub use record::{Event, Record, Touched, Traceparent, Verdict};
use table::{Receipt, Table};
pub use verify::{Findings, Verifier};

use crate::config::Home;
use crate::files::FileError;
use crate::state::{Shared, StoreError};
use crate::text;

/// How far a record's time may lie before that of an earlier line in its file.
const MAX_DISORDER: SignedDuration = SignedDuration::from_mins(1);

pub struct Audit {
    /// Unique to this process. It begins each trace id, and stands in the names of a server's files.
    pub series: String,
    sink: Sink,
}

enum Sink {
    Files(Box<Files>),
    Table(Arc<Table>),
}

impl Audit {
    pub fn new(home: &Home, shared: Option<&Arc<Shared>>, retention: Option<Duration>) -> Self {
        let series = hex::encode(text::random::<6>());
        let sink = match shared {
            Some(shared) => Sink::Table(Arc::new(Table::new(Arc::clone(shared), retention))),
            None => Sink::Files(Box::new(Files::new(home, series.clone(), retention))),
        };
        Self { series, sink }
    }

    /// Gives a process that will run for long files of its own, which it need not lock to write.
    pub fn begin_series(&self) {
        if let Sink::Files(files) = &self.sink {
            files.begin_series();
        }
    }

    /// Signs the records that a burst of calls has left unsigned: once that is due, or `at_once`.
    pub fn sign_tail(&self, at_once: bool) {
        if let Sink::Files(files) = &self.sink
            && let Err(error) = files.sign_tail(at_once)
        {
            tracing::error!("The audit log cannot be signed. {error}");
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
