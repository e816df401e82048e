//! The configuration. Only its top-level keys are checked.

use serde_json::{Value, json};

use super::{Reply, digest, invalid, merge, text};

/// What the gateway shows in place of its own token, and accepts back.
const HIDDEN: &str = "__OPENCLAW_REDACTED__";

const SECTIONS: &str = "$schema accessGroups acp agents approvals attachments auth bindings \
    broadcast browser channels cloudWorkers commands cron desktop diagnostics discovery env \
    gateway hooks logging mcp memory messages meta models nodeHost plugins proxy secrets security \
    session skills surfaces talk telemetry tools transcripts tts ui update wizard \
    worktreeAcceleration worktreeRoot";

pub(super) struct Config(Value);

impl Config {
    pub(super) fn seeded() -> Self {
        let token = ["sk", "proj", &"m0ckN0tAReal".repeat(4)].join("-");
        Self(json!({
            "gateway": { "mode": "local", "port": 18789, "auth": { "mode": "token", "token": HIDDEN } },
            "agents": { "defaults": { "model": { "primary": "mock/echo" } } },
            "env": { "vars": { "OPENAI_API_KEY": token } },
        }))
    }

    pub(super) fn call(&mut self, method: &str, params: &Value) -> Option<Reply> {
        Some(match method {
            "config.get" => Ok(json!({
                "path": "mock.json",
                "exists": true,
                "valid": true,
                "hash": self.hash(),
                "parsed": self.0,
                "resolved": self.0,
                "config": self.0,
                "issues": [],
            })),
            "config.patch" => self.write(params, true),
            "config.set" | "config.apply" => self.write(params, false),
            _ => return None,
        })
    }

    fn hash(&self) -> String {
        digest(&self.0.to_string())
    }

    fn write(&mut self, params: &Value, merges: bool) -> Reply {
        match params["baseHash"].as_str() {
            None => return Err(invalid("config base hash required; re-run config.get and retry")),
            Some(hash) if hash != self.hash() => {
                return Err(invalid("config changed since last load; re-run config.get and retry"));
            }
            Some(_) => {}
        }
        let given = serde_json::from_str::<Value>(text(params, "raw"))
            .map_err(|error| invalid(format!("SyntaxError: {error}")))?;
        let mut config = if merges { self.0.clone() } else { json!({}) };
        merge(&mut config, &given);
        let sections = config.as_object().ok_or_else(|| invalid("raw must be an object"))?;
        if let Some(key) =
            sections.keys().find(|key| !SECTIONS.split(' ').any(|known| known == *key))
        {
            let issue = format!("Unrecognized key: \"{key}\"");
            let mut error = invalid(format!("invalid config: <root>: {issue}"));
            error["details"] = json!({ "issues": [{ "path": "", "message": issue }] });
            return Err(error);
        }
        let noop = config == self.0;
        self.0 = config;
        Ok(json!({ "ok": true, "noop": noop, "hash": self.hash(), "config": self.0 }))
    }
}
