//! Runs what has a permit. No other module calls a tool or a hook.

use std::pin::pin;
use std::sync::Arc;

use super::context::CallContext;
use super::dialogue::Form;
use super::judge::{JudgeContext, Permit, Refusal};
use super::origin::{Origin, check_structure};
use super::ruling::Question;
use super::supervisor::{Client, Report, Supervision};
use crate::audit::Verdict;
use crate::capabilities::LogsAndCharges;
use crate::contract::{Code, Effect, Failure, Output, Retry};
use crate::runtime::{Component, Fault, Hook, Tool};

/// Why a tool gave no output.
pub enum Stop {
    /// It was turned away, and did nothing.
    Refused(Failure),
    Failed(Failure),
    NeedsApproval(Vec<Question>),
    NeedsInput(Vec<Form>),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Denied(failure) => Self::Refused(failure),
            Refusal::Asked(questions) => Self::NeedsApproval(questions),
        }
    }
}

impl Stop {
    /// For a caller that has no user to ask.
    pub fn into_failure(self) -> Failure {
        match self {
            Self::Refused(failure) | Self::Failed(failure) => failure,
            Self::NeedsApproval(questions) => Question::failure(&questions),
            Self::NeedsInput(_) => Failure::new(Code::Unavailable, "The user cannot be asked."),
        }
    }
}

impl CallContext {
    /// A tool that did nothing gets its quota back.
    pub async fn run_tool(
        self: &Arc<Self>,
        permit: Permit,
        tool: &Tool,
        client: Client,
    ) -> Result<(Output, Origin), Stop> {
        let (result, report) = self.supervise_tool(permit, tool, client).await;
        let was_turned_away = result.as_ref().is_err_and(|failure| report.shows_refusal(failure));
        let Report { origin, forms, questions, refundable, .. } = report;
        let stop = match result {
            _ if !forms.is_empty() => Stop::NeedsInput(forms),
            _ if !questions.is_empty() => Stop::NeedsApproval(questions),
            Err(failure) if was_turned_away => Stop::Refused(failure),
            Err(failure) => {
                Box::pin(self.show_failure(origin, &failure)).await;
                return Err(Stop::Failed(failure));
            }
            Ok(output) => return Ok((output, origin)),
        };
        self.refund(&refundable).await;
        Err(stop)
    }

    pub async fn supervise_tool(
        self: &Arc<Self>,
        permit: Permit,
        tool: &Tool,
        client: Client,
    ) -> (Result<Output, Failure>, Report) {
        let (supervision, arguments) = Supervision::begin(self, permit, client);
        let (permissions, mut left_behind) =
            (supervision.permissions(tool.effect()), LogsAndCharges::default());
        // Pinned in place, as each wrapper would otherwise hold and copy all of it.
        let result = supervision
            .limit_dry_run(pin!(self.snapshot.call_tool(
                tool,
                &self.identity,
                &arguments,
                permissions,
                &mut left_behind,
            )))
            .await;
        self.chain().log(&tool.component, left_behind.log).await;
        let check = |result: Result<Output, Failure>| match &result {
            Ok(output) => {
                check_structure(output, tool.declared().output_schema.is_some()).map(|()| result)
            }
            Err(_) => Ok(result),
        };
        let result = result.and_then(check).unwrap_or_else(|fault| Err(cut_off(tool, &fault)));
        if let (Err(failure), true) = (&result, tool.component.is_development_build) {
            let line = format!("`{}` failed. {}", tool.name(), failure.render());
            Box::pin(self.chain().log(&tool.component, line)).await;
        }
        let mut report = supervision.report();
        // A pack may hold a caller to its scope by what only it knows.
        if let Err(failure) = &result
            && matches!(failure.code, Code::DeviceOutOfScope | Code::PolicyDenied)
            && report.shows_refusal(failure)
            && report.denial.is_none()
        {
            self.draft.lock().add_verdict(Verdict::Deny, Some(&tool.component.name));
            report.denial = Some(failure.clone());
        }
        (result, report)
    }

    pub async fn run_hook(
        self: &Arc<Self>,
        permit: Permit,
        memory: &Arc<Component>,
        hook: Hook,
        text: &str,
    ) -> Result<(Option<String>, Origin), Failure> {
        let (supervision, _) = Supervision::begin(self, permit, Client::default());
        let (permissions, mut left_behind) =
            (supervision.permissions(hook.effect()), LogsAndCharges::default());
        let answer = self
            .snapshot
            .call_hook(memory, &self.identity, hook, text, permissions, &mut left_behind)
            .await;
        self.chain().log(memory, left_behind.log).await;
        Ok((answer.map_err(|fault| failure_of(memory, &fault))??, supervision.report().origin))
    }
}

fn failure_of(component: &Component, fault: &Fault) -> Failure {
    let kind = if component.server().is_some() { "server" } else { "component" };
    Failure::new(fault.code(), format!("The {kind} `{}` {fault}.", component.name))
}

fn cut_off(tool: &Tool, fault: &Fault) -> Failure {
    let failure = failure_of(&tool.component, fault);
    if tool.effect() == Effect::Read || matches!(fault, Fault::Load(_) | Fault::Config(_)) {
        return failure;
    }
    let message = failure.message + " It was cut off midway, and may have made its change.";
    Failure::new(Code::OutcomeUnknown, message).retry(Retry::CheckFirst)
}
