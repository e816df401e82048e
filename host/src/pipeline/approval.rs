//! Calls that a person must approve. An approval covers one caller, tool and set of arguments,
//! once, and answers only the questions that were shown.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Host;
use super::call::Accepted;
use super::context::CallContext;
use super::dialogue::Dialogue;
use super::judge::Mode;
use super::ruling::Question;
use crate::audit::{Event, Record, Verdict};
use crate::contract::{Code, Failure, Retry};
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
    /// Drops a caller's own request, which its user turned down.
    pub async fn decline(&self, identity: &Identity, id: &str) {
        let approvals = &self.services.state.approvals;
        let waiting = approvals.waiting().await.unwrap_or_default();
        if let Some(own) = waiting
            .iter()
            .find(|approval| approval.id == id && approval.caller == identity.principal)
        {
            let _ = approvals.decide(id, false).await;
            let record = Record::by(Event::Approval, identity);
            self.audit.note(&Record {
                tool: Some(&own.tool),
                approval: Some(id),
                verdict: Some(Verdict::Deny),
                ..record
            });
        }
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
        let redeemed =
            self.host.services.state.approvals.redeem(|| self.digest_of_call(call), consent);
        if let Some(Approval { id, questions, .. }) = redeemed.await.map_err(unavailable)? {
            dialogue.approval = Some((id, questions));
        }
        self.draft.lock().approval = dialogue.approval.as_ref().map(|(id, _)| id.clone());
        Ok(dialogue)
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
        let filed =
            self.host.services.state.approvals.request(&self.digest_of_call(&call), approval).await;
        let approval = filed.map_err(unavailable)?;
        self.draft.lock().approval = Some(approval.id.clone());
        let Approval { reason, id, .. } = &approval;
        let message = format!(
            "{reason} Ask the user to run `creel approve {id}` in a terminal, then repeat this call unchanged."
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
