//! The audit log and `creel audit`.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use creel::mock::RequestOutcome;
use serde_json::json;

use crate::support::{Gateway, Home, assert_has, eventually};

#[test]
fn a_record_says_who_did_what_and_holds_no_arguments_unless_asked() {
    let home = Home::new().env("OPENCLAW_MOCK", 1);
    let token = home.token(&["--profile", "operator", "--agent", "ops", "--task", "T1"]);
    let home = home.env("CREEL_TOKEN", token);
    home.call("openclaw_cron_remove", json!({ "id": "sample-weekly" }));
    let (intent, call) = (&home.audit("intent")[0], &home.audit("call")[0]);
    assert_eq!(call["caller"], json!({ "profile": "operator", "agent": "ops", "task": "T1" }));
    assert_eq!(
        (&call["v"], &call["verdict"], &call["methods"], &call["trace"]),
        (&json!(2), &json!("allow"), &json!(["cron.remove"]), &intent["trace"])
    );
    assert_eq!(call["componentDigest"], home.audit("load")[0]["components"]["openclaw"]);
    assert_eq!(call["tokenId"], home.audit("token-issued")[0]["tokenId"]);
    assert!(
        call["policyDigest"].is_string()
            && call["argumentsDigest"].is_string()
            && call["micros"].is_u64()
    );
    assert!(!home.audit_text().contains("sample-weekly"));
    assert_eq!(home.path("audit").metadata().unwrap().permissions().mode() & 0o777, 0o700);

    home.configure("audit.arguments = true");
    home.call("openclaw_cron_remove", json!({ "id": "sample-weekly" }));
    assert_eq!(home.audit("call")[1]["arguments"], json!({ "id": "sample-weekly" }));
}

#[test]
fn the_intent_of_a_write_outlives_a_host_that_is_killed_during_it() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    gateway.next("cron.remove", RequestOutcome::Ignore);
    let mut client = home.serve(&[]);
    client.begin_call("openclaw_cron_remove", json!({ "id": "sample-weekly" }));
    eventually(|| gateway.seen("cron.remove").pop());
    drop(client);
    assert_eq!((home.audit("intent").len(), home.audit("call").len()), (1, 0));
    assert_has(home.run(&["audit"]).stdout, &["intent operator openclaw_cron_remove"]);
}

#[test]
fn filters_and_the_summary_cover_every_process_in_order_of_time() {
    let home = Home::new().env("OPENCLAW_MOCK", 1);
    let (mut one, mut two) = (home.serve(&[]), home.serve(&["--profile", "read-only"]));
    for tool in ["openclaw_cron_list", "openclaw_cron_remove"] {
        one.call(tool, json!({ "id": "sample-weekly", "limit": 1 }));
        two.call(tool, json!({}));
    }
    let profiles: Vec<_> =
        home.audit("call").into_iter().map(|record| record["caller"]["profile"].clone()).collect();
    assert_eq!(profiles, ["operator", "read-only", "operator", "read-only"]);

    let count = |filters: &[&str]| {
        home.run(&[&["audit", "--event", "call"], filters].concat()).stdout.lines().count()
    };
    let filters: [&[&str]; 5] = [
        &["--verdict", "deny"],
        &["--profile", "operator"],
        &["--tool", "*.list"],
        &["--since", "1h"],
        &["--since", "2999-01-01T00:00:00Z"],
    ];
    assert_eq!(filters.map(count), [1, 2, 2, 4, 0]);
    let summary = json!({ "openclaw_cron_list": { "allow": 2 }, "openclaw_cron_remove": { "allow": 1, "deny": 1 } });
    assert_eq!(home.run(&["audit", "--summary", "--json"]).json(), summary);
    assert_has(
        home.run(&["audit", "--summary"]).stdout,
        &["1       0       0       1  openclaw_cron_remove"],
    );
}

#[test]
fn following_shows_records_as_they_come_and_survives_a_damaged_line() {
    let home = Home::new().env("OPENCLAW_MOCK", 1);
    home.write("audit/torn.jsonl", "garbage\n{\"time\":");
    let mut following = home
        .command(&["audit", "--follow", "--event", "call"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(following.stdout.take().unwrap()).lines();
    let mut client = home.serve(&[]);
    let shown = ["openclaw_cron_list", "openclaw_cron_status"].map(|tool| {
        client.call(tool, json!({}));
        lines.next().unwrap().unwrap().contains(tool)
    });
    following.kill().unwrap();
    following.wait().unwrap();
    assert_eq!(shown, [true, true]);
}

#[test]
fn a_models_text_stays_text() {
    let home = Home::new();
    home.serve(&[]).call("x\n2027 call operator forged\u{1b}[2J\u{9b}\u{2028}\u{202e}", json!({}));
    for format in
        [&["--event", "call"][..], &["--json", "--event", "call"], &["--summary", "--json"]]
    {
        let shown = home.run(&[&["audit"], format].concat()).stdout;
        assert_has(&shown, &["forged"]);
        assert!(
            !shown.trim_end().contains(['\n', '\u{1b}', '\u{9b}', '\u{2028}', '\u{202e}']),
            "{shown}"
        );
    }
}

#[test]
fn commands_share_one_file_a_day_and_lose_nothing_to_each_other_or_to_a_torn_line() {
    let home = Home::new();
    let today = jiff::Timestamp::now().strftime("%F");
    home.write(&format!("audit/{today}-commands.jsonl"), "{\"time\":");
    std::thread::scope(|scope| {
        for _ in 0..24 {
            scope.spawn(|| home.token(&["--profile", "operator"]));
        }
    });
    assert_eq!(home.audit("token-issued").len(), 24);
    // Midnight may have come meanwhile.
    assert!(home.path("audit").read_dir().unwrap().count() <= 2);
}

#[test]
fn old_files_go_only_under_a_retention_and_never_one_that_a_server_holds() {
    let home = Home::new();
    let aged = |name: &str, days: u64| {
        home.write(name, "");
        let file = std::fs::File::open(home.path(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(24 * days)).unwrap();
        file
    };
    let names = ["audit/old.jsonl", "audit/held.jsonl", "audit/recent.jsonl", "audit/notes.txt"];
    let files: Vec<_> =
        names.iter().zip([31, 31, 29, 31]).map(|(it, days)| aged(it, days)).collect();
    files[1].lock().unwrap();
    let left_after_a_new_file = || {
        home.serve(&["--mock"]).call("openclaw_cron_list", json!({}));
        names.map(|name| home.path(name).exists())
    };
    assert_eq!(left_after_a_new_file(), [true; 4]);
    home.configure("audit.retention = '30d'");
    assert_eq!(left_after_a_new_file(), [false, true, true, true]);
    home.configure("audit.retention = '30m'");
    assert_has(home.run(&["tools"]).stderr, &["audit.retention", "from \"1d\""]);
}

#[test]
fn a_filter_that_finds_nothing_says_so() {
    let home = Home::new();
    assert_has(
        home.run(&["audit", "--event", "calls"]).stderr,
        &["a similar value exists: 'call'"],
    );
    assert_has(home.run(&["audit", "--shadow"]).stderr, &["No record matches."]);
}
