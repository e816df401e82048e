//! The `memory-hooks` role. A hook that fails or is late is left out, and the turn goes on.

use std::sync::Arc;

use futures_util::future::join_all;

use super::Host;
use super::call::CallContext;
use super::chain::{Chain, Question};
use super::supervisor::Supervision;
use crate::audit::{Event, Verdict};
use crate::capabilities::{CallPermissions, Charging, LogsAndCharges};
use crate::contract::policy::Call;
use crate::contract::{Code, Content, Effect, Failure, Output};
use crate::identity::Identity;
use crate::runtime::{Component, Hook, Snapshot, Tool};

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
        let snapshot = self.snapshot();
        let memories =
            snapshot.catalog().await.components.iter().filter(|it| it.manifest.is_memory);
        let runs = memories.map(|memory| async {
            let tool = self.authorizing_tool(&snapshot, identity, memory, hook).await?;
            let context = self.begin_on(Arc::clone(&snapshot), identity);
            let answer = context.run_hook(tool, hook, text).await;
            let answer = context.conclude(Event::Memory, answer).await;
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
    async fn authorizing_tool<'a>(
        &self,
        snapshot: &'a Snapshot,
        identity: &Identity,
        memory: &Arc<Component>,
        hook: Hook,
    ) -> Option<&'a Tool> {
        let mut tools =
            snapshot.catalog().await.all().filter(|it| Arc::ptr_eq(&it.component, memory));
        if hook == Hook::SelfTest {
            return tools.next();
        }
        let profile = self
            .active_profile(snapshot, identity)
            .await
            .ok()
            .filter(|_| !identity.principal.shared)?;
        let (chain, no_arguments) = (Chain::new(snapshot, identity, Charging::Waive), "{}".into());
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

impl CallContext {
    async fn run_hook(
        self: &Arc<Self>,
        authorizing_tool: &Tool,
        hook: Hook,
        text: &str,
    ) -> Result<Option<String>, Failure> {
        let memory = &authorizing_tool.component;
        {
            let mut draft = self.draft.lock();
            draft.tool = format!("{}/{}", memory.name, hook.name());
            draft.component_digest = Some(memory.digest().into());
            draft.verdict = Some(Verdict::Allow);
        }
        let text = self.chain().redact(text.into()).await?;
        if hook.effect() != Effect::Read {
            self.record_intent().await?;
        }
        let mut call =
            Call { id: self.trace.clone(), tool: authorizing_tool.subject(), approved: false };
        let supervision = Supervision {
            context: Arc::clone(self),
            call: call.clone(),
            dialogue: Default::default(),
            progress: None,
        };
        let permissions = CallPermissions {
            effect: hook.effect(),
            supervisor: Some(Arc::new(supervision)),
            charging: None,
        };
        let mut left_behind = LogsAndCharges::default();
        let answer = self
            .snapshot
            .call_hook(memory, &self.identity, hook, &text, permissions, &mut left_behind)
            .await;
        self.chain().log(memory, left_behind.log).await;
        let answer = answer.map_err(|fault| {
            Failure::new(fault.code(), format!("The component `{}` {fault}.", memory.name))
        });
        let Some(said) = answer?? else { return Ok(None) };

        // What the rules say of the tool's own results is not meant for this text.
        (call.tool.name, call.tool.conduct.reveals_secret) = (hook.name().into(), false);
        let output = Output { content: vec![Content::Text(said)], structured: None };
        let (output, _) = self.revise(&call, None, output).await?;
        // A cut would take off the mark that tells the model where untrusted text ends.
        if self.draft.lock().cut {
            let message = "It is larger than the profile's `max-result`. Raise that, or have the memory recall less.";
            return Err(Failure::new(Code::LimitExceeded, message));
        }
        Ok(output.into_texts().next())
    }
}
