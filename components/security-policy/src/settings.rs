//! A profile's `policy` table.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_sdk::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::flow::Flow;
use crate::host::Catalog;
use crate::pattern::ToolPattern;
pub use crate::redact::settings::Redaction;
use crate::rule::{Action, Rule};
use crate::units::{Limit, Period, Rate, Size};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// Calls by one caller, per `s`, `min` or `h`; or `off`. By default `1200/min`.
    #[schemars(with = "String")]
    pub rate: Limit<Rate>,
    /// Calls by all callers whose profiles give the same value. By default `off`.
    #[schemars(with = "String")]
    pub overall_rate: Limit<Rate>,
    /// The size of one answer, at least `1KiB`; or `off`. By default `64KiB`.
    #[schemars(with = "String")]
    pub max_result: Limit<Size>,
    /// For a call whose purpose is to return a secret. By default `ask`.
    pub reveal: Action,
    /// Counts that survive a restart.
    pub quota: Quota,
    /// What each OpenClaw agent may spend on models. By default there is no limit.
    pub budget: Option<Budget>,
    /// What is masked.
    pub redaction: Redaction,
    /// Every rule that matches applies. `deny` beats `ask`, and `ask` beats `allow`.
    pub rules: Vec<Rule>,
    /// Ready-made rules. By default all three.
    pub guards: Vec<Guard>,
    /// What may be sent where, once a conversation has read a stranger's words.
    pub flow: Flow,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Guard {
    DestructiveCommands,
    SecretFiles,
    OwnFiles,
}

impl Guard {
    pub fn name(self) -> &'static str {
        match self {
            Self::DestructiveCommands => "destructive-commands",
            Self::SecretFiles => "secret-files",
            Self::OwnFiles => "own-files",
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rate: Limit(None),
            overall_rate: Limit(None),
            max_result: Limit(Some(Size(64 * 1024))),
            reveal: Action::Ask,
            quota: Quota::default(),
            budget: None,
            redaction: Redaction::default(),
            rules: Vec::new(),
            guards: vec![Guard::DestructiveCommands, Guard::SecretFiles, Guard::OwnFiles],
            flow: Flow::default(),
        }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Quota {
    /// Calls in all, refused ones included.
    pub calls: Option<u32>,
    /// Calls that run, for each tool pattern.
    #[serde(deserialize_with = "by_tool")]
    #[schemars(with = "BTreeMap<String, u32>")]
    pub per_tool: Vec<(ToolPattern, u32)>,
    /// Tools that stay callable once `calls` is spent.
    #[schemars(with = "Vec<String>")]
    pub reserve: Vec<ToolPattern>,
    /// The sliding window of a quota that no task bounds. By default `1h`.
    #[schemars(with = "String")]
    pub window: Period,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// US dollars, at the prices that the gateway knows.
    pub usd: Option<f64>,
    /// Tokens of any model, cached ones included. A model with no known price needs this.
    pub tokens: Option<u64>,
    /// The sliding window, at most `366d`. By default `24h`.
    #[schemars(with = "String")]
    pub window: Period,
}

impl Default for Budget {
    fn default() -> Self {
        Self { usd: None, tokens: None, window: Period(Duration::from_secs(24 * 3600)) }
    }
}

impl Budget {
    fn check(self) -> Result<(), ConfigError> {
        let mistake = |key, message| Err(ConfigError::new(key, message));
        match self {
            Self { usd: None, tokens: None, .. } => mistake("budget", "give it `usd` or `tokens`"),
            Self { usd: Some(usd), .. } if usd <= 0.0 => {
                mistake("budget.usd", "it must be above 0")
            }
            Self { tokens: Some(0), .. } => mistake("budget.tokens", "it must be above 0"),
            Self { window, .. } if window.0.as_secs() > 366 * 24 * 3600 => {
                mistake("budget.window", "it is at most \"366d\"")
            }
            _ => Ok(()),
        }
    }
}

fn by_tool<'de, D: Deserializer<'de>>(table: D) -> Result<Vec<(ToolPattern, u32)>, D::Error> {
    let limits = BTreeMap::<String, u32>::deserialize(table)?;
    Ok(limits.into_iter().map(|(tool, limit)| (tool.into(), limit)).collect())
}

impl Default for Quota {
    fn default() -> Self {
        let window = Period(Duration::from_secs(3600));
        Self { calls: None, per_tool: Vec::new(), reserve: Vec::new(), window }
    }
}

impl Settings {
    /// Finds the mistakes that types cannot, and names each unnamed rule by its place.
    pub fn checked(mut self, catalog: &dyn Catalog) -> Result<Self, ConfigError> {
        for (index, rule) in self.rules.iter_mut().enumerate() {
            let place = format!("rules[{index}]");
            rule.resolve(catalog).map_err(|ConfigError { key, message }| {
                ConfigError::new(format!("{place}.{key}").trim_end_matches('.'), message)
            })?;
            if rule.name.is_empty() {
                rule.name = place;
            }
        }
        for (pattern, _) in &mut self.quota.per_tool {
            let key = format!("quota.per-tool.{pattern}");
            pattern.resolve(catalog).map_err(|unknown| ConfigError::new(key, unknown.message))?;
        }
        self.budget.map_or(Ok(()), Budget::check)?;
        self.redaction.prepare()?;
        Ok(self)
    }
}
