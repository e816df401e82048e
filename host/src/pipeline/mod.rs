//! The one path that every call takes, whichever way it came in.

mod act;
mod admission;
pub mod agent_files;
mod agent_tool;
mod approval;
mod approver;
mod arguments;
mod call;
mod chain;
mod context;
mod dialogue;
mod draft;
mod dry_run;
mod facts;
mod held;
mod judge;
mod labelling;
mod memory;
mod origin;
mod plugin;
mod prompts;
#[cfg(test)]
mod properties;
mod review;
mod ruling;
mod run;
mod shadow;
mod skills;
mod supervisor;
mod turns;
mod write_back;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use agent_tool::{AgentCall, Ask, Clearance};
pub use approval::Waiting;
pub use approver::Approver;
pub use call::{Answer, ToolCall};
pub use chain::Chain;
pub use dialogue::{APPROVAL_KEY, Asking, Dialogue, Form, misasked};
pub use dry_run::{Explanation, Sequel};
use held::HeldResults;
pub use plugin::TICKET;
use prometheus_client::metrics::counter::Counter;
use shadow::Shadow;
pub use skills::{Extent, ServedSkill};
pub use supervisor::Progress;
use tokio::sync::watch;
use tokio_util::task::TaskTracker;

use crate::audit::{Audit, Event, Record};
use crate::capabilities::{Charging, Services};
use crate::config::{Config, ConfigError, Home};
use crate::gateway::Gateways;
use crate::identity::Identity;
use crate::metrics::Metrics;
use crate::runtime::{Loader, Profiles, Snapshot};
use crate::state::State;

/// The handshake waits no longer than this for packs that are compiling.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_millis(200);

pub struct Host {
    pub services: Arc<Services>,
    pub audit: Audit,
    pub loader: Loader,
    /// The one in force.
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
        (first_caller, checked): (&Identity, Profiles),
    ) -> Result<Arc<Self>, ConfigError> {
        gateways.configure(&config.gateway);
        let services = Arc::new(Services::new(home, gateways, state));
        let loader = Loader::new(&home.cache, Arc::clone(&services));
        let snapshot = Snapshot::load(&loader, config, first_caller, checked).await?;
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

    /// Puts a snapshot in force. Calls that have begun end on the old one.
    pub fn swap(&self, snapshot: Arc<Snapshot>) {
        self.services.gateways.configure(&snapshot.config.gateway);
        self.snapshots.send_replace(snapshot);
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

    /// Logs and records a snapshot's components, and whatever was left out of it.
    pub async fn announce(&self, event: Event, snapshot: &Snapshot) {
        let catalog = snapshot.catalog().await;
        for fault in &catalog.faults {
            self.report(fault);
        }
        let components = catalog
            .components
            .iter()
            .map(|component| (component.name.as_str(), component.digest()))
            .collect();
        self.audit.note(&Record {
            components,
            policy_digest: Some(&snapshot.policy_digest),
            ..Record::new(event)
        });
    }

    pub fn report(&self, fault: &str) {
        tracing::warn!("{fault}");
        self.audit.note(&Record::saying(Event::Fault, &crate::secrets::mask(fault)));
    }

    /// Nothing is counted before this is first called, so only a server that can be asked pays.
    pub fn keep_metrics(&self) -> &Metrics {
        self.metrics.get_or_init(Box::default)
    }

    pub fn count(&self, counter: impl FnOnce(&Metrics) -> &Counter) {
        if let Some(metrics) = self.metrics.get() {
            counter(metrics).inc();
        }
    }

    pub fn calls_in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// Lets go of the instances and the held results that have not been used for a while.
    pub fn drop_unused(&self) {
        self.snapshot().drop_long_idle_instances();
        self.held.drop_expired();
    }

    /// Waits for the calls in flight, and for the work that they leave behind.
    pub async fn finish(&self) {
        self.in_flight.close();
        self.in_flight.wait().await;
        self.shadow.finish().await;
        self.audit.sign_tail(true);
    }
}
