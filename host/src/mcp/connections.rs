//! HTTP connections, bounded in number and in how long a client may keep one waiting.
//!
//! A connection waits for its client until a request has arrived whole, and again whenever a part
//! of the response is on its way. That is only noted, so a request sets no timer.

use std::collections::HashMap;
use std::convert::Infallible;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::response::Response;
use axum::serve::Listener;
use bytes::Bytes;
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::fair_semaphore::FairPermit;

/// More than the requests that may be in flight, so that some can always make room.
const MAX_CONNECTIONS: usize = 4096;

/// Longer than clients and proxies keep an idle connection, so that they are the ones to close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

const MAX_HEAD_SIZE: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Bounds {
    connections: usize,
    timeout: Duration,
}

impl Bounds {
    /// Connections get at most half of the descriptors, as calls need some too.
    pub fn of_this_process() -> Self {
        let connections = allow_descriptors(2 * MAX_CONNECTIONS) / 2;
        Self { connections, timeout: IDLE_TIMEOUT }
    }
}

/// Raises the soft limit as far as it can towards `wanted`, and says how far that is.
#[cfg(unix)]
fn allow_descriptors(wanted: usize) -> usize {
    use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
    let within = |limit: Option<u64>| limit.unwrap_or(u64::MAX).min(wanted as u64);
    let Rlimit { current, maximum } = getrlimit(Nofile);
    if within(current) < within(maximum) {
        let _ = setrlimit(Nofile, Rlimit { current: Some(within(maximum)), maximum });
    }
    within(getrlimit(Nofile).current) as usize
}

#[cfg(not(unix))]
fn allow_descriptors(wanted: usize) -> usize {
    wanted
}

/// Answers requests. The share is held until the client has taken the response.
pub trait Handler: Send + Sync + 'static {
    fn answer(&self, request: Request) -> impl Future<Output = PermittedResponse> + Send;
}

pub type PermittedResponse = (Response, Option<Arc<FairPermit>>);

/// Since when a connection has waited for its client, if it does.
struct Wait(Mutex<Option<Instant>>);

impl Wait {
    fn set(&self, waits: bool) {
        *self.0.lock() = waits.then(Instant::now);
    }

    fn since(&self) -> Option<Instant> {
        *self.0.lock()
    }

    async fn outlasts(&self, timeout: Duration) {
        while self.since().is_none_or(|since| since.elapsed() < timeout) {
            tokio::time::sleep_until(self.since().unwrap_or_else(Instant::now) + timeout).await;
        }
    }
}

/// Serves until `stop`, and then until the requests that have begun are answered.
pub async fn serve(
    mut listener: TcpListener,
    bounds: Bounds,
    handler: impl Handler,
    stop: CancellationToken,
) {
    let (handler, mut tasks) = (Arc::new(handler), JoinSet::new());
    let mut open = HashMap::<_, (Arc<Wait>, AbortHandle)>::new();
    loop {
        let (stream, _) = tokio::select! {
            biased;
            () = stop.cancelled() => break,
            Some(ended) = tasks.join_next_with_id() => {
                open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                continue;
            }
            accepted = Listener::accept(&mut listener) => accepted,
        };
        if open.len() >= bounds.connections {
            let waiting = open.values().filter_map(|(wait, task)| Some((wait.since()?, task)));
            let Some((_, longest)) = waiting.min_by_key(|(since, _)| *since) else { continue };
            longest.abort();
            // Its descriptor is free only once it has ended.
            if let Some(ended) = tasks.join_next_with_id().await {
                open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
        }
        let wait = Arc::new(Wait(Some(Instant::now()).into()));
        let (handler, stop) = (Arc::clone(&handler), stop.child_token());
        let task =
            tasks.spawn(serve_connection(stream, Arc::clone(&wait), bounds.timeout, handler, stop));
        open.insert(task.id(), (wait, task));
    }
    drop(listener);
    while tasks.join_next().await.is_some() {}
}

async fn serve_connection(
    stream: TcpStream,
    wait: Arc<Wait>,
    timeout: Duration,
    handler: Arc<impl Handler>,
    stop: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let (wait, handler) = (&wait, &*handler);
    let service = hyper::service::service_fn(move |request: Request<Incoming>| async move {
        wait.set(!request.body().is_end_stream());
        let request = request.map(|body| Body::new(RequestBody { body, wait: Arc::clone(wait) }));
        let (response, _share) = handler.answer(request).await;
        let leaving =
            |body| ResponseBody { body, wait: Arc::clone(wait), has_begun: false, _share };
        Ok::<_, Infallible>(response.map(leaving))
    });
    let mut builder = http1::Builder::new();
    builder.max_header_size(MAX_HEAD_SIZE);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        _ = connection.as_mut() => {}
        () = wait.outlasts(timeout) => {}
        () = stop.cancelled() => {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

type Polled<E> = Poll<Option<Result<Frame<Bytes>, E>>>;

/// A request's body. The wait ends with it, so trickling does not put the end off.
struct RequestBody {
    body: Incoming,
    wait: Arc<Wait>,
}

impl HttpBody for RequestBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Polled<Self::Error> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        if matches!(polled, Poll::Ready(None)) {
            self.wait.set(false);
        }
        polled
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A response's body.
struct ResponseBody {
    body: Body,
    wait: Arc<Wait>,
    has_begun: bool,
    _share: Option<Arc<FairPermit>>,
}

impl HttpBody for ResponseBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Polled<Self::Error> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        self.has_begun = true;
        self.wait.set(polled.is_ready());
        polled
    }

    /// Told of the end, hyper would drop this at once, and the share with it. Left to find out, it
    /// does so when the client has taken most of the bytes.
    fn is_end_stream(&self) -> bool {
        !self.has_begun && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for ResponseBody {
    fn drop(&mut self) {
        self.wait.set(true);
    }
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use axum::response::IntoResponse;
    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::sync::mpsc;

    use super::*;
    use crate::fair_semaphore::FairSemaphore;

    const SHORT: Duration = Duration::from_millis(300);
    const HALF_A_HEAD: &str = "POST / HTTP/1.1\r\ncontent-le";
    const HALF_A_BODY: &str = "POST / HTTP/1.1\r\ncontent-length: 9\r\n\r\nhalf";

    /// Has one share to give, and says when it has read a request.
    struct Site(FairSemaphore, mpsc::UnboundedSender<()>);

    impl Handler for Site {
        async fn answer(&self, request: Request) -> PermittedResponse {
            let (parts, body) = request.into_parts();
            let _ = axum::body::to_bytes(body, usize::MAX).await;
            let share = self.0.try_take(&"caller".into(), 1).map(Arc::new);
            let _ = self.1.send(());
            let text = match parts.uri.path() {
                "/large" => "x".repeat(64 << 20),
                "/slow" => tokio::time::sleep(SHORT * 3).map(|()| "done".into()).await,
                _ => format!("has a share: {}", share.is_some()),
            };
            (text.into_response(), share)
        }
    }

    async fn start(connections: usize, timeout: Duration) -> (SocketAddr, impl AsyncFnMut()) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, (sender, mut read)) =
            (listener.local_addr().unwrap(), mpsc::unbounded_channel());
        let (bounds, site) =
            (Bounds { connections, timeout }, Site(FairSemaphore::new(1, 0, 0), sender));
        tokio::spawn(serve(listener, bounds, site, CancellationToken::new()));
        (address, async move || read.recv().await.unwrap())
    }

    async fn send(address: SocketAddr, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }

    async fn ask(address: SocketAddr, path: &str) -> TcpStream {
        let head = "HTTP/1.1\r\nconnection: close\r\ncontent-length: 2";
        send(address, &format!("POST {path} {head}\r\n\r\n{{}}")).await
    }

    /// All that comes until the server closes.
    async fn rest(mut stream: TcpStream) -> String {
        let mut text = String::new();
        let _ =
            tokio::time::timeout(IDLE_TIMEOUT / 2, stream.read_to_string(&mut text)).await.unwrap();
        text
    }

    #[tokio::test]
    async fn a_client_that_stops_is_cut_off_and_a_slow_answer_is_not() {
        let (address, _) = start(10, SHORT).await;
        let slow = ask(address, "/slow").await;
        for text in ["", HALF_A_HEAD, HALF_A_BODY] {
            assert_eq!(rest(send(address, text).await).await, "");
        }
        assert!(rest(slow).await.ends_with("done"));
    }

    #[tokio::test]
    async fn an_unread_response_holds_its_share_until_its_client_is_cut_off() {
        let has_share = async |address| rest(ask(address, "/").await).await.ends_with("true");
        let (address, mut was_read) = start(10, IDLE_TIMEOUT).await;
        let _unread = ask(address, "/large").await;
        was_read().await;
        assert!(!has_share(address).await);

        let (address, mut was_read) = start(10, SHORT).await;
        let unread = ask(address, "/large").await;
        was_read().await;
        while !has_share(address).await {}
        assert!(rest(unread).await.len() < 64 << 20);
    }

    #[tokio::test]
    async fn the_longest_wait_makes_room_and_a_request_being_answered_never_does() {
        let (address, mut was_read) = start(2, IDLE_TIMEOUT).await;
        let slow = ask(address, "/slow").await;
        was_read().await;
        let stalled = send(address, HALF_A_HEAD).await;
        assert!(rest(ask(address, "/").await).await.contains("200 OK"));
        assert_eq!(rest(stalled).await, "");
        assert!(rest(slow).await.ends_with("done"));
    }
}
