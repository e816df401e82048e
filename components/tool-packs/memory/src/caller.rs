//! Whose memory a call reaches. No argument and no citation has a say in it.

use creel_sdk::{Code, Failure, Result, context, participant};

use crate::citation::missing;
use crate::config::{Config, OWNER, ScopeMode};
use crate::scope::Scope;

pub struct Caller {
    /// Where it writes.
    pub own: Scope,
    /// What it also reads: its memory outside the project, and that of its other accounts.
    others: Vec<Scope>,
    pub author: String,
    pub conversation: String,
    is_unattended: bool,
}

impl Caller {
    pub fn current(config: &Config) -> Self {
        let (caller, turn) = (context::current_caller(), participant::current());
        let agent = caller.agent.as_ref().or(config.agent_of_profile.get(&caller.profile));
        let agent = agent.unwrap_or(&caller.profile);
        let names = config.names_of(turn.person.as_deref().unwrap_or(OWNER));
        let projects = match (&config.scope_mode, &turn.folder) {
            (ScopeMode::Agent, _) | (ScopeMode::Person, None) => vec![None],
            (_, Some(folder)) => vec![Some(folder.as_str()), None],
            (ScopeMode::Project, None) => vec![caller.project.as_deref()],
        };
        let people = if config.scope_mode == ScopeMode::Agent { &[None][..] } else { &names };
        let mut scopes = Vec::new();
        for project in projects {
            scopes
                .extend(people.iter().map(|person| Scope::new(agent, person.as_deref(), project)));
        }
        Self {
            own: scopes.remove(0),
            others: scopes,
            author: names[0].as_deref().unwrap_or(OWNER).into(),
            conversation: caller.conversation.unwrap_or_default(),
            is_unattended: turn.unattended,
        }
    }

    pub fn for_self_test() -> Self {
        let (author, conversation) = (OWNER.into(), String::new());
        Self {
            own: Scope::for_self_test(),
            others: Vec::new(),
            author,
            conversation,
            is_unattended: false,
        }
    }

    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        [&self.own].into_iter().chain(&self.others)
    }

    /// Fails unless a person began the turn.
    pub fn attended(self) -> Result<Self> {
        let message = "No person began this turn, so it may read the memory and not change it. Tell the user instead.";
        if self.is_unattended { Err(Failure::new(Code::PolicyDenied, message)) } else { Ok(self) }
    }
}

/// Does `work` in the first scope that has what it cites.
pub fn in_any<'a, T>(
    scopes: impl IntoIterator<Item = &'a Scope>,
    work: impl Fn(&'a Scope) -> Result<T>,
) -> Result<T> {
    let is_elsewhere = |done: &Result<T>| done.as_ref().is_err_and(|it| *it == missing());
    scopes.into_iter().map(work).find(|done| !is_elsewhere(done)).unwrap_or_else(|| Err(missing()))
}
