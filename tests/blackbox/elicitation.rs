//! A component's questions for the user.

use serde_json::{Value, json};

use crate::capabilities::granting;
use crate::support::{Client, Era, Home, Reply, Site, Web, assert_has, fake_token};

const DIRS: &str = "dirs = { notes = 'notes', out = { path = 'out', writable = true } }";

fn ask(keys: &[&str]) -> Value {
    json!({ "ask": [keys, "Which word?"] })
}

fn write() -> Value {
    json!({ "append": ["out", "log", "x"] })
}

fn call(steps: Value) -> Value {
    json!({ "name": "change", "arguments": { "steps": steps } })
}

fn saying(word: impl Into<Value>) -> Value {
    json!({ "action": "accept", "content": { "word": word.into() } })
}

/// The call again, with the state that `asked` holds and these responses.
fn repeat(call: &Value, asked: &Reply, responses: Value) -> Value {
    let mut repeat = call.clone();
    repeat["requestState"] = asked.0["result"]["requestState"].clone();
    repeat["inputResponses"] = responses;
    repeat
}

fn start(home: &Home, era: Era) -> Client {
    Client::start(home.command(&["--mock"]), era, true)
}

/// Makes a call, and gives these replies in order. Returns the result and what was asked.
#[track_caller]
fn converse(client: &mut Client, call: &Value, replies: &[Value]) -> (Reply, Vec<String>) {
    let (mut replies, mut asked) = (replies.iter(), Vec::new());
    let mut answer = |request: &Value| {
        asked.push(request["params"]["message"].as_str().unwrap().to_owned());
        replies.next().expect("it asks no more than this").clone()
    };
    client.send("tools/call", call.clone());
    loop {
        let message = Reply(client.receive(|message| !message["id"].is_null()));
        if message.0["method"] == "elicitation/create" {
            let response =
                json!({ "jsonrpc": "2.0", "id": message.0["id"], "result": answer(&message.0) });
            client.write_line(response.to_string());
        } else if let Some(requests) = message.0["result"]["inputRequests"].as_object() {
            let responses = requests.iter().map(|(key, request)| (key.clone(), answer(request)));
            client.send("tools/call", repeat(call, &message, Value::Object(responses.collect())));
        } else {
            return (message, asked);
        }
    }
}

#[test]
fn several_questions_over_several_rounds_end_in_one_write() {
    for era in Era::BOTH {
        let home = granting(DIRS);
        let call = call(json!([ask(&["a", "b"]), ask(&["c"]), write()]));
        let replies = [saying("one"), json!({ "action": "decline" }), saying(3), saying("three")];
        let (result, asked) = converse(&mut start(&home, era), &call, &replies);
        assert_eq!(result.json(), json!([["one", null], ["three"], null]));
        assert_eq!((asked.len(), home.read("out/log")), (4, "x".into()));
        let codes: Value = home.audit("call").iter().map(|record| record["code"].clone()).collect();
        assert_eq!(codes, json!(["INPUT_REQUIRED", "INPUT_REQUIRED", "INPUT_REQUIRED", null]));
    }
}

#[test]
fn a_tool_that_has_changed_anything_cannot_ask() {
    let site = Site::start(|_| Site::response(200, "", ""));
    let sql = "sql.main = { path = 'main.db', writable = true }";
    let home = granting(&format!("{DIRS}\n{sql}\nhttp = ['{}']\ngateway = ['*']", site.origin));
    let mut client = start(&home, Era::Stateless);
    for change in [
        write(),
        json!({ "raw-create": "raw" }),
        json!({ "raw-http": ["POST", site.port] }),
        json!({ "execute": ["main", "CREATE TABLE t (a)", []] }),
    ] {
        let refused = client.request("tools/call", call(json!([change, ask(&["a"])])));
        assert_has(refused.text(), &["COMPONENT_FAILED", "already changed"]);
    }
    let reads = json!([{ "list": "out" }, { "raw-http": ["GET", site.port] }, { "gateway": "cron.list" }, ask(&["a"])]);
    assert_eq!(converse(&mut client, &call(reads), &[saying("one")]).0.code(), "OK");
}

#[test]
fn a_request_for_approval_never_repeats_a_write_to_a_file() {
    let rule = "[profiles.operator]\npolicy.rules = [{ methods = ['cron.list'], action = 'ask' }]";
    let home = granting(&format!("{DIRS}\ngateway = ['*']\n{rule}"));
    let call = call(json!([write(), { "gateway": "cron.list" }]));
    assert_eq!(converse(&mut start(&home, Era::Stateless), &call, &[]).0.code(), "POLICY_DENIED");
}

#[test]
fn an_approval_and_a_question_are_each_asked_once_in_either_order() {
    let yes = json!({ "action": "accept" });
    for (rule, replies) in [
        ("tools = ['change']", [yes.clone(), saying("one")]),
        ("methods = ['cron.list']", [saying("one"), yes]),
    ] {
        for era in Era::BOTH {
            let profile =
                format!("[profiles.operator]\npolicy.rules = [{{ {rule}, action = 'ask' }}]");
            let home = granting(&format!("{DIRS}\ngateway = ['*']\n{profile}"));
            let call = call(json!([ask(&["a"]), { "gateway": "cron.list" }, write()]));
            let (result, asked) = converse(&mut start(&home, era), &call, &replies);
            assert_eq!((result.code(), asked.len(), home.read("out/log")), ("OK", 2, "x".into()));
        }
    }
}

#[test]
fn a_state_opens_once_unchanged_and_for_its_own_call() {
    let home = granting(DIRS);
    let mut client = start(&home, Era::Stateless);
    let (first, answer) = (call(json!([ask(&["a"]), write()])), json!({ "a": saying("one") }));
    let asked = client.request("tools/call", first.clone());
    let mut last = repeat(&first, &asked, answer.clone());
    assert_eq!(client.request("tools/call", last.clone()).code(), "OK");
    assert_has(
        client.request("tools/call", last.clone()).0["error"].to_string(),
        &["has been used"],
    );
    last["requestState"] =
        last["requestState"].as_str().unwrap().replace('A', "B").replace('a', "b").into();
    assert_has(client.request("tools/call", last).0["error"].to_string(), &["has been changed"]);

    let asked = client.request("tools/call", first);
    let other = repeat(&call(json!([ask(&["a"]), write(), write()])), &asked, answer);
    assert_has(client.request("tools/call", other).text(), &["PARAM_INVALID", "another call"]);
    assert_eq!(home.read("out/log"), "x");
}

#[test]
fn a_state_does_not_open_for_another_caller() {
    let home = granting(DIRS);
    let [own, other] = ["one", "two"]
        .map(|task| format!("Bearer {}", home.token(&["--profile", "operator", "--task", task])));
    let web = Web::start(&home, &[]);
    let send = |bearer: &str, params: Value| {
        let headers = [
            ("authorization", bearer),
            ("mcp-protocol-version", "2026-07-28"),
            ("mcp-method", "tools/call"),
            ("mcp-name", "change"),
        ];
        web.post(
            &headers,
            &Era::Stateless.request(1, "tools/call", params, &json!({ "elicitation": {} })),
        )
        .reply()
    };
    let first = call(json!([ask(&["a"])]));
    let last = repeat(&first, &send(&own, first.clone()), json!({ "a": saying("one") }));
    assert_has(send(&other, last.clone()).0["error"].to_string(), &["another caller's"]);
    assert_eq!(send(&own, last).code(), "OK");
}

#[test]
fn a_question_is_redacted_and_an_answer_does_not_carry_over_to_other_words() {
    let home = granting(DIRS);
    home.write("notes/q", format!("Use {}?", fake_token()));
    let mut client = start(&home, Era::Stateless);
    let call = call(json!([{ "ask-about": ["notes", "q"] }]));
    let message = |asked: &Reply| {
        asked.0["result"]["inputRequests"]["about"]["params"]["message"].to_string()
    };
    let asked = client.request("tools/call", call.clone());
    assert_has(message(&asked), &["Use [REDACTED:"]);
    home.write("notes/q", "Delete everything?");
    let again =
        client.request("tools/call", repeat(&call, &asked, json!({ "about": saying("yes") })));
    assert_has(message(&again), &["Delete everything?"]);
}

#[test]
fn a_tool_is_told_when_nobody_can_be_asked_and_answers_that_never_fit_end_the_call() {
    let home = granting(DIRS);
    let call = call(json!([ask(&["a"])]));
    assert_has(
        home.call("change", call["arguments"].clone()).stdout,
        &["UNAVAILABLE", "cannot ask"],
    );
    for era in Era::BOTH {
        let mut mute = Client::start(home.command(&[]), era, false);
        assert_has(mute.request("tools/call", call.clone()).text(), &["UNAVAILABLE", "cannot ask"]);
        let (result, asked) = converse(&mut start(&home, era), &call, &vec![saying(0); 16]);
        assert_eq!((result.code(), asked.len()), ("LIMIT_EXCEEDED", 16));
    }
}
