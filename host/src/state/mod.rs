//! What must outlive a component's instance: quotas, rates, spending, conversations, approvals, tickets and
//! revocations. It is kept in the home, or in a PostgreSQL database that replicas share.

mod approvals;
mod conversations;
mod embedded;
mod entries;
mod expiring;
mod quotas;
mod rates;
mod revocations;
mod shared;
mod spending;
mod tickets;
mod whole_calls;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use approvals::{Approval, Approvals};
pub use conversations::Conversation;
use embedded::Embedded;
use expiring::{Expiring, ExpiringStore};
use jiff::Timestamp;
use parking_lot::Mutex;
pub use quotas::Charge;
pub use rates::Rates;
use revocations::Revocations;
pub use revocations::carry_revocations;
use serde::{Deserialize, Serialize};
pub use shared::Shared;
use tickets::Tickets;
use tokio::sync::OnceCell;
pub use whole_calls::WholeCall;
use whole_calls::WholeCalls;

use crate::contract::Failure;
use crate::files::{FileError, Format};
use crate::identity::Keys;
use crate::secrets::Secret;
use crate::text;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(
        "The store at {address} cannot be used: {cause}. Check that PostgreSQL runs there, and `store` in creel.toml."
    )]
    Database { address: String, cause: String },
    #[error(
        "The store at {address} has version {found}, and this Creel reads version {known}. Upgrade Creel."
    )]
    Newer { address: String, found: i32, known: i32 },
    #[error("Too many questions were answered in the last few minutes. Try again later.")]
    Full,
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::unavailable(error.to_string())
    }
}

/// A century, which keeps the arithmetic of times in range.
const MAX_SKIPPED: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

enum Backend {
    Embedded(Box<Embedded>),
    Shared(Arc<Shared>),
}

pub struct State {
    backend: Backend,
    /// The home's buckets, whether or not there is a shared store.
    pub rates: Rates,
    conversations: Embedded,
    revocations: Revocations,
    /// How far a test of a policy has put the clock forward.
    skipped: Mutex<Duration>,
    pub approvals: Approvals,
    pub whole_calls: WholeCalls,
    pub tickets: Tickets,
    spent: ExpiringStore<Spent>,
    sealing_key: OnceCell<Secret>,
}

/// The mark of something that works once.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Spent {
    expires: Timestamp,
}

impl Format for Spent {
    const VERSION: u32 = 1;
}

impl Expiring for Spent {
    const KIND: &str = "spent";
    const MAX_IN_MEMORY: usize = 100_000;
    const MAY_BE_FORGOTTEN: bool = false;

    fn expires(&self) -> Timestamp {
        self.expires
    }
}

impl State {
    pub fn new(data: &Path, shared: Option<&Arc<Shared>>) -> Self {
        let embedded =
            || Backend::Embedded(Embedded::new(data, embedded::COUNTERS_AND_REVOCATIONS).into());
        Self {
            backend: shared.cloned().map_or_else(embedded, Backend::Shared),
            rates: Rates::new(data),
            conversations: Embedded::new(data, entries::LAYOUT),
            revocations: Revocations::new(data),
            skipped: Mutex::default(),
            approvals: Approvals(ExpiringStore::new(
                shared,
                ExpiringStore::Files(data.join("approvals")),
            )),
            whole_calls: WholeCalls(ExpiringStore::new(
                shared,
                ExpiringStore::Files(data.join("approvals").join("calls")),
            )),
            tickets: Tickets(ExpiringStore::new(shared, ExpiringStore::in_memory())),
            spent: ExpiringStore::new(shared, ExpiringStore::in_memory()),
            sealing_key: OnceCell::new(),
        }
    }

    /// The time by which quotas, rates and conversations go.
    fn now(&self) -> Timestamp {
        Timestamp::now().saturating_add(*self.skipped.lock()).unwrap_or(Timestamp::MAX)
    }

    pub fn skip(&self, time: Duration) {
        let mut skipped = self.skipped.lock();
        *skipped = skipped.saturating_add(time).min(MAX_SKIPPED);
    }

    pub fn shared(&self) -> Option<&Arc<Shared>> {
        match &self.backend {
            Backend::Embedded(_) => None,
            Backend::Shared(shared) => Some(shared),
        }
    }

    /// Says whether this is the first use of `serial` within `memory`.
    pub async fn spend(&self, serial: &str, memory: Duration) -> Result<bool, StoreError> {
        self.spent.swap(serial, None, Some(&Spent { expires: Timestamp::now() + memory })).await
    }

    /// A key that is known exactly where `spend` is remembered, so that what it seals works once.
    pub async fn sealing_key(&self) -> Result<&Secret, StoreError> {
        let make = async || match self.shared() {
            Some(shared) => Ok(shared.keys().await?.sealing()),
            None => Ok(hex::encode(text::random::<32>()).as_str().into()),
        };
        self.sealing_key.get_or_try_init(make).await
    }
}

impl Shared {
    /// The keys by which every replica recognises callers. The first to ask makes them.
    pub async fn keys(&self) -> Result<Keys, StoreError> {
        loop {
            if let Some(json) = self.get("keys", "").await? {
                let damaged = |_| self.failed("its keys are damaged".into());
                return serde_json::from_str(&json).map_err(damaged).inspect(Keys::hold);
            }
            let fresh = serde_json::json!(Keys::fresh()).to_string();
            self.swap("keys", "", None, Some((&fresh, Timestamp::MAX))).await?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_full_table_of_spent_serials_refuses_a_new_one_and_forgets_none() {
        let state = State::new(Path::new(""), None);
        let spend =
            async |serial: usize| state.spend(&serial.to_string(), Duration::from_secs(600)).await;
        for serial in 0..Spent::MAX_IN_MEMORY {
            assert!(spend(serial).await.unwrap());
        }
        assert!(matches!(spend(Spent::MAX_IN_MEMORY).await, Err(StoreError::Full)));
        assert!(!spend(0).await.unwrap());
    }
}
