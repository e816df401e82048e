//! The log on standard error: one line for each event, with no credential and no escape sequence.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;

use crate::config::ConfigError;
use crate::{secrets, text};

const FORMAT: &str = "CREEL_LOG";

static IS_JSON: AtomicBool = AtomicBool::new(false);
static IS_SERVING: AtomicBool = AtomicBool::new(false);

/// A server's log is JSON unless a person is watching. `.env` files come too late to say otherwise.
pub fn choose_format(serving: bool) -> Result<(), ConfigError> {
    let is_json = match std::env::var(FORMAT).unwrap_or_default().trim() {
        "" => serving && !io::stderr().is_terminal(),
        "json" => true,
        "text" => false,
        _ => {
            let (origin, expected) = ("the environment".into(), "`json` or `text`".into());
            return Err(ConfigError::Variable { name: FORMAT, origin, expected });
        }
    };
    IS_JSON.store(is_json, Ordering::Relaxed);
    IS_SERVING.store(serving, Ordering::Relaxed);
    Ok(())
}

/// Libraries' events are left out, as they quote payloads that no policy has seen.
pub fn subscriber(debug: bool) -> impl Subscriber + Send + Sync {
    let ours = Targets::new().with_target("creel", if debug { Level::DEBUG } else { Level::INFO });
    let lines = tracing_subscriber::fmt::layer().with_writer(|| Stderr).log_internal_errors(false);
    // The spans are those of the host's functions, and at their end they say how long each took.
    let lines = lines.with_span_events(FmtSpan::CLOSE);
    let lines = match IS_JSON.load(Ordering::Relaxed) {
        true => lines.json().flatten_event(true).with_span_list(false).boxed(),
        false if debug => lines.with_target(false).boxed(),
        false => lines.with_target(false).without_time().boxed(),
    };
    tracing_subscriber::registry().with(ours).with(lines)
}

struct Stderr;

impl Write for Stderr {
    /// Gets one whole event at a time.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        say(String::from_utf8_lossy(event).trim());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes one line to standard error, which may be closed.
pub fn say(line: &str) {
    let line = format!("{}\n", text::printable(&secrets::mask(line)));
    #[cfg(unix)]
    if IS_SERVING.load(Ordering::Relaxed) {
        return write_unless_stalled(line.as_bytes());
    }
    let _ = io::stderr().write_all(line.as_bytes());
}

/// A client may give a server a pipe for its log and never read it, which must not stop the server.
#[cfg(unix)]
fn write_unless_stalled(line: &[u8]) {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    /// How long a server waits for its log to be read, before it drops lines and goes on.
    const WRITE_TIMEOUT: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };
    static IS_STALLED: AtomicBool = AtomicBool::new(false);
    let mut stderr = io::stderr().lock();
    let was_stalled = IS_STALLED.load(Ordering::Relaxed);
    // The line that stalled may have been cut short.
    let ending = was_stalled.then_some(b"\n".as_slice());
    let is_written = ending.into_iter().chain(line.chunks(libc::PIPE_BUF)).all(|piece| {
        let timeout = if was_stalled { Timespec::default() } else { WRITE_TIMEOUT };
        let ready = poll(&mut [PollFd::new(&stderr, PollFlags::OUT)], Some(&timeout));
        ready != Ok(0) && stderr.write_all(piece).is_ok()
    });
    IS_STALLED.store(!is_written, Ordering::Relaxed);
}

/// Says why the process ends.
pub fn fatal(error: &impl std::fmt::Display) {
    match IS_JSON.load(Ordering::Relaxed) {
        true => tracing::subscriber::with_default(subscriber(false), || tracing::error!("{error}")),
        false => say(&format!("creel: {error}")),
    }
}
