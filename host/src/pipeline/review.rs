//! Makes outputs and failures fit to leave the host.

use serde_json::Value;

use super::context::CallContext;
use super::draft::{MAX_ENTRIES, remember};
use super::held::Held;
use super::origin::Origin;
use crate::contract::{Code, Content, Effect, Failure, Output};
use crate::runtime::Tool;
use crate::{secrets, text};

/// A failure's message is cut to this, after redaction.
const MAX_MESSAGE_LEN: usize = 8 << 10;

pub struct Revised {
    pub output: Output,
    /// What was changed, in the arguments and in the output.
    pub notes: String,
    pub is_cut: bool,
}

pub fn say_if_ran(failure: Failure, ran: Option<Effect>) -> Failure {
    match ran {
        Some(effect) => failure.after_running(effect),
        None => failure,
    }
}

impl CallContext {
    /// The revised output of a tool, with a last block that says what was changed.
    pub async fn review_output(
        &self,
        tool: &Tool,
        origin: Origin,
        view: Option<Value>,
        output: Output,
    ) -> Result<Output, Failure> {
        if tool.offer().is_some() {
            return Box::pin(self.review_whole(origin, output)).await;
        }
        let Revised { mut output, notes, .. } = self.revise(origin, view, output).await?;
        output.content.extend((!notes.is_empty()).then_some(Content::Text(notes)));
        Ok(output)
    }

    /// A prompt, a resource, a skill or a completion has no place for a note, and no way to ask for
    /// the rest after a cut.
    async fn review_whole(&self, origin: Origin, mut output: Output) -> Result<Output, Failure> {
        // The host's own record of who speaks each block, which holds while the blocks are the same.
        let (speakers, blocks) = (output.structured.take(), output.content.len());
        let Revised { mut output, is_cut, .. } = self.revise(origin, None, output).await?;
        if is_cut {
            let message = "It is larger than the policy lets out at once. The operator can raise `max-result` in the profile's policy.";
            return Err(Failure::new(Code::LimitExceeded, message));
        }
        output.structured = speakers.filter(|_| output.content.len() == blocks);
        Ok(output)
    }

    /// Masks the host's credentials and has the policies review the rest.
    pub async fn revise(
        &self,
        mut origin: Origin,
        view: Option<Value>,
        mut output: Output,
    ) -> Result<Revised, Failure> {
        let mut notes = std::mem::take(&mut origin.notes);
        if secrets::mask_output(&mut output) {
            self.draft.lock().changed_by.push("credential".into());
            notes.push("A credential of Creel's own was masked.".into());
        }
        if self.snapshot.config.policy.shadow.is_some() {
            Box::pin(self.show_to_shadow(&origin, &output)).await;
        }
        let reviewed = self.chain().review(&origin, view.as_ref(), &output).await;
        let revision = reviewed.map_err(|denial| self.draft.lock().deny(denial))?;

        let mut notes = notes.join(" ");
        if !notes.is_empty() {
            notes = Box::pin(self.chain().redact(notes)).await?;
        }
        let Some(mut revision) = revision else {
            return Ok(Revised { output, notes, is_cut: false });
        };
        if revision.cut {
            self.host.held.keep(Held::new(&self.identity, origin, output));
        }
        for rule in revision.rules {
            remember(&mut self.draft.lock().changed_by, text::shorten(rule, 128));
        }
        for field in revision.removed.into_iter().take(MAX_ENTRIES) {
            let field = self.chain().for_audit(field).await;
            remember(&mut self.draft.lock().removed, field);
        }
        // A policy that decodes text on its way may have laid a credential bare.
        secrets::mask_output(&mut revision.output);
        let notes = format!("{notes} {}", secrets::mask(&revision.note)).trim().into();
        Ok(Revised { output: revision.output, notes, is_cut: revision.cut })
    }

    /// An error can hold a stranger's words too, so policies that follow a conversation are shown it.
    pub async fn show_failure(&self, mut origin: Origin, failure: &Failure) {
        let Some(thread) = &self.identity.thread else { return };
        origin.facts = origin.facts.map(|facts| facts.failed());
        let output =
            Output { content: vec![Content::Text(failure.message.clone())], structured: None };
        self.show_to_shadow(&origin, &output).await;
        let reviewed = self.chain().review(&origin, None, &output).await;
        if reviewed.is_err_and(|(failure, _)| failure.code == Code::PolicyUnavailable) {
            let _ = self.host.services.state.thread(thread).lose().await;
        }
    }

    pub async fn redact_failure(&self, mut failure: Failure, ran: Option<Effect>) -> Failure {
        match self.chain().redact(std::mem::take(&mut failure.message)).await {
            Ok(message) => failure.message = text::shorten(message, MAX_MESSAGE_LEN),
            Err(unavailable) => failure = say_if_ran(unavailable, ran),
        }
        failure
    }
}
