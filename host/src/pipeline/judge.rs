//! The one judgment of every act. Nothing runs without a `Permit`, and only `judge` makes one.

use std::sync::Arc;

use serde_json::Value;

use super::act::{Act, Cost, OnQuestion};
use super::facts::ActFacts;
use super::ruling::{Policies, Question, Ruling, decide};
use crate::capabilities::Charging;
use crate::contract::policy::Call;
use crate::contract::{Code, Effect, Failure};
use crate::state::Charge;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Live,
    /// Finds out what would happen. Nothing is spent or recorded, and a question stops nothing.
    DryRun,
    /// The same, for a live call that has been charged and is about to be put to a person.
    Preview,
    /// A step of a policy's test, which spends and remembers in a state of its own.
    Test,
}

impl Mode {
    pub fn charging(self) -> Charging {
        match self {
            Self::Live | Self::Test => Charging::Spend,
            Self::DryRun => Charging::Peek,
            Self::Preview => Charging::Waive,
        }
    }
}

/// What a judgment needs of the call that it is part of.
pub trait JudgeContext: Sync {
    fn mode(&self) -> Mode;
    fn policies(&self) -> impl Policies;
    fn shadow(&self, act: &Act, live: &Ruling) -> impl Future<Output = ()> + Send;
    /// Adds a ruling to what the audit log will say.
    fn note(&self, act: &Act, ruling: &Ruling) -> impl Future<Output = ()> + Send;
    fn record_intent(&self) -> impl Future<Output = Result<(), Failure>> + Send;
    fn refund(&self, charges: &[Charge]) -> impl Future<Output = ()> + Send;
}

/// Leave for one act, with the arguments that it must run with.
pub struct Permit(Permitted);

pub struct Permitted {
    pub call: Call,
    pub arguments: Arc<String>,
    pub facts: Option<Arc<ActFacts>>,
    /// The arguments, if they are not those that were given.
    pub rewritten: Option<Value>,
    /// Tells the model what was rewritten.
    pub notes: Vec<String>,
    /// What an agent must first ask its user, or what would stop a live run.
    pub questions: Vec<Question>,
    /// The policies whose questions a person has answered.
    pub answered_policies: Vec<String>,
    /// To give back if nothing comes of the act.
    pub refundable: Vec<Charge>,
}

impl Permit {
    pub fn rewritten(&self) -> Option<&Value> {
        self.0.rewritten.as_ref()
    }

    /// Uses it up.
    pub fn redeem(self) -> Permitted {
        self.0
    }
}

pub enum Refusal {
    Denied(Failure),
    /// It may run once a person has said yes to these.
    Asked(Vec<Question>),
}

impl Refusal {
    /// For a caller that cannot wait for a person.
    pub fn into_failure(self) -> Failure {
        match self {
            Self::Denied(failure) => failure,
            Self::Asked(questions) => Question::failure(&questions),
        }
    }
}

pub async fn judge(context: &impl JudgeContext, mut act: Act<'_>) -> Result<Permit, Refusal> {
    let (treatment, mode, policies) = (act.kind.treatment(), context.mode(), context.policies());
    let charging = if treatment.cost == Cost::Full { mode.charging() } else { Charging::Waive };
    let mut ruling = decide(&policies, &act, charging).await;
    if treatment.is_shadowed && mode == Mode::Live {
        context.shadow(&act, &ruling).await;
    }
    if treatment.cost == Cost::Attempt {
        ruling.deny(policies.count_attempt(&act.call.tool.name).await);
    }
    ruling.deny(act.objection.take());
    match (treatment.on_question, act.cannot_ask) {
        (OnQuestion::Pass, _) => ruling.questions.clear(),
        (OnQuestion::Deny, _) => deny_questions(&mut ruling, ""),
        (_, Some(why)) => deny_questions(&mut ruling, why),
        (_, None) => {}
    }
    context.note(&act, &ruling).await;

    let Ruling { denial, questions, rewritten, notes, answered_policies, refundable, .. } = ruling;
    let waits = treatment.on_question == OnQuestion::Wait && !questions.is_empty();
    let changes = treatment.records_intent && act.call.tool.conduct.effect != Effect::Read;
    let refusal = match (denial, mode) {
        (Some(failure), _) => Some(Refusal::Denied(failure)),
        (None, Mode::Live) if waits => Some(Refusal::Asked(questions.clone())),
        (None, Mode::Live) if changes => {
            Box::pin(context.record_intent()).await.err().map(Refusal::Denied)
        }
        (None, _) => None,
    };
    if let Some(refusal) = refusal {
        context.refund(&refundable).await;
        return Err(refusal);
    }
    let (rewritten, text) = rewritten.unzip();
    let facts = act.facts.map(|facts| text.as_ref().map(|it| facts.rewritten(it)).unwrap_or(facts));
    let (call, arguments) = (act.call, text.map_or(act.arguments, Arc::new));
    Ok(Permit(Permitted {
        call,
        arguments,
        facts,
        rewritten,
        notes,
        questions,
        answered_policies,
        refundable,
    }))
}

fn deny_questions(ruling: &mut Ruling, why: &str) {
    if !ruling.questions.is_empty() && ruling.denial.is_none() {
        let message = format!("{} {why}", Question::reasons(&ruling.questions));
        ruling.denial = Some(Failure::new(Code::PolicyDenied, message.trim_end()));
    }
}

#[cfg(test)]
mod tests;
