//! `cron.status` on a real gateway, through Creel and from a direct WebSocket client.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::report::{at_most, medians, ms, row, seconds, table, verdict};
use crate::server::Request;
use crate::subject::{Subject, UNTHROTTLED};

struct Direct(WebSocket<TcpStream>);

impl Direct {
    /// On loopback, the gateway's own CLI is let in by the shared token alone.
    fn connect(url: &str, token: &str) -> Self {
        let stream = TcpStream::connect(url.trim_start_matches("ws://")).unwrap();
        stream.set_nodelay(true).unwrap();
        let mut direct = Self(tungstenite::client(url, stream).unwrap().0);
        direct.0.read().unwrap();
        let client = json!({ "id": "cli", "mode": "cli", "version": "0", "platform": "linux" });
        let params = json!({ "minProtocol": 4, "maxProtocol": 4, "client": client, "role": "operator", "scopes": ["operator.read"], "auth": { "token": token } });
        direct.ask("connect", &params.to_string());
        direct
    }

    fn ask(&mut self, method: &str, params: &str) {
        self.0
            .send(Message::text(format!(
                r#"{{"type":"req","id":"1","method":"{method}","params":{params}}}"#
            )))
            .unwrap();
        loop {
            match self.0.read().unwrap() {
                Message::Text(frame) if frame.contains(r#""type":"res""#) => {
                    return assert!(frame.contains(r#""ok":true"#), "{frame}");
                }
                _ => {}
            }
        }
    }
}

pub fn run() {
    let mut gateway = Command::new("node")
        .arg("tests/e2e/gateway.js")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let started: Value = BufReader::new(gateway.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap()
        .parse()
        .unwrap();
    let [url, token] = ["url", "token"].map(|name| started[name].as_str().unwrap());

    let mut creel = Subject::creel(UNTHROTTLED, &[]).warmed();
    creel.variables =
        vec![("OPENCLAW_GATEWAY_URL", url.into()), ("OPENCLAW_GATEWAY_TOKEN", token.into())];
    let (mut server, mut direct) = (creel.start(), Direct::connect(url, token));
    server.ask(&Request::new("tools/list", json!({})), "tools");
    let status = Request::call("openclaw_cron_status", json!({}));
    let mut time = |subject| {
        seconds(|| {
            if subject == 0 {
                direct.ask("cron.status", "{}")
            } else {
                _ = server.ask(&status, "enabled")
            }
        })
    };
    // The gateway's JavaScript is slow until it has been compiled.
    medians::<2>(1000, &mut time);
    let [alone, through] = medians(3000, time);
    let memory = server.peak_memory();
    server.pipeline(&status, "enabled", 2000);

    table("`cron.status` on OpenClaw 2026.9.6", &["", "figure", "target"]);
    row(&["direct WebSocket client", &ms(alone), ""]);
    row(&["through Creel", &ms(through), &at_most(through / alone, 1.4)]);
    row(&[
        "Creel's peak memory",
        &format!("{memory:.1} MB"),
        &format!("below 40 MB: {}", verdict(memory < 40.0)),
    ]);
    row(&["the same after 64 calls at once", &format!("{:.1} MB", server.peak_memory()), ""]);
    drop(gateway.stdin.take());
    gateway.wait().unwrap();
}
