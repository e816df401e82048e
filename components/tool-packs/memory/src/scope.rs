//! Whose memory it is.

use std::fmt::Write as _;

use creel_sdk::Caller;
use sha2::{Digest, Sha256};

use crate::config::{Config, ScopeMode};

/// The name of one agent's memory, or of its memory of one project.
pub struct Scope(String);

impl Scope {
    pub fn of(caller: &Caller, config: &Config) -> Self {
        let agent = caller.agent.as_ref().or(config.agent_of_profile.get(&caller.profile));
        let project = caller.project.as_deref().filter(|_| config.scope_mode == ScopeMode::Project);
        Self::new(agent.unwrap_or(&caller.profile), project)
    }

    pub fn new(agent: &str, project: Option<&str>) -> Self {
        // As JavaScript's encodeURIComponent does, so that the names equal PowerContext's.
        let mut name = String::from("openclaw:agent:");
        for byte in agent.bytes() {
            if byte.is_ascii_alphanumeric() || b"-_.!~*'()".contains(&byte) {
                name.push(byte.into());
            } else {
                let _ = write!(name, "%{byte:02X}");
            }
        }
        if let Some(project) = project {
            name += ":project:";
            name += &digest(project);
        }
        Self(name)
    }

    /// No caller has this one.
    pub fn for_self_test() -> Self {
        Self("creel:doctor".into())
    }

    pub fn name(&self) -> &str {
        &self.0
    }
}

/// The first 32 hex digits of the text's SHA-256.
pub fn digest(text: &str) -> String {
    let first = Sha256::digest(text)[..16].iter().fold(0, |all, &byte| all << 8 | u128::from(byte));
    format!("{first:032x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_cannot_spell_another_scope() {
        let project = "openclaw:agent:a:project:ba7816bf8f01cfea414140de5dae2223";
        assert_eq!(Scope::new("a", Some("abc")).name(), project);
        assert_eq!(
            Scope::new("a:project:泵", None).name(),
            "openclaw:agent:a%3Aproject%3A%E6%B3%B5"
        );
    }
}
