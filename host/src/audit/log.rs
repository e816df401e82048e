//! Reads the records of a span of time, wherever they are kept.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::reader::{self, Reader};
use super::table::TableReader;
use crate::config::Home;
use crate::files::FileError;
use crate::state::{Shared, StoreError};

#[derive(Clone, Copy, Default)]
pub struct Span {
    pub since: Option<Timestamp>,
    /// The first moment that is left out.
    pub until: Option<Timestamp>,
}

impl Span {
    fn holds(self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }
}

pub struct Log {
    span: Span,
    source: Source,
}

enum Source {
    Files(Reader),
    Table(TableReader),
}

impl Log {
    pub async fn open(
        home: &Home,
        shared: Option<&Arc<Shared>>,
        span: Span,
    ) -> Result<Self, StoreError> {
        let source = match shared {
            Some(shared) => Source::Table(TableReader::new(Arc::clone(shared), span.since).await?),
            None => Source::Files(Reader::new(home.audit(), span)),
        };
        Ok(Self { span, source })
    }

    /// Visits the records that were written since the last time, oldest first.
    pub async fn read<E: From<FileError> + From<StoreError>>(
        &mut self,
        mut visit: impl FnMut(Timestamp, Value) -> Result<(), E>,
    ) -> Result<(), E> {
        let span = self.span;
        let mut visit = |time, record| if span.holds(time) { visit(time, record) } else { Ok(()) };
        match &mut self.source {
            Source::Files(files) => files.read(visit),
            Source::Table(table) => {
                let visit =
                    |_, line: &str| reader::parse(line).map_or(Ok(()), |it| visit(it.0, it.1));
                table.read(visit).await
            }
        }
    }
}

/// Whether a record says only that Creel did its routine work, and met nothing on the way.
pub fn is_housekeeping(record: &Value) -> bool {
    match record["event"].as_str() {
        Some("checkpoint" | "intent" | "load") => true,
        Some("memory" | "result" | "skill") => {
            record["code"].is_null() && record["changedBy"].is_null()
        }
        _ => false,
    }
}
