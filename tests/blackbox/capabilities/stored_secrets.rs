//! `creel secret`, and the credentials that name what it stores.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{granting, look};
use crate::support::{HIDDEN_PROMPT, Home, Ran, Site, assert_has, eventually, on_a_terminal};

fn set(home: &Home, name: &str, value: &str) -> Ran {
    home.write("../work/value", value);
    home.shell(&format!("creel secret set {name} < value")).output().unwrap().into()
}

fn naming(site: &Site, value: &str) -> Home {
    granting(&format!("http = [{{ origin = \"{}\", value = {value} }}]", site.origin))
}

#[test]
fn a_secret_is_stored_privately_listed_by_name_and_removed() {
    let home = Home::new();
    let command = home.command(&["secret", "set", "tides"]);
    let shown = on_a_terminal(command, HIDDEN_PROMPT, "periwinkle");
    assert!(shown.contains("Stored `tides`") && !shown.contains("periwinkle"), "{shown}");
    assert_eq!(set(&home, "bay.key", "\u{feff}whelk-shell\r\n").code, 0);
    let stored = json!({ "bay.key": "whelk-shell", "tides": "periwinkle" });
    let file: serde_json::Value = home.read("secrets.json").parse().unwrap();
    assert_eq!(file, json!({ "version": 1, "secrets": stored }));
    assert_eq!(home.path("secrets.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(home.run(&["secret", "list"]).stdout, "bay.key\ntides\n");

    assert_eq!(home.run(&["secret", "remove", "tides"]).code, 0);
    assert_eq!(home.run(&["secret", "list"]).stdout, "bay.key\n");
    assert_has(home.run(&["secret", "remove", "tides"]).stderr, &["no secret `tides`"]);
}

#[test]
fn a_mistake_is_refused_without_repeating_the_value() {
    let home = Home::new();
    for arguments in [&["tides", "periwinkle"][..], &["tides=periwinkle"]] {
        let ran = home.run(&[&["secret", "set"], arguments].concat());
        assert!(ran.code == 2 && !ran.stderr.contains("periwinkle"), "{ran:?}");
    }
    assert_has(set(&home, "tides", "").stderr, &["at least 6"]);
    assert_has(set(&home, "tides", &"x".repeat(20_000)).stderr, &["over 16384"]);
    assert_has(set(&home, "../tides", "periwinkle").stderr, &["cannot name a secret"]);
    assert!(!home.path("secrets.json").exists());

    home.write("secrets.json", r#"{"version":2}"#);
    assert_has(set(&home, "tides", "periwinkle").stderr, &["Upgrade Creel"]);
    assert_eq!(home.read("secrets.json"), r#"{"version":2}"#);
}

#[test]
fn a_running_host_sends_the_value_of_the_moment_and_masks_each() {
    let site = Site::start(|request| Site::response(200, "", request));
    let home = naming(&site, "{ secret = \"tides\" }");
    let steps = json!({ "steps": [{ "http": { "method": "GET", "url": site.origin } }] });
    assert_has(home.call("look", steps).stdout, &["UNAVAILABLE", "creel secret set tides"]);
    assert_eq!(site.seen(), [""; 0]);
    set(&home, "tides", "periwinkle");
    let mut client = home.serve(&[]);
    for value in ["periwinkle", "whelk-shell"] {
        set(&home, "tides", value);
        let reply = eventually(|| {
            let reply =
                look(&mut client, json!({ "http": { "method": "GET", "url": site.origin } }));
            site.seen().pop()?.contains(&format!("authorization: {value}\r")).then_some(reply)
        });
        // The guest answers backwards.
        let seen: String = reply.text().chars().rev().collect();
        assert!(seen.contains("[REDACTED:credential]") && !seen.contains(value), "{seen}");
    }
}

#[test]
fn a_secret_that_nothing_names_is_masked_too() {
    let home = granting("dirs.notes = \"notes\"");
    home.write("notes/a.txt", "a periwinkle");
    set(&home, "spare", "periwinkle");
    let read = home.call("look", json!({ "steps": [{ "read": ["notes", "a.txt"] }] }));
    assert_has(read.stdout, &["a [REDACTED:credential]"]);
}

#[test]
fn a_misspelt_reference_is_refused() {
    let site = Site::start(|_| Site::response(200, "", ""));
    let ran = naming(&site, "{ secrets = \"tides\" }").run(&["tools"]);
    assert_has(ran.stderr, &["creel.toml:4", "{ secret = \"NAME\" }"]);
}
