//! Quotas and rates for policies. A fault here traps, which denies the call being judged.

use futures_util::FutureExt;
use wasmtime::Result;
use wasmtime::component::Linker;

use super::{Sandbox, Use, denied};
use crate::contract::Failure;
use crate::contract::counters::{Exhausted, Host, Quota, Rate};

const MAX_KEY_LEN: usize = 512;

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
    /// Moves a key into the component's own name space.
    fn own_key(&self, key: &mut String) -> Result<Charging, Failure> {
        let charging = self
            .permissions
            .charging
            .ok_or_else(|| denied("`counters` can be used only by a policy, while it judges."))?;
        self.grant.require(Use::Counters).map_err(denied)?;
        if key.len() > MAX_KEY_LEN {
            return Err(denied(format!("A counter's key has at most {MAX_KEY_LEN} bytes.")));
        }
        // A dry run spends nothing that a real call needs.
        let realm = if self.services.gateways.is_mock() { "mock:" } else { "" };
        *key = [realm, &self.grant.component, "/", key].concat();
        Ok(charging)
    }

    async fn take_quota(&mut self, mut quota: Quota) -> Result<Result<(), Exhausted>> {
        let charging = self.own_key(&mut quota.key)?;
        if charging == Charging::Waive {
            return Ok(Ok(()));
        }
        let spend = charging == Charging::Spend;
        let taken = self.services.state.take(&quota, spend).await.map_err(Failure::from)?;
        Ok(taken
            .map(|charge| self.refundable.extend((spend && quota.refundable).then_some(charge))))
    }

    async fn take_token(&mut self, mut rate: Rate) -> Result<Result<(), Exhausted>> {
        let charging = self.own_key(&mut rate.key)?;
        if charging == Charging::Waive {
            return Ok(Ok(()));
        }
        let taken = self.services.state.throttle(rate, charging == Charging::Spend).await;
        Ok(taken.map_err(Failure::from)?)
    }
}

/// An import that may wait costs every call an allocation, which the embedded counters are spared.
impl Host for Sandbox {
    fn take(&mut self, quota: Quota) -> Result<Result<(), Exhausted>> {
        self.take_quota(quota).now_or_never().expect("the embedded counters never wait")
    }

    fn throttle(&mut self, rate: Rate) -> Result<Result<(), Exhausted>> {
        self.take_token(rate).now_or_never().expect("the embedded counters never wait")
    }
}

/// Takes the place of the interface, for counters that are a round trip away.
pub fn link_waiting<T: AsMut<Sandbox> + Send>(linker: &mut Linker<T>) -> Result<()> {
    linker.allow_shadowing(true);
    let mut counters = linker.instance("creel:plugin/counters@0.1.0")?;
    counters.func_wrap_async("take", |mut store, (quota,): (Quota,)| {
        Box::new(async move { Ok((store.data_mut().as_mut().take_quota(quota).await?,)) })
    })?;
    counters.func_wrap_async("throttle", |mut store, (rate,): (Rate,)| {
        Box::new(async move { Ok((store.data_mut().as_mut().take_token(rate).await?,)) })
    })?;
    linker.allow_shadowing(false);
    Ok(())
}
