//! The pack's table in `creel.toml`.

use std::collections::BTreeMap;

use creel_sdk::ConfigError;
use creel_search::Embeddings;
use serde::Deserialize;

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
    pub scope_mode: ScopeMode,
    /// Whose memory a profile uses when its caller names no agent.
    pub agent_of_profile: BTreeMap<String, String>,
    pub embeddings: Option<Embeddings>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum ScopeMode {
    Agent,
    Project,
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
            scope_mode: ScopeMode::Agent,
            agent_of_profile: BTreeMap::new(),
            embeddings: None,
        }
    }
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        check_range("timeout-ms", self.timeout_ms, 250, 15_000)?;
        check_range("prepare-max-bytes", self.prepare_max_bytes, 512, 32_768)?;
        check_range("capture-max-chars", self.capture_max_chars, 128, 20_000)?;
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
