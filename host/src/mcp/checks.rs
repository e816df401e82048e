//! Remembers whose tool calls rmcp's HTTP transport accepts.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use http::HeaderMap;
use parking_lot::Mutex;
use rmcp::model::{ProtocolVersion, RequestMetaObject};
use rmcp::service::{Peer, RequestContext, RoleServer};

use super::calls::{Call, RunningCalls};

/// All that the transport reads of a call's head, but for the arguments that some tools repeat there.
const JUDGED_HEADERS: [&str; 8] = [
    "host",
    "origin",
    "accept",
    "content-type",
    "mcp-protocol-version",
    "mcp-session-id",
    "mcp-method",
    "mcp-name",
];

/// rmcp ends a session that it takes to be idle, so it is asked again this often.
const LIFETIME: Duration = Duration::from_secs(60);

const MAX_REMEMBERED: usize = 4096;

#[derive(Clone)]
pub struct Client {
    pub peer: Peer<RoleServer>,
    /// Those of its session, if it has one.
    pub calls: Option<Arc<RunningCalls>>,
}

/// Marks a request as sent through the transport only to see whether it arrives.
#[derive(Clone, Default)]
pub struct Check(Arc<OnceLock<Client>>);

impl Check {
    /// Says whether the request is such a check, which has then passed.
    pub fn passes(context: &RequestContext<RoleServer>, calls: &Arc<RunningCalls>) -> bool {
        let parts = context.extensions.get::<http::request::Parts>();
        let Some(Self(client)) = parts.and_then(|parts| parts.extensions.get()) else {
            return false;
        };
        let calls = (!is_stateless(&context.meta)).then(|| Arc::clone(calls));
        client.get_or_init(|| Client { peer: context.peer.clone(), calls });
        true
    }

    pub fn client(&self) -> Option<Client> {
        self.0.get().cloned()
    }
}

fn is_stateless(meta: &RequestMetaObject) -> bool {
    meta.protocol_version().is_some()
        && meta.missing_required_keys(&ProtocolVersion::V_2026_07_28).is_empty()
}

#[derive(Default)]
pub struct CheckedClients {
    /// Its key is secret, so no client can make two calls look alike.
    hasher: RandomState,
    clients: Mutex<HashMap<u64, (Client, Instant)>>,
}

impl CheckedClients {
    /// The same for calls that the transport judges alike.
    pub fn key(&self, headers: &HeaderMap, call: &Call) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        for header in headers.iter().filter(|(name, _)| JUDGED_HEADERS.contains(&name.as_str())) {
            (header.0.as_str(), header.1.as_bytes()).hash(&mut hasher);
        }
        if let Some(version) = call.meta.protocol_version() {
            (version.as_str(), &call.params.name, is_stateless(&call.meta)).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub fn find(&self, key: u64) -> Option<Client> {
        let clients = self.clients.lock();
        clients.get(&key).filter(|it| holds(it)).map(|(client, _)| client.clone())
    }

    pub fn remember(&self, key: u64, client: &Client) {
        let mut clients = self.clients.lock();
        clients.retain(|_, it| holds(it));
        if clients.len() >= MAX_REMEMBERED {
            clients.clear();
        }
        clients.insert(key, (client.clone(), Instant::now()));
    }
}

fn holds((client, checked): &(Client, Instant)) -> bool {
    let has_ended = client.calls.is_some() && client.peer.is_transport_closed();
    checked.elapsed() < LIFETIME && !has_ended
}
