//! `creel redact`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::{CliError, Invocation, Outcome, log};
use crate::capabilities::Charging;
use crate::files::FileError;
use crate::message;
use crate::pipeline::Chain;
use crate::secrets::MASK_START;

#[derive(Args)]
pub struct Options {
    /// The file, whose name also tells code from settings [default: standard input]
    file: Option<PathBuf>,
    /// Leave out the text, and exit 1 if anything would be masked
    #[arg(long)]
    check: bool,
}

/// The text goes to standard output, and the line and the rule of each mask to standard error.
pub async fn run(invocation: &Invocation, options: &Options) -> Outcome {
    let file = options.file.as_deref().filter(|path| *path != "-");
    let bytes = match file {
        Some(path) => std::fs::File::open(path)
            .and_then(message::read_bounded)
            .map_err(FileError::at(path))?,
        None => message::read_input()?,
    };
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let (host, identity) = invocation.start().await?;
    let absolute = file.map(std::path::absolute).transpose()?;
    let snapshot = host.snapshot();
    let shown = Chain::new(&snapshot, &identity, Charging::Waive)
        .redact_file(absolute.as_deref(), &text)
        .await;
    let shown = shown.map_err(|failure| CliError::Refused(failure.message))?;
    if !options.check {
        io::stdout().write_all(shown.as_bytes())?;
    }
    for ((line, masked), number) in text.lines().zip(shown.lines()).zip(1..) {
        let mut added: Vec<_> = rules_in(masked).collect();
        for quoted in rules_in(line) {
            added.iter().position(|rule| *rule == quoted).map(|at| added.remove(at));
        }
        if !added.is_empty() {
            log::say(&format!("line {number}: {}", added.join(", ")));
        }
    }
    Ok(!options.check || shown == text)
}

fn rules_in(line: &str) -> impl Iterator<Item = &str> {
    line.split(MASK_START).skip(1).filter_map(|rest| Some(rest.split_once(']')?.0))
}
