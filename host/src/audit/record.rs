//! What one line of the audit log holds. Whoever fills it in has redacted the caller's text.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::directory::Heads;
use crate::identity::{Identity, Principal};

#[derive(Clone, Copy, Debug, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// A call that is not a read is about to run.
    Intent,
    /// A call ended, whether or not it ran.
    Call,
    /// The result of an agent's own tool was reviewed.
    Result,
    /// A memory's hook ended.
    Memory,
    /// A skill was read for a prompt, or for a list.
    Skill,
    /// The shadow policy disagreed with the chain.
    Shadow,
    /// A set of components came into force at start-up.
    Load,
    /// A set of components replaced another.
    Swap,
    /// A component, a tool or an edit was refused.
    Fault,
    /// A request was turned away for its credentials.
    LoginFailed,
    /// `creel token` made a token.
    TokenIssued,
    /// `creel token` revoked one.
    TokenRevoked,
    /// A request for approval was answered, or expired.
    Approval,
    /// A policy kept an agent's turn from starting.
    Turn,
    /// A model answered an agent.
    Usage,
    /// The log was signed.
    Checkpoint,
}

/// From the mildest to the gravest.
#[derive(
    Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, serde::Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Allow,
    Rewrite,
    Ask,
    Deny,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Rewrite => "rewrite",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// The caller's W3C trace context. Its form leaves no room for text.
#[derive(Debug, Serialize)]
pub struct Traceparent(Box<str>);

impl Traceparent {
    /// A later version may add fields, which are left out.
    pub fn parse(text: &str) -> Option<Self> {
        let (known, added) = text.trim().split_at_checked(55)?;
        let is_hex = |field: &str, length| {
            field.len() == length && field.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
        };
        let is_id = |field: &str, length| is_hex(field, length) && field.bytes().any(|c| c != b'0');
        let [version, trace, parent, flags] = *known.split('-').collect::<Vec<_>>() else {
            return None;
        };
        let ends_well = added.is_empty() || version != "00" && added.starts_with('-');
        let is_valid = is_hex(version, 2) && version != "ff" && is_hex(flags, 2);
        (is_valid && ends_well && is_id(trace, 32) && is_id(parent, 16)).then(|| Self(known.into()))
    }
}

/// What a call's arguments name, by its labels.
#[derive(Debug, Default, Serialize)]
pub struct Touched {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub destinations: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<'a> {
    /// The format's version.
    pub v: u32,
    pub time: Timestamp,
    pub event: Event,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<&'a Traceparent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<&'a Principal>,
    /// The id of the caller's token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The policy and the setting that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<&'a str>,
    /// The failure's code, or `CANCELLED`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<&'a str>,
    /// The verdict of the policies in force, in a record of the shadow's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live_verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<&'a str>,
    /// Where a person answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_in: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub touched: Option<&'a Touched>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Absent if the model's price is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usd: Option<f64>,
    /// The last hash of other files, by their names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heads: Option<&'a Heads>,
    /// The call went to the embedded mock, if to any gateway.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mock: bool,
    /// The gateways that requests were sent to.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub instances: &'a [String],
    /// The gateway methods that were sent.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub methods: &'a [String],
    /// The scoped things that the arguments named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scoped: Option<&'a Value>,
    /// The rules that changed the result.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub changed_by: &'a [String],
    /// The fields that were taken out of the result.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub removed: &'a [String],
    /// What the component reached for and was refused.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub refused: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub component_digest: Option<&'a str>,
    /// Covers the chain's code and the configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_digest: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments_digest: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<&'a Value>,
    /// Each component's digest, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub components: BTreeMap<&'a str, &'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub micros: Option<u128>,
}

impl<'a> Record<'a> {
    pub fn new(event: Event) -> Self {
        Self {
            v: 2,
            time: Timestamp::now(),
            event,
            trace: None,
            traceparent: None,
            caller: None,
            token_id: None,
            tool: None,
            verdict: None,
            rule: None,
            code: None,
            live_verdict: None,
            approval: None,
            answered_in: None,
            touched: None,
            model: None,
            tokens: None,
            usd: None,
            heads: None,
            mock: false,
            instances: &[],
            methods: &[],
            scoped: None,
            changed_by: &[],
            removed: &[],
            refused: &[],
            component_digest: None,
            policy_digest: None,
            arguments_digest: None,
            arguments: None,
            components: BTreeMap::new(),
            message: None,
            micros: None,
        }
    }

    pub fn by(event: Event, identity: &'a Identity) -> Self {
        let token_id = identity.token.as_ref().map(|token| token.id.as_str());
        Self { caller: Some(&identity.principal), token_id, ..Self::new(event) }
    }

    pub fn saying(event: Event, message: &'a str) -> Self {
        Self { message: Some(message), ..Self::new(event) }
    }
}
