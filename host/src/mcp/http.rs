//! Streamable HTTP at `/mcp`, with sessions for the revisions that have them.

use std::sync::Arc;
use std::time::Duration;

use axum::routing::get;
use axum::{Json, Router};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::ServeError;
use super::admission::{HttpAdmission, MCP};
use super::bearer::Authenticator;
pub use super::bearer::{Bearer, Credentials};
use super::connections::{self, Bounds};
use super::endpoint::Endpoint;
use super::server::Server;
use super::session_store::Handshakes;
use super::sessions::Sessions;
use crate::message::MAX_MESSAGE_LEN;
use crate::pipeline::Host;

/// How long calls in flight get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(10);

/// How long their answers then get to leave.
const FLUSH: Duration = Duration::from_millis(200);

/// A client may sit idle for hours, and not all of them start a new session by themselves.
const IDLE_SESSION: Duration = Duration::from_secs(12 * 3600);

/// How long an answer is kept for a client whose stream broke. Every later call scans them all.
const RESUMABLE: Duration = Duration::from_secs(5);

pub async fn serve(
    host: Arc<Host>,
    address: (&str, u16),
    credentials: Credentials,
    other_routes: Router,
    stop: CancellationToken,
) -> Result<(), ServeError> {
    let cannot_listen =
        |source| ServeError::Listen { address: format!("{}:{}", address.0, address.1), source };
    let listener = TcpListener::bind((address.0.trim_matches(['[', ']']), address.1))
        .await
        .map_err(cannot_listen)?;
    let local = listener.local_addr().map_err(cannot_listen)?;
    if credentials.bearer == Bearer::NotNeeded && !local.ip().is_loopback() {
        return Err(ServeError::OpenToTheNetwork(local));
    }

    let streams = CancellationToken::new();
    let mut config = {
        let settings = &host.snapshot().config.http;
        let own = ["localhost", "127.0.0.1", "::1", address.0].map(String::from);
        // Creel serves no page, so no script runs under its own address.
        let own_origin = local.ip().is_loopback().then(|| format!("http://{local}"));
        StreamableHttpServerConfig::default()
            .with_allowed_hosts(own.iter().chain(&settings.allowed_hosts).cloned())
            .with_allowed_origins(own_origin.iter().chain(&settings.allowed_origins).cloned())
            .enforce_origin_validation()
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_MESSAGE_LEN)
            .with_cancellation_token(streams.clone())
    };
    config.session_store = Some(Arc::new(Handshakes(host.services.state.shared().cloned())));
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(IDLE_SESSION);
    sessions.session_config.completed_cache_ttl = RESUMABLE;
    let sessions = Arc::new(sessions);
    let (bounded, origins) = (Sessions::new(Arc::clone(&sessions)), config.allowed_origins.clone());
    let served = Arc::clone(&host);
    let new_server = move || Ok(Server::new(Arc::clone(&served), None));
    let transport = StreamableHttpService::new(new_server, sessions, config);
    let endpoint = Endpoint::new(Arc::clone(&host), transport, bounded);
    let open = other_routes.route("/health", get(async || Json(serde_json::json!({ "ok": true }))));
    let admission = HttpAdmission::new(
        Authenticator::new(Arc::clone(&host), credentials),
        endpoint,
        super::metrics::route(&host),
        open,
        origins,
    );

    let serving = connections::serve(listener, Bounds::of_this_process(), admission, stop.clone());
    tracing::info!("Serving MCP at http://{local}{MCP}");
    let wind_down = async {
        stop.cancelled().await;
        let _ = tokio::time::timeout(GRACE, host.finish()).await;
        tokio::time::sleep(FLUSH).await;
        streams.cancel();
        tokio::time::sleep(FLUSH).await;
    };
    tokio::select! {
        () = serving => Ok(()),
        () = wind_down => Ok(()),
    }
}
