//! The small process between Creel and a local server. It stays outside the sandbox, sees Creel go
//! however that happens, and ends the server with all that the server has started.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::Duration;

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::launch::Launch;

/// The first argument of a `creel` that is a keeper.
pub const ARGUMENT: &str = "keep-server";

/// The server's own variables travel inside this one, so that none of them can act on the keeper.
const LAUNCH_VARIABLE: &str = "CREEL_SERVER_LAUNCH";

/// A server gets this long to end by itself, and as long again after SIGTERM. It may have work to
/// save, and MCP's own SDKs give it the same.
const GRACE: Duration = Duration::from_secs(2);

/// How often the keeper checks on Creel, in case the server holds its own input open.
const PARENT_CHECK_MS: i32 = 1000;

pub(super) fn command(launch: &Launch) -> io::Result<Command> {
    // This name still works once an upgrade has replaced the file.
    let own =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(own);
    command.arg0("server-keeper").arg(ARGUMENT).process_group(0);
    command.env_clear().env(LAUNCH_VARIABLE, serde_json::to_string(launch)?);
    Ok(command)
}

pub fn main() -> ExitCode {
    let launch = std::env::var(LAUNCH_VARIABLE).ok().and_then(|it| serde_json::from_str(&it).ok());
    let Some(launch): Option<Launch> = launch else {
        eprintln!("creel: only Creel itself runs `{ARGUMENT}`. See `creel --help`.");
        return ExitCode::from(2);
    };
    let kept = keep(&launch);
    let _ = launch.temporary.as_ref().map(std::fs::remove_dir_all);
    kept.unwrap_or_else(|error| {
        eprintln!("Cannot run {}: {error}", launch.program.display());
        ExitCode::FAILURE
    })
}

fn keep(launch: &Launch) -> io::Result<ExitCode> {
    let (creel, mut command) = (process::getppid(), launch.command());
    #[cfg(target_os = "linux")]
    linux::prepare(launch, &mut command)?;
    // SAFETY: `setsid` is safe after a fork.
    unsafe {
        // Its own session has no terminal to type into, and is a group that can be ended as one.
        command.pre_exec(|| Ok(process::setsid().map(drop)?));
    }
    let server = Pid::from_child(&command.spawn()?);
    std::thread::spawn(move || {
        while !has_input_ended() && process::getppid() == creel {}
        for signal in [Signal::TERM, Signal::KILL] {
            std::thread::sleep(GRACE);
            let _ = process::kill_process_group(server, signal);
        }
    });
    let status = loop {
        match process::wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended == server => break status.exit_status(),
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(_) => break None,
        }
    };
    let _ = process::kill_process_group(server, Signal::KILL);
    #[cfg(target_os = "linux")]
    linux::end_orphans();
    Ok(if status == Some(0) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Waits a while for Creel to close the server's input, and reads none of it.
fn has_input_ended() -> bool {
    let mut input = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLHUP, revents: 0 };
    // SAFETY: the pointer is to one `pollfd`, which outlives the call.
    unsafe { libc::poll(&mut input, 1, PARENT_CHECK_MS) > 0 }
}

#[cfg(target_os = "linux")]
mod linux {
    use super::{Command, CommandExt, Launch, Pid, Signal, WaitOptions, io, process};
    use crate::servers::sandbox::Sandbox;

    /// How long to wait for a child that cannot be killed, before looking again.
    const ORPHAN_PAUSE: std::time::Duration = std::time::Duration::from_millis(400);

    pub fn prepare(launch: &Launch, command: &mut Command) -> io::Result<()> {
        // SAFETY: the name ends in a zero byte, and nothing here has opened a file yet.
        unsafe {
            libc::prctl(libc::PR_SET_NAME, c"server-keeper".as_ptr());
            // Whatever Creel's own parent left open would be a way out of the sandbox.
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
        }
        // A process that leaves the server's group then becomes the keeper's own child.
        process::set_child_subreaper(Some(process::getpid()))?;
        let mut sandbox = launch.confinement.as_ref().map(Sandbox::prepare).transpose()?;
        // SAFETY: these are system calls. The only lock that they can take is the allocator's, which
        // the C library makes safe across a fork.
        unsafe {
            command.pre_exec(move || {
                process::set_parent_process_death_signal(Some(Signal::KILL))?;
                sandbox.take().map_or(Ok(()), Sandbox::enter)
            });
        }
        Ok(())
    }

    /// Each one that ends hands its own children to the keeper.
    pub fn end_orphans() {
        let keeper = process::getpid();
        let is_child = |pid: &Pid| {
            let stat = std::fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
            let stat = String::from_utf8_lossy(&stat);
            let parent = stat.rsplit_once(") ").and_then(|(_, rest)| rest.split(' ').nth(1));
            parent == Some(&keeper.to_string())
        };
        while process::wait(WaitOptions::NOHANG).is_ok() {
            let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
            let all =
                entries.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?));
            let children: Vec<_> = all.filter(is_child).collect();
            let killed: Vec<_> = children
                .into_iter()
                .filter(|child| process::kill_process(*child, Signal::KILL).is_ok())
                .collect();
            if killed.is_empty() {
                std::thread::sleep(ORPHAN_PAUSE);
            }
            killed.into_iter().for_each(|it| _ = process::waitpid(Some(it), WaitOptions::empty()));
        }
    }
}
