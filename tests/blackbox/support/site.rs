use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

/// A web server on loopback, for a guest to call.
pub struct Site {
    pub origin: String,
    pub port: u16,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// `answer` turns a whole request into a whole response.
    pub fn start(answer: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self::listen(None, answer)
    }

    /// Also returns the certificate, in PEM.
    pub fn start_with_tls(
        answer: impl Fn(&str) -> String + Send + Sync + 'static,
    ) -> (Self, String) {
        let (tls, certificate) = super::self_signed();
        (Self::listen(Some(Arc::clone(tls.config())), answer), certificate)
    }

    fn listen(
        tls: Option<Arc<rustls::ServerConfig>>,
        answer: impl Fn(&str) -> String + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let origin = format!("{}://127.0.0.1:{port}", if tls.is_some() { "https" } else { "http" });
        let seen = Arc::<Mutex<Vec<String>>>::default();
        let log = Arc::clone(&seen);
        let record = Arc::new(move |request: String| {
            log.lock().push(request.clone());
            answer(&request)
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (tls, record) = (tls.clone(), Arc::clone(&record));
                thread::spawn(move || {
                    match tls.map(|tls| rustls::ServerConnection::new(tls).unwrap()) {
                        Some(tls) => serve(rustls::StreamOwned::new(tls, stream), &*record),
                        None => serve(stream, &*record),
                    }
                });
            }
        });
        Self { origin, port, seen }
    }

    /// What each connection sent, even if that was nothing.
    pub fn seen(&self) -> Vec<String> {
        self.seen.lock().clone()
    }

    /// A response. Each header ends in `\r\n`.
    pub fn response(status: u16, headers: &str, body: &str) -> String {
        let length = body.len();
        format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
        )
    }
}

fn serve(stream: impl Read + Write, answer: &dyn Fn(String) -> String) {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request).is_ok_and(|n| n > 0) {}
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let _ = stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request);
    let stream = stream.get_mut();
    let _ = stream.write_all(answer(request).as_bytes()).and_then(|()| stream.flush());
}
