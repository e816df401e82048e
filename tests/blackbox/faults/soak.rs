//! Memory, threads and descriptors stay flat. `CREEL_SOAK` names a release binary, and has that
//! one make the full number of calls.

use std::process::Child;

use creel::mock::RequestOutcome;
use serde_json::json;

use super::{home_with, status};
use crate::support::{Client, Era, Gateway, Home, Web, eventually};

/// Allocators and caches settle within this.
const SLACK_KIB: usize = 2048;

#[derive(Debug)]
struct Usage {
    kib: usize,
    threads: usize,
    descriptors: usize,
}

impl Usage {
    fn of(process: &Child) -> Self {
        let descriptors = std::fs::read_dir(format!("/proc/{}/fd", process.id())).unwrap().count();
        Self { kib: status(process, "RssAnon"), threads: status(process, "Threads"), descriptors }
    }

    /// A socket that has just been replaced may take a moment to close.
    #[track_caller]
    fn assert_holds(&self, process: &Child, after: &str) {
        let now = Self::of(process);
        println!("{after}: {self:?} -> {now:?}");
        assert!(now.kib <= self.kib + SLACK_KIB);
        eventually(|| {
            let now = Self::of(process);
            (now.threads <= self.threads && now.descriptors <= self.descriptors).then_some(())
        });
    }
}

/// The home, and by how much to multiply the quick run.
fn soaking_home() -> (Home, usize) {
    let mut home = home_with("");
    let Ok(release) = std::env::var("CREEL_SOAK") else { return (home, 1) };
    home.binary = release;
    home.run(&["tools"]);
    (home, 50)
}

/// One call in ten is refused or fails.
fn make_calls(client: &mut Client, count: usize) {
    for _ in 0..count / 100 {
        let begin = |n| match n {
            0..90 => (client.begin_call("echo", json!({ "text": "soak" })), true),
            90..95 => (client.begin_call("echo", json!({ "text": [] })), false),
            95..99 => (client.begin_call("missing", json!({})), false),
            _ => (client.begin_call("misbehave", json!({ "how": "use-gateway" })), false),
        };
        for (id, succeeds) in (0..100).map(begin).collect::<Vec<_>>() {
            assert_eq!(client.reply(id).0["result"]["isError"] == false, succeeds);
        }
        client.transcript.clear();
    }
}

#[test]
fn calls_leave_nothing_behind() {
    let (home, scale) = soaking_home();
    let mut client = home.serve(&[]);
    make_calls(&mut client, 2000);
    let usage = Usage::of(&client.child);
    make_calls(&mut client, 20_000 * scale);
    usage.assert_holds(&client.child, &format!("{} calls", 20_000 * scale));
}

#[test]
fn a_thousand_reconnects_leave_nothing_behind() {
    let gateway = Gateway::start();
    let home = soaking_home().0.using(&gateway);
    let mut client = home.serve(&[]);
    // A write is not tried again, so there is no back-off to wait for.
    let reconnect = |client: &mut Client, times| {
        for outcome in
            [RequestOutcome::LoseAnswer, RequestOutcome::CutAnswer, RequestOutcome::Close]
                .into_iter()
                .cycle()
                .take(times)
        {
            gateway.next("cron.remove", outcome);
            let lost = client.call("openclaw_cron_remove", json!({ "id": "none" }));
            assert_eq!(lost.code(), "OUTCOME_UNKNOWN", "{lost:?}");
        }
        assert_eq!(client.call("openclaw_cron_status", json!({})).code(), "OK");
    };
    reconnect(&mut client, 30);
    let (usage, connects) = (Usage::of(&client.child), gateway.seen("connect").len());
    reconnect(&mut client, 1000);
    assert_eq!(gateway.seen("connect").len(), connects + 1000);
    usage.assert_holds(&client.child, "1000 reconnects");
}

#[test]
fn http_sessions_and_connections_that_come_and_go_leave_nothing_behind() {
    let (home, scale) = soaking_home();
    // Otherwise glibc's heaps take many thousands of sessions to become wholly resident.
    let home = home.env("MALLOC_ARENA_MAX", 1).env("MALLOC_PERTURB_", 1);
    let web = Web::start(&home, &["--no-auth"]);
    let request = |method, params| Era::Sessions.request(1, method, params, &json!({}));
    // Every other client leaves without ending its session.
    let visit = |number: usize| {
        let greeting = Era::greeting("2025-11-25", &json!({}));
        let hello = web.post(&[], &request("initialize", greeting));
        let id = hello.headers["mcp-session-id"].to_str().unwrap();
        let headers = [
            ("mcp-session-id", id),
            ("mcp-protocol-version", "2025-11-25"),
            ("connection", "close"),
        ];
        web.post(
            &headers[..2],
            &json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        );
        let echo = json!({ "name": "echo", "arguments": { "text": "soak" } });
        assert_eq!(web.post(&headers, &request("tools/call", echo)).reply().text(), "soak");
        if number.is_multiple_of(2) {
            assert!(web.end_session(id).status < 300);
        }
    };
    (0..1500).for_each(visit);
    let usage = Usage::of(&web.server);
    let sessions = 1000 * scale.min(10);
    (0..sessions).for_each(visit);
    usage.assert_holds(&web.server, &format!("{sessions} sessions"));
}
