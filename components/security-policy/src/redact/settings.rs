//! A profile's `redaction` table.

use creel_sdk::ConfigError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::rule::ToolPattern;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Redaction {
    /// Also mask e-mail addresses and phone, card and Chinese id numbers.
    pub personal_data: bool,
    /// Tools whose results are not masked, besides `memory_export`.
    #[schemars(with = "Vec<String>")]
    pub exempt_tools: Vec<ToolPattern>,
    /// Redaction rules to switch off.
    pub exempt_rules: Vec<String>,
}

impl Redaction {
    /// Finds the mistakes that types cannot.
    pub fn prepare(&mut self) -> Result<(), ConfigError> {
        for (index, name) in self.exempt_rules.iter().enumerate() {
            let known = super::rule_names();
            if !known.contains(&name.as_str()) {
                return Err(ConfigError::new(
                    format!("redaction.exempt-rules[{index}]"),
                    format!("unknown rule `{name}`, expected one of {}", known.join(", ")),
                ));
            }
        }
        Ok(())
    }
}
