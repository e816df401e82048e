//! Arguments and the stdio transport.

use serde_json::{Value, json};

use crate::support::{Client, Era, Home, assert_has};

const PACKS: &str =
    "components.echo.source = \"echo.wasm\"\ncomponents.rogue.source = \"rogue.wasm\"\n";

#[test]
fn both_eras_list_and_call() {
    let home = Home::with(PACKS);
    for era in Era::BOTH {
        let mut client = Client::start(home.command(&[]), era, false);
        assert!(client.tools().contains(&"echo".into()));
        assert_eq!(client.call("echo", json!({ "text": "龙虾\n" })).text(), "龙虾\n");
        assert!(client.hello["instructions"].is_string(), "{}", client.hello);
        client.finish();
    }
}

#[test]
fn strings_become_what_they_spell_before_the_policy_sees_them() {
    let home = Home::with(&format!(
        "{PACKS}profiles.operator.policy.rules = [{{ tools = [\"sensor.read\"], clamp.limit = 3 }}]"
    ));
    let mut client = home.serve(&[]);
    let reply = client.call(
        "sensor_read",
        json!({ "limit": "5", "job": "{\"a\":1}", "name": "007", "deviceId": null }),
    );
    assert_eq!(reply.json(), json!({ "limit": 3, "job": { "a": 1 }, "name": "007" }));
    assert_has(reply.block(1), &["limit"]);
    assert_has(
        client.call("sensor_read", json!({ "limit": "5x" })).text(),
        &["PARAM_INVALID", "`limit`", "integer"],
    );
    assert_has(client.call("echo", json!({})).text(), &["PARAM_INVALID", "text", "required"]);
}

#[test]
fn a_bad_line_gets_an_error_and_the_session_goes_on() {
    let home = Home::new();
    let mut client = home.serve(&[]);
    let too_long = format!(r#"{{"id":105,"params":"{}"}}"#, "x".repeat(17 << 20));
    let too_deep = format!(
        r#"{{"jsonrpc":"2.0","id":106,"method":"tools/call","params":{}}}"#,
        "[".repeat(100_000)
    );
    for (line, id, code) in [
        (b"not json".as_slice(), Value::Null, -32700),
        (b"\xff\xfe", Value::Null, -32700),
        (br#"{"jsonrpc":"2.0","id":101,"method":"tools/li"#, json!(101), -32700),
        (br#"{"jsonrpc":"2.0","id":102,"method":"tools/call","params":null}"#, json!(102), -32602),
        (br#"{"jsonrpc":"2.0","id":103,"method":"no/such"}"#, json!(103), -32601),
        (
            br#"{"jsonrpc":"2.0","id":"104","method":"tools/call","params":{"arguments":{}}}"#,
            json!("104"),
            -32602,
        ),
        (too_long.as_bytes(), json!(105), -32600),
        (too_deep.as_bytes(), json!(106), -32700),
        (br#"{"id":107}"#, json!(107), -32600),
        (b"[]", Value::Null, -32600),
    ] {
        client.write_line(line);
        let answer = client.receive(|_| true);
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)), "{answer}");
        assert!(!client.tools().is_empty());
    }
    client.write_line(
        "\r\n\u{feff}{\"jsonrpc\":\"2.0\",\"id\":108,\"method\":\"tools/list\",\"params\":null}\r",
    );
    assert!(!client.reply(108).tool_names().is_empty());
}

#[test]
fn a_file_for_input_and_for_output_works_too() {
    let home = Home::with(PACKS);
    home.run(&["tools"]);
    let call = Era::Stateless.request(
        1,
        "tools/call",
        json!({ "name": "echo", "arguments": { "text": "filed" } }),
        &json!({}),
    );
    home.write("in", call.to_string());
    let (input, output) = (
        std::fs::File::open(home.path("in")).unwrap(),
        std::fs::File::create(home.path("out")).unwrap(),
    );
    assert!(home.command(&[]).stdin(input).stdout(output).output().unwrap().status.success());
    assert_has(home.read("out"), &["filed"]);
}

#[test]
fn thousands_of_pipelined_calls_each_get_their_own_answer() {
    let home = Home::with(&format!("{PACKS}policy.defaults.rate = \"off\""));
    let mut client = home.serve(&[]);
    let calls: Vec<_> = (0..2000)
        .map(|n| (n.to_string(), client.begin_call("echo", json!({ "text": n.to_string() }))))
        .collect();
    assert!(calls.into_iter().all(|(text, id)| client.reply(id).text() == text));
    assert_eq!(home.audit("call").len(), 2000);
}
