//! Creel's built-in security policy. Its rules are generic: it knows no tool by name.
//!
//! `judge` decides whether a call runs, `review` decides what of its result is seen, and
//! `redact` masks secrets. `docs/policy.md` describes the settings.

mod boundary;
mod conditions;
mod destination_pattern;
mod flow;
pub mod guards;
mod host;
mod judge;
mod path_pattern;
mod pattern;
pub mod redact;
mod review;
mod rule;
mod settings;
#[cfg(test)]
mod tests;
mod units;

use creel_sdk::policy::{
    Call, Decision, Outcome, Policy, Redaction, Refusal, Request, Revision, Speaker,
};
use creel_sdk::{Caller, Capability, Component, ConfigError, NoConfig, Output, Result, context};

use crate::host::{Host, Imports};
use crate::settings::Settings;

/// One caller's policy.
struct CallerPolicy<'a> {
    settings: &'a Settings,
    caller: &'a Caller,
    host: &'a dyn Host,
}

impl CallerPolicy<'_> {
    /// The names of this kind that the caller may touch, if the kind is restricted.
    fn scope(&self, kind: &str) -> Option<&[String]> {
        self.caller.scope.iter().find(|scope| scope.name == kind).map(|scope| &*scope.values)
    }
}

/// The component.
#[derive(Default)]
pub struct SecurityPolicy {
    settings: Settings,
    caller: std::cell::OnceCell<Caller>,
}

impl SecurityPolicy {
    fn for_caller(&self) -> CallerPolicy<'_> {
        let caller = self.caller.get_or_init(context::current_caller);
        CallerPolicy { settings: &self.settings, caller, host: &Imports }
    }
}

impl Component for SecurityPolicy {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self, ConfigError> {
        Ok(Self::default())
    }

    fn capabilities() -> Vec<Capability> {
        vec![Capability::Counters]
    }
}

impl Policy for SecurityPolicy {
    type Settings = Settings;

    fn load(&mut self, settings: Settings) -> Result<(), ConfigError> {
        self.settings = settings.checked(&Imports)?;
        Ok(())
    }

    fn prompted(&mut self, text: &str, speaker: Speaker) {
        self.for_caller().prompted(text, speaker);
    }

    fn before_turn(&mut self) -> Result<bool, Refusal> {
        self.for_caller().before_turn()
    }

    fn before(&mut self, call: &Call, arguments: &str) -> Decision {
        self.for_caller().before(call, arguments)
    }

    fn before_request(&mut self, call: &Call, request: &Request) -> Decision {
        self.for_caller().before_request(call, request)
    }

    fn refused(&mut self, tool: &str) -> Decision {
        self.for_caller().refused(tool)
    }

    fn after(&mut self, call: &Call, outcome: &Outcome, out: Output) -> Result<Option<Revision>> {
        self.for_caller().after(call, outcome, out)
    }

    fn redact(&mut self, text: &str) -> Option<Redaction> {
        redact::redact(text, &self.settings.redaction)
    }

    fn boundary(&mut self, tools: &[String]) -> String {
        self.for_caller().boundary(tools)
    }
}

creel_sdk::export!(SecurityPolicy: policy);
