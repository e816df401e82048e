//! A pack gets what it was granted, within its limits, and nothing else.

use serde_json::json;

use crate::support::{Gateway, Home, assert_has, eventually};

fn with_rogue(entry: &str) -> Home {
    Home::with(&format!(
        "components.echo.source = \"echo.wasm\"\n[components.rogue]\nsource = \"rogue.wasm\"\n{entry}"
    ))
}

#[test]
fn a_misbehaving_pack_gets_the_right_code_while_others_are_served() {
    let home = with_rogue(r#"limits = { cpu = "500ms", timeout = "4s" }"#);
    let mut client = home.serve(&["--mock"]);
    for (how, code, cause) in [
        ("spin", "LIMIT_EXCEEDED", "limits.cpu"),
        ("sleep", "LIMIT_EXCEEDED", "limits.timeout"),
        ("memory-bomb", "LIMIT_EXCEEDED", "limits.memory"),
        ("unsent-bodies", "LIMIT_EXCEEDED", "limits.memory"),
        ("deep-recursion", "LIMIT_EXCEEDED", "stack"),
        ("huge-output", "LIMIT_EXCEEDED", "limits.output"),
        ("trap", "COMPONENT_FAILED", "crashed"),
        ("use-gateway", "CAPABILITY_DENIED", "components.rogue.grant.gateway`"),
        ("use-status", "CAPABILITY_DENIED", "components.rogue.grant.gateway`"),
        ("use-events", "CAPABILITY_DENIED", "components.rogue.grant.gateway-events"),
        ("use-admin", "CAPABILITY_DENIED", "components.rogue.grant.gateway-admin"),
        ("use-counters", "CAPABILITY_DENIED", "only by a policy"),
    ] {
        let misbehaving = client.begin_call("misbehave", json!({ "how": how }));
        assert_eq!(client.call("echo", json!({ "text": how })).text(), how);
        let reply = client.reply(misbehaving);
        assert_eq!(reply.code(), code, "{reply:?}");
        assert_has(reply.text(), &[cause]);
    }
    assert_has(client.finish(), &["[rogue] error:", "the rogue trapped"]);
}

#[test]
fn raised_limits_and_grants_let_the_same_pack_through() {
    let grant = r#"grant = { gateway = ["*"], gateway-events = ["*"], gateway-admin = true }"#;
    let home = with_rogue(&format!("limits.output = \"20MiB\"\n{grant}"));
    let mut client = home.serve(&["--mock"]);
    for how in ["huge-output", "use-gateway", "use-status", "use-events", "use-admin"] {
        assert_eq!(client.call("misbehave", json!({ "how": how })).code(), "OK", "{how}");
    }
}

#[test]
fn spinning_and_waiting_packs_on_more_calls_than_threads_hold_nothing_up() {
    let home = with_rogue(r#"limits.cpu = "1h""#);
    let mut client = home.serve(&[]);
    for how in ["spin", "sleep"].repeat(8) {
        client.begin_call("misbehave", json!({ "how": how }));
    }
    assert_eq!(client.call("remember", json!({})).code(), "OK");
    assert!(client.unread.is_empty());
}

#[test]
fn a_pack_that_spins_while_it_starts_is_disabled_alone() {
    let ran = with_rogue("config.start = \"spin\"\nlimits.cpu = \"50ms\"")
        .call("echo", json!({ "text": "served" }));
    assert_eq!(ran.stdout, "served\n");
    assert_has(ran.stderr, &["`rogue` is disabled", "CPU time"]);
}

#[test]
fn a_write_that_is_cut_off_has_an_unknown_outcome() {
    let ran = with_rogue("").call("misbehave_writing", json!({ "how": "trap" }));
    assert_has(ran.stdout, &["OUTCOME_UNKNOWN", "Check what happened"]);
}

#[test]
fn a_cancelled_call_stops_and_is_recorded() {
    let home = with_rogue(r#"limits.cpu = "1h""#);
    let mut client = home.serve(&[]);
    let id = client.begin_call("misbehave_writing", json!({ "how": "spin" }));
    eventually(|| home.audit("intent").pop());
    client.notify("notifications/cancelled", json!({ "requestId": id }));
    assert_eq!(eventually(|| home.audit("call").pop())["code"], "CANCELLED");
}

#[test]
fn a_method_needs_both_the_request_and_the_grant() {
    let gateway = Gateway::start();
    let home = with_rogue(r#"grant.gateway = ["cron.list", "sessions.list"]"#).using(&gateway);
    let send = |method: &str| home.call("send", json!({ "method": method })).stdout;
    assert_has(send("cron.list"), &["sample-weekly"]);
    assert_has(
        send("cron.status"),
        &["CAPABILITY_DENIED", "`rogue` was not granted", "components.rogue.grant.gateway"],
    );
    assert_has(send("sessions.list"), &["CAPABILITY_DENIED", "did not ask"]);
    assert_has(send("cron.list "), &["PARAM_INVALID"]);
    assert!(gateway.seen("cron.status").is_empty() && gateway.seen("sessions.list").is_empty());
    assert_eq!(home.audit("call")[1]["refused"], json!(["gateway method cron.status"]));
}

#[test]
fn a_read_tool_can_send_neither_a_write_nor_an_unknown_method() {
    let gateway = Gateway::start();
    let home = with_rogue(r#"grant.gateway = ["*"]"#).using(&gateway);
    for method in ["cron.remove", "cron.next_year"] {
        let ran = home
            .call("send_reading", json!({ "method": method, "params": { "id": "sample-weekly" } }));
        assert_has(ran.stdout, &["CAPABILITY_DENIED", "declared `read`"]);
        assert!(gateway.seen(method).is_empty());
    }
}

#[test]
fn a_pack_sees_secrets_in_a_reply_only_if_granted_raw() {
    for (grant, masked_for_the_pack) in [("", true), ("gateway-raw = true", false)] {
        let config = format!(
            "[components.rogue.grant]\ngateway = [\"*\"]\n{grant}\n[profiles.operator.policy.redaction]\nexempt-tools = [\"send\"]"
        );
        let ran =
            with_rogue(&config).run(&["call", "send", r#"{"method":"config.get"}"#, "--mock"]);
        assert_eq!(
            (ran.code, ran.stdout.contains("[REDACTED:")),
            (0, masked_for_the_pack),
            "{ran:?}"
        );
    }
}

#[test]
fn what_a_pack_prints_goes_to_the_log_as_text_and_its_input_is_empty() {
    let home = with_rogue("").env("CREEL_LOG", "text");
    let mut client = home.serve(&[]);
    assert_eq!(client.call("misbehave", json!({ "how": "stdio" })).text(), "None");
    assert_eq!(client.call("misbehave", json!({ "how": "log-flood" })).text(), "done");
    let log = client.finish();
    assert!(client.unread.is_empty() && !log.contains('\u{1b}') && log.lines().count() < 3000);
    assert_has(log, &[r#"[rogue] {"jsonrpc""#, "[2Jcleared", "more bytes were dropped"]);
}

#[test]
fn an_instance_stays_warm_until_it_traps() {
    let home = with_rogue("");
    let mut client = home.serve(&[]);
    client.call("remember", json!({}));
    assert_eq!(client.call("remember", json!({})).json()["calls"], 1);
    client.call("misbehave", json!({ "how": "trap" }));
    assert_eq!(client.call("remember", json!({})).json()["calls"], 0);
}
