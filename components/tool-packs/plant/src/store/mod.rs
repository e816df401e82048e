//! Devices, work orders, readings and reports. Every statement runs on SQLite and on PostgreSQL.

pub mod implausible;
pub mod readings;
pub mod records;
pub mod released;
pub mod retention;
mod row;
mod schema;
pub mod series;
pub mod summaries;
pub mod writer;

use std::collections::BTreeSet;

use creel_sdk::sql::{Database, Value};
use creel_sdk::{Failure, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::schema::Formats;
use crate::text;

pub const DATABASE: Database = Database("plant");

/// Reads from tables that are empty until something is written.
pub fn query<T: DeserializeOwned>(statement: &str, params: &[Value]) -> Result<Vec<T>> {
    if Formats::read()?.is_empty() { Ok(Vec::new()) } else { DATABASE.query(statement, params) }
}

/// Makes a change, all of it or none.
pub fn change<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    DATABASE.transaction(|_| {
        schema::create(Formats::read()?)?;
        work()
    })
}

/// Gives several queries one view, also while readings move between formats.
pub fn view<T>(work: impl FnOnce(Formats) -> Result<T>) -> Result<T> {
    DATABASE.transaction(|_| work(Formats::read()?))
}

fn integer(value: &Value) -> Option<i64> {
    if let Value::Integer(it) = *value { Some(it) } else { None }
}

fn real(value: &Value) -> Option<f64> {
    if let Value::Real(it) = *value { Some(it) } else { None }
}

fn string(value: &Value) -> Option<&str> {
    if let Value::Text(it) = value { Some(it) } else { None }
}

fn damaged() -> Failure {
    Failure::unavailable("A stored reading is damaged.")
}

pub fn count(table: &str) -> Result<i64> {
    #[derive(Deserialize)]
    struct Counted {
        total: i64,
    }
    let counted = query::<Counted>(&format!("SELECT count(*) AS total FROM {table}"), &[])?;
    Ok(counted.first().map_or(0, |it| it.total))
}

/// `$first, $next, …`.
fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}

/// What an agent may know of a device.
#[derive(Deserialize, Serialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct Device {
    pub model: String,
    pub location: Option<String>,
    pub commissioned_at: Option<String>,
}

pub fn device(id: &str) -> Result<Device> {
    let read = "SELECT model, location, commissioned_at FROM devices WHERE device = $1";
    let found = if text::is_device_id(id) { query(read, &[id.into()])?.pop() } else { None };
    found.ok_or_else(|| {
        Failure::invalid(format!("There is no device {}. Check its id.", text::quote(id)))
    })
}

/// Those of `ids` that are devices. For use in a [`change`].
pub fn known_devices<'a>(ids: impl Iterator<Item = &'a str>) -> Result<BTreeSet<String>> {
    let ids: BTreeSet<_> = ids.collect();
    let ids: Vec<Value> = ids.into_iter().map(Value::from).collect();
    let mut known = BTreeSet::new();
    for ids in ids.chunks(256) {
        let list = placeholders(1, ids.len());
        let read = format!("SELECT device FROM devices WHERE device IN ({list})");
        for value in DATABASE.table(&read, ids)?.rows.into_iter().flatten() {
            if let Value::Text(id) = value {
                known.insert(id);
            }
        }
    }
    Ok(known)
}
