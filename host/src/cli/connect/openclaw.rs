//! `creel connect openclaw`.

use serde_json::{Map, Value, json};
use url::Url;

use super::Options;
use crate::cli::serve::{self, DEFAULT_HOST, DEFAULT_PORT};
use crate::cli::{CliError, Invocation, Outcome, log, terminal};
use crate::config::Config;
use crate::files::Replacement;
use crate::hooks::openclaw::{OpenClawConfig, PluginSetup, agents_to_keep, profiles_without_agent};
use crate::identity::Keys;
use crate::packaging::{self, ConfigFile};
use crate::secrets;

/// What an agent gets unless `--profile` says otherwise: nothing that controls the gateway.
const AGENT_PROFILE: &str = "agent";
const AGENT_TOOLS: &str = "memory/*";

pub async fn run(invocation: &Invocation, options: &Options) -> Outcome {
    let path = options.config.clone().or_else(crate::config::openclaw_config_path);
    let path = path.ok_or_else(|| CliError::Usage("Name the file with --config.".into()))?;
    let (openclaw, config) = (OpenClawConfig::load(&path)?, invocation.config()?);
    let url = match (&options.url, openclaw.url()) {
        (Some(url), _) => checked(url)?,
        (None, Some(url)) => url.trim_end_matches('/').into(),
        (None, None) => format!("http://{DEFAULT_HOST}:{DEFAULT_PORT}"),
    };
    let start = start(invocation, options, &openclaw, &url)?;
    let next = next_steps(invocation, &url, start.is_object());
    let (mapped, edited) = map_agents(invocation, options, &config, &openclaw)?;
    let unedited = config.text.clone();
    let config = edited.as_ref().unwrap_or(&config);
    let home = &invocation.home;
    let keys = match options.print {
        true => invocation.keys().await?.unwrap_or_else(Keys::fresh),
        false => invocation.keys_or_create().await?,
    };
    let setup = PluginSetup { openclaw: &openclaw, config, home, keys: &keys, url: &url, start };

    // OpenClaw reloads as soon as its file changes, so that comes last.
    let mut replacements = setup.stale_files();
    let own = |Config { path, text, .. }: &Config| Replacement {
        path: path.clone(),
        text: text.clone(),
        based_on: Some(unedited.clone()),
    };
    replacements.extend(edited.iter().map(own).chain(setup.edited_config()?));
    let mut lines: Vec<_> = replacements.iter().map(|it| it.path.display().to_string()).collect();
    lines.extend(setup.changes()?.iter().map(|it| format!("  {} = {}", it.key, it.value)));
    lines.extend(
        mapped
            .iter()
            .map(|(agent, profile)| format!("The agent `{agent}` gets the profile `{profile}`.")),
    );
    if lines.is_empty() {
        lines.push("OpenClaw is connected already. Nothing was changed.".into());
    } else if options.print {
        lines.insert(0, "Without --print, this would write:".into());
    } else {
        let backups =
            super::apply(invocation, options.program, &replacements, &Default::default())?;
        lines.insert(0, "Wrote:".into());
        lines.extend(backups.iter().map(|backup| format!("The old file is {}", backup.display())));
        lines.extend(next);
    }
    lines.iter().try_for_each(|line| terminal::show(&secrets::mask(line)))?;
    for agent in setup.agents()? {
        if let Err(message) = config.profile_of_agent(&agent) {
            log::say(&message);
        }
    }
    Ok(true)
}

/// The plugin's setting for how it runs Creel.
fn start(
    invocation: &Invocation,
    options: &Options,
    openclaw: &OpenClawConfig,
    url: &str,
) -> Result<Value, CliError> {
    let arguments = match (serve::arguments_for(url), options.start) {
        (Some(arguments), Some(true)) => arguments,
        (Some(arguments), None) if openclaw.start() != false => arguments,
        (None, Some(true)) => {
            let message = "The plugin can run Creel only at http://HOST:PORT. Leave out --start.";
            return Err(CliError::Usage(message.into()));
        }
        _ => return Ok(false.into()),
    };
    let launch = invocation.launch()?;
    let mock = launch.mock.then(|| "--mock".into());
    let command: Vec<_> = [launch.program].into_iter().chain(arguments).chain(mock).collect();
    let variables = launch.variables.into_iter().map(|(name, value)| (name.into(), value.into()));
    Ok(json!({ "command": command, "env": Map::from_iter(variables) }))
}

fn next_steps(invocation: &Invocation, url: &str, is_started: bool) -> Vec<String> {
    let mut lines = vec![match is_started {
        true => {
            "Next: restart the gateway, which will run Creel from then on, and run `creel doctor`."
                .into()
        }
        false => format!(
            "Next: serve {url} with `{}`, restart the gateway, and run `creel doctor`. While Creel is down, the agents' tool calls are blocked.",
            serve::command_for(url)
        ),
    }];
    if !invocation.mock && !invocation.has_stored_gateway() {
        lines.push(
            "For Creel's own questions to reach your chat and your phone, run `creel login`."
                .into(),
        );
    }
    lines
}

fn checked(url: &Url) -> Result<String, CliError> {
    let is_safe = url.scheme() == "https" || url.scheme() == "http" && packaging::is_loopback(url);
    let is_bare = url.username().is_empty() && url.password().is_none();
    if !is_safe || !is_bare || url.query().or(url.fragment()).is_some() {
        let message = "--url is https://, or http:// on loopback, with no user, query or fragment.";
        return Err(CliError::Usage(message.into()));
    }
    Ok(url.as_str().trim_end_matches('/').trim_end_matches("/mcp").into())
}

type Mapping = Vec<(String, String)>;

/// The agents whose profile changes, and `creel.toml` with that change.
fn map_agents(
    invocation: &Invocation,
    options: &Options,
    config: &Config,
    openclaw: &OpenClawConfig,
) -> Result<(Mapping, Option<Config>), CliError> {
    let chosen = invocation.profile.as_deref();
    chosen.map(|profile| config.profile(profile).map_err(CliError::Usage)).transpose()?;
    let is_asked = chosen.is_some() || !options.agent.is_empty();
    let confined = profiles_without_agent(config).filter(|_| !is_asked);
    let mut mapped: Mapping = confined.map(|name| (name.to_lowercase(), name.clone())).collect();
    let agents = match options.agent.as_slice() {
        [] if config.agents.is_empty() && !mapped.is_empty() => agents_to_keep(openclaw, config),
        [] if config.agents.is_empty() => openclaw.agents(),
        [] if chosen.is_some() && config.agents.values().any(|it| Some(it.as_str()) != chosen) => {
            return Err(CliError::Usage("Say which agent gets the profile, with --agent.".into()));
        }
        named => named.iter().map(|agent| agent.to_lowercase()).collect(),
    };
    let profile = chosen.unwrap_or(AGENT_PROFILE);
    let stays = |agent: &String| {
        config.agents.get(agent).is_some_and(|own| chosen.is_none_or(|chosen| chosen == own))
    };
    let is_confined = |agent: &String| mapped.iter().any(|(name, _)| name == agent);
    let changed: Vec<_> = agents.into_iter().filter(|it| !stays(it) && !is_confined(it)).collect();
    let needs_profile = !changed.is_empty() && config.profile(profile).is_err();
    mapped.extend(changed.into_iter().map(|agent| (agent, profile.into())));
    if mapped.is_empty() {
        return Ok((mapped, None));
    }
    let mut file = ConfigFile::open(config);
    if needs_profile {
        file.section(&["profiles", profile]);
        file.set(&["profiles", profile, "tools"], toml_edit::Array::from_iter([AGENT_TOOLS]));
    }
    file.section(&["agents"]);
    mapped.iter().for_each(|(agent, profile)| file.set(&["agents", agent], profile));
    Ok((mapped, Some(file.edited()?)))
}
