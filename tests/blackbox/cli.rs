//! Exit statuses and output of the commands.

use serde_json::json;

use crate::support::{Gateway, Home, assert_has};

#[test]
fn call_exits_0_for_a_result_1_for_a_failure_and_2_for_bad_usage() {
    let home = Home::new();
    for (arguments, status, cause) in [
        (&["openclaw_cron_list"][..], 0, "sample-weekly"),
        (
            &["openclaw_cron_remove", r#"{"id":"sample-weekly"}"#, "--profile", "read-only"],
            1,
            "TOOL_NOT_ALLOWED",
        ),
        (&["openclaw_cron_remove", r#"{"id":"absent"}"#], 1, "GATEWAY_ERROR"),
        (&["openclaw_cron_list", "{id:1}"], 2, "not a JSON object"),
        (&["openclaw_cron_list", "--profile", "nobody"], 2, "compact, operator, read-only"),
        (&[], 2, "<TOOL>"),
    ] {
        let ran = home.run(&[&["call", "--mock"], arguments].concat());
        assert_eq!(ran.code, status, "{ran:?}");
        assert_has(if status == 2 { ran.stderr } else { ran.stdout }, &[cause]);
    }
}

#[test]
fn a_note_does_not_spoil_the_payload_for_a_pipe() {
    let ran = Home::new().run(&["call", "openclaw_config_get", "--mock"]);
    assert_has(ran.json().to_string(), &["[REDACTED:"]);
    assert_has(ran.stderr, &["masked"]);
}

#[test]
fn health_reports_in_json_whatever_is_wrong() {
    let gateway = Gateway::start();
    gateway.mock.gate.lock().approved = false;
    let home = Home::new().using(&gateway);
    let waiting = home.run(&["--health"]);
    assert!(
        waiting.code == 1 && waiting.json()["gateway"]["pendingPairing"]["requestId"].is_string()
    );

    gateway.mock.gate.lock().approved = true;
    let well = home.run(&["--health"]);
    assert_eq!(
        (well.code, &well.json()["ok"], &well.json()["gateway"]["paired"]),
        (0, &json!(true), &json!(true))
    );
    assert!(!well.stdout.contains(&gateway.token));

    home.configure("misspelt = 1");
    assert_has(home.run(&["--health"]).json()["errors"][0].as_str().unwrap(), &["misspelt"]);
}
