//! Points out a model that a write names and the gateway does not list. The gateway saves any name,
//! and then fails every turn.

use serde_json::{Value, json};

use super::change::{Change, at, spell, texts};
use crate::gateway::Gateway;

const MAX_SUGGESTIONS: usize = 3;

/// Asked before the write, as the gateway lists whatever its configuration names.
pub fn list_for(gateway: &Gateway, written: &str) -> Option<Value> {
    written.to_lowercase().contains("model").then_some(())?;
    // With several agents, the gateway lists models only for one that is named.
    let agents = gateway.ask("agents.list", json!({})).unwrap_or_default();
    let listed =
        gateway.ask("models.list", json!({ "view": "all", "agentId": agents["agents"][0]["id"] }));
    listed.or_else(|_| gateway.ask("models.list", json!({}))).ok()
}

/// A note for each such name.
pub fn unknown(listed: &Value, change: &Change) -> Vec<String> {
    let mut named = texts(&change.after, &[]);
    named.retain(|(path, name)| {
        names_model(path) && at(&change.before, path).is_none_or(|it| it != name)
    });
    let known = known_names(listed, &change.after);
    let is_known = |name: &str| {
        // It may leave out the provider, or end in the profile to log in with.
        let name = name.trim().to_lowercase();
        let spellings = [&*name, name.rsplit_once('@').map_or(&*name, |it| it.0)];
        known.iter().any(|it| {
            spellings.contains(&&**it)
                || it.split_once('/').is_some_and(|it| spellings.contains(&it.1))
        })
    };
    let note = |(path, name): (Vec<String>, &str)| {
        let mut nearest = Vec::from_iter(known.iter().map(String::as_str));
        nearest.sort_by_cached_key(|it| strsim::osa_distance(it, name));
        nearest.dedup();
        nearest.truncate(MAX_SUGGESTIONS);
        nearest.extend(known.is_empty().then_some("none"));
        format!(
            "The gateway lists no model `{name}`, which `{}` now names, so turns may fail. The nearest names: {}. openclaw_config_undo reverts this.",
            spell(&path),
            nearest.join(", ")
        )
    };
    named.into_iter().filter(|(_, name)| !is_known(name)).map(note).collect()
}

/// An agent's `model` is a name, or has one as `primary` and more as `fallbacks`.
fn names_model(path: &[String]) -> bool {
    let path = Vec::from_iter(path.iter().map(String::as_str));
    let (["agents", .., key, "primary"]
    | ["agents", .., key, "fallbacks", _]
    | ["agents", .., key]) = path[..]
    else {
        return false;
    };
    ["model", "imageModel", "pdfModel"].contains(&key)
}

/// The list lacks what the same write has added.
fn known_names(listed: &Value, config: &Value) -> Vec<String> {
    let name =
        |provider: &str, model: &Value| Some(format!("{provider}/{}", model["id"].as_str()?));
    let all = |list: &Value| list["models"].as_array().cloned().unwrap_or_default();
    let mut known =
        Vec::from_iter(all(listed).iter().filter_map(|it| name(it["provider"].as_str()?, it)));
    for (provider, entry) in config["models"]["providers"].as_object().into_iter().flatten() {
        known.extend(all(entry).iter().filter_map(|it| name(provider, it)));
    }
    let aliases = texts(&config["agents"], &[])
        .into_iter()
        .filter(|(path, _)| path.ends_with(&["alias".into()]));
    known
        .into_iter()
        .chain(aliases.map(|(_, alias)| alias.into()))
        .map(|it| it.to_lowercase())
        .collect()
}
