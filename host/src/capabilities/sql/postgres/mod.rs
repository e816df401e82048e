//! Statements on PostgreSQL. Each runs under a savepoint, in a transaction that the host began and
//! will end. A query is always rolled back, so even one that slips its read-only mode changes no row.

mod statement;
mod values;

use std::pin::pin;
use std::sync::{Arc, OnceLock};

use futures_util::{StreamExt, TryStreamExt, stream};
use statement::Counts;
use tokio::time::timeout;
use tokio_postgres::Statement;
use tokio_postgres::error::SqlState;

use super::{MAX_BYTES, MAX_STATEMENT_LEN, SqlError};
use crate::contract::Effect;
use crate::contract::sql::{Table, Value};
use crate::postgres::{self, Address, Lease, STALL_TIMEOUT, Server};

/// Its first query fixes the view, and with it the mode.
const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
const BEGIN_WRITING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

/// A replica that freezes must not keep the others waiting for ever.
const TIME_LIMITS: &str =
    "SET LOCAL lock_timeout = '5s'; SET LOCAL idle_in_transaction_session_timeout = '60s'";

/// Writers take turns, as they do in SQLite, so that what one has read still holds when it writes.
const TAKE_TURN: &str = "SELECT pg_catalog.pg_advisory_xact_lock(1668441445, 0)";

const READ_ONLY: &str = "SET LOCAL transaction_read_only = on";
const UNDO: &str = "ROLLBACK TO creel";

/// `DISCARD ALL`, but for the client library's own prepared statements.
const FORGET: &str = "CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ALL; UNLISTEN *; SELECT pg_catalog.pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES";

/// Whether the role, or one that it can become, reaches beyond the database or into Creel's store.
const POWERS: &str = "
    SELECT bool_or(rolsuper OR rolcreaterole OR rolreplication OR rolname IN
               ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')),
           bool_or(EXISTS (SELECT FROM pg_catalog.pg_class c WHERE relname = 'creel_slips'
               AND has_table_privilege(r.oid, c.oid, 'SELECT, INSERT, UPDATE, DELETE')))
    FROM pg_catalog.pg_roles r WHERE pg_has_role(session_user, oid, 'MEMBER')";

/// Of one statement's many executions, this many are on their way at once.
const PIPELINE: usize = 256;

/// A granted database. All of a component's instances share its connections.
#[derive(Clone)]
pub struct Remote {
    address: Box<Address>,
    server: Arc<OnceLock<Server>>,
}

impl PartialEq for Remote {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl std::fmt::Debug for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.address)
    }
}

impl From<tokio_postgres::Error> for SqlError {
    fn from(error: tokio_postgres::Error) -> Self {
        let message = postgres::describe(&error);
        match error.code() {
            None => Self::Storage(message),
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => Self::NotAQuery,
            // As a mistake in the statement, it would be taken for a missing table or a bad message.
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => Self::Unprivileged(message),
            Some(state) => match state.code().get(..2) {
                Some("23") => Self::Constraint(message),
                Some("54") => Self::TooLarge,
                // The connection, a deadlock, the server's resources, a lock, a shutdown, a fault.
                Some("08" | "40" | "53" | "55" | "57" | "58" | "XX") => Self::Storage(message),
                _ => Self::Statement(message),
            },
        }
    }
}

impl Remote {
    pub fn new(address: Address) -> Self {
        Self { address: Box::new(address), server: Arc::default() }
    }

    fn server(&self) -> Result<&Server, SqlError> {
        if let Some(server) = self.server.get() {
            return Ok(server);
        }
        let server = Server::new(&self.address, 2 * MAX_BYTES).map_err(SqlError::Storage)?;
        Ok(self.server.get_or_init(|| server))
    }

    pub async fn begin(&self, writes: bool) -> Result<Transaction, SqlError> {
        let opening = async {
            let lease = self.server()?.lease().await.map_err(SqlError::Storage)?;
            if lease.is_first() {
                require_confined(&lease).await?;
            }
            let begin = if writes { BEGIN_WRITING } else { BEGIN_READING };
            lease.batch_execute(&format!("{begin}; {TIME_LIMITS}; SELECT 1")).await?;
            Ok::<_, SqlError>(lease)
        };
        // Every connection may be in a transaction that waits its turn.
        let lease = timeout(2 * STALL_TIMEOUT, opening).await.map_err(|_| {
            SqlError::Storage(format!("no connection was ready within {:?}", 2 * STALL_TIMEOUT))
        })??;
        if writes {
            lease.batch_execute(TAKE_TURN).await?;
        }
        Ok(Transaction { lease, remote: self.clone(), writes })
    }

    /// Runs a statement in a transaction of its own.
    pub async fn run(
        &self,
        text: &str,
        params: Vec<Vec<Value>>,
        effect: Effect,
    ) -> Result<Table, SqlError> {
        statement::check(text, effect)?;
        let transaction = self.begin(effect != Effect::Read).await?;
        let (transaction, table) = transaction.run(text, params, effect).await;
        if let Some(transaction) = transaction {
            transaction.end(table.is_ok()).await?;
        }
        table
    }
}

async fn require_confined(lease: &Lease) -> Result<(), SqlError> {
    let powers = lease.query_one(POWERS, &[]).await?;
    match (powers.try_get(0)?, powers.try_get(1)?) {
        (true, _) => Err(SqlError::Unconfined("could reach the server's files or make roles")),
        (_, true) => Err(SqlError::Unconfined("could reach the tables of Creel's own `store`")),
        _ => Ok(()),
    }
}

/// Dropping it cancels its statement and rolls it back.
pub struct Transaction {
    lease: Lease,
    remote: Remote,
    writes: bool,
}

impl Transaction {
    /// Runs the statement for each list of parameters, and gives the rows of the last. A statement
    /// that fails is undone, and the transaction comes back unless its connection cannot go on.
    pub async fn run(
        self,
        text: &str,
        params: Vec<Vec<Value>>,
        effect: Effect,
    ) -> (Option<Self>, Result<Table, SqlError>) {
        let cut_off = || self.remote.server().map_or(0, Server::replies_cut_off);
        let cut_off_before = cut_off();
        let counts = match statement::check(text, effect) {
            Ok(_) if text.len() > MAX_STATEMENT_LEN => Err(SqlError::TooLarge),
            checked => checked,
        };
        let table = match counts {
            Ok(counts) => self.attempt(text, &params, effect, counts).await,
            Err(refusal) => return (Some(self), Err(refusal)),
        };
        let ending = match &table {
            Err(SqlError::Storage(_)) if cut_off() > cut_off_before => {
                return (None, Err(SqlError::TooLarge));
            }
            Err(SqlError::TooLarge | SqlError::Storage(_)) => return (None, table),
            Err(SqlError::NotAQuery) if effect != Effect::Read => {
                let _ = self.remote.server().map(Server::close_idle);
                let cause = "the server takes no changes, and may have become a standby";
                return (None, Err(SqlError::Storage(cause.into())));
            }
            Ok(_) if effect != Effect::Read => "RELEASE creel".into(),
            _ => format!("{UNDO}; RELEASE creel"),
        };
        match self.lease.batch_execute(&ending).await {
            Ok(()) => (Some(self), table),
            Err(error) => (None, Err(error.into())),
        }
    }

    async fn attempt(
        &self,
        text: &str,
        params: &[Vec<Value>],
        effect: Effect,
        counts: Counts,
    ) -> Result<Table, SqlError> {
        let statement = self.prepare(text, params, effect).await?;
        if let Some(misfit) = params.iter().find(|row| row.len() != statement.params().len()) {
            return Err(SqlError::misfit(misfit.len()));
        }
        let columns: Vec<_> = statement.columns().iter().map(|it| it.name().to_owned()).collect();
        let counts = match counts {
            Counts::Yes => true,
            Counts::No => false,
            Counts::UnlessItReturnsRows => columns.is_empty(),
        };
        let mut table = Table { columns, rows: Vec::new(), changed: 0 };
        let runs = (0..params.len()).map(|at| self.fetch(&statement, &params[at]));
        let mut results = stream::iter(runs).buffered(PIPELINE);
        while let Some((rows, count)) = results.try_next().await? {
            (table.rows, table.changed) = (rows, table.changed + if counts { count } else { 0 });
        }
        Ok(table)
    }

    async fn prepare(
        &self,
        text: &str,
        params: &[Vec<Value>],
        effect: Effect,
    ) -> Result<Statement, SqlError> {
        let mode = if effect == Effect::Read { READ_ONLY } else { "" };
        let mut first_refusal = None;
        for types in values::declarations(params) {
            let start = if first_refusal.is_none() { "SAVEPOINT creel" } else { UNDO };
            self.lease.batch_execute(&format!("{start}; {mode}")).await?;
            match self.lease.prepare_typed(text, &types).await.map_err(SqlError::from) {
                Err(refusal @ SqlError::Statement(_)) => first_refusal.get_or_insert(refusal),
                prepared => return prepared,
            };
        }
        Err(first_refusal.expect("there is always a declaration to try"))
    }

    async fn fetch(
        &self,
        statement: &Statement,
        params: &[Value],
    ) -> Result<(Vec<Vec<Value>>, u64), SqlError> {
        let mut found = pin!(self.lease.query_raw(statement, params).await?);
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while let Some(row) = found.next().await.transpose()? {
            bytes += row.len().max(1) * size_of::<Value>() + row.raw_size_bytes();
            if bytes > MAX_BYTES {
                return Err(SqlError::TooLarge);
            }
            let values = (0..row.len()).map(|at| row.try_get(at)).collect::<Result<_, _>>();
            rows.push(values.map_err(|error| SqlError::Statement(postgres::describe(&error)))?);
        }
        Ok((rows, found.rows_affected().unwrap_or(0)))
    }

    /// Hands the connection back with nothing of this call left on it.
    pub async fn end(self, keep: bool) -> Result<(), SqlError> {
        let ending = if keep && self.writes {
            self.lease.batch_execute("COMMIT").await.map_err(|error| match error.into() {
                SqlError::Storage(cause) => SqlError::CommitLost(cause),
                refusal => refusal,
            })?;
            FORGET.into()
        } else {
            format!("ROLLBACK; {FORGET}")
        };
        if let Ok(Ok(())) = timeout(STALL_TIMEOUT, self.lease.batch_execute(&ending)).await {
            self.lease.release();
        }
        Ok(())
    }
}
