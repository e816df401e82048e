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
use crate::runtime::Set;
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
            .rehearse(&self.set(), identity, tool, Value::Object(arguments))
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
        Explanation { verdict, rule: ruling.rule, code, reason, arguments }
    }

    async fn rehearse(
        &self,
        set: &Set,
        identity: &Identity,
        name: &str,
        mut arguments: Value,
    ) -> Result<Ruling, Denial> {
        let catalog = set.catalog().await;
        let tool = self.screen(set, catalog, identity, name, &mut arguments)?;
        let chain = Chain::new(set, identity, Charging::Peek);
        let call = Call { id: "explain".into(), tool: tool.subject(), approved: false };
        let mut ruling = chain
            .decide(
                Question { call: &call, tool: Some(tool), request: None },
                &text::json(&arguments),
            )
            .await;

        // A passthrough tool's arguments spell out the request that it would make.
        let mut arguments = ruling.rewritten.clone().map_or(arguments, |(rewritten, _)| rewritten);
        let Some(method) = arguments["method"]
            .as_str()
            .filter(|_| tool.is_passthrough() && ruling.denial.is_none())
        else {
            return Ok(ruling);
        };
        let method = describe_method(catalog, tool, method, MethodTraits::of(method));
        tool.effect()
            .require(&method.name, method.effect)
            .map_err(|failure| (failure, "host: effect".into()))?;
        let request = Some((arguments["instance"].as_str().unwrap_or(DEFAULT_INSTANCE), &method));
        let params = arguments.get("params").map_or("{}".into(), text::json);
        let mut second =
            chain.decide(Question { call: &call, tool: Some(tool), request }, &params).await;
        if second.verdict() > ruling.verdict() {
            (ruling.denial, ruling.ask, ruling.rule) = (second.denial, second.ask, second.rule);
        }
        if let Some((params, _)) = second.rewritten {
            arguments["params"] = params;
            ruling.notes.append(&mut second.notes);
            ruling.rewritten = Some((arguments, String::new()));
        }
        Ok(ruling)
    }
}
