use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

use super::HANG_TIMEOUT;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    /// 2025-11-25, with `initialize`.
    Sessions,
    /// 2026-07-28, where each request stands alone.
    Stateless,
}

impl Era {
    pub const BOTH: [Self; 2] = [Self::Sessions, Self::Stateless];

    pub fn request(self, id: u64, method: &str, mut params: Value, capabilities: &Value) -> Value {
        if self == Self::Stateless {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
            params["_meta"]["io.modelcontextprotocol/clientInfo"] =
                json!({ "name": "test", "version": "0" });
        }
        json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
    }

    pub fn greeting(version: &str, capabilities: &Value) -> Value {
        json!({ "protocolVersion": version, "capabilities": capabilities, "clientInfo": { "name": "test", "version": "0" } })
    }
}

/// A response.
#[derive(Debug)]
pub struct Reply(pub Value);

impl Reply {
    #[track_caller]
    pub fn block(&self, index: usize) -> &str {
        self.0["result"]["content"][index]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("no text block {index}: {self:?}"))
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        self.block(0)
    }

    /// The failure's code, or `OK`.
    #[track_caller]
    pub fn code(&self) -> &str {
        let text = self.text();
        if self.0["result"]["isError"] == true { text.split(':').next().unwrap() } else { "OK" }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub fn tool_names(&self) -> Vec<String> {
        let tools =
            self.0["result"]["tools"].as_array().unwrap_or_else(|| panic!("no tools: {self:?}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }
}

/// An MCP client on stdio.
pub struct Client {
    pub child: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    stderr: Option<JoinHandle<String>>,
    era: Era,
    capabilities: Value,
    last_id: u64,
    /// Messages that arrived while another was awaited.
    pub unread: Vec<Value>,
    /// Everything that the server has written to standard output.
    pub transcript: String,
    /// The answer to `initialize` or `server/discover`.
    pub hello: Value,
}

impl Client {
    pub fn start(mut command: Command, era: Era, elicits: bool) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (stdout, mut stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(stdout).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
        let stderr = thread::spawn(move || {
            let mut text = String::new();
            stderr.read_to_string(&mut text).unwrap();
            text
        });
        let capabilities = if elicits { json!({ "elicitation": {} }) } else { json!({}) };
        let (stdin, stderr) = (child.stdin.take(), Some(stderr));
        let mut client = Self {
            child,
            stdin,
            lines,
            stderr,
            era,
            capabilities,
            last_id: 0,
            unread: Vec::new(),
            transcript: String::new(),
            hello: Value::Null,
        };
        if era == Era::Sessions {
            client.hello = client
                .request("initialize", Era::greeting("2025-11-25", &client.capabilities))
                .0["result"]
                .take();
            client.notify("notifications/initialized", json!({}));
        } else {
            client.hello = client.request("server/discover", json!({})).0["result"].take();
        }
        client
    }

    pub fn write_line(&mut self, line: impl AsRef<[u8]>) {
        self.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write_line(
            json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string(),
        );
    }

    /// Sends a request without waiting, and returns its id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write_line(
            self.era.request(self.last_id, method, params, &self.capabilities).to_string(),
        );
        self.last_id
    }

    pub fn begin_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// The first message that is `wanted`.
    #[track_caller]
    pub fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(at) = self.unread.iter().position(&wanted) {
            return self.unread.remove(at);
        }
        loop {
            let Ok(line) = self.lines.recv_timeout(HANG_TIMEOUT) else {
                let _ = self.child.kill();
                panic!("no answer: {}", self.stderr.take().unwrap().join().unwrap());
            };
            self.transcript += &line;
            let message: Value = serde_json::from_str(&line).unwrap();
            if wanted(&message) {
                return message;
            }
            self.unread.push(message);
        }
    }

    #[track_caller]
    pub fn reply(&mut self, id: u64) -> Reply {
        Reply(self.receive(|message| message["id"] == id && message["method"].is_null()))
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Reply {
        let id = self.send(method, params);
        self.reply(id)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        let id = self.begin_call(tool, arguments);
        self.reply(id)
    }

    #[track_caller]
    pub fn tools(&mut self) -> Vec<String> {
        self.request("tools/list", json!({})).tool_names()
    }

    /// Closes the input, checks that the server ends well, and returns its standard error.
    #[track_caller]
    pub fn finish(&mut self) -> String {
        self.stdin = None;
        let stderr = self.stderr.take().unwrap().join().unwrap();
        assert!(self.child.wait().unwrap().success(), "{stderr}");
        stderr
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
