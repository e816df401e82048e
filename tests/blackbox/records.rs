//! What the audit log says of each act, and whether it can be trusted.

use std::fs;

use serde_json::{Value, json};

use crate::claude_code::{after, before, hook};
use crate::plugin::Plugin;
use crate::support::{Home, assert_has, eventually, fake_token};

const RELEASED_LOG: &str = include_str!("released/audit.jsonl");

#[test]
fn a_record_says_what_was_touched_redacted_and_holds_no_content() {
    let (home, token) = (Home::new(), fake_token());
    hook(&home, &before("Bash", json!({ "command": format!("GH_TOKEN={token} make release") })));
    hook(&home, &before("Write", json!({ "file_path": "/tmp/notes.md", "content": "periwinkle" })));
    home.run(&["call", "--mock", "openclaw_send", r#"{"to":"+15550100","message":"periwinkle"}"#]);
    let touched = Vec::from_iter(home.audit("call").iter().map(|it| it["touched"].clone()));
    assert_has(
        touched[0]["commands"][0].as_str().unwrap(),
        &["GH_TOKEN=[REDACTED:", "] make release"],
    );
    assert_eq!(
        touched[1..],
        [json!({ "paths": ["/tmp/notes.md"] }), json!({ "destinations": ["+15550100"] })]
    );
    assert!(!home.audit_text().contains(&token) && !home.audit_text().contains("periwinkle"));

    let shown = home.run(&["audit"]).stdout;
    assert_eq!(shown.lines().count(), 3, "{shown}");
    assert_has(shown, &["make release", "notes.md"]);
    assert_has(home.run(&["audit", "--all"]).stdout, &[" load ", " intent ", " checkpoint"]);
}

#[test]
fn a_plain_date_is_a_whole_local_day_however_long_the_file() {
    let home = Home::new().env("TZ", "<+09>-9");
    let start: jiff::Timestamp = "2026-03-01T00:00:00Z".parse().unwrap();
    let line = |minutes| {
        let time = start + jiff::SignedDuration::from_mins(minutes);
        format!("{}\n", json!({ "v": 1, "time": time, "event": "call", "tool": "t" }))
    };
    home.write("audit/old.jsonl", (0..10 * 24 * 60).map(line).collect::<String>());
    let shown = home.run(&["audit", "--since", "2026-03-04", "--until", "2026-03-04"]).stdout;
    assert_eq!(shown.lines().count(), 24 * 60);
    assert!(shown.starts_with("2026-03-04T00:00:00.000+09:00 call t"), "{shown:.80}");
    assert_has(
        home.run(&["audit", "--since", "03/04/2026"]).stderr,
        &["a date such as 2027-01-31"],
    );
    assert_eq!(home.run(&["audit", "--since", "today", "--until", "yesterday"]).code, 2);
}

#[test]
fn what_the_released_binary_wrote_is_read_and_still_binds() {
    let home = Home::with(r#"profiles.operator.policy.quota = { calls = 3, window = "100y" }"#);
    home.write("audit/2027-01-04-commands.jsonl", RELEASED_LOG);
    home.write("state.db", include_bytes!("released/state.db"));
    let codes = [(); 2].map(|()| home.run(&["call", "--mock", "openclaw_cron_status"]).code);
    assert_eq!(codes, [0, 1]);
    let calls = home.audit("call");
    assert_eq!(calls.iter().filter(|it| it["v"] == 1).count(), 2);
    let verified = home.run(&["audit", "verify"]);
    assert_eq!(verified.code, 0, "{verified:?}");
    assert_has(
        verified.stdout,
        &[&format!("version 1, which cannot be verified: {}.", RELEASED_LOG.lines().count())],
    );
}

#[test]
fn a_checkpoint_that_is_kept_elsewhere_shows_a_truncation() {
    let home = Home::new().env("OPENCLAW_MOCK", 1);
    let mut client = home.serve(&[]);
    (0..5).for_each(|_| drop(client.call("openclaw_cron_status", json!({}))));
    client.finish();
    home.write(
        "../work/kept",
        format!("\u{feff}{}\r\n", home.run(&["audit", "checkpoint"]).stdout.trim()),
    );
    let verify = || home.run(&["audit", "verify", "--against", "kept"]);
    let sound = verify();
    assert!(sound.code == 0 && sound.stdout.lines().count() == 1, "{sound:?}");

    fs::remove_dir_all(home.path("audit")).unwrap();
    assert_eq!(home.run(&["audit", "verify"]).code, 0);
    assert_has(verify().stdout, &["-0001.jsonl is missing", "Faults: 2."]);
    home.write("../work/kept", home.read("../work/kept").replace("commands", "commends"));
    assert_has(verify().stdout, &["Line 1 of the checkpoints was changed"]);
    home.write("../work/kept", "");
    assert_eq!(verify().code, 1);
}

#[test]
fn a_persons_answer_to_claude_code_is_recorded_either_way() {
    let home =
        Home::with(r#"policy.defaults.rules = [{ tools = ["agent/Bash"], action = "ask" }]"#);
    let with_id = |mut event: Value, id: &str| {
        event["tool_use_id"] = id.into();
        hook(&home, &event);
    };
    for id in ["yes", "no"] {
        with_id(before("Bash", json!({ "command": "ls" })), id);
    }
    with_id(after("Bash", json!("a")), "yes");
    hook(&home, &json!({ "hook_event_name": "SessionEnd", "session_id": "one" }));
    let (calls, answers) = (home.audit("call"), home.audit("approval"));
    let answers =
        Vec::from_iter(answers.iter().map(|it| json!([it["trace"], it["tool"], it["verdict"]])));
    assert_eq!(
        answers,
        [
            json!([calls[0]["trace"], "agent/Bash", "allow"]),
            json!([calls[1]["trace"], "agent/Bash", "deny"])
        ]
    );
}

#[test]
fn a_question_that_expires_and_an_agent_without_a_profile_are_recorded() {
    let plugin = Plugin::with(
        r#"
        agents.ann = "operator"
        policy.defaults.rules = [{ tools = ["openclaw_cron_status"], action = "ask" }]
    "#,
    );
    let home = &plugin.home;
    plugin.before("agent:zed:main", "exec", json!({ "command": "ls" }));
    assert_has(home.run(&["audit", "--agent", "zed"]).stdout, &["agent/exec deny"]);

    home.run(&["call", "--mock", "openclaw_cron_status"]);
    let mut files = fs::read_dir(home.path("approvals")).unwrap().map(|it| it.unwrap().path());
    let file = files.find(|it| !it.ends_with(".lock")).unwrap();
    let mut request: Value = fs::read_to_string(&file).unwrap().parse().unwrap();
    request["expires"] = json!(jiff::Timestamp::now());
    home.write("expired", request.to_string());
    fs::rename(home.path("expired"), file).unwrap();
    let record = eventually(|| home.audit("approval").pop());
    assert_eq!((&record["code"], &record["approval"]), (&json!("UNANSWERED"), &request["id"]));
}

#[test]
fn revoking_an_id_that_no_token_has_is_an_error() {
    let home = Home::new();
    home.token(&["--profile", "operator"]);
    let id = home.audit("token-issued")[0]["tokenId"].as_str().unwrap().to_owned();
    let mistyped = format!("{}{}", if id.starts_with('0') { 1 } else { 0 }, &id[1..]);
    let codes = [&mistyped, &mistyped, &id].map(|it| home.run(&["token", "--revoke", it]).code);
    assert_eq!(codes, [1, 1, 0]);
}
