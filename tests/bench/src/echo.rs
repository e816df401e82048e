//! Small calls to an echo guest, with policy, redaction and audit on.

use serde_json::json;

use crate::chart;
use crate::report::{at_least, at_most, median, medians, ms, row, seconds, table};
use crate::server::{Request, Server, claude_codes_meta};
use crate::subject::Subject;

const TEXT: &str = "The quick brown fox";
/// ACT serves one component, so Creel's own packs are switched off. Its policy is not.
const ONE_PACK: &str = "components.openclaw.enabled = false\ncomponents.memory.enabled = false\ncomponents.skills.enabled = false\n";
const PIPELINED_CALLS: usize = 20_000;

pub fn run() {
    let subjects = [Subject::bare_pipe(), Subject::act(), Subject::creel_echo(ONE_PACK)]
        .map(Subject::evicted)
        .map(Subject::warmed);
    let echo = Request::call("echo", json!({ "text": TEXT }));
    let launch: [f64; 3] = medians(31, |subject| {
        let mut server = None;
        seconds(|| _ = server.insert(subjects[subject].start()).ask(&echo, TEXT))
    });

    let mut servers = subjects.each_ref().map(Subject::start);
    let round_trip: [f64; 3] = medians(9, |subject| {
        median((0..1000).map(|_| seconds(|| _ = servers[subject].ask(&echo, TEXT))).collect())
    });
    let rate_of = |servers: &mut [Server; 3],
                   request,
                   style: fn(&mut Server, &Request, &str, usize)|
     -> [f64; 3] {
        medians(5, |subject| {
            PIPELINED_CALLS as f64
                / seconds(|| style(&mut servers[subject], request, TEXT, PIPELINED_CALLS))
        })
    };
    let params =
        json!({ "name": "echo", "arguments": { "text": TEXT }, "_meta": claude_codes_meta() });
    let claudes_echo = Request::new("tools/call", params);
    let mut sessionless = subjects.each_ref().map(Subject::start_without_session);
    let rates = [
        ("calls a second, 64 in flight", rate_of(&mut servers, &echo, Server::pipeline)),
        ("in batches of 32", rate_of(&mut servers, &echo, Server::batches)),
        ("as Claude Code sends them", rate_of(&mut sessionless, &claudes_echo, Server::batches)),
    ];
    let memory = servers.each_ref().map(|server| server.peak_memory());

    let line = |name, figures: [f64; 3], show: fn(f64) -> String, ratio: String| {
        let [pipe, act, creel] = figures.map(show);
        row(&[name, &pipe, &act, &creel, &ratio]);
    };
    table("An echo guest on stdio", &["", "bare pipe", "ACT", "Creel", "Creel ÷ ACT"]);
    for (name, rate) in rates {
        line(name, rate, |rate| format!("{rate:.0}"), at_least(rate[2] / rate[1], 4.0));
        chart::add(&format!("stdio: {name}"), rate[2] / rate[1], 4.0);
    }
    let above_pipe = (round_trip[2] - round_trip[0]) / (round_trip[1] - round_trip[0]);
    line(
        "round trip",
        round_trip,
        |seconds| format!("{:.0} µs", seconds * 1e6),
        format!("above the pipe: {}", at_most(above_pipe, 0.5)),
    );
    line("launch to first reply", launch, ms, at_most(launch[2] / launch[1], 0.6));
    line(
        "peak memory",
        memory,
        |megabytes| format!("{megabytes:.1} MB"),
        at_most(memory[2] / memory[1], 1.0),
    );
    chart::add("round trip, above the pipe", 1.0 / above_pipe, 2.0);
    chart::add("launch to first reply", launch[1] / launch[2], 1.0 / 0.6);
    chart::add("peak memory", memory[1] / memory[2], 1.0);
}
