//! Asks the client's user to approve a call, by elicitation in either era.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
};
use rmcp::service::{RequestContext, RoleServer};

use crate::state::Approval;
use crate::text;

const INPUT_KEY: &str = "approval";
const PATIENCE: Duration = Duration::from_secs(600);

/// Longer arguments cannot be judged in a dialog, and go to `creel approve` instead.
const LONGEST_ARGUMENTS: usize = 8 << 10;

/// What the user said to the request with this id.
pub struct Reply {
    pub id: String,
    pub accepted: bool,
}

pub enum Asked {
    /// The client will repeat the call with the reply.
    Later(InputRequiredResult),
    Replied(Reply),
    /// The client has no way to ask, or nobody answered.
    Unable,
}

/// The reply that a repeated call carries. Its id counts only for the call that it was made for.
pub fn reply_in(params: &CallToolRequestParams) -> Option<Reply> {
    let action = &params.input_responses.as_ref()?.get(INPUT_KEY)?["action"];
    Some(Reply { id: params.request_state.clone()?, accepted: action == "accept" })
}

pub async fn ask(approval: &Approval, context: &RequestContext<RoleServer>) -> Asked {
    let elicitation =
        context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    let has_forms = elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
    if !has_forms || approval.arguments.len() > LONGEST_ARGUMENTS {
        return Asked::Unable;
    }
    let message = format!(
        "Allow `{}`? {}\nArguments: {}",
        approval.tool,
        text::printable(&approval.reason),
        text::printable(&approval.arguments)
    );
    let requested_schema = ElicitationSchema::new(Default::default());
    let params =
        ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema };

    if context
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
    {
        let requests = [(INPUT_KEY.into(), InputRequest::Elicitation(ElicitRequest::new(params)))];
        return Asked::Later(InputRequiredResult::new(
            Some(requests.into()),
            Some(approval.id.clone()),
        ));
    }
    match context
        .ct
        .run_until_cancelled(context.peer.create_elicitation_with_timeout(params, Some(PATIENCE)))
        .await
    {
        Some(Ok(result)) => Asked::Replied(Reply {
            id: approval.id.clone(),
            accepted: result.action == ElicitationAction::Accept,
        }),
        _ => Asked::Unable,
    }
}
