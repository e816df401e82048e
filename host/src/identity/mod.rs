//! Who is calling. Nothing that a client or a model merely claims gets in here.

mod keys;
mod principal;
mod token;

use std::sync::Arc;

pub use keys::{Keys, SharedKeys};
pub use principal::Principal;
use serde::{Deserialize, Serialize};
pub use token::{Claims, TokenError};

use crate::config::{Profile, narrow_scope};
use crate::contract::participant::Turn;
use crate::contract::{Audience, Caller, Scope};

/// A verified caller.
#[derive(Clone, Debug)]
pub struct Identity {
    pub principal: Principal,
    /// The token that proved it, which may expire or be revoked while the caller is connected.
    pub token: Option<Claims>,
    /// Equal for two identities exactly when they are the same caller.
    pub key: Arc<str>,
    pub entry_point: EntryPoint,
    /// Present where an agent's hooks report the prompts.
    pub thread: Option<Arc<Thread>>,
}

/// A conversation together with those of its subagents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub name: String,
    /// The agent knows of no earlier turn in it.
    pub is_new: bool,
}

/// How a caller came in, where that changes what it may do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryPoint {
    Client,
    /// A command that the operator ran without a token.
    CommandLine,
    /// The connection that OpenClaw's agents share. It is nobody until a ticket says who calls.
    Plugin,
}

impl Identity {
    pub fn of_profile(profile: &str) -> Self {
        Self::new(Principal { profile: profile.into(), ..Principal::default() }, None)
    }

    /// Its profile's name is one that no profile can have.
    pub fn of_plugin() -> Self {
        Self { entry_point: EntryPoint::Plugin, ..Self::of_profile("(openclaw)") }
    }

    pub fn of_token(claims: Claims) -> Self {
        Self::new(claims.principal.clone(), Some(claims))
    }

    pub fn new(principal: Principal, token: Option<Claims>) -> Self {
        let key = serde_json::json!(principal).to_string().into();
        Self { principal, token, key, entry_point: EntryPoint::Client, thread: None }
    }

    #[must_use]
    pub fn in_thread(self, thread: Thread) -> Self {
        Self { thread: Some(Arc::new(thread)), ..self }
    }

    /// The same caller, at work in a project's folder.
    #[must_use]
    pub fn in_folder(self, folder: Option<String>) -> Self {
        let moved = Self::new(Principal { folder, ..self.principal }, self.token);
        Self { entry_point: self.entry_point, thread: self.thread, ..moved }
    }

    pub fn turn(&self) -> Turn {
        let Principal { person, folder, unattended, .. } = &self.principal;
        Turn { person: person.clone(), folder: folder.clone(), unattended: *unattended }
    }

    pub fn is_in(&self, audience: Audience) -> bool {
        match audience {
            Audience::Everyone => true,
            Audience::Private => !self.principal.shared,
            Audience::Operator => self.entry_point == EntryPoint::CommandLine,
        }
    }

    /// The caller as components see it. Its scope is what both token and profile allow.
    pub fn caller(&self, profile: &Profile) -> Caller {
        let Principal {
            profile: name,
            agent,
            task,
            conversation,
            project,
            shared,
            scope: narrower,
            ..
        } = self.principal.clone();
        let mut scope = profile.scope.clone();
        narrow_scope(&mut scope, &narrower);
        let scope = scope.into_iter().map(|(name, values)| Scope { name, values }).collect();
        Caller { profile: name, agent, task, conversation, project, private: !shared, scope }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_token_narrows_a_scope_and_never_widens_it() {
        let scope = |values: [&str; 2]| {
            BTreeMap::from([("devices".into(), values.map(String::from).into())])
        };
        let profile = Profile { scope: scope(["A", "B"]), ..Profile::default() };
        let identity =
            Identity::new(Principal { scope: scope(["B", "C"]), ..Principal::default() }, None);
        assert_eq!(identity.caller(&profile).scope[0].values, ["B"]);
    }
}
