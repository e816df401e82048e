//! The caller, progress and the log, which need no grant.

use super::Sandbox;
use crate::contract::Caller;
use crate::contract::context::{Host, Level};

impl Host for Sandbox {
    fn current_caller(&mut self) -> Caller {
        self.caller.clone()
    }

    async fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        if let Some(supervisor) = self.permissions.supervisor.clone()
            && done.is_finite()
        {
            supervisor.progress(done, total.filter(|total| total.is_finite()), message).await;
        }
    }

    fn log(&mut self, level: Level, message: String) {
        let prefix = match level {
            Level::Debug if !tracing::enabled!(tracing::Level::DEBUG) => return,
            Level::Debug | Level::Info => "",
            Level::Warn => "warning: ",
            Level::Error => "error: ",
        };
        for part in [prefix, &message, "\n"] {
            self.console.print(part.as_bytes());
        }
    }
}
