//! `creel.toml` laid over the embedded defaults, the environment, and Creel's directories.

mod dotenv;
mod environment;
mod error;
mod grant;
mod home;
mod labels;
mod profile;
mod publisher;
#[cfg(test)]
mod reference;
mod saved;
mod schema;
mod secret_store;
mod servers;

use std::ops::Deref;
use std::path::{Path, PathBuf};

pub use environment::{Environment, GatewayVariables, credential_from, refuse_own_variable};
pub use error::{ConfigError, line_at, line_of};
pub use grant::{
    BrokerEntry, DatabaseEntry, OriginEntry, ServerEntry, StoreEntry, is_postgres_url,
};
pub use home::{
    Home, LOGINS_FILE, PRIVATE_DATA, claude_settings_path, directory_from, openclaw_config_path,
    predecessor_directories,
};
pub use labels::Labels;
pub use profile::{Profile, ToolPattern, narrow_scope};
pub use publisher::Publisher;
pub use saved::{LastRead, read as read_saved};
pub use schema::*;
pub use secret_store::{MAX_SECRET_LEN, SECRETS_FILE, SecretError, SecretStore, SecretValue};
use serde::Deserialize;
use serde::de::DeserializeOwned;
pub use servers::{CALL_TOOL, FIND_TOOL, FINDER_COMPONENT, McpServerEntry, OAuthEntry};
use toml::{Table, Value};

use crate::files::{self, Fingerprint};
use crate::text;

const DEFAULTS: &str = include_str!("defaults.toml");

/// Whether a component is loaded without being named in `creel.toml`.
pub fn is_default_component(name: &str) -> bool {
    let mut tables = DEFAULTS.lines().filter_map(|line| line.strip_prefix("[components."));
    tables.any(|table| table.strip_suffix(']') == Some(name))
}

/// For editors. `make references` writes it from the types.
pub const JSON_SCHEMA: &str = include_str!("creel.schema.json");

/// Leads the chain unless it is disabled, and reads the settings that name no other policy.
pub const BASE_POLICY: &str = "security-policy";

/// Stands where a component's name would, for the tools of an agent that Creel only judges.
pub const AGENT_COMPONENT: &str = "agent";

/// The base policy's own tables, which a component of the same name would take from it.
pub const BASE_POLICY_TABLES: [&str; 3] = ["flow", "quota", "redaction"];

/// The configuration in force, with the text that it came from.
#[derive(Debug)]
pub struct Config {
    settings: Settings,
    pub path: PathBuf,
    /// How the file stood just before it was read.
    pub fingerprint: Option<Fingerprint>,
    pub text: String,
}

impl Deref for Config {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.settings
    }
}

impl Config {
    /// Loads the home's file, or the defaults alone if it has never had one. It may wait a few
    /// seconds for a file that is being written.
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        let (text, fingerprint) = saved::read(home)?;
        Ok(Self { fingerprint, ..Self::parse(&home.config_file(), text)? })
    }

    /// What the file at `path` would mean if it held `text`.
    pub fn parse(path: &Path, text: String) -> Result<Self, ConfigError> {
        let mut config =
            Self { settings: Settings::default(), path: path.into(), fingerprint: None, text };

        let mut table: Table = DEFAULTS.parse().expect("the defaults are TOML");
        merge(&mut table, parse_toml(path, &config.text)?);
        config.settings = serde_path_to_error::deserialize(table)
            .map_err(|error| config.mistake(&error.path().to_string(), error.inner().message()))?;
        profile::inherit(&mut config.settings.profiles)
            .map_err(|(name, flaw)| config.mistake(&format!("profiles.{name}.extends"), flaw))?;
        config.check()?;
        config.check_servers()?;
        Ok(config)
    }

    fn check(&self) -> Result<(), ConfigError> {
        let components = self.components.keys().map(|name| ("components", name));
        for (table, name) in components.chain(self.profiles.keys().map(|name| ("profiles", name))) {
            if !text::is_name(name, 64, false) {
                let message = "a name is up to 64 letters, digits, `_` and `-`";
                return Err(self.mistake(&format!("{table}.{name}"), message));
            }
        }
        for (agent, profile) in &self.agents {
            self.profile(profile).map_err(|lack| self.mistake(&format!("agents.{agent}"), lack))?;
        }
        if let Some(name) =
            BASE_POLICY_TABLES.iter().find(|name| self.components.contains_key(**name))
        {
            return Err(self.mistake(
                &format!("components.{name}"),
                "that is the name of a policy setting; choose another",
            ));
        }
        let chain = self.policy.chain.iter().map(|name| ("policy.chain", name));
        let mut named = vec![BASE_POLICY];
        for (key, name) in
            chain.chain(self.policy.shadow.iter().map(|name| ("policy.shadow", name)))
        {
            if named.contains(&name.as_str()) {
                return Err(
                    self.mistake(key, format!("`{name}` is in the chain already; remove it here"))
                );
            }
            if !self.is_enabled(name) {
                return Err(self.mistake(
                    key,
                    format!(
                        "there is no enabled [components.{name}]; add it, or remove the name here"
                    ),
                ));
            }
            named.push(name);
        }
        if self.chain().next().is_none() {
            let message = "no policy is left, and Creel runs nothing unjudged; enable this one, or name another in `policy.chain`";
            return Err(self.mistake(&format!("components.{BASE_POLICY}.enabled"), message));
        }
        Ok(())
    }

    /// An error at `key`, with the line if the user's file holds it.
    pub fn mistake(&self, key: &str, message: impl Into<String>) -> ConfigError {
        let line = line_of(&self.text, key);
        ConfigError::Invalid {
            path: self.path.clone(),
            line,
            key: key.into(),
            message: message.into(),
        }
    }

    /// The error names the profiles that there are.
    pub fn profile(&self, name: &str) -> Result<&Profile, String> {
        self.profiles.get(name).ok_or_else(|| profile::no_such_profile(&self.profiles, name))
    }

    /// The name of an OpenClaw agent's profile. The error says how to give it one.
    pub fn profile_of_agent(&self, agent: &str) -> Result<&String, String> {
        let profile = self.agents.get(agent).or_else(|| self.agents.get("*"));
        profile.filter(|_| !agent.is_empty()).ok_or_else(|| {
            let agent = text::shorten(agent.into(), 128);
            format!("The agent `{agent}` has no profile in Creel, so all its tool calls are blocked. To give it one, run `creel connect openclaw --agent {agent}`.")
        })
    }

    pub fn is_enabled(&self, component: &str) -> bool {
        self.components.get(component).is_some_and(|entry| entry.enabled != Some(false))
    }

    /// The policies in force, in order.
    pub fn chain(&self) -> impl Iterator<Item = &str> {
        let base = self.is_enabled(BASE_POLICY).then_some(BASE_POLICY);
        base.into_iter().chain(self.policy.chain.iter().map(String::as_str))
    }

    /// A path from the file, which is relative to the file.
    pub fn resolve(&self, relative: &str) -> PathBuf {
        self.path.with_file_name("").join(relative)
    }

    /// What one policy reads for a profile, or for none, and the key that it stands under. The
    /// table named after a policy is its own; the rest is the base policy's.
    pub fn policy_settings(&self, profile: Option<&str>, policy: &str) -> (String, Table) {
        let mut table = self.policy.defaults.clone();
        let mut key = String::from("policy.defaults");
        let lineage = profile.and_then(|name| self.profiles.get(name)).map(|it| &it.lineage);
        for name in lineage.into_iter().flatten() {
            merge(&mut table, self.profiles[name].policy.clone());
            key = format!("profiles.{name}.policy");
        }
        if policy == BASE_POLICY {
            table.retain(|name, value| {
                !(value.is_table() && name != policy && self.components.contains_key(name))
            });
            return (key, table);
        }
        let own = table.remove(policy).and_then(|own| Table::deserialize(own).ok());
        (format!("{key}.{policy}"), own.unwrap_or_default())
    }
}

/// Reads a text file that may be absent.
pub fn read_text(path: &Path) -> Result<Option<String>, ConfigError> {
    files::read_optional(path)?
        .map(String::from_utf8)
        .transpose()
        .map_err(|_| ConfigError::Encoding(path.into()))
}

/// The error gives the line without quoting it, as it may hold a secret.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, ConfigError> {
    toml::from_str(text).map_err(|error| ConfigError::Invalid {
        path: path.into(),
        line: error.span().map(|span| line_at(text, span.start)),
        key: String::new(),
        message: error.message().trim_end().into(),
    })
}

/// Lays `over` on `base`. Rules and exemptions add up, the newer first so that their indices match the file.
fn merge(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => merge(base, over),
            (Some(Value::Array(base)), Value::Array(over))
                if ["rules", "exempt-tools", "exempt-values", "exempt-paths"]
                    .contains(&key.as_str()) =>
            {
                base.splice(..0, over);
            }
            (_, value) => {
                base.insert(key, value);
            }
        }
    }
}

/// A TOML table as the JSON that a component reads. Dates and times become strings.
pub fn to_json(table: &Table) -> serde_json::Map<String, serde_json::Value> {
    fn convert(value: &Value) -> serde_json::Value {
        match value {
            Value::Table(table) => to_json(table).into(),
            Value::Array(values) => values.iter().map(convert).collect(),
            Value::Datetime(datetime) => datetime.to_string().into(),
            plain => serde_json::to_value(plain).unwrap_or_default(),
        }
    }
    table.iter().map(|(key, value)| (key.clone(), convert(value))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_exempt_tools_leave_the_memory_export_exempt() {
        let own = "policy.defaults.redaction.exempt-tools = ['mine']";
        let mut table: Table = DEFAULTS.parse().unwrap();
        merge(&mut table, own.parse().unwrap());
        let exempt = &table["policy"]["defaults"]["redaction"]["exempt-tools"];
        assert_eq!(*exempt, Value::from(vec!["mine", "memory/memory_export"]));
    }
}
