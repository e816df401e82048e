//! The grants that are written as a string, or as a table when there is more to say.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::{Table, Value};

use crate::secrets::Secret;

/// An origin that a component may send HTTP requests to.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(remote = "Self", deny_unknown_fields, rename_all = "kebab-case")]
pub struct OriginEntry {
    pub origin: String,
    /// The header that carries the credential.
    pub header: Option<String>,
    /// What goes before the credential, such as `Bearer `.
    pub prefix: Option<String>,
    pub value: Option<Secret>,
    /// The environment variable that holds the credential.
    pub value_env: Option<String>,
    /// Methods that change nothing at this origin, besides those that never do.
    #[serde(default)]
    pub read_methods: Vec<String>,
}

/// A directory or a database.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct StoreEntry {
    /// Relative to `creel.toml`, or after `data:` to Creel's data directory.
    pub path: String,
    #[serde(default)]
    pub writable: bool,
}

impl<'de> Deserialize<'de> for OriginEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_long_form(deserializer, "origin", Self::deserialize)
    }
}

impl<'de> Deserialize<'de> for StoreEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_long_form(deserializer, "path", Self::deserialize)
    }
}

/// A string stands for a table that has it under `key`.
fn read_long_form<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    key: &str,
    read: fn(Table) -> Result<T, toml::de::Error>,
) -> Result<T, D::Error> {
    let table = match Value::deserialize(deserializer)? {
        Value::Table(table) => table,
        short @ Value::String(_) => Table::from_iter([(key.to_owned(), short)]),
        _ => return Err(D::Error::custom(format!("expected a string, or a table with `{key}`"))),
    };
    read(table).map_err(|error| D::Error::custom(error.message()))
}
