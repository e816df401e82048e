//! One kept-alive HTTP connection to a loopback port, with as little work as possible.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::linux::net::TcpStreamExt;
use std::time::{Duration, Instant};

use serde_json::Value;

pub struct Http {
    stream: BufReader<TcpStream>,
    /// The headers of every request.
    headers: String,
    /// The last MCP session that the server named.
    pub session: String,
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Http {
    /// Waits for the server to listen.
    pub fn connect(port: u16, bearer: &str) -> Self {
        let began = Instant::now();
        loop {
            if let Ok(stream) = TcpStream::connect(("127.0.0.1", port)) {
                stream.set_nodelay(true).unwrap();
                let headers = format!(
                    "host: 127.0.0.1:{port}\r\nauthorization: Bearer {bearer}\r\n\
                     content-type: application/json\r\naccept: application/json, text/event-stream\r\n"
                );
                return Self { stream: BufReader::new(stream), headers, session: String::new() };
            }
            assert!(began.elapsed() < Duration::from_secs(90), "nothing listens on {port}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Returns the answer, which must hold `expected`.
    pub fn post(&mut self, path: &str, body: &Value, expected: &str) -> String {
        self.send(path, "", &body.to_string());
        self.receive(expected)
    }

    /// Each of `headers` ends its line.
    pub fn send(&mut self, path: &str, headers: &str, body: &str) {
        let (usual, length) = (&self.headers, body.len());
        let request = format!(
            "POST {path} HTTP/1.1\r\n{usual}{headers}content-length: {length}\r\n\r\n{body}"
        );
        self.stream.get_mut().write_all(request.as_bytes()).unwrap();
    }

    /// Spares a server that leaves Nagle's algorithm on its 40 ms wait for the next acknowledgement.
    pub fn acknowledge_at_once(&self) {
        self.stream.get_ref().set_quickack(true).unwrap();
    }

    pub fn receive(&mut self, expected: &str) -> String {
        let (mut length, mut answer) = (None, Vec::new());
        while let Some(header) = Some(self.line()).filter(|line| !line.is_empty()) {
            let split = header.split_once(": ").map(|(name, it)| (name.to_ascii_lowercase(), it));
            match split.as_ref().map(|(name, value)| (&**name, *value)) {
                Some(("content-length", value)) => length = value.parse().ok(),
                Some(("mcp-session-id", value)) => self.session = value.into(),
                _ => {}
            }
        }
        loop {
            let chunk = length.unwrap_or_else(|| u64::from_str_radix(&self.line(), 16).unwrap());
            self.stream.by_ref().take(chunk).read_to_end(&mut answer).unwrap();
            if length.is_some() || self.line().is_empty() && chunk == 0 {
                break;
            }
        }
        let answer = String::from_utf8(answer).unwrap();
        assert!(answer.contains(expected), "no {expected:?} in {answer:.400}");
        answer
    }

    fn line(&mut self) -> String {
        self.stream.by_ref().lines().next().expect("the server stays").unwrap()
    }
}
