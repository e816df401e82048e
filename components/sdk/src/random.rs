//! Random numbers, which `std` lacks on `wasm32-unknown-unknown`.

use wasip2::random::random::get_random_u64;

/// 128 secure random bits as 32 hex digits, fit to be an id or an idempotency key.
pub fn id() -> String {
    format!("{:016x}{:016x}", get_random_u64(), get_random_u64())
}
