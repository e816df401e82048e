//! One session with a server, in either protocol era.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use parking_lot::Mutex;
use rmcp::model::{
    CancelledNotificationParam, ClientCapabilities, ClientConfig, ClientRequest, ClientResult,
    CustomRequest, CustomResult, ErrorCode, Implementation, NumberOrString, ProtocolVersion,
    RequestId, RequestMetaObject, ServerNotification, ServerRequest,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, PeerRequestOptions,
    RequestContext, RoleClient, RunningService, ServiceError, serve_client_with_lifecycle,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, Service};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::inbox::{Event, Inbox};
use super::pipes::{Outbox, Pipes};
use super::{ServerError, error};
use crate::text;

/// A server need not say that its tools have changed, so they are listed again after this long.
const CHECK_INTERVAL: Duration = Duration::from_secs(60);

const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Connection {
    service: RunningService<RoleClient, Client>,
    pub inbox: Arc<Inbox>,
    /// A local server's input. Requests go there directly, as rmcp's tasks and copies would cost
    /// as much as judging the call does.
    outbox: Option<Outbox>,
    /// What the stateless era wants in each request's `_meta`, as JSON members.
    meta: String,
    state: Mutex<State>,
}

struct State {
    used: Instant,
    checked: Instant,
    is_doubted: bool,
    /// The pinned tools that it no longer offers as they were.
    changed: BTreeSet<String>,
}

/// Answers what a server asks of Creel.
struct Client(Arc<Inbox>);

fn client_config() -> ClientConfig {
    let capabilities: ClientCapabilities =
        serde_json::from_value(json!({ "elicitation": { "form": {} } })).unwrap_or_default();
    ClientConfig::new(capabilities, Implementation::new("creel", crate::VERSION))
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
}

impl Service<RoleClient> for Client {
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request.method() {
            "ping" => Ok(ClientResult::empty(())),
            "elicitation/create" => {
                let reply = self.0.ask(json!(request)["params"].take()).await;
                let reply = reply.map_err(|cause| ErrorData::invalid_request(cause, None))?;
                Ok(ClientResult::CustomResult(CustomResult(reply)))
            }
            _ => {
                Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Creel does not offer that.", None))
            }
        }
    }

    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        client_config()
    }
}

impl Connection {
    pub async fn over_pipes(
        process: tokio::process::Child,
        inbox: Arc<Inbox>,
        limit: ByteSize,
        probes: bool,
    ) -> Result<Self, ServerError> {
        let (pipes, outbox) = Pipes::open(process, Arc::clone(&inbox), limit);
        Self::greet(pipes, inbox, Some(outbox), probes).await
    }

    /// One that `probes` tries the stateless era first.
    pub async fn greet(
        transport: impl Transport<RoleClient> + 'static,
        inbox: Arc<Inbox>,
        outbox: Option<Outbox>,
        probes: bool,
    ) -> Result<Self, ServerError> {
        let lifecycle = match probes {
            true => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                legacy_version: None,
            },
            false => ClientLifecycleMode::Initialize,
        };
        let greeting =
            serve_client_with_lifecycle(Client(Arc::clone(&inbox)), transport, lifecycle);
        let service =
            greeting.await.map_err(|error| inbox.ending().unwrap_or_else(|| refusal(error)))?;
        let version = service.peer_info().map(|info| info.protocol_version.clone());
        let meta = version.filter(|it| !it.has_initialize()).map_or_else(String::new, |version| {
            let ClientConfig { client_info, capabilities, .. } = client_config();
            members(&json!(RequestMetaObject::with_client_context(
                version,
                client_info,
                capabilities
            )))
        });
        let now = Instant::now();
        let state = State { used: now, checked: now, is_doubted: false, changed: BTreeSet::new() };
        Ok(Self { service, inbox, outbox, meta, state: state.into() })
    }

    pub fn is_stateless(&self) -> bool {
        !self.meta.is_empty()
    }

    /// What the server said of itself, in MCP's form.
    pub fn info(&self) -> Value {
        json!(self.service.peer_info())
    }

    /// `params` are JSON members, without braces.
    pub async fn send(
        &self,
        method: &str,
        params: &str,
        listens: Listens,
    ) -> Result<Pending, ServerError> {
        let (inbox, is_call) = (Arc::clone(&self.inbox), listens != Listens::ForAnswer);
        let Some(outbox) = &self.outbox else {
            return Box::pin(self.post(method, params, is_call)).await;
        };
        let id = outbox.next_id();
        let events = inbox.expect(id, is_call)?;
        let meta = match listens {
            Listens::ForProgress => &join(&self.meta, &format!(r#""progressToken":{id}"#)),
            _ => &self.meta,
        };
        let params =
            if meta.is_empty() { params } else { &join(params, &format!(r#""_meta":{{{meta}}}"#)) };
        outbox.send(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{{params}}}}}"#
        ));
        Ok(Pending { events, inbox, token: id, cancel: Cancel::Line(outbox.clone()) })
    }

    async fn post(
        &self,
        method: &str,
        params: &str,
        is_call: bool,
    ) -> Result<Pending, ServerError> {
        let request = CustomRequest::new(method, format!("{{{params}}}").parse().ok());
        let (request, options) =
            (ClientRequest::CustomRequest(request), PeerRequestOptions::no_options());
        let handle = self.service.send_request_with_option(request, options).await;
        let handle =
            handle.map_err(|_| ServerError::Unreachable("its session has ended".into()))?;
        let NumberOrString::Number(token) = handle.progress_token.0 else {
            unreachable!("rmcp numbers its progress tokens")
        };
        let (inbox, cancel) =
            (Arc::clone(&self.inbox), Cancel::Peer(handle.peer.clone(), handle.id.clone()));
        let pending =
            Pending { events: inbox.expect(token, is_call)?, inbox: inbox.clone(), token, cancel };
        tokio::spawn(async move {
            let answer = handle.await_response().await.map(|result| json!(result));
            inbox.answer(token, answer.map_err(failure));
        });
        Ok(pending)
    }

    pub async fn ask(&self, method: &str, params: &Value) -> Result<Value, ServerError> {
        let mut pending = self.send(method, &members(params), Listens::ForAnswer).await?;
        loop {
            if let Event::Answer(answer) = pending.next().await {
                return answer;
            }
        }
    }

    /// Whether a call may be sent without a new look at its tools.
    pub fn is_ready(&self) -> bool {
        let state = self.state.lock();
        !state.is_doubted
            && state.checked.elapsed() < CHECK_INTERVAL
            && !self.inbox.has_new_tools.load(Ordering::Relaxed)
            && self.inbox.ending().is_none()
    }

    /// Has the next call find out first whether the server still answers.
    pub fn doubt(&self) {
        self.state.lock().is_doubted = true;
    }

    pub fn is_doubted(&self) -> bool {
        self.state.lock().is_doubted
    }

    pub fn pass_check(&self, changed: BTreeSet<String>) {
        let now = Instant::now();
        *self.state.lock() = State { used: now, checked: now, is_doubted: false, changed };
    }

    pub fn has_changed(&self, tool: &str) -> bool {
        self.state.lock().changed.contains(tool)
    }

    pub fn note_use(&self) {
        self.state.lock().used = Instant::now();
    }

    pub fn idle_time(&self) -> Duration {
        self.state.lock().used.elapsed()
    }

    /// Ends a remote session at once. Dropping does that too, unless the process ends first.
    pub async fn close(self) {
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, self.service.cancel()).await;
    }
}

/// What a request waits for. Each case includes those before it.
#[derive(Clone, Copy, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "they read as phrases")]
pub enum Listens {
    ForAnswer,
    ForQuestions,
    ForProgress,
}

/// A request that has been sent. It is cancelled if it is dropped before its answer.
pub struct Pending {
    events: mpsc::Receiver<Event>,
    inbox: Arc<Inbox>,
    token: i64,
    cancel: Cancel,
}

enum Cancel {
    Line(Outbox),
    Peer(rmcp::Peer<RoleClient>, RequestId),
}

impl Pending {
    pub async fn next(&mut self) -> Event {
        let lost = || Event::Answer(Err(ServerError::Lost("its answer is gone".into())));
        self.events.recv().await.unwrap_or_else(lost)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if !self.inbox.forget(self.token) {
            return;
        }
        match &self.cancel {
            Cancel::Line(outbox) => {
                let (method, params) =
                    ("notifications/cancelled", json!({ "requestId": self.token }));
                outbox.send(
                    json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string(),
                );
            }
            Cancel::Peer(peer, id) => {
                let (peer, params) =
                    (peer.clone(), CancelledNotificationParam::new(Some(id.clone()), None));
                // A call that waits for an answer may outlast the runtime.
                if let Ok(runtime) = tokio::runtime::Handle::try_current() {
                    runtime.spawn(async move { peer.notify_cancelled(params).await });
                }
            }
        }
    }
}

/// The members of a JSON object, as text without its braces.
pub fn members(object: &Value) -> String {
    let json = text::json(object);
    json.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or_default().into()
}

pub fn join(members: &str, more: &str) -> String {
    let comma = if members.is_empty() || more.is_empty() { "" } else { "," };
    [members, comma, more].concat()
}

fn reported(error: ErrorData) -> ServerError {
    ServerError::Reported { code: Some(error.code.0.into()), message: error.message.into() }
}

fn refusal(error: ClientInitializeError) -> ServerError {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => refusal(*fallback),
        ClientInitializeError::TransportError { error, .. } => error::failure(&error),
        ClientInitializeError::JsonRpcError(error) => reported(error),
        ClientInitializeError::ConnectionClosed(_) => ServerError::Lost("it hung up".into()),
        other => ServerError::Nonsense(other.to_string()),
    }
}

fn failure(error: ServiceError) -> ServerError {
    match error {
        ServiceError::McpError(error) => reported(error),
        ServiceError::TransportSend(error) => error::failure(&error),
        other => ServerError::Lost(other.to_string()),
    }
}
