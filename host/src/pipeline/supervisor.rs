//! Answers the capabilities while a tool runs.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::mpsc;

use super::call::{CallContext, Progress};
use super::chain::Question;
use super::dialogue::Dialogue;
use super::draft::{MAX_ENTRIES, remember};
use crate::capabilities::Supervisor;
use crate::contract::elicitation::{self, Answer};
use crate::contract::policy::{Call, Method};
use crate::contract::{Code, Failure};
use crate::gateway::MethodTraits;
use crate::runtime::{Catalog, Tool};
use crate::text;

const MAX_PROGRESS_MESSAGE_LEN: usize = 8 << 10;

pub(super) struct Supervision {
    pub context: Arc<CallContext>,
    pub call: Call,
    pub dialogue: Dialogue,
    pub progress: Option<mpsc::Sender<Progress>>,
}

/// A method as the policies see it when `tool` sends it.
pub(super) fn describe_method(
    catalog: &Catalog,
    tool: &Tool,
    name: &str,
    traits: MethodTraits,
) -> Method {
    let stands_for_it =
        |other: &&Tool| other.declared().conduct.methods.iter().any(|method| method == name);
    let wrappers = if tool.is_passthrough() {
        catalog.all().filter(stands_for_it).map(Tool::subject).collect()
    } else {
        Vec::new()
    };
    Method {
        name: name.into(),
        effect: traits.effect,
        overwrites: traits.overwrites,
        reveals_secret: traits.reveals_secret,
        wrappers,
    }
}

#[async_trait]
impl Supervisor for Supervision {
    async fn clear_request(
        &self,
        instance: &str,
        name: &str,
        traits: MethodTraits,
        params: Value,
    ) -> Result<Value, Failure> {
        let Self { context, call, .. } = self;
        let catalog = context.snapshot.catalog().await;
        let tool = catalog.get(&call.tool.name).expect("a set's catalog never changes");
        let method = describe_method(catalog, tool, name, traits);
        let question = Question { call, tool: Some(tool), request: Some((instance, &method)) };
        let text = text::json(&params);
        let mut ruling = context.chain().decide(question, &text).await;
        context.shadow(question, &text, &ruling).await;
        let recorded_name = if traits.known {
            name.to_owned()
        } else {
            context.chain().for_audit(name.into()).await
        };

        let mut draft = context.draft.lock();
        let is_new = draft.methods.iter().all(|sent| sent.name != name);
        // An approved call starts again from the top, which must not repeat a write.
        if ruling.ask.is_some() && draft.has_changed_anything() {
            let message = format!(
                "`{name}` needs approval, which cannot be asked for once the tool has changed something. Send it on its own."
            );
            ruling.denial.get_or_insert(Failure::new(Code::PolicyDenied, message));
        }
        draft.absorb(&mut ruling);
        if ruling.denial.is_none() && draft.ask.is_none() {
            draft.ask = ruling.ask;
        }
        let waiting =
            || draft.ask.clone().map(|reason| Failure::new(Code::ApprovalRequired, reason));
        let too_many = || {
            Failure::new(
                Code::LimitExceeded,
                format!("One call may send at most {MAX_ENTRIES} different methods."),
            )
        };
        if let Some(failure) = ruling
            .denial
            .or_else(waiting)
            .or_else(|| (is_new && draft.methods.len() >= MAX_ENTRIES).then(too_many))
        {
            remember(&mut draft.refused, format!("gateway method {recorded_name}"));
            context.refund(&ruling.refundable);
            return Err(failure);
        }
        remember(&mut draft.instances, instance.into());
        if is_new {
            draft.method_names.push(recorded_name);
            draft.methods.push(method);
        }
        Ok(ruling.rewritten.map_or(params, |(rewritten, _)| rewritten))
    }

    fn clear_change(&self) -> Result<(), Failure> {
        let mut draft = self.context.draft.lock();
        if let Some(reason) = &draft.ask {
            return Err(Failure::new(Code::ApprovalRequired, reason));
        }
        draft.changed = true;
        Ok(())
    }

    async fn redact(&self, text: String) -> Result<String, Failure> {
        self.context.chain().redact(text).await
    }

    async fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let Some(client) = &self.progress else { return };
        let message = match message {
            Some(message) => self
                .redact(message)
                .await
                .ok()
                .map(|message| text::shorten(message, MAX_PROGRESS_MESSAGE_LEN)),
            None => None,
        };
        let _ = client.send(Progress { done, total, message }).await;
    }

    async fn ask(
        &self,
        questions: Vec<elicitation::Question>,
    ) -> Result<Option<Vec<Answer>>, Failure> {
        self.context.consult(&self.dialogue, questions).await
    }

    fn refused(&self, capability: &str) {
        remember(&mut self.context.draft.lock().refused, capability.into());
    }
}
