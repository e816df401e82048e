//! `/mcp`. Every tool call runs here, and every other message is rmcp's.
//!
//! rmcp's transport gives each request several tasks, channels and copies, which cost several times
//! what a call does. It still judges each call's headers and session, and its word is remembered.

use std::sync::Arc;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{Method, StatusCode};
use rmcp::ServerHandler;
use rmcp::model::Extensions;
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use tokio_util::sync::CancellationToken;

use super::calls::Call;
use super::checks::{Check, CheckedClients, Client};
use super::outlet::{self, Questions};
use super::server::Server;
use super::sessions::Sessions;
use crate::message::MAX_MESSAGE_LEN;
use crate::pipeline::Host;

/// A client is remembered with all that its call said of it, which must stay small.
const MAX_REMEMBERED_LEN: usize = 8 << 10;

type Transport = StreamableHttpService<Server, LocalSessionManager>;

pub struct Endpoint {
    transport: Transport,
    sessions: Sessions,
    server: Arc<Server>,
    checked: CheckedClients,
    questions: Arc<Questions>,
}

impl Endpoint {
    pub fn new(host: Arc<Host>, transport: Transport, sessions: Sessions) -> Self {
        let (checked, questions) = Default::default();
        Self { transport, sessions, server: Server::new(host, None).into(), checked, questions }
    }

    pub async fn answer(&self, request: Request) -> Response {
        let (parts, body) = request.into_parts();
        if parts.method != Method::POST {
            return self.pass_on(parts, body).await;
        }
        let Ok(bytes) = to_bytes(body, MAX_MESSAGE_LEN).await else {
            return (StatusCode::BAD_REQUEST, "The body ended early. Send it again.")
                .into_response();
        };
        let Some(call) = Call::parse(&bytes) else {
            return match self.questions.take_reply(&bytes) {
                true => StatusCode::ACCEPTED.into_response(),
                false => self.pass_on(parts, bytes.into()).await,
            };
        };
        match self.client_of(&parts, &call, bytes).await {
            Ok(client) => self.run(call, parts, client).await,
            Err(refusal) => refusal,
        }
    }

    async fn pass_on(&self, parts: Parts, body: Body) -> Response {
        let handle = |request| async { self.transport.handle(request).await.into_response() };
        Box::pin(self.sessions.bound(Request::from_parts(parts, body), handle)).await
    }

    async fn client_of(&self, parts: &Parts, call: &Call, body: Bytes) -> Result<Client, Response> {
        let key = self.checked.key(&parts.headers, call);
        // Some tools repeat arguments in headers, which must agree in every call.
        let repeats_arguments = self.server.get_tool(&call.params.name).is_some();
        if let Some(client) = self.checked.find(key).filter(|_| !repeats_arguments) {
            self.sessions.touch(parts);
            return Ok(client);
        }
        let body = if repeats_arguments { body } else { call.without_arguments().into() };
        let is_small = body.len() <= MAX_REMEMBERED_LEN;
        let (mut parts, check) = (parts.clone(), Check::default());
        parts.extensions.insert(check.clone());
        let (head, verdict) = self.pass_on(parts, body.into()).await.into_parts();
        let verdict = to_bytes(verdict, usize::MAX).await.unwrap_or_default();
        let client = check.client().ok_or_else(|| Response::from_parts(head, verdict.into()))?;
        if is_small {
            self.checked.remember(key, &client);
        }
        Ok(client)
    }

    async fn run(&self, call: Call, parts: Parts, Client { peer, calls }: Client) -> Response {
        let (server, cancelled) = (Arc::clone(&self.server), CancellationToken::new());
        // Without a session, hanging up is the only way to cancel.
        let on_hanging_up = calls.is_none().then(|| cancelled.clone().drop_guard());
        outlet::respond(&self.questions, on_hanging_up, move |outlet| async move {
            let (id, mut extensions) = (call.id.clone(), Extensions::new());
            extensions.insert(parts);
            extensions.insert(outlet);
            calls.iter().for_each(|calls| calls.begin(&id, &cancelled));
            let answer = call.answer(&*server, peer, extensions, cancelled.clone()).await;
            calls.iter().for_each(|calls| _ = calls.end(&id));
            (!cancelled.is_cancelled()).then_some(answer)
        })
        .await
    }
}
