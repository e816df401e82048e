//! The hosts that are running, as their audit records show them.

use serde_json::Value;

use super::{Findings, Mark, short};
use crate::audit::{self, Reader};
use crate::cli::{CliError, Invocation};

const FAULTS_SHOWN_PER_HOST: usize = 3;

/// `on_disk` is the digest of the policy that a host would load now.
pub fn check(
    invocation: &Invocation,
    on_disk: Option<&str>,
    findings: &mut Findings,
) -> Result<(), CliError> {
    for series in audit::series_being_written(&invocation.home.audit()) {
        let (mut in_force, mut faults, mut settled) = (None, Vec::new(), 0);
        Reader::of_series(invocation.home.audit(), &series).read(|time, record: Value| {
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
            let message = crate::text::sentence(message);
            findings.add(mark, "hosts", format!("{series} at {time:.0}: {message} {next}"));
        }
    }
    Ok(())
}
