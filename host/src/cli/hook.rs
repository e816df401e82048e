//! `creel hook`. The work is done on a thread of its own, so that whether it fails, panics or
//! hangs, this one still answers as the event requires.

use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::{CliError, Invocation, block_on, log};
use crate::clients::claude_shell_prelude;
use crate::contract::{Code, Failure, Retry};
use crate::files::FileError;
use crate::hooks::claude_code::{HookEvent, Reply};

/// Claude Code's exit status for a block.
const BLOCK: u8 = 2;

/// Shorter than the 30 s that Claude Code gives the hook of a prompt.
const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Args)]
pub struct Options {
    /// The agent that sends the event
    agent: Agent,
    /// Count it as a failure if there is no answer in this time [default: 20s]
    #[arg(long, value_parser = humantime::parse_duration)]
    deadline: Option<Duration>,
}

#[derive(Clone, ValueEnum)]
enum Agent {
    ClaudeCode,
}

pub fn run(options: &Options, profile: Option<String>) -> ExitCode {
    supervise(options.deadline.unwrap_or(DEADLINE), |event| {
        let mut answer = Ok(Reply::Silence);
        if event.needs_host() {
            let answering = async {
                let invocation = Invocation::load(profile, false)?;
                if event.starts_session() {
                    prepare_shell(&invocation)?;
                }
                let (host, caller) =
                    invocation.start_in(event.session(), event.folder(), event.thread()).await?;
                answer = event.answer(&host, &caller).await;
                host.finish().await;
                Ok(true)
            };
            block_on(false, answering).map_err(|error: CliError| unable(&error.to_string()))?;
        }
        answer
    })
}

/// Claude Code names a file at the start of a session, and runs it before each command.
fn prepare_shell(invocation: &Invocation) -> Result<(), CliError> {
    let Some(path) = std::env::var_os("CLAUDE_ENV_FILE") else { return Ok(()) };
    let prelude = claude_shell_prelude(&invocation.launch()?).map_err(io::Error::other)?;
    let file = OpenOptions::new().create(true).append(true).open(&path);
    Ok(file.and_then(|mut it| it.write_all(prelude.as_bytes())).map_err(FileError::at(path))?)
}

/// Answers a hook whose command line is wrong. The usual exit status would block every prompt.
pub fn misused(error: &clap::Error) -> Option<ExitCode> {
    let is_hook = std::env::args_os().skip(1).any(|word| word == "hook");
    let mistake = error.to_string().lines().next().unwrap_or_default().to_owned();
    (is_hook && error.use_stderr() && !io::stdin().is_terminal()).then(|| {
        supervise(DEADLINE, move |_| Err(unable(&format!("Its command line has an {mistake}."))))
    })
}

fn unable(cause: &str) -> Failure {
    let message =
        format!("`creel hook` cannot answer. {cause} Ask the user to run `creel doctor`.");
    Failure::new(Code::PolicyUnavailable, message).retry(Retry::Later)
}

fn supervise(
    deadline: Duration,
    answer: impl FnOnce(&HookEvent) -> Result<Reply, Failure> + Send + 'static,
) -> ExitCode {
    let _ = tracing::subscriber::set_global_default(log::subscriber(false));
    let (event, (sender, answered)) = (Arc::new(OnceLock::new()), mpsc::channel());
    let slot = Arc::clone(&event);
    // If the thread cannot start, the sender is dropped as it is by a panic.
    let _ = std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
        let _ = sender.send(read().and_then(|event| answer(slot.get_or_init(|| event))));
    });
    let answer = answered.recv_timeout(deadline).unwrap_or_else(|error| match error {
        mpsc::RecvTimeoutError::Timeout => Err(unable("It ran out of time.")),
        mpsc::RecvTimeoutError::Disconnected => Err(unable("It crashed.")),
    });
    let reply = answer.unwrap_or_else(|mut failure| {
        failure.message = crate::secrets::mask(&failure.message).into_owned();
        let text = failure.render();
        // An event that cannot be read may be a policy's.
        match event.get().map(|event: &HookEvent| event.failed(failure)) {
            Some(Reply::Silence) => {
                log::say(&text);
                Reply::Silence
            }
            reply => reply.unwrap_or(Reply::Block(text)),
        }
    });
    match reply {
        Reply::Silence => {}
        Reply::Json(json) => drop(writeln!(io::stdout(), "{json}")),
        Reply::Block(reason) => {
            log::say(&reason);
            return ExitCode::from(BLOCK);
        }
    }
    ExitCode::SUCCESS
}

fn read() -> Result<HookEvent, Failure> {
    let unreadable = |error| unable(&format!("Its input cannot be read: {error}."));
    let input = crate::message::read_input().map_err(unreadable)?;
    HookEvent::parse(&String::from_utf8_lossy(&input))
        .ok_or_else(|| unable("Its input is not a hook event."))
}
