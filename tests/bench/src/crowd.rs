//! Small calls over HTTP from 64 clients, each with a connection of its own and one call in flight.

use serde_json::{Value, json};

use crate::chart;
use crate::http::{Http, free_port};
use crate::report::{at_least, medians, row, seconds, table};
use crate::server::{Server, claude_codes_meta, hello};
use crate::subject::Subject;

const CLIENTS: usize = 64;
const ROUNDS: usize = 150;
const TEXT: &str = "The quick brown fox";
pub const BEARER: &str = "the-bearer-of-the-benchmark";

/// How a client speaks to a server.
#[derive(Clone, Copy)]
pub enum Era {
    Sessions,
    Stateless,
}

/// An MCP client on one connection.
pub struct Caller {
    http: Http,
    era: Era,
    headers: String,
    /// What follows the arguments.
    meta: String,
    last_id: u64,
    is_prompt: bool,
}

impl Caller {
    pub fn connect(port: u16, era: Era) -> Self {
        let mut http = Http::connect(port, BEARER);
        let headers = match era {
            Era::Stateless => {
                "mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\n".into()
            }
            Era::Sessions => {
                let request =
                    json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello() });
                http.post("/mcp", &request, "serverInfo");
                let headers = format!(
                    "mcp-protocol-version: 2025-11-25\r\nmcp-session-id: {}\r\n",
                    http.session
                );
                http.send(
                    "/mcp",
                    &headers,
                    r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
                );
                http.receive("");
                headers
            }
        };
        let meta = match era {
            Era::Sessions => String::new(),
            Era::Stateless => format!(r#","_meta":{}"#, claude_codes_meta()),
        };
        Self { http, era, headers, meta, last_id: 0, is_prompt: false }
    }

    pub fn with_quick_acks(self) -> Self {
        Self { is_prompt: true, ..self }
    }

    /// `arguments` is JSON.
    pub fn send(&mut self, tool: &str, arguments: &str) {
        self.last_id += 1;
        let name = match self.era {
            Era::Sessions => String::new(),
            Era::Stateless => format!("mcp-name: {tool}\r\n"),
        };
        let meta = &self.meta;
        let body = format!(
            r#"{{"jsonrpc":"2.0","id":{},"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}{meta}}}}}"#,
            self.last_id
        );
        self.http.send("/mcp", &(name + &self.headers), &body);
        if self.is_prompt {
            self.http.acknowledge_at_once();
        }
    }

    pub fn receive(&mut self, expected: &str) {
        self.http.receive(expected);
    }
}

/// Creel on a free port.
pub fn serve(creel: &Subject) -> (Server, u16) {
    let port = free_port();
    let mut command = creel.command(&["--http", &format!("--http-port={port}")]);
    command.env("OPENCLAW_HTTP_BEARER", BEARER);
    (Server::spawn(command), port)
}

pub fn run() {
    let [act, creel] = [Subject::act(), Subject::creel_echo("")].map(Subject::warmed);
    let act_port = free_port();
    let listen = ["--http", "--listen", &format!("127.0.0.1:{act_port}")];
    let servers = [(Server::spawn(act.command(&listen)), act_port), serve(&creel)];
    let arguments = Value::to_string(&json!({ "text": TEXT }));

    table(
        "An echo guest on HTTP, calls a second from 64 clients",
        &["", "ACT", "Creel", "Creel ÷ ACT"],
    );
    for (name, era, adds_token) in [
        ("sessions", Era::Sessions, false),
        ("sessions, with a progress token", Era::Sessions, true),
        ("as Claude Code sends them", Era::Stateless, false),
    ] {
        let connect = |port| {
            let mut caller = Caller::connect(port, era).with_quick_acks();
            caller.meta.extend(adds_token.then_some(r#","_meta":{"progressToken":4}"#));
            caller
        };
        let mut crowds = servers
            .each_ref()
            .map(|(_, port)| (0..CLIENTS).map(|_| connect(*port)).collect::<Vec<_>>());
        // One thread drives them all, to leave the servers what it can of the cores.
        let [act, creel] = medians(7, |subject| {
            let crowd = &mut crowds[subject];
            let took = seconds(|| {
                crowd.iter_mut().for_each(|caller| caller.send("echo", &arguments));
                for round in 1..=ROUNDS {
                    for caller in crowd.iter_mut() {
                        caller.receive(TEXT);
                        if round < ROUNDS {
                            caller.send("echo", &arguments);
                        }
                    }
                }
            });
            (CLIENTS * ROUNDS) as f64 / took
        });
        chart::add(&format!("HTTP: {name}"), creel / act, 2.0);
        row(&[name, &format!("{act:.0}"), &format!("{creel:.0}"), &at_least(creel / act, 2.0)]);
    }
}
