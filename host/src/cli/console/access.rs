//! Who may use the console: whoever opened its link. A page trades the link's key for a session,
//! which it sends in a header. A cookie would also go to every other server on this machine.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::secrets::Secret;
use crate::text;

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const NO_SESSION: (StatusCode, &str) = (
    StatusCode::UNAUTHORIZED,
    "A link opens the console once. For a new one, press Enter where `creel console` runs.",
);

pub struct Access {
    address: SocketAddr,
    /// The key of the last link, until it is used.
    key: Mutex<Option<Secret>>,
    /// By their digests, so that looking one up reveals nothing by its timing.
    sessions: Mutex<HashSet<String>>,
}

impl Access {
    pub fn new(address: SocketAddr) -> Self {
        Self { address, key: Mutex::default(), sessions: Mutex::default() }
    }

    /// The key is in the fragment, which no request carries, so a preview cannot use it up.
    pub fn new_link(&self) -> String {
        let key = hex::encode(text::random::<16>());
        *self.key.lock() = Some(key.as_str().into());
        format!("http://{}/#key={key}", self.address)
    }
}

pub async fn open(State(access): State<Arc<Access>>, Json(body): Json<Value>) -> Response {
    let given = Secret::from(body["key"].as_str().unwrap_or_default());
    if access.key.lock().take_if(|key| *key == given).is_none() {
        return NO_SESSION.into_response();
    }
    let session = hex::encode(text::random::<32>());
    access.sessions.lock().insert(text::digest(&session));
    Json(json!({ "session": session })).into_response()
}

pub async fn require_session(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    let given = request.headers().get(header::AUTHORIZATION);
    let given = given.and_then(|it| it.as_bytes().strip_prefix(b"Bearer ")).map(text::digest);
    let is_known = given.is_some_and(|it| access.sessions.lock().contains(&it));
    if is_known { next.run(request).await } else { NO_SESSION.into_response() }
}

/// Turns away other sites' pages, and names that were pointed at this address. Any port will do,
/// for the near end of a tunnel.
pub async fn require_own_site(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let field = |name| headers.get(name).map(|it| it.to_str().unwrap_or_default());
    let (host, own) = (field(header::HOST).unwrap_or_default(), access.address.ip().to_string());
    let name = host.rsplit_once(':').map_or(host, |(name, _)| name);
    let is_own = [&*own, "localhost"].contains(&name)
        && field(header::ORIGIN).is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
    let mut response = match is_own {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, "Only the console's own page may ask.").into_response(),
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
