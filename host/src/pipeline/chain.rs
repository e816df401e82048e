//! The policies in force, at work for one caller.

use std::sync::Arc;

use serde_json::Value;

use super::act::Denial;
use super::origin::{Origin, check_structure};
use super::ruling::{Policies, Query, blame, unavailable};
use crate::capabilities::{Charging, LogsAndCharges};
use crate::contract::listener::Speaker;
use crate::contract::policy::{self, Call, Decision, Outcome, Request, Revision};
use crate::contract::{Failure, Output};
use crate::identity::Identity;
use crate::runtime::{Component, Fault, PolicyCaller, Snapshot};
use crate::state::Charge;
use crate::{secrets, text};

/// A caller's text in one audit field is cut to this, after redaction.
const MAX_FIELD_LEN: usize = 1024;
const MAX_ARGUMENTS_LEN: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Chain<'a> {
    snapshot: &'a Snapshot,
    policies: &'a [Arc<Component>],
    identity: &'a Identity,
    charging: Charging,
}

impl Policies for Chain<'_> {
    fn digest(&self) -> &str {
        &self.snapshot.policy_digest
    }

    fn name(&self, position: usize) -> Option<&str> {
        self.policies.get(position).map(|policy| &*policy.name)
    }

    async fn decide(
        &self,
        position: usize,
        Query { act, call, arguments, charging }: Query<'_>,
        refundable: &mut Vec<Charge>,
    ) -> Result<Decision, Fault> {
        let (policy, mut left_behind) = (&self.policies[position], LogsAndCharges::default());
        let facts =
            act.facts.as_ref().map(|facts| match std::ptr::eq(arguments, &*act.arguments) {
                true => Arc::clone(facts) as _,
                false => facts.rewritten(arguments) as _,
            });
        let caller = PolicyCaller { charging, facts, ..self.caller_of(policy) };
        let decision = match act.request {
            None => caller.before(call, arguments, &mut left_behind).await,
            Some((instance, method)) => {
                let request = Request {
                    instance: instance.into(),
                    method: method.clone(),
                    params: arguments.into(),
                };
                Box::pin(caller.before_request(call, &request, &mut left_behind)).await
            }
        };
        refundable.append(&mut left_behind.refundable);
        self.log(policy, left_behind.log).await;
        decision
    }

    async fn count_attempt(&self, tool: &str) -> Option<Denial> {
        for policy in self.policies {
            let mut left_behind = LogsAndCharges::default();
            let decision = Box::pin(self.caller_of(policy).refused(tool, &mut left_behind)).await;
            self.log(policy, left_behind.log).await;
            match decision {
                Ok(Decision { verdict: policy::Verdict::Deny(failure), rule }) => {
                    return Some((failure, blame(&policy.name, rule)));
                }
                Ok(_) => {}
                Err(fault) => return Some(unavailable(&policy.name, &fault)),
            }
        }
        None
    }
}

impl<'a> Chain<'a> {
    pub fn new(snapshot: &'a Snapshot, identity: &'a Identity, charging: Charging) -> Self {
        Self { snapshot, policies: &snapshot.chain, identity, charging }
    }

    /// Asks `policy` alone. The chain in force still redacts what it logs.
    pub(super) fn only(self, policy: &'a Arc<Component>) -> Self {
        Self { policies: std::slice::from_ref(policy), ..self }
    }

    fn caller_of(self, policy: &'a Arc<Component>) -> PolicyCaller<'a> {
        PolicyCaller {
            snapshot: self.snapshot,
            policy,
            identity: self.identity,
            charging: self.charging,
            facts: None,
        }
    }

    /// Reviews an output in reverse order, so that the first policy has the last word: what it
    /// cuts, it has redacted. The result's output is the last revision's.
    pub(super) async fn review(
        self,
        origin: &Origin,
        view: Option<&Value>,
        output: &Output,
    ) -> Result<Option<Revision>, Denial> {
        let outcome = &Outcome { methods: origin.methods.clone(), view: view.map(text::json) };
        let mut revised: Option<Revision> = None;
        for (position, policy) in self.policies.iter().enumerate().rev() {
            let mut left_behind = LogsAndCharges::default();
            let current = revised.as_ref().map_or(output, |revision| &revision.output);
            let is_approved = origin.answered_policies.contains(&policy.name);
            let approved = is_approved.then(|| Call { approved: true, ..origin.call.clone() });
            let call = approved.as_ref().unwrap_or(&origin.call);
            let facts = origin.facts.clone().map(|facts| facts as _);
            let caller = PolicyCaller { facts, ..self.caller_of(policy) };
            let answer = caller.after(call, outcome, current, &mut left_behind).await;
            self.log(policy, left_behind.log).await;
            let answer = answer.map_err(|fault| unavailable(&policy.name, &fault))?;
            let Some(mut revision) = answer.map_err(|failure| (failure, policy.name.clone()))?
            else {
                continue;
            };
            if let Err(fault) = check_structure(&revision.output, output.structured.is_some()) {
                return Err(unavailable(&policy.name, &fault));
            }
            if position > 0 {
                revision.note = Box::pin(self.redact(revision.note))
                    .await
                    .map_err(|failure| (failure, policy.name.clone()))?;
            }
            if let Some(earlier) = revised {
                revision.note = format!("{} {}", earlier.note, revision.note);
                revision.rules.extend(earlier.rules);
                revision.removed.extend(earlier.removed);
                revision.cut |= earlier.cut;
            }
            revised = Some(revision);
        }
        Ok(revised)
    }

    /// Masks the host's credentials, and then whatever the policies in force find.
    pub async fn redact(self, mut text: String) -> Result<String, Failure> {
        secrets::mask_in_place(&mut text);
        for policy in self.snapshot.chain.iter().rev() {
            // What a policy logs while redacting is dropped, as it would need redacting in turn.
            let redaction =
                self.caller_of(policy).redact(&text, &mut LogsAndCharges::default()).await;
            if let Some(redaction) =
                redaction.map_err(|fault| unavailable(&policy.name, &fault).0)?
            {
                text = redaction.text;
            }
        }
        Ok(text)
    }

    /// Logs what a component printed, once it is redacted.
    pub async fn log(self, component: &Component, printed: String) {
        if printed.is_empty() {
            return;
        }
        match Box::pin(self.redact(printed)).await {
            Ok(printed) => {
                component.show_author(&printed);
                printed.lines().for_each(|line| tracing::info!("[{}] {line}", component.name))
            }
            Err(_) => tracing::warn!(
                "[{}] Its output is withheld, as the policy cannot redact it.",
                component.name
            ),
        }
    }

    /// Says whether every policy that listens has heard it.
    pub(super) async fn hear_prompt(self, text: &str, speaker: Speaker) -> bool {
        let mut is_heard = true;
        for policy in self.policies.iter().filter(|policy| policy.manifest.is_listener) {
            let mut left_behind = LogsAndCharges::default();
            if let Err(fault) =
                self.caller_of(policy).prompted(text, speaker, &mut left_behind).await
            {
                tracing::warn!("The policy `{}` missed a prompt: it {fault}.", policy.name);
                is_heard = false;
            }
            self.log(policy, left_behind.log).await;
        }
        is_heard
    }

    /// Says whether any policy limits the caller's turns.
    pub(super) async fn before_turn(self) -> Result<bool, Denial> {
        let mut is_limited = false;
        for policy in self.policies.iter().filter(|policy| policy.manifest.judges_turns) {
            let mut left_behind = LogsAndCharges::default();
            let answer = self.caller_of(policy).before_turn(&mut left_behind).await;
            self.log(policy, left_behind.log).await;
            let answer = answer.map_err(|fault| unavailable(&policy.name, &fault))?;
            is_limited |= answer.map_err(|it| (it.failure, blame(&policy.name, Some(it.rule))))?;
        }
        Ok(is_limited)
    }

    /// The boundary only informs, so a policy that fails here is left out.
    pub async fn boundary(self, tools: &[String]) -> String {
        let mut parts = Vec::new();
        for policy in self.policies {
            parts.extend(
                self.caller_of(policy)
                    .boundary(tools, &mut LogsAndCharges::default())
                    .await
                    .ok()
                    .filter(|part| !part.is_empty()),
            );
        }
        secrets::mask(&parts.join("\n\n")).into_owned()
    }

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
