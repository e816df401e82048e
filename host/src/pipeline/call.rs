//! The eight steps of a call.

use std::pin::pin;
use std::sync::Arc;

use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::Host;
use super::act::{Act, Kind};
use super::admission::Accepted;
use super::approval::Waiting;
use super::context::CallContext;
use super::dialogue::{Asking, Dialogue};
use super::held::Held;
use super::judge::{Mode, Refusal, judge};
use super::review::say_if_ran;
use super::run::Stop;
use super::supervisor::{Client, Progress};
use crate::audit::{Event, Traceparent};
use crate::contract::{Code, Effect, Failure, Output, Retry};
use crate::identity::Identity;
use crate::text;

pub struct ToolCall {
    pub tool: String,
    pub arguments: Map<String, Value>,
    /// The id of a request for approval that the client's user has just accepted.
    pub consent: Option<String>,
    /// What the user has answered so far. The default is for a caller without a user.
    pub dialogue: Dialogue,
    pub progress: Option<mpsc::Sender<Progress>>,
    pub cancelled: CancellationToken,
    pub traceparent: Option<Traceparent>,
}

/// Everything in an answer is fit to leave the host.
pub enum Answer {
    Output(Output),
    Failure(Failure),
    NeedsApproval(Box<Waiting>),
    NeedsInput(Box<Asking>),
}

impl Answer {
    /// For a caller that has no user to ask.
    pub fn without_user(self) -> Result<Output, Failure> {
        match self {
            Self::Output(output) => Ok(output),
            Self::Failure(failure) => Err(failure),
            Self::NeedsApproval(waiting) => Err(waiting.failure),
            Self::NeedsInput(_) => {
                Err(Failure::new(Code::Unavailable, "The user cannot be asked."))
            }
        }
    }
}

/// Why a call gives no output.
pub(super) enum Halt {
    /// With the tool's effect, if it ran.
    Failed(Failure, Option<Effect>),
    Cancelled(Effect),
    NeedsApproval(Box<Waiting>),
    NeedsInput(Box<Asking>),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure, None)
    }
}

impl Host {
    pub async fn call(self: &Arc<Self>, identity: &Arc<Identity>, request: ToolCall) -> Answer {
        let context = self.begin(self.snapshot(), identity, Mode::Live);
        let (answer, code, ran) = match context.steps(request).await {
            Ok((output, ran)) => (Answer::Output(output), None, ran),
            Err(halt) => Box::pin(context.answer_halt(halt)).await,
        };
        // 8. No record, no answer.
        match context.record(Event::Call, code).await {
            Ok(()) => answer,
            Err(failure) => Answer::Failure(say_if_ran(failure, ran)),
        }
    }
}

impl CallContext {
    /// Gives the output, and the tool's effect if it ran.
    async fn steps(self: &Arc<Self>, request: ToolCall) -> Result<(Output, Option<Effect>), Halt> {
        let ToolCall { tool, arguments, consent, dialogue, progress, cancelled, traceparent } =
            request;
        self.draft.lock().traceparent = traceparent;

        // 1 to 3. The caller, the tool and the arguments.
        let call = self.accept(&tool, arguments).await?;
        if let Some(held) = self.host.held.find(call.view.as_ref(), &self.identity, call.tool)? {
            return Ok((Box::pin(self.show_page(call, &held)).await?, None));
        }
        let dialogue = self.with_approval(dialogue, &call, consent.as_deref()).await?;

        // 4 and 5. The policies' judgment, and the record of the intent.
        let permit = match judge(self, self.act_of(&call, dialogue.answered())).await {
            Ok(permit) => permit,
            Err(refusal) => return Err(Box::pin(self.halt(refusal.into(), call, dialogue)).await),
        };

        // 6. The tool.
        let (effect, client) =
            (call.tool.effect(), Client { dialogue: dialogue.clone(), progress });
        let ran =
            cancelled.run_until_cancelled(pin!(self.run_tool(permit, call.tool, client))).await;
        let (output, origin) = match ran.ok_or(Halt::Cancelled(effect))? {
            Ok(finished) => finished,
            Err(stop) => return Err(Box::pin(self.halt(stop, call, dialogue)).await),
        };

        // 7. The policies' review.
        match self.review_output(call.tool, origin, call.view, output).await {
            Ok(output) => Ok((output, Some(effect))),
            Err(failure) => Err(Halt::Failed(failure.after_running(effect), Some(effect))),
        }
    }

    pub(super) fn act_of<'a>(&self, call: &Accepted<'a>, answered: &'a [String]) -> Act<'a> {
        let Accepted { tool, arguments, .. } = call;
        let objection = tool.methods().next().and_then(|method| self.objection_to(method));
        let act = Act::new(Kind::Tool, self.call_of(tool.subject()), text::json(arguments));
        let facts = Some(self.facts_of_tool(tool, &act.arguments).into());
        Act { tool: Some(tool), facts, answered, objection, ..act }
    }

    async fn show_page(
        self: &Arc<Self>,
        call: Accepted<'_>,
        held: &Held,
    ) -> Result<Output, Failure> {
        let act = Act { kind: Kind::Page, ..self.act_of(&call, &[]) };
        let permit = judge(self, act).await.map_err(Refusal::into_failure)?;
        let (output, origin) = held.show(permit);
        self.review_output(call.tool, origin, call.view, output).await
    }

    /// Makes ready whatever the call must wait for.
    async fn halt(self: &Arc<Self>, stop: Stop, call: Accepted<'_>, dialogue: Dialogue) -> Halt {
        match stop {
            Stop::Refused(failure) => failure.into(),
            Stop::Failed(failure) => Halt::Failed(failure, Some(call.tool.effect())),
            Stop::NeedsInput(forms) => Halt::NeedsInput(self.suspend(dialogue, forms, call)),
            Stop::NeedsApproval(questions) => {
                let waiting = self.request_approval(call, questions, dialogue.answered()).await;
                waiting.map_or_else(Halt::from, Halt::NeedsApproval)
            }
        }
    }

    /// The answer to a call without output, its code for the audit log, and the effect if it ran.
    async fn answer_halt(&self, halt: Halt) -> (Answer, Option<&'static str>, Option<Effect>) {
        match halt {
            Halt::Failed(failure, ran) => {
                let failure = self.redact_failure(failure, ran).await;
                let code = failure.code.name();
                (Answer::Failure(failure), Some(code), ran)
            }
            Halt::Cancelled(effect) => {
                let failure = Failure::new(Code::OutcomeUnknown, "The call was cancelled.");
                (Answer::Failure(failure.retry(Retry::CheckFirst)), Some("CANCELLED"), Some(effect))
            }
            Halt::NeedsInput(asking) => (Answer::NeedsInput(asking), Some("INPUT_REQUIRED"), None),
            Halt::NeedsApproval(waiting) => {
                (Answer::NeedsApproval(waiting), Some(Code::ApprovalRequired.name()), None)
            }
        }
    }
}
