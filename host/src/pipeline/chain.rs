//! Puts questions to the policies in order. A policy that gives no usable answer denies.

use std::sync::Arc;

use serde_json::Value;

use super::arguments;
use crate::audit::Verdict;
use crate::capabilities::{Charging, LogsAndCharges};
use crate::contract::policy::{self, Call, Decision, Method, Outcome, Request, Revision};
use crate::contract::{Code, Failure, Output, Retry};
use crate::identity::Identity;
use crate::runtime::{Component, Fault, PolicyCaller, Snapshot, Tool};
use crate::state::Charge;
use crate::{secrets, text};

/// A rule's name is cut to this in the audit log.
const MAX_RULE_LEN: usize = 256;

#[derive(Clone, Copy)]
pub struct Chain<'a> {
    snapshot: &'a Snapshot,
    policies: &'a [Arc<Component>],
    identity: &'a Identity,
    charging: Charging,
}

/// What is being judged: a call, or a gateway request that its tool makes.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub call: &'a Call,
    /// Its schema must accept a rewrite. An agent's own tool has none here.
    pub tool: Option<&'a Tool>,
    /// The instance and the method.
    pub request: Option<(&'a str, &'a Method)>,
}

/// The chain's answer.
#[derive(Default)]
pub struct Ruling {
    pub denial: Option<Failure>,
    /// Why a person must approve.
    pub ask: Option<String>,
    /// The new arguments, and their text.
    pub rewritten: Option<(Value, String)>,
    pub notes: Vec<String>,
    /// The policy and its rule.
    pub rule: Option<String>,
    pub refundable: Vec<Charge>,
}

impl Ruling {
    /// One approval answers every question, so the person must see them all.
    pub fn ask_also(&mut self, reason: String) {
        self.ask = Some(match self.ask.take() {
            Some(asked) if asked.contains(&reason) => asked,
            Some(asked) => format!("{asked} {reason}"),
            None => reason,
        });
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Self { denial: Some(_), .. } => Verdict::Deny,
            Self { ask: Some(_), .. } => Verdict::Ask,
            Self { rewritten: Some(_), .. } => Verdict::Rewrite,
            _ => Verdict::Allow,
        }
    }
}

/// A policy's failure, and the policy or rule to blame.
pub type Denial = (Failure, String);

fn unavailable(policy: &Component, fault: &Fault) -> Denial {
    let message = format!("Nothing passes unjudged, and the policy `{}` {fault}.", policy.name);
    (Failure::new(Code::PolicyUnavailable, message).retry(Retry::Later), policy.name.clone())
}

fn blame(policy: &Component, rule: Option<String>) -> String {
    rule.map_or_else(
        || policy.name.clone(),
        |rule| {
            format!("{}: {}", policy.name, text::shorten(secrets::mask(&rule).into(), MAX_RULE_LEN))
        },
    )
}

impl<'a> Chain<'a> {
    pub fn new(snapshot: &'a Snapshot, identity: &'a Identity, charging: Charging) -> Self {
        Self { snapshot, policies: &snapshot.chain, identity, charging }
    }

    pub fn charging(self, charging: Charging) -> Self {
        Self { charging, ..self }
    }

    /// Asks `policy` alone. The set's own chain still redacts what it logs.
    pub fn only(self, policy: &'a Arc<Component>) -> Self {
        Self { policies: std::slice::from_ref(policy), ..self }
    }

    fn caller_of(self, policy: &'a Arc<Component>) -> PolicyCaller<'a> {
        PolicyCaller {
            snapshot: self.snapshot,
            policy,
            identity: self.identity,
            charging: self.charging,
        }
    }

    /// The first denial wins. A rewrite must fit the schema, and satisfy the policies before it.
    pub async fn decide(self, question: Question<'_>, arguments: &String) -> Ruling {
        let mut ruling = Ruling::default();
        if let Err((failure, rule)) = self.deliberate(question, arguments, &mut ruling).await {
            (ruling.denial, ruling.rule) = (Some(failure), Some(rule));
        }
        ruling
    }

    async fn deliberate(
        self,
        question: Question<'_>,
        arguments: &String,
        ruling: &mut Ruling,
    ) -> Result<(), Denial> {
        for (position, policy) in self.policies.iter().enumerate() {
            let Some((rewrite, rule)) = self.put(policy, question, arguments, ruling).await? else {
                continue;
            };
            ruling.rewritten = Some(
                read_rewrite(question, &rewrite.arguments)
                    .map_err(|fault| unavailable(policy, &fault))?,
            );
            ruling.notes.push(rewrite.note);
            if ruling.ask.is_none() {
                ruling.rule = Some(rule);
            }
            let again = self.charging(Charging::Waive);
            for earlier in &self.policies[..position] {
                if let Some((_, rule)) =
                    Box::pin(again.put(earlier, question, arguments, ruling)).await?
                {
                    let message = format!(
                        "The policy `{}` rewrote the arguments into some that `{}` does not accept. The operator must reconcile them.",
                        policy.name, earlier.name
                    );
                    return Err((Failure::new(Code::PolicyDenied, message), rule));
                }
            }
        }
        Ok(())
    }

    /// Asks one policy about the latest arguments, and returns its rewrite if it made one.
    async fn put(
        self,
        policy: &'a Arc<Component>,
        question: Question<'_>,
        original: &String,
        ruling: &mut Ruling,
    ) -> Result<Option<(policy::Rewrite, String)>, Denial> {
        let arguments = ruling.rewritten.as_ref().map_or(original, |(_, text)| text);
        let mut left_behind = LogsAndCharges::default();
        let decision = match question.request {
            None => self.caller_of(policy).before(question.call, arguments, &mut left_behind).await,
            Some((instance, method)) => {
                let request = Request {
                    instance: instance.into(),
                    method: method.clone(),
                    params: arguments.into(),
                };
                Box::pin(self.caller_of(policy).before_request(
                    question.call,
                    &request,
                    &mut left_behind,
                ))
                .await
            }
        };
        ruling.refundable.append(&mut left_behind.refundable);
        self.log(policy, left_behind.log).await;
        let Decision { verdict, rule } = decision.map_err(|fault| unavailable(policy, &fault))?;
        match verdict {
            policy::Verdict::Deny(failure) => return Err((failure, blame(policy, rule))),
            policy::Verdict::Rewrite(rewrite) if rewrite.arguments != *arguments => {
                return Ok(Some((rewrite, blame(policy, rule))));
            }
            policy::Verdict::Ask(reason) if !question.call.approved => {
                if ruling.ask.is_none() {
                    ruling.rule = Some(blame(policy, rule));
                }
                ruling.ask_also(reason);
            }
            _ if ruling.rule.is_none() && rule.is_some() => ruling.rule = Some(blame(policy, rule)),
            _ => {}
        }
        Ok(None)
    }

    /// Lets the policies count a call that the host refused. One may answer in the host's place.
    pub async fn refused(self, tool: &str) -> Option<Denial> {
        for policy in self.policies {
            let mut left_behind = LogsAndCharges::default();
            let decision = self.caller_of(policy).refused(tool, &mut left_behind).await;
            self.log(policy, left_behind.log).await;
            match decision {
                Ok(Decision { verdict: policy::Verdict::Deny(failure), rule }) => {
                    return Some((failure, blame(policy, rule)));
                }
                Ok(_) => {}
                Err(fault) => return Some(unavailable(policy, &fault)),
            }
        }
        None
    }

    /// Reviews an output in reverse order, so that the first policy has the last word: what it
    /// cuts, it has redacted. The result's output is the last revision's.
    pub async fn review(
        self,
        call: &Call,
        outcome: &Outcome,
        output: &Output,
    ) -> Result<Option<Revision>, Denial> {
        let mut revised: Option<Revision> = None;
        for (position, policy) in self.policies.iter().enumerate().rev() {
            let mut left_behind = LogsAndCharges::default();
            let current = revised.as_ref().map_or(output, |revision| &revision.output);
            let answer =
                self.caller_of(policy).after(call, outcome, current, &mut left_behind).await;
            self.log(policy, left_behind.log).await;
            let answer = answer.map_err(|fault| unavailable(policy, &fault))?;
            let Some(mut revision) = answer.map_err(|failure| (failure, policy.name.clone()))?
            else {
                continue;
            };
            if let Err(fault) =
                super::release::check_structure(&revision.output, output.structured.is_some())
            {
                return Err(unavailable(policy, &fault));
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

    /// Masks the host's credentials, and then whatever the set's policies find.
    pub async fn redact(self, mut text: String) -> Result<String, Failure> {
        secrets::mask_in_place(&mut text);
        for policy in self.snapshot.chain.iter().rev() {
            // What a policy logs while redacting is dropped, as it would need redacting in turn.
            let redaction =
                self.caller_of(policy).redact(&text, &mut LogsAndCharges::default()).await;
            if let Some(redaction) = redaction.map_err(|fault| unavailable(policy, &fault).0)? {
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
                printed.lines().for_each(|line| tracing::info!("[{}] {line}", component.name))
            }
            Err(_) => tracing::warn!(
                "[{}] Its output is withheld, as the policy cannot redact it.",
                component.name
            ),
        }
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
}

fn read_rewrite(question: Question, text: &str) -> Result<(Value, String), Fault> {
    let object = serde_json::from_str(text).map(Value::Object);
    let rewritten =
        object.map_err(|_| Fault::Nonsense("its rewrite is not a JSON object".into()))?;
    if let (Some(tool), None) = (question.tool, question.request) {
        let misfit = |failure: Failure| {
            Fault::Nonsense(format!("its rewrite is not valid ({})", failure.message))
        };
        arguments::validate(tool, &rewritten).map_err(misfit)?;
    }
    let text = rewritten.to_string();
    Ok((rewritten, text))
}
