//! `creel doctor`: each part is tried, and each fault comes with what to do next.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{CliError, Outcome, Setting, health, terminal};
use crate::audit::{self, Reader};
use crate::config::Config;
use crate::hooks::openclaw::{Link, OpenClawConfig};
use crate::identity::{Identity, Keys, Principal};
use crate::pipeline::Host;
use crate::runtime::Hook;
use crate::{packaging, secrets};

/// The agent that a memory's self-test runs as.
const AGENT: &str = "creel-doctor";

const FAULTS_SHOWN_PER_HOST: usize = 3;
const PING_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Fine,
    Note,
    Fault,
}

#[derive(Default)]
struct Findings(Vec<(Mark, &'static str, String)>);

impl Findings {
    fn add(&mut self, mark: Mark, part: &'static str, text: impl ToString) {
        self.0.push((mark, part, text.to_string()));
    }
}

pub async fn run(setting: &Setting) -> Outcome {
    let mut findings = Findings::default();
    let host = match setting.start().await {
        Ok((host, _)) => Some(host),
        Err(error) => {
            findings.add(Mark::Fault, "config", error);
            None
        }
    };
    let set = host.as_ref().map(|host| host.set());
    if let Some(host) = &host {
        check_health(host, &mut findings).await;
        check_memories(setting, host, &mut findings).await;
    }
    let digest = set.as_ref().map(|set| set.policy_digest.as_str());
    if let Err(error) = check_running_hosts(setting, digest, &mut findings) {
        findings.add(Mark::Fault, "hosts", error);
    }
    if let Some(set) = &set
        && let Err(error) = check_openclaw(setting, &set.config, &mut findings).await
    {
        findings.add(Mark::Fault, "openclaw", error);
    }

    for (mark, part, text) in &findings.0 {
        let mark = match mark {
            Mark::Fine => "ok",
            Mark::Note => "note",
            Mark::Fault => "FAULT",
        };
        terminal::show(&format!("{mark:5}  {part:10}  {}", secrets::mask(text)))?;
    }
    Ok(findings.0.iter().all(|(mark, ..)| *mark != Mark::Fault))
}

fn short(digest: &str) -> &str {
    digest.get(..12).unwrap_or(digest)
}

async fn check_health(host: &Host, findings: &mut Findings) {
    let set = host.set();
    let catalog = set.catalog().await;
    let path = set.config.path.display();
    let source = if set.config.text.is_empty() { "the defaults".into() } else { path.to_string() };
    findings.add(
        Mark::Fine,
        "config",
        format!("Policy {}, from {source}.", short(&set.policy_digest)),
    );
    let names: Vec<_> = catalog.components.iter().map(|it| it.name.as_str()).collect();
    let tools = catalog.all().count();
    findings.add(Mark::Fine, "components", format!("{}; {tools} tools.", names.join(", ")));
    let mark = if catalog.disabled.is_empty() { Mark::Note } else { Mark::Fault };
    catalog.faults.iter().for_each(|fault| findings.add(mark, "components", fault));
    match health::check_audit(host) {
        Ok(()) => findings.add(Mark::Fine, "audit", "The log can be written."),
        Err(error) => findings.add(Mark::Fault, "audit", error),
    }
    let mut errors = Vec::new();
    match health::check_gateway(host, &mut errors).await {
        Ok(gateway) if errors.is_empty() => {
            let field = |name: &str| gateway[name].as_str().unwrap_or("?").to_owned();
            let text = format!("{} answers, version {}.", field("url"), field("serverVersion"));
            findings.add(Mark::Fine, "gateway", text);
        }
        checked => errors.extend(checked.err().map(|error| error.to_string())),
    }
    errors.iter().for_each(|error| findings.add(Mark::Fault, "gateway", error));
}

async fn check_memories(setting: &Setting, host: &Arc<Host>, findings: &mut Findings) {
    let profile = setting.profile_or_default().into();
    let doctor = Principal { profile, agent: Some(AGENT.into()), ..Principal::default() };
    for (name, result) in
        host.run_hook(&Arc::new(Identity::new(doctor, None)), Hook::SelfTest, "").await
    {
        match result {
            Ok(said) => findings.add(
                Mark::Fine,
                "memory",
                format!("`{name}`: {}", said.unwrap_or_default()),
            ),
            Err(failure) => {
                let next = format!(
                    "Check [components.{name}] in creel.toml, and run `creel doctor` again."
                );
                findings.add(
                    Mark::Fault,
                    "memory",
                    format!("`{name}`: {} {next}", failure.message),
                );
            }
        }
    }
}

/// `on_disk` is the digest of the policy that a host would load now.
fn check_running_hosts(
    setting: &Setting,
    on_disk: Option<&str>,
    findings: &mut Findings,
) -> Result<(), CliError> {
    for series in audit::series_being_written(&setting.home.audit()) {
        let (mut in_force, mut faults, mut settled) = (None, Vec::new(), 0);
        Reader::of_series(setting.home.audit(), &series).read(|time, record: Value| {
            let field = |name: &str| record[name].as_str().map(String::from);
            match record["event"].as_str() {
                Some("load" | "swap") => {
                    (in_force, settled) = (field("policyDigest"), faults.len())
                }
                Some("fault") => faults.push((time, field("message").unwrap_or_default())),
                _ => {}
            }
            Ok::<_, CliError>(())
        })?;
        // A check such as this one records no policy.
        let Some(in_force) = in_force else { continue };
        let running = format!("The host {series} runs policy {}", short(&in_force));
        if on_disk == Some(&in_force) {
            findings.add(Mark::Fine, "hosts", running + ".");
        } else {
            let next = "Correct creel.toml, or restart the host if Creel was upgraded.";
            findings.add(Mark::Fault, "hosts", format!("{running}, not the one on disk. {next}"));
        }
        let older = faults.len().saturating_sub(FAULTS_SHOWN_PER_HOST);
        for (index, (time, message)) in faults.iter().enumerate().skip(older) {
            let mark = if index < settled { Mark::Note } else { Mark::Fault };
            let next = "`creel audit --event fault` has them all.";
            findings.add(mark, "hosts", format!("{series} at {time:.0}: {message} {next}"));
        }
    }
    Ok(())
}

async fn check_openclaw(
    setting: &Setting,
    config: &Config,
    findings: &mut Findings,
) -> Result<(), CliError> {
    const PART: &str = "openclaw";
    const CONNECT: &str = "Run `creel connect openclaw`.";
    let path = OpenClawConfig::usual_path().filter(|path| path.exists());
    let openclaw = path.map(|path| OpenClawConfig::load(&path)).transpose()?;
    let Some(openclaw) = openclaw.filter(OpenClawConfig::has_plugin) else {
        if !config.agents.is_empty() {
            let text = "creel.toml names agents, but no plugin was found. Set OPENCLAW_CONFIG_PATH if OpenClaw's file is elsewhere.";
            findings.add(Mark::Fault, PART, format!("{text} Otherwise: {CONNECT}"));
        }
        return Ok(());
    };
    let (Some(keys), Some(url)) = (Keys::load(&setting.home.data)?, openclaw.url()) else {
        findings.add(
            Mark::Fault,
            PART,
            format!("The plugin is not set up for this Creel. {CONNECT}"),
        );
        return Ok(());
    };
    let link = Link { openclaw: &openclaw, home: &setting.home, keys: &keys, url };
    let mut faults = Vec::new();
    for change in link.changes()? {
        faults
            .push(format!("`{}` is not set as it must be: {}. {CONNECT}", change.key, change.harm));
    }
    if !link.stale_files().is_empty() {
        faults.push(format!("The plugin's files are missing or out of date. {CONNECT}"));
    }
    faults.extend(openclaw.agents().iter().filter_map(|it| config.profile_of_agent(it).err()));
    faults.extend(ping(&link).await.err().map(|cause| {
        format!("The plugin gets no answer from {url} ({cause}), so every tool call is blocked. Run `creel --http` there.")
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

async fn ping(link: &Link<'_>) -> Result<(), String> {
    let url = link.endpoint().parse().map_err(|_| "it is not a URL")?;
    let client = packaging::client(&url).map_err(|error| error.to_string())?;
    let request = client.post(url).bearer_auth(link.keys.plugin_hooks().expose());
    let sent = request.body(json!({ "event": "ping" }).to_string()).timeout(PING_TIMEOUT).send();
    match sent.await.map_err(|_| "no connection")?.status() {
        status if status.is_success() => Ok(()),
        status => Err(status.to_string()),
    }
}
