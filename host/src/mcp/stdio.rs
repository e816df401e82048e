//! MCP on standard input and output.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::{RoleServer, ServerInitializeError, ServiceExt};
use tokio::io::AsyncWriteExt;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;

use super::lines::Lines;
use super::server::Server;
use super::{ServeError, standard_streams};
use crate::identity::Identity;
use crate::message::weight;
use crate::pipeline::Host;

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
    let outbox = Arc::new(Outbox::default());
    let writing = tokio::spawn(Arc::clone(&outbox).write_to(output, stop.clone()));
    let transport = Stdio {
        lines: Lines::new(input),
        next_call: None,
        in_flight: Arc::new(Semaphore::new(MAX_IN_FLIGHT)),
        outbox: Arc::clone(&outbox),
    };

    let served = match rmcp::service::serve_server_with_ct(
        // rmcp moves each request's future several times, which is cheaper once it is boxed.
        Server::new(host, Some(identity)).into_dyn(),
        transport,
        stop.child_token(),
    )
    .await
    {
        Ok(running) => running.waiting().await.map(drop).map_err(|error| error.to_string()),
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
            Ok(())
        }
        Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
            Err("the client did not begin with a request".into())
        }
        Err(error) => Err(error.to_string()),
    };
    outbox.closed.cancel();
    stop.run_until_cancelled(writing).await;
    served.map_err(ServeError::Handshake)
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
        serde_json::to_writer(&mut *unsent, message).inspect_err(|_| unsent.truncate(before))?;
        unsent.push(b'\n');
        self.filled.notify_one();
        Ok(())
    }

    async fn room(&self) {
        while self.unsent.lock().len() > MAX_UNSENT {
            self.emptied.notified().await;
        }
    }

    async fn write_to(
        self: Arc<Self>,
        mut output: standard_streams::Output,
        stop: CancellationToken,
    ) {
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
    next_call: Option<(ClientJsonRpcMessage, u32)>,
    in_flight: Arc<Semaphore>,
    outbox: Arc<Outbox>,
}

impl rmcp::transport::Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (pushed, outbox) = (self.outbox.push(&message), Arc::clone(&self.outbox));
        async move {
            outbox.room().await;
            pushed
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some((_, weight)) = self.next_call {
                let turn = Arc::clone(&self.in_flight).acquire_many_owned(weight).await.ok()?;
                let (mut call, _) = self.next_call.take()?;
                // The turn ends when the request is dropped, answered or not.
                call.insert_extension(Arc::new(turn));
                return Some(call);
            }
            self.outbox.room().await;
            match self.lines.next().await? {
                Ok((message, size)) if takes_a_turn(&message) => {
                    self.next_call = Some((message, weight(size)))
                }
                Ok((message, _)) => return Some(message),
                Err((error, id)) => self.outbox.push(&JsonRpcMessage::error(*error, id)).ok()?,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A ping is answered however busy the server is.
fn takes_a_turn(message: &ClientJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Request(request) if !matches!(request.request, ClientRequest::PingRequest(_)))
}
