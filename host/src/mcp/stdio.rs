//! MCP on standard input and output.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, Extensions, GetMeta, JsonRpcMessage,
    ServerJsonRpcMessage,
};
use rmcp::service::{Peer, RoleServer, ServerInitializeError, ServiceExt};
use tokio::io::AsyncWriteExt;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::calls::Call;
use super::lines::{Lines, Message};
use super::server::Server;
use super::{ServeError, standard_streams};
use crate::identity::Identity;
use crate::message::weight;
use crate::pipeline::Host;

/// How long calls go on once the input has ended, and then how long they have to say that they were
/// cancelled.
const FINISH_TIMEOUT: Duration = Duration::from_secs(5);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

/// Reading pauses while this many requests are in flight. A large one counts for several.
const MAX_IN_FLIGHT: usize = 256;

/// Reading, and progress, pause while the client leaves this much unread.
const MAX_UNSENT: usize = 1 << 20;

pub async fn serve(
    host: Arc<Host>,
    identity: Arc<Identity>,
    stop: CancellationToken,
) -> Result<(), ServeError> {
    let (input, output, _restore) = standard_streams::open();
    let server = Arc::new(Server::new(host, Some(identity)));
    let session = Arc::new(Session {
        server: Arc::clone(&server),
        peer: OnceLock::new(),
        tasks: TaskTracker::new(),
        outbox: Outbox::default(),
    });
    let writing = tokio::spawn({
        let (session, stop) = (Arc::clone(&session), stop.clone());
        async move { session.outbox.write_to(output, stop).await }
    });
    let transport = Stdio {
        lines: Lines::new(input),
        next_request: None,
        in_flight: Arc::new(Semaphore::new(MAX_IN_FLIGHT)),
        finish_by: None,
        session: Arc::clone(&session),
    };

    // rmcp moves each request's future several times, which is cheaper once it is boxed.
    let served = match server.into_dyn().serve_with_ct(transport, stop.child_token()).await {
        Ok(running) => {
            session.peer.get_or_init(|| running.peer().clone());
            running.waiting().await.map(drop).map_err(|error| error.to_string())
        }
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
            Ok(())
        }
        Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
            Err("the client did not begin with a request".into())
        }
        Err(error) => Err(error.to_string()),
    };
    session.server.calls.cancel_all();
    session.tasks.close();
    let _ = timeout(CANCEL_TIMEOUT, session.tasks.wait()).await;
    session.outbox.closed.cancel();
    stop.run_until_cancelled(writing).await;
    served.map_err(ServeError::Handshake)
}

struct Session {
    server: Arc<Server>,
    /// Set once rmcp has taken the first request, which settles the protocol's revision.
    peer: OnceLock<Peer<RoleServer>>,
    tasks: TaskTracker,
    outbox: Outbox,
}

impl Session {
    /// Starts a call, and gives any other request back for rmcp. Its turn ends when it is dropped,
    /// answered or not.
    fn take(
        self: &Arc<Self>,
        request: Message,
        turn: OwnedSemaphorePermit,
    ) -> Option<ClientJsonRpcMessage> {
        let mut message = match (request, self.peer.get()) {
            (Message::Call(call), Some(peer)) => {
                self.start(call, peer.clone(), turn);
                return None;
            }
            (Message::Call(call), None) => {
                let (id, mut request, meta) = call.into_request();
                *request.get_meta_mut() = meta;
                ClientJsonRpcMessage::request(request, id)
            }
            (Message::Other(message), _) => *message,
        };
        message.insert_extension(Arc::new(turn));
        Some(message)
    }

    fn start(self: &Arc<Self>, call: Call, peer: Peer<RoleServer>, turn: OwnedSemaphorePermit) {
        let (session, id, cancelled) =
            (Arc::clone(self), call.id.clone(), CancellationToken::new());
        self.server.calls.begin(&id, &cancelled);
        self.tasks.spawn(async move {
            let answer = call.answer(&*session.server, peer, Extensions::new(), cancelled).await;
            if session.server.calls.end(&id)
                && let Err(error) = session.outbox.push(&answer)
            {
                tracing::error!("An answer cannot be sent: {error}");
            }
            drop(turn);
        });
    }
}

/// Messages on their way out. Those that are ready together leave in one write.
#[derive(Default)]
struct Outbox {
    unsent: Mutex<Vec<u8>>,
    filled: Notify,
    emptied: Notify,
    closed: CancellationToken,
}

impl Outbox {
    fn push(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut unsent = self.unsent.lock();
        let before = unsent.len();
        let written = sonic_rs::to_writer(&mut *unsent, message).map_err(io::Error::other);
        written.inspect_err(|_| unsent.truncate(before))?;
        unsent.push(b'\n');
        self.filled.notify_one();
        Ok(())
    }

    async fn room(&self) {
        while self.unsent.lock().len() > MAX_UNSENT {
            self.emptied.notified().await;
        }
    }

    async fn write_to(&self, mut output: standard_streams::Output, stop: CancellationToken) {
        let mut batch = Vec::new();
        loop {
            std::mem::swap(&mut batch, &mut self.unsent.lock());
            if batch.is_empty() {
                if self.closed.run_until_cancelled(self.filled.notified()).await.is_none()
                    && self.unsent.lock().is_empty()
                {
                    return;
                }
                continue;
            }
            self.emptied.notify_waiters();
            if output.write_all(&batch).await.and(output.flush().await).is_err() {
                return stop.cancel();
            }
            batch.clear();
        }
    }
}

struct Stdio {
    lines: Lines,
    /// A request that has been read and waits for its turn, with its weight.
    next_request: Option<(Message, u32)>,
    in_flight: Arc<Semaphore>,
    /// Set when the input ends.
    finish_by: Option<Instant>,
    session: Arc<Session>,
}

impl rmcp::transport::Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (pushed, session) = (self.session.outbox.push(&message), Arc::clone(&self.session));
        async move {
            session.outbox.room().await;
            pushed
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let Session { outbox, server, tasks, .. } = &*self.session;
        while self.finish_by.is_none() {
            if let Some((_, weight)) = self.next_request {
                let turn = Arc::clone(&self.in_flight).acquire_many_owned(weight).await.ok()?;
                if let Some(request) = self.session.take(self.next_request.take()?.0, turn) {
                    return Some(request);
                }
            }
            outbox.room().await;
            match self.lines.next().await {
                Some(Ok((Message::Other(message), _))) if !takes_a_turn(&message) => {
                    if let JsonRpcMessage::Notification(sent) = &*message
                        && let ClientNotification::CancelledNotification(it) = &sent.notification
                    {
                        it.params.request_id.iter().for_each(|id| server.calls.cancel(id));
                    }
                    return Some(*message);
                }
                Some(Ok((request, size))) => self.next_request = Some((request, weight(size))),
                Some(Err((error, id))) => outbox.push(&JsonRpcMessage::error(*error, id)).ok()?,
                None => self.finish_by = Some(Instant::now() + FINISH_TIMEOUT),
            }
        }
        // rmcp must go on meanwhile, to send the calls' progress.
        tasks.close();
        let _ = timeout_at(self.finish_by?, tasks.wait()).await;
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A ping is answered however busy the server is.
fn takes_a_turn(message: &ClientJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Request(request) if !matches!(request.request, ClientRequest::PingRequest(_)))
}
