//! `creel policy explain`.

use std::io::{self, Write};

use serde_json::Value;

use super::arguments::Call;
use super::{Invocation, Outcome};
use crate::pipeline::Explanation;
use crate::secrets;
use crate::text::printable;

pub async fn explain(invocation: &Invocation, call: &Call, json: bool) -> Outcome {
    let arguments = call.arguments()?;
    let (host, identity) = invocation.start().await?;
    let explanation = host.explain(&identity, &call.tool, arguments, None).await;
    let mut stdout = io::stdout().lock();
    let lines = if json {
        vec![serde_json::json!(explanation).to_string()]
    } else {
        describe(&explanation)
    };
    lines.iter().try_for_each(|line| writeln!(stdout, "{}", printable(&secrets::mask(line))))?;
    Ok(true)
}

pub(super) fn describe(
    Explanation { verdict, rule, code, reason, arguments, requests, unjudged, facts }: &Explanation,
) -> Vec<String> {
    let lines = [
        ("verdict", Some(verdict.name().to_owned())),
        ("code", code.map(String::from)),
        ("rule", Some(rule.clone().unwrap_or_else(|| "none".into()))),
        ("reason", Some(reason.clone()).filter(|reason| !reason.is_empty())),
        ("arguments", arguments.as_ref().map(Value::to_string)),
    ];
    let sent = requests.iter().map(|it| ("request", Some(format!("{} {}", it.method, it.params))));
    let later = unjudged
        .iter()
        .map(|method| ("request", Some(format!("{method}, judged when it is sent"))));
    let lines = lines.into_iter().chain(sent).chain(later);
    let lines = lines.chain(facts.iter().map(|(kind, thing)| (*kind, Some(thing.clone()))));
    lines.filter_map(|(label, value)| Some(format!("{label:10} {}", value?))).collect()
}
