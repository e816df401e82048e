//! Grants and settings that work as written, and deserve a second look. An id never changes.

use wildmatch::WildMatch;

use super::{Findings, Mark};
use crate::config::{BASE_POLICY, ComponentEntry, Config};
use crate::contract::Effect;
use crate::gateway::MethodTraits;
use crate::runtime::{Catalog, Component, Snapshot, Source};

/// An id, what can happen, and how to stop it.
type Risk = (&'static str, String);

const SECRET_WORDS: [&str; 4] = ["KEY", "PASSWORD", "SECRET", "TOKEN"];

pub async fn check(snapshot: &Snapshot, findings: &mut Findings) {
    let (config, catalog) = (&snapshot.config, snapshot.catalog().await);
    let mut risks = of_settings(config, catalog);
    for component in &catalog.components {
        let is_foreign = Source::of(config, &component.name).is_ok_and(|it| it.file().is_some());
        let entry = config.components.get(&component.name).filter(|_| is_foreign);
        risks.extend(entry.into_iter().flat_map(|entry| of_component(component, entry)));
    }
    for (id, text) in risks {
        findings.add(Mark::Risk, "risks", format!("[{id}] {text}"));
    }
}

fn of_component(component: &Component, entry: &ComponentEntry) -> Vec<Risk> {
    let (name, grant, manifest) = (&component.name, &entry.grant, &component.manifest);
    let mut risks = Vec::new();
    let mut warn = |applies: bool, id, harm: &str, next: String| {
        risks.extend(applies.then(|| (id, format!("`{name}` {harm}. {next}."))));
    };
    let narrow =
        |key: &str| format!("If it has no need to, narrow `components.{name}.grant.{key}`");

    let source = entry.source.as_deref().unwrap_or_default();
    let is_pinned = entry.sha256.is_some() || entry.publisher.is_some();
    warn(
        !is_pinned,
        "unpinned",
        "runs whatever its file holds",
        format!("To pin it, run `creel add {source}`"),
    );
    warn(
        Source::is_built_in(name),
        "replaces-built-in",
        "takes a built-in's place, and has its grant",
        "If that is not meant, give it another name in creel.toml".into(),
    );
    let changes = |pattern: &String| MethodTraits::any_changes(&WildMatch::new(pattern));
    warn(
        grant.gateway.iter().any(changes),
        "gateway-write",
        "may change the gateway",
        narrow("gateway"),
    );
    warn(grant.gateway_raw, "gateway-raw", "sees the gateway's secrets", narrow("gateway-raw"));
    warn(
        grant.gateway_admin,
        "gateway-admin",
        "may point Creel at another gateway",
        narrow("gateway-admin"),
    );
    warn(
        grant.dirs.values().any(|dir| dir.writable),
        "writable-dir",
        "may change files",
        narrow("dirs"),
    );
    let is_secret = |name: &String| SECRET_WORDS.iter().any(|it| name.to_uppercase().contains(it));
    warn(
        grant.env.iter().any(is_secret),
        "secret-variable",
        "reads a variable that is named like a secret",
        "If it is for HTTP, have Creel add it with the origin's `value-env`".into(),
    );
    let reads = manifest.is_policy
        || manifest.is_memory
        || !(grant.gateway.is_empty() && grant.gateway_events.is_empty())
        || grant.mqtt.is_some()
        || !(grant.dirs.is_empty() && grant.sql.is_empty() && grant.env.is_empty());
    warn(
        reads && !grant.http.is_empty(),
        "read-and-send",
        "may read private data and send it out",
        narrow("http"),
    );
    risks
}

fn of_settings(config: &Config, catalog: &Catalog) -> Vec<Risk> {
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
    for (name, entry) in config.components.iter().filter(|(name, _)| config.is_enabled(name)) {
        let plain =
            entry.grant.mqtt.iter().filter(|it| it.allow_plain && it.broker.starts_with("mqtt:"));
        risks.extend(plain.map(|_| {
            let text = format!(
                "The messages and the password of `{name}` may travel in clear. Use mqtts://, and remove `components.{name}.grant.mqtt.allow-plain`."
            );
            ("plain-broker", text)
        }));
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
