//! Tool calls over HTTP, as the bytes that a client sends and gets.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{Era, Home, Web, eventually};

const ROGUE: &str = "components.rogue.source = \"rogue.wasm\"\n";
const VERSION: &str = "2025-11-25";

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

fn stateless(tool: &str) -> [(&str, &str); 3] {
    [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", tool)]
}

#[test]
fn every_kind_of_client_gets_one_json_body_if_nothing_comes_before_it() {
    let web = Web::start(&Home::with(ROGUE), &["--mock", "--no-auth"]);
    let [plain, asking] =
        [json!({}), json!({ "elicitation": {} })].map(|it| open_session(&web, &it));
    for (era, headers) in [
        (Era::Sessions, &headers(&plain)[..]),
        (Era::Sessions, &headers(&asking)),
        (Era::Sessions, &headers(&asking)[..1]),
        (Era::Stateless, &stateless("remember")),
    ] {
        let mut request = call(era, "remember", json!({}));
        for wants_progress in [false, true] {
            if wants_progress {
                request["params"]["_meta"]["progressToken"] = 1.into();
            }
            let response = web.post(headers, &request);
            assert_eq!(response.headers["content-type"], "application/json", "{request}");
            assert!(response.body.contains("content"), "{}", response.body);
        }
    }
}

#[test]
fn a_call_with_a_wrong_header_is_refused_and_does_not_run() {
    let home = Home::with(ROGUE);
    let web = Web::start(&home, &["--mock", "--no-auth"]);
    let (session, stateless) = (open_session(&web, &json!({})), stateless("remember"));
    for (era, sound) in [(Era::Sessions, &headers(&session)[..]), (Era::Stateless, &stateless)] {
        assert_eq!(web.post(sound, &call(era, "remember", json!({}))).status, 200);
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
    let misnamed = web.post(&stateless, &call(Era::Stateless, "openclaw_cron_status", json!({})));
    let listed =
        web.post(&headers(&session), &json!(["2.0", "tools/call", 5, { "name": "remember" }]));
    assert_eq!([misnamed.status, listed.status], [400, 400]);
    assert_eq!(home.audit("call").len(), 2);
}

#[test]
fn a_call_is_cancelled_by_its_notice_or_by_hanging_up_and_is_recorded() {
    let home = Home::with(ROGUE);
    let web = Web::start(&home, &["--mock", "--no-auth"]);
    let session = open_session(&web, &json!({}));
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
