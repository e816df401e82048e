//! The `memory-hooks` role. A hook that fails or is late is left out, and the turn goes on.

use std::sync::Arc;

use futures_util::future::join_all;

use super::Host;
use super::call::Passage;
use super::chain::{Chain, Question};
use super::supervisor::Supervision;
use crate::audit::{Event, Verdict};
use crate::capabilities::{Charging, Residue, Terms};
use crate::contract::policy::Call;
use crate::contract::{Code, Content, Effect, Failure, Output};
use crate::identity::Identity;
use crate::runtime::{Component, Hook, Set, Tool};

/// What one memory answered, under its name.
pub type Recollection = (String, Result<Option<String>, Failure>);

impl Host {
    /// What the caller's memories put before this prompt.
    pub async fn recall(self: &Arc<Self>, identity: &Arc<Identity>, prompt: &str) -> String {
        let answers = self.run_hook(identity, Hook::Recall, prompt).await;
        let recalled: Vec<_> = answers.into_iter().filter_map(|(_, answer)| answer.ok()?).collect();
        recalled.join("\n\n")
    }

    /// Runs a hook of each memory that the caller may use for it.
    pub async fn run_hook(
        self: &Arc<Self>,
        identity: &Arc<Identity>,
        hook: Hook,
        text: &str,
    ) -> Vec<Recollection> {
        let set = self.set();
        let memories = set.catalog().await.components.iter().filter(|it| it.manifest.is_memory);
        let runs = memories.map(|memory| async {
            let tool = self.warrant(&set, identity, memory, hook).await?;
            let passage = self.begin_on(Arc::clone(&set), identity);
            let answer = passage.run_hook(tool, hook, text).await;
            let answer = passage.conclude(Event::Memory, answer).await;
            if let (Err(failure), false) = (&answer, hook == Hook::SelfTest) {
                tracing::warn!(
                    "`{}` skipped its {}. {}",
                    memory.name,
                    hook.name(),
                    failure.message
                );
            }
            Some((memory.name.clone(), answer))
        });
        join_all(runs).await.into_iter().flatten().collect()
    }

    /// A hook does unasked what a tool does on request, so the caller must be free to call one of
    /// the memory's tools that has the same effect.
    async fn warrant<'a>(
        &self,
        set: &'a Set,
        identity: &Identity,
        memory: &Arc<Component>,
        hook: Hook,
    ) -> Option<&'a Tool> {
        let mut tools = set.catalog().await.all().filter(|it| Arc::ptr_eq(&it.component, memory));
        if hook == Hook::SelfTest {
            return tools.next();
        }
        let profile =
            self.admit(set, identity).await.ok().filter(|_| !identity.principal.shared)?;
        let (chain, no_arguments) = (Chain::new(set, identity, Charging::Waive), "{}".into());
        let tools: Vec<_> = tools.filter(|tool| tool.effect() == hook.effect()).collect();
        for tool in tools.into_iter().filter(|tool| tool.is_open_to(identity, profile)) {
            let call = Call { id: hook.name().into(), tool: tool.subject(), approved: false };
            let question = Question { call: &call, tool: None, request: None };
            if chain.decide(question, &no_arguments).await.verdict() <= Verdict::Rewrite {
                return Some(tool);
            }
        }
        None
    }
}

impl Passage {
    async fn run_hook(
        self: &Arc<Self>,
        warrant: &Tool,
        hook: Hook,
        text: &str,
    ) -> Result<Option<String>, Failure> {
        let memory = &warrant.component;
        {
            let mut trail = self.trail.lock();
            trail.tool = format!("{}/{}", memory.name, hook.name());
            trail.component_digest = Some(memory.digest().into());
            trail.verdict = Some(Verdict::Allow);
        }
        let text = self.chain().redact(text.into()).await?;
        if hook.effect() != Effect::Read {
            self.record_intent().await?;
        }
        let mut call = Call { id: self.trace.clone(), tool: warrant.subject(), approved: false };
        let supervision = Supervision {
            passage: Arc::clone(self),
            call: call.clone(),
            dialogue: Default::default(),
            progress: None,
        };
        let terms = Terms {
            effect: hook.effect(),
            supervisor: Some(Arc::new(supervision)),
            charging: None,
        };
        let mut residue = Residue::default();
        let answer =
            self.set.call_hook(memory, &self.identity, hook, &text, terms, &mut residue).await;
        self.chain().log(memory, residue.log).await;
        let answer = answer.map_err(|fault| {
            Failure::new(fault.code(), format!("The component `{}` {fault}.", memory.name))
        });
        let Some(said) = answer?? else { return Ok(None) };

        // What the rules say of the tool's own results is not meant for this text.
        (call.tool.name, call.tool.conduct.reveals_secret) = (hook.name().into(), false);
        let output = Output { content: vec![Content::Text(said)], structured: None };
        let (output, _) = self.revise(&call, None, output).await?;
        // A cut would take off the mark that tells the model where untrusted text ends.
        if self.trail.lock().cut {
            let message = "It is larger than the profile's `max-result`. Raise that, or have the memory recall less.";
            return Err(Failure::new(Code::LimitExceeded, message));
        }
        Ok(output.into_texts().next())
    }
}
