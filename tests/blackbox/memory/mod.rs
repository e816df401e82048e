//! The embedded memory as stored data: it survives, is shared, and is the operator's to move.

mod migration;
mod operator;
mod said;

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Home, Reply, assert_has, fake_token};

const STORE: &str = "powercontext_memory_store";
const SEARCH: &str = "powercontext_memory_search";

fn exported(home: &Home, agent: &str) -> Vec<Value> {
    let ran = home.call("memory_export", json!({ "agent": agent }));
    assert_eq!(ran.code, 0, "{ran:?}");
    serde_json::Deserializer::from_str(&ran.stdout).into_iter().map(Result::unwrap).collect()
}

fn listed(home: &Home, arguments: &[&str]) -> Vec<Value> {
    let ran = home.run(&[&["memory", "list"], arguments].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    serde_json::Deserializer::from_str(&ran.stdout).into_iter().map(Result::unwrap).collect()
}

fn is_on_disk(home: &Home, text: &str) -> bool {
    let files = ["memory.db", "memory.db-wal"].map(|name| std::fs::read(home.path(name)));
    String::from_utf8_lossy(&Vec::from_iter(files.into_iter().flatten().flatten())).contains(text)
}

fn texts(entries: &[Value]) -> Vec<&str> {
    entries.iter().map(|entry| entry["text"].as_str().unwrap()).collect()
}

#[test]
fn killing_the_host_during_writes_loses_no_acknowledged_entry() {
    let home = Home::with("[policy.defaults]\nrate = \"off\"");
    let mut acknowledged = Vec::new();
    for round in 0..8 {
        let mut client = home.serve(&[]);
        let tags: Vec<_> = (0..40).map(|n| format!("TAG-{round}-{n}")).collect();
        let store =
            |tag| client.begin_call(STORE, json!({ "text": format!("Valve {tag} is shut") }));
        let ids: Vec<_> = tags.iter().map(store).collect();
        for _ in 0..=round * 3 {
            let reply = Reply(client.receive(|message| message["id"].is_u64()));
            let place = ids.iter().position(|&id| reply.0["id"] == id).unwrap();
            acknowledged.push((tags[place].clone(), reply.json()["citation"].clone()));
        }
        thread::sleep(Duration::from_micros(150 * round));
        drop(client);
    }

    let mut client = home.serve(&[]);
    let stored = exported(&home, "operator");
    assert!(stored.len() < 8 * 40, "every write had ended before its kill");
    for (tag, citation) in acknowledged {
        assert!(stored.iter().any(|entry| entry["citation"] == citation), "{tag} is lost");
    }
    // Acknowledged or not, no entry is half written.
    for entry in &stored {
        let tag = entry["text"].as_str().unwrap().split(' ').nth(1);
        let found = client.call(SEARCH, json!({ "query": tag })).json();
        assert_eq!(found["results"][0]["citation"], entry["citation"], "{tag:?} is not indexed");
    }
}

#[test]
fn processes_that_store_and_revise_at_once_agree() {
    let home = Home::new();
    let mut clients: Vec<_> = (0..4).map(|_| home.serve(&[])).collect();
    let mut at_once = |tool: &str, arguments: &dyn Fn(usize) -> Value| {
        let begun =
            clients.iter_mut().enumerate().map(|(n, it)| (it.begin_call(tool, arguments(n)), it));
        begun.collect::<Vec<_>>().into_iter().map(|(id, it)| it.reply(id)).collect::<Vec<_>>()
    };

    let stored = at_once(STORE, &|_| json!({ "text": "The gate sticks" }));
    let citations: BTreeSet<_> =
        stored.iter().map(|it| it.json()["citation"].to_string()).collect();
    assert_eq!(citations.len(), 1);

    let citation = &stored[0].json()["citation"];
    let revision =
        |n| json!({ "citation": citation, "text": format!("The gate was oiled by {n}") });
    let revised = at_once("powercontext_memory_revise", &revision);
    let mut codes: Vec<_> = revised.iter().map(|reply| reply.code()).collect();
    codes.sort_unstable();
    assert_eq!(codes, ["CONFLICT", "CONFLICT", "CONFLICT", "OK"]);
    assert_eq!(exported(&home, "operator").len(), 1);
}

#[test]
fn the_database_appears_with_the_first_write() {
    let home = Home::new();
    let mut client = home.serve(&[]);
    assert_eq!(client.call(SEARCH, json!({ "query": "gate" })).json()["count"], 0);
    assert!(!home.path("memory.db").exists());
    assert_eq!(home.call(STORE, json!({ "text": "The gate sticks" })).code, 0);
    assert!(home.path("memory.db").exists());
    assert_eq!(client.call(SEARCH, json!({ "query": "gate" })).json()["count"], 1);
}

#[test]
fn a_database_from_a_newer_creel_is_left_alone() {
    let home = Home::new();
    home.call(STORE, json!({ "text": "The gate sticks" }));
    let database = rusqlite::Connection::open(home.path("memory.db")).unwrap();
    database.pragma_update(None, "user_version", 3).unwrap();
    for ran in
        [home.call(STORE, json!({ "text": "More" })), home.call(SEARCH, json!({ "query": "gate" }))]
    {
        assert_has(ran.stdout, &["UNAVAILABLE", "newer Creel"]);
    }
}

#[test]
fn an_export_is_whole_and_unmasked_however_large() {
    let home = Home::new();
    let token = fake_token();
    let notes: Vec<_> = (0..2500).map(|n| format!("泵 {n}\n{token}")).collect();
    let lines: String = notes.iter().map(|text| format!("{}\n", json!({ "text": text }))).collect();
    home.write("arguments", json!({ "agent": "ana", "lines": lines }).to_string());
    let mut import = home.command(&["call", "memory_import", "-"]);
    import.stdin(std::fs::File::open(home.path("arguments")).unwrap());
    assert_has(String::from_utf8(import.output().unwrap().stdout).unwrap(), &["\"imported\":2500"]);
    assert_eq!(texts(&exported(&home, "ana")), notes);
}

#[test]
fn an_import_with_a_mistake_names_the_line_and_stores_nothing() {
    let home = Home::new();
    for mistake in [r#"{"text":" "}"#, r#"{"txt":"a"}"#, "{", r#"["a","b"]"#] {
        let lines = format!("\u{feff}{{\"text\":\"The gate sticks\"}}\r\n\r\n{mistake}");
        let ran = home.call("memory_import", json!({ "agent": "ana", "lines": lines }));
        assert_has(ran.stdout, &["PARAM_INVALID", "entry at line 3"]);
    }
    assert_eq!(exported(&home, "ana").len(), 0);
}

#[test]
fn erased_text_leaves_the_disk() {
    let home = Home::new();
    home.call(STORE, json!({ "text": "Ana lives on Quixotic Street" }));
    let on_disk = || is_on_disk(&home, "uixot");
    assert!(on_disk());
    assert_eq!(home.call("memory_erase", json!({ "agent": "operator" })).json()["erased"], 1);
    assert!(!on_disk());
}

#[test]
fn a_setting_out_of_range_is_named() {
    for (setting, key) in [
        ("timeout-ms = 249", "timeout-ms"),
        ("prepare-max-bytes = 32769", "prepare-max-bytes"),
        ("capture-max-chars = 127", "capture-max-chars"),
        ("history = \"long\"", "history"),
        ("people.\"irc:ann\" = []", "people.irc:ann"),
        ("people = { ann = [\"irc:a\"], bo = [\"IRC:a\"] }", "people.bo"),
        ("scope-ids.main = \"scp_1\"", "scope-ids"),
        ("endpoint = \"https://user:word@a.test\"", "endpoint"),
    ] {
        let ran = Home::with(&format!("[components.memory.config]\n{setting}")).run(&["tools"]);
        assert_has(&ran.stderr, &[key, "expected"]);
        assert!(!ran.stdout.contains(STORE));
    }
}
