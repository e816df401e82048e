//! The HTTP response to a tool call: one JSON body, or a stream if something must come before it.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use futures_util::stream;
use http::header;
use parking_lot::Mutex;
use rmcp::model::{
    CancelledNotification, CancelledNotificationParam, RequestId, ServerJsonRpcMessage,
    ServerNotification, ServerRequest,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::DropGuard;

use crate::text;

/// Clients and proxies give up on a silent response, so a call that takes longer gets a stream,
/// with a comment this often.
const MAX_SILENCE: Duration = Duration::from_secs(10);

/// Takes what a call sends before its answer. It waits while the client does not read.
#[derive(Clone)]
pub struct Outlet {
    messages: mpsc::Sender<String>,
    questions: Arc<Questions>,
}

/// The requests that wait for a client's reply, which comes in a POST of its own. Their ids cannot
/// be guessed, so only the client that was asked can reply.
#[derive(Default)]
pub struct Questions(Mutex<HashMap<String, oneshot::Sender<Option<Value>>>>);

impl Questions {
    /// Says whether the message was such a reply.
    pub fn take_reply(&self, message: &[u8]) -> bool {
        #[derive(Deserialize)]
        struct Reply {
            id: String,
            result: Option<Value>,
        }

        let Ok(Reply { id, result }) = serde_json::from_slice(message) else { return false };
        self.0.lock().remove(&id).map(|waiting| waiting.send(result)).is_some()
    }
}

impl Outlet {
    pub async fn notify(&self, notification: ServerNotification) {
        let message = ServerJsonRpcMessage::notification(notification);
        let _ = self.messages.send(text::json(&message)).await;
    }

    /// The client's result, or `None` if it gave none in time.
    pub async fn ask(&self, request: ServerRequest, timeout: Duration) -> Option<Value> {
        let (id, (sender, reply)) = (hex::encode(text::random::<16>()), oneshot::channel());
        {
            let mut open = self.questions.0.lock();
            open.retain(|_, waiting| !waiting.is_closed());
            open.insert(id.clone(), sender);
        }
        let id = RequestId::String(id.into());
        let message = ServerJsonRpcMessage::request(request, id.clone());
        self.messages.send(text::json(&message)).await.ok()?;
        let Ok(reply) = tokio::time::timeout(timeout, reply).await else {
            let notice = CancelledNotificationParam::new(Some(id), Some("Nobody answered.".into()));
            self.notify(CancelledNotification::new(notice).into()).await;
            return None;
        };
        reply.ok()?
    }
}

/// A call that ends in a task of its own if its client leaves first, as it must still be recorded.
struct Running(Option<BoxFuture<'static, Option<ServerJsonRpcMessage>>>);

impl Drop for Running {
    fn drop(&mut self) {
        if let Some((call, runtime)) = self.0.take().zip(tokio::runtime::Handle::try_current().ok())
        {
            runtime.spawn(call);
        }
    }
}

/// The call gives its answer, or none if it was cancelled.
pub async fn respond<Call: Future<Output = Option<ServerJsonRpcMessage>> + Send + 'static>(
    questions: &Arc<Questions>,
    on_hanging_up: Option<DropGuard>,
    call: impl FnOnce(Outlet) -> Call,
) -> Response {
    let (messages, mut sent) = mpsc::channel(1);
    let outlet = Outlet { messages: messages.clone(), questions: Arc::clone(questions) };
    let mut running = Running(None);
    let (mut first, mut answer) = (None, None);
    tokio::select! {
        biased;
        ended = running.0.insert(Box::pin(call(outlet))) => answer = Some(ended),
        message = sent.recv() => first = message,
        () = tokio::time::sleep(MAX_SILENCE) => {}
    }
    let call = running.0.take();
    if let Some(Some(answer)) = answer.as_ref().filter(|_| sent.is_empty()) {
        return ([(header::CONTENT_TYPE, "application/json")], text::json(answer)).into_response();
    }
    tokio::spawn(async move {
        let answer = match (answer, call) {
            (None, Some(call)) => call.await,
            (answer, _) => answer.flatten(),
        };
        if let Some(answer) = answer {
            let _ = messages.send(text::json(&answer)).await;
        }
    });
    let events = stream::poll_fn(move |context| {
        let _held_by_the_stream = &on_hanging_up;
        let next = first.take().map_or_else(|| sent.poll_recv(context), |it| Some(it).into());
        next.map(|json| json.map(|json| Ok::<_, Infallible>(Event::default().data(json))))
    });
    let events = Sse::new(events).keep_alive(KeepAlive::new().interval(MAX_SILENCE));
    // Otherwise nginx holds the events back.
    ([("x-accel-buffering", "no")], events).into_response()
}
