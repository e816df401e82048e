//! What a tool, even one that only reads, may keep for the same caller's later calls. It needs no
//! grant, and any entry may be gone at any time.
//!
//! ```
//! use std::time::Duration;
//!
//! creel_sdk::cache::set("ports", &["Bergen"], Duration::from_secs(600));
//! let ports: Option<Vec<String>> = creel_sdk::cache::get("ports");
//! ```

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(target_family = "wasm")]
use crate::bindings::creel::plugin::cache as host;
#[cfg(not(target_family = "wasm"))]
use crate::fake::host::cache as host;

/// The value, if it is still there and of this type.
pub fn get<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_slice(&host::get(key)?).ok()
}

/// Keeps a value of up to 1 MiB as JSON. A lifetime of zero removes it.
pub fn set(key: &str, value: &impl Serialize, lifetime: Duration) {
    let lifetime_ms = lifetime.as_millis().try_into().unwrap_or(u64::MAX);
    host::set(key, &serde_json::to_vec(value).unwrap_or_default(), lifetime_ms);
}
