//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::{Map, Value};

use crate::config::Publisher;
use crate::packaging::{Assignment, Kind, Language, Origin};

// Deferred, so that a launch builds the arguments of its own command alone.

#[derive(Args, Default, PartialEq)]
pub struct Serve {
    /// Serve Streamable HTTP at /mcp instead of stdio [env: OPENCLAW_HTTP]
    #[arg(long)]
    pub http: bool,
    /// The address to listen on [env: OPENCLAW_HTTP_HOST] [default: 127.0.0.1]
    #[arg(long, value_name = "HOST")]
    pub http_host: Option<String>,
    /// The port to listen on [env: OPENCLAW_HTTP_PORT] [default: 3333]
    #[arg(long, value_name = "PORT")]
    pub http_port: Option<u16>,
    /// Let any local process in without a bearer (loopback only)
    #[arg(long)]
    pub no_auth: bool,
    /// Stop serving HTTP when standard input closes, as OpenClaw's plugin needs
    #[arg(long, hide = true)]
    pub until_input_ends: bool,
}

#[derive(Args)]
pub struct Call {
    /// The tool's name
    pub tool: String,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

impl Call {
    pub fn bare(tool: String) -> Self {
        Self { tool, arguments: "{}".into() }
    }

    pub fn arguments(&self) -> Result<Map<String, Value>, super::CliError> {
        let json = if self.arguments == "-" {
            crate::message::read_input()?
        } else {
            self.arguments.clone().into()
        };
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json);
        serde_json::from_slice(json).map_err(|error| {
            // Only a syntax error is quoted: the others would repeat the value.
            let cause = if error.is_data() { String::new() } else { format!(" ({error})") };
            super::CliError::Usage(format!(
                r#"The arguments are not a JSON object{cause}. Quote them like '{{"id":"x"}}'."#
            ))
        })
    }
}

#[derive(Subcommand)]
pub enum Policy {
    /// Say which rule decides a call and why, without running the tool or spending quota
    Explain {
        #[command(flatten)]
        call: Call,
        /// Print the answer as JSON
        #[arg(long)]
        json: bool,
    },
    /// Check a table of calls against their expected verdicts
    Test {
        /// A TOML file of [[case]] tables
        file: PathBuf,
    },
}

#[derive(Args)]
pub struct New {
    /// What to start
    pub kind: Kind,
    /// Its name, or a path that ends in its name
    #[arg(value_name = "NAME")]
    pub directory: PathBuf,
    /// The language of a pack or a policy
    #[arg(long, default_value = "rust")]
    pub lang: Language,
}

#[derive(Args)]
pub struct Inspect {
    /// A file, an HTTPS URL or an OCI reference; with --server, a remote server's URL
    #[arg(default_value = "", hide_default_value = true, required_unless_present_any = ["server", "command"])]
    pub source: String,
    /// Another MCP server, in place of a component. Alone, it names one that was added before
    #[arg(long, value_name = "NAME")]
    pub server: Option<String>,
    /// A local server's program and its arguments
    #[arg(last = true)]
    pub command: Vec<String>,
    /// A key of the component's `config` table, as in units=metric, or of a server's entry
    #[arg(long, value_name = "KEY=VALUE")]
    pub config: Vec<Assignment>,
}

impl Inspect {
    /// A component's source, which may also follow `--`.
    pub fn origin(&self) -> Result<Origin, super::CliError> {
        match (self.source.as_str(), &*self.command) {
            (source, []) => Ok(Origin::parse(source)?),
            ("", [source]) => Ok(Origin::parse(source)?),
            _ => Err(super::CliError::Usage("A command needs --server NAME before it.".into())),
        }
    }
}

#[derive(Args)]
pub struct Add {
    #[command(flatten)]
    pub component: Inspect,
    /// Grant what it asks for, without a question
    #[arg(long, short)]
    pub yes: bool,
    /// Follow the file where it is, unpinned, as its author rebuilds it
    #[arg(long)]
    pub dev: bool,
    /// Its name in creel.toml [default: the one that it suggests]
    #[arg(long)]
    pub name: Option<String>,
    /// Refuse it unless this key signed it
    #[arg(long, value_name = "KEY")]
    pub publisher: Option<Publisher>,
    /// Fill in what a request leaves open: dirs.NAME=PATH, sql.NAME=FILE or http=ORIGIN.
    /// A server takes dirs.NAME=PATH, dirs.NAME=PATH:rw, env=VARIABLE and network=true
    #[arg(long, value_name = "KEY=VALUE")]
    pub grant: Vec<Assignment>,
    /// A key of a policy's settings, for every profile
    #[arg(long, value_name = "KEY=VALUE")]
    pub setting: Vec<Assignment>,
}

#[derive(Args)]
pub struct Token {
    /// The agent that will hold it
    #[arg(long)]
    pub agent: Option<String>,
    /// The task that it is for; quotas then count per task
    #[arg(long)]
    pub task: Option<String>,
    /// Narrow the profile's scope, as in devices=A,B
    #[arg(long, value_name = "KIND=NAMES", value_parser = scope)]
    pub scope: Vec<(String, Vec<String>)>,
    /// Its holder talks to groups, so it gets no tool that is for private conversations
    #[arg(long, conflicts_with_all = ["revoke", "bearer"])]
    pub shared: bool,
    /// How long it lasts, or "none"
    #[arg(long, default_value = "30m", value_parser = lifetime)]
    pub ttl: Lifetime,
    /// Revoke a token, given itself or its id
    #[arg(long, value_name = "TOKEN", conflicts_with_all = ["agent", "task", "scope", "ttl", "bearer"])]
    pub revoke: Option<String>,
    /// Print the static bearer for HTTP instead
    #[arg(long, conflicts_with_all = ["agent", "task", "scope", "ttl"])]
    pub bearer: bool,
    /// Print the bearer that can only read /metrics instead
    #[arg(long, conflicts_with_all = ["agent", "task", "scope", "shared", "ttl", "revoke", "bearer"])]
    pub metrics: bool,
}

#[derive(Clone, Copy)]
pub struct Lifetime(pub Option<Duration>);

fn scope(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (kind, names) = text.split_once('=').ok_or("expected KIND=NAMES, as in devices=A,B")?;
    Ok((
        kind.trim().into(),
        names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect(),
    ))
}

fn lifetime(text: &str) -> Result<Lifetime, humantime::DurationError> {
    (text != "none").then(|| humantime::parse_duration(text)).transpose().map(Lifetime)
}
