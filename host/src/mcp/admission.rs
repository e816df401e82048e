//! Lets an HTTP request in: who sends it, whether there is room for it, and which route takes it.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::routing::MethodRouter;
use http::{HeaderValue, StatusCode, header};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::bearer::Authenticator;
use super::browsers;
use super::connections::{Handler, PermittedResponse};
use super::endpoint::Endpoint;
use crate::fair_semaphore::FairSemaphore;
use crate::message::{self, MAX_MESSAGE_LEN, TooLarge};

/// In units of [`message::weight`]. A caller's part of the reserve has room for the largest message.
const COMMON: usize = 1024;
const RESERVE: usize = 2048;
const RESERVED_FOR_EACH: usize = 160;

pub const MCP: &str = "/mcp";
const METRICS: &str = "/metrics";

const ACCEPTED: &str = "application/json, text/event-stream";

pub struct HttpAdmission {
    authenticator: Authenticator,
    in_flight: FairSemaphore,
    endpoint: Endpoint,
    metrics: TowerToHyperService<MethodRouter>,
    /// Routes that need no credential, or check their own.
    open: TowerToHyperService<Router>,
    origins: Vec<String>,
}

impl HttpAdmission {
    pub fn new(
        authenticator: Authenticator,
        endpoint: Endpoint,
        metrics: MethodRouter,
        open: Router,
        origins: Vec<String>,
    ) -> Self {
        Self {
            authenticator,
            in_flight: FairSemaphore::new(COMMON, RESERVE, RESERVED_FOR_EACH),
            endpoint,
            metrics: TowerToHyperService::new(metrics),
            open: TowerToHyperService::new(open.with_state(())),
            origins,
        }
    }

    async fn answer_guarded(&self, mut request: Request) -> Result<PermittedResponse, Response> {
        let is_scrape = request.uri().path() == METRICS;
        let identity = match is_scrape.then(|| self.authenticator.scraper(request.headers())) {
            Some(Some(scraper)) => scraper,
            _ => self.authenticator.authenticate(request.headers()).await?,
        };
        // rmcp wants both types by name, and would turn away a client that accepts anything.
        if request
            .headers()
            .get(header::ACCEPT)
            .is_none_or(|it| it.as_bytes().windows(3).any(|it| it == b"*/*"))
        {
            request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(ACCEPTED));
        }
        let stated = request.body().size_hint().exact();
        let size = stated.map_or(MAX_MESSAGE_LEN, |size| size.try_into().unwrap_or(usize::MAX));
        if size > MAX_MESSAGE_LEN {
            return Err(refuse(TooLarge::Bytes));
        }
        let take = |size| self.in_flight.try_take(&identity.key, message::weight(size));
        let mut share = take(size).ok_or_else(no_room)?;
        if message::may_be_crowded(size) {
            let (parts, body) = request.into_parts();
            let bytes = Box::pin(read_and_check(body)).await.map_err(refuse)?;
            if stated.is_none() {
                drop(share);
                share = take(bytes.len()).ok_or_else(no_room)?;
            }
            request = Request::from_parts(parts, bytes.into());
        }
        let share = Arc::new(share);
        // A call keeps its request's extensions, and may outlive the connection.
        request.extensions_mut().insert(Arc::clone(&share));
        request.extensions_mut().insert(identity);
        let response = match request.uri().path() {
            MCP => self.endpoint.answer(request).await,
            _ => self.metrics.call(request).await.into_response(),
        };
        Ok((response, Some(share)))
    }
}

impl Handler for HttpAdmission {
    async fn answer(&self, request: Request) -> PermittedResponse {
        match request.uri().path() {
            MCP | METRICS => {
                let origin = browsers::allowed_origin(&request, &self.origins);
                let mut answer =
                    match origin.as_ref().and_then(|_| browsers::answer_preflight(&request)) {
                        Some(preflight) => (preflight, None),
                        None => self.answer_guarded(request).await.unwrap_or_else(|it| (it, None)),
                    };
                if let Some(origin) = origin {
                    browsers::share(&mut answer.0, origin);
                }
                answer
            }
            _ => (self.open.call(request).await.into_response(), None),
        }
    }
}

async fn read_and_check(body: Body) -> Result<Bytes, TooLarge> {
    // If it ended early instead, nobody is left to read the refusal.
    let bytes = axum::body::to_bytes(body, MAX_MESSAGE_LEN).await.map_err(|_| TooLarge::Bytes)?;
    message::check_values(&bytes).map(|()| bytes)
}

fn refuse(excess: TooLarge) -> Response {
    (StatusCode::PAYLOAD_TOO_LARGE, excess.to_string()).into_response()
}

fn no_room() -> Response {
    let message = "Too many requests are in flight. Let some end, and send this one again.";
    (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "1")], message).into_response()
}
