//! A call in progress. Every argument is honoured or refused: a tool takes those that it handles
//! itself, and the rest go to the gateway.

use creel_sdk::{Content, Failure, IntoOutput, Output, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::gateway::Gateway;

/// The extra time for a slow method, such as an install, whose caller names none.
const SLOW_METHOD_MS: u64 = 5 * 60 * 1000;

pub struct Call {
    pub gateway: Gateway,
    pub method: &'static str,
    pub params: Map<String, Value>,
    /// What the model should know beside the payload.
    pub notes: Vec<String>,
    pub waits: bool,
}

/// The longest that a caller may ask a tool to wait.
pub const MAX_WAIT_MS: u64 = 30 * 60 * 1000;

impl Call {
    pub fn has(&self, name: &str) -> bool {
        self.params.contains_key(name)
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.params.insert(name.into(), value.into());
    }

    pub fn set_default(&mut self, name: &str, value: impl Into<Value>) {
        self.params.entry(name).or_insert(value.into());
    }

    /// Sets a param on behalf of the argument `source`, unless the caller has set it otherwise.
    pub fn set_from(&mut self, source: &str, name: &str, value: impl Into<Value>) -> Result<()> {
        let value = value.into();
        if self.params.get(name).is_some_and(|given| *given != value) {
            return Err(Failure::invalid(format!(
                "`{source}` gives `{name}` a second, different value. Give only one."
            )));
        }
        self.set(name, value);
        Ok(())
    }

    /// Removes an argument that the tool handles itself.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let wrong = |error| Failure::invalid(format!("The argument `{name}` is wrong: {error}."));
        self.params.shift_remove(name).map(serde_json::from_value).transpose().map_err(wrong)
    }

    pub fn need<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.take(name)?.ok_or_else(|| missing(name))
    }

    pub fn take_flag(&mut self, name: &str) -> Result<bool> {
        Ok(self.take(name)?.unwrap_or(false))
    }

    /// Fails if the argument was given.
    pub fn refuse(&self, name: &str, reason: &str) -> Result<()> {
        if self.has(name) {
            return Err(Failure::invalid(format!("`{name}` cannot be honoured. {reason}")));
        }
        Ok(())
    }

    /// Sends the params, and returns the payload untouched.
    pub fn send(mut self) -> Result<Output> {
        let payload = self.request()?;
        self.reply(payload)
    }

    /// Sends the params, and returns the payload to be worked on.
    pub fn fetch(&mut self) -> Result<Value> {
        crate::gateway::parse(&self.request()?)
    }

    fn request(&mut self) -> Result<String> {
        let asked = self.params.get("timeoutMs").and_then(Value::as_u64);
        let wait_ms = if self.waits { asked.unwrap_or(SLOW_METHOD_MS) } else { 0 };
        self.gateway.request(self.method, self.params.clone(), wait_ms.min(MAX_WAIT_MS))
    }

    pub fn reply(self, payload: impl IntoOutput) -> Result<Output> {
        let mut output = payload.into_output()?;
        output.content.extend(self.notes.into_iter().map(Content::Text));
        Ok(output)
    }
}

pub fn missing(name: &str) -> Failure {
    Failure::invalid(format!("The argument `{name}` is missing."))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tools;

    fn prepare(tool: &str, arguments: Value) -> Result<Call> {
        let row = tools::all().find(|row| row.name() == format!("openclaw_{tool}")).unwrap();
        Call::new(row, &arguments.to_string())
    }

    fn refusal(tool: &str, arguments: Value) -> String {
        prepare(tool, arguments).err().expect("a refusal").message
    }

    #[test]
    fn aliases_and_defaults_become_the_gateways_params() {
        let call = prepare("node_rename", json!({ "nodeId": "n", "name": "a", "instance": "w" }));
        let call = call.unwrap();
        assert_eq!(json!(call.params), json!({ "nodeId": "n", "displayName": "a" }));
        assert_eq!(call.gateway.instance.as_deref(), Some("w"));
        let call = prepare("device_token_revoke", json!({ "deviceId": "d" })).unwrap();
        assert_eq!(call.params["role"], "operator");
    }

    #[test]
    fn two_names_for_one_argument_must_agree() {
        let arguments = json!({ "nodeId": "n", "name": "a", "newName": "b" });
        assert!(refusal("node_rename", arguments).contains("different value"));
        assert!(prepare("cron_remove", json!({ "id": "a", "jobId": "a" })).is_ok());
    }

    #[test]
    fn an_argument_with_an_alias_is_still_required() {
        assert_eq!(refusal("cron_remove", json!({})), "The argument `id` is missing.");
    }

    #[test]
    fn an_argument_that_no_gateway_honours_is_refused() {
        let message = refusal("set_heartbeats", json!({ "enabled": true, "intervalMs": 5 }));
        assert!(message.contains("agents.defaults.heartbeat.every"), "{message}");
    }

    #[test]
    fn an_unlisted_argument_is_judged_noted_or_refused() {
        let judged = prepare("cron_list", json!({ "novel": 1 })).unwrap();
        assert!(judged.has("novel") && judged.notes.is_empty());
        let noted = prepare("usage_status", json!({ "novel": 1 })).unwrap();
        assert!(noted.has("novel") && noted.notes[0].contains("`novel`"));
        let dry_run = json!({ "dryRun": true });
        assert!(refusal("doctor_memory_resetDreamDiary", dry_run.clone()).contains("`dryRun`"));
        assert!(refusal("setup_clear", dry_run).contains("`dryRun`"));
    }
}
