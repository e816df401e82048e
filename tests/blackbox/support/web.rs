use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Era, Home, Reply};

/// `creel --http` on a free port, and a client for it.
pub struct Web {
    pub server: Child,
    /// Without a path.
    pub url: String,
    runtime: Runtime,
    client: reqwest::Client,
}

pub struct Response {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub body: String,
}

impl Response {
    /// The JSON-RPC response, whether it came as JSON or as an event.
    #[track_caller]
    pub fn reply(&self) -> Reply {
        let messages = self.body.lines().filter_map(|line| {
            serde_json::from_str::<Value>(line.trim_start_matches("data:")).ok()
        });
        Reply(
            messages
                .into_iter()
                .find(|message| message["method"].is_null())
                .unwrap_or_else(|| panic!("{} {}", self.status, self.body)),
        )
    }
}

impl Web {
    pub fn start(home: &Home, arguments: &[&str]) -> Self {
        Self::listen(home.command(&[&["--http", "--http-port=0"], arguments].concat()))
    }

    pub fn listen(mut command: Command) -> Self {
        let mut server = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url = log.find_map(|line| {
            Some(line.split_once("Serving MCP at ")?.1.split_once("/mcp")?.0.to_owned())
        });
        std::thread::spawn(move || log.count());
        Self::of(server, url.expect("it serves"))
    }

    pub fn of(server: Child, url: String) -> Self {
        let client = {
            let _ = super::tls_provider().install_default();
            reqwest::Client::builder().no_proxy().timeout(super::HANG_TIMEOUT).build().unwrap()
        };
        Self { server, url, runtime: Runtime::new().unwrap(), client }
    }

    pub fn get(&self, path: &str) -> Response {
        self.send(self.client.get(format!("{}{path}", self.url)))
    }

    pub fn get_as(&self, bearer: &str, path: &str) -> Response {
        self.send(self.client.get(format!("{}{path}", self.url)).bearer_auth(bearer))
    }

    pub fn post(&self, headers: &[(&str, &str)], body: &Value) -> Response {
        let request = self.client.post(format!("{}/mcp", self.url)).body(body.to_string());
        let usual = [
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ];
        self.send(
            usual
                .iter()
                .chain(headers)
                .fold(request, |request, (name, value)| request.header(*name, *value)),
        )
    }

    /// An event from OpenClaw's plugin.
    pub fn post_event(&self, credential: &str, event: &Value) -> Response {
        let request = self.client.post(format!("{}/hooks/openclaw", self.url));
        self.send(request.bearer_auth(credential).body(event.to_string()))
    }

    /// One request of the stateless era.
    pub fn request(&self, headers: &[(&str, &str)], method: &str, params: Value) -> Response {
        let mut all = vec![("mcp-protocol-version", "2026-07-28"), ("mcp-method", method)];
        all.extend(params["name"].as_str().map(|name| ("mcp-name", name)));
        self.post(
            &[&all, headers].concat(),
            &Era::Stateless.request(1, method, params.clone(), &json!({})),
        )
    }

    pub fn call(&self, bearer: &str, tool: &str, arguments: Value) -> Response {
        self.request(
            &[("authorization", &format!("Bearer {bearer}"))],
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        )
    }

    pub fn end_session(&self, id: &str) -> Response {
        self.send(self.client.delete(format!("{}/mcp", self.url)).header("mcp-session-id", id))
    }

    pub fn ask(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> Response {
        let request = self.client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        let request = request.header("content-type", "application/json").body(body.to_string());
        self.send(
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)),
        )
    }

    fn send(&self, request: reqwest::RequestBuilder) -> Response {
        self.runtime.block_on(async {
            let response = request.send().await.unwrap();
            Response {
                status: response.status().as_u16(),
                headers: response.headers().clone(),
                body: response.text().await.unwrap(),
            }
        })
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
