//! Exit statuses and output of the commands.

use serde_json::json;

use crate::support::{Gateway, Home, assert_has, on_a_terminal};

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

#[test]
fn a_failure_that_goes_into_a_file_is_seen_at_the_terminal_too() {
    let home = Home::new();
    let shown =
        |script| on_a_terminal(home.shell(script), "", "").matches("TOOL_NOT_ALLOWED").count();
    assert_eq!((shown("creel call absent > out"), shown("creel call absent")), (1, 1));
}

#[test]
fn a_server_that_was_started_by_hand_says_what_it_waits_for() {
    let end_of_input = "\u{4}";
    assert_has(
        Home::new().at_a_terminal(&[], end_of_input),
        &["Waiting for an MCP client", "--help"],
    );
}

#[test]
fn a_command_without_its_argument_lists_the_choices() {
    for (command, choice) in [("connect", "claude-desktop"), ("new", "policy")] {
        assert_has(Home::new().run(&[command]).stderr, &[choice]);
    }
}

#[test]
fn a_misspelt_tool_gets_the_nearest_name_that_the_caller_may_know() {
    let answer = |tool| Home::new().run(&["call", tool, "--profile", "read-only"]).stdout;
    assert_has(answer("openclaw_cronlist"), &["The nearest name is `openclaw_cron_list`"]);
    assert_has(answer("openclaw_cron_remov"), &["List the tools again"]);
}
