//! The HTTP sessions whose clients cannot be asked anything, and their calls on the shortcut.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rmcp::service::{NotificationContext, Peer, RoleServer};

use super::calls::RunningCalls;

/// rmcp ends a session that it takes to be idle, so it is left one call this often.
const SIGN_OF_LIFE: Duration = Duration::from_secs(60);

/// By session id.
#[derive(Default)]
pub struct QuietSessions(Mutex<HashMap<String, (Arc<Session>, Instant)>>);

pub struct Session {
    id: String,
    pub peer: Peer<RoleServer>,
    pub calls: RunningCalls,
}

impl QuietSessions {
    /// Lists a session that has just begun, if its client is of that kind.
    pub fn register(&self, context: &NotificationContext<RoleServer>) -> Option<Arc<Session>> {
        context.peer.peer_info().filter(|client| client.capabilities.elicitation.is_none())?;
        let headers = &context.extensions.get::<http::request::Parts>()?.headers;
        let id = headers.get("mcp-session-id")?.to_str().ok()?.to_owned();
        let session =
            Session { id: id.clone(), peer: context.peer.clone(), calls: RunningCalls::default() };
        let mut all = self.0.lock();
        Some(Arc::clone(&all.entry(id).or_insert((session.into(), Instant::now())).0))
    }

    /// The session, if it speaks this revision and rmcp has heard from it lately.
    pub fn find(&self, id: &str, version: &str) -> Option<Arc<Session>> {
        let mut all = self.0.lock();
        let (session, heard) = all.get_mut(id)?;
        if heard.elapsed() > SIGN_OF_LIFE {
            *heard = Instant::now();
            return None;
        }
        let fits = session.peer.peer_info()?.protocol_version.as_str() == version;
        (fits && !session.peer.is_transport_closed()).then(|| Arc::clone(session))
    }

    /// Cancels its calls, and forgets it.
    pub fn end(&self, session: &Session) {
        self.0.lock().remove(&session.id);
        session.calls.cancel_all();
    }
}
