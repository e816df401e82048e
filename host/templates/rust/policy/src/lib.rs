//! A Creel policy. `creel build` makes the .wasm, and `cargo test` runs the test.

use creel_sdk::policy::{Call, Decision, Policy};
use creel_sdk::{Code, Component, ConfigError, Effect, Failure, NoConfig};

/// Denies every destructive tool that the caller's profile does not name.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Careful {
    allow: Vec<String>,
}

impl Component for Careful {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self, ConfigError> {
        Ok(Self::default())
    }
}

impl Policy for Careful {
    type Settings = Self;

    fn load(&mut self, settings: Self) -> Result<(), ConfigError> {
        *self = settings;
        Ok(())
    }

    fn before(&mut self, call: &Call, _arguments: &str) -> Decision {
        let tool = &call.tool;
        if tool.conduct.effect != Effect::Destructive || self.allow.contains(&tool.name) {
            return Decision::allow();
        }
        let message = format!("`{}` is destructive, and `allow` does not list it.", tool.name);
        Decision::deny("allow", Failure::new(Code::PolicyDenied, message))
    }
}

creel_sdk::export!(Careful: policy);

#[cfg(test)]
mod tests {
    use creel_sdk::policy::{Subject, Verdict};
    use creel_sdk::{Audience, Conduct, Scoping};
    use serde_json::json;

    use super::*;

    fn verdict(name: &str, effect: Effect) -> Verdict {
        let conduct = Conduct {
            effect,
            audience: Audience::Everyone,
            scoping: Scoping::Free,
            overwrites: false,
            reveals_secret: false,
            methods: Vec::new(),
        };
        let tool = Subject { name: name.into(), component: "notes".into(), conduct };
        let mut policy: Careful = serde_json::from_value(json!({ "allow": ["tidy"] })).unwrap();
        policy.before(&Call { id: "1".into(), tool, approved: false }, "{}").verdict
    }

    #[test]
    fn a_destructive_tool_runs_only_if_it_is_listed() {
        assert_eq!(verdict("look", Effect::Read), Verdict::Allow);
        assert_eq!(verdict("tidy", Effect::Destructive), Verdict::Allow);
        assert!(matches!(verdict("wipe", Effect::Destructive), Verdict::Deny(_)));
    }
}
