//! What the audit log will say of a call. Nothing that the call does depends on it.

use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value};

use super::act::Denial;
use super::facts::ActFacts;
use crate::audit::{Event, Record, Touched, Traceparent, Verdict};
use crate::contract::{Failure, Place, Scoping};
use crate::identity::Identity;
use crate::runtime::Tool;
use crate::text;

/// A list in one audit record stops growing here.
pub const MAX_ENTRIES: usize = 64;

/// From this size on, hashing the arguments takes longer than handing them to another thread.
const HASHED_ASIDE: usize = 128 << 10;

/// Worked out by whichever thread gets to it first.
pub type Digest = Arc<LazyLock<String, Box<dyn FnOnce() -> String + Send>>>;

/// Large arguments are hashed while the tool runs.
pub fn digest_of(arguments: Arc<String>) -> Digest {
    let is_large = arguments.len() >= HASHED_ASIDE;
    let digest: Digest = Arc::new(LazyLock::new(Box::new(move || text::digest(&*arguments))));
    if is_large {
        let digest = Arc::clone(&digest);
        tokio::task::spawn_blocking(move || _ = LazyLock::force(&digest));
    }
    digest
}

/// Every string here is fit for the audit log.
#[derive(Default)]
pub struct AuditDraft {
    pub tool: String,
    pub traceparent: Option<Traceparent>,
    pub component_digest: Option<String>,
    pub arguments_digest: Option<Digest>,
    /// The arguments whole, and their names alone.
    arguments: Option<(Value, Value)>,
    /// What a call stores may be a secret that no rule would recognise, so only the names are
    /// recorded unless it is known to store nothing.
    pub stores: Option<bool>,
    pub scoped: Option<Value>,
    pub touched: Option<Box<Touched>>,
    /// Why a policy denied the call, or asked about it.
    pub reason: Option<String>,
    pub verdict: Option<Verdict>,
    pub rule: Option<String>,
    pub approval: Option<String>,
    pub mock: bool,
    pub instances: Vec<String>,
    pub methods: Vec<String>,
    pub refused: Vec<String>,
    pub changed_by: Vec<String>,
    pub removed: Vec<String>,
    /// Those of the call and its requests. Kept in a dry run alone, and never recorded.
    pub facts: Option<Arc<ActFacts>>,
}

impl AuditDraft {
    pub fn new(mock: bool) -> Self {
        Self { mock, ..Self::default() }
    }

    /// The gravest verdict of a call stands, with its rule.
    pub fn add_verdict(&mut self, verdict: Verdict, rule: Option<&str>) {
        if self.verdict.is_none_or(|before| before < verdict) {
            (self.verdict, self.rule) = (Some(verdict), rule.map(String::from));
        }
    }

    pub fn set_arguments(&mut self, whole: Value) {
        let names = whole.as_object().into_iter().flat_map(Map::keys);
        let withheld = names.map(|name| (name.clone(), "(withheld)")).collect();
        self.arguments = Some((whole, withheld));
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
            touched: self.touched.as_deref(),
            message: self.reason.as_deref(),
            mock: self.mock,
            instances: &self.instances,
            methods: &self.methods,
            scoped: self.scoped.as_ref(),
            changed_by: &self.changed_by,
            removed: &self.removed,
            refused: &self.refused,
            component_digest: self.component_digest.as_deref(),
            policy_digest: Some(policy_digest),
            arguments_digest: self.arguments_digest.as_ref().map(|digest| digest.as_str()),
            arguments: self
                .arguments
                .as_ref()
                .map(|(whole, names)| if self.stores == Some(false) { whole } else { names }),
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
pub fn scoped_values(tool: &Tool, arguments: &str) -> Option<String> {
    let Scoping::By(all) = &tool.declared().conduct.scoping else { return None };
    let arguments: &Value = &serde_json::from_str(arguments).ok()?;
    let named = all.iter().filter(|scoped| scoped.place != Place::Listing).filter_map(|scoped| {
        let value = scoped.name.split('.').try_fold(arguments, |value, name| value.get(name))?;
        Some((scoped.name.clone(), value.clone()))
    });
    Some(named.collect::<Map<_, _>>())
        .filter(|named| !named.is_empty())
        .map(|named| Value::Object(named).to_string())
}
