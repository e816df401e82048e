//! A candidate policy judges live calls in the background, and its disagreements are recorded.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::call::CallContext;
use super::chain::{Question, Ruling};
use crate::audit::{Event, Record, Verdict};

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
    pub(super) async fn shadow(
        self: &Arc<Self>,
        question: Question<'_>,
        arguments: &str,
        live: &Ruling,
    ) {
        let Some(candidate) = self.snapshot.catalog().await.shadow.clone() else { return };
        let Ok(permit) = Arc::clone(&self.host.shadow.0).try_acquire_owned() else {
            return tracing::warn!(
                "The shadow policy is {MAX_BACKLOG} calls behind, and skips {}.",
                self.trace
            );
        };
        let (context, call, arguments) =
            (Arc::clone(self), question.call.clone(), arguments.to_owned());
        let request =
            question.request.map(|(instance, method)| (instance.to_owned(), method.clone()));
        let (live_verdict, live_arguments) =
            (live.verdict(), live.rewritten.as_ref().map(|(value, _)| value.clone()));
        tokio::spawn(async move {
            let _permit = permit;
            let tool = context.snapshot.catalog().await.get(&call.tool.name);
            let tool = tool.filter(|tool| tool.component.name == call.tool.component);
            let request = request.as_ref().map(|(instance, method)| (instance.as_str(), method));
            let ruling = context
                .chain()
                .only(&candidate)
                .decide(Question { call: &call, tool, request }, &arguments)
                .await;
            let verdict = ruling.verdict();
            if verdict > Verdict::Rewrite {
                context.refund(&ruling.refundable);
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
                tool: Some(&call.tool.name),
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
