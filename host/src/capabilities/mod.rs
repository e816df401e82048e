//! What the host lends to a component. Each thing that needs a grant is a module that implements
//! `Capability`, and a line in `grant.rs`.

mod attachment;
mod cache;
mod capability;
mod catalog;
mod console;
mod context;
mod conversation;
mod counters;
mod dirs;
mod elicitation;
mod env;
mod facts;
mod gateway;
mod gateway_admin;
mod grant;
mod http;
pub mod mqtt;
mod own_files;
mod participant;
mod refusals;
mod sql;
mod stores;
mod wasi;

use std::sync::Arc;

use async_trait::async_trait;
use capability::SandboxView;
pub use capability::{Form, Risk, Site, WasiSubset};
pub use catalog::{NameError, Names};
pub use console::Console;
pub use counters::Charging;
pub use facts::FactSource;
use grant::Use;
pub use grant::{Description, Grant, describe, granted_keys, risks};
pub use own_files::is_real;
use serde_json::Value;
use wasmtime::component::{HasSelf, Linker};

use crate::config::Home;
use crate::contract::elicitation::{Answer, Question};
use crate::contract::{self, Caller, Code, ConfigError, Effect, Failure};
use crate::gateway::{Gateways, MethodTraits};
use crate::identity::Thread;
use crate::state::{Charge, State};

/// What all components share, and no swap replaces.
pub struct Services {
    pub gateways: Gateways,
    pub state: State,
    pub home: Home,
    clients: http::Clients,
}

impl Services {
    pub fn new(home: &Home, gateways: Gateways, state: State) -> Self {
        Self { gateways, state, home: home.clone(), clients: http::Clients::default() }
    }
}

/// What capabilities ask of the pipeline, and tell it, while a tool runs.
#[async_trait]
pub trait Supervisor: Send + Sync {
    /// Judges a gateway request, and returns the parameters to send.
    async fn judge_request(
        &self,
        instance: &str,
        method: &str,
        traits: MethodTraits,
        params: Value,
    ) -> Result<Value, Failure>;

    /// Hears of a request that the grant or the tool's effect rules out. `rule` says which.
    fn deny_request(&self, method: &str, rule: &str, failure: &Failure);

    /// Where requests go in a dry run, which also changes nothing and reaches no origin.
    fn dry_run_gateways(&self) -> Option<&Gateways>;

    /// Hears that the call is about to change something other than by a gateway request, after
    /// which it cannot be run again from the top.
    fn begin_change(&self) -> Result<(), Failure>;

    /// Masks the secrets in text that the host's own masking has seen.
    async fn redact(&self, text: String) -> Result<String, Failure>;

    /// Whether anybody would hear of progress.
    fn wants_progress(&self) -> bool;

    async fn progress(&self, done: f64, total: Option<f64>, message: Option<String>);

    /// The user's answers, or `None` if the call must stop and wait for them.
    async fn ask(&self, questions: Vec<Question>) -> Result<Option<Vec<Answer>>, Failure>;

    /// Hears that the component reached for a capability that it may not have.
    fn refused(&self, capability: &str);
}

/// What one call into a component may do.
#[derive(Clone)]
pub struct CallPermissions {
    /// Caps every capability.
    pub effect: Effect,
    /// Present while a tool runs.
    pub supervisor: Option<Arc<dyn Supervisor>>,
    /// Present while a policy judges.
    pub charging: Option<Charging>,
    /// Present while a policy loads its settings.
    pub names: Option<Arc<dyn Names>>,
    /// Present while a policy judges or reviews a call.
    pub facts: Option<Arc<dyn FactSource>>,
    /// The caller's, while a policy works for it.
    pub thread: Option<Arc<Thread>>,
}

impl CallPermissions {
    pub const NONE: Self = Self {
        effect: Effect::Read,
        supervisor: None,
        charging: None,
        names: None,
        facts: None,
        thread: None,
    };

    pub fn is_dry_run(&self) -> bool {
        self.supervisor.as_ref().is_some_and(|it| it.dry_run_gateways().is_some())
    }

    /// The one gate: the grant must allow the use, and the running tool its effect.
    fn check(
        &self,
        grant: &Grant,
        wanted: Use,
        action: &str,
        effect: Effect,
    ) -> Result<(), Failure> {
        let granted = wanted.require(&grant.component).map_err(denied);
        granted
            .and_then(|()| self.effect.require(action, effect))
            .inspect_err(|_| self.refused(wanted))
    }

    /// Checks a use that is then made at once.
    fn check_and_note(
        &self,
        grant: &Grant,
        wanted: Use,
        action: &str,
        effect: Effect,
    ) -> Result<(), Failure> {
        self.check(grant, wanted, action, effect).and_then(|()| self.note_change(effect))
    }

    /// Tells the supervisor of a change, before it is made.
    fn note_change(&self, effect: Effect) -> Result<(), Failure> {
        match &self.supervisor {
            Some(supervisor) if effect != Effect::Read => supervisor.begin_change(),
            _ => Ok(()),
        }
    }

    fn refused(&self, wanted: Use) {
        if let Some(supervisor) = &self.supervisor {
            supervisor.refused(&wanted.to_string());
        }
    }
}

fn denied(message: impl Into<String>) -> Failure {
    Failure::new(Code::CapabilityDenied, message)
}

/// What a call into a component leaves behind, besides its answer.
#[derive(Default)]
pub struct LogsAndCharges {
    /// What it printed and logged, not yet redacted.
    pub log: String,
    /// The quota to give back if the tool does not run.
    pub refundable: Vec<Charge>,
    /// The messages of a batch that it did not store.
    pub rejections: Vec<mqtt::Rejection>,
}

/// One instance's view of the host.
pub struct Sandbox {
    services: Arc<Services>,
    grant: Arc<Grant>,
    caller: Caller,
    turn: contract::participant::Turn,
    attachment: bytes::Bytes,
    wasi: wasi::Wasi,
    /// Made when `wasi:http` is first used.
    http: Option<Box<http::Http>>,
    connections: sql::Connections,
    console: Console,
    permissions: CallPermissions,
    refundable: Vec<Charge>,
    rejections: Vec<mqtt::Rejection>,
}

impl Sandbox {
    /// `effect` is the most that the instance's calls will do. It fixes the rights on directories.
    pub fn new(
        services: Arc<Services>,
        grant: Arc<Grant>,
        caller: Caller,
        effect: Effect,
    ) -> Result<Self, ConfigError> {
        let console = Console::default();
        Ok(Self {
            wasi: wasi::Wasi::new(&console, &grant, effect)?,
            services,
            grant,
            caller,
            turn: contract::participant::Turn { person: None, folder: None, unattended: true },
            attachment: bytes::Bytes::new(),
            http: None,
            connections: sql::Connections::default(),
            console,
            permissions: CallPermissions::NONE,
            refundable: Vec::new(),
            rejections: Vec::new(),
        })
    }

    pub fn begin(&mut self, permissions: CallPermissions) {
        self.permissions = permissions;
    }

    pub fn end(&mut self, left_behind: &mut LogsAndCharges) {
        self.permissions = CallPermissions::NONE;
        self.connections.end_call();
        if let Some(http) = &mut self.http {
            http.end();
        }
        self.console.drain_into(&mut left_behind.log);
        left_behind.refundable.append(&mut self.refundable);
        left_behind.rejections.append(&mut self.rejections);
    }

    fn supervisor(&self, action: &str) -> Result<Arc<dyn Supervisor>, Failure> {
        let supervisor = self.permissions.supervisor.clone();
        supervisor.ok_or_else(|| denied(format!("`{action}` can be used only while a tool runs.")))
    }

    /// Checks a use that only a running tool may make.
    fn authorise(
        &self,
        wanted: Use,
        action: &str,
        effect: Effect,
    ) -> Result<Arc<dyn Supervisor>, Failure> {
        let supervisor = self.supervisor(action)?;
        self.permissions.check(&self.grant, wanted, action, effect)?;
        Ok(supervisor)
    }
}

/// Links WASI, the interfaces that need no grant, and every capability.
pub fn link<T: SandboxView>(linker: &mut Linker<T>, subset: WasiSubset) -> wasmtime::Result<()> {
    match subset {
        WasiSubset::Basic => wasmtime_wasi::p2::add_to_linker_proxy_interfaces_async(linker)?,
        WasiSubset::Whole => wasmtime_wasi::p2::add_to_linker_async(linker)?,
    }
    contract::types::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    contract::attachment::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    contract::cache::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    contract::catalog::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    contract::context::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    contract::elicitation::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    contract::facts::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    contract::grants::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    contract::participant::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    grant::link(linker, subset)
}

impl contract::types::Host for Sandbox {}
