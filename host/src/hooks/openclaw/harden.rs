//! The agents of `confined` profiles, as OpenClaw must have them: with their tools and no others.

use serde_json::{Value, json};

use super::settings::Changes;
use super::{InstallError, NAME, OpenClawConfig};
use crate::config::{Config, Profile, ToolPattern};
use crate::text;

/// OpenClaw's own tools, which a gateway for confined agents alone has no use for.
const DENIED: [&str; 6] =
    ["group:automation", "group:runtime", "group:fs", "group:ui", "group:nodes", "session_status"];

/// The `confined` profiles that no agent has yet. Each gets an agent of its own name.
pub fn profiles_without_agent(config: &Config) -> impl Iterator<Item = &String> {
    let is_taken = |name: &String| {
        config.agents.contains_key(&name.to_lowercase())
            || config.agents.values().any(|it| it == name)
    };
    let confined = config.profiles.iter().filter(|(_, profile)| profile.confined);
    confined.map(|(name, _)| name).filter(move |name| !is_taken(name))
}

/// OpenClaw's agents that stay beside confined ones. Its implicit `main` does if it is in use.
pub fn agents_to_keep(openclaw: &OpenClawConfig, config: &Config) -> Vec<String> {
    let is_main_in_use = openclaw.path.with_file_name("agents").join("main").exists()
        || !openclaw.get("channels").is_null()
        || config.profile_of_agent("main").is_ok();
    if is_main_in_use { openclaw.agents() } else { openclaw.listed_agents() }
}

pub(super) fn changes<'a>(
    openclaw: &'a OpenClawConfig,
    config: &Config,
) -> Result<Changes<'a>, InstallError> {
    let mut changes = Changes::to(openclaw);
    let confined = |agent: &str| {
        let profile = config.profile(config.profile_of_agent(agent).ok()?).ok()?;
        (profile.confined && text::is_name(agent, 64, false)).then_some(profile)
    };
    let kept = agents_to_keep(openclaw, config);
    let mut all: Vec<_> = kept.iter().chain(config.agents.keys()).collect();
    all.retain(|agent| kept.contains(agent) || confined(agent).is_some());
    all.sort();
    all.dedup();
    if all.iter().all(|agent| confined(agent).is_none()) {
        return Ok(changes);
    }
    if !openclaw.get("agents.list").is_null() {
        return Err(openclaw.unfit("it has the older `agents.list`. Run `openclaw doctor --fix`"));
    }
    if ["agents", "agents.entries", "tools"]
        .iter()
        .any(|it| openclaw.get(it).get("$include").is_some())
    {
        return Err(openclaw.unfit("`agents` or `tools` comes from an `$include`, which Creel does not follow. Move them into this file"));
    }
    if all.len() > 1 {
        name_the_owner(&mut changes, &kept);
    }
    for (agent, profile) in all.iter().filter_map(|agent| Some((agent, confined(agent)?))) {
        confine(&mut changes, agent, profile)?;
    }
    changes.suggest("tools.toolSearch", false, "the model must search for its tools");
    if all.iter().all(|agent| confined(agent).is_some()) {
        harden_gateway(&mut changes);
    }
    Ok(changes)
}

/// With several agents OpenClaw wants to be told whose the channels and the scheduled work are.
fn name_the_owner(changes: &mut Changes, kept: &[String]) {
    const INVALID: &str = "OpenClaw refuses a file with several agents";
    let entries = changes.openclaw.get("agents.entries").as_object().into_iter().flatten();
    let is_marked = entries.into_iter().any(|(_, entry)| entry["default"] == true);
    if is_marked || !changes.openclaw.get("agents.ownership").is_null() {
        return;
    }
    match kept {
        // OpenClaw then leaves this one its workspace, its sessions and its channels.
        [only] => changes.require(&changes.openclaw.agent_key(only, "default"), true, INVALID),
        _ => changes.require("agents.ownership", "explicit", INVALID),
    }
}

fn confine(changes: &mut Changes, agent: &str, profile: &Profile) -> Result<(), InstallError> {
    const LOOSE: &str = "a confined agent is offered more than its profile's tools, or not all";
    let openclaw = changes.openclaw;
    let key = |key| openclaw.agent_key(agent, key);
    if !openclaw.get(&key("tools.alsoAllow")).is_null() {
        return Err(openclaw
            .unfit(format!("`{}` widens a confined agent. Remove it", key("tools.alsoAllow"))));
    }
    changes.require(&key("tools.allow"), tools_of(profile), LOOSE);
    changes.require(&key("tools.exec.security"), "deny", LOOSE);
    changes.require(&key("tools.elevated.enabled"), false, LOOSE);
    changes.require(&key("tools.fs.workspaceOnly"), true, LOOSE);
    const DISTRACTED: &str = "a confined agent is told of skills and files that it cannot read";
    changes.suggest(&key("skills"), json!([]), DISTRACTED);
    changes.suggest(&key("contextInjection"), "never", DISTRACTED);
    Ok(())
}

/// An empty list would allow everything. Under a wildcard the plugin hides what the profile lacks.
fn tools_of(profile: &Profile) -> Value {
    let exact = |pattern: &ToolPattern| match pattern {
        ToolPattern::Exact(name) => Some(format!("{NAME}__{name}")),
        _ => None,
    };
    let names = profile.tools.iter().flatten().map(exact).collect::<Option<Vec<_>>>();
    names.filter(|names| !names.is_empty()).unwrap_or_else(|| vec![format!("{NAME}__*")]).into()
}

/// Only where every agent is confined, as these take powers from all of them.
fn harden_gateway(changes: &mut Changes) {
    const OPEN: &str = "a gateway for confined agents offers more than they need";
    changes.require("tools.profile", "minimal", OPEN);
    changes.require("tools.deny", changes.including("tools.deny", DENIED), OPEN);
    changes.require("tools.exec.security", "deny", OPEN);
    changes.require("tools.exec.ask", "always", OPEN);
    changes.require("tools.elevated.enabled", false, OPEN);
    changes.require("tools.fs.workspaceOnly", true, OPEN);
    for (key, value) in [
        ("gateway.bind", json!("loopback")),
        ("gateway.nodes.browser.mode", json!("off")),
        ("browser.enabled", json!(false)),
        ("discovery.mdns.mode", json!("off")),
        ("session.dmScope", json!("per-channel-peer")),
        ("plugins.slots.memory", json!("none")),
        ("agents.defaults.skipBootstrap", json!(true)),
        ("agents.defaults.heartbeat.every", json!("0m")),
        // Each conversation holds a connection, and a gateway refuses its 257th.
        ("mcp.sessionIdleTtlMs", json!(600_000)),
    ] {
        changes.suggest(key, value, OPEN);
    }
}
