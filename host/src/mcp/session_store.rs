//! Lets this process take up a session that another replica opened, or that was open before a restart.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use rmcp::model::{ClientCapabilities, Implementation, InitializeRequestParams, ProtocolVersion};
use rmcp::transport::streamable_http_server::session::store::{
    SessionState, SessionStore, SessionStoreError,
};

use crate::state::Shared;

const KIND: &str = "session";

/// After this, a session lives on only at the replicas that have it.
const LIFETIME: SignedDuration = SignedDuration::from_hours(24);

/// Past this many, the oldest sessions leave the store.
const MAX_STORED: i64 = 10_000;

/// A session with a larger handshake stays with the replica that opened it.
const MAX_HANDSHAKE_SIZE: usize = 16 << 10;

tokio::task_local! {
    /// Whether the request that is being answered is on OpenClaw's connection.
    pub static IS_OPENCLAW: bool;
}

/// Handshakes are kept in the shared store, if there is one.
pub struct Handshakes(pub Option<Arc<Shared>>);

/// OpenClaw fails a call whose session is gone, where other clients would open a new one. Its
/// handshake offers nothing, so it need not have been kept.
fn openclaws_handshake() -> SessionState {
    let params = InitializeRequestParams::new(
        ClientCapabilities::default(),
        Implementation::new("openclaw", ""),
    );
    SessionState::new(params.with_protocol_version(ProtocolVersion::V_2025_11_25))
}

#[async_trait]
impl SessionStore for Handshakes {
    async fn load(&self, id: &str) -> Result<Option<SessionState>, SessionStoreError> {
        if IS_OPENCLAW.try_with(|it| *it).unwrap_or(false) {
            return Ok(Some(openclaws_handshake()));
        }
        let Some(shared) = &self.0 else { return Ok(None) };
        Ok(shared.get(KIND, id).await?.and_then(|json| serde_json::from_str(&json).ok()))
    }

    async fn store(&self, id: &str, state: &SessionState) -> Result<(), SessionStoreError> {
        let Some(shared) = &self.0 else { return Ok(()) };
        let json = serde_json::to_string(state)?;
        if json.len() <= MAX_HANDSHAKE_SIZE {
            shared.swap(KIND, id, None, Some((&json, Timestamp::now() + LIFETIME))).await?;
            shared.trim(KIND, MAX_STORED).await?;
        }
        Ok(())
    }

    async fn delete(&self, id: &str) -> Result<(), SessionStoreError> {
        if let Some(shared) = &self.0
            && let Some(json) = shared.get(KIND, id).await?
        {
            shared.swap(KIND, id, Some(&json), None).await?;
        }
        Ok(())
    }
}
