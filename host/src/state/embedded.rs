//! A SQLite file in which a home keeps state.

use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::files::{self, FileError, Opened, PrivateDir};

pub struct Layout {
    pub file: &'static str,
    /// What makes each version of its tables from the one before.
    pub versions: &'static [&'static str],
    /// A log up to this size stays when the last process closes the file. Merging it takes several
    /// syncs, for which each hook would wait.
    pub max_kept_log: u64,
}

pub const COUNTERS_AND_REVOCATIONS: Layout = Layout {
    file: "state.db",
    max_kept_log: 0,
    versions: &[
        "CREATE TABLE charges (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, expires_ms INTEGER);
        CREATE INDEX charges_by_key ON charges (key, expires_ms);
        CREATE INDEX charges_by_expiry ON charges (expires_ms);
        CREATE TABLE revoked_tokens (id TEXT PRIMARY KEY) WITHOUT ROWID;",
        "CREATE TABLE totals (key TEXT PRIMARY KEY, used INTEGER NOT NULL) WITHOUT ROWID;
        INSERT INTO totals SELECT key, count(*) FROM charges GROUP BY key;
        CREATE TRIGGER charged AFTER INSERT ON charges BEGIN
            INSERT INTO totals VALUES (new.key, 1) ON CONFLICT DO UPDATE SET used = used + 1;
        END;
        CREATE TRIGGER released AFTER DELETE ON charges BEGIN
            UPDATE totals SET used = used - 1 WHERE key = old.key;
            DELETE FROM totals WHERE key = old.key AND used = 0;
        END;
        CREATE TABLE spending (agent TEXT NOT NULL, time_ms INTEGER NOT NULL, usd REAL NOT NULL, tokens INTEGER NOT NULL, unpriced TEXT);
        CREATE INDEX spending_by_agent ON spending (agent, time_ms);",
    ],
};

/// The page limit, 256 MiB, bounds a policy that invents keys without end. SQLite's own waiting
/// would hold up the thread, and with it calls that do not need this file.
const TUNING: &str = "PRAGMA busy_timeout = 0; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA max_page_count = 65536;";

pub struct Embedded {
    path: PathBuf,
    layout: Layout,
    /// Opened when first needed: most callers have neither a quota nor a token.
    database: Mutex<Option<Open>>,
}

struct Open {
    database: Connection,
    file: Opened,
    log: Opened,
}

impl Embedded {
    pub fn new(data: &Path, layout: Layout) -> Self {
        Self { path: data.join(layout.file), layout, database: Mutex::default() }
    }

    /// The action is run again while another process's transaction is in its way.
    pub async fn with_database<T>(
        &self,
        mut action: impl FnMut(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, FileError> {
        let mut pauses = files::pauses(files::LOCK_TIMEOUT);
        loop {
            let pause = match self.attempt(&mut action) {
                Err(held @ FileError::Held(_)) => pauses.next().ok_or(held)?,
                done => return done,
            };
            tokio::time::sleep(pause).await;
        }
    }

    fn attempt<T>(
        &self,
        action: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, FileError> {
        let mut slot = self.database.lock();
        if let Some(Open { mut log, database: _still_open, .. }) =
            slot.take_if(|it| !it.file.is_in_place(|size| size > 0))
            && log.is_in_place_now(|_| true)
        {
            self.remove_side_files();
        }
        let Open { database, .. } = match &mut *slot {
            Some(open) => open,
            None => slot.insert(Open {
                database: self.open()?,
                file: Opened::at(self.path.clone()),
                log: Opened::at(self.side_file("wal")),
            }),
        };
        // After a fault, what is put in the file's place is read afresh.
        action(database).map_err(|error| self.failed(error)).inspect_err(|error| {
            slot.take_if(|_| !matches!(error, FileError::Held(_)));
        })
    }

    fn side_file(&self, suffix: &str) -> PathBuf {
        self.path.with_file_name(format!("{}-{suffix}", self.layout.file))
    }

    /// SQLite would apply the log of a file that is gone to the one that takes its name.
    fn remove_side_files(&self) {
        let _ = ["wal", "shm"].map(|it| std::fs::remove_file(self.side_file(it)));
    }

    fn open(&self) -> Result<Connection, FileError> {
        if !self.path.exists() {
            let dir = PrivateDir::create(&self.path.with_file_name(""))?;
            let _lock = dir.lock()?;
            if !self.path.exists() {
                self.remove_side_files();
                // SQLite gives its side files the permissions of this one.
                dir.append(self.layout.file)?;
            }
        }
        let log = self.side_file("wal").metadata().map_or(0, |it| it.len());
        let open = || {
            let mut database = Connection::open(&self.path)?;
            let keeps_log = log < self.layout.max_kept_log;
            database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps_log)?;
            database.execute_batch(TUNING)?;
            migrate(&mut database, self.layout.versions).map(|found| (database, found))
        };
        let known = self.layout.versions.len() as u32;
        match open().map_err(|error| self.failed(error))? {
            (_, found) if found > known => {
                Err(FileError::Newer { path: self.path.clone(), found, known })
            }
            (database, _) => Ok(database),
        }
    }

    fn failed(&self, error: rusqlite::Error) -> FileError {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => FileError::Held(self.path.clone()),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                FileError::Damaged { path: self.path.clone(), place: String::new() }
            }
            _ => FileError::at(&self.path)(io::Error::other(error)),
        }
    }
}

/// Gives the version that the file had.
fn migrate(database: &mut Connection, versions: &[&str]) -> rusqlite::Result<u32> {
    let version = |it: &Connection| it.pragma_query_value(None, "user_version", |row| row.get(0));
    let found: u32 = version(database)?;
    if (found as usize) < versions.len() {
        let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (index, step) in versions.iter().enumerate().skip(version(&transaction)? as usize) {
            transaction.execute_batch(&format!("{step} PRAGMA user_version = {};", index + 1))?;
        }
        transaction.commit()?;
    }
    Ok(found)
}
