//! Plain calls over HTTP, which skip rmcp's transport and must behave as if they did not.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{Era, Home, Web, eventually};

const ROGUE: &str = "components.rogue.source = \"rogue.wasm\"\n";
const VERSION: &str = "2025-11-25";

/// Any header that the shortcut does not expect sends a request the long way.
const LONG_WAY: (&str, &str) = ("last-event-id", "0");

fn open_session(web: &Web, capabilities: &Value) -> String {
    let greeting = Era::greeting(VERSION, capabilities);
    let greeted = web.post(&[], &Era::Sessions.request(0, "initialize", greeting, &json!({})));
    let id = greeted.headers["mcp-session-id"].to_str().unwrap().to_owned();
    web.post(&headers(&id), &json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    id
}

fn headers(session: &str) -> [(&str, &str); 2] {
    [("mcp-session-id", session), ("mcp-protocol-version", VERSION)]
}

fn call(era: Era, tool: &str, arguments: Value) -> Value {
    era.request(1, "tools/call", json!({ "name": tool, "arguments": arguments }), &json!({}))
}

/// Opens a session, and waits until its calls take the shortcut.
fn quiet_session(web: &Web) -> String {
    let (session, probe) =
        (open_session(web, &json!({})), call(Era::Sessions, "remember", json!({})));
    let is_short =
        || web.post(&headers(&session), &probe).headers["content-type"] == "application/json";
    eventually(|| is_short().then_some(()));
    session
}

#[test]
fn results_and_failures_are_the_same_either_way() {
    let web = Web::start(&Home::with(ROGUE), &["--mock", "--no-auth"]);
    let session = quiet_session(&web);
    for (tool, arguments) in
        [("openclaw_cron_status", json!({})), ("openclaw_cron_run", json!({ "id": [] }))]
    {
        let stateless = [
            ("mcp-protocol-version", "2026-07-28"),
            ("mcp-method", "tools/call"),
            ("mcp-name", tool),
        ];
        for (era, headers) in
            [(Era::Sessions, &headers(&session)[..]), (Era::Stateless, &stateless)]
        {
            let request = call(era, tool, arguments.clone());
            let long = web.post(&[headers, &[LONG_WAY]].concat(), &request);
            assert_eq!(web.post(headers, &request).reply().0, long.reply().0);
        }
    }
}

#[test]
fn a_call_with_a_wrong_header_is_refused_and_does_not_run() {
    let home = Home::with(ROGUE);
    let web = Web::start(&home, &["--mock", "--no-auth"]);
    let session = quiet_session(&web);
    let before = home.audit("call").len();
    let stateless = [
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "remember"),
    ];
    for (era, sound) in [(Era::Sessions, &headers(&session)[..]), (Era::Stateless, &stateless)] {
        let mut wrong = vec![
            [sound, &[("host", "other.test")]].concat(),
            [sound, &[("origin", "https://other.test")]].concat(),
        ];
        for (at, header) in sound.iter().enumerate() {
            wrong.push([sound, &[*header]].concat());
            wrong.push([&sound[..at], &[(header.0, "other")], &sound[at + 1..]].concat());
        }
        for headers in wrong {
            let status = web.post(&headers, &call(era, "remember", json!({}))).status;
            assert!((400..500).contains(&status), "{status} for {headers:?}");
        }
    }
    assert_eq!(home.audit("call").len(), before);
}

#[test]
fn a_client_that_can_be_asked_keeps_its_stream() {
    let web = Web::start(&Home::with(ROGUE), &["--mock", "--no-auth"]);
    let session = open_session(&web, &json!({ "elicitation": {} }));
    quiet_session(&web);
    let response = web.post(&headers(&session), &call(Era::Sessions, "remember", json!({})));
    assert_eq!(response.headers["content-type"], "text/event-stream");
}

#[test]
fn a_call_is_cancelled_by_its_notice_or_by_hanging_up_and_is_recorded() {
    let home = Home::with(ROGUE);
    let web = Web::start(&home, &["--mock", "--no-auth"]);
    let session = quiet_session(&web);
    let sleep = |era| call(era, "misbehave_writing", json!({ "how": "sleep" }));
    let seen = |event, count| {
        let is_ours = |record: &&Value| {
            record["tool"] == "misbehave_writing"
                && (event == "intent" || record["code"] == "CANCELLED")
        };
        eventually(|| (home.audit(event).iter().filter(is_ours).count() == count).then_some(()));
    };
    std::thread::scope(|scope| {
        let in_flight = scope.spawn(|| web.post(&headers(&session), &sleep(Era::Sessions)).body);
        seen("intent", 1);
        let notice = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
        web.post(&headers(&session), &notice);
        assert_eq!(in_flight.join().unwrap(), "");
    });
    seen("call", 1);

    let (address, body) =
        (web.url.trim_start_matches("http://"), sleep(Era::Stateless).to_string());
    let mut connection = TcpStream::connect(address).unwrap();
    write!(
        connection,
        "POST /mcp HTTP/1.1\r\nhost: {address}\r\naccept: application/json, text/event-stream\r\n\
         content-type: application/json\r\nmcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\n\
         mcp-name: misbehave_writing\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    seen("intent", 2);
    drop(connection);
    seen("call", 2);
}
