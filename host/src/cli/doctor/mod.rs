//! `creel doctor`: each part is tried, and each fault comes with what to do next.

mod clients;
mod hosts;
mod openclaw;
mod parts;
#[cfg(unix)]
mod permissions;
mod risks;
mod servers;

use super::{Invocation, Outcome, terminal};
use crate::secrets;
use crate::text::sentence;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Fine,
    Note,
    /// It works, and may be more than was meant.
    Risk,
    Fault,
}

#[derive(Default)]
struct Findings(Vec<(Mark, &'static str, String)>);

impl Findings {
    fn add(&mut self, mark: Mark, part: &'static str, text: impl ToString) {
        self.0.push((mark, part, text.to_string()));
    }
}

pub async fn run(invocation: &Invocation) -> Outcome {
    let mut findings = Findings::default();
    let host = match invocation.start().await {
        Ok((host, _)) => Some(host),
        Err(error) => {
            let part = if matches!(error, super::CliError::Store(_)) { "store" } else { "config" };
            let error = sentence(&error.to_string());
            findings.add(Mark::Fault, part, format!("{error} Then run `creel doctor` again."));
            None
        }
    };
    let snapshot = host.as_ref().map(|host| host.snapshot());
    if let Some(host) = &host {
        parts::check_health(invocation, host, &mut findings).await;
        match super::health::check_store(invocation).await {
            Ok(found) => findings.add(Mark::Fine, "store", found),
            Err(error) => findings.add(Mark::Fault, "store", error),
        }
        parts::check_recent_records(invocation, &mut findings).await;
        parts::check_memories(invocation, host, &mut findings).await;
        servers::check(invocation, &host.snapshot(), &mut findings).await;
        risks::check(&host.snapshot(), &mut findings).await;
    }
    #[cfg(unix)]
    permissions::check(&invocation.home, &mut findings);
    clients::check(&mut findings);
    let digest = snapshot.as_ref().map(|snapshot| snapshot.policy_digest.as_str());
    if let Err(error) = hosts::check(invocation, digest, &mut findings) {
        findings.add(Mark::Fault, "hosts", error);
    }
    if let Some(snapshot) = &snapshot
        && let Err(error) = openclaw::check(invocation, &snapshot.config, &mut findings).await
    {
        findings.add(Mark::Fault, "openclaw", error);
    }

    for (mark, part, text) in &findings.0 {
        let mark = match mark {
            Mark::Fine => "ok",
            Mark::Note => "note",
            Mark::Risk => "warn",
            Mark::Fault => "FAULT",
        };
        terminal::show(&format!("{mark:5}  {part:10}  {}", secrets::mask(text)))?;
    }
    Ok(findings.0.iter().all(|(mark, ..)| *mark != Mark::Fault))
}

fn short(digest: &str) -> &str {
    digest.get(..12).unwrap_or(digest)
}
