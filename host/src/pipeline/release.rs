//! Makes outputs and failures fit to leave the host.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::call::{Answer, CallContext, Halt};
use super::draft::{MAX_ENTRIES, remember};
use super::held::Held;
use crate::audit::Event;
use crate::contract::policy::{Call, Outcome};
use crate::contract::{Code, Content, Effect, Failure, Output, Retry};
use crate::runtime::Fault;
use crate::{secrets, text};

/// A failure's message is cut to this, after redaction.
const MAX_MESSAGE_LEN: usize = 8 << 10;

/// Clients refuse a result whose structured content is malformed, or missing though declared.
pub fn check_structure(output: &Output, required: bool) -> Result<(), Fault> {
    let is_object = |json: &str| {
        json.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(json).is_ok()
    };
    match &output.structured {
        Some(json) if !is_object(json) => {
            Err(Fault::Nonsense("its structured content is not a JSON object".into()))
        }
        None if required => Err(Fault::Nonsense("its structured content is missing".into())),
        _ => Ok(()),
    }
}

pub fn say_if_ran(failure: Failure, ran: Option<Effect>) -> Failure {
    match ran {
        Some(effect) => failure.after_running(effect),
        None => failure,
    }
}

impl CallContext {
    /// The revised output, with a last block that says what was changed.
    pub(super) async fn release(
        &self,
        call: &Call,
        view: Option<Value>,
        output: Output,
    ) -> Result<Output, Failure> {
        let (mut output, notes) = self.revise(call, view, output).await?;
        if !notes.is_empty() {
            output.content.push(Content::Text(notes));
        }
        Ok(output)
    }

    /// The same for a prompt, a resource or a completion, which have no place for a note, and no
    /// way to ask for the rest after a cut.
    pub(super) async fn release_whole(
        &self,
        call: &Call,
        mut output: Output,
    ) -> Result<Output, Failure> {
        // The host's own record of who speaks each block, which holds while the blocks are the same.
        let (speakers, blocks) = (output.structured.take(), output.content.len());
        let (mut output, _) = self.revise(call, None, output).await?;
        if self.draft.lock().cut {
            let message = "It is larger than the policy lets out at once. The operator can raise `max-result` in the profile's policy.";
            return Err(Failure::new(Code::LimitExceeded, message));
        }
        output.structured = speakers.filter(|_| output.content.len() == blocks);
        Ok(output)
    }

    /// Masks the host's credentials and has the policies review the rest. Gives their notes too.
    pub(super) async fn revise(
        &self,
        call: &Call,
        view: Option<Value>,
        mut output: Output,
    ) -> Result<(Output, String), Failure> {
        if secrets::mask_output(&mut output) {
            let mut draft = self.draft.lock();
            draft.changed_by.push("credential".into());
            draft.notes.push("A credential of Creel's own was masked.".into());
        }
        let methods = std::mem::take(&mut self.draft.lock().methods);
        let outcome = Outcome { methods, view: view.as_ref().map(text::json) };
        let reviewed = self.chain().review(call, &outcome, &output).await;
        let revision = reviewed.map_err(|denial| self.draft.lock().deny(denial))?;

        let mut notes = self.draft.lock().notes.join(" ");
        if !notes.is_empty() {
            notes = Box::pin(self.chain().redact(notes)).await?;
        }
        if let Some(revision) = revision {
            let original = std::mem::replace(&mut output, revision.output);
            if revision.cut {
                self.draft.lock().cut = true;
                self.host.held.keep(Held::new(
                    &self.identity,
                    call.clone(),
                    outcome.methods,
                    original,
                ));
            }
            notes = format!("{notes} {}", secrets::mask(&revision.note));
            for rule in revision.rules {
                remember(&mut self.draft.lock().changed_by, text::shorten(rule, 128));
            }
            for field in revision.removed.into_iter().take(MAX_ENTRIES) {
                let field = self.chain().for_audit(field).await;
                remember(&mut self.draft.lock().removed, field);
            }
            // A policy that decodes text on its way may have laid a credential bare.
            secrets::mask_output(&mut output);
        }
        Ok((output, notes.trim().into()))
    }

    /// Ends a passage that is not a call of Creel's own tools. No record, no answer.
    pub(super) async fn conclude<T>(
        &self,
        event: Event,
        result: Result<T, Failure>,
    ) -> Result<T, Failure> {
        let result = match result {
            Ok(answer) => Ok(answer),
            Err(failure) => Err(self.redact_failure(failure, None).await),
        };
        self.record(event, result.as_ref().err().map(|failure| failure.code.name())).await?;
        result
    }

    /// The answer to a call without output, and its code for the audit log.
    pub(super) async fn answer_halt(
        &self,
        halt: Halt,
        ran: Option<Effect>,
    ) -> (Answer, Option<&'static str>) {
        let failure = match halt {
            Halt::Failed(failure) => failure,
            Halt::Cancelled => {
                let failure = Failure::new(Code::OutcomeUnknown, "The call was cancelled.")
                    .retry(Retry::CheckFirst);
                return (Answer::Failure(failure), Some("CANCELLED"));
            }
            Halt::Input(asking) => return (Answer::NeedsInput(asking), Some("INPUT_REQUIRED")),
            Halt::Ask(waiting) => {
                return (Answer::NeedsApproval(waiting), Some(Code::ApprovalRequired.name()));
            }
        };
        let failure = self.redact_failure(failure, ran).await;
        let code = failure.code.name();
        (Answer::Failure(failure), Some(code))
    }

    async fn redact_failure(&self, mut failure: Failure, ran: Option<Effect>) -> Failure {
        match self.chain().redact(std::mem::take(&mut failure.message)).await {
            Ok(message) => failure.message = text::shorten(message, MAX_MESSAGE_LEN),
            Err(unavailable) => failure = say_if_ran(unavailable, ran),
        }
        failure
    }
}
