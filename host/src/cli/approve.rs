//! `creel approve`.

use std::io::{self, Write};

use super::{CliError, Invocation, Outcome, terminal};
use crate::pipeline::Approver;
use crate::state::Approval;
use crate::text::printable;

pub async fn run(invocation: &Invocation, id: Option<&str>) -> Outcome {
    // An agent's shell has no terminal, so this keeps it from approving its own call in passing.
    if !terminal::is_attended() {
        return Err(CliError::Refused(
            "`creel approve` needs a person at a terminal. Run it in one, without pipes.".into(),
        ));
    }
    let (state, audit) = (invocation.state().await?, invocation.audit().await?);
    let gateways = invocation.gateways()?;
    gateways.configure(&invocation.config().map(|it| it.gateway.clone()).unwrap_or_default());
    let approver = Approver { state: &state, audit: &audit, gateways: &gateways };
    let mut waiting = approver.waiting().await?;
    waiting.retain(|approval| id.is_none_or(|id| id == approval.id));
    match id {
        Some(id) if waiting.is_empty() => {
            return Err(CliError::Refused(format!(
                "No call waits under `{id}`: it was answered, or has expired. Make the call again."
            )));
        }
        None if waiting.is_empty() => writeln!(io::stdout(), "No call waits for approval.")?,
        _ => {}
    }
    let mut all_granted = true;
    for approval in &waiting {
        let granted = confirm(approval)?;
        let still_waiting = approver.answer(approval, (granted, "terminal")).await?;
        let news = match (granted, still_waiting) {
            (_, false) => "It was answered elsewhere, or has expired meanwhile.",
            (true, true) => "Approved. The caller can now repeat the call, once.",
            (false, true) => "Not approved.",
        };
        writeln!(io::stdout(), "{news}")?;
        all_granted &= granted && still_waiting;
    }
    Ok(all_granted)
}

fn confirm(approval: &Approval) -> io::Result<bool> {
    let mut stdout = io::stdout().lock();
    let caller = serde_json::json!(approval.caller).to_string();
    let lines = [
        ("Id", &approval.id),
        ("Caller", &caller),
        ("Tool", &approval.tool),
        ("Arguments", &approval.arguments),
        ("Why", &approval.reason),
    ];
    for (label, value) in lines {
        writeln!(stdout, "{label:10} {}", printable(value))?;
    }
    terminal::confirm("Approve this call?")
}
