//! Devices, work orders, readings and reports. Every statement runs on SQLite and on PostgreSQL.

pub mod import;
pub mod readings;

use std::collections::BTreeSet;

use creel_sdk::sql::{Database, Value};
use creel_sdk::{Code, Failure, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::text;

pub const DATABASE: Database = Database("plant");

pub const MAX_ID_LEN: usize = 64;

const VERSION: i64 = 1;

const TABLES: [&str; 9] = [
    "CREATE TABLE plant_schema (version BIGINT NOT NULL)",
    "INSERT INTO plant_schema VALUES (1)",
    "CREATE TABLE devices (device TEXT PRIMARY KEY, model TEXT NOT NULL, location TEXT,
        commissioned_at TEXT, serial_no TEXT, asset_no TEXT, calibration TEXT, department TEXT,
        price TEXT, supplier_contact TEXT)",
    "CREATE TABLE work_orders (order_no TEXT NOT NULL, device TEXT NOT NULL, status TEXT NOT NULL,
        handled_at TEXT, handler TEXT, cost TEXT, remarks TEXT, complaints TEXT,
        PRIMARY KEY (device, order_no))",
    "CREATE TABLE readings (device TEXT NOT NULL, seq BIGINT NOT NULL, at_ms BIGINT NOT NULL,
        temperature DOUBLE PRECISION, vibration DOUBLE PRECISION, quality TEXT, unit TEXT,
        received_ms BIGINT NOT NULL, implausible BIGINT NOT NULL, PRIMARY KEY (device, seq))",
    // It holds all that a window's read needs, side by side, however large the table grows.
    "CREATE INDEX readings_by_time
        ON readings (device, implausible, at_ms, seq, temperature, vibration)",
    "CREATE TABLE reports (id TEXT PRIMARY KEY, task TEXT NOT NULL UNIQUE, device TEXT NOT NULL,
        created_ms BIGINT NOT NULL, content TEXT NOT NULL)",
    "CREATE INDEX reports_by_time ON reports (created_ms)",
    "CREATE TABLE telemetry_counts (outcome TEXT PRIMARY KEY, messages BIGINT NOT NULL,
        last_ms BIGINT NOT NULL, last_example TEXT)",
];

/// Whether the tables are there. Not for use in a transaction, which PostgreSQL would abort.
fn exists() -> Result<bool> {
    match DATABASE.table("SELECT version FROM plant_schema", &[]) {
        Ok(found) if found.rows == [[Value::Integer(VERSION)]] => Ok(true),
        Ok(_) => Err(Failure::unavailable(
            "The plant database was written by a newer Creel. Upgrade this one.",
        )),
        Err(failure) if failure.code == Code::ParamInvalid => Ok(false),
        Err(failure) => Err(failure),
    }
}

/// Reads from tables that are empty until something is written.
pub fn query<T: DeserializeOwned>(statement: &str, params: &[Value]) -> Result<Vec<T>> {
    if exists()? { DATABASE.query(statement, params) } else { Ok(Vec::new()) }
}

/// Makes a change, all of it or none.
pub fn change<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    if !exists()? {
        let create = |table: &&str| DATABASE.execute(table, &[]).map(drop);
        let created = DATABASE.transaction(|_| TABLES.iter().try_for_each(create));
        // Another process may have got there first.
        if let (Err(failure), false) = (created, exists()?) {
            let cause = failure.message;
            return Err(Failure::unavailable(format!(
                "The plant's tables cannot be made. {cause}"
            )));
        }
    }
    DATABASE.transaction(|_| work())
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
pub fn placeholders(first: usize, count: usize) -> String {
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
    let found =
        if text::is_label(id, MAX_ID_LEN) { query(read, &[id.into()])?.pop() } else { None };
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
