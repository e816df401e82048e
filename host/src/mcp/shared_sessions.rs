//! Keeps each session's handshake in the shared store, so that any replica can take the session up.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use rmcp::transport::streamable_http_server::session::store::{
    SessionState, SessionStore, SessionStoreError,
};

use crate::pipeline::Host;
use crate::state::Shared;

const KIND: &str = "session";

/// After this, a session lives on only at the replicas that have it.
const LIFETIME: SignedDuration = SignedDuration::from_hours(24);

/// So does the oldest, past this many.
const MAX_STORED: i64 = 10_000;

/// A session with a larger handshake stays with the replica that opened it.
const MAX_HANDSHAKE_SIZE: usize = 16 << 10;

pub fn store(host: &Host) -> Option<Arc<dyn SessionStore>> {
    Some(Arc::clone(host.services.state.shared()?) as _)
}

#[async_trait]
impl SessionStore for Shared {
    async fn load(&self, id: &str) -> Result<Option<SessionState>, SessionStoreError> {
        Ok(self.get(KIND, id).await?.and_then(|json| serde_json::from_str(&json).ok()))
    }

    async fn store(&self, id: &str, state: &SessionState) -> Result<(), SessionStoreError> {
        let json = serde_json::to_string(state)?;
        if json.len() <= MAX_HANDSHAKE_SIZE {
            self.swap(KIND, id, None, Some((&json, Timestamp::now() + LIFETIME))).await?;
            self.trim(KIND, MAX_STORED).await?;
        }
        Ok(())
    }

    async fn delete(&self, id: &str) -> Result<(), SessionStoreError> {
        if let Some(json) = self.get(KIND, id).await? {
            self.swap(KIND, id, Some(&json), None).await?;
        }
        Ok(())
    }
}
