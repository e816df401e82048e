//! Quotas and rates for policies. A fault here traps, which denies the call being judged.

use wasmtime::Result;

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
}

impl Host for Sandbox {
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

    async fn throttle(&mut self, mut rate: Rate) -> Result<Result<(), Exhausted>> {
        let charging = self.own_key(&mut rate.key)?;
        if charging == Charging::Waive {
            return Ok(Ok(()));
        }
        let taken = self.services.state.throttle(rate, charging == Charging::Spend).await;
        Ok(taken.map_err(Failure::from)?)
    }
}
