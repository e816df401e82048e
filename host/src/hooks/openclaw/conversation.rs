//! Which agent, conversation and person an event belongs to.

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
    /// Who began the turn.
    pub speaker: Option<Said>,
    /// The account that a chat channel names, as `CHANNEL:ID`.
    sender: Option<String>,
    /// Its channel takes direct messages from this account and no other.
    is_only_sender: bool,
    /// The gateway's `commands.ownerAllowFrom`.
    owners: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Said {
    User,
    Own,
    Stranger,
}

impl Who {
    pub fn identify(&self, config: &Config, is_new: bool) -> Result<Identity, Failure> {
        let profile = config.profile_of_agent(&self.agent);
        let profile = profile.map_err(|lack| Failure::new(Code::PolicyDenied, lack))?;
        let principal = Principal { profile: profile.clone(), ..self.without_profile() };
        let name = text::digest(self.thread.as_ref().unwrap_or(&self.session_key));
        Ok(Identity::new(principal, None).in_thread(Thread { name, is_new }))
    }

    pub fn without_profile(&self) -> Principal {
        let name = |name: &String| match name.len() {
            0 => None,
            1..=MAX_NAME_LEN => Some(name.clone()),
            _ => Some(text::digest(name)),
        };
        Principal {
            agent: name(&self.agent),
            conversation: name(&self.session_key),
            project: self.projects.first().filter(|_| self.projects.len() == 1).and_then(name),
            person: self.person().map(|it| match it.len() {
                ..=MAX_NAME_LEN => it,
                _ => format!("digest:{}", text::digest(&it)),
            }),
            unattended: self.speaker == Some(Said::Own),
            shared: !self.is_private(),
            ..Principal::default()
        }
    }

    /// The account of the one whom the conversation is with, unless that is the owner.
    fn person(&self) -> Option<String> {
        let key = self.session_key.to_lowercase();
        let parts: Vec<_> = key.split(':').skip(2).collect();
        let parts = match parts.as_slice() {
            [conversation @ .., "thread", _] if conversation.last() != Some(&"direct") => {
                conversation
            }
            all => all,
        };
        let sender = self.sender.as_ref().map(|it| it.to_lowercase());
        if sender.as_deref().is_some_and(|it| self.is_owner(it)) {
            return None;
        }
        match parts {
            ["direct", _, ..] => Some(parts.join(":")).filter(|it| !self.is_owner(it)),
            [channel, "direct", peer @ ..] => {
                Some(format!("{channel}:{}", peer.join(":"))).filter(|it| !self.is_owner(it))
            }
            // One id may be two people's on two accounts, such as two chat servers.
            [channel, account, "direct", peer @ ..] => {
                let peer = peer.join(":");
                (!self.is_owner(&format!("{channel}:{peer}")))
                    .then(|| format!("{channel}:{account}:{peer}"))
            }
            // By default all direct messages go to the main session.
            _ => self.guest(),
        }
    }

    /// The sender, unless that is the owner. Where the gateway lists no owner, the only account
    /// that a channel admits is taken to be the owner's.
    fn guest(&self) -> Option<String> {
        let is_implied = self.is_only_sender && self.owners.iter().all(|owner| owner == "*");
        self.sender
            .as_ref()
            .map(|it| it.to_lowercase())
            .filter(|it| !is_implied && !self.is_owner(it))
    }

    /// Whether the sender is one of a group's members, who do not speak for its owner.
    pub fn is_bystander(&self) -> bool {
        !self.is_private() && self.guest().is_some()
    }

    /// The gateway lists an owner as `CHANNEL:ID`, or as an id on any channel.
    fn is_owner(&self, account: &str) -> bool {
        let id = account.split_once(':').map_or(account, |(_, id)| id);
        let mut owners = self.owners.iter().map(|it| it.trim().to_lowercase());
        owners.any(|owner| owner != "*" && (owner == account || owner == id))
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
            // The answer to another conversation's message goes back to that conversation.
            && self.speaker != Some(Said::Stranger)
            && self.chat_type.as_ref().is_none_or(|kind| kind == "direct")
            && !rest.iter().any(is_marked)
            && match rest {
                ["main"] | ["main", "thread", _] => !self.groups_in_main,
                ["dashboard" | "explicit", _] => true,
                [name] => name.starts_with("tui-"),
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
            "tui-0f3a",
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
    fn a_conversation_is_its_senders_unless_that_is_the_owner() {
        for (rest, sender, owners, person) in [
            ("telegram:direct:7", None, &[][..], Some("telegram:7")),
            ("Slack:direct:U7:thread:1.2", None, &[], Some("slack:u7")),
            ("irc:direct:thread:7", None, &[], Some("irc:thread:7")),
            ("matrix:work:direct:@a:b.test", None, &[], Some("matrix:work:@a:b.test")),
            ("direct:owner", None, &["*"], Some("direct:owner")),
            ("telegram:direct:7", None, &["discord:7"], Some("telegram:7")),
            ("telegram:direct:7", None, &["telegram:7"], None),
            ("telegram:work:direct:7", None, &["7"], None),
            ("direct:ann", Some("slack:U7"), &["slack:u7"], None),
            ("main", None, &["telegram:7"], None),
            ("main", Some("telegram:7"), &[], Some("telegram:7")),
            ("main", Some("telegram:7"), &["telegram:7"], None),
            ("main", Some("telegram:8"), &["telegram:7"], Some("telegram:8")),
        ] {
            let owners = owners.iter().map(|&it| it.into()).collect();
            let who =
                Who { sender: sender.map(Into::into), owners, ..who(&format!("agent:a:{rest}")) };
            assert_eq!(who.person().as_deref(), person, "{rest}");
        }
    }

    #[test]
    fn a_channels_only_sender_is_the_owner_unless_another_is_listed() {
        let only = |owners: &[&str]| Who {
            sender: Some("telegram:7".into()),
            is_only_sender: true,
            owners: owners.iter().map(|&it| it.into()).collect(),
            ..who("agent:a:main")
        };
        assert_eq!([only(&[]).person(), only(&["*"]).person()], [None, None]);
        assert_eq!(only(&["slack:u1"]).person().as_deref(), Some("telegram:7"));
    }

    #[test]
    fn a_private_key_is_not_enough_where_groups_can_speak() {
        assert!(!Who { speaker: Some(Said::Stranger), ..who("agent:a:main") }.is_private());
        assert!(!Who { groups_in_main: true, ..who("agent:a:main") }.is_private());
        assert!(!Who { chat_type: Some("group".into()), ..who("agent:a:direct:7") }.is_private());
    }
}
