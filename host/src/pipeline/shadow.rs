//! A candidate policy judges live calls in the background, and its disagreements are recorded.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::act::Act;
use super::context::CallContext;
use super::judge::JudgeContext;
use super::origin::Origin;
use super::ruling::{Ruling, decide};
use crate::audit::{Event, Record, Verdict};
use crate::capabilities::Charging;
use crate::contract::Output;

/// A candidate that falls this far behind skips calls, and never holds one up.
const MAX_BACKLOG: u32 = 256;

pub struct Shadow(Arc<Semaphore>);

impl Default for Shadow {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_BACKLOG as usize)))
    }
}

impl Shadow {
    pub async fn finish(&self) {
        let _ = self.0.acquire_many(MAX_BACKLOG).await;
    }
}

impl CallContext {
    /// In turn, and not in the background, so that the candidate knows of it by the next call.
    pub async fn show_to_shadow(&self, origin: &Origin, output: &Output) {
        if let Some(candidate) = self.snapshot.shadow().await {
            let _ = self.chain().only(candidate).review(origin, None, output).await;
        }
    }

    pub async fn judge_in_shadow(self: &Arc<Self>, act: &Act<'_>, live: &Ruling) {
        let Some(candidate) = self.snapshot.shadow().await.cloned() else { return };
        let Ok(turn) = Arc::clone(&self.host.shadow.0).try_acquire_owned() else {
            return tracing::warn!(
                "The shadow policy is {MAX_BACKLOG} calls behind, and skips {}.",
                self.trace
            );
        };
        let (context, mut copy) =
            (Arc::clone(self), Act::new(act.kind, act.call.clone(), act.arguments.clone()));
        copy.facts.clone_from(&act.facts);
        let request = act.request.map(|(instance, method)| (instance.to_owned(), method.clone()));
        // The candidate's questions were never shown, so the live approval stands for them.
        copy.call.approved = !act.answered.is_empty();
        let has_schema = act.tool.is_some();
        let (live_verdict, live_arguments) =
            (live.verdict(), live.rewritten.as_ref().map(|(value, _)| value.clone()));
        tokio::spawn(async move {
            let _turn = turn;
            let tool =
                context.snapshot.catalog().await.get(&copy.call.tool.name).filter(|_| has_schema);
            let request = request.as_ref().map(|(instance, method)| (instance.as_str(), method));
            let act = Act { tool, request, ..copy };
            let mut ruling = decide(&context.chain().only(&candidate), &act, Charging::Spend).await;
            ruling.questions.retain(|_| !act.call.approved);
            let verdict = ruling.verdict();
            if verdict > Verdict::Rewrite {
                context.refund(&ruling.refundable).await;
            }
            let same_arguments = ruling.rewritten.map(|(value, _)| value) == live_arguments;
            if verdict == live_verdict && (verdict != Verdict::Rewrite || same_arguments) {
                return;
            }
            let method = match request {
                Some((_, method)) => Some(context.chain().for_audit(method.name.clone()).await),
                None => None,
            };
            context.host.audit.note(&Record {
                trace: Some(&context.trace),
                tool: Some(&act.call.tool.name),
                verdict: Some(verdict),
                live_verdict: Some(live_verdict),
                rule: ruling.rule.as_deref(),
                code: ruling.denial.map(|failure| failure.code.name()),
                methods: method.as_slice(),
                component_digest: Some(candidate.digest()),
                ..Record::by(Event::Shadow, &context.identity)
            });
        });
    }
}
