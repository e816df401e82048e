//! Prompts, resources and completion.

use serde_json::{Value, json};

use crate::capabilities::{entry, granting};
use crate::support::{Client, Era, Home, Reply, assert_has, fake_token};

const NOTES: &str = "dirs.notes = 'notes'";

fn read(client: &mut Client, uri: &str) -> Reply {
    client.request("resources/read", json!({ "uri": uri }))
}

fn recount(client: &mut Client, steps: Value) -> Reply {
    let plan = json!({ "steps": steps }).to_string();
    client.request("prompts/get", json!({ "name": "recount", "arguments": { "name": plan } }))
}

fn complete(client: &mut Client, uri: &str, typed: &str) -> Reply {
    let argument = json!({ "name": "name", "value": typed });
    client.request(
        "completion/complete",
        json!({ "ref": { "type": "ref/resource", "uri": uri }, "argument": argument }),
    )
}

fn names(client: &mut Client, method: &str, list: &str) -> Value {
    let listed = client.request(method, json!({})).0["result"][list].take();
    listed.as_array().unwrap().iter().map(|item| item["name"].clone()).collect()
}

#[track_caller]
fn error(reply: &Reply) -> &str {
    reply.0["error"]["message"].as_str().unwrap_or_else(|| panic!("no error: {reply:?}"))
}

fn text(reply: &Reply) -> &Value {
    &reply.0["result"]["contents"][0]["text"]
}

fn with_profile(profile: &str) -> Home {
    granting(&format!("{NOTES}\n[profiles.operator]\n{profile}"))
}

#[test]
fn prompts_resources_and_completions_are_served_in_both_eras_and_audited() {
    for era in Era::BOTH {
        let home = granting(&format!("{NOTES}\n[components.skills]\nenabled = false"));
        let mut client = Client::start(home.command(&[]), era, false);
        assert_eq!(names(&mut client, "prompts/list", "prompts"), json!(["crash", "recount"]));
        assert_eq!(names(&mut client, "resources/list", "resources"), json!(["index"]));
        assert_eq!(
            names(&mut client, "resources/templates/list", "resourceTemplates"),
            json!(["device", "note"])
        );
        assert!(!client.tools().iter().any(|name| name.contains(':')));

        let messages =
            recount(&mut client, json!([{ "list": "notes" }])).0["result"]["messages"].take();
        assert_eq!(
            (&messages[0]["role"], &messages[1]["role"]),
            (&json!("user"), &json!("assistant"))
        );
        assert_eq!(messages[1]["content"]["text"], r#"[["a.txt"]]"#);
        assert_eq!(
            read(&mut client, "reach://notes/a%2Etxt").0["result"]["contents"],
            json!([{ "uri": "reach://notes/a%2Etxt", "mimeType": "text/plain", "text": "alpha" }])
        );
        assert_eq!(text(&read(&mut client, "reach://notes/index")), "fixed");
        let suggested = complete(&mut client, "reach://notes/{+name}", "a");
        assert_eq!(suggested.0["result"]["completion"]["values"], json!(["a.txt"]));

        let tools: Value = home.audit("call").iter().map(|record| record["tool"].clone()).collect();
        assert_eq!(
            tools,
            json!([
                "prompt:recount",
                "resource:note",
                "resource:index",
                "completion:resource:note"
            ])
        );
    }
}

#[test]
fn what_a_profile_does_not_list_is_neither_shown_nor_served() {
    let home = with_profile("tools = ['look', 'resource:device']");
    let mut client = home.serve(&[]);
    assert_eq!(names(&mut client, "prompts/list", "prompts"), json!([]));
    assert_eq!(
        names(&mut client, "resources/templates/list", "resourceTemplates"),
        json!(["device"])
    );
    assert_eq!(text(&read(&mut client, "reach://devices/A")), "A");
    assert_has(error(&recount(&mut client, json!([]))), &["TOOL_NOT_ALLOWED"]);
    assert_has(error(&complete(&mut client, "reach://notes/{+name}", "")), &["TOOL_NOT_ALLOWED"]);
    let (hidden, missing) = (read(&mut client, "reach://notes/a.txt"), read(&mut client, "note"));
    assert_eq!(error(&hidden), error(&missing));
    assert_eq!(client.call("resource:note", json!({ "name": "a.txt" })).code(), "TOOL_NOT_ALLOWED");
}

#[test]
fn rules_scope_and_quota_bind_them_as_they_bind_tools() {
    let home = with_profile("policy.rules = [{ tools = ['resource:note'], action = 'deny' }]");
    let mut client = home.serve(&[]);
    assert_has(error(&read(&mut client, "reach://notes/a.txt")), &["POLICY_DENIED"]);
    assert_has(error(&complete(&mut client, "reach://notes/{+name}", "")), &["POLICY_DENIED"]);

    let home = with_profile("scope.devices = ['A']\npolicy.quota.calls = 4");
    let mut client = home.serve(&[]);
    assert_eq!(text(&read(&mut client, "reach://devices/A")), "A");
    assert_has(error(&read(&mut client, "reach://devices/B")), &["DEVICE_OUT_OF_SCOPE"]);
    assert_has(
        error(&complete(&mut client, "reach://devices/{name}", "")),
        &["limited to a scope"],
    );
    assert_has(error(&read(&mut client, "reach://nowhere")), &["TOOL_NOT_ALLOWED"]);
    assert_has(error(&read(&mut client, "reach://devices/A")), &["QUOTA_EXCEEDED"]);
}

#[test]
fn no_secret_leaves_in_a_prompt_a_resource_a_completion_or_an_error() {
    let home = granting(NOTES).env("OPENCLAW_GATEWAY_TOKEN", "periwinkle");
    let secrets = format!("periwinkle {}", fake_token());
    home.write("notes/s.txt", &secrets);
    home.write(&format!("notes/{secrets}"), "");
    let mut client = home.serve(&[]);
    for reply in [
        read(&mut client, "reach://notes/s.txt"),
        recount(&mut client, json!([{ "read": ["notes", "s.txt"] }])),
        recount(&mut client, json!([{ "read": ["notes", format!("no {secrets}")] }])),
        complete(&mut client, "reach://notes/{+name}", "p"),
    ] {
        assert_eq!(reply.0.to_string().matches("[REDACTED:").count(), 2, "{reply:?}");
    }
    let everything = client.transcript.clone() + &client.finish() + &home.audit_text();
    assert!(!everything.contains("periwinkle") && !everything.contains(&fake_token()));
}

#[test]
fn a_trap_a_write_and_an_oversize_resource_are_errors() {
    let home = granting("dirs = { notes = 'notes', out = { path = 'out', writable = true } }");
    home.write("notes/long.txt", "word ".repeat(20_000));
    let mut client = home.serve(&[]);
    assert_has(
        error(&client.request("prompts/get", json!({ "name": "crash" }))),
        &["COMPONENT_FAILED"],
    );
    assert_has(
        error(&client.request("prompts/get", json!({ "name": "recount" }))),
        &["PARAM_INVALID"],
    );
    assert_has(
        error(&recount(&mut client, json!([{ "append": ["out", "a", "a"] }]))),
        &["CAPABILITY_DENIED"],
    );
    assert_has(
        error(&read(&mut client, "reach://notes/long.txt")),
        &["LIMIT_EXCEEDED", "max-result"],
    );
}

#[test]
fn a_swap_is_announced_for_prompts_resources_and_subscriptions_in_both_eras() {
    for era in Era::BOTH {
        let (home, uri) = (granting(NOTES), "reach://notes/index");
        let mut client = Client::start(home.command(&[]), era, false);
        if era == Era::Sessions {
            assert_eq!(
                client.request("resources/subscribe", json!({ "uri": uri })).0["result"],
                json!({})
            );
        } else {
            let wanted = json!({ "promptsListChanged": true, "resourcesListChanged": true, "resourceSubscriptions": [uri] });
            client.send("subscriptions/listen", json!({ "notifications": wanted }));
            client
                .receive(|message| message["method"] == "notifications/subscriptions/acknowledged");
        }
        client.tools();
        home.configure(&entry(""));
        for notice in ["prompts/list_changed", "resources/list_changed", "resources/updated"] {
            client.receive(|message| message["method"] == format!("notifications/{notice}"));
        }
    }
}
