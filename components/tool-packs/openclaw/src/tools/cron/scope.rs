//! What a job may hold when its caller is limited to some agents. The policy checks `agentId`,
//! but a job can also name another agent's session, or run a command on the gateway's machine.

use creel_sdk::{Code, Failure, Result, context};
use serde_json::{Map, Value};

/// Fields that cannot take a job beyond its agent.
const HARMLESS: &[&str] = &[
    "name",
    "displayName",
    "description",
    "enabled",
    "deleteAfterRun",
    "pacing",
    "wakeMode",
    "delivery",
    "failureAlert",
];

/// Of all that a gateway stores in a job, the fields that decide what it reaches.
const REACHING: &[&str] =
    &["agentId", "sessionKey", "sessionTarget", "payload", "schedule", "trigger"];

/// Session names that belong to no one agent.
const SHARED_SESSIONS: &[&str] = &["global", "unknown"];

/// The agents that a caller is limited to.
pub struct Scope(Vec<String>);

impl Scope {
    pub fn of_caller() -> Option<Self> {
        let mut kinds = context::current_caller().scope.into_iter();
        kinds.find(|kind| kind.name == "agents").map(|kind| Self(kind.values))
    }

    pub fn check_given(&self, fields: &Map<String, Value>) -> Result<()> {
        let flaw = fields.iter().find_map(|(name, value)| self.flaw(name, value));
        flaw.map_or(Ok(()), |flaw| Err(self.refusal(&format!("{flaw}."))))
    }

    /// Refuses a job that already reaches beyond these agents.
    pub fn check_stored(&self, job: &Value) -> Result<()> {
        let held = REACHING.iter().map(|name| (*name, &job[name]));
        // A job that an agent made runs with that agent's authority.
        let held = held.chain([("agentId", &job["owner"]["agentId"])]);
        let mut held = held.filter(|(_, value)| !value.is_null());
        held.find_map(|(name, value)| self.flaw(name, value)).map_or(Ok(()), |flaw| {
            Err(self.refusal(&format!(
                "This job reaches further: {flaw}. Ask the operator to run or change it."
            )))
        })
    }

    fn refusal(&self, finding: &str) -> Failure {
        let message = format!("You are limited to your agents ({}). {finding}", self.0.join(", "));
        Failure::new(Code::DeviceOutOfScope, message)
    }

    /// Only what is known to stay within the scope passes, since gateways accept many spellings.
    fn flaw(&self, name: &str, value: &Value) -> Option<String> {
        let text = value.as_str().unwrap_or_default().trim().to_ascii_lowercase();
        let is_kind = |kinds: &[&str]| kinds.iter().any(|kind| value["kind"] == *kind);
        let (passes, demand) = match name {
            "agentId" => (self.has(&text), "must name one of them"),
            "sessionKey" => (
                value.is_null() || self.has_session(&text),
                "must be one of their sessions, as in agent:ID:main",
            ),
            "sessionTarget" => (
                matches!(&*text, "main" | "isolated" | "current")
                    || text.strip_prefix("session:").is_some_and(|key| self.has_session(key)),
                "must be main, isolated, current or one of their sessions",
            ),
            "payload" => (
                is_kind(&["agentTurn", "systemEvent"]),
                "must have the `kind` agentTurn or systemEvent",
            ),
            "schedule" => {
                (is_kind(&["at", "every", "cron"]), "must have the `kind` at, every or cron")
            }
            _ => (HARMLESS.contains(&name), "must be left out"),
        };
        (!passes).then(|| format!("`{name}` {demand}"))
    }

    fn has(&self, agent: &str) -> bool {
        self.0.iter().any(|own| own.eq_ignore_ascii_case(agent))
    }

    /// A gateway takes a plain name for a session of the job's own agent.
    fn has_session(&self, key: &str) -> bool {
        match key.strip_prefix("agent:").and_then(|rest| rest.split_once(':')) {
            Some((agent, _)) => self.has(agent),
            None => {
                let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
                !key.is_empty() && key.chars().all(is_plain) && !SHARED_SESSIONS.contains(&key)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ann() -> Scope {
        Scope(vec!["ann".into()])
    }

    #[test]
    fn a_session_passes_only_if_it_is_plainly_the_agents_own() {
        for (key, passes) in [
            ("agent:ann:main", true),
            (" Agent:ANN:telegram:direct:1 ", true),
            ("daily-brief", true),
            ("agent:bob:main", false),
            (" AGENT:Bob:main", false),
            ("agent::bob:main", false),
            (":agent:bob:main", false),
            ("agent:anna:main", false),
            ("agent:ann", false),
            ("Global", false),
            ("", false),
        ] {
            let target = format!("Session:{}", key.trim());
            assert_eq!(ann().flaw("sessionKey", &key.into()).is_none(), passes, "{key}");
            assert_eq!(ann().flaw("sessionTarget", &target.into()).is_none(), passes, "{key}");
        }
    }

    #[test]
    fn a_stored_job_is_judged_by_what_it_reaches_and_not_by_its_bookkeeping() {
        let mut job =
            json!({ "id": "a", "agentId": "ann", "state": {}, "owner": { "agentId": "ann" } });
        assert!(ann().check_stored(&job).is_ok());
        job["owner"]["agentId"] = "bob".into();
        assert!(ann().check_stored(&job).is_err());
        assert!(ann().check_stored(&json!({ "trigger": { "script": "1" } })).is_err());
    }
}
