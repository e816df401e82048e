//! The `memory-hooks` role. A hook that fails or is late is left out, and the turn goes on.

use std::sync::Arc;

use futures_util::future::join_all;

use super::Host;
use super::act::{Act, Kind};
use super::context::CallContext;
use super::judge::{Mode, Permit, Refusal, judge};
use super::review::Revised;
use crate::audit::Event;
use crate::contract::{Code, Content, Failure, Output};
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
            let (context, permit) = self.judge_hook(&snapshot, identity, memory, hook).await?;
            let answer =
                async { context.run_and_review_hook(permit?, memory, hook, text).await }.await;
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
    async fn judge_hook(
        self: &Arc<Self>,
        snapshot: &Arc<Snapshot>,
        identity: &Arc<Identity>,
        memory: &Arc<Component>,
        hook: Hook,
    ) -> Option<(Arc<CallContext>, Result<Permit, Failure>)> {
        let kind = if hook == Hook::SelfTest { Kind::SelfTest } else { Kind::MemoryHook };
        let profile = self
            .active_profile(snapshot, identity)
            .await
            .ok()
            .filter(|_| !identity.principal.shared)?;
        let stands_for_it = |tool: &&Tool| {
            Arc::ptr_eq(&tool.component, memory)
                && (kind == Kind::SelfTest
                    || tool.effect() == hook.effect() && tool.is_open_to(identity, profile))
        };
        for tool in Vec::from_iter(snapshot.catalog().await.all().filter(stands_for_it)) {
            let context = self.begin(Arc::clone(snapshot), identity, Mode::Live);
            context.draft.lock().tool = format!("{}/{}", memory.name, hook.name());
            context.draft.lock().component_digest = Some(memory.digest().into());
            let mut call = context.call_of(tool.subject());
            call.tool.conduct.effect = hook.effect();
            match judge(&context, Act::new(kind, call, "{}".to_owned()))
                .await
                .map_err(Refusal::into_failure)
            {
                Err(failure) if failure.code != Code::AuditUnavailable => {}
                judged => return Some((context, judged)),
            }
        }
        None
    }
}

impl CallContext {
    async fn run_and_review_hook(
        self: &Arc<Self>,
        permit: Permit,
        memory: &Arc<Component>,
        hook: Hook,
        text: &str,
    ) -> Result<Option<String>, Failure> {
        let text = self.chain().redact(text.into()).await?;
        let (Some(said), mut origin) = self.run_hook(permit, memory, hook, &text).await? else {
            return Ok(None);
        };
        // What the rules say of the tool's own results is not meant for this text.
        let tool = &mut origin.call.tool;
        (tool.name, tool.conduct.reveals_secret) = (hook.name().into(), false);
        let output = Output { content: vec![Content::Text(said)], structured: None };
        let Revised { output, is_cut, .. } = self.revise(origin, None, output).await?;
        // A cut would take off the mark that tells the model where untrusted text ends.
        if is_cut {
            let message = "It is larger than the profile's `max-result`. Raise that, or have the memory recall less.";
            return Err(Failure::new(Code::LimitExceeded, message));
        }
        Ok(output.into_texts().next())
    }
}
