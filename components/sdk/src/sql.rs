//! The databases that the operator grants. Ask for each with
//! [`Capability::Sql`](crate::Capability::Sql).
//!
//! ```no_run
//! use creel_sdk::sql::Database;
//!
//! #[derive(serde::Deserialize)]
//! struct Pot {
//!     depth: f64,
//! }
//!
//! let main = Database("main");
//! main.execute("INSERT INTO pots (bay, depth) VALUES ($1, $2)", &["north".into(), 9.5.into()])?;
//! let pots: Vec<Pot> = main.query("SELECT depth FROM pots WHERE bay = $1", &["north".into()])?;
//! # Ok::<(), creel_sdk::Failure>(())
//! ```

use serde::de::DeserializeOwned;

#[cfg(target_family = "wasm")]
use crate::bindings::creel::plugin::sql as host;
pub use crate::bindings::creel::plugin::sql::{Table, Value};
#[cfg(not(target_family = "wasm"))]
use crate::fake::host::sql as host;
use crate::{Code, Failure, Result};

/// A database, by the name under which it is granted.
#[derive(Clone, Copy, Debug)]
pub struct Database<'a>(pub &'a str);

impl Database<'_> {
    /// Runs a statement that changes nothing, and reads each row by its columns' names.
    pub fn query<T: DeserializeOwned>(self, statement: &str, params: &[Value]) -> Result<Vec<T>> {
        self.table(statement, params)?.read()
    }

    /// Runs a statement that changes nothing, and returns its values as they are.
    pub fn table(self, statement: &str, params: &[Value]) -> Result<Table> {
        host::query(self.0, statement, params)
    }

    /// Runs any statement. The result has the count of changes, and the rows of a `RETURNING`.
    pub fn execute(self, statement: &str, params: &[Value]) -> Result<Table> {
        host::execute(self.0, statement, params)
    }

    /// Runs a statement once for each list of parameters, and returns how many rows changed.
    /// Inside a transaction it is much faster, and all or nothing.
    pub fn execute_many(self, statement: &str, params: &[Vec<Value>]) -> Result<u64> {
        host::execute_many(self.0, statement, params)
    }

    /// Keeps all of `work`'s changes if it succeeds, and none if it fails.
    pub fn transaction<T>(self, work: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        host::begin(self.0)?;
        let done = work(self).and_then(|value| host::commit(self.0).map(|()| value));
        // Some failures end the transaction themselves, and the first failure is the one to tell.
        done.inspect_err(|_| drop(host::rollback(self.0)))
    }
}

impl Table {
    /// Reads each row by its columns' names.
    pub fn read<T: DeserializeOwned>(self) -> Result<Vec<T>> {
        let read = |row: Vec<Value>| {
            let members = self.columns.iter().cloned().zip(row.into_iter().map(Value::into_json));
            serde_json::from_value(serde_json::Value::Object(members.collect())).map_err(|error| {
                Failure::new(Code::ComponentFailed, format!("A row was unexpected: {error}."))
            })
        };
        self.rows.into_iter().map(read).collect()
    }
}

impl Value {
    fn into_json(self) -> serde_json::Value {
        match self {
            Self::Null => serde_json::Value::Null,
            Self::Boolean(truth) => truth.into(),
            Self::Integer(number) => number.into(),
            Self::Real(number) => number.into(),
            Self::Text(text) => text.into(),
            Self::Blob(bytes) => bytes.into(),
        }
    }
}

macro_rules! value_from {
    ($($kind:ty => $case:ident),*) => {$(
        impl From<$kind> for Value {
            fn from(value: $kind) -> Self {
                Self::$case(value.into())
            }
        }
    )*};
}

value_from!(bool => Boolean, i32 => Integer, u32 => Integer, i64 => Integer, f64 => Real);
value_from!(&str => Text, String => Text, &[u8] => Blob, Vec<u8> => Blob);

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
