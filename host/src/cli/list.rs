//! `creel list`, whose entries the console shows too.

use std::collections::BTreeMap;

use serde::Serialize;

use super::terminal::{show, with_bar};
use super::{Invocation, Outcome};
use crate::config::{Config, GrantEntry};
use crate::packaging::SkillFolder;
use crate::runtime::{Component, Loader};

/// Something that `creel.toml` names.
#[derive(Serialize)]
pub struct Entry {
    pub name: String,
    /// Its version and what it offers, or why it does not run.
    pub state: String,
    pub source: String,
    /// What it may do, in words.
    pub grants: Vec<String>,
}

pub async fn run(invocation: &Invocation) -> Outcome {
    let (config, loader) = (invocation.config()?, invocation.loader()?);
    let entries = with_bar("Compiling", entries(&config, &loader)).await;
    let width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    for Entry { name, state, source, .. } in entries {
        show(&format!("{name:width$}  {state}  ({source})"))?;
    }
    Ok(true)
}

pub async fn entries(config: &Config, loader: &Loader) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (name, entry) in &config.components {
        let pin = match (&entry.publisher, &entry.sha256) {
            (Some(publisher), _) => format!(", signed by {publisher}"),
            (None, Some(_)) => ", pinned".into(),
            (None, None) if entry.source.is_some() => ", not pinned".into(),
            (None, None) => String::new(),
        };
        let source = format!("{}{pin}", entry.source.as_deref().unwrap_or("built in"));
        let state = match config.is_enabled(name) {
            false => "disabled".into(),
            true => match loader.begin(config, name).await {
                Ok(component) => state_of(&component),
                Err(error) => format!("broken: {error}"),
            },
        };
        entries.push(Entry { name: name.clone(), state, source, grants: in_words(&entry.grant) });
    }
    let mut loaded = BTreeMap::from_iter(loader.servers(config));
    for (name, entry) in &config.servers {
        let state = match loaded.remove(name) {
            None => "disabled".into(),
            Some(Ok(component)) => state_of(&component),
            Some(Err(error)) => format!("broken: {error}"),
        };
        let (dirs, env) = (entry.grant.dirs.clone(), entry.grant.env.clone());
        let mut grants = in_words(&GrantEntry { dirs, env, ..GrantEntry::default() });
        grants.extend(entry.grant.network.then(|| "network".into()));
        grants.extend((entry.sandbox == Some(false)).then(|| "no sandbox".into()));
        let source = format!("server: {}", crate::secrets::mask(&entry.source()));
        entries.push(Entry { name: name.clone(), state, source, grants });
    }
    entries.extend(SkillFolder::all(config).map(|(name, path)| Entry {
        name: name.to_string(),
        state: "skills".into(),
        source: path.to_string(),
        grants: Vec::new(),
    }));
    entries
}

fn state_of(component: &Component) -> String {
    let manifest = &component.manifest;
    let version = crate::text::shorten(manifest.description.version.clone(), 32);
    let remark = match component.server().map_or(0, |server| server.changes().withheld()) {
        0 if manifest.is_policy => ", a policy".into(),
        0 => String::new(),
        withheld => format!(", {withheld} withheld"),
    };
    match manifest.tools.len() {
        0 => format!("{version}{remark}"),
        1 => format!("{version}, 1 tool{remark}"),
        tools => format!("{version}, {tools} tools{remark}"),
    }
}

/// It names no credential.
fn in_words(grant: &GrantEntry) -> Vec<String> {
    let GrantEntry {
        gateway,
        gateway_events,
        gateway_raw,
        gateway_admin,
        counters,
        http,
        dirs,
        env,
        sql,
        mqtt,
    } = grant;
    let switches = [
        ("unredacted replies", gateway_raw),
        ("gateway set-up", gateway_admin),
        ("counters", counters),
    ];
    let mode = |writable: bool| if writable { "writable" } else { "read-only" };
    let mut words = Vec::from_iter(gateway.iter().map(|it| format!("gateway {it}")));
    words.extend(gateway_events.iter().map(|it| format!("events {it}")));
    words.extend(switches.iter().filter(|(_, is_on)| **is_on).map(|(name, _)| name.to_string()));
    words.extend(http.iter().map(|it| format!("http {}", it.origin)));
    words.extend(dirs.values().map(|it| format!("folder {}, {}", it.path, mode(it.writable))));
    words.extend(env.iter().map(|it| format!("variable {it}")));
    words.extend(sql.iter().map(|(name, it)| format!("database {name}, {}", mode(it.writable))));
    words.extend(mqtt.iter().flat_map(|it| &it.topics).map(|it| format!("mqtt {it}")));
    words
}
