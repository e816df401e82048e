//! A profile's `redaction` table.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use creel_sdk::ConfigError;
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::pattern::Pattern;
use super::span::{self, Span};
use super::strength;
use crate::pattern::ToolPattern;

/// A longer path is never exempt, which bounds the time that matching takes.
const MAX_PATH: usize = 4096;

/// What is masked, besides the built-in rules, and what is spared.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Redaction {
    /// Also mask e-mail addresses and phone, card and Chinese id numbers.
    pub personal_data: bool,
    /// Rules of your own: for each name, a regular expression for the token.
    pub patterns: BTreeMap<String, String>,
    /// Tools whose results are not masked, besides `memory_export`.
    #[schemars(with = "Vec<String>")]
    pub exempt_tools: Vec<ToolPattern>,
    /// Redaction rules to switch off.
    pub exempt_rules: Vec<String>,
    /// Exact values that are never masked.
    pub exempt_values: Vec<String>,
    /// Files whose content is not masked, where a result names the file. `*` stands for any text.
    pub exempt_paths: Vec<String>,
    /// `patterns`, once `prepare` has parsed them.
    #[serde(skip)]
    pub(super) compiled: Vec<(String, Pattern)>,
    /// Set while a skill is searched.
    #[serde(skip)]
    pub(super) spares_samples: AtomicBool,
}

impl Redaction {
    /// Parses the patterns, and finds the mistakes that types cannot.
    pub fn prepare(&mut self) -> Result<(), ConfigError> {
        let mut known = super::rule_names();
        self.compiled.clear();
        for (name, source) in &self.patterns {
            let mistake = |cause| ConfigError::new(format!("redaction.patterns.{name}"), cause);
            if !super::is_rule_name(name) {
                let cause = "a rule's name is lower-case letters, digits and `-`, as in `acme-key`";
                return Err(mistake(cause.into()));
            }
            if known.contains(&name.as_str()) || name == "credential" {
                return Err(mistake("a built-in rule has this name; choose another".into()));
            }
            if source.len() > 1 && source.starts_with('/') && source.ends_with('/') {
                return Err(mistake("write the pattern without slashes around it".into()));
            }
            let pattern = Pattern::parse(source)
                .map_err(|cause| mistake(format!("the pattern is refused: {cause}")))?;
            self.compiled.push((name.clone(), pattern));
        }
        for (index, path) in self.exempt_paths.iter_mut().enumerate() {
            if path.contains(['{', '[']) {
                let cause = "only `*` is special here; list each choice on its own";
                return Err(ConfigError::new(format!("redaction.exempt-paths[{index}]"), cause));
            }
            *path = path.trim_start_matches("./").trim_end_matches('/').replace("**/", "*");
        }
        known.extend(self.patterns.keys().map(String::as_str));
        for (index, name) in self.exempt_rules.iter().enumerate() {
            if !known.contains(&name.as_str()) {
                return Err(ConfigError::new(
                    format!("redaction.exempt-rules[{index}]"),
                    format!("unknown rule `{name}`, expected one of {}", known.join(", ")),
                ));
            }
        }
        Ok(())
    }

    /// Drops the spans of exempt rules and exempt values. It runs before spans are merged, so that
    /// what another rule also finds stays masked.
    pub(super) fn drop_exempt(&self, text: &[u8], spans: &mut Vec<Span>) {
        let spares_samples = self.spares_samples.load(Ordering::Relaxed);
        let is_by_name =
            |rule| [span::SENSITIVE_KEY, span::URL_PASSWORD, span::BEARER].contains(&rule);
        spans.retain(|span| {
            let value = &text[span.range.clone()];
            let is_spared = spares_samples && is_by_name(span.rule) && {
                // A rule may take the end of an ellipsis for a full stop.
                let dots = text[span.range.end..].iter().take_while(|it| **it == b'.').take(3);
                let whole = &text[span.range.start..span.range.end + dots.count()];
                strength::is_sample(if whole.ends_with(b"...") { whole } else { value })
            };
            !value.is_empty()
                && !is_spared
                && !self.exempt_rules.iter().any(|rule| rule == span.rule)
                && !self.exempt_values.iter().any(|exempt| exempt.as_bytes() == value)
        });
    }

    /// Whether a pattern matches the path, or its end from any directory on. A path with `..` in it
    /// may lead anywhere, and is never exempt.
    pub(super) fn spares_file(&self, path: &str) -> bool {
        let path = path.replace('\\', "/");
        let ends = || path.match_indices('/').map(|(at, _)| &path[at + 1..]).chain([&*path]);
        let matches = |pattern: &String| {
            let [file, folder] = [pattern, &format!("{pattern}/*")].map(|it| WildMatch::new(it));
            ends().any(|end| file.matches(end) || folder.matches(end))
        };
        path.len() <= MAX_PATH
            && !path.split('/').any(|part| part == "..")
            && self.exempt_paths.iter().any(matches)
    }
}
