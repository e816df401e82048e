//! The tables, and their version.

use std::cell::Cell;

use creel_sdk::sql::Value;
use creel_sdk::{Code, Failure, Result};

use super::DATABASE;

const VERSION: i64 = 1;

/// An entry's `number` is its place in the search index. Each revision gets a new one.
const TABLES: [&str; 4] = [
    "CREATE TABLE entries (number INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL,
        id TEXT NOT NULL, revision INTEGER NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL,
        digest TEXT NOT NULL, UNIQUE (scope, id), UNIQUE (scope, digest))",
    "CREATE TABLE captures (number INTEGER PRIMARY KEY, scope TEXT NOT NULL, source TEXT NOT NULL,
        expires INTEGER)",
    "CREATE INDEX captures_by_expiry ON captures (expires, scope)",
    "PRAGMA user_version = 1",
];

#[derive(Default)]
pub struct Schema {
    seen: Cell<bool>,
}

impl Schema {
    pub fn exists(&self) -> Result<bool> {
        if !self.seen.get() {
            match DATABASE.table("PRAGMA user_version", &[])?.rows.concat()[..] {
                [Value::Integer(0)] => {}
                [Value::Integer(VERSION)] => self.seen.set(true),
                _ => {
                    let message =
                        "The memory database was written by a newer Creel. Upgrade this one.";
                    return Err(Failure::new(Code::Unavailable, message));
                }
            }
        }
        Ok(self.seen.get())
    }

    /// The file may have been replaced, or upgraded by another process.
    pub fn doubt(&self) {
        self.seen.set(false);
    }

    /// Begins every transaction that writes.
    pub fn create(&self) -> Result<()> {
        self.doubt();
        if self.exists()? {
            return Ok(());
        }
        creel_search::create_tables(DATABASE)?;
        TABLES.iter().try_for_each(|table| DATABASE.execute(table, &[]).map(drop))
    }
}
