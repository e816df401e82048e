//! `creel memory`. Each command is a call of the operator's tool `memory_VERB`, which the host
//! does not otherwise know.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Map, Value};

use super::call::Operator;
use super::{Invocation, Outcome};
use crate::files::FileError;

/// An import is sent in parts of about this size, so that no limit on one call bounds it.
const IMPORT_PART_LEN: usize = 8 << 20;

#[derive(Subcommand)]
pub enum Command {
    /// Print the entries and messages as JSON Lines, which `import` reads
    #[command(visible_alias = "export")]
    List(Whose),
    /// Print the entries and messages that best match a text
    Search {
        /// A question or some words
        query: String,
        #[command(flatten)]
        whose: Whose,
    },
    /// Delete an entry or a message, or all that hold some words
    Forget {
        /// A citation; or words, which need --agent
        what: String,
        #[command(flatten)]
        whose: Whose,
    },
    /// Add what `list` printed; what is there already is skipped
    Import {
        /// JSON Lines, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        whose: Whose,
    },
}

#[derive(Args)]
pub struct Whose {
    /// Only this agent's
    #[arg(long)]
    agent: Option<String>,
    /// Only this person's: an account such as telegram:111, a name from `people`, or owner
    #[arg(long)]
    person: Option<String>,
    /// Only this project's: its folder or its key
    #[arg(long)]
    project: Option<String>,
}

impl Whose {
    fn with(&self, more: Option<(&str, &String)>) -> Map<String, Value> {
        let all = [("agent", &self.agent), ("person", &self.person), ("project", &self.project)];
        let given = all.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        given.chain(more).map(|(name, value)| (name.into(), value.as_str().into())).collect()
    }
}

pub async fn run(invocation: &Invocation, command: &Command) -> Outcome {
    let operator = Operator::start(invocation).await?;
    let outcome = match command {
        Command::List(whose) => operator.call("memory_export", whose.with(None)).await,
        Command::Search { query, whose } => {
            operator.call("memory_search", whose.with(Some(("query", query)))).await
        }
        Command::Forget { what, whose } => {
            operator.call("memory_forget", whose.with(Some(("what", what)))).await
        }
        Command::Import { file, whose } => import(&operator, file, whose).await,
    };
    operator.finish().await;
    outcome
}

async fn import(operator: &Operator, file: &PathBuf, whose: &Whose) -> Outcome {
    let mut input: Box<dyn BufRead> = match file.to_str() {
        Some("-") => Box::new(io::stdin().lock()),
        _ => Box::new(BufReader::new(File::open(file).map_err(FileError::at(file))?)),
    };
    let mut lines_before = 0;
    loop {
        // Blank lines stand for the earlier parts, so that a mistake is named by its line in the file.
        let mut part = "\n".repeat(lines_before);
        let full = part.len() + IMPORT_PART_LEN;
        while part.len() < full && input.read_line(&mut part)? > 0 {
            lines_before += 1;
        }
        if !operator.call("memory_import", whose.with(Some(("lines", &part)))).await? {
            return Ok(false);
        }
        if input.fill_buf()?.is_empty() {
            return Ok(true);
        }
    }
}
