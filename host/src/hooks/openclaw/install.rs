//! What it takes for OpenClaw to reach this Creel. `connect` makes it so, and `doctor` compares.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::settings::Change;
use super::{ENDPOINT, NAME, OpenClawConfig};
use crate::config::{ConfigError, Home};
use crate::files::Replacement;
use crate::identity::Keys;

macro_rules! plugin_files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../openclaw-plugin/", $name)))),*]
    };
}

const FILES: [(&str, &str); 3] = plugin_files!("index.js", "openclaw.plugin.json", "package.json");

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

pub struct Link<'a> {
    pub openclaw: &'a OpenClawConfig,
    pub home: &'a Home,
    pub keys: &'a Keys,
    /// Where OpenClaw reaches Creel, without a path.
    pub url: &'a str,
}

impl Link<'_> {
    fn directory(&self) -> PathBuf {
        self.home.data.join("openclaw-plugin")
    }

    /// Apart from OpenClaw's configuration, which its agents may be able to read.
    fn credential_file(&self) -> PathBuf {
        self.home.data.join("openclaw-credential")
    }

    pub fn endpoint(&self) -> String {
        format!("{}{ENDPOINT}", self.url)
    }

    /// The plugin's files that are missing or out of date.
    pub fn stale_files(&self) -> Vec<Replacement> {
        let sources = FILES.map(|(name, text)| (self.directory().join(name), text.to_owned()));
        let credential = (self.credential_file(), self.keys.plugin_hooks().expose().to_owned());
        let all = sources.into_iter().chain([credential]);
        all.filter(|(path, text)| !std::fs::read(path).is_ok_and(|old| old == text.as_bytes()))
            .map(|(path, text)| Replacement { path, text, back_up: false })
            .collect()
    }

    /// OpenClaw's configuration as it must be, unless it is so already.
    pub fn edited_config(&self) -> Result<Option<Replacement>, InstallError> {
        let (path, text) = (self.openclaw.path.clone(), self.openclaw.with(&self.changes()?)?);
        Ok((text != self.openclaw.text).then_some(Replacement { path, text, back_up: true }))
    }

    /// The settings that are not as they must be.
    pub fn changes(&self) -> Result<Vec<Change>, InstallError> {
        const NOT_LOADED: &str = "the plugin does not load, so no agent can call Creel's tools, and nothing judges OpenClaw's own";
        const NO_HOOKS: &str = "the plugin cannot reach Creel, so every tool call is blocked";
        const NO_TOOLS: &str = "agents cannot reach Creel's tools";
        const BLIND: &str = "the plugin loads but is not permitted to see the conversation, so nothing is recalled or captured";
        const MUTE: &str = "the plugin may not add to the prompt, so nothing is recalled";

        self.openclaw.require_fit()?;
        let current = |key: &str| self.openclaw.get(key);
        let list = |key: &str| current(key).as_array().cloned().unwrap_or_default();
        let including = |key: &str, item: Value| {
            let mut items = list(key);
            items.extend((!items.contains(&item)).then_some(item));
            Value::Array(items)
        };
        let mut changes = Vec::new();
        let mut want = |key: &str, value: Value, harm| {
            if *current(key) != value {
                changes.push(Change { key: key.into(), value, harm });
            }
        };
        let [directory, credential_file] =
            [self.directory(), self.credential_file()].map(|path| json!(path.to_string_lossy()));

        want("plugins.load.paths", including("plugins.load.paths", directory), NOT_LOADED);
        // An empty list allows every plugin.
        if !list("plugins.allow").is_empty() {
            want("plugins.allow", including("plugins.allow", NAME.into()), NOT_LOADED);
        }
        if current("plugins.deny").is_array() {
            let others = list("plugins.deny").into_iter().filter(|id| id != NAME);
            want("plugins.deny", others.collect(), NOT_LOADED);
        }
        let entry = |key: &str| format!("plugins.entries.{NAME}.{key}");
        want(&entry("enabled"), true.into(), NOT_LOADED);
        want(&entry("hooks.allowConversationAccess"), true.into(), BLIND);
        if current(&entry("hooks.allowPromptInjection")) == false {
            want(&entry("hooks.allowPromptInjection"), true.into(), MUTE);
        }
        want(&entry("config.url"), self.url.into(), NO_HOOKS);
        want(&entry("config.credentialFile"), credential_file, NO_HOOKS);

        let server = |key: &str| format!("mcp.servers.{NAME}.{key}");
        let bearer = format!("Bearer {}", self.keys.plugin_connection().expose());
        want(&server("transport"), "streamable-http".into(), NO_TOOLS);
        want(&server("url"), format!("{}/mcp", self.url).into(), NO_TOOLS);
        want(&server("headers.authorization"), bearer.into(), NO_TOOLS);
        if current(&server("requestTimeoutMs")).is_null() {
            want(&server("requestTimeoutMs"), REQUEST_TIMEOUT_MS.into(), "slow calls are cut off");
        }
        let tools = Value::from(format!("{NAME}__*"));
        if !list("tools.allow").is_empty() {
            want("tools.allow", including("tools.allow", tools), NO_TOOLS);
        } else if current("tools.profile") == "minimal" {
            want("tools.alsoAllow", including("tools.alsoAllow", tools), NO_TOOLS);
        }
        Ok(changes)
    }
}
