//! `creel audit verify` and `creel audit checkpoint`.

use std::io::{self, Write};
use std::path::Path;

use jiff::Timestamp;

use crate::audit::{Event, Findings, Record};
use crate::cli::terminal::show;
use crate::cli::{CliError, Invocation, Outcome};
use crate::files::FileError;

/// One change can break many links.
const MAX_FAULTS_SHOWN: usize = 20;

pub async fn checkpoint(invocation: &Invocation) -> Outcome {
    // The log's last record is then as young as the checkpoint, and is not pruned before it.
    invocation.audit().await?.write(&Record::new(Event::Checkpoint)).await?;
    io::stdout().write_all(&invocation.verifier(None).await?.checkpoint().await?)?;
    Ok(true)
}

pub async fn verify(
    invocation: &Invocation,
    against: Option<&Path>,
    since: Option<Timestamp>,
) -> Outcome {
    let read = |path: &Path| std::fs::read(path).map_err(FileError::at(path));
    let bytes = against.map(read).transpose()?.unwrap_or_default();
    let (kept, ..) = encoding_rs::UTF_8.decode(&bytes);
    if let Some(path) = against.filter(|_| kept.trim().is_empty()) {
        let message = "holds no checkpoint. `creel audit checkpoint` prints one.";
        return Err(CliError::Refused(format!("{} {message}", path.display())));
    }
    let Findings { faults, chained, unchained, unsigned, unfinished } =
        invocation.verifier(since).await?.verify(&kept).await?;
    faults.iter().take(MAX_FAULTS_SHOWN).try_for_each(|fault| show(fault))?;
    show(&match faults.len() {
        0 => format!("All {chained} chained records are as they were written."),
        count => format!("The log is not as it was written. Faults: {count}."),
    })?;
    let notes = [
        ("Records of version 1, which cannot be verified", unchained),
        ("Records that a host has not signed, as it is busy or was killed", unsigned),
        ("Lines that a crash left unfinished", unfinished),
    ];
    for (what, count) in notes.iter().filter(|(_, count)| *count > 0) {
        show(&format!("{what}: {count}."))?;
    }
    Ok(faults.is_empty())
}
