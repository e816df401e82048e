//! The `creel` command.

mod approve;
mod arguments;
mod audit;
mod author;
mod backup;
mod call;
mod commands;
mod connect;
mod console;
mod dev;
mod doctor;
mod health;
mod hook;
mod init;
mod install;
mod invocation;
mod list;
mod log;
mod login;
mod manual;
mod memory;
mod policy;
mod policy_test;
mod redact;
mod review;
mod secret;
mod serve;
mod servers;
mod storage;
mod terminal;
mod token;
mod tools;

use std::io;
use std::process::ExitCode;

use arguments::{Policy, Serve};
use clap::Parser;
use commands::{Cli, Command};
use invocation::Invocation;

use crate::clients::ClientError;
use crate::config::ConfigError;
use crate::files::FileError;
use crate::gateway::GatewayError;
use crate::hooks::openclaw::InstallError;
use crate::mcp::ServeError;
use crate::packaging::PackagingError;
use crate::state::StoreError;

#[derive(Debug, thiserror::Error)]
enum CliError {
    /// The command line is at fault, which is exit status 2.
    #[error("{0}")]
    Usage(String),
    /// The command was understood, and cannot be carried out.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Secret(#[from] crate::config::SecretError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Gateway(#[from] GatewayError),
    #[error(transparent)]
    Serve(#[from] ServeError),
    #[error(transparent)]
    Install(#[from] InstallError),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Packaging(#[from] PackagingError),
    #[error(transparent)]
    Backup(#[from] crate::backup::BackupError),
    #[error("Input or output failed: {0}.")]
    Io(#[from] io::Error),
}

/// Whether the command found what it was asked to do, or to check, in order.
type Outcome = Result<bool, CliError>;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    #[cfg(unix)]
    if std::env::args_os().nth(1).is_some_and(|word| word == crate::servers::keeper::ARGUMENT) {
        return crate::servers::keeper::main();
    }
    crate::allocator::keep_freed_memory();
    // Before the command line is parsed, as a first call waits for it. A hook validates nothing.
    if std::env::args_os().nth(1).is_none_or(|word| word != "hook") {
        crate::runtime::prepare_validation();
    }
    // A write past `ulimit -f` then fails as on a full disk, and does not end the process.
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no handler.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    let cli = match Cli::try_parse() {
        Ok(Cli { command: Some(Command::Hook(options)), profile, .. }) => {
            return hook::run(&options, profile);
        }
        Ok(cli) => cli,
        Err(error) => return hook::misused(&error).unwrap_or_else(|| error.exit()),
    };
    match run(cli) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        // The reader has had enough, as `head` does.
        Err(CliError::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            log::fatal(&error);
            ExitCode::from(if matches!(error, CliError::Usage(_)) { 2 } else { 1 })
        }
    }
}

fn run(cli: Cli) -> Outcome {
    if cli.migrate_from_keychain {
        return Err(CliError::Refused("Creel reads no keychain. Run `npx openclaw-control-mcp --migrate-from-keychain` once; Creel then imports its store.json.".into()));
    }
    if cli.command.is_some() && (cli.health || cli.serve != Serve::default()) {
        return Err(CliError::Usage(
            "--health and the --http options do not go before a command. See `creel --help`."
                .into(),
        ));
    }
    log::choose_format(!cli.health && matches!(cli.command, None | Some(Command::Serve(_))))?;
    let invocation = tracing::subscriber::with_default(log::subscriber(false), || {
        Invocation::load(cli.profile, cli.mock)
    });
    let debug = invocation
        .as_ref()
        .map_or(Ok(false), |invocation| invocation.environment.flag("OPENCLAW_DEBUG"))?;
    let _ = tracing::subscriber::set_global_default(log::subscriber(debug));
    if cli.health {
        return block_on(false, health::report(invocation));
    }
    let invocation = invocation?;
    match cli.command.unwrap_or(Command::Serve(cli.serve)) {
        Command::Serve(options) => serve::run(&invocation, &options),
        Command::Call(call) => block_on(false, call::call(&invocation, &call)),
        Command::Tools(options) => block_on(false, tools::run(&invocation, &options)),
        Command::Policy(Policy::Explain { call, json }) => {
            block_on(false, policy::explain(&invocation, &call, json))
        }
        Command::Policy(Policy::Test { file }) => {
            block_on(false, policy_test::test(&invocation, &file))
        }
        Command::Memory(command) => block_on(false, memory::run(&invocation, &command)),
        Command::Redact(options) => block_on(false, redact::run(&invocation, &options)),
        Command::Init(options) => block_on(false, init::run(&invocation, &options)),
        Command::Login(options) => block_on(false, login::run(&invocation, options)),
        Command::Secret(command) => secret::run(&invocation, command),
        Command::Logout(options) => login::logout(&invocation, &options),
        Command::Disconnect(options) => {
            block_on(false, connect::disconnect::run(&invocation, &options))
        }
        Command::Doctor => block_on(false, doctor::run(&invocation)),
        Command::Connect(options) => block_on(false, connect::run(&invocation, &options)),
        Command::Hook(_) => {
            unreachable!("a hook has exit statuses of its own, and is run by `main`")
        }
        Command::Token(options) => block_on(false, token::run(&invocation, options)),
        Command::Approve { id } => block_on(false, approve::run(&invocation, id.as_deref())),
        Command::Audit(options) => block_on(false, audit::run(&invocation, &options)),
        Command::Console(options) => block_on(false, console::run(invocation, &options)),
        Command::Backup { file } => block_on(false, backup::back_up(&invocation, &file)),
        Command::Restore(options) => backup::restore(&invocation, &options),
        Command::New(options) => author::new(&options),
        Command::Build { directory } => block_on(false, author::build(&invocation, &directory)),
        Command::Dev(options) => block_on(false, dev::run(&invocation, options)),
        Command::Sign { file, key } => author::sign(&invocation, &file, key),
        Command::Push { file, reference } => {
            block_on(false, author::push(&invocation, &file, &reference))
        }
        Command::Inspect(options) => block_on(false, review::inspect(&invocation, options)),
        Command::Add(options) => block_on(false, install::add(&invocation, options)),
        Command::List => block_on(false, list::run(&invocation)),
        Command::Remove { name } => block_on(false, install::remove(&invocation, &name)),
        Command::Completions { shell } => manual::completions(shell),
        Command::Schema => manual::schema(),
        Command::Man => manual::page(),
        Command::ExportIdentity { instance } => {
            token::export_identity(&invocation, instance.as_deref())
        }
    }
}

/// One thread answers one client soonest. Many clients get all the cores.
fn block_on(many_clients: bool, command: impl Future<Output = Outcome>) -> Outcome {
    use tokio::runtime::Builder;
    let runtime =
        if many_clients { Builder::new_multi_thread() } else { Builder::new_current_thread() }
            .enable_all()
            .build()?;
    let outcome = runtime.block_on(command);
    runtime.block_on(crate::postgres::finish());
    // A read of the terminal, or a compilation, may never end, and nothing waits for it.
    std::mem::forget(runtime);
    outcome
}
