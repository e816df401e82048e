//! Answers the plainest calls over HTTP with one JSON body.
//!
//! rmcp's transport gives each request several tasks, channels and copies, which cost several times
//! what the call does. A call is taken here only if it is beyond doubt that rmcp would accept it,
//! and nothing will have to be sent before its result. All else, every mistake included, is rmcp's.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use futures_util::{sink, stream};
use http::request::Parts;
use http::{HeaderMap, Method, StatusCode, header};
use rmcp::ServerHandler;
use rmcp::model::{ClientJsonRpcMessage, Extensions, ProtocolVersion, ServerJsonRpcMessage};
use rmcp::service::{Peer, RoleServer, RunningService, serve_directly};
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use tokio_util::sync::CancellationToken;

use super::calls::Call;
use super::quiet_sessions::{QuietSessions, Session};
use super::server::Server;
use crate::message::MAX_MESSAGE_LEN;
use crate::pipeline::Host;
use crate::text;

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";
pub const ACCEPTED: &str = "application/json, text/event-stream";
const SESSION: &str = "mcp-session-id";

type Transport = StreamableHttpService<Server, LocalSessionManager>;

pub struct Shortcut {
    transport: Transport,
    /// Its peer stands for every stateless client, and is never spoken to.
    running: RunningService<RoleServer, Server>,
    sessions: Arc<QuietSessions>,
    /// The allowed `Host` headers, as clients spell them.
    hosts: Vec<String>,
}

impl Shortcut {
    pub fn new(
        host: Arc<Host>,
        transport: Transport,
        sessions: Arc<QuietSessions>,
        hosts: Vec<String>,
    ) -> Self {
        let nobody =
            (sink::drain::<ServerJsonRpcMessage>(), stream::pending::<ClientJsonRpcMessage>());
        Self {
            transport,
            running: serve_directly(Server::new(host, None), nobody, None),
            sessions,
            hosts,
        }
    }

    async fn pass_on(&self, parts: Parts, body: Body) -> Response {
        Box::pin(self.transport.handle(Request::from_parts(parts, body))).await.into_response()
    }

    fn has_plain_headers(&self, Parts { method, headers, .. }: &Parts) -> bool {
        let length = only(headers, "content-length").and_then(|it| it.parse::<usize>().ok());
        method == Method::POST
            && only(headers, "host").is_some_and(|host| self.hosts.iter().any(|it| it == host))
            && only(headers, "accept") == Some(ACCEPTED)
            && only(headers, "content-type") == Some(JSON)
            && length.is_some_and(|length| length <= MAX_MESSAGE_LEN)
            && !headers.contains_key(header::ORIGIN)
            && !headers.contains_key("last-event-id")
    }

    /// Who is calling, if the call can be answered here.
    fn caller(&self, headers: &HeaderMap, call: &Call) -> Option<Caller> {
        let (server, name) = (self.running.service(), &call.params.name);
        let (version, meta) = (only(headers, "mcp-protocol-version")?, &call.meta);
        let snapshot = server.host.snapshot();
        // A tool that waits needs a stream, to keep the connection alive.
        let waits = snapshot.settled_catalog()?.get(name)?.declared().deadline_ms.is_some();
        if waits || meta.get_progress_token().is_some() || server.get_tool(name).is_some() {
            return None;
        }
        let Some(stated) = meta.protocol_version() else {
            return self.sessions.find(only(headers, SESSION)?, version).map(Caller::InSession);
        };
        let is_whole = stated == ProtocolVersion::V_2026_07_28
            && stated.as_str() == version
            && meta.missing_required_keys(&stated).is_empty()
            && only(headers, "mcp-method") == Some("tools/call")
            && only(headers, "mcp-name") == Some(name)
            && !headers.contains_key(SESSION);
        is_whole.then_some(Caller::Stateless)
    }

    async fn run(
        &self,
        call: Call,
        parts: Parts,
        peer: &Peer<RoleServer>,
        cancelled: &CancellationToken,
    ) -> Response {
        let mut extensions = Extensions::new();
        extensions.insert(parts);
        let message =
            call.answer(self.running.service(), peer.clone(), extensions, cancelled.clone()).await;
        // A cancelled request gets no response.
        match cancelled.is_cancelled() {
            true => [(header::CONTENT_TYPE, EVENTS)].into_response(),
            false => ([(header::CONTENT_TYPE, JSON)], text::json(&message)).into_response(),
        }
    }
}

enum Caller {
    Stateless,
    InSession(Arc<Session>),
}

/// The header's value, if it was sent exactly once.
fn only<'a>(headers: &'a HeaderMap, name: &'static str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

pub async fn answer(State(shortcut): State<Arc<Shortcut>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    if !shortcut.has_plain_headers(&parts) {
        return shortcut.pass_on(parts, body).await;
    }
    let Ok(bytes) = axum::body::to_bytes(body, MAX_MESSAGE_LEN).await else {
        return (StatusCode::BAD_REQUEST, "The body ended early. Send it again.").into_response();
    };
    let call =
        Call::parse(&bytes).and_then(|call| Some((shortcut.caller(&parts.headers, &call)?, call)));
    let Some((caller, call)) = call else {
        return shortcut.pass_on(parts, bytes.into()).await;
    };
    drop(bytes);

    // Hanging up cancels a stateless call. Either way it ends in a task of its own, to be recorded.
    let cancelled = CancellationToken::new();
    let _hanging_up = matches!(caller, Caller::Stateless).then(|| cancelled.clone().drop_guard());
    let answering = tokio::spawn(async move {
        match caller {
            Caller::Stateless => {
                shortcut.run(call, parts, shortcut.running.peer(), &cancelled).await
            }
            Caller::InSession(session) => {
                let id = call.id.clone();
                session.calls.begin(&id, &cancelled);
                let response = shortcut.run(call, parts, &session.peer, &cancelled).await;
                session.calls.end(&id);
                response
            }
        }
    });
    answering.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
