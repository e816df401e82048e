//! Each feature through each way in, small and large, against that way's own floor.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::crowd::{self, Caller, Era};
use crate::http::Http;
use crate::report::{median, medians, ms, row, seconds, table};
use crate::server::Request;
use crate::subject::{Subject, UNTHROTTLED, guest};

/// A name, a tool, its arguments, and what the answer must hold.
type Case = (&'static str, &'static str, Value, &'static str);

const DENIED: &str = "policy.defaults.rules = [{ methods = ['cron.remove'], action = 'deny' }]";

/// Every built-in on the mock, with the plant's demo data and the echo guest.
fn everything() -> Subject {
    let mut creel = Subject::creel("", &[]);
    creel.variables.push(("OPENCLAW_MOCK", "1".into()));
    let (home, none) = (creel.home.path(), &Value::Null);
    std::fs::remove_file(home.join("creel.toml")).unwrap();
    creel.finish(&["init", "plant"], none, "");
    let plant = std::fs::read_to_string(home.join("creel.toml")).unwrap();
    let echo =
        format!("[components.echo]\nsource = {:?}\n[agents]\nmain = 'operator'", guest("echo"));
    creel.configure(&format!("{UNTHROTTLED}{DENIED}\n{plant}\n{echo}"));
    std::fs::create_dir(home.join(".openclaw")).unwrap();
    std::fs::write(home.join(".openclaw/openclaw.json"), "{}").unwrap();
    creel.finish(&["connect", "openclaw", "--agent=main"], none, "");
    creel.warmed()
}

fn chinese(bytes: usize) -> String {
    let sentence =
        |n| format!("第{n}次巡检时，三号泵的轴承温度略有升高，振动值仍在允许范围之内。\n");
    (0..bytes / sentence(1000).len()).map(sentence).collect()
}

fn source_code(bytes: usize) -> String {
    let function = |n| {
        format!(
            "fn key_{n}(token: &str) -> Option<&str> {{\n\ttoken.strip_prefix(\"a\\\\b\")\n}}\n"
        )
    };
    (0..bytes / function(1000).len()).map(function).collect()
}

fn cases() -> Vec<Case> {
    let now = Timestamp::now();
    let hour =
        json!({ "deviceId": "DEV-003", "from": now - SignedDuration::from_hours(1), "to": now });
    let rows: Vec<_> = (0..10_000)
        .map(|n| json!({ "id": n, "name": format!("job {n}"), "tags": ["a", "b"] }))
        .collect();
    let echo = |text: String| json!({ "text": text });
    vec![
        ("a gateway read", "openclaw_cron_list", json!({}), "sample-weekly"),
        (
            "a gateway write, with its synced intent",
            "openclaw_cron_update",
            json!({ "id": "sample-weekly", "patch": { "enabled": true } }),
            "sample-weekly",
        ),
        ("a redacted read", "openclaw_config_get", json!({}), "REDACTED"),
        (
            "a denial",
            "openclaw_call",
            json!({ "method": "cron.remove", "params": { "id": "a" } }),
            "POLICY_DENIED",
        ),
        ("finding a method", "openclaw_find", json!({ "query": "why did a job fail" }), "cron"),
        ("a memory search", "powercontext_memory_search", json!({ "query": "boiler" }), "results"),
        ("an hour of a sensor", "mqtt_read_sensor", hour, "peakToPeak"),
        (
            "a manual search",
            "kb_search",
            json!({ "query": "bearing outer race vibration" }),
            "chunk",
        ),
        ("50 KB of Chinese", "echo", echo(chinese(50_000)), "轴承"),
        ("1 MB of source code, cut", "echo", echo(source_code(1_000_000)), "_view"),
        ("10,000 JSON rows, cut", "echo", echo(json!({ "rows": rows }).to_string()), "_view"),
    ]
}

fn typical(rounds: usize, mut action: impl FnMut()) -> f64 {
    median((0..rounds).map(|_| seconds(&mut action)).collect())
}

fn against(time: f64, floor: f64) -> String {
    format!("{} ({:.1}×)", ms(time), time / floor)
}

pub fn run() {
    let (pipe, creel) = (Subject::bare_pipe(), everything());
    let (mut bare, mut stdio) = (pipe.start(), creel.start());
    let (_web, port) = crowd::serve(&creel);
    let mut http = Caller::connect(port, Era::Sessions);

    let columns = ["", "stdio", "HTTP", "`creel call`"];
    table("Each feature, and its ratio to the bare pipe carrying the same request", &columns);
    for (name, tool, arguments, expected) in cases() {
        let (request, json) = (Request::call(tool, arguments.clone()), arguments.to_string());
        let [floor, on_stdio, on_http] = medians(3, |way| {
            typical(21, || match way {
                0 => _ = bare.ask(&request, "id"),
                1 => _ = stdio.ask(&request, expected),
                _ => {
                    http.send(tool, &json);
                    http.receive(expected);
                }
            })
        });
        // The command prints the note on a cut to standard error.
        let expected = expected.trim_start_matches("_view");
        let [launch, command] = medians(11, |way| {
            seconds(|| {
                [&pipe, &creel][way].finish(&["call", tool, "-"], &arguments, ["", expected][way])
            })
        });
        row(&[
            name,
            &against(on_stdio, floor),
            &against(on_http, floor),
            &against(command, launch),
        ]);
    }
    let lists = [
        ("tools/list", json!({}), "openclaw_call"),
        ("prompts/get", json!({ "name": "fault-analysis" }), "kb_search"),
    ];
    for (method, params, expected) in lists {
        let request = Request::new(method, params);
        let [floor, time] = medians(21, |way| {
            seconds(|| _ = [&mut bare, &mut stdio][way].ask(&request, ["id", expected][way]))
        });
        row(&[&format!("`{method}`"), &against(time, floor), "", ""]);
    }
    hooks(&pipe, &creel, port);
    commands(&pipe, &creel);
}

fn hooks(pipe: &Subject, creel: &Subject, port: u16) {
    let credential =
        std::fs::read_to_string(creel.home.path().join("openclaw-credential")).unwrap();
    let (mut plugin, mut bare) = (Http::connect(port, &credential), pipe.start());
    let with = |mut event: Value, more: &Value| {
        event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        event
    };
    let result = |text: String| {
        (
            json!({ "event": "result", "tool": "read", "texts": [text] }),
            json!({ "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {}, "tool_response": { "stdout": text } }),
        )
    };
    let events = [
        (
            "before a prompt",
            (
                json!({ "event": "prompt", "prompt": "Is the pump well?" }),
                json!({ "hook_event_name": "UserPromptSubmit", "prompt": "Is the pump well?" }),
            ),
        ),
        (
            "before a tool call",
            (
                json!({ "event": "call", "tool": "exec", "arguments": { "command": "ls" } }),
                json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": "ls" } }),
            ),
        ),
        ("after it, 1 KB", result(source_code(1000))),
        ("after it, 1 MB", result(source_code(1_000_000))),
    ];
    table("The hooks, and the same ratio", &["", "OpenClaw's, over HTTP", "`creel hook`"]);
    for (name, (openclaw, claude)) in events {
        let openclaw =
            with(json!({ "who": { "agent": "main", "sessionKey": "agent:main:main" } }), &openclaw);
        let claude = with(json!({ "session_id": "a" }), &claude);
        let (request, body) = (Request::new("hook", openclaw.clone()), openclaw.to_string());
        let [floor, posted, launch, command] = medians(21, |way| {
            seconds(|| match way {
                0 => _ = bare.ask(&request, "id"),
                1 => {
                    plugin.send("/hooks/openclaw", "", &body);
                    assert!(!plugin.receive("{").contains("UNAVAILABLE"));
                }
                _ => [pipe, creel][way - 2].finish(&["hook", "claude-code"], &claude, ""),
            })
        });
        row(&[name, &against(posted, floor), &against(command, launch)]);
    }
}

fn commands(pipe: &Subject, creel: &Subject) {
    creel.start().pipeline(&Request::call("echo", json!({ "text": "a" })), "result", 100_000);
    let launch = typical(11, || pipe.finish(&[], &Value::Null, ""));
    table("Other commands, and their ratio to launching the bare pipe", &["", "time"]);
    for (words, note, expected) in [
        ("tools", "", "echo"),
        ("policy explain openclaw_cron_list", "", "allow"),
        ("token --profile read-only", "", "."),
        ("call plant_status", "", "readings"),
        ("audit --summary", ", over 100,000 records", "echo"),
        ("audit --verdict deny", ", over 100,000 records", "openclaw_call"),
    ] {
        let arguments: Vec<_> = words.split(' ').collect();
        let time = typical(5, || creel.finish(&arguments, &Value::Null, expected));
        row(&[&format!("`creel {words}`{note}"), &against(time, launch)]);
    }
}
