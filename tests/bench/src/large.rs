//! Large results, which Creel redacts and ACT does not.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

use crate::chart;
use crate::report::{at_most, medians, ms, row, seconds, table};
use crate::server::Request;
use crate::subject::Subject;

const MEGABYTE: usize = 1_000_000;
const CONFIG: &str =
    "policy.defaults.max-result = \"32MiB\"\ncomponents.echo.limits.memory = \"256MiB\"";

/// About `bytes` of text, as JSON carries it, made of `piece(0)`, `piece(1)` and so on. It begins
/// with a token, whose mask shows that redaction was on.
fn text(bytes: usize, piece: impl Fn(usize) -> String) -> Request {
    let mut text = ["gh", "p_", &"A1b2C3d4E5f6".repeat(3), " \n"].concat();
    let mut size = 0;
    for piece in (0..).map(piece) {
        size += json!(piece).to_string().len() - 2;
        if size > bytes {
            break;
        }
        text += &piece;
    }
    Request::call("echo", json!({ "text": text }))
}

fn log_line(n: usize) -> String {
    let id = (n as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let line = json!({ "time": 1_798_000_000_000 + n, "level": "info", "runId": format!("{id:016x}"), "sessionKey": "agent:main:main",
        "message": format!("The job finished after {} ms and its summary was delivered to the channel.", id % 9000), "totalTokens": id % 4096 });
    format!("{line}\n")
}

fn sentence(n: usize) -> String {
    format!(
        "On day {n} the agent read its notes, checked each job, and wrote to the team about what had changed.\n"
    )
}

/// A module that handles logins, and so has a telling name on most lines.
fn function(n: usize) -> String {
    format!(
        r#"def refresh_{n}(session, user: str, password: str | None = None) -> Token:
    """Sign in again, and keep the token until it expires."""
    token = session.cache.get(user)
    if token is None or token.expires_at < time.time() + {n}:
        reply = session.post("/login", json={{"user": user, "password": password}})
        token = Token(reply.json()["access_token"], scopes=sorted(session.scopes))
    for attempt in range(session.retries):
        logger.debug("attempt %d of %d for %s", attempt, session.retries, user)
    return token

"#
    )
}

/// The lines of Creel's own host.
fn sources(path: PathBuf) -> Vec<String> {
    match std::fs::read_dir(&path) {
        Ok(entries) => {
            let paths = BTreeSet::from_iter(entries.map(|entry| entry.unwrap().path()));
            paths.into_iter().flat_map(sources).collect()
        }
        Err(_) if path.extension().is_some_and(|it| it == "rs") => {
            std::fs::read_to_string(path).unwrap().split_inclusive('\n').map(String::from).collect()
        }
        Err(_) => Vec::new(),
    }
}

pub fn run() {
    let lines = sources("host/src".into());
    let mut servers = [Subject::act(), Subject::creel_echo(CONFIG)]
        .map(Subject::warmed)
        .map(|subject| (subject.start(), subject));
    table(
        "A 1 MB argument and result",
        &["", "ACT, not redacted", "Creel, redacted", "Creel ÷ ACT"],
    );
    for (name, request) in [
        ("log lines", text(MEGABYTE, log_line)),
        ("prose", text(MEGABYTE, sentence)),
        ("source code", text(MEGABYTE, |n| lines[n % lines.len()].clone())),
        ("source code that is all logins", text(MEGABYTE, function)),
    ] {
        let [act, creel] = medians(31, |subject| {
            seconds(|| _ = servers[subject].0.ask(&request, ["p_A1b2", "[REDACTED:"][subject]))
        });
        chart::add(&format!("1 MB of {name}"), act / creel, 2.0);
        row(&[name, &ms(act), &ms(creel), &at_most(creel / act, 0.5)]);
    }

    table("Ten times the size, through Creel", &["text", "1 MB", "10 MB", "10 MB ÷ 1 MB"]);
    let texts: [(&str, &dyn Fn(usize) -> String); 6] = [
        ("log lines", &log_line),
        ("near misses of token prefixes", &|_| "sk- xoxb- eyJ AKIA glpat- ".into()),
        ("sensitive names without values", &|_| "password= token: secret\" ".into()),
        ("a secret on every line", &|n| format!("password=hunter{n}x\n")),
        ("key blocks that never end", &|_| ["-----BEGIN PRIVATE", " KEY----- "].concat()),
        ("nesting and backslashes", &|_| "[{\"a\\\\\\\":".into()),
    ];
    for (name, piece) in texts {
        let requests = [text(MEGABYTE, piece), text(10 * MEGABYTE, piece)];
        let [small, large] =
            medians(7, |size| seconds(|| _ = servers[1].0.ask(&requests[size], "[REDACTED:")));
        row(&[name, &ms(small), &ms(large), &at_most(large / small, 12.0)]);
    }
}
