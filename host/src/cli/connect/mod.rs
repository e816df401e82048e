//! `creel connect`.

mod client;
mod openclaw;

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use url::Url;

use super::{CliError, Invocation, Outcome};
use crate::clients::Client;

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
    /// Also add the hooks that judge Claude Code's own tools and give it memory
    #[arg(long, help_heading = "For claude-code")]
    hooks: bool,
    /// An agent to give the --profile [default: at first, all; they get memory alone]
    #[arg(long, value_name = "ID", help_heading = "For openclaw")]
    agent: Vec<String>,
    /// Where OpenClaw reaches `creel --http` [default: as before, or http://127.0.0.1:3333]
    #[arg(long, help_heading = "For openclaw")]
    url: Option<Url>,
}

#[derive(Clone, Copy, PartialEq)]
enum Program {
    Client(Client),
    OpenClaw,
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
    match options.program {
        Program::OpenClaw => openclaw::run(invocation, options).await,
        Program::Client(_) if options.url.is_some() || !options.agent.is_empty() => {
            Err(CliError::Usage("--agent and --url are for openclaw. Leave them out.".into()))
        }
        Program::Client(client) => client::run(invocation, client, options),
    }
}
