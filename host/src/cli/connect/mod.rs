//! `creel connect` and `creel disconnect`.

mod adopt;
mod client;
pub mod disconnect;
mod openclaw;

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use url::Url;

use super::{CliError, Invocation, Outcome, terminal};
use crate::clients::{Client, Edit, Edits};
use crate::files::{self, FileError, Replacement};

/// How often a file is read again because its owner has saved it meanwhile.
const MAX_ATTEMPTS: usize = 20;

#[derive(Args)]
pub struct Options {
    /// The program to connect
    #[arg(value_parser = program(), value_name = "CLIENT")]
    program: Program,
    /// The client's configuration file [default: where the client looks]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print what would change, and change nothing
    #[arg(long)]
    print: bool,
    /// Also move the client's other MCP servers behind Creel; `creel disconnect` puts them back
    #[arg(long)]
    adopt: bool,
    /// Move them without a question
    #[arg(long, short, requires = "adopt")]
    yes: bool,
    /// Also add the hooks that judge Claude Code's own tools and give it memory
    #[arg(long, help_heading = "For claude-code")]
    hooks: bool,
    /// An agent to give the --profile [default: at first, all; they get memory alone]
    #[arg(long, value_name = "ID", help_heading = "For openclaw")]
    agent: Vec<String>,
    /// Where OpenClaw reaches `creel --http` [default: as before, or http://127.0.0.1:3333]
    #[arg(long, help_heading = "For openclaw")]
    url: Option<Url>,
    /// Whether the plugin runs Creel [default: as before, or true if --url is http://]
    #[arg(long, value_name = "BOOL", help_heading = "For openclaw")]
    start: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Program {
    Client(Client),
    OpenClaw,
}

impl Program {
    fn name(self) -> &'static str {
        match self {
            Self::Client(client) => client.name(),
            Self::OpenClaw => "openclaw",
        }
    }
}

fn program() -> impl TypedValueParser<Value = Program> {
    PossibleValuesParser::new(Client::ALL.map(Client::name).into_iter().chain(["openclaw"])).map(
        |name| {
            let client = Client::ALL.into_iter().find(|client| client.name() == name);
            client.map_or(Program::OpenClaw, Program::Client)
        },
    )
}

pub async fn run(invocation: &Invocation, options: &Options) -> Outcome {
    if options.hooks && options.program != Program::Client(Client::ClaudeCode) {
        return Err(CliError::Usage("--hooks is for claude-code. Leave it out.".into()));
    }
    let is_for_openclaw =
        options.url.is_some() || options.start.is_some() || !options.agent.is_empty();
    if is_for_openclaw && options.program != Program::OpenClaw {
        let message = "--agent, --url and --start are for openclaw. Leave them out.";
        return Err(CliError::Usage(message.into()));
    }
    let moved = match options.program {
        _ if !options.adopt => Some(adopt::Moved::new()),
        Program::Client(client) => client::adopt(invocation, client, options).await?,
        Program::OpenClaw => {
            let message = "--adopt is not for openclaw. Add its servers with `creel add --server`.";
            return Err(CliError::Usage(message.into()));
        }
    };
    let Some(moved) = moved else {
        terminal::show("Nothing was changed.")?;
        return Ok(false);
    };
    let connect = async || match options.program {
        Program::OpenClaw => openclaw::run(invocation, options).await,
        Program::Client(client) => client::run(invocation, client, options, &moved),
    };
    let outcome = until_undisturbed(connect).await?;
    if !options.print {
        terminal::with_bar("Compiling", compile(invocation)).await;
    }
    Ok(outcome)
}

/// Spares the first hook, which has a deadline, the wait. Faults are for `creel doctor` to report.
async fn compile(invocation: &Invocation) {
    if let (Ok(config), Ok(loader)) = (invocation.config(), invocation.loader()) {
        let enabled = config.components.keys().filter(|name| config.is_enabled(name));
        futures_util::future::join_all(enabled.map(|name| loader.begin(&config, name))).await;
    }
}

async fn until_undisturbed(edit: impl AsyncFn() -> Outcome) -> Outcome {
    for _ in 1..MAX_ATTEMPTS {
        match edit().await {
            Err(CliError::File(FileError::Changed(_))) => {}
            outcome => return outcome,
        }
    }
    edit().await
}

/// Replaces the files, notes that for `creel disconnect`, and returns the backups.
fn apply(
    Invocation { home, .. }: &Invocation,
    program: Program,
    replacements: &[Replacement],
    moved: &adopt::Moved,
) -> Result<Vec<PathBuf>, FileError> {
    let foreign = replacements.iter().filter(|it| it.path != home.config_file());
    let mut edits: Vec<_> = foreign.filter_map(|it| Edit::of(program.name(), it)).collect();
    // The file of servers comes first.
    if let Some(first) = edits.first_mut() {
        first
            .adopted
            .extend(moved.iter().filter_map(|(own, name)| Some((own.clone(), name.clone()?))));
    }
    let count = edits.len();
    Edits::update(&home.data, |all| all.extend(edits))?;
    replace(replacements).inspect_err(|_| {
        let _ = Edits::update(&home.data, |all| all.truncate(all.len().saturating_sub(count)));
    })
}

/// Claude Code holds a directory beside its file from the reading to the saving, so this does too.
fn replace(replacements: &[Replacement]) -> Result<Vec<PathBuf>, FileError> {
    let is_held = |lock: &Path| {
        std::fs::create_dir(lock).is_err_and(|it| it.kind() == std::io::ErrorKind::AlreadyExists)
    };
    let claude = replacements.iter().find(|it| it.path.ends_with(".claude.json"));
    let mut lock = claude.map(|it| it.path.with_added_extension("lock"));
    let mut pauses = files::pauses(files::LOCK_TIMEOUT);
    while lock.as_deref().is_some_and(is_held) {
        // One that lasts this long was left by a crash.
        pauses.next().map_or_else(|| lock = None, std::thread::sleep);
    }
    let replaced = files::replace_all(replacements);
    let _ = lock.map(std::fs::remove_dir);
    replaced
}
