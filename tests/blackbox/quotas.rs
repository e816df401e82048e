//! Quotas hold across racing calls, processes, restarts and swaps.

use serde_json::json;

use crate::support::{Client, Home, eventually};

fn config(quota: &str) -> String {
    format!(
        "components.rogue.source = \"rogue.wasm\"\nprofiles.operator.policy.quota = {{ {quota} }}\n"
    )
}

fn codes<const N: usize>(client: &mut Client, tools: [&str; N]) -> [String; N] {
    tools.map(|tool| client.call(tool, json!({ "to": 1 })).code().to_owned())
}

#[test]
fn exactly_10_of_300_racing_calls_from_three_processes_run_and_nothing_resets_the_count() {
    let home = Home::with(&config("calls = 10"));
    let mut clients = [(); 3].map(|()| home.serve(&[]));
    clients.iter_mut().for_each(|client| drop(client.tools()));
    let race = |client: &mut Client| {
        let ids: Vec<_> =
            (0..100).map(|_| client.begin_call("count", json!({ "to": 1 }))).collect();
        ids.into_iter().map(|id| client.reply(id).code().to_owned()).collect::<Vec<_>>()
    };
    let all = std::thread::scope(|scope| {
        clients
            .each_mut()
            .map(|client| scope.spawn(|| race(client)))
            .map(|thread| thread.join().unwrap())
    })
    .concat();
    let count = |code: &str| all.iter().filter(|found| *found == code).count();
    assert_eq!((count("OK"), count("QUOTA_EXCEEDED"), home.audit("intent").len()), (10, 290, 10));

    home.configure(&(config("calls = 10") + "# edited"));
    clients[0].receive(|message| message["method"] == "notifications/tools/list_changed");
    assert_eq!(codes(&mut clients[0], ["count"]), ["QUOTA_EXCEEDED"]);
    drop(clients);
    assert_eq!(codes(&mut home.serve(&[]), ["count"]), ["QUOTA_EXCEEDED"]);
}

#[test]
fn a_window_slides_so_that_no_stretch_of_it_sees_more_than_the_limit() {
    let home = Home::with(&config(r#"calls = 3, window = "1s""#));
    let mut client = home.serve(&[]);
    // Each call ran at some moment between its sending and its answer.
    let mut ran = Vec::new();
    eventually(|| {
        let sent = std::time::Instant::now();
        if codes(&mut client, ["remember"]) == ["OK"] {
            ran.push((sent, std::time::Instant::now()));
        }
        (ran.len() == 9).then_some(())
    });
    assert!(ran.windows(4).all(|four| (four[3].1 - four[0].0).as_millis() >= 999));
}

#[test]
fn refused_calls_count_and_a_reserve_tool_outlasts_the_total() {
    let home = Home::with(&config(r#"calls = 3, per-tool.count = 1, reserve = ["count"]"#));
    let found = codes(
        &mut home.serve(&[]),
        ["no_such_tool", "misbehave", "remember", "remember", "no_such_tool", "count", "count"],
    );
    assert_eq!(
        found,
        [
            "TOOL_NOT_ALLOWED",
            "PARAM_INVALID",
            "OK",
            "QUOTA_EXCEEDED",
            "QUOTA_EXCEEDED",
            "OK",
            "QUOTA_EXCEEDED"
        ]
    );
}

#[test]
fn a_per_tool_quota_is_charged_only_when_the_tool_runs() {
    let later_policy = "policy.chain = [\"rogue\"]\npolicy.defaults.rogue = { when = \"13\", deny = \"Unlucky.\" }";
    let home = Home::with(&(config("per-tool.count = 1") + later_policy));
    let mut client = home.serve(&[]);
    let found =
        [13, 13, 1, 1].map(|to| client.call("count", json!({ "to": to })).code().to_owned());
    assert_eq!(found, ["POLICY_DENIED", "POLICY_DENIED", "OK", "QUOTA_EXCEEDED"]);
}

#[test]
fn each_task_has_a_quota_of_its_own_that_a_new_token_does_not_reset() {
    let mut home = Home::with(&config("calls = 1"));
    for (task, status) in [("one", 0), ("two", 0), ("one", 1)] {
        let token = home.token(&["--profile", "operator", "--task", task]);
        home = home.env("CREEL_TOKEN", token);
        assert_eq!(home.call("remember", json!({})).code, status);
    }
}

#[test]
fn neither_a_further_page_nor_a_call_that_the_tool_turns_away_spends_its_quota() {
    let home = Home::with(
        &(config("calls = 5, per-tool = { count = 1, openclaw_cron_remove = 1 }")
            + "policy.defaults.max-result = \"2KiB\""),
    );
    let mut client = home.serve(&["--mock"]);
    assert_eq!(client.call("openclaw_cron_remove", json!({})).code(), "PARAM_INVALID");
    assert_eq!(client.call("openclaw_cron_remove", json!({ "id": "sample-weekly" })).code(), "OK");
    client.call("count", json!({ "to": 2000 }));
    let page =
        json!({ "to": 2000, "_view": { "result": home.audit("call").pop().unwrap()["trace"] } });
    assert_eq!(
        [(); 3].map(|()| client.call("count", page.clone()).code().to_owned()),
        ["OK", "OK", "QUOTA_EXCEEDED"]
    );
}

#[test]
fn a_dry_run_spends_no_real_quota() {
    let home = Home::with(&config("calls = 1"));
    assert_eq!(codes(&mut home.serve(&["--mock"]), ["remember"; 2]), ["OK", "QUOTA_EXCEEDED"]);
    assert_eq!(codes(&mut home.serve(&[]), ["remember"]), ["OK"]);
}
