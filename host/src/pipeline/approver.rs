//! Takes people's answers to Creel's questions, wherever they give them. The first one counts, and
//! it is recorded, as is the lack of any.

use std::sync::Arc;

use jiff::Timestamp;

use crate::audit::{Audit, Event, Record, Verdict};
use crate::gateway::{Gateways, Link, Pending, Question};
use crate::identity::Principal;
use crate::state::{Approval, State, StoreError, WholeCall};

/// The code in the record of a question that nobody answered.
const UNANSWERED: &str = "UNANSWERED";

/// A person's yes or no, and where it was given.
pub type Reply = (bool, &'static str);

#[derive(Clone, Copy)]
pub struct Approver<'a> {
    pub state: &'a State,
    pub audit: &'a Audit,
    pub gateways: &'a Gateways,
}

/// What the audit log says of an answer, or of the lack of one.
pub fn answer_record<'a>(caller: &'a Principal, tool: &'a str, reply: Option<Reply>) -> Record<'a> {
    let is_granted = reply.is_some_and(|(is_granted, _)| is_granted);
    Record {
        caller: Some(caller),
        tool: Some(tool),
        verdict: Some(if is_granted { Verdict::Allow } else { Verdict::Deny }),
        answered_in: reply.map(|(_, place)| place),
        code: reply.is_none().then_some(UNANSWERED),
        ..Record::new(Event::Approval)
    }
}

impl Approver<'_> {
    fn gateway(self) -> Option<Arc<Link>> {
        self.gateways.link(None).ok().filter(|_| !self.gateways.is_mock())
    }

    /// Files a request, unless the same one waits, and sends it to the gateway too.
    pub(super) async fn request(
        self,
        call_digest: &str,
        approval: Approval,
    ) -> Result<Approval, StoreError> {
        let (mut approval, dropped) = self.state.approvals.request(call_digest, approval).await?;
        dropped.iter().for_each(|it| self.record(it, None));
        let Some(gateway) =
            self.gateway().filter(|_| approval.at_gateway.is_none() && approval.is_open())
        else {
            return Ok(approval);
        };
        let question = Question::new(&approval.tool, &approval.arguments, &approval.reason);
        let lifetime = Timestamp::now().duration_until(approval.expires).unsigned_abs();
        match gateway.ask(&approval.id, &approval.caller, question, lifetime).await {
            Ok(Some(id)) if self.state.approvals.set_at_gateway(&approval.id, &id).await? => {
                approval.at_gateway = Some(id)
            }
            Ok(Some(surplus)) => drop(gateway.answer(&surplus, false).await),
            Ok(None) => tracing::debug!("The gateway has nobody to ask."),
            Err(error) => tracing::debug!("The question did not reach the gateway. {error}"),
        }
        Ok(approval)
    }

    /// Takes up the gateway's answers, and lets go of what has expired. Gives what still waits.
    pub async fn settle_all(self) -> Result<Vec<Approval>, StoreError> {
        let mut waiting = Vec::new();
        for approval in self.state.approvals.unanswered().await? {
            waiting.extend((!self.settle(&approval).await?).then_some(approval));
        }
        Ok(waiting)
    }

    /// Says whether the request is over.
    pub(super) async fn settle(self, approval: &Approval) -> Result<bool, StoreError> {
        let answer = match approval.at_gateway.as_ref().zip(self.gateway()) {
            Some((id, gateway)) => gateway.answer_to(id).await.ok().flatten(),
            None => None,
        };
        let is_over = answer.is_some() || !approval.is_open();
        if is_over {
            self.conclude(approval, answer.map(|it| (it, "gateway"))).await?;
        }
        Ok(is_over)
    }

    /// What waits for a person, oldest first, with the plugin's questions about agents' own tools.
    pub async fn waiting(self) -> Result<Vec<Approval>, StoreError> {
        let mut waiting = self.settle_all().await?;
        if let Some(gateway) = self.gateway() {
            let pending = gateway.pending().await.unwrap_or_default().into_iter();
            for pending in pending.filter(|it| !it.is_from_host()) {
                let (conversation, id) =
                    (&pending.request.session_key, &pending.request.tool_call_id);
                let whole = self
                    .state
                    .whole_calls
                    .get(conversation.as_deref(), id.as_deref().unwrap_or_default())
                    .await;
                waiting.push(as_approval(pending, whole));
            }
        }
        Ok(waiting)
    }

    /// Says whether this answer counts, which it does not after another or after the expiry.
    pub async fn answer(self, approval: &Approval, reply: Reply) -> Result<bool, StoreError> {
        let gateway_took_it = match approval.at_gateway.as_ref().zip(self.gateway()) {
            Some((id, gateway)) => gateway.answer(id, reply.0).await.is_ok(),
            None => false,
        };
        if !gateway_took_it && self.settle(approval).await? {
            return Ok(false);
        }
        Ok(self.conclude(approval, Some(reply)).await? || gateway_took_it)
    }

    async fn conclude(self, approval: &Approval, reply: Option<Reply>) -> Result<bool, StoreError> {
        let grants = reply.is_some_and(|(is_granted, _)| is_granted) && approval.is_grantable();
        let is_first = self.state.approvals.decide(&approval.id, grants).await?;
        if is_first {
            self.record(approval, reply);
        }
        Ok(is_first)
    }

    fn record(self, Approval { id, caller, tool, trace, .. }: &Approval, reply: Option<Reply>) {
        let record = answer_record(caller, tool, reply);
        self.audit.note(&Record { approval: Some(id), trace: trace.as_deref(), ..record });
    }
}

/// The plugin itself has the answer to such a question recorded.
fn as_approval(
    Pending { id, expires_at_ms, request }: Pending,
    whole: Option<WholeCall>,
) -> Approval {
    let (reason, call) = request.description.split_once('\n').unwrap_or(("", &request.description));
    let arguments = call.strip_prefix(&request.title).unwrap_or(call).trim().into();
    let (arguments, reason) =
        whole.map_or((arguments, reason.into()), |it| (it.arguments, it.reason));
    let caller = Principal {
        agent: request.agent_id,
        conversation: request.session_key,
        ..Principal::default()
    };
    Approval {
        expires: Timestamp::from_millisecond(expires_at_ms).unwrap_or_default(),
        at_gateway: Some(id.clone()),
        id,
        ..Approval::new(caller, format!("agent/{}", request.title), arguments, reason)
    }
}
