//! A server on stdio, driven with as little work as possible.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// How many calls are in flight when they are pipelined.
const WINDOW: usize = 64;
const BATCH: usize = 32;

pub struct Server {
    child: Child,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
    line: String,
    last_id: u64,
}

/// A request without its id, which goes in front.
pub struct Request(String);

impl Request {
    pub fn new(method: &str, params: Value) -> Self {
        Self(format!(r#","jsonrpc":"2.0","method":"{method}","params":{params}}}"#) + "\n")
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::new("tools/call", json!({ "name": tool, "arguments": arguments }))
    }
}

/// The parameters of `initialize`.
pub fn hello() -> Value {
    json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} }, "clientInfo": { "name": "bench", "version": "0" } })
}

/// The `_meta` of a call, as Claude Code 2.1.358 sends it but for the ids. It opens no session.
pub fn claude_codes_meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {
            "name": "claude-code",
            "title": "Claude Code",
            "version": "2.1.358",
            "description": "Anthropic's agentic coding tool",
            "websiteUrl": "https://claude.com/claude-code",
        },
        "io.modelcontextprotocol/clientCapabilities": {
            "roots": { "listChanged": true },
            "elicitation": { "form": {}, "url": {} },
        },
        "claudecode/toolUseId": "toolu_01A09q90qw90lq917835lq9",
        "progressToken": 4,
    })
}

impl Server {
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("it starts");
        let (stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        Self {
            child,
            stdin,
            stdout: BufReader::with_capacity(1 << 16, stdout),
            line: String::new(),
            last_id: 0,
        }
    }

    pub fn shake_hands(mut self) -> Self {
        self.ask(&Request::new("initialize", hello()), "serverInfo");
        self.stdin
            .write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")
            .unwrap();
        self
    }

    pub fn discover(mut self) -> Self {
        let request = Request::new("server/discover", json!({ "_meta": claude_codes_meta() }));
        self.ask(&request, "supportedVersions");
        self
    }

    /// Sends some calls, and waits for all their answers before it sends more.
    pub fn batches(&mut self, request: &Request, expected: &str, calls: usize) {
        for _ in 0..calls / BATCH {
            self.send(request, BATCH);
            (0..BATCH).for_each(|_| self.receive(expected));
        }
    }

    /// Waits for the answer, which must hold `expected`.
    pub fn ask(&mut self, request: &Request, expected: &str) -> &str {
        self.send(request, 1);
        self.receive(expected);
        &self.line
    }

    pub fn pipeline(&mut self, request: &Request, expected: &str, calls: usize) {
        let (mut sent, mut answered) = (0, 0);
        while answered < calls {
            if self.stdout.buffer().is_empty() {
                let more = (answered + WINDOW).min(calls) - sent;
                self.send(request, more);
                sent += more;
            }
            self.receive(expected);
            answered += 1;
        }
    }

    fn send(&mut self, request: &Request, times: usize) {
        self.line.clear();
        for _ in 0..times {
            self.last_id += 1;
            self.line.extend(["{\"id\":", &self.last_id.to_string(), &request.0]);
        }
        self.stdin.write_all(self.line.as_bytes()).unwrap();
    }

    fn receive(&mut self, expected: &str) {
        loop {
            self.line.clear();
            self.stdout.read_line(&mut self.line).unwrap();
            let start = self.line.trim_start_matches('{').trim_start_matches(r#""jsonrpc":"2.0","#);
            if !start.starts_with(r#""method":"notifications/"#) {
                return assert!(
                    self.line.contains(expected),
                    "no {expected:?} in {:.400}",
                    self.line
                );
            }
        }
    }

    pub fn has_children(&self) -> bool {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        threads
            .flatten()
            .any(|it| std::fs::read(it.path().join("children")).is_ok_and(|it| !it.is_empty()))
    }

    pub fn peak_memory(&self) -> f64 {
        peak_memory(self.child.id()).unwrap()
    }
}

/// The most memory that has been resident in a running process, in megabytes. Linux only.
pub fn peak_memory(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok()
    });
    Some(kib? * 1024.0 / 1e6)
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
