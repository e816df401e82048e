//! Steps 4 and 7 for an agent's own tools, which Creel judges and does not run.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::Host;
use super::act::{Act, Kind};
use super::context::CallContext;
use super::judge::{Mode, Permit, Permitted, Refusal, judge};
use super::review::{Origin, Revised};
use super::ruling::Question;
use super::write_back::{self, WriteBack};
use crate::audit::Event;
use crate::config::AGENT_COMPONENT;
use crate::contract::policy::{Call, Subject};
use crate::contract::{Audience, Conduct, Content, Effect, Failure, Output, Scoping};
use crate::identity::Identity;
use crate::runtime::AgentTool;
use crate::secrets::MASK_START;
use crate::text;

/// The policy's own note would send the model to `_view`, which would run such a tool again.
const CUT_NOTE: &str = "The result was cut to fit. To see the rest, ask for a smaller part; `_view` does not work here.";

const MASK_NOTE: &str = "The originals are intact. To change such a file, edit other lines, and leave the masked ones out of the edit.";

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
}

/// What the model must see instead of a result.
pub struct Review {
    pub texts: Vec<String>,
    /// What was changed.
    pub note: String,
}

impl Host {
    /// `directory` is where the agent's relative paths start.
    pub async fn judge_agent_tool(
        self: &Arc<Self>,
        identity: &Arc<Identity>,
        tool: &str,
        arguments: Map<String, Value>,
        directory: Option<&Path>,
    ) -> Result<Clearance, Failure> {
        let context = self.begin(self.snapshot(), identity, Mode::Live);
        let judged = match context.judge_agent_tool(tool, arguments, directory).await {
            Ok(permit) => context.clearance(permit).await,
            Err(failure) => Err(failure),
        };
        context.conclude(Event::Call, judged).await
    }

    /// `None` lets the result through as it is.
    pub async fn review_agent_tool(
        self: &Arc<Self>,
        identity: &Arc<Identity>,
        tool: &str,
        texts: Vec<String>,
    ) -> Result<Option<Review>, Failure> {
        let context = self.begin(self.snapshot(), identity, Mode::Live);
        let reviewed = context.review_agent_tool(tool, texts).await;
        context.conclude(Event::Result, reviewed).await
    }
}

impl CallContext {
    /// Such a tool declares nothing, so the worst is assumed of it.
    async fn agent_call(&self, tool: &str) -> Result<Call, Failure> {
        let recorded_name = self.chain().for_audit(tool.into()).await;
        self.draft.lock().tool = format!("{AGENT_COMPONENT}/{recorded_name}");
        self.accept_caller().await?;
        let conduct = Conduct {
            effect: Effect::Destructive,
            audience: Audience::Everyone,
            scoping: Scoping::Undeclared,
            overwrites: true,
            reveals_secret: false,
            methods: Vec::new(),
        };
        let name = text::served_name(tool).into();
        Ok(self.call_of(Subject { name, component: AGENT_COMPONENT.into(), conduct }))
    }

    pub async fn judge_agent_tool(
        self: &Arc<Self>,
        tool: &str,
        arguments: Map<String, Value>,
        directory: Option<&Path>,
    ) -> Result<Permit, Failure> {
        let (mut call, mut objection) = (self.agent_call(tool).await?, None);
        let is_command = arguments.contains_key("command");
        let may_store = is_command || AgentTool::may_store(tool);
        let overwrites = &mut call.tool.conduct.overwrites;
        *overwrites = false;
        if may_store {
            match Box::pin(write_back::assess(self.chain(), &arguments, directory)).await {
                WriteBack::Harmless => {}
                WriteBack::Loses(denial) => objection = Some(denial),
                WriteBack::Unknown => *overwrites = true,
            }
        }
        let act = Act::new(Kind::AgentTool, call, text::json(&arguments.into()));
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
            ask = Some(Ask { reason, arguments: chain.redact(arguments).await? });
        }
        Ok(Clearance { arguments: rewritten, ask, note: chain.for_audit(notes.join(" ")).await })
    }

    async fn review_agent_tool(
        &self,
        tool: &str,
        texts: Vec<String>,
    ) -> Result<Option<Review>, Failure> {
        let call = self.agent_call(tool).await?;
        let origin =
            Origin { call, methods: Vec::new(), answered_policies: Vec::new(), notes: Vec::new() };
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
