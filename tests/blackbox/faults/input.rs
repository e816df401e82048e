//! Input past a limit is refused in little memory, and within the limits memory follows the size.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use super::*;
use crate::support::{Ran, assert_has};

/// A call of the echo whose `text` is this JSON.
fn echo_of(json: &str) -> String {
    call(7, "echo", json!({ "text": "§" })).replace("\"§\"", json)
}

fn too_many_values() -> String {
    echo_of(&format!("[{}0]", "0,".repeat(4 * MIB)))
}

fn too_deep() -> String {
    echo_of(&format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)))
}

#[test]
fn on_stdio_a_message_too_long_too_deep_or_too_crowded_is_refused_in_little_memory() {
    let home = home_with("");
    let mut client = home.serve(&[]);
    client.call("echo", json!({ "text": "warm" }));
    let before = peak(&client.child);
    for (line, cause) in [
        (echo_of(&format!("\"{}\"", "x".repeat(160 * MIB))), "at most 16 MiB"),
        (too_many_values(), "at most 500000 JSON values"),
        (too_deep(), "recursion limit"),
    ] {
        client.write_line(line);
        assert_has(client.reply(7).0["error"]["message"].as_str().unwrap(), &[cause]);
    }
    let grown = growth(before, &client.child);
    assert!(grown < 48, "{grown} MiB");
    assert_eq!(client.call("echo", json!({ "text": "served" })).text(), "served");
}

#[test]
fn over_http_the_same_holds_and_a_stated_length_is_refused_unread() {
    let home = home_with("");
    let (web, bearer) = (Web::start(&home, &[]), home.token(&["--bearer"]));
    web.call(&bearer, "echo", json!({ "text": "warm" }));
    let before = peak(&web.server);
    assert_has(status_line(&begin_post(&web, &bearer, "echo", 160 * MIB)), &["413"]);
    for (body, status) in [(too_many_values(), " 413"), (too_deep(), " 4")] {
        let mut stream = begin_post(&web, &bearer, "echo", body.len());
        stream.write_all(body.as_bytes()).unwrap();
        assert_has(status_line(&stream), &[status]);
    }
    let grown = growth(before, &web.server);
    assert!(grown < 48, "{grown} MiB");
}

#[test]
fn a_command_stops_reading_input_that_never_ends() {
    let home = home_with("");
    for (arguments, code) in [(&["call", "echo", "-"][..], 1), (&["hook", "claude-code"], 2)] {
        let mut command = home.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        limit(&process, Resource::Data, Some(512 << 20));
        let (mut input, spaces) = (process.stdin.take().unwrap(), vec![b' '; MIB]);
        while input.write_all(&spaces).is_ok() {}
        let ran = Ran::from(process.wait_with_output().unwrap());
        assert_has(&ran.stderr, &["at most 128 MiB"]);
        assert_eq!(ran.code, code);
    }
}

#[test]
fn memory_grows_no_faster_than_the_message() {
    let home = home_with("");
    let [usual, tenfold] = [MIB, 10 * MIB].map(|size| {
        let mut client = home.serve(&[]);
        client.call("echo", json!({ "text": "warm" }));
        let before = peak(&client.child);
        assert_eq!(client.call("echo", json!({ "text": "word ".repeat(size / 5) })).code(), "OK");
        growth(before, &client.child)
    });
    assert!(usual <= 12 && tenfold <= 120, "{usual} and {tenfold} MiB");
}
