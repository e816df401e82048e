//! A host that is started for the check: its components, its log, its gateway and its memories.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Findings, Mark, short};
use crate::capabilities::mqtt::Notice;
use crate::cli::{CliError, Invocation, health};
use crate::clients::{self, ClientFile};
use crate::config;
use crate::contract::Audience;
use crate::identity::{Identity, Principal};
use crate::ingest;
use crate::pipeline::Host;
use crate::runtime::{Hook, Tool};
use crate::text::sentence;

/// The agent that a memory's self-test runs as.
const AGENT: &str = "creel-doctor";

/// A loss of messages or of records is a fault for this long.
const RECENT_LOSS: SignedDuration = SignedDuration::from_hours(1);

pub async fn check_health(invocation: &Invocation, host: &Host, findings: &mut Findings) {
    let snapshot = host.snapshot();
    let catalog = snapshot.catalog().await;
    let path = snapshot.config.path.display();
    let source =
        if snapshot.config.text.is_empty() { "the defaults".into() } else { path.to_string() };
    findings.add(
        Mark::Fine,
        "config",
        format!("Policy {}, from {source}.", short(&snapshot.policy_digest)),
    );
    let names: Vec<_> = catalog.components.iter().map(|it| it.name.as_str()).collect();
    let is_served = |tool: &&Tool| tool.declared().conduct.audience != Audience::Operator;
    let tools = catalog.all().filter(is_served).count();
    findings.add(Mark::Fine, "components", format!("{}; {tools} tools.", names.join(", ")));
    let mark = if catalog.disabled.is_empty() { Mark::Note } else { Mark::Fault };
    catalog.faults.iter().for_each(|fault| findings.add(mark, "components", fault));
    match health::check_audit(host).await {
        Ok(()) => findings.add(Mark::Fine, "audit", "The log can be written."),
        Err(error) => findings.add(Mark::Fault, "audit", error),
    }
    check_gateway(invocation, host, findings).await;
    ingest::status(host).await.iter().for_each(|ingest| check_ingest(ingest, findings));
}

pub async fn check_recent_records(invocation: &Invocation, findings: &mut Findings) {
    let since = Some(Timestamp::now() - RECENT_LOSS);
    let verified = async { Ok::<_, CliError>(invocation.verifier(since).await?.verify("").await?) };
    let fault =
        verified.await.map_or_else(|it| Some(it.to_string()), |it| it.faults.into_iter().next());
    if let Some(fault) = fault {
        findings.add(
            Mark::Fault,
            "audit",
            format!("{fault} `creel audit verify` checks all of the log."),
        );
    }
}

/// Agents that Creel equips through their hooks need no connection to a gateway.
fn equips_agents(invocation: &Invocation, host: &Host) -> bool {
    let settings = config::claude_settings_path().and_then(|path| ClientFile::load(&path).ok());
    let hooked = settings.zip(invocation.launch().ok());
    hooked.is_some_and(|(settings, launch)| clients::has_claude_hooks(&settings, &launch))
        || !host.snapshot().config.agents.is_empty()
}

async fn check_gateway(invocation: &Invocation, host: &Host, findings: &mut Findings) {
    let mut errors = Vec::new();
    match health::check_gateway(&host.services.gateways, None, &mut errors).await {
        Ok(gateway) if gateway["url"].is_null() && equips_agents(invocation, host) => {
            let text = "None is configured. To operate one with Creel, run `creel login`.";
            return findings.add(Mark::Note, "gateway", text);
        }
        Ok(gateway) if errors.is_empty() => {
            findings.add(Mark::Fine, "gateway", health::describe(&gateway));
        }
        checked => errors.extend(checked.err().map(|error| error.to_string())),
    }
    errors.iter().for_each(|error| findings.add(Mark::Fault, "gateway", error));
}

fn check_ingest(ingest: &ingest::Status, findings: &mut Findings) {
    let ingest::Status { component, broker, set_aside, discarded, directory, .. } = ingest;
    let mut add = |mark, text: String| findings.add(mark, "mqtt", format!("`{component}` {text}"));
    let is_recent = |notice: &Notice| Timestamp::now().duration_since(notice.time) < RECENT_LOSS;
    let mark = |last: &Option<Notice>| match last {
        Some(notice) if is_recent(notice) => Mark::Fault,
        _ => Mark::Note,
    };
    let cause = |last: &Option<Notice>| match last {
        Some(Notice { time, reason }) => format!("The last was at {time:.0}. {reason}"),
        None => "`creel audit --event fault` says why.".into(),
    };
    match &ingest.problem {
        Some(problem) => add(Mark::Fault, format!("stores no messages. {problem}")),
        None if ingest.running => add(Mark::Fine, format!("is subscribed at {broker}.")),
        None => add(Mark::Note, format!("hears {broker} only while `creel serve` runs.")),
    }
    if let Some(warning) = &ingest.warning {
        add(Mark::Fault, format!("can lose messages. {warning}"));
    }
    if let last @ Some(Notice { time, reason }) = &ingest.last_interruption {
        add(mark(last), format!("lost its session at {time:.0}. {reason}"));
    }
    if *set_aside > 0 {
        let (mark, cause) = (mark(&ingest.last_set_aside), cause(&ingest.last_set_aside));
        add(
            mark,
            format!(
                "could not store {set_aside} of its messages, which wait in {directory}. {cause}"
            ),
        );
    }
    if *discarded > 0 {
        let (mark, cause) = (mark(&ingest.last_discarded), cause(&ingest.last_discarded));
        add(mark, format!("has had {discarded} of its messages discarded. {cause}"));
    }
}

pub async fn check_memories(invocation: &Invocation, host: &Arc<Host>, findings: &mut Findings) {
    let profile = invocation.profile_or_default().into();
    let doctor = Principal { profile, agent: Some(AGENT.into()), ..Principal::default() };
    for (name, result) in
        host.run_hook(&Arc::new(Identity::new(doctor, None)), Hook::SelfTest, "").await
    {
        match result {
            Ok(said) => findings.add(
                Mark::Fine,
                "memory",
                sentence(&format!("`{name}`: {}", said.unwrap_or_default())),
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
