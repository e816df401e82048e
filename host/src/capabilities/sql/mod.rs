//! Statements on granted databases, of either engine. They stop when their call does.

mod grant;
mod postgres;
mod sqlite;

use std::collections::BTreeMap;
use std::path::PathBuf;

use tokio_util::sync::CancellationToken;

pub use self::grant::Databases;
use self::grant::Engine;
use self::postgres::{Remote, Transaction};
use self::sqlite::{BEGIN_WRITING, Database};
use super::{Sandbox, denied};
use crate::contract::sql::{Host, Table, Value};
use crate::contract::{Code, Effect, Failure, Retry};

/// Bounds a result, and any one value.
pub const MAX_BYTES: usize = 16 << 20;
pub const MAX_STATEMENT_LEN: usize = 1 << 20;

/// Each message follows the database's name.
#[derive(Debug, thiserror::Error)]
pub enum SqlError {
    #[error("allows {0}")]
    Forbidden(&'static str),
    #[error("would be changed by this query. Use `execute`, in a tool that declares `write`")]
    NotAQuery,
    #[error("would take or return more than 16 MiB at once. Ask for less, as with LIMIT")]
    TooLarge,
    #[error("refused the change: {0}")]
    Constraint(String),
    #[error("cannot run the statement: {0}")]
    Statement(String),
    #[error("cannot be used: {0}")]
    Storage(String),
    #[error("refused the role: {0}. The operator can grant it that in PostgreSQL")]
    Unprivileged(String),
    #[error("did not confirm the commit: {0}")]
    CommitLost(String),
    #[error(
        "is granted through a role that {0}. The operator must name an ordinary role, made for the purpose"
    )]
    Unconfined(&'static str),
}

impl SqlError {
    pub fn misfit(given: usize) -> Self {
        Self::Statement(format!(
            "it was given {given} parameters, and must name exactly those, as $1, $2 and so on"
        ))
    }
}

enum Request {
    /// A statement, to run once for each list of parameters.
    Run(String, Vec<Vec<Value>>),
    Begin,
    End {
        keep: bool,
    },
}

#[derive(Default)]
pub struct Connections {
    /// By name, and by whether they can write.
    files: BTreeMap<(String, bool), Database>,
    /// By name. `None` has been lost, and nothing runs in its place until the component ends it.
    transactions: BTreeMap<String, Option<Box<Transaction>>>,
}

impl Connections {
    /// Closing a connection rolls back its transaction, and for a file is work for another thread.
    pub fn end_call(&mut self) {
        if !self.transactions.is_empty() {
            self.transactions.clear();
        }
        for unfinished in self.files.extract_if(.., |_, database| !database.end_call()) {
            tokio::task::spawn_blocking(|| drop(unfinished));
        }
    }

    async fn on_sqlite(
        &mut self,
        key: (String, bool),
        path: PathBuf,
        request: Request,
        effect: Effect,
    ) -> Result<Table, SqlError> {
        let control = |statement: &str| (statement.into(), vec![Vec::new()]);
        let (statement, params) = match request {
            Request::Run(statement, params) => (statement, params),
            Request::Begin => control(if key.1 { BEGIN_WRITING } else { "BEGIN" }),
            Request::End { keep } => control(if keep { "COMMIT" } else { "ROLLBACK" }),
        };
        let mut database = self.files.remove(&key).unwrap_or_else(|| Database::new(path, key.1));

        // This future is dropped at the deadline, and when the client cancels.
        let dropped = CancellationToken::new();
        let _guard = dropped.clone().drop_guard();
        let running = tokio::task::spawn_blocking(move || {
            let result = database.run(&statement, params, effect, dropped);
            (database, result)
        });
        let (database, result) =
            running.await.map_err(|panic| SqlError::Storage(panic.to_string()))?;
        self.files.insert(key, database);
        result
    }

    async fn on_postgres(
        &mut self,
        (name, may_write): (String, bool),
        remote: Remote,
        request: Request,
        effect: Effect,
    ) -> Result<Table, SqlError> {
        let nothing = || Ok(Table { columns: Vec::new(), rows: Vec::new(), changed: 0 });
        let misplaced = |flaw: &str| Err(SqlError::Statement(flaw.into()));
        let lost = || Err(SqlError::Storage("an earlier failure ended the transaction".into()));
        let (open, result) = match (self.transactions.remove(&name), request) {
            (None, Request::Run(text, params)) => return remote.run(&text, params, effect).await,
            (None, Request::End { .. }) => return misplaced("no transaction is open"),
            (None, Request::Begin) => (Some(Box::new(remote.begin(may_write).await?)), nothing()),
            (Some(open), Request::Begin) => (open, misplaced("a transaction is open already")),
            (Some(Some(open)), Request::Run(text, params)) => {
                let (open, result) = open.run(&text, params, effect).await;
                (open.map(Box::new), result)
            }
            (Some(Some(open)), Request::End { keep }) => {
                return open.end(keep).await.and(nothing());
            }
            (Some(None), Request::Run(..)) => (None, lost()),
            (Some(None), Request::End { keep }) => return if keep { lost() } else { nothing() },
        };
        self.transactions.insert(name, open);
        result
    }
}

impl Sandbox {
    async fn on_database(
        &mut self,
        name: String,
        request: Request,
        effect: Effect,
    ) -> Result<Table, Failure> {
        let wanted = self.grant.sql.database(&name, effect != Effect::Read);
        self.permissions.check_and_note(
            &self.grant,
            wanted,
            &format!("changing the database {name}"),
            effect,
        )?;
        let may_write = self.permissions.effect != Effect::Read
            && self.grant.sql.database(&name, true).is_allowed();
        let (connections, key) = (&mut self.connections, (name.clone(), may_write));
        let result = match self.grant.sql.engine(&name).expect("it is granted").clone() {
            Engine::Sqlite(path) => connections.on_sqlite(key, path, request, effect).await,
            Engine::Postgres(remote) => {
                Box::pin(connections.on_postgres(key, remote, request, effect)).await
            }
        };
        result.map_err(|error| {
            let message = format!("The database `{name}` {error}.");
            // A server's words may quote anything.
            let message = crate::secrets::mask(&message);
            match error {
                SqlError::Forbidden(_) | SqlError::NotAQuery => {
                    self.permissions.refused(wanted);
                    let component = &self.grant.component;
                    denied(format!("The component `{component}` went beyond `sql`. {message}"))
                }
                SqlError::Unconfined(_) | SqlError::Unprivileged(_) => denied(message),
                SqlError::TooLarge => Failure::new(Code::LimitExceeded, message),
                SqlError::Constraint(_) => Failure::new(Code::Conflict, message),
                SqlError::Statement(_) => Failure::new(Code::ParamInvalid, message),
                SqlError::Storage(_) => Failure::unavailable(message),
                SqlError::CommitLost(_) => {
                    Failure::new(Code::OutcomeUnknown, message).retry(Retry::CheckFirst)
                }
            }
        })
    }

    /// Starting or ending a transaction changes nothing of itself.
    async fn control(&mut self, database: String, request: Request) -> Result<(), Failure> {
        self.on_database(database, request, Effect::Read).await.map(drop)
    }
}

impl Host for Sandbox {
    #[tracing::instrument(name = "sql.query", level = "debug", skip_all)]
    async fn query(
        &mut self,
        database: String,
        statement: String,
        params: Vec<Value>,
    ) -> Result<Table, Failure> {
        self.on_database(database, Request::Run(statement, vec![params]), Effect::Read).await
    }

    #[tracing::instrument(name = "sql.execute", level = "debug", skip_all)]
    async fn execute(
        &mut self,
        database: String,
        statement: String,
        params: Vec<Value>,
    ) -> Result<Table, Failure> {
        self.on_database(database, Request::Run(statement, vec![params]), Effect::Write).await
    }

    #[tracing::instrument(name = "sql.execute-many", level = "debug", skip_all)]
    async fn execute_many(
        &mut self,
        database: String,
        statement: String,
        params: Vec<Vec<Value>>,
    ) -> Result<u64, Failure> {
        Ok(self
            .on_database(database, Request::Run(statement, params), Effect::Write)
            .await?
            .changed)
    }

    #[tracing::instrument(name = "sql.begin", level = "debug", skip_all)]
    async fn begin(&mut self, database: String) -> Result<(), Failure> {
        self.control(database, Request::Begin).await
    }

    #[tracing::instrument(name = "sql.commit", level = "debug", skip_all)]
    async fn commit(&mut self, database: String) -> Result<(), Failure> {
        self.control(database, Request::End { keep: true }).await
    }

    #[tracing::instrument(name = "sql.rollback", level = "debug", skip_all)]
    async fn rollback(&mut self, database: String) -> Result<(), Failure> {
        self.control(database, Request::End { keep: false }).await
    }
}
