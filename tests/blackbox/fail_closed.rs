//! Without a policy's word and an audit record, no data leaves.

use serde_json::json;

use crate::support::{Gateway, Home, assert_has};

fn with_rogue_policy(settings: &str) -> Home {
    Home::with(&format!(
        r#"
        policy.chain = ["rogue"]
        components.echo.source = "echo.wasm"
        components.rogue = {{ source = "rogue.wasm", config.declare = [], limits.timeout = "3s" }}
        profiles.operator.policy.rogue = {{ {settings} }}
        "#
    ))
}

fn ping() -> serde_json::Value {
    json!({ "name": "ping", "intervalMinutes": 5, "message": "ping" })
}

#[test]
fn no_policy_at_all_stops_the_host() {
    let ran = Home::with("[components.security-policy]\nenabled = false").run(&[
        "call",
        "openclaw_cron_list",
        "--mock",
    ]);
    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
    assert_has(ran.stderr, &["creel.toml:2", "no policy is left"]);
}

#[test]
fn a_policy_that_cannot_be_loaded_stops_the_host() {
    for (entry, cause) in [
        (r#"source = "missing.wasm""#, "cannot read"),
        (r#"source = "echo.wasm""#, "does not export `policy`"),
        (r#"source = "rogue.wasm", config.start = "trap""#, "crashed"),
        (r#"source = "rogue.wasm", config.start = "spin", limits.cpu = "50ms""#, "CPU time"),
    ] {
        let home =
            Home::with(&format!("policy.chain = [\"mine\"]\ncomponents.mine = {{ {entry} }}"));
        let ran = home.run(&["call", "openclaw_cron_list", "--mock"]);
        assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
        assert_has(ran.stderr, &["creel.toml:2", "components.mine", cause]);
    }
}

#[test]
fn a_misbehaving_policy_denies_its_call_while_others_are_served() {
    for (settings, code, cause) in [
        (r#"before = "trap""#, "POLICY_UNAVAILABLE", "crashed"),
        (r#"before = "spin""#, "POLICY_UNAVAILABLE", "CPU time"),
        (r#"before = "sleep""#, "POLICY_UNAVAILABLE", "did not finish"),
        (r#"before = "memory-bomb""#, "POLICY_UNAVAILABLE", "memory"),
        (r#"before = "deep-recursion""#, "POLICY_UNAVAILABLE", "stack"),
        (r#"before = "huge-output""#, "POLICY_UNAVAILABLE", "output"),
        (r#"before = "use-counters""#, "POLICY_UNAVAILABLE", "components.rogue.grant.counters"),
        (r#"before = "use-gateway""#, "CAPABILITY_DENIED", "only while a tool runs"),
        (r#"before = "use-events""#, "CAPABILITY_DENIED", "only while a tool runs"),
        (r#"before = "use-admin""#, "CAPABILITY_DENIED", "only while a tool runs"),
        (r#"rewrite = "nonsense""#, "POLICY_UNAVAILABLE", "not a JSON object"),
        (r#"rewrite = '{"text":[]}'"#, "POLICY_UNAVAILABLE", "rewrite is not valid"),
    ] {
        let home = with_rogue_policy(&format!(r#"when = "bait", {settings}"#));
        let mut client = home.serve(&[]);
        let baited = client.begin_call("echo", json!({ "text": "bait" }));
        assert_eq!(client.call("echo", json!({ "text": "meanwhile" })).text(), "meanwhile");
        let reply = client.reply(baited);
        assert_eq!(reply.code(), code, "{settings}");
        assert_has(reply.text(), &[cause]);
        assert_eq!(client.call("echo", json!({ "text": "afterwards" })).text(), "afterwards");
    }
}

#[test]
fn stuck_policies_on_more_calls_than_threads_hold_nothing_up() {
    let home = with_rogue_policy(r#"when = "bait", before = "spin""#);
    let mut client = home.serve(&[]);
    let stuck: Vec<_> =
        (0..8).map(|_| client.begin_call("echo", json!({ "text": "bait" }))).collect();
    assert_eq!(client.call("echo", json!({ "text": "first" })).text(), "first");
    assert!(client.unread.is_empty(), "the last call was answered first");
    assert!(stuck.into_iter().all(|id| client.reply(id).code() == "POLICY_UNAVAILABLE"));
}

#[test]
fn a_policy_that_floods_the_log_is_capped() {
    let ran = with_rogue_policy(r#"before = "log-flood""#).call("echo", json!({ "text": "hello" }));
    assert_has(&ran.stderr, &["[rogue] flood", "more bytes were dropped"]);
    assert!(ran.stderr.lines().count() < 3000);
}

#[test]
fn a_policy_that_fails_on_the_output_withholds_it_and_says_that_the_write_ran() {
    for settings in [r#"after = "trap""#, r#"after = "spin""#, r#"restructure = "{""#] {
        let gateway = Gateway::start();
        let ran =
            with_rogue_policy(settings).using(&gateway).call("openclaw_cron_add_every", ping());
        assert_has(&ran.stdout, &["POLICY_UNAVAILABLE", "has already run", "Check what happened"]);
        assert!(!ran.stdout.contains("ping"));
        assert_eq!(gateway.job_count(), 2);
    }
}

#[test]
fn a_policy_that_cannot_redact_withholds_an_error_message() {
    let ran = with_rogue_policy(r#"redact = "trap""#).call("a_private_word", json!({}));
    assert_has(&ran.stdout, &["POLICY_UNAVAILABLE"]);
    assert!(!ran.stdout.contains("a_private_word"));
}

#[test]
fn an_unwritable_audit_log_gives_no_data_and_lets_no_write_out() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    home.write("audit", "a file in the directory's place");
    let mut client = home.serve(&[]);

    let read = client.call("openclaw_cron_list", json!({}));
    assert_eq!(read.code(), "AUDIT_UNAVAILABLE");
    assert!(!client.transcript.contains("sample-weekly"));
    assert_eq!(client.call("openclaw_cron_add_every", ping()).code(), "AUDIT_UNAVAILABLE");
    assert!(gateway.seen("cron.add").is_empty());

    std::fs::remove_file(home.path("audit")).unwrap();
    assert_eq!(client.call("openclaw_cron_list", json!({})).code(), "OK");
}

#[test]
fn counters_that_cannot_be_stored_deny() {
    let home = Home::with("profiles.operator.policy.quota.calls = 5");
    home.write("state.db", "this is not a database, and is left alone");
    assert_has(
        home.run(&["call", "openclaw_cron_list", "--mock"]).stdout,
        &["POLICY_UNAVAILABLE", "state.db"],
    );
    assert_eq!(home.read("state.db"), "this is not a database, and is left alone");
}
