//! The pack's table in `creel.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_sdk::{ConfigError, time};
use creel_search::Embeddings;
use serde::Deserialize;

use crate::scope::{Scope, encode};

/// The name of the person who has an agent's own scope.
pub const OWNER: &str = "owner";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// A PowerContext server. Without one, memories are kept in the embedded database.
    pub endpoint: Option<String>,
    pub timeout_ms: u32,
    pub prepare_max_bytes: u32,
    pub auto_recall: bool,
    pub auto_capture: bool,
    pub capture_max_chars: u32,
    pub history: Retention,
    pub scope_mode: ScopeMode,
    /// The accounts of each person who has several.
    pub people: BTreeMap<String, Vec<String>>,
    /// The ids of scopes that a PowerContext server has already, by their names here.
    pub scope_ids: BTreeMap<String, String>,
    /// Whose memory a profile uses when its caller names no agent.
    pub agent_of_profile: BTreeMap<String, String>,
    pub embeddings: Option<Embeddings>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum ScopeMode {
    Person,
    Agent,
    Project,
}

/// How long a message is kept.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub enum Retention {
    Off,
    For(Duration),
    Forever,
}

impl TryFrom<String> for Retention {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.as_str() {
            "off" => Ok(Self::Off),
            "forever" => Ok(Self::Forever),
            _ => humantime::parse_duration(&text)
                .map(Self::For)
                .map_err(|_| r#"expected a time such as "90d", "forever" or "off""#),
        }
    }
}

impl Retention {
    /// A message that was kept at this second or before it has expired.
    pub fn cutoff(self) -> i64 {
        match self {
            Self::Off => i64::MAX,
            Self::For(time) => time::now().saturating_sub(time).as_secs() as i64,
            Self::Forever => i64::MIN,
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            endpoint: None,
            timeout_ms: 2500,
            prepare_max_bytes: 8000,
            auto_recall: true,
            auto_capture: true,
            capture_max_chars: 4000,
            history: Retention::For(Duration::from_secs(90 * 24 * 60 * 60)),
            scope_mode: ScopeMode::Person,
            people: BTreeMap::new(),
            scope_ids: BTreeMap::new(),
            agent_of_profile: BTreeMap::new(),
            embeddings: None,
        }
    }
}

impl Config {
    /// The names under which a person has memories: their own, which the owner lacks, then those of
    /// their accounts, which hold what was said before `people` joined them.
    pub fn names_of(&self, person: &str) -> Vec<Option<String>> {
        let is_theirs = |account: &String| account.to_lowercase() == person.to_lowercase();
        let joined = self
            .people
            .iter()
            .find(|(name, accounts)| *name == person || accounts.iter().any(is_theirs));
        let (name, accounts) =
            joined.map_or((person, &[][..]), |(name, accounts)| (name, accounts));
        // The host names accounts in lower case.
        let name = if name.contains(':') { name.to_lowercase() } else { name.into() };
        let accounts = accounts.iter().map(|account| Some(account.to_lowercase()));
        [Some(name).filter(|name| name != OWNER)].into_iter().chain(accounts).collect()
    }

    /// An account has a colon and a name has none, so no sender can take a person's name.
    fn check_people(&self) -> Result<(), ConfigError> {
        let mut seen = BTreeSet::new();
        for (name, accounts) in &self.people {
            let mistake = |message: &str| Err(ConfigError::new(format!("people.{name}"), message));
            if name.is_empty() || name.contains(':') {
                return mistake("expected a name without a colon");
            }
            if !accounts.iter().all(|account| account.contains(':')) {
                return mistake(r#"expected accounts such as "telegram:111""#);
            }
            if !accounts.iter().all(|account| seen.insert(account.to_lowercase())) {
                return mistake("expected each account once, under one person");
            }
        }
        Ok(())
    }

    fn check_scope_ids(&self) -> Result<(), ConfigError> {
        let is_id = |id: &str| !id.is_empty() && encode(id) == id && !id.contains('.');
        let message = match self
            .scope_ids
            .iter()
            .find(|(name, id)| Scope::named(name, None).is_none() || !is_id(id))
        {
            Some(_) => r#"expected names and ids such as "openclaw:agent:main" = "scp_1""#,
            None if self.endpoint.is_none() && !self.scope_ids.is_empty() => {
                "expected only with `endpoint`"
            }
            None => return Ok(()),
        };
        Err(ConfigError::new("scope-ids", message))
    }

    pub fn check(&self) -> Result<(), ConfigError> {
        check_range("timeout-ms", self.timeout_ms, 250, 15_000)?;
        check_range("prepare-max-bytes", self.prepare_max_bytes, 512, 32_768)?;
        check_range("capture-max-chars", self.capture_max_chars, 128, 20_000)?;
        self.check_people()?;
        self.check_scope_ids()?;
        if let Some(endpoint) = &self.endpoint {
            check_url("endpoint", endpoint, &['@', '?', '#'])?;
        }
        let Some(embeddings) = &self.embeddings else { return Ok(()) };
        if self.endpoint.is_some() {
            let message = "a PowerContext server has its own model; remove this or `endpoint`";
            return Err(ConfigError::new("embeddings", message));
        }
        if !(0.0..1.0).contains(&embeddings.baseline) {
            return Err(ConfigError::new(
                "embeddings.baseline",
                "expected at least 0, and below 1",
            ));
        }
        check_range("embeddings.timeout-ms", embeddings.timeout_ms, 250, 15_000)?;
        check_url("embeddings.url", &embeddings.url, &['@', '#'])
    }
}

fn check_range(key: &str, value: u32, least: u32, most: u32) -> Result<(), ConfigError> {
    if (least..=most).contains(&value) {
        return Ok(());
    }
    Err(ConfigError::new(key, format!("expected {least} to {most}, found {value}")))
}

fn check_url(key: &str, url: &str, forbidden: &[char]) -> Result<(), ConfigError> {
    if ["http://", "https://"].iter().any(|it| url.starts_with(it)) && !url.contains(forbidden) {
        return Ok(());
    }
    let message = format!(
        "expected an http or https URL without {forbidden:?}; a token belongs in `grant.http`"
    );
    Err(ConfigError::new(key, message))
}
