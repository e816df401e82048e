//! Creel's questions among a gateway's approvals, which reach the operator's chats and phone.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::question::Question;
use super::{GatewayError, Link};
use crate::identity::Principal;

/// The gateway lists a question under the plugin that asked it.
const ASKER: &str = "creel";

/// Begins the call id of a question that the host itself has sent, and not its plugin.
const FROM_HOST: &str = "creel:";

/// A question can still be answered elsewhere, so nothing waits longer for the gateway.
const TIMEOUT: Duration = Duration::from_secs(2);

/// One of Creel's questions that waits at the gateway.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pending {
    pub id: String,
    pub expires_at_ms: i64,
    pub request: Asked,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asked {
    plugin_id: Option<String>,
    pub tool_call_id: Option<String>,
    pub title: String,
    pub description: String,
    pub agent_id: Option<String>,
    pub session_key: Option<String>,
}

impl Pending {
    pub fn is_from_host(&self) -> bool {
        self.request.tool_call_id.as_ref().is_some_and(|id| id.starts_with(FROM_HOST))
    }
}

impl Link {
    async fn briefly(&self, method: &str, params: Value) -> Result<Value, GatewayError> {
        let late = |_| GatewayError::NoAnswer {
            method: method.into(),
            cause: format!("{TIMEOUT:?} passed"),
            attempts: 1,
        };
        let request = Box::pin(self.request(method, &params, Duration::ZERO));
        Ok(tokio::time::timeout(TIMEOUT, request).await.map_err(late)??.parse().unwrap_or_default())
    }

    /// Gives the question's id at the gateway, or `None` if that has nobody to put it to.
    pub async fn ask(
        &self,
        own_id: &str,
        caller: &Principal,
        question: Question,
        lifetime: Duration,
    ) -> Result<Option<String>, GatewayError> {
        let mut params = json!(question);
        params["pluginId"] = ASKER.into();
        params["toolCallId"] = format!("{FROM_HOST}{own_id}").into();
        params["agentId"] = json!(caller.agent);
        params["sessionKey"] =
            json!(caller.conversation.as_ref().filter(|it| it.starts_with("agent:")));
        (params["timeoutMs"], params["twoPhase"]) =
            (json!(lifetime.as_millis().max(1)), true.into());
        let reply = self.briefly("plugin.approval.request", params).await?;
        Ok(reply["id"].as_str().filter(|_| reply["status"] == "accepted").map(String::from))
    }

    /// Whether a person has approved, or `None` if nobody has answered.
    pub async fn answer_to(&self, id: &str) -> Result<Option<bool>, GatewayError> {
        let approval = &self.briefly("approval.get", json!({ "id": id })).await?["approval"];
        Ok(match approval["status"].as_str() {
            Some("allowed") => Some(true),
            // The gateway also denies by itself what it cannot deliver or keep.
            Some("denied") if approval["resolver"]["kind"] != "system" => Some(false),
            _ => None,
        })
    }

    pub async fn answer(&self, id: &str, is_granted: bool) -> Result<(), GatewayError> {
        let decision = if is_granted { "allow-once" } else { "deny" };
        self.briefly("plugin.approval.resolve", json!({ "id": id, "decision": decision }))
            .await
            .map(drop)
    }

    pub async fn pending(&self) -> Result<Vec<Pending>, GatewayError> {
        let listed = match self.briefly("plugin.approval.list", json!({})).await {
            // A gateway that cannot list questions has taken none of Creel's.
            Err(GatewayError::Rejected { error, .. }) if error["code"] == "INVALID_REQUEST" => {
                Value::Null
            }
            listed => listed?,
        };
        let all =
            listed.as_array().into_iter().flatten().filter_map(|it| Pending::deserialize(it).ok());
        Ok(all.filter(|it| it.request.plugin_id.as_deref() == Some(ASKER)).collect())
    }
}
