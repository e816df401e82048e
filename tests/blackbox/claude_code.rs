//! `creel hook claude-code`, with events in the shapes that Claude Code documents.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Home, Ran, assert_has, fake_token};

const DIARY: &str = r#"
    components.memory.enabled = false
    components.diary.source = "diary.wasm"
    hooks.timeout = "15s"
"#;

const RULES: &str = r#"
    [profiles.operator.policy]
    rules = [
        { tools = ["agent/WebFetch"], action = "deny", reason = "stay offline" },
        { tools = ["Bash"], action = "ask" },
        { tools = ["Grep"], clamp = { head_limit = 10 } },
    ]
"#;

fn feed(home: &Home, arguments: &[&str], input: &str) -> Ran {
    let mut command = home.command(&[&["hook"], arguments].concat());
    let pipes = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = pipes.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    Ran::from(child.wait_with_output().unwrap())
}

pub fn hook(home: &Home, event: &Value) -> Ran {
    feed(home, &["claude-code", "--deadline=2m"], &event.to_string())
}

fn event(name: &str) -> Value {
    json!({ "hook_event_name": name, "session_id": "one", "cwd": "/", "transcript_path": "/t" })
}

pub fn before(tool: &str, input: Value) -> Value {
    let mut event = event("PreToolUse");
    (event["tool_name"], event["tool_input"]) = (tool.into(), input);
    event
}

pub fn after(tool: &str, response: Value) -> Value {
    let mut event = before(tool, json!({}));
    (event["hook_event_name"], event["tool_response"]) = ("PostToolUse".into(), response);
    event
}

pub fn verdict(ran: &Ran) -> &'static str {
    match ran.code {
        0 if ran.stdout.contains(r#""permissionDecision":"ask""#) => "ask",
        0 => "allow",
        _ if ran.stderr.contains("POLICY_DENIED") || ran.stderr.contains("LIMIT_EXCEEDED") => {
            "deny"
        }
        _ => panic!("{ran:?}"),
    }
}

fn prompt(text: &str) -> Value {
    let mut event = event("UserPromptSubmit");
    event["prompt"] = text.into();
    event
}

fn read_result(content: &str) -> Value {
    json!({ "type": "text", "file": { "content": content, "filePath": "/a", "numLines": 1 } })
}

fn backwards(text: &str) -> String {
    text.chars().rev().collect()
}

#[track_caller]
fn assert_silent(ran: &Ran) {
    assert_eq!((ran.code, ran.stdout.as_str()), (0, ""), "{ran:?}");
}

#[track_caller]
pub fn output(ran: &Ran) -> Value {
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.json()["hookSpecificOutput"].take()
}

#[test]
fn rules_deny_ask_and_rewrite_and_never_skip_the_users_own_prompt() {
    let home = Home::with(RULES);
    assert_silent(&hook(&home, &before("Read", json!({ "file_path": "/a" }))));
    let denied = hook(&home, &before("WebFetch", json!({})));
    assert_eq!(denied.code, 2);
    assert_has(denied.stderr, &["POLICY_DENIED", "stay offline"]);
    assert_eq!(output(&hook(&home, &before("Bash", json!({}))))["permissionDecision"], "ask");
    let clamped = output(&hook(&home, &before("Grep", json!({ "head_limit": 99 }))));
    assert_eq!(clamped["permissionDecision"], "ask");
    assert_eq!(clamped["updatedInput"], json!({ "head_limit": 10 }));

    let records = home.audit("call");
    let verdicts: Vec<_> = records.iter().map(|record| &record["verdict"]).collect();
    assert_eq!(verdicts, ["allow", "deny", "ask", "rewrite"]);
    assert_eq!(records[1]["tool"], "agent/WebFetch");
}

#[test]
fn a_profile_that_keeps_approval_from_its_user_is_blocked_instead_of_asked() {
    let home = Home::with(&format!("[profiles.operator]\nelicitation = false\n{RULES}"));
    assert_eq!(hook(&home, &before("Bash", json!({}))).code, 2);
}

#[test]
fn a_quota_counts_per_session_and_leaves_creels_own_tools_to_the_server() {
    let home = Home::with("profiles.operator.policy.quota.calls = 1");
    let mut read = before("Read", json!({}));
    assert_silent(&hook(&home, &before("mcp__creel__openclaw_status", json!({}))));
    assert_silent(&hook(&home, &read));
    assert_has(hook(&home, &read).stderr, &["QUOTA_EXCEEDED"]);
    read["session_id"] = "two".into();
    assert_silent(&hook(&home, &read));
}

#[test]
fn a_secret_is_masked_in_the_results_own_shape_and_the_mask_is_never_written_back() {
    let home = Home::new();
    assert_silent(&hook(&home, &after("Read", read_result("plain"))));
    let masked = output(&hook(&home, &after("Read", read_result(&fake_token()))));
    let mask = masked["updatedToolOutput"]["file"]["content"].as_str().unwrap();
    assert!(mask.starts_with("[REDACTED:"), "{masked}");
    assert_eq!(masked["updatedToolOutput"], read_result(mask));
    assert_eq!(hook(&home, &before("Write", json!({ "content": mask }))).code, 2);
}

#[test]
fn a_long_result_is_cut_in_shape_and_a_picture_is_left_whole() {
    let (home, long) = (Home::new(), "many words ".repeat(10_000));
    let cut = output(&hook(&home, &after("Read", read_result(&long))));
    let file = &cut["updatedToolOutput"]["file"];
    assert!((1000..64 << 10).contains(&file["content"].as_str().unwrap().len()));
    assert!(file["numLines"].is_number() && cut["updatedToolOutput"]["type"] == "text");
    assert_has(cut["additionalContext"].as_str().unwrap(), &["ask for a smaller part"]);

    let picture = json!({ "type": "image", "data": long });
    let blocks = json!([picture, { "type": "text", "text": fake_token() }]);
    let masked = output(&hook(&home, &after("mcp__other__shot", blocks)));
    assert_eq!(masked["updatedMCPToolOutput"][0], picture);
    assert!(!masked.to_string().contains(&fake_token()));
}

#[test]
fn half_a_character_does_not_hide_a_result_from_the_policy() {
    let event = after("Read", read_result(&format!("{} \\ud83d HALF", fake_token())));
    let input = event.to_string().replace("HALF", r"\ud83d");
    let masked = output(&feed(&Home::new(), &["claude-code", "--deadline=2m"], &input));
    let content = masked["updatedToolOutput"]["file"]["content"].as_str().unwrap();
    assert!(content.starts_with("[REDACTED:") && content.ends_with(" \\ud83d \u{fffd}"));
}

#[test]
fn every_failure_blocks_a_call_withholds_a_result_and_lets_a_prompt_through() {
    let rogue = |mischief: &str| {
        Home::with(&format!(
            r#"
            policy.chain = ["rogue"]
            components.rogue = {{ source = "rogue.wasm", config.declare = [] }}
            profiles.operator.policy.rogue = {{ before = "{mischief}", after = "{mischief}", redact = "{mischief}" }}
            "#
        ))
    };
    let no_audit = Home::new();
    no_audit.write("audit", "a file where the directory belongs");
    let cases: [(Home, &[&str]); 7] = [
        (Home::with("not toml"), &["claude-code"]),
        (no_audit, &["claude-code"]),
        (rogue("trap"), &["claude-code"]),
        (rogue("sleep"), &["claude-code", "--deadline=1s"]),
        (Home::new(), &["claude-code", "--profile=missing"]),
        (Home::new(), &["claude-code", "--no-such-flag"]),
        (Home::new(), &[]),
    ];
    for (home, arguments) in &cases {
        let run = |event: Value| feed(home, arguments, &event.to_string());
        let blocked = run(before("Read", json!({})));
        assert_eq!(blocked.code, 2, "{blocked:?}");
        assert_has(blocked.stderr, &["_UNAVAILABLE"]);

        let withheld = run(after("Read", read_result("confidential")));
        assert_eq!(withheld.json()["decision"], "block");
        let file = json!({ "content": "[withheld]", "filePath": "[withheld]", "numLines": 0 });
        assert_eq!(output(&withheld)["updatedToolOutput"], json!({ "type": "text", "file": file }));

        for event in [prompt("hello"), event("PreCompact"), event("SessionEnd"), event("Stop")] {
            assert_silent(&run(event));
        }
    }
}

#[test]
fn input_that_cannot_be_read_is_a_block() {
    let home = Home::new();
    for input in ["", "{", "[]", r#"{"hook_event_name":"PreToolUse"}"#] {
        assert_eq!(feed(&home, &["claude-code"], input).code, 2, "{input}");
    }
    let mut command = home.command(&["hook", "claude-code", "--deadline=100ms"]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _never_closed = child.stdin.take();
    assert_eq!(child.wait().unwrap().code(), Some(2));
}

#[test]
fn a_session_starts_with_the_boundary() {
    let home = Home::with("profiles.operator.policy.quota.calls = 7");
    assert_has(output(&hook(&home, &event("SessionStart"))).to_string(), &["You have 7 calls"]);
}

#[test]
fn a_memory_gets_the_prompt_redacted_and_what_it_recalls_is_redacted_too() {
    let home = Home::with(DIARY);
    let ran = hook(&home, &prompt(&format!("{} and {}", fake_token(), backwards(&fake_token()))));
    let recalled = output(&ran)["additionalContext"].to_string();
    assert_has(&recalled, &["recall [REDACTED:", &backwards("[REDACTED:")]);
    assert_has(&ran.stderr, &["[diary] capture"]);
    assert!(!format!("{recalled}{}", ran.stderr).contains(&backwards(&fake_token())));

    assert_has(hook(&home, &event("PreCompact")).stderr, &["[diary] flush"]);
    let tools =
        |event| -> Vec<_> { home.audit(event).iter().map(|it| it["tool"].clone()).collect() };
    assert_eq!(tools("memory"), ["diary/recall", "diary/capture", "diary/flush"]);
    assert_eq!(tools("intent"), ["diary/capture", "diary/flush"]);
}

#[test]
fn a_memory_that_traps_hangs_or_says_too_much_is_left_out() {
    for (text, timeout, code) in [
        ("trap", "15s", "COMPONENT_FAILED"),
        ("sleep", "250ms", "LIMIT_EXCEEDED"),
        ("huge", "15s", "LIMIT_EXCEEDED"),
    ] {
        let home = Home::with(&DIARY.replace("15s", timeout));
        assert_silent(&hook(&home, &prompt(text)));
        assert_eq!(home.audit("memory")[0]["code"], code);
    }
}

#[test]
fn a_hook_runs_only_for_a_profile_that_may_do_the_same_with_a_tool() {
    for (profile, hooks) in [
        ("tools = []", &[][..]),
        (r#"max-effect = "read""#, &["diary/recall"]),
        (r#"tools = ["diary_write"]"#, &["diary/capture"]),
        (r#"policy.rules = [{ tools = ["diary_write"], action = "deny" }]"#, &["diary/recall"]),
        (r#"policy.rules = [{ tools = ["diary/*"], action = "ask" }]"#, &[]),
    ] {
        let home = Home::with(&format!("{DIARY}[profiles.operator]\n{profile}"));
        assert_eq!(hook(&home, &prompt("hello")).code, 0);
        let ran: Vec<_> = home.audit("memory").iter().map(|it| it["tool"].clone()).collect();
        assert_eq!(ran, hooks, "{profile}");
    }
}
