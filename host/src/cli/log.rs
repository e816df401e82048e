//! The log on standard error: one line for each event, with no credential and no escape sequence.

use std::io::{self, Write};

use tracing::{Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::{secrets, text};

/// Libraries' events are left out, as they quote payloads that no policy has seen.
pub fn subscriber(debug: bool) -> impl Subscriber + Send + Sync {
    let ours = Targets::new().with_target("creel", if debug { Level::DEBUG } else { Level::INFO });
    let lines =
        tracing_subscriber::fmt::layer().with_target(false).without_time().with_writer(|| Stderr);
    tracing_subscriber::registry().with(ours).with(lines.log_internal_errors(false))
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
    let _ =
        io::stderr().write_all(format!("{}\n", text::printable(&secrets::mask(line))).as_bytes());
}
