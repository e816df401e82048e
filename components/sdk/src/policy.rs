//! The role of a policy.

use serde::de::DeserializeOwned;

pub use crate::bindings::listener::exports::creel::plugin::listener::Speaker;
pub use crate::bindings::policy::exports::creel::plugin::policy::{
    Call, Decision, Method, Outcome, Redaction, Request, Revision, Rewrite, Subject, Verdict,
};
pub use crate::bindings::turns::exports::creel::plugin::turns::Refusal;
use crate::{Component, ConfigError, Failure, Output, Result};

/// A policy. What it leaves to the defaults passes unchanged; a panic denies the call.
#[allow(unused_variables)]
pub trait Policy: Component {
    /// The policy's table in the caller's profile.
    type Settings: DeserializeOwned;

    /// Takes the settings, before anything is judged.
    fn load(&mut self, settings: Self::Settings) -> Result<(), ConfigError>;

    /// Hears a prompt before the model does, where an agent's hooks report it.
    fn prompted(&mut self, text: &str, speaker: Speaker) {}

    /// Judges an OpenClaw agent's turn before it reaches the model, and says whether this caller's
    /// turns are limited at all. Those that are not go on while Creel is down.
    fn before_turn(&mut self) -> Result<bool, Refusal> {
        Ok(false)
    }

    /// Judges a call before its tool runs. `arguments` is a JSON object.
    fn before(&mut self, call: &Call, arguments: &str) -> Decision;

    /// Judges each gateway request that the tool makes.
    fn before_request(&mut self, call: &Call, request: &Request) -> Decision {
        Decision::allow()
    }

    /// Hears of a call that the host refused, so that it can be counted.
    fn refused(&mut self, tool: &str) -> Decision {
        Decision::allow()
    }

    /// Reviews a tool's output. `None` lets it through unchanged; a failure withholds it.
    fn after(
        &mut self,
        call: &Call,
        outcome: &Outcome,
        output: Output,
    ) -> Result<Option<Revision>> {
        Ok(None)
    }

    /// Masks secrets in errors, progress, log lines and gateway replies.
    fn redact(&mut self, text: &str) -> Option<Redaction> {
        None
    }

    /// Words the caller's limits for a system prompt.
    fn boundary(&mut self, tools: &[String]) -> String {
        String::new()
    }
}

impl Decision {
    /// The call goes ahead.
    pub fn allow() -> Self {
        Self { verdict: Verdict::Allow, rule: None }
    }

    /// The call does not run, because of `rule`.
    pub fn deny(rule: impl Into<String>, failure: Failure) -> Self {
        Self { verdict: Verdict::Deny(failure), rule: Some(rule.into()) }
    }

    /// The call runs if a person approves; `reason` tells them why they are asked.
    pub fn ask(rule: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { verdict: Verdict::Ask(reason.into()), rule: Some(rule.into()) }
    }

    /// The call goes ahead with other arguments; `note` tells the model what changed.
    pub fn rewrite(rule: impl Into<String>, arguments: String, note: impl Into<String>) -> Self {
        let rewrite = Rewrite { arguments, note: note.into() };
        Self { verdict: Verdict::Rewrite(rewrite), rule: Some(rule.into()) }
    }
}
