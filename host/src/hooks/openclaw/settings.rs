//! OpenClaw's configuration file, edited so that its comments and its layout stay.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{InstallError, NAME};
use crate::{config, jsonc};

/// A setting that is not as the plugin needs it.
pub struct Change {
    /// With dots.
    pub key: String,
    pub value: Value,
    /// What goes wrong without it.
    pub harm: &'static str,
}

/// Collects the changes that a configuration needs.
pub(super) struct Changes<'a> {
    pub openclaw: &'a OpenClawConfig,
    pub all: Vec<Change>,
}

impl<'a> Changes<'a> {
    pub fn to(openclaw: &'a OpenClawConfig) -> Self {
        Self { openclaw, all: Vec::new() }
    }

    pub fn require(&mut self, key: &str, value: impl Into<Value>, harm: &'static str) {
        let value = value.into();
        if *self.openclaw.get(key) != value {
            self.all.push(Change { key: key.into(), value, harm });
        }
    }

    /// Leaves whatever the operator has chosen.
    pub fn suggest(&mut self, key: &str, value: impl Into<Value>, harm: &'static str) {
        if self.openclaw.get(key).is_null() {
            self.require(key, value, harm);
        }
    }

    /// The list at `key`, with these items in it too.
    pub fn including<const N: usize>(&self, key: &str, wanted: [impl Into<Value>; N]) -> Value {
        let mut items = self.openclaw.list(key).to_vec();
        for item in wanted.map(Into::into) {
            items.extend((!items.contains(&item)).then_some(item));
        }
        Value::Array(items)
    }
}

pub struct OpenClawConfig {
    pub path: PathBuf,
    pub(super) text: String,
    json: Value,
}

impl OpenClawConfig {
    pub fn load(path: &Path) -> Result<Self, InstallError> {
        let text = config::read_text(path)?.ok_or_else(|| InstallError::NoConfig(path.into()))?;
        Self::of(path, text)
    }

    fn of(path: &Path, text: String) -> Result<Self, InstallError> {
        let mut loaded = Self { path: path.into(), text, json: Value::Null };
        loaded.json = loaded.parse()?.value();
        Ok(loaded)
    }

    fn parse(&self) -> Result<jsonc::Document, InstallError> {
        jsonc::Document::parse(&self.text).map_err(|flaw| self.unfit(flaw.to_string()))
    }

    pub(super) fn unfit(&self, problem: impl Into<String>) -> InstallError {
        InstallError::Unfit { path: self.path.clone(), problem: problem.into() }
    }

    pub(super) fn get(&self, key: &str) -> &Value {
        key.split('.').fold(&self.json, |value, name| &value[name])
    }

    pub(super) fn list(&self, key: &str) -> &[Value] {
        self.get(key).as_array().map_or(&[], Vec::as_slice)
    }

    /// The key of one of an agent's settings, with its id as the file spells it.
    pub(super) fn agent_key(&self, agent: &str, key: &str) -> String {
        let mut ids = self.get("agents.entries").as_object().into_iter().flat_map(|it| it.keys());
        let id = ids.find(|id| id.eq_ignore_ascii_case(agent)).map_or(agent, String::as_str);
        format!("agents.entries.{id}.{key}")
    }

    pub fn has_plugin(&self) -> bool {
        self.get("plugins.entries").get(NAME).is_some()
    }

    /// Where the plugin looks for Creel.
    pub fn url(&self) -> Option<&str> {
        self.get("plugins.entries")[NAME]["config"]["url"].as_str()
    }

    /// How the plugin runs Creel: a command, `false`, or null if nobody has said.
    pub fn start(&self) -> &Value {
        &self.get("plugins.entries")[NAME]["config"]["start"]
    }

    pub fn agents(&self) -> Vec<String> {
        let ids = self.listed_agents();
        if ids.is_empty() { vec!["main".into()] } else { ids }
    }

    pub(super) fn listed_agents(&self) -> Vec<String> {
        let entries = self.get("agents.entries").as_object().into_iter().flat_map(|it| it.keys());
        let listed = self.get("agents.list").as_array().into_iter().flatten();
        let listed = listed.filter_map(|agent| agent["id"].as_str());
        entries.map(String::as_str).chain(listed).map(str::to_lowercase).collect()
    }

    /// Fails for what only the file's owner can decide.
    pub(super) fn require_fit(&self) -> Result<(), InstallError> {
        let parents = ["plugins", "plugins.entries", "plugins.load", "mcp", "mcp.servers"];
        let mut parents = parents.map(|key| self.get(key)).into_iter().chain([&self.json]);
        if parents.any(|parent| parent.get("$include").is_some()) {
            return Err(self.unfit("`plugins` or `mcp` may come from an `$include`, which Creel does not follow. Move them into this file"));
        }
        if self.get("plugins.enabled") == false {
            return Err(self.unfit("`plugins.enabled` is false, so no plugin loads. Set it to true, and name those that you want in `plugins.allow`"));
        }
        if self.get("mcp.servers")[NAME].get("command").is_some() {
            return Err(self.unfit(format!(
                "`mcp.servers.{NAME}` starts a command, and the plugin needs that name. Remove it"
            )));
        }
        Ok(())
    }

    /// The file as it would be with these changes.
    pub(super) fn with(&self, changes: &[Change]) -> Result<Self, InstallError> {
        let document = self.parse()?;
        for Change { key, value, .. } in changes {
            let (parents, name) = key.rsplit_once('.').expect("no setting is at the top");
            let parents: Vec<_> = parents.split('.').collect();
            document.set(&parents, name, value).map_err(|flaw| self.unfit(flaw.to_string()))?;
        }
        Self::of(&self.path, document.text())
    }
}
