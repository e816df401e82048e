//! Quotas and rates for policies. A fault here traps, which denies the call being judged.

use std::time::Instant;

use wasmtime::Result;

use super::{Sandbox, Use, denied};
use crate::contract::counters::{Exhausted, Host, Quota, Rate};
use crate::contract::{Code, Failure};

const LONGEST_KEY: usize = 512;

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
            .terms
            .charging
            .ok_or_else(|| denied("`counters` can be used only by a policy, while it judges."))?;
        self.grant.require(Use::Counters).map_err(denied)?;
        if key.len() > LONGEST_KEY {
            return Err(denied(format!("A counter's key has at most {LONGEST_KEY} bytes.")));
        }
        // A dry run spends nothing that a real call needs.
        let realm = if self.services.gateways.is_mock() { "mock:" } else { "" };
        *key = [realm, &self.grant.component, "/", key].concat();
        Ok(charging)
    }
}

impl Host for Sandbox {
    fn take(&mut self, mut quota: Quota) -> Result<Result<(), Exhausted>> {
        let charging = self.own_key(&mut quota.key)?;
        if charging == Charging::Waive {
            return Ok(Ok(()));
        }
        let spend = charging == Charging::Spend;
        let taken = self
            .services
            .state
            .take(&quota, spend)
            .map_err(|error| Failure::new(Code::Unavailable, error.to_string()))?;
        Ok(taken
            .map(|charge| self.refundable.extend((spend && quota.refundable).then_some(charge))))
    }

    fn throttle(&mut self, mut rate: Rate) -> Result<Result<(), Exhausted>> {
        Ok(match self.own_key(&mut rate.key)? {
            Charging::Waive => Ok(()),
            charging => self.services.state.rates.throttle(
                rate,
                charging == Charging::Spend,
                Instant::now(),
            ),
        })
    }
}
