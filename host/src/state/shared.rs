//! The store in PostgreSQL that replicas share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;

use super::StoreError;
use crate::postgres::{self, Address, Lease, STALL_TIMEOUT, Server};

/// What makes each version of the tables from the one before.
const VERSIONS: [&str; 2] = [include_str!("shared-1.sql"), include_str!("shared-2.sql")];
const VERSION: i32 = VERSIONS.len() as i32;

/// The counters rely on this isolation. The timeouts end what a replica has given up on.
const SETTINGS: &str = "SET default_transaction_isolation = 'read committed'; SET statement_timeout = '5s'; SET idle_in_transaction_session_timeout = '5s'";

/// After a stall, whatever needs the store fails at once for this long, so that a call waits once
/// and not at each of its steps.
const PAUSE: Duration = Duration::from_secs(1);

pub type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

pub struct Shared {
    server: Server,
    stalled_at: Mutex<Option<Instant>>,
}

impl Shared {
    /// Connects, and creates the tables if no replica has yet.
    pub async fn open(address: &Address) -> Result<Arc<Self>, StoreError> {
        let server = Server::new(address, usize::MAX).map_err(|cause| failed(address, cause))?;
        let shared = Self { server, stalled_at: Mutex::default() };
        let found = shared.with_lease(|lease| Box::pin(migrate(lease))).await?;
        if found > VERSION {
            return Err(StoreError::Newer { address: address.to_string(), found, known: VERSION });
        }
        Ok(Arc::new(shared))
    }

    pub fn address(&self) -> &Address {
        self.server.address()
    }

    /// Runs one statement, which is a transaction of its own and one round trip.
    pub fn query<'a>(
        &'a self,
        statement: &'static str,
        params: Params<'a>,
    ) -> BoxFuture<'a, Result<Vec<Row>, StoreError>> {
        Box::pin(self.with_lease(move |lease| {
            Box::pin(async move {
                let rows = lease.query(&lease.prepare_cached(statement).await?, params).await?;
                Ok((lease, rows))
            })
        }))
    }

    /// The work hands the connection back, with no transaction open.
    pub async fn with_lease<'a, T>(
        &self,
        work: impl FnOnce(Lease) -> BoxFuture<'a, Result<(Lease, T), tokio_postgres::Error>>,
    ) -> Result<T, StoreError> {
        let attempt = async {
            let lease = self.server.lease().await?;
            let describe = |error| self.server.describe(&error);
            if lease.is_first() {
                lease.batch_execute(SETTINGS).await.map_err(describe)?;
            }
            let (lease, done) = work(lease).await.map_err(describe)?;
            lease.release();
            Ok(done)
        };
        let is_paused = self.stalled_at.lock().is_some_and(|at| at.elapsed() < PAUSE);
        let done = match is_paused {
            true => Err(postgres::stalled()),
            false => tokio::time::timeout(STALL_TIMEOUT, attempt).await.unwrap_or_else(|_| {
                *self.stalled_at.lock() = Some(Instant::now());
                self.server.close_idle();
                Err(postgres::stalled())
            }),
        };
        done.map_err(|cause| self.failed(cause))
    }

    pub fn failed(&self, cause: String) -> StoreError {
        failed(self.address(), cause)
    }

    /// The entry under a name, unless it has expired.
    pub async fn get(&self, kind: &str, name: &str) -> Result<Option<String>, StoreError> {
        const GET: &str =
            "SELECT value FROM creel_slips WHERE kind = $1 AND name = $2 AND expires_ms > $3";
        let now = Timestamp::now().as_millisecond();
        Ok(self.query(GET, &[&kind, &name, &now]).await?.first().map(|row| row.get(0)))
    }

    pub(super) async fn all(&self, kind: &str) -> Result<Vec<(String, String)>, StoreError> {
        const ALL: &str = "SELECT name, value FROM creel_slips WHERE kind = $1 AND expires_ms > $2";
        let rows = self.query(ALL, &[&kind, &Timestamp::now().as_millisecond()]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// Puts `new` in the place of `old`, and says whether `old` was what it found.
    pub async fn swap(
        &self,
        kind: &str,
        name: &str,
        old: Option<&str>,
        new: Option<(&str, Timestamp)>,
    ) -> Result<bool, StoreError> {
        const ADD: &str = "INSERT INTO creel_slips VALUES ($1, $2, $3, $4) ON CONFLICT (kind, name) DO UPDATE SET value = $3, expires_ms = $4 WHERE creel_slips.expires_ms <= $5 RETURNING 1";
        const CHANGE: &str = "UPDATE creel_slips SET value = $3, expires_ms = $4 WHERE kind = $1 AND name = $2 AND value = $5 RETURNING 1";
        const REMOVE: &str =
            "DELETE FROM creel_slips WHERE kind = $1 AND name = $2 AND value = $3 RETURNING 1";
        let (new, expires) = new.map(|(new, expires)| (new, expires.as_millisecond())).unzip();
        let now = Timestamp::now().as_millisecond();
        let rows = match (old, new) {
            (None, None) => return Ok(self.get(kind, name).await?.is_none()),
            (None, _) => self.query(ADD, &[&kind, &name, &new, &expires, &now]).await,
            (_, None) => self.query(REMOVE, &[&kind, &name, &old]).await,
            _ => self.query(CHANGE, &[&kind, &name, &new, &expires, &old]).await,
        };
        Ok(!rows?.is_empty())
    }

    /// Deletes the entries of a kind that expire before the last `most` of them.
    pub async fn trim(&self, kind: &str, most: i64) -> Result<(), StoreError> {
        const TRIM: &str = "DELETE FROM creel_slips WHERE kind = $1 AND expires_ms < (SELECT expires_ms FROM creel_slips WHERE kind = $1 ORDER BY expires_ms DESC OFFSET $2 LIMIT 1)";
        self.query(TRIM, &[&kind, &(most - 1)]).await.map(drop)
    }

    /// Deletes what has expired, and the audit records older than `retention`.
    pub async fn prune(&self, retention: Option<Duration>) -> Result<(), StoreError> {
        let seconds = retention.map(|retention| retention.as_secs_f64());
        while self.query("SELECT WHERE creel_prune($1) > 0", &[&seconds]).await?.len() == 1 {}
        Ok(())
    }
}

fn failed(address: &Address, cause: String) -> StoreError {
    StoreError::Database { address: address.to_string(), cause }
}

/// Gives the version that the tables had. Of replicas that start at once, one brings them up to date.
async fn migrate(lease: Lease) -> Result<(Lease, i32), tokio_postgres::Error> {
    const READ: &str = "SELECT coalesce(max(version), 0) FROM creel_version";
    const LOCK: &str = "BEGIN; SELECT pg_advisory_xact_lock(1668441445, 1); CREATE TABLE IF NOT EXISTS creel_version (version INTEGER NOT NULL)";
    let read = async || lease.query_one(READ, &[]).await?.try_get::<_, i32>(0);
    match read().await {
        Err(error) if error.code() != Some(&SqlState::UNDEFINED_TABLE) => return Err(error),
        Ok(found @ VERSION..) => return Ok((lease, found)),
        _ => lease.batch_execute(LOCK).await?,
    }
    let found = read().await?;
    for step in VERSIONS.iter().skip(found.unsigned_abs() as usize) {
        lease.batch_execute(step).await?;
    }
    lease.batch_execute("COMMIT").await?;
    Ok((lease, found))
}
