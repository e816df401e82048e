//! The grants that are written as a string, or as a table when there is more to say.

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::{Table, Value};

use super::SecretValue;
use crate::secrets::Secret;

/// An origin that a component may send HTTP requests to.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(remote = "Self", deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(extend("type" = ["string", "object"]))]
pub struct OriginEntry {
    /// Such as `https://api.example.com`. It may stand alone, in place of the table.
    pub origin: String,
    /// The header that carries the credential. By default `authorization`.
    pub header: Option<String>,
    /// What goes before the credential, such as `Bearer `.
    pub prefix: Option<String>,
    /// The parameter of the URL's query that carries the credential, in place of a header.
    pub query: Option<String>,
    /// The credential, which the component never sees.
    pub value: Option<SecretValue>,
    /// The environment variable that holds the credential.
    pub value_env: Option<String>,
    /// Methods that change nothing at this origin, besides those that never do.
    #[serde(default)]
    pub read_methods: Vec<String>,
}

/// A directory.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(extend("type" = ["string", "object"]))]
pub struct StoreEntry {
    /// Relative to `creel.toml`, or after `data:` to Creel's data directory. It may stand alone, in
    /// place of the table.
    pub path: String,
    /// Whether the component may change it.
    #[serde(default)]
    pub writable: bool,
}

/// A SQLite file, or a PostgreSQL database.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(remote = "Self", deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(extend("type" = ["string", "object"]))]
pub struct DatabaseEntry {
    /// A SQLite file: relative to `creel.toml`, or after `data:` to Creel's data directory.
    pub path: Option<String>,
    /// A PostgreSQL database, as `postgres://USER@HOST/DATABASE`. It takes the place of `path`.
    #[schemars(with = "Option<String>")]
    pub url: Option<Secret>,
    /// The password for `url`.
    pub password: Option<SecretValue>,
    /// The environment variable that holds the password for `url`.
    pub password_env: Option<String>,
    /// Whether the component may change it.
    #[serde(default)]
    pub writable: bool,
}

impl DatabaseEntry {
    /// A URL may also stand alone, where a path would.
    pub fn server(&self) -> Option<ServerEntry> {
        let alone = || self.path.as_deref().filter(|it| is_postgres_url(it)).map(Secret::from);
        let url = self.url.clone().or_else(alone)?;
        let (password, password_env) = (self.password.clone(), self.password_env.clone());
        Some(ServerEntry { url, password, password_env })
    }
}

/// A PostgreSQL database.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(remote = "Self", deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(extend("type" = ["string", "object"]))]
pub struct ServerEntry {
    /// As `postgres://USER@HOST/DATABASE`.
    #[schemars(with = "String")]
    pub url: Secret,
    /// The password, if the URL has none.
    pub password: Option<SecretValue>,
    /// The environment variable that holds the password.
    pub password_env: Option<String>,
}

pub fn is_postgres_url(text: &str) -> bool {
    text.starts_with("postgres://") || text.starts_with("postgresql://")
}

impl<'de> Deserialize<'de> for DatabaseEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_long_form(deserializer, "path", Self::deserialize)
    }
}

impl<'de> Deserialize<'de> for ServerEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_long_form(deserializer, "url", Self::deserialize)
    }
}

/// An MQTT broker, and the topics there that a component may hear.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct BrokerEntry {
    /// `mqtts://HOST:PORT`, or `mqtt://HOST:PORT` on loopback and Tailscale.
    pub broker: String,
    /// Topic filters, such as `iot/+/telemetry`.
    pub topics: Vec<String>,
    /// The user at the broker.
    pub username: Option<String>,
    /// Its password, which the component never sees.
    pub password: Option<SecretValue>,
    /// The environment variable that holds the password.
    pub password_env: Option<String>,
    /// The authorities to trust in place of the system's, in PEM.
    pub ca_file: Option<String>,
    /// The client's certificate, in PEM.
    pub cert_file: Option<String>,
    /// The key of that certificate, in PEM.
    pub key_file: Option<String>,
    /// The name of the session at the broker. The default is made once, and kept with the data.
    pub client_id: Option<String>,
    /// Allows `mqtt://` to any host.
    #[serde(default)]
    pub allow_plain: bool,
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
