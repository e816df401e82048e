//! Clients that never read, or stop half-way.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::*;
use crate::support::{assert_has, eventually};

fn spawn(home: &Home) -> Child {
    let mut command = home.command(&[]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn wait_until_idle(process: &Child) {
    let times = || {
        let stat = fs::read_to_string(format!("/proc/{}/stat", process.id())).unwrap();
        let fields: Vec<_> = stat.rsplit(") ").next().unwrap().split(' ').collect();
        (fields[0] == "S").then(|| fields[11..13].concat())
    };
    eventually(|| {
        let before = times()?;
        thread::sleep(Duration::from_millis(300));
        (times()? == before).then_some(())
    });
}

#[test]
fn on_stdio_unread_answers_pause_the_server_and_none_is_lost() {
    let home = home_with("");
    let echo = call(0, "echo", json!({ "text": "x".repeat(50_000) }));
    let list = Era::Stateless.request(0, "tools/list", json!({}), &json!({})).to_string();
    for (request, all) in [(echo, 3000), (list, 1500)] {
        let mut server = spawn(&home);
        let (mut input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let mut answers = BufReader::new(output).lines();
        writeln!(input, "{request}").unwrap();
        answers.next();
        let before = peak(&server);
        let numbered = move |id| request.replacen(r#""id":0"#, &format!(r#""id":{id}"#), 1) + "\n";
        let writer = thread::spawn(move || {
            input.write_all((1..=all).map(numbered).collect::<String>().as_bytes()).map(|()| input)
        });
        wait_until_idle(&server);
        let grown = growth(before, &server);
        assert!(grown < 100, "{grown} MiB");
        let answers = answers.take(all).map(Result::unwrap);
        assert_eq!(answers.filter(|line| line.contains(r#""result":"#)).count(), all);
        drop(writer.join());
        assert!(server.wait().unwrap().success());
    }
}

#[test]
fn a_log_that_nobody_reads_does_not_stop_the_server() {
    let home = home_with("");
    let mut server = spawn(&home);
    let (mut input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
    let (sender, answers) = std::sync::mpsc::channel();
    thread::spawn(move || BufReader::new(output).lines().try_for_each(|line| sender.send(line)));
    for id in 0..40 {
        let noisy = call(id, "leak", json!({ "terces": "word ".repeat(1000) }));
        writeln!(input, "{noisy}").unwrap();
        answers.recv_timeout(HANG_TIMEOUT).unwrap().unwrap();
    }
    drop(input);
    assert!(server.wait().unwrap().success());
}

#[test]
fn half_a_line_before_the_end_of_input_gets_an_error() {
    let home = home_with("");
    let mut server = spawn(&home);
    let whole = call(1, "echo", json!({ "text": "whole" }));
    write!(server.stdin.take().unwrap(), "{whole}\n{}", &whole[..40]).unwrap();
    let output = server.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_has(String::from_utf8(output.stdout).unwrap(), &["whole", "not JSON"]);
}

#[test]
fn over_http_a_caller_whose_bodies_never_come_is_refused_alone_and_recovers() {
    let home = home_with("");
    let (web, [greedy, other]) = (Web::start(&home, &[]), two_tokens(&home));
    let echo = |token| web.call(token, "echo", json!({ "text": "served" }));
    let mut stalled: Vec<_> = (0..9).map(|_| begin_post(&web, &greedy, "echo", 16 * MIB)).collect();
    let refusal = eventually(|| {
        stalled.push(begin_post(&web, &greedy, "echo", 300 << 10));
        stalled.push(begin_post(&web, &greedy, "echo", 100));
        Some(echo(&greedy)).filter(|response| response.status == 429)
    });
    assert_eq!(refusal.headers["retry-after"], "1");
    assert_eq!(echo(&other).reply().text(), "served");
    drop(stalled);
    eventually(|| (echo(&greedy).status == 200).then_some(()));
}

#[test]
fn a_request_of_no_stated_length_counts_for_its_size_once_it_has_arrived() {
    let home = home_with("");
    let (web, bearer) = (Web::start(&home, &[]), home.token(&["--bearer"]));
    let body = call(1, "misbehave_writing", json!({ "how": "sleep" }));
    let sleep = |number| {
        let mut stream =
            send_head(&web, &bearer, "misbehave_writing", "transfer-encoding: chunked");
        write!(stream, "{:x}\r\n{body}\r\n0\r\n\r\n", body.len()).unwrap();
        eventually(|| (home.audit("intent").len() == number).then_some(()));
        stream
    };
    let _asleep: Vec<_> = (1..=12).map(sleep).collect();
    assert!(home.audit("call").is_empty());
}

#[test]
fn a_head_past_its_bound_is_refused() {
    let home = home_with("");
    let web = Web::start(&home, &[]);
    assert_has(status_line(&begin_post(&web, &"x".repeat(65 << 10), "echo", 0)), &["431"]);
}

#[test]
fn strangers_who_send_half_a_request_cannot_use_up_the_descriptors() {
    let home = home_with("");
    let web = Web::listen(home.shell("ulimit -n 128; exec creel --http --http-port=0"));
    let stall = |_| {
        let mut stream = connect(&web);
        stream.write_all(b"POST /mcp HTTP/1.1\r\nhost: loc").unwrap();
        stream
    };
    let mut stalled: Vec<_> = (0..200).map(stall).collect();
    let keys: Value = home.read("keys.json").parse().unwrap();
    let write = web.call(keys["httpBearer"].as_str().unwrap(), "count", json!({ "to": 1 }));
    assert_eq!(write.reply().code(), "OK");
    let closed = stalled[0].read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(closed, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)));
}
