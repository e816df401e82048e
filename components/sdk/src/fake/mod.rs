//! What stands in for the host outside a component, so that `cargo test` can run a tool. Each
//! thread, and so each test, has its own. Clocks, random numbers and the cache need no setting up.
//!
//! ```
//! use creel_sdk::fake;
//! use creel_sdk::http::{Request, Response};
//!
//! fake::http(|request| Ok(Response::new(200, format!("You asked for {}", request.url))));
//! assert!(Request::get("https://a.test/tides").send()?.text().ends_with("/tides"));
//! # Ok::<(), creel_sdk::Failure>(())
//! ```

pub(crate) mod files;
pub(crate) mod host;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use crate::http::{Request, Response};
use crate::sql::{Table, Value};
use crate::{Caller, Result};

type Http = dyn Fn(&Request) -> Result<Response>;
type Sql = dyn Fn(&str, &str, &[Value]) -> Result<Table>;
type Gateway = dyn Fn(&str, serde_json::Value) -> Result<serde_json::Value>;

#[derive(Default)]
struct Fakes {
    http: Option<Rc<Http>>,
    sql: Option<Rc<Sql>>,
    gateway: Option<Rc<Gateway>>,
    dirs: BTreeMap<String, PathBuf>,
    env: BTreeMap<String, String>,
    caller: Option<Caller>,
    cache: BTreeMap<String, (Vec<u8>, Duration)>,
    progress: Vec<f64>,
    slept: Duration,
}

thread_local!(static FAKES: RefCell<Fakes> = RefCell::default());

/// Answers each HTTP request.
pub fn http(answer: impl Fn(&Request) -> Result<Response> + 'static) {
    FAKES.with_borrow_mut(|fakes| fakes.http = Some(Rc::new(answer)));
}

/// Answers each statement, given its database, its text and its parameters. A transaction sends
/// `BEGIN`, and then `COMMIT` or `ROLLBACK`.
pub fn sql(answer: impl Fn(&str, &str, &[Value]) -> Result<Table> + 'static) {
    FAKES.with_borrow_mut(|fakes| fakes.sql = Some(Rc::new(answer)));
}

/// Answers each gateway request, given its method and its params.
pub fn gateway(answer: impl Fn(&str, serde_json::Value) -> Result<serde_json::Value> + 'static) {
    FAKES.with_borrow_mut(|fakes| fakes.gateway = Some(Rc::new(answer)));
}

/// Grants a directory of this machine.
pub fn dir(name: &str, path: impl Into<PathBuf>) {
    FAKES.with_borrow_mut(|fakes| fakes.dirs.insert(name.into(), path.into()));
}

/// Sets a variable. The others are unset.
pub fn env(name: &str, value: &str) {
    FAKES.with_borrow_mut(|fakes| fakes.env.insert(name.into(), value.into()));
}

/// Says who is calling. By default it is the operator, in private.
pub fn caller(caller: Caller) {
    FAKES.with_borrow_mut(|fakes| fakes.caller = Some(caller));
}

/// The `done` of each report of progress so far.
pub fn progress() -> Vec<f64> {
    FAKES.with_borrow(|fakes| fakes.progress.clone())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::dirs::Dir;
    use crate::sql::Database;
    use crate::{Code, Failure, cache, time};

    #[test]
    fn what_has_no_fake_fails_and_names_the_function_that_sets_one() {
        for (failure, function) in [
            (Request::get("https://a.test").send().unwrap_err(), "fake::http"),
            (Database("main").table("SELECT 1", &[]).unwrap_err(), "fake::sql"),
            (crate::gateway::call::<u8>("health", &json!({})).unwrap_err(), "fake::gateway"),
            (Dir("notes").read("a").unwrap_err(), "fake::dir"),
        ] {
            assert!(failure.message.contains(function), "{failure:?}");
        }
    }

    #[test]
    fn statements_and_requests_reach_their_fakes() {
        let seen = Rc::new(RefCell::new(Vec::new()));
        let log = Rc::clone(&seen);
        sql(move |_, statement, params| {
            log.borrow_mut().push(statement.to_owned());
            Ok(Table { columns: vec!["n".into()], rows: vec![params.to_vec()], changed: 1 })
        });
        let rows: Vec<serde_json::Value> = Database("main").query("A", &[7.into()]).unwrap();
        assert_eq!(rows, [json!({ "n": 7 })]);
        let failed = Database("main").transaction(|main| {
            assert_eq!(main.execute_many("B", &[vec![], vec![]])?, 2);
            Err::<(), _>(Failure::invalid("No."))
        });
        assert!(failed.is_err());
        assert_eq!(*seen.borrow(), ["A", "BEGIN", "B", "B", "ROLLBACK"]);

        gateway(|method, params| Ok(json!([method, params])));
        assert_eq!(crate::gateway::call("health", &7), Ok(("health".to_owned(), 7)));
    }

    #[test]
    fn a_directory_behaves_as_a_granted_one() {
        let root = std::env::temp_dir().join(crate::random::id());
        std::fs::create_dir(&root).unwrap();
        dir("out", &root);
        let out = Dir("out");
        out.create_dir("d").and_then(|()| out.create("d/a", "1")).unwrap();
        out.append("d/a", "2").and_then(|()| out.rename("d/a", "b")).unwrap();
        assert_eq!((out.read_to_string("b").unwrap(), out.size("b")), ("12".into(), Ok(2)));
        assert_eq!(out.create("b", "").unwrap_err().code, Code::Conflict);
        assert_eq!(out.read("../b").unwrap_err().code, Code::CapabilityDenied);
        out.remove("b").unwrap();
        assert_eq!((out.exists("b"), out.list(".").unwrap().len()), (Ok(false), 1));
        std::fs::remove_dir_all(root).unwrap();
    }

    #[test]
    fn sleeping_moves_the_clock_past_a_cached_value() {
        cache::set("a", &1, Duration::from_secs(3600));
        assert_eq!(cache::get("a"), Some(1));
        time::sleep(Duration::from_secs(3601));
        assert_eq!(cache::get::<u8>("a"), None);
    }
}
