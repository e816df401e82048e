//! The embedded memory beside a PowerContext server, each over its own usual transport.

use std::process::Command;

use serde_json::{Value, json};

use crate::http::{Http, free_port};
use crate::report::{at_least, at_most, median, medians, ms, row, seconds, table};
use crate::server::{Request, Server};
use crate::subject::{Subject, UNTHROTTLED, absolute};

const ENTRIES: usize = 1000;
const MANY_ENTRIES: usize = 100_000;
const MESSAGES: usize = 100_000;
const QUERIES: usize = 300;
const VOCABULARY: f64 = 20_000.0;

/// Each is timed in turn. Recall is given the last.
const KINDS: [&str; 3] =
    ["search, two common words", "search, one rare word", "search, a question"];

/// Store, each kind of search, and recall, in seconds; then peak memory in megabytes.
type Figures = (Vec<f64>, f64);

pub fn run() {
    let ((theirs, their_memory), (ours, our_memory)) = (power_context(), creel(0));
    let (many, memory_with_many) = creel(MANY_ENTRIES - ENTRIES);
    let columns = ["", "PowerContext 1.4.1", "Creel", "faster by", "Creel at 100,000", "faster by"];
    table("Memory at 1,000 entries, medians", &columns);
    for (n, name) in [&["store"][..], &KINDS, &["recall"]].concat().into_iter().enumerate() {
        let ratio = at_least(theirs[n] / ours[n], if n == 0 { 5.0 } else { 20.0 });
        let with_many = at_least(theirs[n] / many[n], 1.0);
        row(&[name, &ms(theirs[n]), &ms(ours[n]), &ratio, &ms(many[n]), &with_many]);
    }
    let (their_search, their_recall) = (theirs[3], theirs[4]);
    let [theirs, ours, many] =
        [their_memory, our_memory, memory_with_many].map(|it| format!("{it:.0} MB"));
    row(&["peak memory", &theirs, &ours, &at_least(their_memory / our_memory, 5.0), &many, ""]);
    let [search, recall] = with_history();
    table(
        "With 100,000 messages of history",
        &["", "PowerContext at 1,000 entries", "Creel", "faster by"],
    );
    for (name, theirs, ours) in
        [("search of `sessions`", their_search, search), ("recall", their_recall, recall)]
    {
        row(&[name, &ms(theirs), &ms(ours), &at_least(theirs / ours, 1.0)]);
    }
    hook_launch();
}

/// A made-up word of three syllables, for each rank of frequency.
fn word(rank: usize) -> String {
    let syllable = |n: usize| [b"bdfgklmnprtvz"[n % 13], b"aiou"[n / 13 % 4]].map(char::from);
    let scattered = rank * 7919 % (52 * 52 * 52);
    [scattered, scattered / 52, scattered / (52 * 52)].into_iter().flat_map(syllable).collect()
}

/// The ranks of an entry's words follow Zipf's law: the commonest is in half of all entries.
fn ranks(entry: usize) -> [usize; 10] {
    std::array::from_fn(|place| {
        let mut seed = (entry * 10 + place + 1) as u64;
        for _ in 0..3 {
            seed = (seed ^ seed >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
        VOCABULARY.powf((seed >> 11) as f64 / (1u64 << 53) as f64) as usize
    })
}

fn entry(n: usize) -> String {
    let words = ranks(n).map(word);
    format!(
        "The {} is in the {} for {}.",
        words[..3].join(" "),
        words[3..6].join(" "),
        words[6..].join(" ")
    )
}

fn query(kind: usize, n: usize) -> String {
    let ranks = ranks(n);
    match kind {
        0 => format!("{} {}", word(1 + n % 5), word(6 + n % 7)),
        1 => word(ranks.into_iter().max().unwrap()),
        _ => format!("What about the {} in {}?", ranks.map(word)[..3].join(" "), word(ranks[4])),
    }
}

fn time_each(count: usize, mut action: impl FnMut(&str), text: impl Fn(usize) -> String) -> f64 {
    median((0..count).map(text).map(|text| seconds(|| action(&text))).collect())
}

fn power_context() -> Figures {
    assert!(Command::new("tests/setup/powercontext.sh").status().unwrap().success());
    let (home, port) = (tempfile::tempdir_in(absolute("target")).unwrap(), free_port());
    let mut command = Command::new(absolute("target/tools/powercontext/bin/powercontext"));
    command.args(["server", "run", "--no-env-file", "--host=127.0.0.1", &format!("--port={port}")]);
    command.env_clear().env("HOME", home.path()).env("POWERCONTEXT_HOME", home.path());
    command.env("POWERCONTEXT_SERVER_LOGGING_ACCESS", "false");
    command.env("POWERCONTEXT_SERVER_TRACING_ENABLED", "false");
    let (server, mut http) = (Server::spawn(command), Http::connect(port, "none"));
    let scope = json!({ "title": "bench", "summary": "bench", "idempotency_key": "bench" });
    let scope =
        http.post("/v1/scopes", &scope, "scope_id").parse::<Value>().unwrap()["scope_id"].take();
    let mut post = |path: &str, mut body: Value| {
        body["scope_id"] = scope.clone();
        http.post(path, &body, "artifact_id");
    };

    let store = |text: &str| post("/v1/memory/remember", json!({ "kind": "fact", "text": text }));
    let mut times = vec![time_each(ENTRIES, store, entry)];
    for (kind, path) in [0, 1, 2]
        .map(|kind| (kind, "/v1/memory/search"))
        .into_iter()
        .chain([(2, "/v1/context/prepare")])
    {
        times.push(time_each(
            QUERIES,
            |text| post(path, json!({ "query": text })),
            |n| query(kind, n),
        ));
    }
    (times, server.peak_memory())
}

fn creel(imported: usize) -> Figures {
    let subject =
        Subject::creel(&format!("{UNTHROTTLED}agents.operator = \"operator\""), &[]).warmed();
    let lines: String = (ENTRIES..ENTRIES + imported)
        .map(|n| format!("{}\n", json!({ "text": entry(n) })))
        .collect();
    let arguments = json!({ "agent": "operator", "lines": lines });
    subject.finish(
        &["call", "memory_import", "-"],
        &arguments,
        &format!("\"imported\":{imported}"),
    );

    let mut server = subject.start();
    let mut call = |verb: &str, arguments: Value| {
        server.ask(
            &Request::call(&format!("powercontext_memory_{verb}"), arguments),
            "powercontext:",
        );
    };
    let mut times = vec![time_each(ENTRIES, |text| call("store", json!({ "text": text })), entry)];
    for kind in 0..KINDS.len() {
        times.push(time_each(
            QUERIES,
            |text| call("search", json!({ "query": text })),
            |n| query(kind, n),
        ));
    }

    let (recall, memory) = time_recall(&subject, "powercontext:", |n| query(2, n));
    times.push(recall);
    (times, server.peak_memory().max(memory))
}

/// A search of the history, and a recall from it and 1,000 entries. Two people exchange twenty
/// messages in each of five conversations a day.
fn with_history() -> [f64; 2] {
    let subject =
        Subject::creel(&format!("{UNTHROTTLED}agents.operator = \"operator\""), &[]).warmed();
    let message = |n: usize| {
        let (day, hour) = (n / 100, n / 20 % 5 * 4);
        let time = format!(
            "{}-{:02}-{:02}T{hour:02}:00:00Z",
            2020 + day / 336,
            day / 28 % 12 + 1,
            day % 28 + 1
        );
        let author = ["Noor", "Tomas"][n % 2];
        json!({ "kind": "message", "text": entry(ENTRIES + n), "time": time, "conversation": format!("c{}", n / 20), "author": author })
    };
    let entries = (0..ENTRIES).map(|n| json!({ "text": entry(n) }));
    let lines: String =
        entries.chain((0..MESSAGES).map(message)).map(|it| format!("{it}\n")).collect();
    let arguments = json!({ "agent": "operator", "lines": lines });
    subject.finish(
        &["call", "memory_import", "-"],
        &arguments,
        &format!("\"imported\":{}", ENTRIES + MESSAGES),
    );

    let question = |n: usize| query(2, ENTRIES + n * 331);
    let mut server = subject.start();
    let search = |text: &str| {
        let arguments = json!({ "query": text, "corpus": "sessions" });
        server.ask(&Request::call("powercontext_memory_search", arguments), "powercontext:m");
    };
    [time_each(QUERIES, search, question), time_recall(&subject, "powercontext:m", question).0]
}

/// Recall as OpenClaw's plugin asks for it, over HTTP, and that server's peak memory.
fn time_recall(subject: &Subject, expected: &str, prompt: impl Fn(usize) -> String) -> (f64, f64) {
    let (port, home) = (free_port(), subject.home.path());
    std::fs::create_dir(home.join(".openclaw")).unwrap();
    std::fs::write(home.join(".openclaw/openclaw.json"), "{}").unwrap();
    subject.finish(&["connect", "openclaw"], &Value::Null, "");
    let web = Server::spawn(subject.command(&["--http", &format!("--http-port={port}")]));
    let mut http =
        Http::connect(port, &std::fs::read_to_string(home.join("openclaw-credential")).unwrap());
    let who = json!({ "agent": "operator", "sessionKey": "agent:operator:main" });
    let recall = |prompt: &str| {
        http.post(
            "/hooks/openclaw",
            &json!({ "who": who, "event": "prompt", "prompt": prompt }),
            expected,
        );
    };
    (time_each(QUERIES, recall, prompt), web.peak_memory())
}

fn hook_launch() {
    let (pipe, creel) = (Subject::bare_pipe(), Subject::creel(UNTHROTTLED, &[]).warmed());
    let lines: String =
        (0..ENTRIES).map(|n| format!("{}\n", json!({ "text": entry(n) }))).collect();
    let agent = "operator";
    creel.finish(
        &["call", "memory_import", "-"],
        &json!({ "agent": agent, "lines": lines }),
        "imported",
    );
    let prompt =
        json!({ "hook_event_name": "UserPromptSubmit", "session_id": "a", "prompt": query(2, 0) });
    let call = json!({ "hook_event_name": "PreToolUse", "session_id": "a", "tool_name": "Bash", "tool_input": { "command": "ls" } });
    let runs =
        [(&pipe, &prompt, "prompt"), (&creel, &call, ""), (&creel, &prompt, "powercontext:")];
    let [pipe, call, prompt] = medians(41, |n| {
        let (subject, event, expected) = runs[n];
        seconds(|| subject.finish(&["hook", "claude-code"], event, expected))
    });
    table("`creel hook`, from launch to exit", &["", "time", "to the bare pipe"]);
    row(&["bare pipe", &ms(pipe), ""]);
    row(&["before a tool call", &ms(call), &at_most(call / pipe, 10.0)]);
    row(&["before a prompt: recall and capture", &ms(prompt), &at_most(prompt / pipe, 10.0)]);
}
