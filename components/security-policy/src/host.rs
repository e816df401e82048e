//! What the policy needs from the host, as a trait so that native tests can supply it.

use std::time::Duration;

use creel_sdk::counters::{self, Exhausted, Quota, Rate};

pub trait Host {
    fn take(&self, quota: &Quota) -> Result<(), Exhausted>;
    fn throttle(&self, rate: &Rate) -> Result<(), Exhausted>;
    /// The time since the Unix epoch.
    fn now(&self) -> Duration;
}

/// The real host.
pub struct Imports;

impl Host for Imports {
    fn take(&self, quota: &Quota) -> Result<(), Exhausted> {
        counters::take(quota)
    }

    fn throttle(&self, rate: &Rate) -> Result<(), Exhausted> {
        counters::throttle(rate)
    }

    fn now(&self) -> Duration {
        creel_sdk::time::now()
    }
}
