//! Reaches a server over Streamable HTTP, with its headers or its OAuth token.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use futures_util::stream::{BoxStream, StreamExt, TryStreamExt};
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::RoleClient;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransportConfig,
    StreamableHttpPostResponse, StreamableHttpResponseLimits,
};
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use serde_json::json;
use url::Url;

use super::ServerError;
use super::connection::Connection;
use super::error::{HttpError, innermost};
use super::inbox::Inbox;
use super::local::read_value;
use super::oauth::{OAuth, is_private_channel};
use super::pipes::mend;
use crate::config::{Home, McpServerEntry, SecretValue};
use crate::contract::ConfigError;
use crate::{net, secrets};

/// As many as a component serves at once.
const MAX_REQUESTS: usize = 64;

/// Common servers close an idle connection after five seconds, and a write that meets that is lost.
const REUSE_TIMEOUT: Duration = Duration::from_secs(3);

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<sse_stream::Sse, SseError>>;

#[derive(Clone, PartialEq)]
pub struct Remote {
    url: Url,
    headers: Headers,
    /// Absent if a header authorizes instead.
    pub oauth: Option<OAuth>,
}

impl Remote {
    pub fn resolve(
        name: &str,
        url: &SecretValue,
        entry: &McpServerEntry,
        home: &Home,
    ) -> Result<Self, ConfigError> {
        let mistake =
            |key: &str, message: &str| ConfigError { key: key.into(), message: message.into() };
        let url =
            Url::parse(read_value(url, "url", home)?.expose()).ok().filter(is_private_channel);
        let url = url.ok_or_else(|| {
            mistake("url", "expected https://, or http:// on loopback or Tailscale")
        })?;
        let mut headers = Headers::new();
        for (name, value) in &entry.headers {
            let key = format!("headers.{name}");
            let header: HeaderName =
                name.parse().map_err(|_| mistake(&key, "that cannot name a header"))?;
            let value = read_value(value, &key, home)?;
            if secrets::is_credential(name, value.expose()) {
                secrets::hold_with_token(value.expose());
            }
            let scheme = if header == AUTHORIZATION && !value.expose().contains(' ') {
                "Bearer "
            } else {
                ""
            };
            let mut value = HeaderValue::try_from([scheme, value.expose()].concat())
                .map_err(|_| mistake(&key, "it holds a character that no header can"))?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        let oauth = (!headers.contains_key(&AUTHORIZATION))
            .then(|| OAuth::resolve(name, &url, &entry.oauth, home));
        Ok(Self { oauth: oauth.transpose()?, url, headers })
    }

    pub async fn connect(
        &self,
        inbox: Arc<Inbox>,
        limit: ByteSize,
        probes: bool,
    ) -> Result<Connection, ServerError> {
        // A redirect would take the headers to another host.
        let mut http = net::http_client()
            .redirect(reqwest::redirect::Policy::none())
            .pool_idle_timeout(REUSE_TIMEOUT);
        if self.url.scheme() == "http" {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|error| ServerError::Unreachable(innermost(&error)))?;
        let limit = usize::try_from(limit.0).unwrap_or(usize::MAX);
        let config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .custom_headers(self.headers.clone())
            .max_concurrent_requests(MAX_REQUESTS)
            .max_sse_event_size(limit)
            .max_json_response_size(limit);
        let client = Authorized { http, oauth: self.oauth.clone().map(Arc::new) };
        let transport = StreamableHttpClientTransport::with_client(client, config);
        Connection::greet(Tap { transport, inbox: Arc::clone(&inbox) }, inbox, None, probes).await
    }
}

/// Takes notifications out as they arrive. rmcp would handle each in a task of its own, so that
/// progress could come out of order, or after the answer.
struct Tap {
    transport: StreamableHttpClientTransport<Authorized>,
    inbox: Arc<Inbox>,
}

impl Transport<RoleClient> for Tap {
    type Error = HttpError;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), HttpError>> + Send + 'static {
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let message = self.transport.receive().await?;
            let JsonRpcMessage::Notification(it) = &message else { return Some(message) };
            if !self.inbox.notify(it.notification.method(), json!(it)["params"].take()) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), HttpError> {
        self.inbox.end(ServerError::Lost("its session has ended".into()));
        self.transport.close().await
    }
}

/// Adds the token to each request. rmcp's own would refresh one that another process just has.
#[derive(Clone)]
struct Authorized {
    http: reqwest::Client,
    oauth: Option<Arc<OAuth>>,
}

impl Authorized {
    async fn send<T, Sending: Future<Output = Result<T, HttpError>>>(
        &self,
        request: impl Fn(Option<String>) -> Sending,
    ) -> Result<T, HttpError> {
        let own = |error: ServerError| HttpError::Io(std::io::Error::other(error));
        let Some(oauth) = &self.oauth else {
            return request(None).await.map_err(|error| match error.auth_challenge() {
                Some(_) => own(ServerError::Login(
                    "it refused its `Authorization` header. Correct that secret".into(),
                )),
                None => error,
            });
        };
        let token = oauth.token(None).await.map_err(own)?;
        let mut answer = request(token.clone()).await;
        if let (Err(HttpError::AuthRequired(_)), Some(refused)) = (&answer, &token)
            && let fresh @ Some(_) = oauth.token(Some(refused)).await.map_err(own)?
        {
            answer = request(fresh).await;
        }
        answer.map_err(|error| match (error.auth_challenge(), &error) {
            (Some(challenge), _) => own(oauth.note_challenge(challenge)),
            (None, HttpError::UnexpectedServerResponse(it)) if it.starts_with("HTTP 401") => {
                own(oauth.note_challenge("Bearer"))
            }
            _ => error,
        })
    }
}

impl StreamableHttpClient for Authorized {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let limits = StreamableHttpResponseLimits::default();
        self.post_message_with_response_limits(uri, message, session, token, headers, limits).await
    }

    async fn post_message_with_response_limits(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
        limits: StreamableHttpResponseLimits,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let post = |token| {
            let (uri, message, session, headers) =
                (uri.clone(), message.clone(), session.clone(), headers.clone());
            self.http
                .post_message_with_response_limits(uri, message, session, token, headers, limits)
        };
        Ok(match self.send(post).await? {
            StreamableHttpPostResponse::Sse(events, session) => {
                let mended = events.map_ok(|mut event| {
                    event.data = event.data.as_deref().map(mend);
                    event
                });
                StreamableHttpPostResponse::Sse(mended.boxed(), session)
            }
            other => other,
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.send(|token| {
            self.http.delete_session(uri.clone(), session.clone(), token, headers.clone())
        })
        .await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let limit = StreamableHttpResponseLimits::default().max_sse_event_size;
        self.get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, limit)
            .await
    }

    async fn get_stream_with_max_sse_event_size(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
        limit: usize,
    ) -> Result<Events, HttpError> {
        let get = |token| {
            let (uri, session, last, headers) =
                (uri.clone(), session.clone(), last_event.clone(), headers.clone());
            self.http.get_stream_with_max_sse_event_size(uri, session, last, token, headers, limit)
        };
        self.send(get).await
    }
}
