//! The host's functions, answered by the fakes.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use super::{FAKES, Fakes};
use crate::context::Level;
use crate::gateway::RequestError;
use crate::http::{Request, Response};
use crate::{Caller, Code, Failure, Result};

pub(super) fn fake<T>(name: &str, find: impl FnOnce(&Fakes) -> Option<T>) -> Result<T> {
    FAKES.with_borrow(find).ok_or_else(|| {
        let message = format!("There is no host here. Call `creel_sdk::fake::{name}` first.");
        Failure::new(Code::CapabilityDenied, message)
    })
}

pub fn send(request: &Request) -> Result<Response> {
    fake("http", |fakes| fakes.http.clone())?(request)
}

/// Answers as [`gateway`](super::gateway) has set up.
pub fn request(
    _instance: Option<&str>,
    method: &str,
    params: &str,
    _wait_ms: u32,
) -> Result<String, RequestError> {
    let answer =
        || fake("gateway", |it| it.gateway.clone())?(method, crate::parse_arguments(params)?);
    answer().map(|it| it.to_string()).map_err(|failure| RequestError { failure, reply: None })
}

pub fn var(name: &str) -> Result<Option<String>> {
    Ok(FAKES.with_borrow(|fakes| fakes.env.get(name).cloned()))
}

/// Whom [`caller`](super::caller) has named.
pub fn current_caller() -> Caller {
    FAKES.with_borrow(|fakes| fakes.caller.clone()).unwrap_or_else(|| Caller {
        profile: "operator".into(),
        agent: None,
        task: None,
        conversation: None,
        project: None,
        private: true,
        scope: Vec::new(),
    })
}

/// Prints the message.
pub fn log(level: Level, message: &str) {
    eprintln!("{level:?}: {message}");
}

/// Keeps `done` for [`progress`](super::progress).
pub fn progress(done: f64, _total: Option<f64>, _message: Option<&str>) {
    FAKES.with_borrow_mut(|fakes| fakes.progress.push(done));
}

pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + FAKES.with_borrow(|fakes| fakes.slept)
}

pub fn sleep(duration: Duration) {
    FAKES.with_borrow_mut(|fakes| fakes.slept += duration);
}

pub fn get_random_u64() -> u64 {
    RandomState::new().hash_one(())
}

pub mod cache {
    use super::{Duration, FAKES, now};

    pub fn get(key: &str) -> Option<Vec<u8>> {
        let (value, expiry) = FAKES.with_borrow(|fakes| fakes.cache.get(key).cloned())?;
        (now() < expiry).then_some(value)
    }

    pub fn set(key: &str, value: &[u8], lifetime_ms: u64) {
        let entry = (value.to_vec(), now() + Duration::from_millis(lifetime_ms));
        FAKES.with_borrow_mut(|fakes| fakes.cache.insert(key.into(), entry));
    }
}

pub mod sql {
    pub use self::execute as query;
    use crate::Result;
    use crate::sql::{Table, Value};

    pub fn execute(database: &str, statement: &str, params: &[Value]) -> Result<Table> {
        super::fake("sql", |fakes| fakes.sql.clone())?(database, statement, params)
    }

    pub fn execute_many(database: &str, statement: &str, params: &[Vec<Value>]) -> Result<u64> {
        params.iter().map(|params| Ok(execute(database, statement, params)?.changed)).sum()
    }

    pub fn begin(database: &str) -> Result<()> {
        execute(database, "BEGIN", &[]).map(drop)
    }

    pub fn commit(database: &str) -> Result<()> {
        execute(database, "COMMIT", &[]).map(drop)
    }

    pub fn rollback(database: &str) -> Result<()> {
        execute(database, "ROLLBACK", &[]).map(drop)
    }
}
