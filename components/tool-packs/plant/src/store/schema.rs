//! The tables, and which of their versions a database has.

use creel_sdk::sql::Value;
use creel_sdk::{Code, Failure, Result};

use super::DATABASE;

/// These are the same in both versions.
const RECORDS: [&str; 6] = [
    "CREATE TABLE plant_schema (version BIGINT NOT NULL)",
    "CREATE TABLE devices (device TEXT PRIMARY KEY, model TEXT NOT NULL, location TEXT,
        commissioned_at TEXT, serial_no TEXT, asset_no TEXT, calibration TEXT, department TEXT,
        price TEXT, supplier_contact TEXT)",
    "CREATE TABLE work_orders (order_no TEXT NOT NULL, device TEXT NOT NULL, status TEXT NOT NULL,
        handled_at TEXT, handler TEXT, cost TEXT, remarks TEXT, complaints TEXT,
        PRIMARY KEY (device, order_no))",
    "CREATE TABLE reports (id TEXT PRIMARY KEY, task TEXT NOT NULL UNIQUE, device TEXT NOT NULL,
        created_ms BIGINT NOT NULL, content TEXT NOT NULL)",
    "CREATE INDEX reports_by_time ON reports (created_ms)",
    "CREATE TABLE telemetry_counts (outcome TEXT PRIMARY KEY, messages BIGINT NOT NULL,
        last_ms BIGINT NOT NULL, last_example TEXT)",
];

const READINGS: [&str; 4] = [
    // One metric of one device. Retention has removed readings from before `pruned_ms`.
    "CREATE TABLE series (device TEXT NOT NULL, metric TEXT NOT NULL, id BIGINT NOT NULL UNIQUE,
        unit TEXT NOT NULL, pruned_ms BIGINT NOT NULL, PRIMARY KEY (device, metric))",
    // A good reading has no `quality`. `source` is 0 for telemetry, or else tells one import from
    // another. `seq` is 0, but for readings of version 1, where several could share a time.
    "CREATE TABLE measurements (series BIGINT NOT NULL, at_ms BIGINT NOT NULL, seq BIGINT NOT NULL,
        value DOUBLE PRECISION, quality TEXT, source BIGINT NOT NULL,
        PRIMARY KEY (series, at_ms, seq))",
    // Each hour and each day of a series. `total`, `low` and `high` are of its good readings.
    "CREATE TABLE summaries (series BIGINT NOT NULL, span_ms BIGINT NOT NULL,
        start_ms BIGINT NOT NULL, good BIGINT NOT NULL, bad BIGINT NOT NULL,
        total DOUBLE PRECISION NOT NULL, low DOUBLE PRECISION, high DOUBLE PRECISION,
        PRIMARY KEY (series, span_ms, start_ms))",
    "CREATE TABLE implausible_readings (device TEXT NOT NULL, metric TEXT NOT NULL,
        at_ms BIGINT NOT NULL, value DOUBLE PRECISION NOT NULL, received_ms BIGINT NOT NULL,
        PRIMARY KEY (device, metric, at_ms, value))",
];

/// `plant_schema` has a row for each version whose tables are there: both during an upgrade.
#[derive(Clone, Copy, Default)]
pub struct Formats {
    /// Version 1, with a row of `readings` for each message.
    pub released: bool,
    pub current: bool,
}

impl Formats {
    pub fn read() -> Result<Self> {
        let rows = match DATABASE.table("SELECT version FROM plant_schema ORDER BY version", &[]) {
            Err(failure) if failure.code == Code::ParamInvalid => return Ok(Self::default()),
            found => found?.rows.concat(),
        };
        match rows[..] {
            [Value::Integer(1)] => Ok(Self { released: true, current: false }),
            [Value::Integer(1), Value::Integer(2)] => Ok(Self { released: true, current: true }),
            [Value::Integer(2)] => Ok(Self { released: false, current: true }),
            _ => Err(Failure::unavailable(
                "The plant database was written by a newer Creel. Upgrade this one.",
            )),
        }
    }

    pub fn is_empty(self) -> bool {
        !self.released && !self.current
    }
}

/// Makes the tables that are missing. For use in a transaction, in which writers take turns.
pub fn create(formats: Formats) -> Result<()> {
    if formats.current {
        return Ok(());
    }
    // SQLite then keeps a series side by side in one tree, as PostgreSQL's index does.
    let is_sqlite = DATABASE.table("SELECT sqlite_version()", &[]).is_ok();
    let ending = if is_sqlite { " WITHOUT ROWID" } else { "" };
    let records = RECORDS.iter().filter(|_| formats.is_empty()).map(ToString::to_string);
    let statements = records.chain(READINGS.map(|table| format!("{table}{ending}")));
    let mut statements = statements.chain(["INSERT INTO plant_schema VALUES (2)".into()]);
    statements.try_for_each(|it| DATABASE.execute(&it, &[]).map(drop)).map_err(|failure| {
        Failure::unavailable(format!("The plant's tables cannot be made. {}", failure.message))
    })
}
