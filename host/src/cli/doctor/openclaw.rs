//! OpenClaw's plugin: its files, its settings and its way to Creel.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Findings, Mark};
use crate::cli::{CliError, Invocation, serve};
use crate::config::Config;
use crate::hooks::openclaw::{OpenClawConfig, PluginSetup};
use crate::packaging;

const PING_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn check(
    invocation: &Invocation,
    config: &Config,
    findings: &mut Findings,
) -> Result<(), CliError> {
    const PART: &str = "openclaw";
    const CONNECT: &str = "Run `creel connect openclaw`.";
    let path = crate::config::openclaw_config_path().filter(|path| path.exists());
    let openclaw = path.map(|path| OpenClawConfig::load(&path)).transpose()?;
    let Some(openclaw) = openclaw.filter(OpenClawConfig::has_plugin) else {
        if !config.agents.is_empty() {
            let text = format!(
                "creel.toml names agents, but no plugin was found. {CONNECT} If OpenClaw's file is elsewhere, set OPENCLAW_CONFIG_PATH."
            );
            // `creel disconnect` leaves the plugin's code, and deletes its credential.
            let home = &invocation.home;
            let has_left = home.openclaw_plugin().exists() && !home.openclaw_credential().exists();
            findings.add(if has_left { Mark::Note } else { Mark::Fault }, PART, text);
        }
        return Ok(());
    };
    for runtime in openclaw.other_runtimes() {
        let text = format!(
            "[uncovered-runtime] OpenClaw may run turns in `{runtime}`, whose own tools' results reach the model unredacted. To prevent that, give those models `agentRuntime: {{ id: \"openclaw\" }}`."
        );
        findings.add(Mark::Risk, PART, text);
    }
    let (Some(keys), Some(url)) = (invocation.keys().await?, openclaw.url()) else {
        findings.add(
            Mark::Fault,
            PART,
            format!("The plugin is not set up for this Creel. {CONNECT}"),
        );
        return Ok(());
    };
    let setup = PluginSetup {
        openclaw: &openclaw,
        config,
        home: &invocation.home,
        keys: &keys,
        url,
        start: Value::Null,
    };
    let mut faults = Vec::new();
    for change in setup.changes()? {
        faults
            .push(format!("`{}` is not set as it must be: {}. {CONNECT}", change.key, change.harm));
    }
    if !setup.stale_files().is_empty() {
        faults.push(format!("The plugin's files are missing or out of date. {CONNECT}"));
    }
    faults.extend(openclaw.agents().iter().filter_map(|it| config.profile_of_agent(it).err()));
    let program = openclaw.start()["command"][0].as_str();
    if let Some(program) = program.filter(|it| !std::path::Path::new(it).exists()) {
        faults.push(format!("The plugin runs {program}, which is gone. {CONNECT}"));
    }
    let next = match program {
        Some(_) => {
            "Start the gateway, which runs Creel; if that is up, its log says what failed.".into()
        }
        None => format!("Run `{}` there.", serve::command_for(url)),
    };
    faults.extend(ping(&setup).await.err().map(|cause| {
        format!(
            "The plugin gets no answer from {url} ({cause}), so every tool call is blocked. {next}"
        )
    }));
    if faults.is_empty() {
        findings.add(
            Mark::Fine,
            PART,
            format!("The plugin may see conversations, and {url} accepts it."),
        );
    }
    faults.iter().for_each(|fault| findings.add(Mark::Fault, PART, fault));
    Ok(())
}

async fn ping(setup: &PluginSetup<'_>) -> Result<(), String> {
    let url = setup.endpoint().parse().map_err(|_| "it is not a URL")?;
    let client = packaging::client(&url).map_err(|error| error.to_string())?;
    let request = client.post(url).bearer_auth(setup.keys.plugin_hooks().expose());
    let sent = request.body(json!({ "event": "ping" }).to_string()).timeout(PING_TIMEOUT).send();
    match sent.await.map_err(|_| "no connection")?.status() {
        status if status.is_success() => Ok(()),
        status => Err(status.to_string()),
    }
}
