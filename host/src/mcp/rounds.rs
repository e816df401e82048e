//! Takes a call through its rounds of questions. In the stateless era the client repeats the call
//! with the answers; in the earlier ones the server asks, and repeats it itself.

use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{
    ElicitRequest, ElicitRequestParams, InputRequest, InputRequiredResult, InputResponses,
    JsonObject, ProtocolVersion,
};
use rmcp::service::{RequestContext, RoleServer};
use serde_json::{Value, json};

use super::approval::{self, Reply};
use super::outlet::Outlet;
use super::seal::{self, ANSWER_TIMEOUT};
use super::server::{Attempt, Server};
use crate::contract::{Failure, Output};
use crate::identity::Identity;
use crate::pipeline::{APPROVAL_KEY, Answer, Asking, Dialogue, Form, Waiting, misasked};
use crate::state::State;

/// A request that may be a repeat.
pub struct Round<'a> {
    pub identity: &'a Arc<Identity>,
    pub tool: &'a str,
    pub arguments: JsonObject,
    pub responses: Option<InputResponses>,
    pub state: Option<String>,
}

pub enum Ending {
    Output(Output),
    Failure(Failure),
    /// The client will repeat the call with the replies.
    Later(Box<InputRequiredResult>),
}

enum Next {
    Again(Attempt),
    End(Ending),
}

impl Server {
    pub(super) async fn call_with_questions(
        &self,
        round: Round<'_>,
        context: &RequestContext<RoleServer>,
    ) -> Result<Ending, ErrorData> {
        let (identity, tool) = (round.identity, round.tool);
        let mut attempt = self.first_attempt(round).await?;
        let state = &self.host.services.state;
        loop {
            let was_approved = attempt.approval.is_some();
            let earlier = attempt.dialogue.has_begun().then(|| attempt.dialogue.clone());
            let next = match self.call(identity, tool, attempt, context).await {
                Answer::Output(output) => return Ok(Ending::Output(output)),
                Answer::Failure(failure) => return Ok(Ending::Failure(failure)),
                Answer::NeedsApproval(waiting)
                    if (was_approved && !waiting.is_further) || !self.may_approve(identity) =>
                {
                    return Ok(Ending::Failure(waiting.failure));
                }
                Answer::NeedsApproval(waiting) => {
                    Box::pin(seek_approval(state, *waiting, earlier, identity, context)).await
                }
                Answer::NeedsInput(asking) => {
                    Box::pin(seek_input(state, *asking, identity, context)).await
                }
            };
            match next {
                Next::Again(again) => attempt = again,
                Next::End(ending) => return Ok(ending),
            }
        }
    }

    fn may_approve(&self, identity: &Identity) -> bool {
        let snapshot = self.host.snapshot();
        let profile = snapshot.config.profiles.get(&identity.principal.profile);
        profile.is_some_and(|profile| profile.elicitation != Some(false))
    }

    /// The state of a request for approval is its id, then a space and any sealed dialogue.
    async fn first_attempt(&self, round: Round<'_>) -> Result<Attempt, ErrorData> {
        let Round { identity, arguments, responses, state, .. } = round;
        let mut responses = responses.unwrap_or_default();
        let (approval, sealed) = match (responses.remove(APPROVAL_KEY), state.as_deref()) {
            (Some(reply), Some(state)) => {
                let (id, sealed) = state.split_once(' ').unzip();
                let reply = Reply::new(id.unwrap_or(state), &reply);
                (Some(reply).filter(|_| self.may_approve(identity)), sealed)
            }
            (_, state) => (None, state),
        };
        let mut dialogue = match sealed {
            Some(sealed) => {
                Box::pin(seal::open(&self.host.services.state, sealed, identity)).await?
            }
            None => Dialogue::with_user(),
        };
        responses.into_iter().for_each(|(key, reply)| dialogue.hear(key, reply));
        Ok(Attempt { arguments, approval, dialogue })
    }
}

async fn seek_approval(
    state: &State,
    waiting: Waiting,
    earlier: Option<Dialogue>,
    identity: &Identity,
    context: &RequestContext<RoleServer>,
) -> Next {
    let Waiting { approval, failure, arguments, .. } = waiting;
    let Some(form) = approval::form(&approval).filter(|_| has_forms(context)) else {
        return Next::End(Ending::Failure(failure));
    };
    if is_stateless(context) {
        let carried = match earlier {
            Some(dialogue) => seal::seal(state, dialogue, identity)
                .await
                .map(|sealed| format!("{} {sealed}", approval.id)),
            None => Ok(approval.id),
        };
        return later(vec![(APPROVAL_KEY.into(), form)], carried);
    }
    match elicit(form, context).await {
        Some(reply) => Next::Again(Attempt {
            arguments,
            approval: Some(Reply::new(&approval.id, &reply)),
            dialogue: earlier.unwrap_or_else(Dialogue::with_user),
        }),
        None => Next::End(Ending::Failure(failure)),
    }
}

async fn seek_input(
    state: &State,
    asking: Asking,
    identity: &Identity,
    context: &RequestContext<RoleServer>,
) -> Next {
    let Asking { forms, mut dialogue, arguments } = asking;
    let Some(forms) = forms.into_iter().map(params).collect::<Option<Vec<_>>>() else {
        let flaw =
            "a form may hold only strings, numbers, booleans and enumerations, and no secret";
        return Next::End(Ending::Failure(misasked(flaw)));
    };
    if !has_forms(context) {
        // The tool is told so, as it may have another way.
        dialogue.can_ask = false;
    } else if is_stateless(context) {
        return later(forms, seal::seal(state, dialogue, identity).await);
    } else {
        for (key, form) in forms {
            let reply = elicit(form, context).await;
            dialogue.hear(key, reply.unwrap_or_else(|| json!({ "action": "cancel" })));
        }
    }
    Next::Again(Attempt { arguments, approval: None, dialogue })
}

fn params(Form { question, .. }: Form) -> Option<(String, ElicitRequestParams)> {
    let (message, requested_schema) =
        (question.message, serde_json::from_str(&question.schema).ok()?);
    let form = ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema };
    Some((question.key, form))
}

fn has_forms(context: &RequestContext<RoleServer>) -> bool {
    let elicitation = context.client_capabilities().and_then(|it| it.elicitation);
    elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

fn is_stateless(context: &RequestContext<RoleServer>) -> bool {
    let first = ProtocolVersion::V_2026_07_28;
    context.protocol_version().is_some_and(|version| version.as_str() >= first.as_str())
}

fn later(forms: Vec<(String, ElicitRequestParams)>, state: Result<String, Failure>) -> Next {
    let state = match state {
        Ok(state) => state,
        Err(failure) => return Next::End(Ending::Failure(failure)),
    };
    let request = |(key, form)| (key, InputRequest::Elicitation(ElicitRequest::new(form)));
    let requests = forms.into_iter().map(request).collect();
    Next::End(Ending::Later(Box::new(InputRequiredResult::new(Some(requests), Some(state)))))
}

/// `None` if nobody answered.
async fn elicit(form: ElicitRequestParams, context: &RequestContext<RoleServer>) -> Option<Value> {
    if let Some(outlet) = context.extensions.get::<Outlet>() {
        let asked = outlet.ask(ElicitRequest::new(form).into(), ANSWER_TIMEOUT);
        return context.ct.run_until_cancelled(asked).await?;
    }
    let asked = context.peer.create_elicitation_with_timeout(form, Some(ANSWER_TIMEOUT));
    serde_json::to_value(context.ct.run_until_cancelled(asked).await?.ok()?).ok()
}
