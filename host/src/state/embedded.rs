//! A SQLite file in which a home keeps state.

use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::files::{FileError, PrivateDir};

const VERSION: u32 = 1;

pub struct Layout {
    pub file: &'static str,
    pub schema: &'static str,
    /// A log up to this size stays when the last process closes the file. Merging it takes several
    /// syncs, for which each hook would wait.
    pub max_kept_log: u64,
}

pub const QUOTAS_AND_REVOCATIONS: Layout = Layout {
    file: "state.db",
    max_kept_log: 0,
    schema: "CREATE TABLE charges (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, expires_ms INTEGER);
        CREATE INDEX charges_by_key ON charges (key, expires_ms);
        CREATE INDEX charges_by_expiry ON charges (expires_ms);
        CREATE TABLE revoked_tokens (id TEXT PRIMARY KEY) WITHOUT ROWID;",
};

/// The page limit, 256 MiB, bounds a policy that invents keys without end.
const TUNING: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA max_page_count = 65536;";

/// How long to wait for another process's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Embedded {
    data: PathBuf,
    layout: Layout,
    /// Opened when first needed: most callers have neither a quota nor a token.
    database: Mutex<Option<Connection>>,
}

impl Embedded {
    pub fn new(data: &Path, layout: Layout) -> Self {
        Self { data: data.into(), layout, database: Mutex::default() }
    }

    pub fn with_database<T>(
        &self,
        action: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, FileError> {
        let mut slot = self.database.lock();
        let database = match &mut *slot {
            Some(database) => database,
            None => slot.insert(self.open()?),
        };
        action(database).map_err(|error| self.failed(error))
    }

    fn open(&self) -> Result<Connection, FileError> {
        let dir = PrivateDir::create(&self.data)?;
        let _lock = dir.lock()?;
        // SQLite gives its side files the permissions of this one.
        dir.append(self.layout.file)?;
        let log = std::fs::metadata(dir.path(&format!("{}-wal", self.layout.file)));
        let keeps_log = log.map_or(0, |it| it.len()) < self.layout.max_kept_log;
        let open = || {
            let database = Connection::open(dir.path(self.layout.file))?;
            database.busy_timeout(BUSY_TIMEOUT)?;
            database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps_log)?;
            database.execute_batch(TUNING)?;
            let version: u32 =
                database.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if version == 0 {
                let schema = self.layout.schema;
                database.execute_batch(&format!(
                    "BEGIN; {schema} PRAGMA user_version = {VERSION}; COMMIT;"
                ))?;
            }
            Ok((database, version))
        };
        match open().map_err(|error| self.failed(error))? {
            (_, found) if found > VERSION => {
                Err(FileError::Newer { path: dir.path(self.layout.file), found, known: VERSION })
            }
            (database, _) => Ok(database),
        }
    }

    fn failed(&self, error: rusqlite::Error) -> FileError {
        FileError::at(self.data.join(self.layout.file))(std::io::Error::other(error))
    }
}
