//! Statements on granted databases. They run on other threads, and stop when their call does.

use std::collections::BTreeMap;

use tokio_util::sync::CancellationToken;

use super::sqlite::{BEGIN_WRITING, Database, SqlError};
use super::{Sandbox, Use, denied};
use crate::contract::sql::{Host, Table, Value};
use crate::contract::{Code, Effect, Failure, Retry};

/// An instance's connections, by name and by whether they can write.
#[derive(Default)]
pub struct Connections(BTreeMap<(String, bool), Database>);

impl Connections {
    /// Closing a connection rolls back its transaction, and is work for another thread.
    pub fn end_call(&mut self) {
        for unfinished in self.0.extract_if(.., |_, database| !database.end_call()) {
            tokio::task::spawn_blocking(|| drop(unfinished));
        }
    }
}

impl Sandbox {
    fn may_write_to(&self, name: &str) -> bool {
        self.terms.effect != Effect::Read && self.grant.allows(Use::Sql { name, writing: true })
    }

    async fn run_statement(
        &mut self,
        name: String,
        statement: String,
        params: Vec<Vec<Value>>,
        effect: Effect,
    ) -> Result<Table, Failure> {
        let wanted = Use::Sql { name: &name, writing: effect != Effect::Read };
        self.terms.admit(&self.grant, wanted, &format!("changing the database {name}"), effect)?;
        let path = self.grant.database(&name).expect("it is granted").path.clone();
        let key = (name.clone(), self.may_write_to(&name));
        let database = self.connections.0.remove(&key);
        let mut database = database.unwrap_or_else(|| Database::new(path, key.1));

        // This future is dropped at the deadline, and when the client cancels.
        let dropped = CancellationToken::new();
        let _guard = dropped.clone().drop_guard();
        let running = tokio::task::spawn_blocking(move || {
            let result = database.run(&statement, params, effect, dropped);
            (database, result)
        });
        let (database, result) = running.await.map_err(|panic| {
            Failure::new(Code::ComponentFailed, format!("A statement failed: {panic}."))
        })?;
        self.connections.0.insert(key, database);

        result.map_err(|error| {
            let message = format!("The database `{name}` {error}.");
            match error {
                SqlError::Forbidden | SqlError::NotAQuery => {
                    self.terms.refused(wanted);
                    let component = &self.grant.component;
                    denied(format!("The component `{component}` went beyond `sql`. {message}"))
                }
                SqlError::TooLarge => Failure::new(Code::LimitExceeded, message),
                SqlError::Constraint(_) => Failure::new(Code::Conflict, message),
                SqlError::Statement(_) => Failure::new(Code::ParamInvalid, message),
                SqlError::Storage(_) => {
                    Failure::new(Code::Unavailable, message).retry(Retry::Later)
                }
            }
        })
    }

    /// Starting or ending a transaction changes nothing of itself.
    async fn control(&mut self, database: String, statement: &'static str) -> Result<(), Failure> {
        self.run_statement(database, statement.into(), vec![Vec::new()], Effect::Read)
            .await
            .map(drop)
    }
}

impl Host for Sandbox {
    async fn query(
        &mut self,
        database: String,
        statement: String,
        params: Vec<Value>,
    ) -> Result<Table, Failure> {
        self.run_statement(database, statement, vec![params], Effect::Read).await
    }

    async fn execute(
        &mut self,
        database: String,
        statement: String,
        params: Vec<Value>,
    ) -> Result<Table, Failure> {
        self.run_statement(database, statement, vec![params], Effect::Write).await
    }

    async fn execute_many(
        &mut self,
        database: String,
        statement: String,
        params: Vec<Vec<Value>>,
    ) -> Result<u64, Failure> {
        Ok(self.run_statement(database, statement, params, Effect::Write).await?.changed)
    }

    async fn begin(&mut self, database: String) -> Result<(), Failure> {
        let writes = self.may_write_to(&database);
        self.control(database, if writes { BEGIN_WRITING } else { "BEGIN" }).await
    }

    async fn commit(&mut self, database: String) -> Result<(), Failure> {
        self.control(database, "COMMIT").await
    }

    async fn rollback(&mut self, database: String) -> Result<(), Failure> {
        self.control(database, "ROLLBACK").await
    }
}
