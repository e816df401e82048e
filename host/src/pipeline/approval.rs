//! Calls that a person must approve. An approval covers one caller, tool and set of arguments,
//! once, and answers only the questions that were shown.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::act::Denial;
use super::admission::Accepted;
use super::approver::{Approver, Reply, answer_record};
use super::context::CallContext;
use super::dialogue::Dialogue;
use super::judge::Mode;
use super::ruling::Question;
use super::{Chain, Host};
use crate::audit::Record;
use crate::capabilities::{Charging, Services};
use crate::config::AGENT_COMPONENT;
use crate::contract::policy::Method;
use crate::contract::{Code, Failure, Retry};
use crate::gateway::Pending;
use crate::identity::Identity;
use crate::state::{Approval, StoreError};
use crate::text;

pub struct Waiting {
    pub approval: Approval,
    /// For a client that cannot ask its user.
    pub failure: Failure,
    /// To repeat the call with.
    pub arguments: Map<String, Value>,
    /// The call was approved, and has since met a question that was not shown.
    pub is_further: bool,
}

fn unavailable(error: StoreError) -> Failure {
    Failure::unavailable(format!("Approvals cannot be kept. {error}"))
}

impl Host {
    pub fn approver(&self) -> Approver<'_> {
        let Services { state, gateways, .. } = &*self.services;
        Approver { state, audit: &self.audit, gateways }
    }

    /// Drops a caller's own request, which its user turned down.
    pub async fn decline(&self, identity: &Identity, id: &str) {
        let mut waiting = self.services.state.approvals.unanswered().await.unwrap_or_default();
        waiting.retain(|approval| approval.id == id && approval.caller == identity.principal);
        if let Some(own) = waiting.first() {
            let _ = self.approver().answer(own, (false, "client")).await;
        }
    }

    /// Records what came of a question that an agent put to its own user, about the call `trace`.
    pub async fn note_answer(
        &self,
        identity: &Identity,
        trace: &str,
        tool: &str,
        reply: Option<Reply>,
    ) {
        let snapshot = self.snapshot();
        let tool = Chain::new(&snapshot, identity, Charging::Waive).for_audit(tool.into()).await;
        let (tool, trace) = (
            format!("{AGENT_COMPONENT}/{tool}"),
            Some(trace).filter(|it| text::is_name(it, 64, false)),
        );
        self.audit.note(&Record { trace, ..answer_record(&identity.principal, &tool, reply) });
    }
}

impl CallContext {
    /// Covers where each gateway's name leads. The order of the arguments does not matter.
    pub fn digest_of_call(&self, Accepted { tool, arguments, .. }: &Accepted) -> String {
        let gateways =
            tool.component.reaches_gateways().then(|| self.host.services.gateways.instances());
        let gateways =
            gateways.into_iter().flatten().flatten().map(|it| (it.name, it.url, it.is_default));
        let (caller, gateways) = (&self.identity.principal, Vec::from_iter(gateways));
        let mut call = json!([caller, tool.name(), tool.component.digest(), gateways, arguments]);
        call.sort_all_objects();
        text::digest(text::json(&call))
    }

    /// Adds this call's approval to its dialogue, and uses it up. `consent` is the id of a request
    /// that the client's user has just accepted.
    pub async fn with_approval(
        &self,
        mut dialogue: Dialogue,
        call: &Accepted<'_>,
        consent: Option<&str>,
    ) -> Result<Dialogue, Failure> {
        self.require_own(&dialogue, call)?;
        if !self.host.services.state.approvals.is_untouched() {
            let redeemed =
                Box::pin(self.redeem_approval(call, consent)).await.map_err(unavailable)?;
            dialogue.approval = redeemed.map(|it| (it.id, it.questions)).or(dialogue.approval);
        }
        self.draft.lock().approval = dialogue.approval.as_ref().map(|(id, _)| id.clone());
        Ok(dialogue)
    }

    async fn redeem_approval(
        &self,
        call: &Accepted<'_>,
        consent: Option<&str>,
    ) -> Result<Option<Approval>, StoreError> {
        let (approver, digest) = (self.host.approver(), self.digest_of_call(call));
        match approver.state.approvals.of_call(&digest).await? {
            None => return Ok(None),
            Some(granted) if granted.granted => {}
            Some(asked) if consent == Some(&asked.id) => {
                _ = approver.answer(&asked, (true, "client")).await?
            }
            Some(asked) => _ = approver.settle(&asked).await?,
        }
        approver.state.approvals.redeem(&digest).await
    }

    /// Keeps a caller from answering its own question at the gateway, or having an agent answer it.
    /// So an agent answers none of Creel's, and any other caller only those about an agent.
    pub async fn objection_to_answer(
        &self,
        instance: &str,
        method: &Method,
        params: &Value,
        text: &str,
    ) -> Option<Denial> {
        if self.mode != Mode::Live {
            return None;
        }
        // The gateway takes any start of an id for the whole, and the command from a chat message.
        let id = match method.name.ends_with("approval.resolve") {
            true => params["id"].as_str().unwrap_or_default().trim().to_lowercase(),
            false => text.to_lowercase().contains("/approve").then(String::new)?,
        };
        let is_barred = |it: &Pending| {
            it.id.contains(&id)
                && (self.identity.principal.agent.is_some() || it.request.agent_id.is_none())
        };
        let pending = async { self.host.services.gateways.link(Some(instance))?.pending().await };
        let failure = match pending.await {
            Ok(pending) if !pending.iter().any(is_barred) => return None,
            Ok(_) => Failure::new(
                Code::PolicyDenied,
                "This could answer a question that Creel has put to a person. Ask the user to answer it.",
            ),
            Err(error) => error.into(),
        };
        Some((failure, "host: approval".into()))
    }

    /// Files a request. A dry run shows the call as it will run, and the questions that it will meet
    /// later, so that the person is asked once.
    pub async fn request_approval(
        self: &Arc<Self>,
        call: Accepted<'_>,
        met: Vec<Question>,
        answered: &[String],
    ) -> Result<Box<Waiting>, Failure> {
        let preview = self.host.begin(Arc::clone(&self.snapshot), &self.identity, Mode::Preview);
        let denied = |failure| {
            let rule = preview.draft.lock().rule.take().unwrap_or_default();
            self.draft.lock().deny((failure, rule))
        };
        let mut foreseen = preview.dry_run(&call).await.map_err(denied)?;
        let unforeseen: Vec<_> =
            met.into_iter().filter(|it| !foreseen.questions.contains(it)).collect();
        foreseen.questions.extend(unforeseen);

        let mut sentences = [vec![Question::reasons(&foreseen.questions)], foreseen.notes].concat();
        let gateways = &self.host.services.gateways;
        let first =
            foreseen.requests.first().and_then(|it| gateways.describe_target(Some(&it.instance)));
        sentences.extend(first.map(|gateway| format!("It goes to {gateway}.")));
        // It is not cut, as what is not shown must not be approved.
        let reason = self.chain().redact(sentences.join(" ")).await?;
        let shown = text::json(foreseen.arguments.as_ref().unwrap_or(&call.arguments));
        let shown = self.chain().redact(shown).await?;

        let mut approval =
            Approval::new(self.identity.principal.clone(), call.tool.name().into(), shown, reason);
        approval.questions.extend(
            answered.iter().cloned().chain(foreseen.questions.into_iter().map(|it| it.digest)),
        );
        approval.trace = Some(self.trace.clone());
        let filed = self.host.approver().request(&self.digest_of_call(&call), approval).await;
        let approval = filed.map_err(unavailable)?;
        self.draft.lock().approval = Some(approval.id.clone());
        let Approval { reason, id, at_gateway, .. } = &approval;
        let also = if at_gateway.is_some() {
            "answer the request that OpenClaw shows, or to "
        } else {
            ""
        };
        let message = format!(
            "{reason} Ask the user to {also}run `creel approve {id}` in a terminal, then repeat this call unchanged."
        );
        let failure = Failure::new(Code::ApprovalRequired, message).retry(Retry::Later);
        Ok(Box::new(Waiting {
            approval,
            failure,
            arguments: call.into_arguments(),
            is_further: !answered.is_empty(),
        }))
    }
}
