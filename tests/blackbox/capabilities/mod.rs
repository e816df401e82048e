//! `http`, `dirs`, `env`, `sql` and `mqtt`. Every server here is the test's own.

mod cache;
mod dirs;
mod http;
mod mqtt;
mod sql;
mod stored_secrets;

use serde_json::{Value, json};

use crate::support::{Client, Home, Reply, Site, assert_has};

/// A home with the guest `reach`, under this grant, and a folder of notes.
pub fn granting(grant: &str) -> Home {
    let home = Home::with(&entry(grant));
    home.write("notes/a.txt", "alpha");
    home
}

pub fn entry(grant: &str) -> String {
    format!("[components.reach]\nsource = \"reach.wasm\"\n[components.reach.grant]\n{grant}\n")
}

/// Takes one step in the read tool.
#[track_caller]
fn look(client: &mut Client, step: Value) -> Reply {
    client.call("look", json!({ "steps": [step] }))
}

/// Takes one step in the write tool.
#[track_caller]
fn change(client: &mut Client, step: Value) -> Reply {
    client.call("change", json!({ "steps": [step] }))
}

/// Checks that the component is disabled, with a message that has these parts.
#[track_caller]
fn assert_disabled(home: &Home, parts: &[&str]) {
    let ran = home.call("look", json!({}));
    assert_has(ran.stdout, &["TOOL_NOT_ALLOWED"]);
    assert_has(ran.stderr, parts);
}

/// A use of each capability, and its key.
fn uses(site: &Site) -> [(&'static str, Value); 4] {
    [
        ("http", json!({ "http": { "method": "GET", "url": site.origin } })),
        ("dirs", json!({ "read": ["notes", "a.txt"] })),
        ("env", json!({ "env": "COLOUR" })),
        ("sql", json!({ "query": ["main", "SELECT 1", []] })),
    ]
}

fn as_policy(grant: &str, steps: Value) -> Home {
    let (home, steps) = (granting(grant), toml::Value::try_from(steps).unwrap());
    let policy = format!("[policy]\nchain = [\"reach\"]\ndefaults.reach.steps = {steps}");
    home.configure(&(entry(grant) + &policy));
    home
}

#[test]
fn a_pack_that_was_granted_nothing_is_told_which_key_to_set_and_is_audited() {
    let site = Site::start(|_| Site::response(200, "", ""));
    let home = granting("").env("COLOUR", "teal");
    let mut client = home.serve(&[]);
    for (key, step) in uses(&site) {
        let config_key = format!("components.reach.grant.{key}");
        assert_has(
            change(&mut client, step).text(),
            &["CAPABILITY_DENIED", "`reach`", &config_key],
        );
        assert_eq!(home.audit("call").pop().unwrap()["refused"], json!([key]));
    }
    assert_eq!(client.call("look", json!({ "steps": ["raw-dirs", "raw-env"] })).text(), "[[],[]]");
    assert_eq!(site.seen(), [""; 0]);
}

#[test]
fn a_policy_that_was_granted_nothing_is_refused_too() {
    let site = Site::start(|_| Site::response(200, "", ""));
    for (key, step) in uses(&site) {
        let ran = as_policy("", json!([step])).env("COLOUR", "teal").call("look", json!({}));
        assert_has(ran.stdout, &["CAPABILITY_DENIED", &format!("components.reach.grant.{key}")]);
    }
    assert_eq!(site.seen(), [""; 0]);
}

#[test]
fn a_policy_may_read_what_it_was_granted_and_change_none_of_it() {
    let site = Site::start(|_| Site::response(200, "", ""));
    let grant = format!(
        r#"http = ["{}"]
        dirs = {{ notes = "notes", out = {{ path = "out", writable = true }} }}
        env = ["COLOUR"]
        sql = {{ main = {{ path = "main.db", writable = true }} }}"#,
        site.origin
    );
    let reads = uses(&site).map(|(_, step)| step);
    assert_eq!(as_policy(&grant, json!(reads)).call("look", json!({})).code, 0);
    for step in [
        json!({ "http": { "method": "POST", "url": site.origin } }),
        json!({ "append": ["out", "a", "a"] }),
        json!({ "execute": ["main", "CREATE TABLE t (a)", []] }),
    ] {
        let ran = as_policy(&grant, json!([step])).call("change", json!({}));
        assert_has(ran.stdout, &["CAPABILITY_DENIED", "counts as `write`"]);
    }
    assert_eq!(site.seen().len(), 1);
}

#[test]
fn a_variable_needs_both_the_request_and_the_grant() {
    let home = granting(r#"env = ["COLOUR", "SIZE"]"#)
        .env("COLOUR", "teal")
        .env("SHAPE", "round")
        .env("SIZE", "big");
    let mut client = home.serve(&[]);
    assert_eq!(look(&mut client, json!({ "env": "COLOUR" })).json(), json!(["teal"]));
    assert_has(look(&mut client, json!({ "env": "SHAPE" })).text(), &["was not granted"]);
    assert_has(look(&mut client, json!({ "env": "SIZE" })).text(), &["did not ask"]);
    assert_eq!(look(&mut client, json!("raw-env")).json(), json!([[["COLOUR", "teal"]]]));
}

#[test]
fn no_grant_gives_a_variable_that_holds_a_credential_of_the_hosts() {
    for name in ["OPENCLAW_GATEWAY_TOKEN", "creel_token"] {
        assert_disabled(&granting(&format!("env = [\"{name}\"]")), &["grant.env", "Creel's own"]);
    }
    let origin =
        |name| format!("http = [{{ origin = \"http://localhost:1\", value-env = \"{name}\" }}]");
    let home =
        granting(&origin("OPENCLAW_GATEWAY_TOKEN")).env("OPENCLAW_GATEWAY_TOKEN", "gateway-word");
    assert_disabled(&home, &["grant.http[0]", "Creel's own"]);
    let home = granting(&(origin("COLOUR") + "\nenv = [\"COLOUR\"]")).env("COLOUR", "turquoise");
    assert_disabled(&home, &["grant.env", "holds a credential"]);
}
