//! Which agent and which conversation an event belongs to.

use serde::Deserialize;

use crate::config::Config;
use crate::contract::{Code, Failure};
use crate::identity::{Identity, Principal, Thread};
use crate::text;

/// A longer name stands as its digest, so that it cannot swell the audit log.
const MAX_NAME_LEN: usize = 256;

/// What OpenClaw itself knows of a turn. None of it comes from the model.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Who {
    agent: String,
    session_key: String,
    /// From the session's record, where there is one.
    chat_type: Option<String>,
    /// OpenClaw is set to send some group's messages to an agent's main session.
    groups_in_main: bool,
    projects: Vec<String>,
    /// Names the conversation from which a subagent's stems, or else its own.
    thread: Option<String>,
}

impl Who {
    pub fn identify(&self, config: &Config, is_new: bool) -> Result<Identity, Failure> {
        let profile = config.profile_of_agent(&self.agent);
        let profile = profile.map_err(|lack| Failure::new(Code::PolicyDenied, lack))?;
        let name = |name: &String| match name.len() {
            0 => None,
            1..=MAX_NAME_LEN => Some(name.clone()),
            _ => Some(text::digest(name)),
        };
        let principal = Principal {
            profile: profile.clone(),
            agent: name(&self.agent),
            conversation: name(&self.session_key),
            project: self.projects.first().filter(|_| self.projects.len() == 1).and_then(name),
            shared: !self.is_private(),
            ..Principal::default()
        };
        let name = text::digest(self.thread.as_ref().unwrap_or(&self.session_key));
        Ok(Identity::new(principal, None).in_thread(Thread { name, is_new }))
    }

    /// Known private shapes are let in, as some public ones carry no mark.
    fn is_private(&self) -> bool {
        let key = self.session_key.to_lowercase();
        let parts: Vec<_> = key.split(':').collect();
        let ["agent", agent, rest @ ..] = parts.as_slice() else { return false };
        let is_marked = |part: &&str| {
            matches!(*part, "" | "group" | "channel") || part.starts_with("incognito")
        };
        agent.eq_ignore_ascii_case(&self.agent)
            && self.chat_type.as_ref().is_none_or(|kind| kind == "direct")
            && !rest.iter().any(is_marked)
            && match rest {
                ["main"] | ["main", "thread", _] => !self.groups_in_main,
                ["dashboard" | "explicit", _] => true,
                // After the channel and the account, if the key has them.
                ["direct", _, ..] | [_, "direct", _, ..] | [_, _, "direct", _, ..] => true,
                _ => false,
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn who(key: &str) -> Who {
        Who { agent: "a".into(), session_key: key.into(), ..Who::default() }
    }

    #[test]
    fn only_known_private_shapes_are_private() {
        for rest in [
            "main",
            "direct:ann",
            "telegram:direct:7",
            "matrix:work:direct:@ann:example.test",
            "dashboard:0f3a",
            "explicit:0f3a",
        ] {
            assert!(who(&format!("agent:a:{rest}")).is_private(), "{rest}");
        }
        for rest in [
            "",
            "direct:",
            "telegram:group:7",
            "telegram:GROUP:direct:7",
            "slack:channel:c1:thread:2",
            "slack:slash:u1",
            "dashboard:incognito-0f3a",
            "subagent:0f3a",
            "cron:0f3a",
            "global",
        ] {
            assert!(!who(&format!("agent:a:{rest}")).is_private(), "{rest}");
        }
        for key in ["", "main", "agent:b:main"] {
            assert!(!who(key).is_private(), "{key}");
        }
    }

    #[test]
    fn a_private_key_is_not_enough_where_groups_can_speak() {
        assert!(!Who { groups_in_main: true, ..who("agent:a:main") }.is_private());
        assert!(!Who { chat_type: Some("group".into()), ..who("agent:a:direct:7") }.is_private());
    }
}
