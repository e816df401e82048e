//! The host's connections to OpenClaw gateways. Ask for each method with
//! [`Capability::Gateway`](crate::Capability::Gateway).
//!
//! ```no_run
//! #[derive(serde::Deserialize)]
//! struct Listing {
//!     total: u32,
//! }
//!
//! let listing: Listing = creel_sdk::gateway::call("cron.list", &serde_json::json!({}))?;
//! # Ok::<(), creel_sdk::Failure>(())
//! ```

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::bindings::creel::plugin::gateway::*;
#[cfg(not(target_family = "wasm"))]
pub use crate::fake::host::request;
use crate::{Code, Result};

/// Sends a request to the default gateway, and reads its payload.
pub fn call<T: DeserializeOwned>(method: &str, params: &impl Serialize) -> Result<T> {
    let unexpected = |code, what: &'static str| {
        move |error| {
            Failure::new(code, format!("The {what} of `{method}` was unexpected: {error}."))
        }
    };
    let params =
        serde_json::to_string(params).map_err(unexpected(Code::ComponentFailed, "input"))?;
    serde_json::from_str(&request(None, method, &params, 0)?)
        .map_err(unexpected(Code::GatewayError, "answer"))
}
