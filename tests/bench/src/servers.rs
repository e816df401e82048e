//! Other MCP servers behind Creel: what they cost while idle, and what a call to one costs.

use serde_json::json;

use crate::crowd::{self, Caller, Era};
use crate::http::free_port;
use crate::report::{at_most, median, medians, ms, row, seconds, table};
use crate::server::{Request, Server};
use crate::subject::{Subject, UNTHROTTLED, absolute};

const TEXT: &str = "The quick brown fox";
const EVERYTHING: &str = "target/tools/mcp-servers/node_modules/.bin/mcp-server-everything";

const FIVE: [(&str, &str); 5] = [
    ("everything", EVERYTHING),
    ("files", "target/tools/mcp-servers/node_modules/.bin/mcp-server-filesystem"),
    ("graph", "target/tools/mcp-servers/node_modules/.bin/mcp-server-memory"),
    ("git", "target/tools/python-servers/bin/mcp-server-git"),
    ("time", "target/tools/python-servers/bin/mcp-server-time"),
];

/// Node compiles what runs often, so a server is timed both as a session finds it and at its fastest.
const FIRST_CALLS: usize = 300;
const WARM_UP_CALLS: usize = 3000;

pub fn run() {
    let subjects = [creel_with(&[]), creel_with(&FIVE)].map(Subject::evicted).map(Subject::warmed);
    idle(&subjects);
    on_stdio(&subjects[1]);
    over_http(&subjects[1]);
}

fn creel_with(servers: &[(&str, &str)]) -> Subject {
    let mut creel = Subject::creel(UNTHROTTLED, &["--mock"]);
    creel.variables.push(("PATH", std::env::var("PATH").unwrap()));
    for (name, program) in servers {
        let program = absolute(program);
        creel.finish(
            &["add", "--yes", "--server", name, "--", program.to_str().unwrap()],
            &json!({}),
            "Added",
        );
    }
    creel
}

fn us(seconds: f64) -> String {
    format!("{:.0} µs", seconds * 1e6)
}

fn idle(subjects: &[Subject; 2]) {
    let (list, call) =
        (Request::new("tools/list", json!({})), Request::call("openclaw_cron_list", json!({})));
    let start = |subject: usize| {
        let mut server = subjects[subject].start();
        server.ask(&list, ["openclaw_status", "git_status"][subject]);
        server.ask(&call, "sample-weekly");
        server
    };
    let [none, five] = medians(41, |subject| {
        let mut server = None;
        seconds(|| server = Some(start(subject)))
    });
    assert!(!start(1).has_children(), "listing has started a server");
    let [alone, beside] = medians(5, |subject| start(subject).peak_memory());

    table("With five servers configured", &["", "none", "five", "five ÷ none"]);
    row(&["launch, tool list and a first reply", &ms(none), &ms(five), &at_most(five / none, 1.5)]);
    let megabytes = [alone, beside].map(|it| format!("{it:.1} MB"));
    row(&["idle memory", &megabytes[0], &megabytes[1], &at_most(beside / alone, 1.5)]);
}

fn on_stdio(creel: &Subject) {
    let (echo, everything) =
        (Request::call("echo", json!({ "message": TEXT })), absolute(EVERYTHING));
    let (direct, relay) = (Subject::installed(EVERYTHING, &[]), Subject::bare_relay(&everything));
    let round_trip = |server: &mut Server, calls| {
        median((0..calls).map(|_| seconds(|| _ = server.ask(&echo, TEXT))).collect())
    };
    let subjects = [&direct, &relay, creel];
    let fresh = medians(7, |subject| round_trip(&mut subjects[subject].start(), FIRST_CALLS));
    let mut servers = subjects.map(Subject::start);
    servers.iter_mut().for_each(|server| _ = round_trip(server, WARM_UP_CALLS));
    let hot = medians(15, |subject| round_trip(&mut servers[subject], 500));

    table(
        "The echo of server-everything on stdio",
        &["", "direct", "bare relay", "Creel", "Creel ÷ direct"],
    );
    for (name, [direct, relay, creel]) in [
        (format!("its first {FIRST_CALLS} calls"), fresh),
        (format!("after {WARM_UP_CALLS} calls"), hot),
    ] {
        row(&[&name, &us(direct), &us(relay), &us(creel), &at_most(creel / direct, 1.5)]);
    }
}

fn over_http(creel: &Subject) {
    let everything = absolute(EVERYTHING);
    let proxy = |program: &str| {
        let port = free_port();
        let (host, listen) = ("--host=127.0.0.1", format!("--port={port}"));
        let subject =
            Subject::installed(program, &[host, &listen, "--", everything.to_str().unwrap()]);
        (Server::spawn(subject.command(&[])), port, Some(subject))
    };
    let (own, own_port) = crowd::serve(creel);
    let servers = [
        proxy("target/tools/mcp-servers/node_modules/.bin/mcp-proxy"),
        proxy("target/tools/python-mcp-proxy/bin/mcp-proxy"),
        (own, own_port, None),
    ];
    let mut callers = servers
        .each_ref()
        .map(|(_, port, _)| Caller::connect(*port, Era::Sessions).with_quick_acks());
    let arguments = json!({ "message": TEXT }).to_string();
    let mut round_trip = |subject: usize| {
        seconds(|| {
            callers[subject].send("echo", &arguments);
            callers[subject].receive(TEXT);
        })
    };
    (0..FIRST_CALLS * 3).for_each(|call| _ = round_trip(call % 3));
    let [npm, pypi, creel] =
        medians(9, |subject| median((0..30).map(|_| round_trip(subject)).collect()));
    table(
        "The same echo over HTTP",
        &["", "mcp-proxy (npm)", "mcp-proxy (PyPI)", "Creel", "Creel ÷ the faster"],
    );
    row(&["round trip", &us(npm), &us(pypi), &us(creel), &at_most(creel / npm.min(pypi), 0.333)]);
}
