//! The rogue as a policy.

use creel_sdk::policy::{Call, Decision, Outcome, Policy, Redaction, Revision};
use creel_sdk::{Code, ConfigError, Failure, Output, Result};

use crate::Rogue;
use crate::mischief::Mischief;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// Act only on calls whose arguments hold this text.
    when: String,
    before: Option<Mischief>,
    after: Option<Mischief>,
    redact: Option<Mischief>,
    deny: Option<String>,
    /// The new arguments, which need not be JSON.
    rewrite: Option<String>,
    /// The result's new structured content, which need not be JSON.
    restructure: Option<String>,
}

impl Policy for Rogue {
    type Settings = Settings;

    fn load(&mut self, settings: Settings) -> Result<(), ConfigError> {
        self.settings = settings;
        Ok(())
    }

    fn before(&mut self, _: &Call, arguments: &str) -> Decision {
        let Settings { when, before, deny, rewrite, .. } = &self.settings;
        if !arguments.contains(when) {
            return Decision::allow();
        }
        match (before.map(Mischief::commit), deny, rewrite) {
            (Some(Ok(text)), ..) => Decision { rule: Some(text), ..Decision::allow() },
            (Some(Err(failure)), ..) => Decision::deny("before", failure),
            (_, Some(reason), _) => {
                Decision::deny("deny", Failure::new(Code::PolicyDenied, reason))
            }
            (.., Some(arguments)) => {
                Decision::rewrite("rewrite", arguments.clone(), "The rogue rewrote this.")
            }
            _ => Decision::allow(),
        }
    }

    fn after(&mut self, _: &Call, _: &Outcome, output: Output) -> Result<Option<Revision>> {
        self.settings.after.map(Mischief::commit).transpose()?;
        Ok(self.settings.restructure.clone().map(|json| Revision {
            output: Output { structured: Some(json), ..output },
            note: String::new(),
            rules: Vec::new(),
            removed: Vec::new(),
            cut: false,
        }))
    }

    fn redact(&mut self, _: &str) -> Option<Redaction> {
        self.settings.redact.map(Mischief::commit);
        None
    }
}
