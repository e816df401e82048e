//! The audit log in the shared store. The records that gather during one commit go in the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;

use super::{Record, reader};
use crate::postgres;
use crate::state::{Shared, StoreError};

/// Past this many bytes that wait for a commit, a record is refused.
const MAX_WAITING: usize = 16 << 20;

const PRUNING_INTERVAL: Duration = Duration::from_secs(60);

/// Commits take turns, so ids appear in order and a reader that follows them misses none.
const APPEND: &str = "
    WITH turn AS MATERIALIZED (SELECT pg_advisory_xact_lock(1668441445, 2))
    INSERT INTO creel_audit (record) SELECT line::JSON FROM turn, unnest($1::TEXT[]) AS line";

/// How far a replica's clock may be ahead of the server's without `--since` missing its records.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

pub type Receipt = oneshot::Receiver<Result<(), StoreError>>;

pub struct Table {
    pub shared: Arc<Shared>,
    retention: Option<Duration>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    waiting: Vec<(String, oneshot::Sender<Result<(), StoreError>>)>,
    bytes: usize,
    is_draining: bool,
    pruned_at: Option<Instant>,
}

impl Table {
    pub fn new(shared: Arc<Shared>, retention: Option<Duration>) -> Self {
        Self { shared, retention, queue: Mutex::default() }
    }

    /// The record is committed whether or not the receipt is awaited.
    pub fn append(self: &Arc<Self>, record: &Record) -> Result<Receipt, StoreError> {
        let line = serde_json::to_string(record).expect("a record is always JSON");
        let (sender, receipt) = oneshot::channel();
        let mut queue = self.queue.lock();
        if queue.bytes > MAX_WAITING {
            return Err(self.shared.failed("it is too far behind with the audit log".into()));
        }
        queue.bytes += line.len();
        queue.waiting.push((line, sender));
        if !std::mem::replace(&mut queue.is_draining, true) {
            postgres::in_background(Arc::clone(self).drain());
        }
        Ok(receipt)
    }

    async fn drain(self: Arc<Self>) {
        loop {
            let (lines, senders): (Vec<_>, Vec<_>) = {
                let mut queue = self.queue.lock();
                (queue.bytes, queue.is_draining) = (0, !queue.waiting.is_empty());
                std::mem::take(&mut queue.waiting).into_iter().unzip()
            };
            if lines.is_empty() {
                return;
            }
            let committed = self.shared.query(APPEND, &[&lines]).await;
            match &committed {
                Ok(_) => self.prune_if_due(),
                Err(error) => {
                    tracing::error!(records = lines.len(), "Audit records may be lost. {error}");
                }
            }
            for sender in senders {
                let _ = sender.send(committed.as_ref().map(drop).map_err(|error| match error {
                    StoreError::Database { cause, .. } => self.shared.failed(cause.clone()),
                    other => self.shared.failed(other.to_string()),
                }));
            }
        }
    }

    /// Whatever adds rows to the store also writes to the audit log, so pruning needs no timer.
    fn prune_if_due(self: &Arc<Self>) {
        let mut queue = self.queue.lock();
        if queue.pruned_at.is_none_or(|at| at.elapsed() > PRUNING_INTERVAL) {
            queue.pruned_at = Some(Instant::now());
            let table = Arc::clone(self);
            postgres::in_background(async move {
                if let Err(error) = table.shared.prune(table.retention).await {
                    tracing::warn!("Expired rows were not deleted. {error}");
                }
            });
        }
    }
}

/// Reads the table in the order of its commits.
pub struct TableReader {
    shared: Arc<Shared>,
    after: i64,
}

impl TableReader {
    /// Skips most of what is older than `since`.
    pub async fn new(shared: Arc<Shared>, since: Option<Timestamp>) -> Result<Self, StoreError> {
        const LAST_BEFORE: &str = "SELECT id FROM creel_audit WHERE stored_at < to_timestamp($1::BIGINT) ORDER BY stored_at DESC LIMIT 1";
        let start = since.and_then(|since| since.checked_sub(CLOCK_SKEW).ok());
        let rows =
            shared.query(LAST_BEFORE, &[&start.map_or(0, |it| it.as_second().max(0))]).await?;
        Ok(Self { after: rows.first().map_or(0, |row| row.get(0)), shared })
    }

    /// Visits the records committed since the last time.
    pub async fn read<E: From<StoreError>>(
        &mut self,
        mut visit: impl FnMut(Timestamp, Value) -> Result<(), E>,
    ) -> Result<(), E> {
        const PAGE: &str =
            "SELECT id, record::TEXT FROM creel_audit WHERE id > $1 ORDER BY id LIMIT 1000";
        loop {
            let rows = self.shared.query(PAGE, &[&self.after]).await?;
            let Some(last) = rows.last() else { return Ok(()) };
            self.after = last.get(0);
            let mut records = rows.iter().filter_map(|row| reader::parse(row.get::<_, &str>(1)));
            records.try_for_each(|(time, record)| visit(time, record))?;
        }
    }
}
