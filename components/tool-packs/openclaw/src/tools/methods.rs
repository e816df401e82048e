//! Any method: finding it, and sending it.

use std::cmp::Reverse;
use std::sync::LazyLock;

use creel_sdk::{Code, Effect, Failure, Output, Result};
use serde_json::{Map, Value, json};

use crate::argument::{Argument, choice, count, object, text};
use crate::call::{Call, MAX_WAIT_MS};
use crate::catalog::{self, Method};
use crate::gateway::advertises;
use crate::row::{Bound, Row, tool};

const REQUEST: &[Argument] =
    &[text("method").required().about("Such as tasks.list."), object("params").becomes("")];

pub const TOOLS: &[Row] = &[
    tool(
        "find",
        Effect::Read,
        "Searches all of the gateway's methods, most of which have no tool of their own, and gives \
         their effect and params. Send one with openclaw_read or openclaw_call.",
    )
    .takes(&[
        text("query").about("Keywords, or a method's exact name for its full schema."),
        choice("effect", &["read", "write", "destructive"]),
        count("limit").usually(10),
    ])
    .bound(Bound::Free)
    .run(find),
    tool("read", Effect::Read, "Sends any gateway method that changes nothing. See openclaw_find.")
        .takes(REQUEST)
        .also(&["*"])
        .waits()
        .run(read),
    tool(
        "call",
        Effect::Destructive,
        "Sends any gateway method. See openclaw_find; prefer a typed tool or openclaw_read.",
    )
    .takes(REQUEST)
    .also(&["*"])
    .waits()
    .run(send),
];

fn send(mut call: Call) -> Result<Output> {
    let method: String = call.need("method")?;
    let mut params: Map<String, Value> = call.take("params")?.unwrap_or_default();
    super::cron::prepare(&method, &mut params)?;
    let wait_ms = params.get("timeoutMs").and_then(Value::as_u64).unwrap_or(0);
    let payload = call.gateway.request(&method, params, wait_ms.min(MAX_WAIT_MS))?;
    call.reply(payload)
}

/// The host refuses anything but a read; this says what to do about it.
fn read(call: Call) -> Result<Output> {
    let name = call.params["method"].as_str().unwrap_or_default().to_owned();
    let is_read = Method::named(&name).is_some_and(|method| method.effect == Effect::Read);
    send(call).map_err(|failure| match failure.code {
        Code::CapabilityDenied if !is_read => Failure::invalid(format!(
            "`{name}` is not known to be a read. Check it with openclaw_find, or use openclaw_call."
        )),
        _ => failure,
    })
}

fn find(mut call: Call) -> Result<Output> {
    let query: String = call.take("query")?.unwrap_or_default();
    let effect: Option<String> = call.take("effect")?;
    let limit = call.take("limit")?.unwrap_or(10);
    // The catalog answers without a gateway, so one is asked only when the call names it.
    let hello = call.gateway.instance.as_ref().map(|_| call.gateway.hello()).transpose()?;

    let mut found = search(&query);
    found.retain(|method| effect.as_ref().is_none_or(|effect| effect == effect_name(*method)));
    let describe = |method: &Method| {
        let mut entry = describe(*method, method.name == query.trim());
        if let Some(hello) = &hello {
            entry["advertised"] = advertises(hello, method.name).into();
        }
        entry
    };
    let methods: Vec<Value> = found.iter().take(limit).map(describe).collect();
    call.reply(json!({ "total": found.len(), "methods": methods }))
}

/// Each method, with its name and its description in lower case.
static LOWERED: LazyLock<Vec<(Method, String, String)>> = LazyLock::new(|| {
    let lowered = |it: Method| (it, it.name.to_lowercase(), it.description.to_lowercase());
    Method::all().map(lowered).collect()
});

/// The methods that match a query, the best first.
fn search(query: &str) -> Vec<Method> {
    let lowered = query.to_lowercase();
    let words = lowered.split(|c: char| !c.is_alphanumeric());
    let stems: Vec<&str> = words.filter(|word| word.len() > 1).map(stem).collect();
    let texts = &*LOWERED;
    let mut scores = vec![0; texts.len()];
    for stem in &stems {
        let hit = |(_, name, description): &(Method, String, String)| {
            let starts = |text: &str| {
                text.contains(stem)
                    && text.split([' ', '.', '-']).any(|word| word.starts_with(stem))
            };
            2 * u32::from(starts(name)) + u32::from(name.contains(stem) || starts(description))
        };
        let hits: Vec<u32> = texts.iter().map(hit).collect();
        // A rare word says more than a common one.
        let rarity = (2 * texts.len() / hits.iter().filter(|hit| **hit > 0).count().max(1)).ilog2();
        scores.iter_mut().zip(hits).for_each(|(score, hit)| *score += hit * rarity);
    }
    let mut ranked: Vec<_> = texts.iter().map(|text| text.0).zip(scores).collect();
    ranked.retain(|(_, score)| *score > 0 || query.trim().is_empty());
    ranked.sort_by_key(|(method, score)| {
        (method.name != query.trim(), Reverse(*score), method.name.len())
    });
    ranked.into_iter().map(|(method, _)| method).collect()
}

fn stem(word: &str) -> &str {
    word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word)
}

fn effect_name(method: Method) -> &'static str {
    match method.effect {
        Effect::Read => "read",
        Effect::Write => "write",
        Effect::Destructive => "destructive",
    }
}

fn describe(method: Method, in_full: bool) -> Value {
    let mut entry = json!({
        "method": method.name,
        "effect": effect_name(method),
        "description": method.description,
    });
    match method.scope() {
        Some(scope) => entry["scope"] = scope.into(),
        None => entry["note"] = "Only older gateways have it.".into(),
    }
    let row = super::all().find(|row| row.method == method.name);
    if let Some(row) = row {
        entry["tool"] = row.name().into();
    }
    match method.schema() {
        Some(schema) if in_full => entry["schema"] = schema,
        Some(schema) => entry["params"] = signature(&schema).into(),
        None => entry["params"] = "not published".into(),
    }
    entry
}

/// Such as `id: string, limit?: integer`. Alternative shapes are joined by ` | `.
fn signature(schema: &Value) -> String {
    let shape = |shape: &Value| {
        let param = |(name, property): (&String, &Value)| {
            let mark = if catalog::requires(shape, name) { "" } else { "?" };
            format!("{name}{mark}: {}", property["type"].as_str().unwrap_or("any"))
        };
        catalog::properties(shape).map(param).collect::<Vec<_>>().join(", ")
    };
    catalog::shapes(schema).iter().map(shape).collect::<Vec<_>>().join(" | ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_words_find_the_method() {
        for (query, method) in [
            ("restart the gateway", "gateway.restart.request"),
            ("search sessions", "sessions.search"),
            ("background tasks", "tasks.list"),
            ("wake words", "voicewake.get"),
            ("install a plugin", "plugins.install"),
            ("disk space", "sessions.storage.status"),
        ] {
            let found: Vec<_> = search(query).iter().take(5).map(|found| found.name).collect();
            assert!(found.contains(&method), "{query}: {found:?}");
        }
        assert!(search("xylophone").is_empty());
    }

    #[test]
    fn every_method_comes_first_for_its_own_name() {
        for method in Method::all() {
            assert_eq!(search(method.name)[0].name, method.name);
        }
    }

    #[test]
    fn params_are_summarised_with_their_alternatives() {
        let entry = describe(Method::named("cron.remove").unwrap(), false);
        assert_eq!(entry["params"], "id: string | jobId: string");
        assert_eq!(entry["tool"], "openclaw_cron_remove");
    }
}
