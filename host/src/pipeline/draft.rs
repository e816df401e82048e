//! What is known of a call so far, for its audit records and its notes to the model.

use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value};

use super::chain::{Chain, Denial, Ruling};
use super::dialogue::Form;
use crate::audit::{Event, Record, Traceparent, Verdict};
use crate::contract::policy::Method;
use crate::contract::{Code, Effect, Failure, Place, Scoping};
use crate::gateway::MethodTraits;
use crate::identity::Identity;
use crate::runtime::Tool;
use crate::state::Charge;
use crate::text;

/// A caller's text in one audit field is cut to this, after redaction.
const MAX_FIELD_LEN: usize = 1024;
const MAX_ARGUMENTS_LEN: usize = 64 << 10;

/// A list in one audit record stops growing here.
pub const MAX_ENTRIES: usize = 64;

/// From this size on, hashing the arguments takes longer than handing them to another thread.
const HASHED_ASIDE: usize = 128 << 10;

/// Worked out by whichever thread gets to it first.
pub type Digest = Arc<LazyLock<String, Box<dyn FnOnce() -> String + Send>>>;

/// Large arguments are hashed while the tool runs.
pub fn digest_of(arguments: String) -> Digest {
    let is_large = arguments.len() >= HASHED_ASIDE;
    let digest: Digest = Arc::new(LazyLock::new(Box::new(|| text::digest(arguments))));
    if is_large {
        let digest = Arc::clone(&digest);
        tokio::task::spawn_blocking(move || _ = LazyLock::force(&digest));
    }
    digest
}

/// Every string here is fit for the audit log, except the notes.
#[derive(Default)]
pub struct AuditDraft {
    pub tool: String,
    pub traceparent: Option<Traceparent>,
    pub component_digest: Option<String>,
    pub arguments_digest: Option<Digest>,
    pub arguments: Option<Value>,
    pub scoped: Option<Value>,
    pub verdict: Option<Verdict>,
    pub rule: Option<String>,
    pub approval: Option<String>,
    pub mock: bool,
    pub instances: Vec<String>,
    /// The names of `methods`, redacted.
    pub method_names: Vec<String>,
    pub methods: Vec<Method>,
    pub refused: Vec<String>,
    pub changed_by: Vec<String>,
    pub removed: Vec<String>,
    pub notes: Vec<String>,
    /// Part of the result was cut off.
    pub cut: bool,
    pub refundable: Vec<Charge>,
    /// The tool has changed something other than by a gateway request.
    pub changed: bool,
    /// The questions that the tool has stopped at.
    pub forms: Vec<Form>,
    /// A gateway request needs approval, for this reason.
    pub ask: Option<String>,
}

impl AuditDraft {
    /// Takes in a ruling. The gravest verdict of a call stands, with its rule.
    pub fn absorb(&mut self, ruling: &mut Ruling) {
        let verdict = ruling.verdict();
        if self.verdict.is_none_or(|before| before < verdict) {
            (self.verdict, self.rule) = (Some(verdict), ruling.rule.clone());
        }
        for note in ruling.notes.drain(..) {
            remember(&mut self.notes, note);
        }
    }

    /// Whether running the call again from the top would repeat a write.
    pub fn has_changed_anything(&self) -> bool {
        self.changed || self.methods.iter().any(|sent| sent.effect != Effect::Read)
    }

    /// Whether a tool that failed so was only turned away, and did nothing.
    pub fn shows_refusal(&self, failure: &Failure) -> bool {
        use Code::{
            Conflict, DeviceOutOfScope, ParamInvalid, PolicyDenied, QuotaExceeded, RateLimited,
        };
        let turned_away = matches!(
            failure.code,
            ParamInvalid | Conflict | PolicyDenied | DeviceOutOfScope | QuotaExceeded | RateLimited
        );
        turned_away && !self.changed && self.methods.is_empty()
    }

    pub fn deny(&mut self, (failure, rule): Denial) -> Failure {
        (self.verdict, self.rule) = (Some(Verdict::Deny), Some(rule));
        failure
    }

    pub fn record<'a>(
        &'a self,
        event: Event,
        trace: &'a str,
        identity: &'a Identity,
        policy_digest: &'a str,
    ) -> Record<'a> {
        Record {
            trace: Some(trace),
            traceparent: self.traceparent.as_ref(),
            tool: Some(&self.tool),
            verdict: self.verdict,
            rule: self.rule.as_deref(),
            approval: self.approval.as_deref(),
            mock: self.mock,
            instances: &self.instances,
            methods: &self.method_names,
            scoped: self.scoped.as_ref(),
            changed_by: &self.changed_by,
            removed: &self.removed,
            refused: &self.refused,
            component_digest: self.component_digest.as_deref(),
            policy_digest: Some(policy_digest),
            arguments_digest: self.arguments_digest.as_ref().map(|digest| digest.as_str()),
            arguments: self.arguments.as_ref(),
            ..Record::by(event, identity)
        }
    }
}

pub fn remember(list: &mut Vec<String>, entry: String) {
    if list.len() < MAX_ENTRIES && !list.contains(&entry) {
        list.push(entry);
    }
}

/// The arguments that name scoped things, if the tool declares any.
pub fn scoped_values(tool: &Tool, arguments: &Value) -> Option<String> {
    let Scoping::By(all) = &tool.declared().conduct.scoping else { return None };
    let named = all.iter().filter(|scoped| scoped.place != Place::Listing).filter_map(|scoped| {
        let value = scoped.name.split('.').try_fold(arguments, |value, name| value.get(name))?;
        Some((scoped.name.clone(), value.clone()))
    });
    Some(named.collect::<Map<_, _>>())
        .filter(|named| !named.is_empty())
        .map(|named| Value::Object(named).to_string())
}

/// What a call stores may be a secret that no rule would recognise, so only the names are kept.
pub fn withhold_stored_values(tool: &Tool, arguments: &Value, recorded: &mut Value) {
    let method = tool.chosen_method(arguments);
    if method
        .map_or(tool.declared().conduct.overwrites, |method| MethodTraits::of(method).overwrites)
    {
        let names = recorded.as_object().into_iter().flat_map(Map::keys);
        *recorded = names.map(|name| (name.clone(), "(withheld)")).collect();
    }
}

impl Chain<'_> {
    /// A caller's text, made fit for the audit log.
    pub async fn for_audit(self, text: String) -> String {
        self.redact_within(text, MAX_FIELD_LEN).await
    }

    /// A caller's JSON, made fit for the audit log. It becomes a string if it had to be cut.
    pub async fn json_for_audit(self, json: String) -> Value {
        let text = self.redact_within(json, MAX_ARGUMENTS_LEN).await;
        serde_json::from_str(&text).unwrap_or(Value::String(text))
    }

    async fn redact_within(self, text: String, longest: usize) -> String {
        Box::pin(self.redact(text))
            .await
            .map_or_else(|_| "(withheld)".into(), |text| text::shorten(text, longest))
    }
}
