//! A database that Creel 0.1.0 wrote. `released.jsonl` is that release's export of `operator`.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{SEARCH, STORE, exported, listed, texts};
use crate::support::Home;

fn released() -> Home {
    let home = Home::new();
    home.write("memory.db", include_bytes!("released.db"));
    home
}

fn version(home: &Home) -> u32 {
    let database = Connection::open(home.path("memory.db")).unwrap();
    database.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

fn assert_whole(home: &Home) {
    let held = exported(home, "operator");
    for line in include_str!("released.jsonl").lines() {
        let entry: Value = line.parse().unwrap();
        assert!(held.contains(&entry), "{entry}");
        let found = home.call(SEARCH, json!({ "query": entry["text"] })).json();
        assert_eq!(found["results"][0]["citation"], entry["citation"]);
    }
    let said = home.call(SEARCH, json!({ "query": "ferry to Runde", "corpus": "sessions" })).json();
    assert_eq!(said["results"][0]["text"], "The ferry to Runde was cancelled.");
    assert!(said["results"][0]["time"].as_str().unwrap().starts_with("2027-01-04"));
    assert!(texts(&held).contains(&"Remember that my boat is the Petrel."));
    assert_eq!(
        texts(&listed(home, &["--agent=ann", "--project=harbour"])),
        ["The buoy is yellow."]
    );
}

#[test]
fn it_is_read_whole_as_it_is_and_after_the_first_write() {
    let home = released();
    assert_whole(&home);
    assert_eq!(version(&home), 1);

    assert_eq!(home.call(STORE, json!({ "text": "More" })).code, 0);
    assert_eq!(version(&home), 2);
    assert_whole(&home);
    let asked = home.call(SEARCH, json!({ "query": "boat" })).json();
    assert_eq!(asked["results"][0]["text"], "my boat is the Petrel.");
}

#[test]
fn a_migration_that_is_killed_loses_nothing() {
    const CAPTURES: usize = 10_000;
    let home = released();
    let database = Connection::open(home.path("memory.db")).unwrap();
    let fill = "WITH RECURSIVE n(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < ?1)
        INSERT INTO captures (scope, source, expires)
        SELECT 'openclaw:agent:talker', 'User: Pot ' || n || ' was hauled in the north bay', 1800000000 FROM n";
    database.execute(fill, [CAPTURES as u32]).unwrap();
    database.busy_timeout(Duration::ZERO).unwrap();

    let mut interrupted = 0;
    for delay in [0, 20, 80, 200] {
        let mut writer = home.command(&["call", STORE, r#"{"text":"More"}"#]);
        let mut writer = writer.stdout(Stdio::null()).spawn().unwrap();
        // The lock is taken once the migration has begun.
        while database.execute_batch("BEGIN IMMEDIATE; COMMIT").is_ok()
            && writer.try_wait().unwrap().is_none()
        {
            thread::sleep(Duration::from_millis(2));
        }
        thread::sleep(Duration::from_millis(delay));
        writer.kill().unwrap();
        writer.wait().unwrap();
        interrupted += usize::from(version(&home) == 1);
        assert_eq!(exported(&home, "talker").len(), CAPTURES);
    }
    assert!(interrupted > 0, "every migration had ended before its kill");
    assert_eq!(home.call(STORE, json!({ "text": "More" })).code, 0);
    assert_eq!((version(&home), exported(&home, "talker").len()), (2, CAPTURES));
    assert_whole(&home);
}
