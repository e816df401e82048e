//! The eight steps of a call.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::approval::Waiting;
use super::chain::{Chain, Question, Ruling};
use super::dialogue::{Asking, Dialogue};
use super::draft::{self, AuditDraft};
use super::held::Held;
use super::supervisor::Supervision;
use super::{Host, admission, arguments, metrics, release};
use crate::audit::{Event, Record, Traceparent, Verdict};
use crate::capabilities::{CallPermissions, Charging, LogsAndCharges};
use crate::contract::policy::Call;
use crate::contract::{Code, Effect, Failure, Output, Retry};
use crate::identity::Identity;
use crate::runtime::{Fault, Snapshot, Tool};
use crate::state::{Charge, StoreError};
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

pub struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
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
    Failed(Failure),
    Ask(Box<Waiting>),
    Input(Box<Asking>),
    Cancelled,
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// One call on its way through the host.
pub(super) struct CallContext {
    pub host: Arc<Host>,
    pub snapshot: Arc<Snapshot>,
    pub identity: Arc<Identity>,
    pub trace: String,
    pub draft: Mutex<AuditDraft>,
    began: Instant,
    _in_flight: TaskTrackerToken,
}

impl Host {
    pub async fn call(self: &Arc<Self>, identity: &Arc<Identity>, request: ToolCall) -> Answer {
        let context = self.begin(identity);
        let mut ran = None;
        let (answer, code) = match context.steps(request, &mut ran).await {
            Ok(output) => (Answer::Output(output), None),
            Err(halt) => Box::pin(context.answer_halt(halt, ran)).await,
        };
        if ran.is_none() {
            context.refund_call().await;
        }
        // 8. No record, no answer.
        match context.record(Event::Call, code).await {
            Ok(()) => answer,
            Err(failure) => Answer::Failure(release::say_if_ran(failure, ran)),
        }
    }

    pub(super) fn begin(self: &Arc<Self>, identity: &Arc<Identity>) -> Arc<CallContext> {
        self.begin_on(self.snapshot(), identity)
    }

    pub(super) fn begin_on(
        self: &Arc<Self>,
        snapshot: Arc<Snapshot>,
        identity: &Arc<Identity>,
    ) -> Arc<CallContext> {
        let number = self.calls_begun.fetch_add(1, Ordering::Relaxed) + 1;
        Arc::new(CallContext {
            host: Arc::clone(self),
            snapshot,
            identity: Arc::clone(identity),
            trace: format!("{}-{number}", self.audit.series),
            draft: AuditDraft { mock: self.services.gateways.is_mock(), ..AuditDraft::default() }
                .into(),
            began: Instant::now(),
            _in_flight: self.in_flight.token(),
        })
    }
}

fn audit_unavailable(error: &StoreError) -> Failure {
    Failure::new(
        Code::AuditUnavailable,
        format!("Nothing passes unrecorded, and the audit log cannot be written. {error}"),
    )
    .retry(Retry::Later)
}

impl CallContext {
    pub fn chain(&self) -> Chain<'_> {
        Chain::new(&self.snapshot, &self.identity, Charging::Spend)
    }

    /// `ran` gets the tool's effect once the tool has been started.
    async fn steps(
        self: &Arc<Self>,
        request: ToolCall,
        ran: &mut Option<Effect>,
    ) -> Result<Output, Halt> {
        let ToolCall {
            tool: name,
            mut arguments,
            consent,
            dialogue,
            progress,
            cancelled,
            traceparent,
        } = request;
        if traceparent.is_some() {
            self.draft.lock().traceparent = traceparent;
        }
        let view = arguments::take_view(&mut arguments);
        let mut arguments = Value::Object(arguments);

        // 1 to 3. The caller, the tool and the arguments.
        let tool = self.accept(&name, &mut arguments).await?;
        let text = text::json(&arguments);
        let held = self.host.held.find(view.as_ref(), &self.identity, tool)?;

        // 4. The policy, before.
        let approval = match self.resume(&dialogue, tool, &arguments)? {
            None => self.redeem_approval(tool, &arguments, consent.as_deref()).await?,
            carried => carried,
        };
        let call =
            Call { id: self.trace.clone(), tool: tool.subject(), approved: approval.is_some() };
        let question = Question { call: &call, tool: Some(tool), request: None };
        let mut ruling = match held {
            None => self.judge(question, &arguments, &text).await,
            Some(_) => Box::pin(self.judge_page(question, &text)).await,
        };
        {
            let mut draft = self.draft.lock();
            draft.absorb(&mut ruling);
            (draft.approval, draft.refundable) = (approval, ruling.refundable);
        }
        let (rewritten, rewritten_text) = ruling.rewritten.unzip();
        let text = rewritten_text.unwrap_or(text);
        self.note_arguments(tool, rewritten.as_ref().unwrap_or(&arguments), &text).await;
        if let Some(failure) = ruling.denial {
            return Err(failure.into());
        }
        if let Some(reason) = ruling.ask {
            return Err(Halt::Ask(Box::pin(self.ask(tool, arguments, view, text, reason)).await?));
        }
        if let Some(held) = held {
            return Ok(Box::pin(self.present_again(&held, view)).await?);
        }

        // 5. The intent.
        if tool.effect() != Effect::Read {
            Box::pin(self.record_intent()).await?;
        }

        // 6. The tool.
        *ran = Some(tool.effect());
        let supervision =
            Arc::new(Supervision { context: Arc::clone(self), call, dialogue, progress });
        let result = cancelled
            .run_until_cancelled(self.run(tool, &text, &supervision))
            .await
            .ok_or(Halt::Cancelled)?;
        let (asked, forms) = {
            let mut draft = self.draft.lock();
            (draft.ask.take(), std::mem::take(&mut draft.forms))
        };
        if !forms.is_empty() {
            *ran = None;
            let dialogue = supervision.dialogue.clone();
            return Err(Halt::Input(self.suspend(dialogue, forms, tool, arguments, view)));
        }
        if let Some(reason) = asked {
            *ran = None;
            return Err(Halt::Ask(Box::pin(self.ask(tool, arguments, view, text, reason)).await?));
        }
        if result.as_ref().is_err_and(|failure| self.draft.lock().shows_refusal(failure)) {
            *ran = None;
        }
        let output = result?;

        // 7. The policy, after.
        let released = match tool.offer() {
            None => self.release(&supervision.call, view, output).await,
            Some(_) => Box::pin(self.release_whole(&supervision.call, output)).await,
        };
        Ok(released.map_err(|failure| failure.after_running(tool.effect()))?)
    }

    async fn accept(&self, name: &str, arguments: &mut Value) -> Result<&Tool, Failure> {
        let catalog = self.snapshot.catalog().await;
        // A name that is no tool's is the caller's own text.
        let recorded_name = match catalog.get(&text::served_name(name)) {
            Some(tool) => tool.name().to_owned(),
            None => self.chain().for_audit(name.into()).await,
        };
        self.draft.lock().tool.clone_from(&recorded_name);
        let mut denial = match self
            .host
            .screen(&self.snapshot, catalog, &self.identity, name, arguments)
            .await
        {
            Ok(tool) => return Ok(tool),
            Err(denial) => denial,
        };
        // It counts against the caller's quota, unless the caller is not who it was.
        if denial.1 != admission::CALLER_RULE {
            denial = Box::pin(self.chain().refused(&recorded_name)).await.unwrap_or(denial);
        }
        Err(self.draft.lock().deny(denial))
    }

    async fn note_arguments(&self, tool: &Tool, arguments: &Value, text: &str) {
        let scoped = self.json_for_audit(draft::scoped_values(tool, arguments)).await;
        self.note_whole_arguments(text).await;
        let mut draft = self.draft.lock();
        if let Some(recorded) = &mut draft.arguments {
            draft::withhold_stored_values(tool, arguments, recorded);
        }
        (draft.scoped, draft.component_digest) = (scoped, Some(tool.component.digest().into()));
    }

    pub(super) async fn note_whole_arguments(&self, text: &str) {
        let whole =
            self.json_for_audit(self.snapshot.config.audit.arguments.then(|| text.into())).await;
        let mut draft = self.draft.lock();
        (draft.arguments, draft.arguments_digest) = (whole, Some(draft::digest_of(text.into())));
    }

    async fn json_for_audit(&self, json: Option<String>) -> Option<Value> {
        Some(self.chain().json_for_audit(json?).await)
    }

    pub(super) async fn record(
        &self,
        event: Event,
        code: Option<&'static str>,
    ) -> Result<(), Failure> {
        let written = {
            let draft = self.draft.lock();
            let record =
                draft.record(event, &self.trace, &self.identity, &self.snapshot.policy_digest);
            let micros = Some(self.began.elapsed().as_micros());
            self.host.audit.write(&Record { code, micros, ..record })
        };
        let written = written.await.map_err(|error| audit_unavailable(&error));
        if let (Some(metrics), Event::Call) = (self.host.metrics.get(), event) {
            let draft = self.draft.lock();
            let tool = self.snapshot.settled_catalog().and_then(|catalog| catalog.get(&draft.tool));
            metrics.count_call(
                tool.map_or(metrics::OTHER, Tool::name),
                draft.verdict.unwrap_or(Verdict::Deny),
                written.as_ref().map_or_else(|failure| Some(failure.code.name()), |()| code),
                self.began.elapsed(),
            );
        }
        written
    }

    pub(super) async fn record_intent(&self) -> Result<(), Failure> {
        let synced = self.host.audit.write_synced(&self.draft.lock().record(
            Event::Intent,
            &self.trace,
            &self.identity,
            &self.snapshot.policy_digest,
        ));
        synced.await.map_err(|error| audit_unavailable(&error))
    }

    pub(super) async fn run(
        &self,
        tool: &Tool,
        arguments: &String,
        supervision: &Arc<Supervision>,
    ) -> Result<Output, Failure> {
        let permissions = CallPermissions {
            effect: tool.effect(),
            supervisor: Some(Arc::clone(supervision) as _),
            charging: None,
        };
        let mut left_behind = LogsAndCharges::default();
        let result = self
            .snapshot
            .call_tool(tool, &self.identity, arguments, permissions, &mut left_behind)
            .await;
        self.chain().log(&tool.component, left_behind.log).await;
        let fail = |fault: Fault| {
            let message = format!("The component `{}` {fault}.", tool.component.name);
            if tool.effect() == Effect::Read || matches!(fault, Fault::Load(_) | Fault::Config(_)) {
                return Failure::new(fault.code(), message);
            }
            Failure::new(
                Code::OutcomeUnknown,
                message + " It was cut off midway, and may have made its change.",
            )
            .retry(Retry::CheckFirst)
        };
        let output = result.map_err(fail)??;
        release::check_structure(&output, tool.declared().output_schema.is_some()).map_err(fail)?;
        Ok(output)
    }

    /// Gives back quota that was taken for something that did not happen.
    pub fn refund(&self, charges: &[Charge]) -> Option<JoinHandle<()>> {
        self.host.services.state.refund(charges)
    }

    /// The same for the whole call, in time for the caller's next.
    pub(super) async fn refund_call(&self) {
        let refunding = self.refund(&self.draft.lock().refundable);
        if let Some(refunding) = refunding {
            let _ = refunding.await;
        }
    }

    async fn judge(
        self: &Arc<Self>,
        question: Question<'_>,
        arguments: &Value,
        text: &String,
    ) -> Ruling {
        let mut ruling = self.chain().decide(question, text).await;
        self.shadow(question, text, &ruling).await;
        // The approval will cover the call's gateway request too, so its reason is given now.
        if let (Some(_), Some(tool)) = (&ruling.ask, question.tool) {
            let foreseen = self.chain().foresee_request(
                self.snapshot.catalog().await,
                question.call,
                tool,
                arguments,
            );
            if let Some(reason) = Box::pin(foreseen).await.and_then(|request| request.ask) {
                ruling.ask_also(reason);
            }
        }
        ruling
    }

    /// A further page runs nothing. It counts as a call, but needs no approval and no tool's quota.
    async fn judge_page(&self, question: Question<'_>, arguments: &String) -> Ruling {
        let mut ruling = self.chain().charging(Charging::Waive).decide(question, arguments).await;
        if let Some((failure, rule)) = self.chain().refused(&question.call.tool.name).await {
            (ruling.denial, ruling.rule) = (Some(failure), Some(rule));
        }
        Ruling { ask: None, ..ruling }
    }

    async fn present_again(&self, held: &Held, view: Option<Value>) -> Result<Output, Failure> {
        self.draft.lock().methods.clone_from(&held.methods);
        self.release(&held.call, view, held.output.clone()).await
    }
}
