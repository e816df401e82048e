//! Writes of the gateway's configuration, and their undoing.

use serde_json::{Value, json};

use crate::support::{Gateway, Home, Ran, assert_has, fake_token};

fn set(home: &Home, path: &str, value: Value) -> Ran {
    home.call("openclaw_config_set", json!({ "path": path, "value": value }))
}

fn undo(home: &Home, steps: u32) -> Ran {
    home.call("openclaw_config_undo", json!({ "steps": steps }))
}

#[test]
fn writes_say_what_changed_and_are_undone_in_turn_on_their_own_gateway() {
    let (gateway, other) = (Gateway::start(), Gateway::start());
    let home = Home::new().using(&gateway);
    let config = || gateway.mock.call("config.get", &json!({})).unwrap()["resolved"].take();
    let original = config();
    assert_has(undo(&home, 1).stdout, &["CONFLICT", "No further write"]);

    let answer = set(&home, "gateway.port", json!(1)).json();
    assert_eq!(answer["changed"], json!(["gateway.port"]));
    assert_eq!(
        (&answer["before"], &answer["after"]),
        (&json!({ "gateway": { "port": 18789 } }), &json!({ "gateway": { "port": 1 } }))
    );
    assert!(answer.get("config").is_none());
    let first = config();
    let answer = set(&home, "env.vars.DB_PASSWORD", json!("periwinkle-9")).stdout
        + &set(&home, "env.vars.A", json!(fake_token())).stdout;
    assert!(!answer.contains("periwinkle") && !answer.contains(&fake_token()), "{answer}");

    assert_has(undo(&home, 4).stdout, &["Nothing was undone", "`steps` of 3"]);
    assert_eq!((undo(&home, 2).code, config()), (0, first));
    let home = home.using(&other);
    assert_has(undo(&home, 1).stdout, &["No further write"]);
    assert_eq!((undo(&home.using(&gateway), 1).code, config()), (0, original));
}

#[test]
fn anothers_edit_and_a_replaced_secret_are_not_undone() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    set(&home, "gateway.port", json!(1));
    let hash = gateway.mock.call("config.get", &json!({})).unwrap()["hash"].take();
    gateway
        .mock
        .call("config.patch", &json!({ "raw": r#"{"ui":{"a":1}}"#, "baseHash": hash }))
        .unwrap();
    assert_has(undo(&home, 1).stdout, &["CONFLICT", "Someone else has edited ui since"]);

    set(&home, "gateway.auth.token", json!("another-token"));
    assert_has(undo(&home, 1).stdout, &["replaced gateway.auth.token"]);
    assert_eq!(gateway.seen("config.set").len(), 2);
}

#[test]
fn a_whole_file_does_not_overwrite_an_edit_that_its_writer_has_not_read() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    let read = || home.call("openclaw_config_get", json!({})).json();
    let replace = |tool, port: u16| {
        home.call(tool, json!({ "raw": json!({ "gateway": { "port": port } }).to_string() }))
    };
    let old = read();
    let edit = json!({ "raw": r#"{"ui":{"a":1}}"#, "baseHash": old["hash"] });
    gateway.mock.call("config.patch", &edit).unwrap();
    for tool in ["openclaw_config_set", "openclaw_config_apply"] {
        assert_has(replace(tool, 1).stdout, &["CONFLICT", "Read it again"]);
    }
    assert_eq!(read()["config"]["ui"]["a"], 1);
    for port in [1, 2] {
        assert_eq!(replace("openclaw_config_set", port).code, 0);
    }
}
