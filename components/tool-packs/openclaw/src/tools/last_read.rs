//! The version of a document that a caller last read, on which its replacement is based.

use std::time::Duration;

use creel_sdk::{Result, cache};
use serde_json::{Value, json};

use crate::call::Call;

/// A replacement that comes later is taken not to stem from that read.
const LIFETIME: Duration = Duration::from_hours(24);

pub struct LastRead {
    key: String,
}

impl LastRead {
    /// Of the document that the method `read` gives, on the call's gateway and node.
    pub fn of(call: &Call, read: &str) -> Result<Self> {
        let key = json!([call.gateway.status()?.url, read, call.params.get("nodeId")]);
        Ok(Self { key: key.to_string() })
    }

    /// Takes the gateway's answer to the read.
    pub fn note(&self, answer: &Value) {
        cache::set(&self.key, &answer["hash"], LIFETIME);
    }

    /// Sends a replacement with `write`, which gives the gateway's answer first. Unless the caller
    /// has named a base, it fails if the document has changed since the caller read it.
    pub fn replace<T>(
        &self,
        call: &mut Call,
        write: impl FnOnce(&mut Call) -> Result<(Value, T)>,
    ) -> Result<(Value, T)> {
        let Some(hash) = cache::get::<String>(&self.key) else { return write(call) };
        call.set_default("baseHash", hash);
        // The caller knows what it has just written.
        write(call).inspect(|(answer, _)| self.note(answer))
    }
}
