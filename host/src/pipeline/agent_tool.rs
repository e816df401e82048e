//! Steps 4 and 7 for an agent's own tools, which Creel judges and does not run.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::Host;
use super::act::{Act, Kind};
use super::context::CallContext;
use super::judge::{Mode, Permit, Permitted, Refusal, judge};
use super::origin::Origin;
use super::review::Revised;
use super::ruling::Question;
use super::write_back::{self, WriteBack};
use crate::audit::Event;
use crate::config::AGENT_COMPONENT;
use crate::contract::policy::Subject;
use crate::contract::{Audience, Conduct, Content, Effect, Failure, Output, Scoping};
use crate::identity::Identity;
use crate::runtime::AgentTool;
use crate::secrets::MASK_START;
use crate::text;

/// The policy's own note would send the model to `_view`, which would run such a tool again.
const CUT_NOTE: &str = "The result was cut to fit. To see the rest, ask for a smaller part; `_view` does not work here.";

const MASK_NOTE: &str = "The originals are intact. To change such a file, edit other lines, and leave the masked ones out of the edit.";

/// A call of an agent's own tool.
pub struct AgentCall<'a> {
    pub tool: &'a str,
    pub arguments: Map<String, Value>,
    /// Where the agent's relative paths start.
    pub directory: Option<&'a Path>,
}

/// How a call may go ahead.
pub struct Clearance {
    /// What the tool must get instead.
    pub arguments: Option<Value>,
    pub ask: Option<Ask>,
    /// What was rewritten.
    pub note: String,
}

/// What the agent must first put to its user, redacted.
pub struct Ask {
    pub reason: String,
    /// As the tool will get them.
    pub arguments: String,
    /// For the record of the answer.
    pub trace: String,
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
        call: AgentCall<'_>,
    ) -> Result<Clearance, Failure> {
        let context = self.begin(self.snapshot(), identity, Mode::Live);
        let judged = match context.judge_agent_tool(call).await {
            Ok(permit) => context.clearance(permit).await,
            Err(failure) => Err(failure),
        };
        context.conclude(Event::Call, judged).await
    }

    /// `None` lets the result through as it is.
    pub async fn review_agent_tool(
        self: &Arc<Self>,
        identity: &Arc<Identity>,
        call: AgentCall<'_>,
        texts: Vec<String>,
        has_failed: bool,
    ) -> Result<Option<Review>, Failure> {
        let context = self.begin(self.snapshot(), identity, Mode::Live);
        let reviewed = context.review_agent_tool(call, texts, has_failed).await;
        context.conclude(Event::Result, reviewed).await
    }
}

impl CallContext {
    /// Such a tool declares nothing, so the worst is assumed of it.
    async fn agent_act(&self, call: &AgentCall<'_>) -> Result<Act<'static>, Failure> {
        let (tool, arguments) =
            (call.tool, Arc::new(serde_json::to_string(&call.arguments).unwrap_or_default()));
        let recorded_name = self.chain().for_audit(tool.into()).await;
        self.draft.lock().tool = format!("{AGENT_COMPONENT}/{recorded_name}");
        self.accept_caller().await?;
        let name = text::served_name(tool).into_owned();
        let (facts, methods) = self.facts_of_agent_tool(&name, &arguments, call.directory);
        let conduct = Conduct {
            effect: Effect::Destructive,
            audience: Audience::Everyone,
            scoping: Scoping::Undeclared,
            overwrites: true,
            reveals_secret: false,
            methods,
        };
        let call = self.call_of(Subject { name, component: AGENT_COMPONENT.into(), conduct });
        Ok(Act { facts: Some(facts.into()), ..Act::new(Kind::AgentTool, call, arguments) })
    }

    pub async fn judge_agent_tool(
        self: &Arc<Self>,
        call: AgentCall<'_>,
    ) -> Result<Permit, Failure> {
        let mut act = self.agent_act(&call).await?;
        let mut objection = None;
        for method in &act.call.tool.conduct.methods {
            self.snapshot.catalog().await;
            objection = objection.or_else(|| self.objection_to(method));
        }
        let is_command = call.arguments.contains_key("command");
        let may_store = is_command || AgentTool::may_store(call.tool);
        let overwrites = &mut act.call.tool.conduct.overwrites;
        *overwrites = false;
        if may_store {
            match Box::pin(write_back::assess(self.chain(), &call)).await {
                WriteBack::Harmless => {}
                WriteBack::Loses(denial) => objection = Some(denial),
                WriteBack::Unknown => *overwrites = true,
            }
        }
        let profile = self.snapshot.config.profiles.get(&self.identity.principal.profile);
        let may_not_approve = profile.is_some_and(|profile| profile.elicitation == Some(false));
        let cannot_ask =
            may_not_approve.then_some("This profile does not let the agent's user approve.");
        judge(self, Act { cannot_ask, objection, ..act }).await.map_err(Refusal::into_failure)
    }

    async fn clearance(&self, permit: Permit) -> Result<Clearance, Failure> {
        let (Permitted { arguments, rewritten, questions, notes, .. }, chain) =
            (permit.redeem(), self.chain());
        let mut ask = None;
        if !questions.is_empty() {
            let reason = chain.for_audit(Question::reasons(&questions)).await;
            ask = Some(Ask {
                reason,
                trace: self.trace.clone(),
                arguments: chain.redact(Arc::unwrap_or_clone(arguments)).await?,
            });
        }
        Ok(Clearance { arguments: rewritten, ask, note: chain.for_audit(notes.join(" ")).await })
    }

    pub async fn review_agent_tool(
        &self,
        call: AgentCall<'_>,
        texts: Vec<String>,
        has_failed: bool,
    ) -> Result<Option<Review>, Failure> {
        let Act { call, facts, .. } = self.agent_act(&call).await?;
        let facts = facts.map(|facts| if has_failed { facts.failed() } else { facts });
        let origin = Origin::of(call, facts);
        let output = Output {
            content: texts.iter().cloned().map(Content::Text).collect(),
            structured: None,
        };
        let Revised { output, notes, is_cut } = self.revise(origin, None, output).await?;
        let revised: Vec<_> = output.into_texts().collect();
        let note = match revised.iter().any(|text| text.contains(MASK_START)) {
            _ if is_cut => CUT_NOTE.into(),
            true => format!("{notes} {MASK_NOTE}"),
            false => notes,
        };
        Ok((revised != texts).then_some(Review { texts: revised, note }))
    }
}
