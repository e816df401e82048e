//! The tables, and their version.

use std::cell::Cell;

use creel_sdk::sql::Value;
use creel_sdk::{Code, Failure, Result};

use super::version::{Version, run};
use super::{DATABASE, first_version};

/// An entry's `number` is its place in the search index. Each revision gets a new one.
const ENTRIES: &str = "CREATE TABLE entries (number INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL, id TEXT NOT NULL, revision INTEGER NOT NULL, kind TEXT NOT NULL,
    text TEXT NOT NULL, digest TEXT NOT NULL, time TEXT, author TEXT, origin TEXT,
    UNIQUE (scope, id), UNIQUE (scope, digest))";

/// A message's `number` is its place in its scope's history, and `kept` is when it came here.
/// Messages from `flushed` on may still be in their conversation's context.
const SINCE_FIRST: [&str; 4] = [
    "CREATE TABLE messages (scope TEXT NOT NULL, number INTEGER NOT NULL, id TEXT NOT NULL,
        time TEXT NOT NULL, conversation TEXT NOT NULL, author TEXT, kept INTEGER NOT NULL,
        text TEXT NOT NULL, UNIQUE (scope, number), UNIQUE (scope, id))",
    "CREATE INDEX messages_by_age ON messages (kept)",
    "CREATE TABLE scopes (name TEXT PRIMARY KEY, project TEXT, flushed INTEGER NOT NULL DEFAULT 0)
        WITHOUT ROWID",
    "PRAGMA user_version = 2",
];

#[derive(Default)]
pub struct Schema {
    seen: Cell<Version>,
}

impl Schema {
    pub fn version(&self) -> Result<Version> {
        if self.seen.get() != Version::Current {
            self.seen.set(match DATABASE.table("PRAGMA user_version", &[])?.rows.concat()[..] {
                [Value::Integer(0)] => Version::Empty,
                [Value::Integer(1)] => Version::First,
                [Value::Integer(2)] => Version::Current,
                _ => {
                    let message =
                        "The memory database was written by a newer Creel. Upgrade this one.";
                    return Err(Failure::new(Code::Unavailable, message));
                }
            });
        }
        Ok(self.seen.get())
    }

    /// The file may have been replaced, or upgraded by another process.
    pub fn doubt(&self) {
        self.seen.set(Version::Empty);
    }

    /// Begins every transaction that writes, so a migration is kept whole or not at all.
    pub fn bring_up_to_date(&self) -> Result<()> {
        self.doubt();
        let version = self.version()?;
        if version == Version::Current {
            return Ok(());
        }
        creel_search::create_history_tables(DATABASE)?;
        run(&SINCE_FIRST)?;
        if version == Version::First {
            return first_version::migrate();
        }
        creel_search::create_tables(DATABASE).and_then(|()| run(&[ENTRIES]))
    }
}
