//! Calls that a person must approve. An approval covers one caller, tool, gateway and set of
//! arguments, once.

use serde_json::{Map, Value, json};

use super::call::CallContext;
use super::{Host, arguments};
use crate::audit::{Event, Record, Verdict};
use crate::contract::{Code, Failure, Retry};
use crate::identity::Identity;
use crate::runtime::Tool;
use crate::state::{Approval, StoreError};
use crate::text;

pub struct Waiting {
    pub approval: Approval,
    /// For a client that cannot ask its user.
    pub failure: Failure,
    /// To repeat the call with.
    pub arguments: Map<String, Value>,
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
    fn gateway_of(&self, tool: &Tool, arguments: &Value) -> Option<String> {
        let sends = !tool.declared().conduct.methods.is_empty();
        sends
            .then(|| self.host.services.gateways.describe_target(arguments["instance"].as_str()))?
    }

    /// The order of the arguments does not matter.
    pub(super) fn digest_of_call(&self, tool: &Tool, arguments: &Value) -> String {
        let (caller, gateway) = (&self.identity.principal, self.gateway_of(tool, arguments));
        let mut call = json!([caller, tool.name(), tool.component.digest(), gateway, arguments]);
        call.sort_all_objects();
        text::digest(text::json(&call))
    }

    /// Uses up this call's approval, if it has one, and returns its id.
    pub(super) async fn redeem_approval(
        &self,
        tool: &Tool,
        arguments: &Value,
        consent: Option<&str>,
    ) -> Result<Option<String>, Failure> {
        self.host
            .services
            .state
            .approvals
            .redeem(|| self.digest_of_call(tool, arguments), consent)
            .await
            .map_err(unavailable)
    }

    /// Files a request. `to_show` is the arguments as the tool would get them.
    pub(super) async fn ask(
        &self,
        tool: &Tool,
        arguments: Value,
        view: Option<Value>,
        to_show: String,
        reason: String,
    ) -> Result<Box<Waiting>, Failure> {
        let destination =
            self.gateway_of(tool, &arguments).map(|gateway| format!(" It goes to {gateway}."));
        let reason = reason + &destination.unwrap_or_default();
        let (to_show, reason) =
            (self.chain().redact(to_show).await?, self.chain().for_audit(reason).await);
        let approval =
            Approval::new(self.identity.principal.clone(), tool.name().into(), to_show, reason);
        let approval = self
            .host
            .services
            .state
            .approvals
            .request(&self.digest_of_call(tool, &arguments), approval)
            .await
            .map_err(unavailable)?;
        self.draft.lock().approval = Some(approval.id.clone());
        let Approval { reason, id, .. } = &approval;
        let message = format!(
            "{reason} Ask the user to run `creel approve {id}` in a terminal, then repeat this call unchanged."
        );
        let failure = Failure::new(Code::ApprovalRequired, message).retry(Retry::Later);
        Ok(Box::new(Waiting {
            approval,
            failure,
            arguments: arguments::with_view(arguments, view),
        }))
    }
}
