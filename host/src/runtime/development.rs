//! The log of a development build, which `creel dev` shows.

use std::io::Write;
use std::path::PathBuf;

use super::Component;
use crate::config::Home;
use crate::files::PrivateDir;

const LOG_DIRECTORY: &str = "dev-logs";

/// Past this the log starts afresh, as nobody may be reading it.
const MAX_LOG_SIZE: u64 = 1 << 20;

pub fn log_path(home: &Home, component: &str) -> PathBuf {
    home.data.join(LOG_DIRECTORY).join(component)
}

impl Component {
    /// Hands redacted lines to `creel dev`, whichever process runs the component.
    pub fn show_author(&self, lines: &str) {
        let Some(program) = self.program().ok().filter(|_| self.is_development_build) else {
            return;
        };
        let directory = program.runtime.services.home.data.join(LOG_DIRECTORY);
        let Ok(directory) = PrivateDir::create(&directory) else { return };
        if directory.path(&self.name).metadata().is_ok_and(|it| it.len() > MAX_LOG_SIZE) {
            let _ = directory.write(&self.name, b"");
        }
        if let Ok(mut log) = directory.append(&self.name) {
            let _ = log.write_all(format!("{}\n", lines.trim_end()).as_bytes());
        }
    }
}
