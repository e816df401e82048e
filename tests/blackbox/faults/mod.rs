//! Long runs, peers that misbehave, a full disk and sudden death. These read `/proc`.

mod clients;
mod fairness;
mod files;
mod gateway;
mod input;
mod soak;
mod storage;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Child;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use serde_json::{Value, json};

use crate::support::{Era, HANG_TIMEOUT, Home, Web};

const MIB: usize = 1 << 20;

/// A home with the echo and the rogue, and no rate limit. `more` is further top-level keys.
fn home_with(more: &str) -> Home {
    let guests = "components.echo.source = \"echo.wasm\"\ncomponents.rogue.source = \"rogue.wasm\"";
    let home = Home::with(&format!("{guests}\npolicy.defaults.rate = \"off\"\n{more}"));
    // Compiling is done with, so that its memory is not counted.
    assert_eq!(home.run(&["tools"]).code, 0);
    home
}

fn status(process: &Child, field: &str) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    line.unwrap().trim().trim_end_matches(" kB").parse().unwrap()
}

/// The most bytes that it has ever had resident.
fn peak(process: &Child) -> usize {
    status(process, "VmHWM") << 10
}

/// How far the peak has risen, in MiB.
fn growth(before: usize, process: &Child) -> usize {
    peak(process).saturating_sub(before) / MIB
}

/// Sets a soft limit of a running process. `None` lifts it.
fn limit(process: &Child, resource: Resource, current: Option<u64>) {
    let maximum = getrlimit(resource).maximum;
    let limit = Rlimit { current: current.or(maximum), maximum };
    prlimit(Some(Pid::from_child(process)), resource, limit).unwrap();
}

fn call(id: u64, tool: &str, arguments: Value) -> String {
    let params = json!({ "name": tool, "arguments": arguments });
    Era::Stateless.request(id, "tools/call", params, &json!({})).to_string()
}

fn connect(web: &Web) -> TcpStream {
    let stream = TcpStream::connect(web.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(HANG_TIMEOUT)).unwrap();
    stream
}

/// Sends the head of a call whose body is to have `length` bytes.
fn begin_post(web: &Web, bearer: &str, tool: &str, length: usize) -> TcpStream {
    send_head(web, bearer, tool, &format!("content-length: {length}"))
}

fn send_head(web: &Web, bearer: &str, tool: &str, framing: &str) -> TcpStream {
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {bearer}\r\n\
         accept: application/json, text/event-stream\r\ncontent-type: application/json\r\n\
         mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n\
         {framing}\r\n\r\n"
    );
    let mut stream = connect(web);
    stream.write_all(head.as_bytes()).unwrap();
    stream
}

/// Sends a call, and leaves its answer unread.
fn post(web: &Web, bearer: &str, tool: &str, arguments: Value) -> TcpStream {
    let body = call(1, tool, arguments);
    let mut stream = begin_post(web, bearer, tool, body.len());
    stream.write_all(body.as_bytes()).unwrap();
    stream
}

fn status_line(stream: &TcpStream) -> String {
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

fn two_tokens(home: &Home) -> [String; 2] {
    ["one", "two"].map(|agent| home.token(&["--profile", "operator", "--agent", agent]))
}
