//! One kept-alive HTTP connection to a loopback port, with as little work as possible.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use serde_json::Value;

pub struct Http {
    stream: BufReader<TcpStream>,
    bearer: String,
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
                return Self { stream: BufReader::new(stream), bearer: bearer.into() };
            }
            assert!(began.elapsed() < Duration::from_secs(90), "nothing listens on {port}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Returns the answer, which must hold `expected`.
    pub fn post(&mut self, path: &str, body: &Value, expected: &str) -> String {
        let (body, stream) = (body.to_string(), self.stream.get_mut());
        let request = format!(
            "POST {path} HTTP/1.1\r\nhost: {}\r\nauthorization: Bearer {}\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            stream.peer_addr().unwrap(),
            self.bearer,
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        let headers =
            self.stream.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty());
        let lengths: Vec<usize> = headers
            .filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
            .collect();
        let mut answer = vec![0; lengths[0]];
        self.stream.read_exact(&mut answer).unwrap();
        let answer = String::from_utf8(answer).unwrap();
        assert!(answer.contains(expected), "no {expected:?} in {answer:.400}");
        answer
    }
}
