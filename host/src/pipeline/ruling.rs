//! Puts an act to the policies in order, and joins their decisions. A policy that gives no usable
//! answer denies.

use serde_json::Value;

use super::act::{Act, Denial};
use super::arguments;
use crate::audit::Verdict;
use crate::capabilities::Charging;
use crate::contract::policy::{self, Call, Decision};
use crate::contract::{Code, Failure, Retry};
use crate::runtime::Fault;
use crate::state::Charge;
use crate::{secrets, text};

/// A rule's name is cut to this in the audit log.
const MAX_RULE_LEN: usize = 256;

/// What one policy is asked: an act, with its call and its arguments as they stand by then.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub act: &'a Act<'a>,
    pub call: &'a Call,
    pub arguments: &'a String,
    pub charging: Charging,
}

/// The policies of a chain, by their positions in it.
pub trait Policies: Send + Sync {
    /// Changes with their code and their settings.
    fn digest(&self) -> &str;
    /// `None` past the last.
    fn name(&self, position: usize) -> Option<&str>;
    fn decide(
        &self,
        position: usize,
        query: Query,
        refundable: &mut Vec<Charge>,
    ) -> impl Future<Output = Result<Decision, Fault>> + Send;
    /// Lets them count an attempt that runs no tool. One may deny it for that.
    fn count_attempt(&self, tool: &str) -> impl Future<Output = Option<Denial>> + Send;
}

/// Something that a person must agree to.
#[derive(Clone, PartialEq)]
pub struct Question {
    pub reason: String,
    /// Covers who asks, about what, in which words and under which settings.
    pub digest: String,
}

impl Question {
    pub fn reasons(questions: &[Self]) -> String {
        questions.iter().map(|question| &*question.reason).collect::<Vec<_>>().join(" ")
    }

    pub fn failure(questions: &[Self]) -> Failure {
        Failure::new(Code::ApprovalRequired, Self::reasons(questions))
    }
}

/// The chain's answer. A rewrite and a question are independent of each other.
#[derive(Default)]
pub struct Ruling {
    pub denial: Option<Failure>,
    pub questions: Vec<Question>,
    /// The new arguments, and their text.
    pub rewritten: Option<(Value, String)>,
    pub notes: Vec<String>,
    /// The policy and its rule.
    pub rule: Option<String>,
    pub answered_policies: Vec<String>,
    pub refundable: Vec<Charge>,
}

impl Ruling {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self { denial: Some(_), .. } => Verdict::Deny,
            Self { questions, .. } if !questions.is_empty() => Verdict::Ask,
            Self { rewritten: Some(_), .. } => Verdict::Rewrite,
            _ => Verdict::Allow,
        }
    }

    pub fn deny(&mut self, denial: Option<Denial>) {
        if let Some((failure, rule)) = denial {
            (self.denial, self.rule) = (Some(failure), Some(rule));
        }
    }
}

pub fn unavailable(policy: &str, fault: &Fault) -> Denial {
    let message = format!("Nothing passes unjudged, and the policy `{policy}` {fault}.");
    (Failure::new(Code::PolicyUnavailable, message).retry(Retry::Later), policy.into())
}

pub fn blame(policy: &str, rule: Option<String>) -> String {
    let shown = |rule: String| text::shorten(secrets::mask(&rule).into(), MAX_RULE_LEN);
    rule.map_or_else(|| policy.into(), |rule| format!("{policy}: {}", shown(rule)))
}

/// The first denial wins. A rewrite must fit the schema, and satisfy the policies before it.
pub async fn decide(policies: &impl Policies, act: &Act<'_>, charging: Charging) -> Ruling {
    let mut round = Round { policies, act, ruling: Ruling::default() };
    let denial = round.ask_all(charging).await.err();
    round.ruling.deny(denial);
    round.ruling
}

struct Round<'a, P> {
    policies: &'a P,
    act: &'a Act<'a>,
    ruling: Ruling,
}

impl<P: Policies> Round<'_, P> {
    async fn ask_all(&mut self, charging: Charging) -> Result<(), Denial> {
        let (policies, mut position) = (self.policies, 0);
        while let Some(name) = policies.name(position) {
            if let Some((rewrite, rule)) = self.ask(position, charging).await? {
                let rewritten = read_rewrite(self.act, &rewrite.arguments);
                self.ruling.rewritten = Some(rewritten.map_err(|fault| unavailable(name, &fault))?);
                self.ruling.notes.push(rewrite.note);
                if self.ruling.questions.is_empty() {
                    self.ruling.rule = Some(rule);
                }
                Box::pin(self.ask_earlier_again(position, name)).await?;
            }
            position += 1;
        }
        Ok(())
    }

    async fn ask_earlier_again(&mut self, position: usize, rewriter: &str) -> Result<(), Denial> {
        for earlier in 0..position {
            if let Some((_, rule)) = self.ask(earlier, Charging::Waive).await? {
                let message = format!(
                    "The policy `{rewriter}` rewrote the arguments into some that `{}` does not accept. The operator must reconcile them.",
                    self.policies.name(earlier).unwrap_or_default()
                );
                return Err((Failure::new(Code::PolicyDenied, message), rule));
            }
        }
        Ok(())
    }

    /// Notes one policy's question, and returns its rewrite, if it has either.
    async fn ask(
        &mut self,
        position: usize,
        charging: Charging,
    ) -> Result<Option<(policy::Rewrite, String)>, Denial> {
        let name = self.policies.name(position).unwrap_or_default();
        // A call that is repeated with an approval was counted when it was first made.
        let is_repeat = !self.act.answered.is_empty();
        let first = if is_repeat { Charging::Waive } else { charging };
        let mut decision = self.query(position, &self.act.call, first).await?;
        if is_repeat || matches!(decision.verdict, policy::Verdict::Ask(_)) {
            let charging = if is_repeat { charging } else { Charging::Waive };
            decision = Box::pin(self.ask_as_approved(position, decision, charging)).await?;
        }
        let arguments = self.ruling.rewritten.as_ref().map_or(&*self.act.arguments, |it| &it.1);
        match decision.verdict {
            policy::Verdict::Rewrite(rewrite) if rewrite.arguments != *arguments => {
                return Ok(Some((rewrite, blame(name, decision.rule))));
            }
            _ if self.ruling.rule.is_none() && decision.rule.is_some() => {
                self.ruling.rule = Some(blame(name, decision.rule));
            }
            _ => {}
        }
        Ok(None)
    }

    /// What the policy decides once any question in `decision` has a yes.
    async fn ask_as_approved(
        &mut self,
        position: usize,
        decision: Decision,
        mut charging: Charging,
    ) -> Result<Decision, Denial> {
        let approved = Call { approved: true, ..self.act.call.clone() };
        let policy::Verdict::Ask(reason) = decision.verdict else {
            return self.query(position, &approved, charging).await.map(|_| decision);
        };
        let name = self.policies.name(position).unwrap_or_default();
        let parts = [self.policies.digest(), name, self.act.name(), &reason];
        let question = Question { digest: text::digest(parts.join("\0")), reason };
        if self.act.answered.contains(&question.digest) {
            self.ruling.answered_policies.push(name.into());
        } else if !self.ruling.questions.contains(&question) {
            if self.ruling.questions.is_empty() {
                self.ruling.rule = Some(blame(name, decision.rule));
            }
            self.ruling.questions.push(question);
            charging = Charging::Waive;
        }
        self.query(position, &approved, charging).await
    }

    async fn query(
        &mut self,
        position: usize,
        call: &Call,
        charging: Charging,
    ) -> Result<Decision, Denial> {
        let Ruling { rewritten, refundable, .. } = &mut self.ruling;
        let arguments = rewritten.as_ref().map_or(&*self.act.arguments, |(_, text)| text);
        let query = Query { act: self.act, call, arguments, charging };
        let name = self.policies.name(position).unwrap_or_default();
        match self.policies.decide(position, query, refundable).await {
            Ok(Decision { verdict: policy::Verdict::Deny(failure), rule }) => {
                Err((failure, blame(name, rule)))
            }
            decided => decided.map_err(|fault| unavailable(name, &fault)),
        }
    }
}

fn read_rewrite(act: &Act, text: &str) -> Result<(Value, String), Fault> {
    let object = serde_json::from_str(text).map(Value::Object);
    let rewritten =
        object.map_err(|_| Fault::Nonsense("its rewrite is not a JSON object".into()))?;
    if let Some(tool) = act.tool {
        let misfit =
            |it: Failure| Fault::Nonsense(format!("its rewrite is not valid ({})", it.message));
        arguments::validate(tool, &rewritten).map_err(misfit)?;
    }
    let text = rewritten.to_string();
    Ok((rewritten, text))
}
