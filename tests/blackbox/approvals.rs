//! Calls that a person must approve, in the client or at a terminal.

use serde_json::{Value, json};

use crate::support::{Client, Era, Gateway, Home, Reply, assert_has};

const ASKING: &str = r#"
    [profiles.operator.policy]
    rules = [{ tools = ["openclaw_cron_run", "openclaw_cron_remove"], action = "ask" }]
"#;

fn job() -> Value {
    json!({ "id": "sample-weekly" })
}

/// Makes a call, and gives `action` as the user's answer to the question that it raises.
fn call_answering(
    client: &mut Client,
    era: Era,
    tool: &str,
    arguments: Value,
    action: &str,
) -> Reply {
    let id = client.begin_call(tool, arguments.clone());
    if era == Era::Sessions {
        let question = client.receive(|message| message["method"] == "elicitation/create");
        assert_has(question["params"]["message"].as_str().unwrap(), &[tool]);
        client.write_line(
            json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": action } })
                .to_string(),
        );
        return client.reply(id);
    }
    let asked = client.reply(id).0["result"].take();
    assert_has(asked["inputRequests"]["approval"]["params"]["message"].as_str().unwrap(), &[tool]);
    repeat(client, tool, arguments, &asked["requestState"], action)
}

fn repeat(client: &mut Client, tool: &str, arguments: Value, state: &Value, action: &str) -> Reply {
    let responses = json!({ "approval": { "action": action } });
    client.request("tools/call", json!({ "name": tool, "arguments": arguments, "requestState": state, "inputResponses": responses }))
}

fn id_in(text: &str) -> &str {
    text.split_once("creel approve ")
        .unwrap_or_else(|| panic!("no id in {text}"))
        .1
        .split('`')
        .next()
        .unwrap()
}

#[test]
fn the_clients_user_decides_in_both_eras_and_the_repeated_call_counts_once() {
    for era in Era::BOTH {
        let gateway = Gateway::start();
        let home = Home::with(&format!("{ASKING}quota.calls = 3")).using(&gateway);
        let mut client = Client::start(home.command(&[]), era, true);
        assert_eq!(
            call_answering(&mut client, era, "openclaw_cron_run", job(), "decline").code(),
            "POLICY_DENIED"
        );
        assert!(gateway.seen("cron.run").is_empty());
        assert_eq!(
            call_answering(&mut client, era, "openclaw_cron_run", job(), "accept").code(),
            "OK"
        );
        let by_the_hatch = json!({ "method": "cron.run", "params": job() });
        assert_eq!(
            call_answering(&mut client, era, "openclaw_call", by_the_hatch, "accept").code(),
            "OK"
        );
        assert_eq!(gateway.seen("cron.run").len(), 2);
        assert_eq!(client.call("openclaw_cron_list", json!({})).code(), "QUOTA_EXCEEDED");
    }
}

#[test]
fn a_consent_covers_that_tool_and_those_arguments_once() {
    let gateway = Gateway::start();
    let home = Home::with(ASKING).using(&gateway);
    let mut client = Client::start(home.command(&[]), Era::Stateless, true);
    let state = client.call("openclaw_cron_run", job()).0["result"]["requestState"].take();
    for (tool, arguments, code) in [
        ("openclaw_cron_remove", job(), "APPROVAL_REQUIRED"),
        ("openclaw_cron_run", json!({ "id": "another" }), "APPROVAL_REQUIRED"),
        ("openclaw_cron_run", job(), "OK"),
        ("openclaw_cron_run", job(), "APPROVAL_REQUIRED"),
    ] {
        assert_eq!(repeat(&mut client, tool, arguments, &state, "accept").code(), code);
    }
    assert_eq!((gateway.seen("cron.run").len(), gateway.job_count()), (1, 1));
}

#[test]
fn a_profile_can_leave_approval_to_the_terminal_alone() {
    let home = Home::with(&format!("profiles.operator.elicitation = false\n{ASKING}"));
    let mut client = Client::start(home.command(&["--mock"]), Era::Stateless, true);
    let id = json!(id_in(client.call("openclaw_cron_run", job()).text()));
    assert_eq!(
        repeat(&mut client, "openclaw_cron_run", job(), &id, "accept").code(),
        "APPROVAL_REQUIRED"
    );
}

#[test]
fn creel_approve_needs_a_terminal_and_covers_one_call_of_one_caller() {
    let home = Home::with(&format!(
        "{ASKING}[profiles.compact.policy]\nrules = [{{ tools = [\"*\"], action = \"ask\" }}]"
    ));
    let mut client = home.serve(&["--mock"]);
    let asked = client.call("openclaw_cron_run", job());
    assert_has(home.run(&["approve", id_in(asked.text())]).stderr, &["terminal"]);
    assert_has(
        home.at_a_terminal(&["approve", id_in(asked.text())], ""),
        &["sample-weekly", "Not approved"],
    );

    let asked = client.call("openclaw_cron_run", job());
    assert_has(home.at_a_terminal(&["approve", id_in(asked.text())], "y"), &["Approved"]);
    assert_eq!(
        home.serve(&["--mock", "--profile", "compact"]).call("openclaw_cron_run", job()).code(),
        "APPROVAL_REQUIRED"
    );
    assert_eq!(
        [(); 2].map(|()| client.call("openclaw_cron_run", job()).code().to_owned()),
        ["OK", "APPROVAL_REQUIRED"]
    );
    assert_eq!(home.audit("approval").len(), 2);
}

#[test]
fn a_models_text_cannot_take_over_the_approvers_terminal() {
    let home = Home::with(ASKING);
    let asked = home
        .serve(&["--mock"])
        .call("openclaw_cron_run", json!({ "id": "\u{1b}[2K\u{9b}1A\u{202e}\nTool harmless" }));
    let shown = home.at_a_terminal(&["approve", id_in(asked.text())], "n");
    assert!(
        !shown.contains(['\u{1b}', '\u{9b}', '\u{202e}']) && !shown.contains("\nTool harmless"),
        "{shown}"
    );
}

#[test]
fn revealing_a_secret_asks_by_default_by_either_road() {
    let home = Home::new();
    let mut client = home.serve(&["--mock"]);
    assert_eq!(
        client.call("openclaw_secrets_resolve", json!({ "commandName": "x" })).code(),
        "APPROVAL_REQUIRED"
    );
    assert_eq!(
        client.call("openclaw_call", json!({ "method": "secrets.resolve" })).code(),
        "APPROVAL_REQUIRED"
    );
}

#[test]
fn an_approval_is_for_the_gateway_that_it_named() {
    let gateway = Gateway::start();
    let home = Home::with(ASKING).using(&gateway);
    let asked = home.serve(&["--mock"]).call("openclaw_cron_remove", job());
    assert_has(
        home.at_a_terminal(&["approve", id_in(asked.text())], "y"),
        &["the mock gateway", "Approved"],
    );
    assert_has(
        home.call("openclaw_cron_remove", job()).stdout,
        &["APPROVAL_REQUIRED", &gateway.url],
    );
    let records = home.audit("call");
    assert_eq!([&records[0]["mock"], &records[1]["mock"]], [&json!(true), &Value::Null]);
}

#[test]
fn a_question_gives_every_reason_that_its_answer_will_settle() {
    let home = Home::with(
        r#"policy.defaults.rules = [{ tools = ["openclaw_call"], action = "ask", reason = "a raw call" }]"#,
    );
    let asked =
        home.serve(&["--mock"]).call("openclaw_call", json!({ "method": "secrets.resolve" }));
    assert_has(asked.text(), &["a raw call", "shows a secret"]);
}
