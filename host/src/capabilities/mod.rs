//! What the host lends to a component: one module for each interface that it can import.

mod console;
mod context;
mod counters;
mod gateway;
mod gateway_admin;
mod grant;
mod wasi;

use std::sync::Arc;

use async_trait::async_trait;
use console::Console;
pub use counters::Charging;
pub use grant::Grant;
use grant::Use;
use serde_json::Value;
use wasmtime::component::{HasSelf, Linker};

use crate::contract::{self, Caller, Code, Effect, Failure};
use crate::gateway::{Gateways, MethodTraits};
use crate::state::{Charge, State};

/// What all components share, and no swap replaces.
pub struct Services {
    pub gateways: Gateways,
    pub state: State,
}

/// Where a capability needs the policy's word, or the client's ear.
#[async_trait]
pub trait Supervisor: Send + Sync {
    /// Judges a gateway request, and returns the parameters to send.
    async fn clear_request(
        &self,
        instance: &str,
        method: &str,
        traits: MethodTraits,
        params: Value,
    ) -> Result<Value, Failure>;

    /// Masks the secrets in text that the host's own masking has seen.
    async fn redact(&self, text: String) -> Result<String, Failure>;

    async fn progress(&self, done: f64, total: Option<f64>, message: Option<String>);

    /// Hears that the component reached for a capability that it may not have.
    fn refused(&self, capability: &str);
}

/// The terms of one call into a component.
pub struct Terms {
    /// Caps every capability.
    pub effect: Effect,
    /// Present while a tool runs.
    pub supervisor: Option<Arc<dyn Supervisor>>,
    /// Present while a policy judges.
    pub charging: Option<Charging>,
}

impl Terms {
    pub const NONE: Self = Self { effect: Effect::Read, supervisor: None, charging: None };
}

/// What a call into a component leaves behind, besides its answer.
#[derive(Default)]
pub struct Residue {
    /// What it printed and logged, not yet redacted.
    pub log: String,
    /// The quota to give back if the tool does not run.
    pub refundable: Vec<Charge>,
}

/// One instance's view of the host.
pub struct Sandbox {
    services: Arc<Services>,
    grant: Arc<Grant>,
    caller: Caller,
    wasi: wasi::Wasi,
    console: Console,
    terms: Terms,
    refundable: Vec<Charge>,
}

impl Sandbox {
    pub fn new(services: Arc<Services>, grant: Arc<Grant>, caller: Caller) -> Self {
        let console = Console::default();
        Self {
            services,
            grant,
            caller,
            wasi: wasi::Wasi::new(&console),
            console,
            terms: Terms::NONE,
            refundable: Vec::new(),
        }
    }

    pub fn begin(&mut self, terms: Terms) {
        self.terms = terms;
    }

    pub fn end(&mut self, residue: &mut Residue) {
        self.terms = Terms::NONE;
        self.console.drain_into(&mut residue.log);
        residue.refundable.append(&mut self.refundable);
    }

    /// The one gate: the grant must allow the use, and the running tool its effect.
    fn authorise(
        &self,
        wanted: Use,
        action: &str,
        effect: Effect,
    ) -> Result<Arc<dyn Supervisor>, Failure> {
        let denied = |message: String| Failure::new(Code::CapabilityDenied, message);
        let supervisor = self
            .terms
            .supervisor
            .clone()
            .ok_or_else(|| denied(format!("`{action}` can be used only while a tool runs.")))?;
        let allowed = self
            .grant
            .require(wanted)
            .map_err(denied)
            .and_then(|()| self.terms.effect.require(action, effect));
        allowed.inspect_err(|_| supervisor.refused(&wanted.to_string()))?;
        Ok(supervisor)
    }
}

/// Links everything. What was not granted is refused when it is called.
pub fn link<T: AsMut<Sandbox> + wasmtime_wasi::WasiView>(
    linker: &mut Linker<T>,
) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    contract::Imports::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
}

impl contract::types::Host for Sandbox {}
