//! The security policy and chains of policies, through the host.

use serde_json::{Value, json};

use crate::support::{Client, Gateway, Home, assert_has};

const ANALYST: &str = r#"
    components.rogue.source = "rogue.wasm"
    profiles.analyst = { tools = ["rogue/*"], scope.devices = ["A", "B"] }
"#;

#[test]
fn a_device_outside_the_scope_is_denied_and_a_token_narrows_it() {
    let home = Home::with(ANALYST);
    let mut client = home.serve(&["--profile", "analyst"]);
    assert_eq!(client.call("sensor_read", json!({ "deviceId": "B" })).json()["deviceId"], "B");
    assert_eq!(
        client.call("sensor_read", json!({ "deviceId": "C" })).code(),
        "DEVICE_OUT_OF_SCOPE"
    );
    assert_ne!(client.call("count", json!({ "to": 1 })).code(), "OK");
    assert_eq!(home.audit("call")[1]["scoped"], json!({ "deviceId": "C" }));

    assert_eq!(home.run(&["token", "--profile", "analyst", "--scope", "devices=A,C"]).code, 2);
    let token = home.token(&["--profile", "analyst", "--scope", "devices=A"]);
    let home = home.env("CREEL_TOKEN", token);
    assert_eq!(home.call("sensor_read", json!({})).json()["deviceId"], "A");
    assert_has(
        home.call("sensor_read", json!({ "deviceId": "B" })).stdout,
        &["DEVICE_OUT_OF_SCOPE"],
    );
    assert_eq!(home.run(&["tools", "--profile", "operator"]).code, 2);
}

#[test]
fn the_escape_hatch_is_no_way_around_a_rule() {
    let gateway = Gateway::start();
    let home = Home::with(
        r#"profiles.operator.policy.rules = [
            { tools = ["openclaw_cron_remove"], action = "deny" },
            { methods = ["sessions.*"], action = "deny" },
            { tools = ["openclaw_cron_list"], clamp.limit = 2, keep = ["id"] },
        ]"#,
    )
    .using(&gateway);
    let mut client = home.serve(&[]);
    let job = json!({ "id": "sample-weekly" });
    assert_eq!(client.call("openclaw_cron_remove", job.clone()).code(), "POLICY_DENIED");
    assert_eq!(
        client.call("openclaw_call", json!({ "method": "cron.remove", "params": job })).code(),
        "POLICY_DENIED"
    );
    assert_eq!(client.call("openclaw_sessions_list", json!({})).code(), "POLICY_DENIED");
    assert_eq!(
        client.call("openclaw_read", json!({ "method": "sessions.list" })).code(),
        "POLICY_DENIED"
    );
    assert!(gateway.seen("cron.remove").is_empty() && gateway.seen("sessions.list").is_empty());

    let listed =
        client.call("openclaw_call", json!({ "method": "cron.list", "params": { "limit": 99 } }));
    assert_eq!(
        (&gateway.seen("cron.list")[0]["limit"], &listed.json()["jobs"]),
        (&json!(2), &json!([job]))
    );
    let record = home.audit("call").pop().unwrap();
    assert_eq!(record["verdict"], "rewrite");
    assert!(record["removed"].as_array().unwrap().contains(&json!("schedule")), "{record}");
}

#[test]
fn a_rate_limit_says_how_long_to_wait() {
    let home = Home::with(r#"profiles.operator.policy.rate = "3/h""#);
    let mut client = home.serve(&["--mock"]);
    let codes = [(); 5].map(|()| client.call("openclaw_cron_status", json!({})).code().to_owned());
    assert_eq!(codes, ["OK", "OK", "OK", "RATE_LIMITED", "RATE_LIMITED"]);
}

fn chained(base_rule: &str, rogue: &str) -> Home {
    Home::with(&format!(
        "{ANALYST}policy.chain = [\"rogue\"]\npolicy.defaults = {{ rules = [{base_rule}], rogue = {{ {rogue} }} }}"
    ))
}

#[test]
fn the_first_denial_in_a_chain_wins() {
    let home =
        chained(r#"{ tools = ["count"], action = "deny" }"#, r#"deny = "Closed for the night.""#);
    home.call("count", json!({ "to": 1 }));
    assert_has(home.call("remember", json!({})).stdout, &["POLICY_DENIED: Closed for the night."]);
    let rules: Vec<_> =
        home.audit("call").into_iter().map(|record| record["rule"].clone()).collect();
    assert_eq!(rules, ["security-policy: rules[0]", "rogue: deny"]);
}

#[test]
fn a_later_rewrite_must_still_satisfy_the_policies_before_it() {
    for (rewrite, expected) in [
        (r#"{"deviceId":"B","limit":2}"#, r#"{"deviceId":"B","limit":2}"#),
        (r#"{"deviceId":"C"}"#, "DEVICE_OUT_OF_SCOPE"),
        (r#"{"deviceId":"A","limit":9}"#, "POLICY_DENIED"),
    ] {
        let home = chained(
            r#"{ tools = ["sensor_read"], clamp.limit = 3, rate = "1/h" }"#,
            &format!("rewrite = '{rewrite}'"),
        );
        let ran = home.run(&[
            "call",
            "sensor_read",
            r#"{"deviceId":"A","limit":1}"#,
            "--profile",
            "analyst",
        ]);
        assert!(ran.stdout.starts_with(expected), "{ran:?}");
    }
}

/// The `_view` that a cut's note gives for the next page.
fn next_view(note: &str) -> Option<Value> {
    let start = note.find("{\"result\"")?;
    serde_json::Deserializer::from_str(&note[start..]).into_iter().next()?.ok()
}

fn page(client: &mut Client, view: &Value) -> (String, Option<Value>) {
    let reply = client.call("count", json!({ "to": 2000, "_view": view }));
    assert!(reply.code() == "OK" && reply.text().len() <= 2048, "{reply:?}");
    reply.json();
    (reply.text().into(), reply.0["result"]["content"][1]["text"].as_str().and_then(next_view))
}

#[test]
fn the_rest_of_a_cut_result_is_read_without_running_the_write_again() {
    let home = Home::with(&format!("{ANALYST}policy.defaults.max-result = \"2KiB\""));
    let mut client = home.serve(&[]);
    let (mut all, first) = page(&mut client, &Value::Null);
    let mut next = first.clone();
    while let Some(view) = next {
        let text;
        (text, next) = page(&mut client, &view);
        all += &text;
    }
    let numbers: std::collections::BTreeSet<u32> =
        all.split([',', '[', ']']).filter_map(|item| item.parse().ok()).collect();
    assert!(numbers.into_iter().eq(0..2000));
    assert_eq!(home.audit("intent").len(), 1);

    let elsewhere = home.call("count", json!({ "to": 2000, "_view": first }));
    assert_has(elsewhere.stdout, &["no longer held", "not run again"]);
}
