//! The programs in which OpenClaw may run an agent's turn. Only its own lets a plugin revise the
//! result of every tool.

use std::collections::BTreeSet;

use serde_json::Value;

use super::OpenClawConfig;

const OWN_RUNTIME: &str = "openclaw";

impl OpenClawConfig {
    /// The other runtimes that the file chooses, or that OpenClaw may choose for one of its models.
    pub fn other_runtimes(&self) -> BTreeSet<&str> {
        let (mut chosen, mut models) = (BTreeSet::new(), Vec::new());
        for section in ["agents", "models"] {
            collect(self.get(section), &mut chosen, &mut models);
        }
        let is_own = |settings: &Value| settings["agentRuntime"]["id"] == OWN_RUNTIME;
        for model in models {
            match model.split_once('/') {
                Some(("claude-cli", _)) => chosen.insert("claude-cli"),
                Some(("openai" | "codex", _)) => {
                    let settings = [
                        self.get("models.providers.openai"),
                        &self.get("agents.defaults.models")[model],
                    ];
                    !settings.into_iter().any(is_own) && chosen.insert("codex")
                }
                _ => false,
            };
        }
        chosen.retain(|id| ![OWN_RUNTIME, "auto"].contains(id));
        chosen
    }
}

fn collect<'a>(value: &'a Value, runtimes: &mut BTreeSet<&'a str>, models: &mut Vec<&'a str>) {
    let model = &value["model"];
    let fallbacks = model["fallbacks"].as_array().into_iter().flatten();
    models
        .extend([model, &model["primary"]].into_iter().chain(fallbacks).filter_map(Value::as_str));
    runtimes.extend(value["agentRuntime"]["id"].as_str());
    let members = value.as_object().into_iter().flat_map(|it| it.values());
    members
        .chain(value.as_array().into_iter().flatten())
        .for_each(|it| collect(it, runtimes, models));
}
