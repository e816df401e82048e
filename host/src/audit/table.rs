//! The audit log in the shared store. The records that gather during one commit go in the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ed25519_dalek::SigningKey;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, oneshot};
use tokio_postgres::SimpleQueryMessage;

use super::chain::{Chain, ChainedLine, Hash};
use super::{Record, keys};
use crate::postgres::{self, Lease};
use crate::state::{Shared, StoreError};

/// The log's name, in its first hash and in checkpoints.
pub const NAME: &str = "creel_audit";

/// Past this many bytes that wait for a commit, a record is refused.
const MAX_WAITING: usize = 16 << 20;

const PRUNING_INTERVAL: Duration = Duration::from_secs(60);

/// Commits take turns, so that there is one chain and ids appear in order. A replica that freezes
/// in its turn loses it.
const TAKE_TURN: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '1s'; SELECT FROM pg_advisory_xact_lock(1668441445, 2)";

/// A replica of the first release may have added rows that have no hash.
const LAST_CHAINED: &str = r#"SELECT line FROM (SELECT id, record::TEXT AS line FROM creel_audit ORDER BY id DESC LIMIT 10000) AS latest
    WHERE line LIKE '{"v":2,%' ORDER BY id DESC LIMIT 1"#;

const APPEND: &str =
    "INSERT INTO creel_audit (record) SELECT line::JSON FROM unnest($1::TEXT[]) AS line";

/// How far a replica's clock may be ahead of the server's without `--since` missing its records.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

pub type Receipt = oneshot::Receiver<Result<(), StoreError>>;

/// A record, and its time.
type Line = (Vec<u8>, Timestamp);

pub struct Table {
    pub shared: Arc<Shared>,
    retention: Option<Duration>,
    queue: Mutex<Queue>,
    key: OnceCell<SigningKey>,
}

#[derive(Default)]
struct Queue {
    waiting: Vec<(Line, oneshot::Sender<Result<(), StoreError>>)>,
    bytes: usize,
    is_draining: bool,
    pruned_at: Option<Instant>,
}

impl Table {
    pub fn new(shared: Arc<Shared>, retention: Option<Duration>) -> Self {
        Self { shared, retention, queue: Mutex::default(), key: OnceCell::new() }
    }

    /// The record is committed whether or not the receipt is awaited.
    pub fn append(self: &Arc<Self>, record: &Record) -> Result<Receipt, StoreError> {
        let line = serde_json::to_vec(record).expect("a record is always JSON");
        let (sender, receipt) = oneshot::channel();
        let mut queue = self.queue.lock();
        if queue.bytes > MAX_WAITING {
            return Err(self.shared.failed("it is too far behind with the audit log".into()));
        }
        queue.bytes += line.len();
        queue.waiting.push(((line, record.time), sender));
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
            let (records, committed) = (lines.len(), self.commit(lines).await);
            match &committed {
                Ok(_) => self.prune_if_due(),
                Err(error) => {
                    tracing::error!(records, "Audit records may be lost. {error}");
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

    async fn commit(&self, lines: Vec<Line>) -> Result<(), StoreError> {
        let key = self.key.get_or_try_init(|| key_of(&self.shared)).await?;
        let append = |lease: Lease| async move {
            let insert = lease.prepare_cached(APPEND).await?;
            let head =
                first_hash(&lease.simple_query(&format!("{TAKE_TURN}; {LAST_CHAINED}")).await?);
            let (mut chain, count) =
                (Chain::after(head.unwrap_or(Hash::start_of(NAME))), lines.len());
            let mut chained = Vec::with_capacity(count);
            for (mut line, time) in lines {
                if chained.len() + 1 == count {
                    chain.sign_next();
                }
                chain.extend(&mut line, 0, time, key);
                chained.push(String::from_utf8(line).expect("JSON is text"));
            }
            lease.execute(&insert, &[&chained]).await?;
            lease.batch_execute("COMMIT").await.map(|()| (lease, ()))
        };
        self.shared.with_lease(|lease| Box::pin(append(lease))).await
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

pub async fn key_of(shared: &Shared) -> Result<SigningKey, StoreError> {
    Ok(keys::from_seed(&shared.keys().await?.auditing()))
}

pub async fn head(shared: &Shared) -> Result<Option<Hash>, StoreError> {
    let rows = shared.query(LAST_CHAINED, &[]).await?;
    Ok(rows
        .first()
        .and_then(|row| Some(ChainedLine::parse(row.get::<_, &str>(0).as_bytes())?.hash)))
}

fn first_hash(messages: &[SimpleQueryMessage]) -> Option<Hash> {
    messages.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => {
            Some(ChainedLine::parse(row.try_get(0).ok()??.as_bytes())?.hash)
        }
        _ => None,
    })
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

    /// Visits the rows committed since the last time, each with its id.
    pub async fn read<E: From<StoreError>>(
        &mut self,
        mut visit: impl FnMut(i64, &str) -> Result<(), E>,
    ) -> Result<(), E> {
        const PAGE: &str =
            "SELECT id, record::TEXT FROM creel_audit WHERE id > $1 ORDER BY id LIMIT 1000";
        loop {
            let rows = self.shared.query(PAGE, &[&self.after]).await?;
            let Some(last) = rows.last() else { return Ok(()) };
            self.after = last.get(0);
            rows.iter().try_for_each(|row| visit(row.get(0), row.get(1)))?;
        }
    }
}
