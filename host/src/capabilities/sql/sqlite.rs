//! A connection to one SQLite file, from which no statement can reach another.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement};
use tokio_util::sync::CancellationToken;

use super::{MAX_BYTES, MAX_STATEMENT_LEN, SqlError};
use crate::capabilities::own_files;
use crate::contract::Effect;
use crate::contract::sql::{Table, Value};
use crate::files::Fingerprint;

/// Takes the lock at once. A transaction that took it later could not wait for another's.
pub const BEGIN_WRITING: &str = "BEGIN IMMEDIATE";

/// SQLite's memory in the whole process, which no component's own limit counts.
const MAX_HEAP: i64 = 512 << 20;

/// How long to wait for another connection's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

const STEPS_BETWEEN_CHECKS: i32 = 1000;

/// These describe the database, keep a number in it, or empty its log of deleted text. Full-text
/// search needs the last.
const PRAGMAS: [&str; 9] = [
    "foreign_key_list",
    "index_info",
    "index_list",
    "table_info",
    "table_list",
    "table_xinfo",
    "user_version",
    "wal_checkpoint",
    "data_version",
];

const FORBIDDEN: SqlError =
    SqlError::Forbidden("no ATTACH, VACUUM or extension, and no PRAGMA that changes a setting");

impl From<rusqlite::Error> for SqlError {
    fn from(error: rusqlite::Error) -> Self {
        let (failure, message) = match error {
            rusqlite::Error::SqliteFailure(failure, message) => {
                (failure, message.unwrap_or_else(|| failure.to_string()))
            }
            rusqlite::Error::SqlInputError { error, msg, .. } => (error, msg),
            other => return Self::Statement(other.to_string()),
        };
        match failure.code {
            ErrorCode::AuthorizationForStatementDenied => FORBIDDEN,
            // A function that is denied has no code of its own.
            ErrorCode::Unknown if message.starts_with("not authorized") => FORBIDDEN,
            ErrorCode::Unknown | ErrorCode::TypeMismatch => Self::Statement(message),
            ErrorCode::TooBig | ErrorCode::OutOfMemory => Self::TooLarge,
            ErrorCode::ConstraintViolation => Self::Constraint(message),
            ErrorCode::DiskFull | ErrorCode::SystemIoFailure => {
                Self::Storage(format!("{message}. The operator should check the free space"))
            }
            // SQLite's own message would give the component the file's path.
            ErrorCode::CannotOpen => Self::Storage("its file is missing or out of reach".into()),
            _ => Self::Storage(message),
        }
    }
}

pub struct Database {
    path: PathBuf,
    writable: bool,
    connection: Option<Connection>,
    /// How the file stood when it was opened.
    seen: Option<Fingerprint>,
    is_between_calls: bool,
}

impl Database {
    pub fn new(path: PathBuf, writable: bool) -> Self {
        Self { path, writable, connection: None, seen: None, is_between_calls: true }
    }

    /// Whether it can serve another call, which it cannot with a transaction open.
    pub fn end_call(&mut self) -> bool {
        self.is_between_calls = true;
        self.connection.as_ref().is_none_or(Connection::is_autocommit)
    }

    /// Runs the statement for each list of parameters. The rows are those of the last.
    pub fn run(
        &mut self,
        text: &str,
        params: Vec<Vec<Value>>,
        effect: Effect,
        stop: CancellationToken,
    ) -> Result<Table, SqlError> {
        let connection = self.connect()?;
        let watch = stop.clone();
        connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || watch.is_cancelled()))?;
        let mut statement = connection.prepare_cached(text)?;
        if effect == Effect::Read && !statement.readonly() && text != BEGIN_WRITING {
            return Err(SqlError::NotAQuery);
        }
        let (mut rows, mut changed) = (Vec::new(), 0);
        for params in params.into_iter().take_while(|_| !stop.is_cancelled()) {
            let before = connection.total_changes();
            bind(&mut statement, params)?;
            rows = fetch(&mut statement)?;
            // SQLite keeps the count of the last statement that changed rows, whichever that was.
            changed += if connection.total_changes() == before { 0 } else { connection.changes() };
        }
        let columns = statement.column_names().map(String::from).collect();
        Ok(Table { columns, rows, changed })
    }

    /// A call starts on a new connection if the file has changed, as it may have been replaced.
    fn connect(&mut self) -> Result<&mut Connection, SqlError> {
        if std::mem::take(&mut self.is_between_calls) {
            let now = Fingerprint::of(&self.path);
            if now.is_none() || now != self.seen {
                // Closing may itself change the file, by moving the log into it.
                self.connection = None;
                self.seen = Fingerprint::of(&self.path);
            }
        }
        match self.connection.take() {
            Some(connection) => Ok(self.connection.insert(connection)),
            None => Ok(self.connection.insert(open(&self.path, self.writable)?)),
        }
    }
}

fn open(path: &Path, writable: bool) -> Result<Connection, SqlError> {
    let flags = OpenFlags::SQLITE_OPEN_NOFOLLOW | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = if writable {
        create(path).map_err(|error| SqlError::Storage(error.to_string()))?;
        Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_READ_WRITE)?
    } else if path.exists() {
        Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_READ_ONLY)?
    } else {
        Connection::open_in_memory_with_flags(OpenFlags::SQLITE_OPEN_READ_ONLY)?
    };
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.pragma_update(None, "hard_heap_limit", MAX_HEAP)?;
    connection.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON")?;
    if writable {
        keep_a_log(&connection)?;
    }
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_BYTES as i32)?;
    connection.set_limit(Limit::SQLITE_LIMIT_SQL_LENGTH, MAX_STATEMENT_LEN as i32)?;
    connection.authorizer(Some(authorise))?;
    Ok(connection)
}

/// With a write-ahead log a commit is one sync, and readers do not wait for a writer.
fn keep_a_log(connection: &Connection) -> rusqlite::Result<()> {
    let began = Instant::now();
    loop {
        // When two processes make this change at once, SQLite fails one without waiting.
        match connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && began.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            done => return done,
        }
    }
}

/// Makes an empty file for its owner alone, unless there is one. SQLite's side files follow it.
fn create(path: &Path) -> io::Result<()> {
    if own_files::real(path)? != path {
        return Err(io::Error::other("its path has become a link since it was granted"));
    }
    let mut folders = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    path.parent().map_or(Ok(()), |parent| folders.recursive(true).create(parent))?;
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn authorise(context: AuthContext<'_>) -> Authorization {
    let allowed = match context.action {
        AuthAction::Attach { .. } | AuthAction::Detach { .. } | AuthAction::Unknown { .. } => false,
        AuthAction::Pragma { pragma_name, .. } => {
            PRAGMAS.iter().any(|name| name.eq_ignore_ascii_case(pragma_name))
        }
        AuthAction::Function { function_name } => {
            !matches!(function_name, "load_extension" | "fts3_tokenizer")
        }
        _ => true,
    };
    if allowed { Authorization::Allow } else { Authorization::Deny }
}

/// SQLite numbers `$2` by where it first appears, so the number is read from its name.
fn bind(statement: &mut Statement, params: Vec<Value>) -> Result<(), SqlError> {
    let stored = |value| match value {
        Value::Null => Stored::Null,
        Value::Boolean(truth) => Stored::Integer(truth.into()),
        Value::Integer(number) => Stored::Integer(number),
        Value::Real(number) => Stored::Real(number),
        Value::Text(text) => Stored::Text(text),
        Value::Blob(bytes) => Stored::Blob(bytes),
    };
    let (params, wanted): (Vec<_>, _) =
        (params.into_iter().map(stored).collect(), statement.parameter_count());
    let misfit = || SqlError::misfit(params.len());
    if params.len() != wanted {
        return Err(misfit());
    }
    for index in 1..=wanted {
        let name = statement.parameter_name(index);
        let number = name.map_or(Some(index), |name| name.get(1..)?.parse().ok());
        let value = number.and_then(|number| params.get(number.checked_sub(1)?));
        statement.raw_bind_parameter(index, value.ok_or_else(misfit)?)?;
    }
    Ok(())
}

fn fetch(statement: &mut Statement) -> Result<Vec<Vec<Value>>, SqlError> {
    let (mut found, mut rows, mut bytes) = (statement.raw_query(), Vec::new(), 0);
    while let Some(row) = found.next()? {
        let mut values = Vec::new();
        for column in 0..row.as_ref().column_count() {
            let value = row.get_ref(column)?;
            bytes += size_of::<Value>() + value.as_bytes().map_or(0, <[u8]>::len);
            if bytes > MAX_BYTES {
                return Err(SqlError::TooLarge);
            }
            values.push(match value {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(number) => Value::Integer(number),
                ValueRef::Real(number) => Value::Real(number),
                ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
                ValueRef::Blob(blob) => Value::Blob(blob.into()),
            });
        }
        rows.push(values);
    }
    Ok(rows)
}
