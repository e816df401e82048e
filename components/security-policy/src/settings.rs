//! A profile's `policy` table.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_sdk::ConfigError;
use serde::{Deserialize, Deserializer};

use crate::redact;
use crate::rule::{Action, Rule, ToolPattern};
use crate::units::{Limit, Period, Rate, Size};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub rate: Limit<Rate>,
    pub overall_rate: Limit<Rate>,
    pub max_result: Limit<Size>,
    pub reveal: Action,
    pub quota: Quota,
    pub redaction: Redaction,
    pub rules: Vec<Rule>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rate: Limit(None),
            overall_rate: Limit(None),
            max_result: Limit(Some(Size(64 * 1024))),
            reveal: Action::Ask,
            quota: Quota::default(),
            redaction: Redaction::default(),
            rules: Vec::new(),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Quota {
    pub calls: Option<u32>,
    #[serde(deserialize_with = "by_tool")]
    pub per_tool: Vec<(ToolPattern, u32)>,
    pub reserve: Vec<ToolPattern>,
    pub window: Period,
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

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Redaction {
    pub personal_data: bool,
    pub exempt_tools: Vec<ToolPattern>,
    pub exempt_rules: Vec<String>,
}

impl Settings {
    /// Finds the mistakes that types cannot, and names each unnamed rule by its place.
    pub fn checked(mut self) -> Result<Self, ConfigError> {
        for (index, rule) in self.rules.iter_mut().enumerate() {
            let place = format!("rules[{index}]");
            if rule.tools.is_empty() && rule.methods.is_empty() {
                let message = r#"a rule needs `tools` or `methods`; `tools = ["*"]` is every tool"#;
                return Err(ConfigError::new(place, message));
            }
            if rule.name.is_empty() {
                rule.name = place;
            }
        }
        for (index, name) in self.redaction.exempt_rules.iter().enumerate() {
            let known = redact::rule_names();
            if !known.contains(&name.as_str()) {
                return Err(ConfigError::new(
                    format!("redaction.exempt-rules[{index}]"),
                    format!("unknown rule `{name}`, expected one of {}", known.join(", ")),
                ));
            }
        }
        Ok(self)
    }
}
