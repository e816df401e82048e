//! Quotas, rates and spending for policies. A fault here traps, which denies the call being judged.

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

use super::capability::{
    Capability, Credential, Form, Risk, SandboxView, Site, Summary, Switch, WasiSubset,
};
use super::{Sandbox, Use, denied};
use crate::contract::counters::{self, Exhausted, Host, Quota, Rate};
use crate::contract::{ConfigError, Failure, conversation, spending};

const MAX_KEY_LEN: usize = 512;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counters(Switch);

impl Capability for Counters {
    const KEY: &str = "counters";
    const READS_PRIVATE_DATA: bool = false;
    type Entry = bool;
    type Request = ();

    fn resolve(entry: &Self::Entry, _: &Site) -> Result<Self, ConfigError> {
        Ok(Self(Switch::granted(*entry)))
    }

    fn add_request(&mut self, _: &()) {
        self.0.asked = true;
    }

    fn describe(_: &()) -> Summary<'_> {
        Summary { words: "keep counts".into(), form: Form::Switch, sends_out: false }
    }

    fn credentials(_: &Self::Entry) -> Vec<Credential<'_>> {
        Vec::new()
    }

    fn risk(_: &Self::Entry, _: &str) -> Option<Risk> {
        None
    }

    fn link<T: SandboxView>(linker: &mut Linker<T>, _: WasiSubset) -> wasmtime::Result<()> {
        conversation::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
        spending::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
        counters::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
    }
}

impl Counters {
    pub(super) fn any(&self) -> Use<'static> {
        self.0.use_of::<Self>()
    }
}

/// What taking from a counter does.
#[derive(Clone, Copy, PartialEq)]
pub enum Charging {
    /// It is spent.
    Spend,
    /// It succeeds or fails as it would, and nothing is spent.
    Peek,
    /// It succeeds, as this call has been charged already.
    Waive,
}

impl Sandbox {
    /// Checks that a policy with the grant is at work.
    pub(super) fn charging(&self, interface: &str) -> Result<Charging, Failure> {
        let misused =
            || denied(format!("`{interface}` can be used only by a policy, while it judges."));
        let charging = self.permissions.charging.ok_or_else(misused)?;
        self.grant.counters.any().require(&self.grant.component).map_err(denied)?;
        Ok(charging)
    }

    /// Moves a key into the component's own name space.
    fn own_key(&self, key: &mut String) -> Result<Charging, Failure> {
        let charging = self.charging("counters")?;
        if key.len() > MAX_KEY_LEN {
            return Err(denied(format!("A counter's key has at most {MAX_KEY_LEN} bytes.")));
        }
        // A call to the mock spends nothing that a real call needs.
        let realm = if self.services.gateways.is_mock() { "mock:" } else { "" };
        *key = [realm, &self.grant.component, "/", key].concat();
        Ok(charging)
    }
}

impl Host for Sandbox {
    #[tracing::instrument(name = "counters.take", level = "debug", skip_all)]
    async fn take(&mut self, mut quota: Quota) -> Result<Result<(), Exhausted>> {
        let charging = self.own_key(&mut quota.key)?;
        if charging == Charging::Waive {
            return Ok(Ok(()));
        }
        let spend = charging == Charging::Spend;
        let taken = self.services.state.take(&quota, spend).await.map_err(Failure::from)?;
        Ok(taken
            .map(|charge| self.refundable.extend((spend && quota.refundable).then_some(charge))))
    }

    #[tracing::instrument(name = "counters.throttle", level = "debug", skip_all)]
    async fn throttle(&mut self, mut rate: Rate) -> Result<Result<(), Exhausted>> {
        let charging = self.own_key(&mut rate.key)?;
        if charging == Charging::Waive {
            return Ok(Ok(()));
        }
        let taken = self.services.state.throttle(rate, charging == Charging::Spend).await;
        Ok(taken.map_err(Failure::from)?)
    }
}

impl spending::Host for Sandbox {
    #[tracing::instrument(name = "counters.recent", level = "debug", skip_all)]
    async fn recent(&mut self, window_ms: u64) -> Result<Vec<spending::Usage>> {
        let charging = self.charging("spending")?;
        let Some(agent) = self.caller.agent.as_ref().filter(|_| charging != Charging::Waive) else {
            return Ok(Vec::new());
        };
        Ok(self.services.state.spending(agent, window_ms).await.map_err(Failure::from)?)
    }
}
