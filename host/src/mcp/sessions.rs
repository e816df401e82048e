//! Bounds each caller's HTTP sessions, as many clients reconnect without ending the last one.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;
use http::HeaderMap;
use http::request::Parts;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};

use super::session_store::IS_OPENCLAW;
use crate::identity::{EntryPoint, Identity};

/// As many as an OpenClaw gateway opens. Past it, the caller's idlest session is closed.
const MAX_PER_CALLER: usize = 256;

pub struct Sessions {
    manager: Arc<LocalSessionManager>,
    /// By caller, the idlest first.
    open: Mutex<HashMap<Arc<str>, VecDeque<SessionId>>>,
}

impl Sessions {
    pub fn new(manager: Arc<LocalSessionManager>) -> Self {
        Self { manager, open: Mutex::default() }
    }

    pub fn touch(&self, request: &Parts) {
        let caller = request.extensions.get::<Arc<Identity>>();
        if let Some((caller, id)) = caller.zip(session_in(&request.headers)) {
            self.is_counted(&caller.key, &id);
        }
    }

    pub async fn bound<Handled: Future<Output = Response>>(
        &self,
        request: Request,
        handle: impl FnOnce(Request) -> Handled,
    ) -> Response {
        let identity = request.extensions().get::<Arc<Identity>>();
        let is_openclaw = identity.is_some_and(|it| it.entry_point == EntryPoint::Plugin);
        let caller = identity.map(|identity| Arc::clone(&identity.key)).unwrap_or_default();
        if let Some(id) = session_in(request.headers()) {
            let was_counted = self.is_counted(&caller, &id);
            let response = IS_OPENCLAW.scope(is_openclaw, handle(request)).await;
            // Another process opened it, and this one has just taken it up.
            if !was_counted && response.status().is_success() && !self.is_counted(&caller, &id) {
                self.add(caller, id).await;
            }
            return response;
        }
        let response = handle(request).await;
        if let Some(id) = session_in(response.headers()) {
            self.add(caller, id).await;
        }
        response
    }

    /// A session that is found becomes its caller's least idle one.
    fn is_counted(&self, caller: &str, id: &SessionId) -> bool {
        if let Some(own) = self.open.lock().get_mut(caller)
            && let Some(at) = own.iter().rposition(|open| open == id)
        {
            own.remove(at);
            own.push_back(Arc::clone(id));
            return true;
        }
        false
    }

    async fn add(&self, caller: Arc<str>, id: SessionId) {
        let idlest = {
            let alive = self.manager.sessions.read().await;
            let mut open = self.open.lock();
            open.retain(|_, own| {
                own.retain(|id| alive.contains_key(id));
                !own.is_empty()
            });
            let own = open.entry(caller).or_default();
            own.push_back(id);
            (own.len() > MAX_PER_CALLER).then(|| own.pop_front()).flatten()
        };
        if let Some(idlest) = idlest {
            let _ = self.manager.close_session(&idlest).await;
        }
    }
}

fn session_in(headers: &HeaderMap) -> Option<SessionId> {
    Some(headers.get("mcp-session-id")?.to_str().ok()?.into())
}
