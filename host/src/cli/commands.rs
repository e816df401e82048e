//! The commands, and which options each takes.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::arguments::{Add, Call, Inspect, New, Policy, Serve, Token};

/// An MCP server that operates OpenClaw gateways, puts agents under a policy, and sandboxes tools.
///
/// With no command it serves MCP on standard input and output.
#[derive(Parser)]
#[command(name = "creel", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub serve: Serve,
    /// Print a JSON report on the gateway and the components; exit 1 on a fault
    #[arg(long)]
    pub health: bool,
    /// The caller's profile [default: operator]
    #[arg(long, global = true)]
    pub profile: Option<String>,
    /// Use an embedded gateway that forgets everything at exit [env: OPENCLAW_MOCK]
    #[arg(long, global = true)]
    pub mock: bool,
    /// openclaw-control-mcp's flag, which is answered with what to do instead
    #[arg(long, hide = true)]
    pub migrate_from_keychain: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve MCP (the default)
    Serve(Serve),
    /// Call one tool and print its result
    Call(Call),
    /// List the tools that a profile can call
    Tools(super::tools::Options),
    /// Show a text as a model would see it, and name the rule behind each mask
    Redact(super::redact::Options),
    /// Write a commented creel.toml, or set up an application; never overwrites
    Init(super::init::Options),
    /// Save a gateway, and try it; the token is asked for, or read from standard input
    Login(super::login::Options),
    /// Keep the credentials that creel.toml names, such as API keys
    #[command(subcommand)]
    Secret(super::secret::Command),
    /// Forget a gateway, and the credentials for it
    Logout(super::login::Logout),
    /// Try each part, and say what to do about each fault; exit 1 if there is one
    Doctor,
    /// Add Creel to an MCP client, or to OpenClaw
    #[command(arg_required_else_help = true)]
    Connect(super::connect::Options),
    /// Undo `creel connect`
    #[command(arg_required_else_help = true)]
    Disconnect(super::connect::disconnect::Options),
    /// Answer one hook event on standard input
    Hook(super::hook::Options),
    /// Try the policy without running anything
    #[command(subcommand)]
    Policy(Policy),
    /// See and correct what the memory holds
    #[command(subcommand)]
    Memory(super::memory::Command),
    /// Issue or revoke a token for a caller
    Token(Token),
    /// Approve a call that a policy asked about
    Approve {
        /// The id from APPROVAL_REQUIRED [default: go through all that wait]
        id: Option<String>,
    },
    /// Read the audit log
    Audit(super::audit::Options),
    /// Open a page with the approvals, the activity, the memory and the components
    Console(super::console::Options),
    /// Write Creel's home to one file, while hosts go on running
    Backup {
        /// The archive to make. It will hold credentials
        file: PathBuf,
    },
    /// Put a backup's files in place, while hosts go on running
    Restore(super::backup::Restore),
    /// Start a tool pack, a policy or a skill in a new directory
    #[command(arg_required_else_help = true)]
    New(New),
    /// Build the project in a directory to DIR/NAME.wasm
    Build {
        /// A directory that `creel new` made, or whose manifest has a `creel` table
        #[arg(value_name = "DIR", default_value = ".")]
        directory: PathBuf,
    },
    /// Build a project on each save, swap it in, and show its log
    Dev(super::dev::Options),
    /// Show a component's roles, tools, requests, digest and signer; exit 1 if a tool is unfit
    Inspect(Inspect),
    /// Sign a component in place, and print the publisher's key
    Sign {
        /// The .wasm file
        file: PathBuf,
        /// The signing key, which is made if it is missing [default: publisher.json in Creel's home]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
    },
    /// Upload a component to an OCI registry
    Push {
        /// The .wasm file
        file: PathBuf,
        /// Such as registry.example.com/team/weather:1.0.0
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Review a component or an MCP server and add or upgrade it, or serve a skill's folder
    Add(Add),
    /// List the components, the servers and the folders of skills in creel.toml
    List,
    /// Take a component, a server or a folder of skills out of creel.toml
    Remove {
        /// Its name, as `creel list` prints it
        name: String,
    },
    /// Print the JSON Schema of creel.toml, for editors
    Schema,
    /// Print the completions for a shell
    Completions {
        /// The shell that will read them
        shell: clap_complete::Shell,
    },
    /// Print the manual page, in roff
    Man,
    /// Print this device's key and token as .env lines, for a machine that stores nothing
    ExportIdentity {
        /// The gateway whose device token to print [default: the default one]
        #[arg(long)]
        instance: Option<String>,
    },
}
