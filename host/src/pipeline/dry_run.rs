//! What would become of a call. It is judged as a live one is, and its tool runs against a mock
//! gateway, with no other way to reach or change anything.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};

use super::admission::Accepted;
use super::context::CallContext;
use super::judge::{Mode, Permit, Permitted, Refusal, judge};
use super::origin::Origin;
use super::ruling::Question;
use super::supervisor::{Client, SentRequest};
use super::{AgentCall, Host};
use crate::audit::Verdict;
use crate::config::AGENT_COMPONENT;
use crate::contract::{Content, Failure, Output};
use crate::identity::Identity;

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub verdict: Verdict,
    /// The policy and the setting that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<&'static str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// What the tool would get, if that is not what was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
    /// What it sent to the mock, after any rewrite.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<SentRequest>,
    /// Its methods that it did not get as far as sending there, and that are judged when it does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<String>,
    /// What it touches, by kind.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<(&'static str, String)>,
}

/// What a call that is not denied would meet.
#[derive(Default)]
pub(super) struct Foreseen {
    pub questions: Vec<Question>,
    pub arguments: Option<Value>,
    pub notes: Vec<String>,
    pub requests: Vec<SentRequest>,
    unjudged: Vec<String>,
    origin: Option<Origin>,
}

impl From<Permit> for Foreseen {
    fn from(permit: Permit) -> Self {
        let Permitted { call, facts, questions, rewritten, notes, .. } = permit.redeem();
        let origin = Some(Origin::of(call, facts));
        Self { questions, arguments: rewritten, notes, origin, ..Self::default() }
    }
}

/// What becomes of a call in a sequence that tests a policy.
pub struct Sequel {
    /// What the tool answers, if it runs.
    pub result: String,
    /// Whether a person says yes, if asked.
    pub is_approved: bool,
}

impl Host {
    /// `tool` is one that Creel serves, or `agent/NAME`. With a sequel, the call is counted and
    /// remembered, so the host's state must be a scratch one.
    pub async fn explain(
        self: &Arc<Self>,
        identity: &Arc<Identity>,
        tool: &str,
        arguments: Map<String, Value>,
        sequel: Option<Sequel>,
    ) -> Explanation {
        let mode = if sequel.is_some() { Mode::Test } else { Mode::DryRun };
        let context = self.begin(self.snapshot(), identity, mode);
        let found = match tool.split_once('/') {
            Some((AGENT_COMPONENT, tool)) => {
                let directory = std::env::current_dir().ok();
                let call = AgentCall { tool, arguments, directory: directory.as_deref() };
                context.judge_agent_tool(call).await.map(Foreseen::from)
            }
            _ => async { context.dry_run(&context.accept(tool, arguments).await?).await }.await,
        };
        if let (Ok(Foreseen { origin: Some(origin), questions, .. }), Some(sequel)) =
            (&found, sequel)
            && (questions.is_empty() || sequel.is_approved)
        {
            let output = Output { content: vec![Content::Text(sequel.result)], structured: None };
            let _ = context.chain().review(origin, None, &output).await;
        }
        let facts =
            context.draft.lock().facts.as_ref().map(|facts| facts.touched()).unwrap_or_default();
        let (verdict, rule) = {
            let mut draft = context.draft.lock();
            (draft.verdict.unwrap_or(Verdict::Deny), draft.rule.take())
        };
        let (code, reason) = match &found {
            Err(failure) => (Some(failure.code.name()), failure.message.clone()),
            Ok(it) => (
                None,
                format!("{} {}", Question::reasons(&it.questions), it.notes.join(" "))
                    .trim()
                    .into(),
            ),
        };
        let Foreseen { arguments, requests, unjudged, .. } = found.unwrap_or_default();
        Explanation { verdict, rule, code, reason, arguments, requests, unjudged, facts }
    }
}

impl CallContext {
    pub async fn dry_run(self: &Arc<Self>, call: &Accepted<'_>) -> Result<Foreseen, Failure> {
        let tool = call.tool;
        let permit = judge(self, self.act_of(call, &[])).await.map_err(Refusal::into_failure)?;
        if !tool.component.reaches_gateways() && tool.declared().conduct.methods.is_empty() {
            return Ok(permit.into());
        }
        let mut arguments = permit.rewritten().cloned();
        let (_, report) = self.supervise_tool(permit, tool, Client::default()).await;
        report.denial.map_or(Ok(()), Err)?;

        let requests = report.requests;
        if let (Some(holder), [request]) = (tool.argument_for_params(), &*requests)
            && request.is_rewritten
            && tool.is_passthrough()
        {
            arguments.get_or_insert_with(|| call.arguments.clone())[holder] =
                request.params.clone();
        }
        let unsent = tool.methods().filter(|name| requests.iter().all(|it| it.method != *name));
        let unjudged = unsent.map(String::from).collect();
        Ok(Foreseen {
            questions: report.questions,
            arguments,
            notes: report.origin.notes.clone(),
            origin: Some(report.origin),
            requests,
            unjudged,
        })
    }
}
