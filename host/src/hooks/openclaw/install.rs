//! What it takes for OpenClaw to reach this Creel. `connect` makes it so, and `doctor` compares.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::settings::{Change, Changes};
use super::{ENDPOINT, NAME, OpenClawConfig, harden};
use crate::config::{Config, ConfigError, Home};
use crate::files::{self, Replacement};
use crate::identity::Keys;

macro_rules! plugin_files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../openclaw-plugin/", $name)))),*]
    };
}

const FILES: [(&str, &str); 7] = plugin_files!(
    "index.js",
    "calls.js",
    "service.js",
    "thread.js",
    "usage.js",
    "openclaw.plugin.json",
    "package.json"
);

/// Longer than any built-in takes over a call that does not wait on purpose.
const REQUEST_TIMEOUT_MS: u32 = 180_000;

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("There is no {0}. Set OpenClaw up first, or name its configuration with --config.")]
    NoConfig(PathBuf),
    #[error("{path}: {problem}, then run `creel connect openclaw`.")]
    Unfit { path: PathBuf, problem: String },
    #[error(transparent)]
    Config(#[from] ConfigError),
}

pub struct PluginSetup<'a> {
    pub openclaw: &'a OpenClawConfig,
    pub config: &'a Config,
    pub home: &'a Home,
    pub keys: &'a Keys,
    /// Where OpenClaw reaches Creel, without a path.
    pub url: &'a str,
    /// How the plugin runs Creel, or `false` if it does not. Null leaves it as it is.
    pub start: Value,
}

fn unless_written(path: PathBuf, text: &str) -> Option<Replacement> {
    let is_written = std::fs::read(&path).is_ok_and(|old| old == text.as_bytes());
    (!is_written).then(|| Replacement { path, text: text.into(), based_on: None })
}

fn stale_code(home: &Home) -> impl Iterator<Item = Replacement> {
    FILES.iter().filter_map(|(name, text)| unless_written(home.openclaw_plugin().join(name), text))
}

/// Brings a connected plugin's code up to date, for the gateway's next start.
pub fn renew_plugin(home: &Home) {
    if home.openclaw_credential().exists()
        && let Err(error) = files::replace_all(&Vec::from_iter(stale_code(home)))
    {
        tracing::warn!("OpenClaw's plugin is out of date. {error}");
    }
}

impl PluginSetup<'_> {
    pub fn endpoint(&self) -> String {
        format!("{}{ENDPOINT}", self.url)
    }

    /// The plugin's files that are missing or out of date.
    pub fn stale_files(&self) -> Vec<Replacement> {
        let credential = self.keys.plugin_hooks();
        let credential = unless_written(self.home.openclaw_credential(), credential.expose());
        stale_code(self.home).chain(credential).collect()
    }

    /// OpenClaw's agents, once its configuration is as it must be.
    pub fn agents(&self) -> Result<Vec<String>, InstallError> {
        Ok(self.openclaw.with(&self.changes()?)?.agents())
    }

    /// OpenClaw's configuration as it must be, unless it is so already.
    pub fn edited_config(&self) -> Result<Option<Replacement>, InstallError> {
        let (path, text) = (self.openclaw.path.clone(), self.openclaw.with(&self.changes()?)?.text);
        let based_on = Some(self.openclaw.text.clone());
        Ok((text != self.openclaw.text).then_some(Replacement { path, text, based_on }))
    }

    /// The settings that are not as they must be.
    pub fn changes(&self) -> Result<Vec<Change>, InstallError> {
        const NOT_LOADED: &str = "the plugin does not load, so no agent can call Creel's tools, and nothing judges OpenClaw's own";
        const NO_HOOKS: &str = "the plugin cannot reach Creel, so every tool call is blocked";
        const NO_TOOLS: &str = "agents cannot reach Creel's tools";
        const BLIND: &str = "the plugin loads but is not permitted to see the conversation, so nothing is recalled or captured";
        const MUTE: &str = "the plugin may not add to the prompt, so nothing is recalled";

        self.openclaw.require_fit()?;
        let hardening = harden::changes(self.openclaw, self.config)?.all;
        let openclaw = self.openclaw.with(&hardening)?;
        let mut changes = Changes { openclaw: &openclaw, all: hardening };
        let [directory, credential_file] =
            [self.home.openclaw_plugin(), self.home.openclaw_credential()]
                .map(|path| json!(path.to_string_lossy()));

        changes.require(
            "plugins.load.paths",
            changes.including("plugins.load.paths", [directory]),
            NOT_LOADED,
        );
        // An empty list allows every plugin.
        if !openclaw.list("plugins.allow").is_empty() {
            changes.require(
                "plugins.allow",
                changes.including("plugins.allow", [NAME]),
                NOT_LOADED,
            );
        }
        if openclaw.get("plugins.deny").is_array() {
            let others = openclaw.list("plugins.deny").iter().filter(|id| *id != NAME);
            changes.require("plugins.deny", Value::from_iter(others.cloned()), NOT_LOADED);
        }
        let entry = |key: &str| format!("plugins.entries.{NAME}.{key}");
        changes.require(&entry("enabled"), true, NOT_LOADED);
        changes.require(&entry("hooks.allowConversationAccess"), true, BLIND);
        if openclaw.get(&entry("hooks.allowPromptInjection")) == false {
            changes.require(&entry("hooks.allowPromptInjection"), true, MUTE);
        }
        changes.require(&entry("config.url"), self.url, NO_HOOKS);
        changes.require(&entry("config.credentialFile"), credential_file, NO_HOOKS);

        if !self.start.is_null() {
            changes.require(&entry("config.start"), self.start.clone(), NO_HOOKS);
        }

        let server = |key: &str| format!("mcp.servers.{NAME}.{key}");
        let bearer = format!("Bearer {}", self.keys.plugin_connection().expose());
        changes.require(&server("transport"), "streamable-http", NO_TOOLS);
        changes.require(&server("url"), format!("{}/mcp", self.url), NO_TOOLS);
        changes.require(&server("headers.authorization"), bearer, NO_TOOLS);
        changes.suggest(&server("requestTimeoutMs"), REQUEST_TIMEOUT_MS, "slow calls are cut off");
        let tools = format!("{NAME}__*");
        if !openclaw.list("tools.allow").is_empty() {
            changes.require("tools.allow", changes.including("tools.allow", [tools]), NO_TOOLS);
        } else if openclaw.get("tools.profile") == "minimal" {
            changes.require(
                "tools.alsoAllow",
                changes.including("tools.alsoAllow", [tools]),
                NO_TOOLS,
            );
        }
        Ok(changes.all)
    }
}
