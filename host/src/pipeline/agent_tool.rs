//! Steps 4 and 7 for an agent's own tools, which Creel judges and does not run.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Host;
use super::admission::CALLER_RULE;
use super::call::CallContext;
use super::chain::Question;
use crate::audit::Event;
use crate::config::AGENT_COMPONENT;
use crate::contract::policy::{Call, Subject};
use crate::contract::{Audience, Code, Conduct, Content, Effect, Failure, Output, Scoping};
use crate::identity::Identity;
use crate::text;

/// The policy's own note would send the model to `_view`, which would run such a tool again.
const CUT_NOTE: &str = "The result was cut to fit. To see the rest, ask for a smaller part; `_view` does not work here.";

/// The terms on which a call may go ahead.
pub struct Clearance {
    /// What the tool must get instead.
    pub arguments: Option<Value>,
    /// Why the agent must first ask its user.
    pub ask: Option<String>,
    /// What was rewritten.
    pub note: String,
}

/// What the model must see instead of a result.
pub struct Review {
    pub texts: Vec<String>,
    /// What was changed.
    pub note: String,
}

impl Host {
    pub async fn judge_agent_tool(
        self: &Arc<Self>,
        identity: &Arc<Identity>,
        tool: &str,
        arguments: Map<String, Value>,
    ) -> Result<Clearance, Failure> {
        let context = self.begin(identity);
        let judged = context.judge_agent_tool(tool, Value::Object(arguments)).await;
        if judged.is_err() {
            context.refund_call().await;
        }
        context.conclude(Event::Call, judged).await
    }

    /// `None` lets the result through as it is.
    pub async fn review_agent_tool(
        self: &Arc<Self>,
        identity: &Arc<Identity>,
        tool: &str,
        texts: Vec<String>,
    ) -> Result<Option<Review>, Failure> {
        let context = self.begin(identity);
        let reviewed = context.review_agent_tool(tool, texts).await;
        context.conclude(Event::Result, reviewed).await
    }
}

impl CallContext {
    /// Such a tool declares nothing, so the worst is assumed of it.
    async fn agent_call(&self, tool: &str) -> Result<Call, Failure> {
        let recorded_name = self.chain().for_audit(tool.into()).await;
        self.draft.lock().tool = format!("{AGENT_COMPONENT}/{recorded_name}");
        let admitted = self.host.active_profile(&self.snapshot, &self.identity).await;
        admitted.map_err(|failure| self.draft.lock().deny((failure, CALLER_RULE.into())))?;
        let conduct = Conduct {
            effect: Effect::Destructive,
            audience: Audience::Everyone,
            scoping: Scoping::Undeclared,
            overwrites: true,
            reveals_secret: false,
            methods: Vec::new(),
        };
        let name = text::served_name(tool).into();
        let tool = Subject { name, component: AGENT_COMPONENT.into(), conduct };
        Ok(Call { id: self.trace.clone(), tool, approved: false })
    }

    async fn judge_agent_tool(
        self: &Arc<Self>,
        tool: &str,
        arguments: Value,
    ) -> Result<Clearance, Failure> {
        let (call, text) = (self.agent_call(tool).await?, text::json(&arguments));
        let question = Question { call: &call, tool: None, request: None };
        let mut ruling = self.chain().decide(question, &text).await;
        // Otherwise nothing here waits for the packs to load.
        if self.snapshot.config.policy.shadow.is_some() {
            self.shadow(question, &text, &ruling).await;
        }
        let profile = self.snapshot.config.profiles.get(&self.identity.principal.profile);
        if let Some(reason) = &ruling.ask
            && profile.is_some_and(|profile| profile.elicitation == Some(false))
        {
            let message = format!("{reason} This profile does not let the agent's user approve.");
            ruling.denial.get_or_insert(Failure::new(Code::PolicyDenied, message));
        }
        let note = ruling.notes.join(" ");
        {
            let mut draft = self.draft.lock();
            draft.absorb(&mut ruling);
            draft.refundable = ruling.refundable;
        }
        let (arguments, rewritten_text) = ruling.rewritten.unzip();
        self.note_whole_arguments(&rewritten_text.unwrap_or(text)).await;
        if let Some(failure) = ruling.denial {
            return Err(failure);
        }
        let ask = match ruling.ask {
            Some(reason) => Some(self.chain().for_audit(reason).await),
            None => None,
        };
        Ok(Clearance { arguments, ask, note: self.chain().for_audit(note).await })
    }

    async fn review_agent_tool(
        &self,
        tool: &str,
        texts: Vec<String>,
    ) -> Result<Option<Review>, Failure> {
        let call = self.agent_call(tool).await?;
        let content = texts.iter().cloned().map(Content::Text).collect();
        let (output, note) = self.revise(&call, None, Output { content, structured: None }).await?;
        let revised: Vec<_> = output.into_texts().collect();
        let note = if self.draft.lock().cut { CUT_NOTE.into() } else { note };
        Ok((revised != texts).then_some(Review { texts: revised, note }))
    }
}
