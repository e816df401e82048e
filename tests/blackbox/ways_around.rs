//! What a setting protects stays protected by another way in, under a question, and in a dry run.

use serde_json::{Value, json};

use crate::claude_code::{after, before, hook, output};
use crate::support::{Client, Era, Gateway, Home, Reply, assert_has, fake_token};

fn with_rules(rules: &str) -> Home {
    Home::with(&format!("profiles.operator.policy.rules = [{rules}]"))
}

fn explain(home: &Home, tool: &str, arguments: Value) -> Value {
    home.run(&["policy", "explain", "--json", tool, &arguments.to_string()]).json()
}

/// Answers the one question that a call raises with a yes, and gives its words and the reply.
fn approve(client: &mut Client, tool: &str, arguments: Value) -> (String, Reply) {
    let id = client.begin_call(tool, arguments);
    let question = client.receive(|message| message["method"] == "elicitation/create");
    client.write_line(
        json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "accept" } })
            .to_string(),
    );
    (question["params"]["message"].as_str().unwrap().into(), client.reply(id))
}

#[test]
fn a_rate_holds_across_hooks_and_commands() {
    let home = Home::with("policy.defaults.rate = '5/h'");
    let hooks = (0..8).filter(|_| hook(&home, &before("Read", json!({}))).code == 0).count();
    let calls =
        (0..8).filter(|_| home.run(&["--mock", "call", "openclaw_health"]).code == 0).count();
    assert_eq!((hooks, calls), (5, 5));
}

#[test]
fn only_the_tools_that_this_creel_serves_are_left_to_it() {
    let home = with_rules("{ tools = ['agent/*'], action = 'deny' }");
    assert_eq!(hook(&home, &before("mcp__creel__openclaw_health", json!({}))).code, 0);
    assert_eq!(hook(&home, &before("mcp__creel__staging__x", json!({}))).code, 2);
    let reviewed = output(&hook(&home, &after("mcp__creel__staging__x", fake_token().into())));
    assert_eq!(reviewed["updatedToolOutput"], "[REDACTED:github-token]");
}

#[test]
fn an_agents_question_keeps_its_clamp() {
    let home = with_rules("{ tools = ['agent/Bash'], action = 'ask', clamp = { timeout = 1000 } }");
    for input in [json!({ "command": "ls", "timeout": 600_000 }), json!({ "command": "ls" })] {
        let answer = output(&hook(&home, &before("Bash", input)));
        assert_eq!(answer["updatedInput"], json!({ "command": "ls", "timeout": 1000 }));
        assert_has(
            answer["permissionDecisionReason"].as_str().unwrap(),
            &["needs approval", "1000"],
        );
    }
}

#[test]
fn a_person_sees_the_call_as_it_will_run_and_is_asked_once() {
    let gateway = Gateway::start();
    let rules = "{ tools = ['openclaw_read'], action = 'ask' }, { methods = ['cron.list'], action = 'ask', clamp = { limit = 2 } }";
    let home = with_rules(rules).using(&gateway);
    let mut client = Client::start(home.command(&[]), Era::Sessions, true);
    let (shown, reply) = approve(
        &mut client,
        "openclaw_read",
        json!({ "method": "cron.list", "params": { "limit": 50 } }),
    );
    assert_has(
        shown,
        &["approval for `openclaw_read`", "approval for `cron.list`", r#""limit":2"#],
    );
    assert_eq!(reply.code(), "OK");
    assert_eq!(gateway.seen("cron.list"), [json!({ "limit": 2 })]);
}

#[test]
fn a_method_that_reveals_on_request_is_asked_about_even_when_it_is_a_read() {
    let (home, read_only) =
        (Home::new(), ["--mock", "--profile", "read-only", "call", "openclaw_talk_config"]);
    let answer = |arguments: &str| home.run(&[&read_only[..], &[arguments]].concat()).stdout;
    assert_has(answer(r#"{"includeSecrets":true}"#), &["APPROVAL_REQUIRED", "shows a secret"]);
    assert!(!answer("{}").contains("APPROVAL_REQUIRED"));
}

#[test]
fn what_keep_withholds_does_not_arrive_as_progress() {
    let progress = |rules: &str| {
        let home = with_rules(rules);
        let mut client = home.serve(&["--mock"]);
        let call = |name: &str, arguments| json!({ "name": name, "arguments": arguments, "_meta": { "progressToken": 1 } });
        client.send(
            "tools/call",
            call("openclaw_agent_wait", json!({ "runId": "none", "timeoutMs": 300 })),
        );
        client.receive(|message| message["method"] == "notifications/progress")["params"].take()
    };
    assert!(progress("")["message"].is_string());
    let kept = progress("{ tools = ['openclaw_agent_wait'], keep = ['status'] }");
    assert_eq!((&kept["message"], kept["progress"].as_f64()), (&Value::Null, Some(1.0)));
}

#[test]
fn a_dry_run_gives_the_real_verdict_and_reaches_no_gateway() {
    let gateway = Gateway::start();
    let home = Home::with(
        "components.openclaw.grant.gateway = ['cron.*']
        policy.defaults.rules = [{ methods = ['cron.add'], clamp = { 'payload.timeoutSeconds' = 60 } }]",
    )
    .using(&gateway);
    assert_eq!(explain(&home, "agent/Bash", json!({ "command": "ls" }))["verdict"], "allow");
    let outside = explain(&home, "openclaw_health", json!({}));
    assert_eq!((&outside["verdict"], &outside["rule"]), (&json!("deny"), &json!("host: grant")));
    let clamped = explain(
        &home,
        "openclaw_cron_add_daily",
        json!({ "name": "n", "message": "m", "hour": 1 }),
    );
    assert_eq!(clamped["verdict"], "rewrite");
    assert_eq!(clamped["requests"][0]["params"]["payload"]["timeoutSeconds"], 60);
    assert!(gateway.seen("cron.add").is_empty());
}

#[test]
fn a_scoped_caller_cannot_send_a_method_that_would_ignore_its_scope() {
    let home = Home::with(
        "profiles.operator.scope.agents = ['main']
        policy.defaults.rules = [{ tools = ['openclaw_cron_*', 'openclaw_call', 'openclaw_logs_tail'], scope = { agentId = 'agents' } }]",
    );
    let by_method = explain(
        &home,
        "openclaw_call",
        json!({ "method": "cron.remove", "params": { "id": "x" } }),
    );
    assert_has(
        by_method["reason"].as_str().unwrap(),
        &["does not declare", "`openclaw_cron_remove`"],
    );
    assert_eq!(explain(&home, "openclaw_logs_tail", json!({}))["verdict"], "deny");
}

#[test]
fn a_hook_event_with_too_many_values_is_blocked_or_withheld() {
    let (home, crowd) = (Home::new(), json!(vec![0; 600_000]));
    assert_has(
        hook(&home, &before("Bash", json!({ "numbers": crowd }))).stderr,
        &["LIMIT_EXCEEDED"],
    );
    let withheld =
        output(&hook(&home, &after("Bash", json!({ "lines": crowd, "stdout": fake_token() }))));
    assert_eq!(withheld["updatedToolOutput"], json!({ "lines": [], "stdout": "[withheld]" }));
}

#[test]
fn what_an_agents_tool_stores_stays_out_of_the_audit_log() {
    let home = Home::with("audit.arguments = true");
    hook(&home, &before("Write", json!({ "content": "periwinkle" })));
    hook(&home, &before("Bash", json!({ "command": "ls" })));
    let recorded: Vec<_> = home.audit("call").iter().map(|it| it["arguments"].clone()).collect();
    assert_eq!(recorded, [json!({ "content": "(withheld)" }), json!({ "command": "ls" })]);
}

#[test]
fn a_clamp_holds_however_a_job_is_wrapped_or_its_kind_is_spelt() {
    let home =
        with_rules("{ tools = ['openclaw_cron_add'], clamp = { 'payload.timeoutSeconds' = 60 } }");
    let job = |payload: Value| json!({ "name": "a", "schedule": { "kind": "every", "everyMs": 60_000 }, "payload": payload });
    let plain = job(json!({ "kind": "agentTurn", "message": "a", "timeoutSeconds": 999 }));
    for params in [
        job(json!({ "message": "a" })),
        job(json!({ "kind": " AgentTurn", "message": "a" })),
        json!({ "job": plain }),
        json!({ "data": { "job": plain } }),
    ] {
        let told =
            explain(&home, "openclaw_call", json!({ "method": "cron.add", "params": params }));
        assert_eq!(told["requests"][0]["params"]["payload"]["timeoutSeconds"], 60, "{told}");
    }
}

#[test]
fn a_clamp_never_makes_a_call_ask_for_more() {
    for (rule, tool, arguments) in [
        (
            "tools = ['openclaw_sessions_compact'], clamp.maxLines = 100",
            "openclaw_sessions_compact",
            json!({ "key": "main" }),
        ),
        ("methods = ['logs.tail'], clamp.limit = 2000", "openclaw_logs_tail", json!({})),
        (
            "tools = ['agent/exec'], clamp.timeoutSeconds = 7200",
            "agent/exec",
            json!({ "command": "ls" }),
        ),
    ] {
        let told = explain(&with_rules(&format!("{{ {rule} }}")), tool, arguments);
        assert_eq!(told["verdict"], "allow", "{told}");
    }
}

#[test]
fn a_rule_leaves_alone_the_reads_that_its_tool_makes_on_its_way() {
    let home = Home::with(
        "[profiles.operator]\nexcept = ['openclaw_cron_run']\n\
         policy.rules = [{ tools = ['openclaw_cron_remove'], action = 'deny' }]",
    );
    assert_eq!(explain(&home, "openclaw_cron_list", json!({}))["verdict"], "allow");
}

#[test]
fn a_bound_that_is_only_added_asks_nobody() {
    let home =
        Home::with("policy.defaults.rules = [{ tools = ['agent/Bash'], clamp.timeout = 9 }]");
    let answer = output(&hook(&home, &before("Bash", json!({ "command": "ls" }))));
    assert_eq!(answer["updatedInput"]["timeout"], 9);
    assert_eq!(answer.get("permissionDecision"), None);
}
