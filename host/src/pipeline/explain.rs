//! What would become of a call. No tool runs, and no counter moves.

use serde::Serialize;
use serde_json::{Map, Value};

use super::chain::{Chain, Denial, Question, Ruling};
use super::supervisor::describe_method;
use super::{Host, arguments};
use crate::audit::Verdict;
use crate::capabilities::Charging;
use crate::contract::policy::Call;
use crate::gateway::{DEFAULT_INSTANCE, MethodTraits};
use crate::identity::Identity;
use crate::runtime::{Catalog, Snapshot, Tool};
use crate::text;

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
    /// Gateway requests that only running the tool would spell out, and that are judged then.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<String>,
}

impl Host {
    pub async fn explain(
        &self,
        identity: &Identity,
        tool: &str,
        mut arguments: Map<String, Value>,
    ) -> Explanation {
        arguments::take_view(&mut arguments);
        let ruling = self
            .rehearse(&self.snapshot(), identity, tool, Value::Object(arguments))
            .await
            .unwrap_or_else(|(failure, rule)| Ruling {
                denial: Some(failure),
                rule: Some(rule),
                ..Ruling::default()
            });
        let verdict = ruling.verdict();
        let code = ruling.denial.as_ref().map(|failure| failure.code.name());
        let reason = ruling
            .denial
            .map(|failure| failure.message)
            .or(ruling.ask)
            .unwrap_or_else(|| ruling.notes.join(" "));
        let arguments =
            ruling.rewritten.filter(|_| verdict != Verdict::Deny).map(|(arguments, _)| arguments);
        let snapshot = self.snapshot();
        let runs = snapshot
            .catalog()
            .await
            .get(&text::served_name(tool))
            .filter(|tool| verdict != Verdict::Deny && !tool.is_passthrough());
        let unjudged = runs.map(|tool| tool.declared().conduct.methods.clone()).unwrap_or_default();
        Explanation { verdict, rule: ruling.rule, code, reason, arguments, unjudged }
    }

    async fn rehearse(
        &self,
        snapshot: &Snapshot,
        identity: &Identity,
        name: &str,
        mut arguments: Value,
    ) -> Result<Ruling, Denial> {
        let catalog = snapshot.catalog().await;
        let tool = self.screen(snapshot, catalog, identity, name, &mut arguments).await?;
        let chain = Chain::new(snapshot, identity, Charging::Peek);
        let call = Call { id: "explain".into(), tool: tool.subject(), approved: false };
        let mut ruling = chain
            .decide(
                Question { call: &call, tool: Some(tool), request: None },
                &text::json(&arguments),
            )
            .await;

        let mut arguments = ruling.rewritten.clone().map_or(arguments, |(rewritten, _)| rewritten);
        let request = chain.foresee_request(catalog, &call, tool, &arguments);
        let Some(mut second) = request.await.filter(|_| ruling.denial.is_none()) else {
            return Ok(ruling);
        };
        if let Some(reason) = second.ask.clone() {
            ruling.ask_also(reason);
            ruling.rule = second.rule.clone();
        }
        if second.verdict() > ruling.verdict() {
            (ruling.denial, ruling.rule) = (second.denial, second.rule);
        }
        if let Some((params, _)) = second.rewritten {
            arguments["params"] = params;
            ruling.notes.append(&mut second.notes);
            ruling.rewritten = Some((arguments, String::new()));
        }
        Ok(ruling)
    }
}

impl Chain<'_> {
    /// Judges the request that a passthrough tool's arguments spell out, without charging for it.
    pub(super) async fn foresee_request(
        self,
        catalog: &Catalog,
        call: &Call,
        tool: &Tool,
        arguments: &Value,
    ) -> Option<Ruling> {
        let name = tool.chosen_method(arguments)?;
        let method = describe_method(catalog, tool, name, MethodTraits::of(name));
        if let Err(failure) = tool.effect().require(name, method.effect) {
            return Some(Ruling {
                denial: Some(failure),
                rule: Some("host: effect".into()),
                ..Ruling::default()
            });
        }
        let request = Some((arguments["instance"].as_str().unwrap_or(DEFAULT_INSTANCE), &method));
        let params = arguments.get("params").map_or("{}".into(), text::json);
        Some(
            self.charging(Charging::Peek)
                .decide(Question { call, tool: Some(tool), request }, &params)
                .await,
        )
    }
}
