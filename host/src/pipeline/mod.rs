//! The one path that every call takes, whichever way it came in.

mod admission;
mod agent_tool;
mod approval;
mod arguments;
mod call;
mod chain;
mod delivery;
mod dialogue;
mod draft;
mod explain;
mod held;
mod ingest;
mod memory;
mod metrics;
mod plugin;
mod release;
mod shadow;
mod skills;
mod supervisor;
mod swap;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use approval::Waiting;
pub use call::{Answer, Progress, ToolCall};
use chain::Chain;
pub use dialogue::{APPROVAL_KEY, Asking, Dialogue, Form, misasked};
pub use explain::Explanation;
use held::HeldResults;
pub use ingest::Ingest;
use metrics::Metrics;
pub use plugin::TICKET;
use shadow::Shadow;
pub use skills::{Extent, Released};
use tokio::sync::watch;
use tokio_util::task::TaskTracker;

use crate::audit::Audit;
use crate::capabilities::{Charging, Services};
use crate::config::{Config, ConfigError, Home};
use crate::gateway::Gateways;
use crate::identity::Identity;
use crate::runtime::{Loader, Snapshot};
use crate::state::State;

/// The handshake waits no longer than this for packs that are compiling.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_millis(200);

pub struct Host {
    pub services: Arc<Services>,
    pub audit: Audit,
    loader: Loader,
    /// The set in force.
    snapshots: watch::Sender<Arc<Snapshot>>,
    held: HeldResults,
    shadow: Shadow,
    metrics: OnceLock<Box<Metrics>>,
    calls_begun: AtomicU64,
    in_flight: TaskTracker,
}

impl Host {
    /// Fails if the configuration or a policy is broken. Packs go on loading in the background.
    pub async fn start(
        home: &Home,
        config: Config,
        gateways: Gateways,
        (state, audit): (State, Audit),
        first_caller: &Identity,
    ) -> Result<Arc<Self>, ConfigError> {
        gateways.configure(&config.gateway);
        let services = Arc::new(Services::new(home, gateways, state));
        let loader = Loader::new(&home.cache, Arc::clone(&services));
        let snapshot = Snapshot::load(&loader, config, first_caller).await?;
        Ok(Arc::new(Self {
            services,
            audit,
            metrics: OnceLock::new(),
            loader,
            snapshots: watch::Sender::new(Arc::new(snapshot)),
            held: HeldResults::default(),
            shadow: Shadow::default(),
            calls_begun: AtomicU64::new(0),
            in_flight: TaskTracker::new(),
        }))
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        Arc::clone(&self.snapshots.borrow())
    }

    /// Wakes after each swap.
    pub fn swaps(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.snapshots.subscribe()
    }

    /// The policies' words on what this caller may do.
    pub async fn boundary(&self, identity: &Identity) -> String {
        let snapshot = self.snapshot();
        let listed = tokio::time::timeout(HANDSHAKE_TIMEOUT, snapshot.catalog()).await.ok();
        let profile = snapshot.config.profiles.get(&identity.principal.profile);
        let tools = listed.zip(profile).into_iter().flat_map(|(catalog, profile)| {
            catalog.all().filter(|tool| tool.is_open_to(identity, profile))
        });
        let names: Vec<_> = tools.map(|tool| tool.name().to_owned()).collect();
        Chain::new(&snapshot, identity, Charging::Peek).boundary(&names).await
    }

    /// Waits for the calls in flight, and for the work that they leave behind.
    pub async fn finish(&self) {
        self.in_flight.close();
        self.in_flight.wait().await;
        self.shadow.finish().await;
    }
}
