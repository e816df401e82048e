//! Grants and settings that work as written, and deserve a second look. An id never changes.

use super::{Findings, Mark};
use crate::capabilities::{self, Risk};
use crate::config::{BASE_POLICY, ComponentEntry, Config};
use crate::contract::Effect;
use crate::packaging::{self, Request};
use crate::runtime::{Catalog, Component, Snapshot, Source};

pub async fn check(snapshot: &Snapshot, findings: &mut Findings) {
    let (config, catalog) = (&snapshot.config, snapshot.catalog().await);
    let mut risks = of_settings(config, catalog);
    for (name, entry) in config.components.iter().filter(|(name, _)| config.is_enabled(name)) {
        let is_file = Source::of(config, name).is_ok_and(|it| it.file().is_some());
        let third_party = catalog.components.iter().find(|it| is_file && it.name == *name);
        let mut own = third_party.map(|it| of_third_party(it, entry)).unwrap_or_default();
        own.extend(capabilities::risks(name, &entry.grant));
        own.extend(third_party.and_then(|it| could_leak(it, entry)));
        own.retain(|risk| third_party.is_some() || !risk.needs_distrust);
        risks.extend(own.into_iter().map(|risk| (risk.id, risk.text)));
    }
    for (id, text) in risks {
        findings.add(Mark::Risk, "risks", format!("[{id}] {text}"));
    }
}

fn of_third_party(component: &Component, entry: &ComponentEntry) -> Vec<Risk> {
    let (name, mut risks) = (&component.name, Vec::new());
    if entry.sha256.is_none() && entry.publisher.is_none() {
        let source = entry.source.as_deref().unwrap_or_default();
        let text =
            format!("`{name}` runs whatever its file holds. To pin it, run `creel add {source}`.");
        risks.push(Risk { id: "unpinned", text, needs_distrust: true });
    }
    if Source::is_built_in(name) {
        let text = format!(
            "`{name}` takes a built-in's place, and has its grant. If that is not meant, give it another name in creel.toml."
        );
        risks.push(Risk { id: "replaces-built-in", text, needs_distrust: true });
    }
    risks
}

/// What no one capability shows.
fn could_leak(
    Component { name, manifest, .. }: &Component,
    entry: &ComponentEntry,
) -> Option<Risk> {
    let requests = Request::granted(manifest, &entry.grant);
    let roles =
        [manifest.is_policy.then_some("policy"), manifest.is_memory.then_some("memory-hooks")];
    let (_, sends) = packaging::leak(&requests, &Vec::from_iter(roles.into_iter().flatten()))?;
    let key = sends.rsplit(", ").next()?;
    Some(Risk::of_misuse("read-and-send", name, "may read private data and send it out", key))
}

/// Each is an id, and then what can happen and how to stop it.
fn of_settings(config: &Config, catalog: &Catalog) -> Vec<(&'static str, String)> {
    let mut risks = Vec::new();
    if !config.is_enabled(BASE_POLICY) {
        let text = format!(
            "`{BASE_POLICY}` is off, and with it redaction, scope and quotas. Remove its `enabled = false`."
        );
        risks.push(("no-base-policy", text));
    }
    for host in &config.gateway.plain_hosts {
        let text = format!(
            "Tokens travel to {host} in clear. Use wss://, and remove it from `gateway.plain-hosts`."
        );
        risks.push(("plain-gateway", text));
    }
    for (agent, name) in &config.agents {
        let Ok(profile) = config.profile(name) else { continue };
        let controls = catalog.all().any(|tool| {
            let component = &tool.component.name;
            tool.effect() != Effect::Read
                && profile.lists(component, tool.name(), tool.effect())
                && config.components.get(component).is_some_and(|it| !it.grant.gateway.is_empty())
        });
        if controls {
            let text = format!(
                "The agent `{agent}` may change the gateway that confines it. Run `creel connect openclaw --agent {agent} --profile read-only`."
            );
            risks.push(("agent-controls-gateway", text));
        }
    }
    risks
}
