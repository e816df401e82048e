//! One open socket, with many requests in flight.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_util::sync::CancellationToken;

use super::events::EventLog;
use super::frame::{self, Frame};
use super::handshake::{Hello, MAX_MESSAGE_SIZE, Socket};

/// How long a live gateway may take to answer a ping.
const PING_GRACE: Duration = Duration::from_secs(10);

/// The payload, or the gateway's error object.
pub type GatewayReply = Result<String, Value>;

pub enum Unanswered {
    TooLarge {
        size: usize,
        limit: usize,
    },
    /// The request never left.
    NotSent(String),
    /// The request may have arrived.
    Lost(String),
}

pub struct Connection {
    pub hello: Hello,
    sink: tokio::sync::Mutex<SplitSink<Socket, Message>>,
    next_id: AtomicU64,
    /// The requests that wait for an answer or, once closed, the reason.
    waiting: Mutex<Result<HashMap<u64, oneshot::Sender<GatewayReply>>, String>>,
    heard: Notify,
    closed: CancellationToken,
    events: Arc<EventLog>,
}

/// Forgets a request whose caller has stopped waiting.
struct Waiting<'a>(&'a Connection, u64);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.take_waiter(self.1);
    }
}

impl Connection {
    /// Starts reading the socket, until it ends or `retired` is cancelled.
    pub fn start(
        socket: Socket,
        hello: Hello,
        events: Arc<EventLog>,
        retired: &CancellationToken,
    ) -> Arc<Self> {
        let (sink, stream) = socket.split();
        let connection = Arc::new(Self {
            hello,
            sink: sink.into(),
            next_id: AtomicU64::new(1),
            waiting: Mutex::new(Ok(HashMap::new())),
            heard: Notify::new(),
            closed: retired.child_token(),
            events,
        });
        let reader = Arc::clone(&connection);
        tokio::spawn(async move {
            let cause = tokio::select! {
                cause = reader.read(stream) => cause,
                () = reader.wait_for_silence() => "the gateway went silent".into(),
                () = reader.closed.cancelled() => "the gateway's settings changed".into(),
            };
            reader.close(cause);
            let _ = timeout(PING_GRACE, async { reader.sink.lock().await.close().await }).await;
        });
        connection
    }

    pub fn is_open(&self) -> bool {
        !self.closed.is_cancelled()
    }

    fn close(&self, cause: String) {
        let mut waiting = self.waiting.lock();
        if waiting.is_ok() {
            tracing::debug!("gateway connection ended: {cause}");
            *waiting = Err(cause);
            self.closed.cancel();
            self.events.mark_gap();
        }
    }

    fn cause(&self) -> String {
        self.waiting.lock().as_ref().err().cloned().unwrap_or_default()
    }

    fn take_waiter(&self, id: u64) -> Option<oneshot::Sender<GatewayReply>> {
        self.waiting.lock().as_mut().ok()?.remove(&id)
    }

    pub async fn request(
        &self,
        method: &str,
        params: &Value,
        limit: Duration,
    ) -> Result<GatewayReply, Unanswered> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let text = frame::request(id, method, params);
        if text.len() > self.hello.largest_request() {
            return Err(Unanswered::TooLarge {
                size: text.len(),
                limit: self.hello.largest_request(),
            });
        }
        let _waiting = Waiting(self, id);
        let mut left = false;
        let exchange = async {
            let (sender, answer) = oneshot::channel();
            let mut sink = self.sink.lock().await;
            self.waiting.lock().as_mut().ok()?.insert(id, sender);
            left = true;
            if let Err(error) = sink.send(Message::text(text)).await {
                self.close(error.to_string());
            }
            drop(sink);
            answer.await.ok()
        };
        let cause = match timeout(limit, exchange).await {
            Ok(Some(answer)) => return Ok(answer),
            Ok(None) => self.cause(),
            Err(_) => {
                self.probe(limit).await;
                format!("{} ms passed", limit.as_millis())
            }
        };
        Err(if left { Unanswered::Lost(cause) } else { Unanswered::NotSent(cause) })
    }

    /// Finds out whether the gateway is still there, and closes the connection if not.
    pub async fn probe(&self, limit: Duration) -> bool {
        let heard = self.heard.notified();
        let ping = async {
            self.sink.lock().await.send(Message::Ping(bytes::Bytes::new())).await.ok()?;
            self.closed.run_until_cancelled(heard).await
        };
        let alive = matches!(timeout(limit.min(PING_GRACE), ping).await, Ok(Some(())));
        if !alive {
            self.close("the gateway did not answer a ping".into());
        }
        alive
    }

    /// The gateway ticks at a known interval, so a longer silence calls for a ping.
    async fn wait_for_silence(&self) {
        let tick = self.hello.tick();
        while timeout(tick + tick / 2, self.heard.notified()).await.is_ok()
            || self.probe(tick).await
        {}
    }

    /// Returns why the socket ended.
    async fn read(&self, mut stream: SplitStream<Socket>) -> String {
        let mut last_seq = 0;
        loop {
            match stream.next().await {
                Some(Ok(Message::Text(text))) => self.receive(&text, &mut last_seq),
                Some(Ok(Message::Close(Some(close)))) => {
                    return format!(
                        "the gateway closed the connection with {} {}",
                        close.code, close.reason
                    );
                }
                Some(Ok(Message::Close(None))) | None => {
                    return "the gateway closed the connection".into();
                }
                Some(Ok(_)) => {}
                Some(Err(Error::Capacity(_))) => {
                    let most = MAX_MESSAGE_SIZE >> 20;
                    return format!("the gateway sent a message of over {most} MiB");
                }
                Some(Err(error)) => return error.to_string(),
            }
            self.heard.notify_waiters();
            // A flood that is already buffered would otherwise hold the thread.
            tokio::task::consume_budget().await;
        }
    }

    fn receive(&self, text: &str, last_seq: &mut u64) {
        let Some(frame) = Frame::parse(text) else {
            return tracing::warn!("The gateway sent {} bytes that are not a frame.", text.len());
        };
        let payload = frame.payload();
        if let Some(name) = &frame.event {
            tracing::debug!("gateway -> event {name}, {} bytes", payload.len());
            if frame
                .seq
                .is_some_and(|seq| std::mem::replace(last_seq, seq).saturating_add(1) != seq)
            {
                self.events.mark_gap();
            }
            if name != "tick" {
                self.events.push(name, payload);
            }
        } else if let Some(waiter) =
            frame.id.as_ref().and_then(|id| self.take_waiter(id.parse().ok()?))
        {
            let answer =
                if frame.ok == Some(true) { Ok(payload.to_owned()) } else { Err(frame.error()) };
            let _ = waiter.send(answer);
        }
    }
}
