//! The form with which the client's user approves a call.

use rmcp::model::{ElicitRequestParams, ElicitationSchema};
use serde_json::Value;

use crate::state::Approval;
use crate::text;

/// Longer arguments cannot be judged in a dialog, and go to `creel approve` instead.
const MAX_ARGUMENTS_LEN: usize = 8 << 10;

/// What the user said to the request with this id. It counts only for the call that it was made for.
pub struct Reply {
    pub id: String,
    pub accepted: bool,
}

impl Reply {
    pub fn new(id: &str, reply: &Value) -> Self {
        Self { id: id.into(), accepted: reply["action"] == "accept" }
    }
}

pub fn form(approval: &Approval) -> Option<ElicitRequestParams> {
    if approval.arguments.len() > MAX_ARGUMENTS_LEN {
        return None;
    }
    let message = format!(
        "Allow `{}`? {}\nArguments: {}",
        approval.tool,
        text::printable(&approval.reason),
        text::printable(&approval.arguments)
    );
    let requested_schema = ElicitationSchema::new(Default::default());
    Some(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
}
