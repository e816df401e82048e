//! Random numbers, which `std` lacks on `wasm32-unknown-unknown`.

#[cfg(target_family = "wasm")]
use wasip2::random::random::get_random_u64;

#[cfg(not(target_family = "wasm"))]
use crate::fake::host::get_random_u64;

/// 128 secure random bits as 32 hex digits, fit to be an id or an idempotency key.
pub fn id() -> String {
    format!("{:016x}{:016x}", get_random_u64(), get_random_u64())
}
