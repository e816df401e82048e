use serde_json::{Value, json};

use super::{change, entry, granting, look};
use crate::support::{Client, Home, assert_has};

const WRITABLE: &str = "sql.main = { path = 'main.db', writable = true }";

fn query(statement: &str) -> Value {
    json!({ "query": ["main", statement, []] })
}

fn execute(statement: &str) -> Value {
    json!({ "execute": ["main", statement, []] })
}

fn with_table(more: &str) -> (Home, Client) {
    let home = granting(&format!("{WRITABLE}\n{more}"));
    let mut client = home.serve(&[]);
    assert_eq!(change(&mut client, execute("CREATE TABLE pots (id UNIQUE, bay)")).text(), "[0]");
    (home, client)
}

#[track_caller]
fn count(client: &mut Client) -> Value {
    look(client, query("SELECT count(*) AS n FROM pots")).json()[0][0]["n"].clone()
}

#[test]
fn parameters_are_bound_by_their_numbers_and_never_read_as_sql() {
    let (_home, mut client) = with_table("");
    let rows = json!([["'); DROP TABLE pots; --", 1], [null, 2], [[], 3]]);
    let insert = json!({ "execute-many": ["main", "INSERT INTO pots VALUES ($2, $1)", rows] });
    assert_eq!(change(&mut client, insert).text(), "[3]");
    assert_eq!(
        look(&mut client, query("SELECT bay FROM pots ORDER BY id")).json(),
        json!([[{ "bay": rows[0][0] }, { "bay": null }, { "bay": [0, 255] }]])
    );
    for statement in ["SELECT $1", "SELECT 1; SELECT 2", "SELEKT"] {
        assert_eq!(look(&mut client, query(statement)).code(), "PARAM_INVALID", "{statement}");
    }
}

#[test]
fn full_text_search_and_json_work() {
    let (_home, mut client) = with_table("");
    change(&mut client, execute("CREATE VIRTUAL TABLE log USING fts5(line)"));
    change(
        &mut client,
        execute("INSERT INTO log SELECT value FROM json_each('[\"a crab\",\"a cod\"]')"),
    );
    let found = look(&mut client, query("SELECT line FROM log WHERE log MATCH 'crab'"));
    assert_eq!(found.json(), json!([[{ "line": "a crab" }]]));
}

#[test]
fn a_transaction_is_all_or_nothing_and_one_left_open_is_rolled_back() {
    let (_home, mut client) = with_table("");
    let insert = execute("INSERT INTO pots VALUES (1, 'north')");
    assert_eq!(
        change(&mut client, json!({ "transaction": ["main", [insert, insert]] })).code(),
        "CONFLICT"
    );
    assert_eq!(
        client.call("change", json!({ "steps": [execute("BEGIN"), insert] })).text(),
        "[0,1]"
    );
    assert_eq!(count(&mut client), 0);
    assert_eq!(change(&mut client, json!({ "transaction": ["main", [insert]] })).text(), "[[1]]");
    assert_eq!(count(&mut client), 1);
}

#[test]
fn neither_a_read_tool_nor_a_query_nor_a_read_only_grant_changes_anything() {
    let (home, mut client) = with_table("");
    let insert = "INSERT INTO pots VALUES (1, 'north') RETURNING id";
    assert_has(
        look(&mut client, execute(insert)).text(),
        &["CAPABILITY_DENIED", "declared `read`"],
    );
    for statement in [insert, "PRAGMA user_version = 7", "CREATE TEMP TABLE t (a)"] {
        assert_eq!(look(&mut client, query(statement)).code(), "CAPABILITY_DENIED");
        assert_eq!(change(&mut client, query(statement)).code(), "CAPABILITY_DENIED");
    }
    home.configure(&entry("sql.main = 'main.db'"));
    let mut client = home.serve(&[]);
    assert_has(change(&mut client, execute(insert)).text(), &["not granted", "`writable`"]);
    assert_eq!(count(&mut client), 0);
}

#[test]
fn no_statement_reaches_another_file() {
    let (home, mut client) = with_table("");
    let other = home.path("other.db");
    for statement in [
        format!("ATTACH '{}' AS other", other.display()),
        format!("VACUUM INTO '{}'", other.display()),
        format!("SELECT load_extension('{}')", other.display()),
        format!("PRAGMA temp_store_directory = '{}'", home.path("notes").display()),
        "PRAGMA database_list".into(),
    ] {
        let refused = change(&mut client, execute(&statement));
        assert_eq!(refused.code(), "CAPABILITY_DENIED", "{statement}: {refused:?}");
        assert_eq!(home.audit("call").pop().unwrap()["refused"], json!(["sql"]));
    }
    assert!(!other.exists());
}

#[test]
fn a_result_is_bounded_and_a_statement_stops_at_the_deadline() {
    let (_home, mut client) = with_table("[components.reach.limits]\ntimeout = '3s'");
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    for statement in
        [&format!("{endless} SELECT zeroblob(99999) FROM n"), "SELECT zeroblob(20000000)"]
    {
        assert_has(look(&mut client, query(statement)).text(), &["LIMIT_EXCEEDED", "16 MiB"]);
    }
    let spin = execute(&format!("{endless} INSERT INTO pots SELECT count(*), 0 FROM n"));
    let spinning = client.begin_call("change", json!({ "steps": [spin] }));
    assert_eq!(count(&mut client), 0);
    assert_eq!(client.reply(spinning).code(), "OUTCOME_UNKNOWN");
    // A statement that still ran would hold the lock.
    assert_eq!(change(&mut client, execute("INSERT INTO pots VALUES (1, 1)")).text(), "[1]");
}

#[test]
fn a_database_reads_as_empty_until_it_is_written_and_again_once_it_is_deleted() {
    let home = granting(WRITABLE);
    let mut client = home.serve(&[]);
    let tables = || query("SELECT name FROM sqlite_schema");
    assert_eq!(look(&mut client, tables()).text(), "[[]]");
    assert!(!home.path("main.db").exists());
    change(&mut client, execute("CREATE TABLE pots (id)"));
    assert_eq!(look(&mut client, tables()).json(), json!([[{ "name": "pots" }]]));
    std::fs::remove_file(home.path("main.db")).unwrap();
    assert_eq!(look(&mut client, tables()).text(), "[[]]");
}
