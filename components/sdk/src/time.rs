//! Clocks, which `std` lacks on `wasm32-unknown-unknown`.

use std::time::Duration;

use wasip2::clocks::{monotonic_clock, wall_clock};

/// The time since the Unix epoch.
pub fn now() -> Duration {
    crate::or_fake!(now());
    let now = wall_clock::now();
    Duration::new(now.seconds, now.nanoseconds)
}

/// A reading of a clock that never goes back. Only differences mean anything.
pub fn monotonic() -> Duration {
    crate::or_fake!(now());
    Duration::from_nanos(monotonic_clock::now())
}

/// Waits, without using the call's CPU time.
pub fn sleep(duration: Duration) {
    crate::or_fake!(sleep(duration));
    monotonic_clock::subscribe_duration(duration.as_nanos().try_into().unwrap_or(u64::MAX)).block();
}
