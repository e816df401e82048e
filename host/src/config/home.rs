//! Where Creel keeps things.

use std::env::var_os;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use super::ConfigError;

/// The variables that move the home, and the cache alone.
const DIRECTORY_VARIABLES: [&str; 2] = ["CREEL_HOME", "CREEL_CACHE"];

/// These place a home that `CREEL_HOME` does not.
const XDG_VARIABLES: [&str; 3] = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"];

/// The OAuth logins to remote servers.
pub const LOGINS_FILE: &str = "logins.json";

/// What Creel keeps in its data directory that holds credentials, users' words or limits.
pub const PRIVATE_DATA: [&str; 18] = [
    "approvals",
    "audit",
    "audit-keys",
    "backups",
    "connections.json",
    super::saved::LAST_READ_FILE,
    "conversations.db",
    "credentials.json",
    "dev-logs",
    "keys.json",
    LOGINS_FILE,
    "mqtt",
    "openclaw-credential",
    "publisher.json",
    "rates",
    super::SECRETS_FILE,
    "servers",
    "state.db",
];

#[derive(Clone, Debug)]
pub struct Home {
    /// Holds `creel.toml` and `.env`.
    pub config: PathBuf,
    /// Holds credentials, counters, approvals and the audit log.
    pub data: PathBuf,
    /// Holds compiled components. Safe to delete.
    pub cache: PathBuf,
}

impl Home {
    pub fn locate() -> Result<Self, ConfigError> {
        let [root, cache] = DIRECTORY_VARIABLES.map(directory_from);
        let mut home = if let Some(root) = root {
            Self { config: root.clone(), cache: root.join("cache"), data: root }
        } else {
            let base = etcetera::choose_base_strategy().map_err(|_| ConfigError::NoHome)?;
            let [config, data, cache] =
                [base.config_dir(), base.data_dir(), base.cache_dir()].map(|dir| dir.join("creel"));
            Self { config, data, cache }
        };
        if let Some(cache) = cache {
            home.cache = cache;
        }
        Ok(home)
    }

    /// The variables that a process needs to find this process's home, as clients drop most.
    pub fn variables() -> Vec<(&'static str, PathBuf)> {
        let is_placed = directory_from(DIRECTORY_VARIABLES[0]).is_some();
        let is_used =
            |name: &&str| !is_placed && var_os(name).is_some_and(|it| Path::new(&it).is_absolute());
        let names =
            DIRECTORY_VARIABLES.into_iter().chain(XDG_VARIABLES.into_iter().filter(is_used));
        names.filter_map(|name| Some((name, directory_from(name)?))).collect()
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("creel.toml")
    }

    /// The code that OpenClaw loads.
    pub fn openclaw_plugin(&self) -> PathBuf {
        self.data.join("openclaw-plugin")
    }

    /// Apart from OpenClaw's configuration, which its agents may be able to read.
    pub fn openclaw_credential(&self) -> PathBuf {
        self.data.join("openclaw-credential")
    }

    /// Written by each `creel restore`, for running hosts to notice.
    pub fn restore_mark(&self) -> PathBuf {
        self.backups().join("restored")
    }

    pub fn backups(&self) -> PathBuf {
        self.data.join("backups")
    }

    pub fn audit_keys(&self) -> PathBuf {
        self.data.join("audit-keys")
    }

    pub fn audit(&self) -> PathBuf {
        self.data.join("audit")
    }
}

/// Where openclaw-control-mcp keeps its files: under its present name, then its earlier one.
pub fn predecessor_directories() -> Vec<PathBuf> {
    let chosen =
        directory_from("OPENCLAW_CONTROL_HOME").or_else(|| directory_from("OPENCLAW_CLAW_HOME"));
    if let Some(chosen) = chosen {
        return vec![chosen];
    }
    let base =
        directory_from("XDG_CONFIG_HOME").or_else(|| Some(std::env::home_dir()?.join(".config")));
    base.iter()
        .flat_map(|base| ["openclaw-control-mcp", "openclaw-claw-mcp"].map(|name| base.join(name)))
        .collect()
}

pub fn directory_from(variable: &str) -> Option<PathBuf> {
    std::path::absolute(var_os(variable)?).ok()
}

/// Where Claude Code keeps the hooks of all its user's projects.
pub fn claude_settings_path() -> Option<PathBuf> {
    let usual = || Some(std::env::home_dir()?.join(".claude"));
    Some(directory_from("CLAUDE_CONFIG_DIR").or_else(usual)?.join("settings.json"))
}

/// Where OpenClaw looks for its configuration.
pub fn openclaw_config_path() -> Option<PathBuf> {
    let home = || directory_from("OPENCLAW_HOME").or_else(std::env::home_dir);
    let state = || directory_from("OPENCLAW_STATE_DIR").or_else(|| Some(home()?.join(".openclaw")));
    directory_from("OPENCLAW_CONFIG_PATH").or_else(|| Some(state()?.join("openclaw.json")))
}
