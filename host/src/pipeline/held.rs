//! Results that were cut, held for a while so that the rest can be read without running the tool
//! again. They never reach the disk, as the policy has not redacted them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;

use super::judge::Permit;
use super::origin::Origin;
use crate::contract::{Code, Effect, Failure, Output, Retry};
use crate::identity::Identity;
use crate::runtime::Tool;

/// Past either of the first two, the oldest result of the caller that holds most goes.
const MAX_RESULTS: usize = 64;
const MAX_BYTES: usize = 64 << 20;
const LIFETIME: Duration = Duration::from_secs(600);

pub struct Held {
    caller: Arc<str>,
    origin: Origin,
    output: Output,
    since: Instant,
}

impl Held {
    pub fn new(identity: &Identity, origin: Origin, output: Output) -> Self {
        Self { caller: Arc::clone(&identity.key), origin, output, since: Instant::now() }
    }

    pub fn show(&self, permit: Permit) -> (Output, Origin) {
        (self.output.clone(), Origin { notes: permit.redeem().notes, ..self.origin.clone() })
    }
}

#[derive(Default)]
pub struct HeldResults(Mutex<VecDeque<Arc<Held>>>);

impl HeldResults {
    pub fn keep(&self, held: Held) {
        let mut all = self.0.lock();
        all.retain(|other| other.origin.call.id != held.origin.call.id);
        all.push_back(Arc::new(held));
        while all.len() > MAX_RESULTS
            || all.iter().map(|held| held.output.size()).sum::<usize>() > MAX_BYTES
        {
            // A result counts for its part of whichever bound it takes more of.
            let load = |held: &Arc<Held>| held.output.size().max(MAX_BYTES / MAX_RESULTS);
            let load_of = |caller: &Arc<str>| -> usize {
                all.iter().filter(|held| held.caller == *caller).map(load).sum()
            };
            let oldest = (0..all.len()).rev().max_by_key(|&at| load_of(&all[at].caller));
            all.remove(oldest.unwrap_or_default());
        }
    }

    pub fn drop_expired(&self) {
        self.0.lock().retain(|held| held.since.elapsed() < LIFETIME);
    }

    /// The result that a `_view` names. A read whose result is gone simply runs again.
    pub fn find(
        &self,
        view: Option<&Value>,
        identity: &Identity,
        tool: &Tool,
    ) -> Result<Option<Arc<Held>>, Failure> {
        let Some(id) = view.and_then(|view| view.get("result")).filter(|id| !id.is_null()) else {
            return Ok(None);
        };
        let is_it = |held: &&Arc<Held>| {
            let call = &held.origin.call;
            *id == call.id && held.caller == identity.key && call.tool.name == tool.name()
        };
        let found = self.0.lock().iter().find(is_it).cloned();
        if found.is_none() && tool.effect() != Effect::Read {
            let message = "That result is no longer held, and the tool was not run again, as it changes things. If running it again is harmless, leave `result` out of `_view`.";
            return Err(Failure::new(Code::Unavailable, message).retry(Retry::Never));
        }
        Ok(found)
    }
}
