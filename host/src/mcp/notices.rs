//! Tells a client what a swap may have changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::ResourceUpdatedNotificationParam;
use rmcp::service::{Peer, RoleServer, SubscriptionContext};
use tokio::sync::watch;

use crate::runtime::Snapshot;

/// The addresses that a session has subscribed to.
pub type Subscribed = Arc<Mutex<BTreeSet<String>>>;

pub struct Swaps {
    snapshots: watch::Receiver<Arc<Snapshot>>,
    last: Arc<Snapshot>,
}

impl Swaps {
    pub fn new(mut snapshots: watch::Receiver<Arc<Snapshot>>) -> Self {
        let last = Arc::clone(&snapshots.borrow_and_update());
        Self { snapshots, last }
    }

    /// Waits for a swap, and says whether it can concern prompts or resources.
    async fn next(&mut self) -> Option<bool> {
        self.snapshots.changed().await.ok()?;
        let new = Arc::clone(&self.snapshots.borrow_and_update());
        let old = std::mem::replace(&mut self.last, new);
        let has_offers = |snapshot: &Snapshot| {
            snapshot.settled_catalog().is_none_or(|it| it.offers().next().is_some())
        };
        Some(has_offers(&old) || has_offers(&self.last))
    }

    /// For a client with a session, as long as that lasts.
    pub async fn tell_session(mut self, peer: Peer<RoleServer>, subscribed: Subscribed) {
        while let Some(concerns_offers) = self.next().await
            && peer.notify_tool_list_changed().await.is_ok()
        {
            if concerns_offers {
                let _ = peer.notify_prompt_list_changed().await;
                let _ = peer.notify_resource_list_changed().await;
                let uris = subscribed.lock().clone();
                for uri in uris {
                    let _ = peer
                        .notify_resource_updated(ResourceUpdatedNotificationParam::new(uri))
                        .await;
                }
            }
        }
    }

    /// For a client without one, while it listens. The sink drops what it did not ask for.
    pub async fn tell_listener(mut self, context: &SubscriptionContext) {
        let sink = context.sink();
        while let Some(concerns_offers) = self.next().await {
            let _ = sink.notify_tool_list_changed().await;
            if concerns_offers {
                let _ = sink.notify_prompt_list_changed().await;
                let _ = sink.notify_resource_list_changed().await;
                for uri in context.accepted().resource_subscriptions.iter().flatten() {
                    let _ = sink.notify_resource_updated(uri).await;
                }
            }
        }
    }
}
