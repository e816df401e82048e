//! A rule, and what it matches.

use std::collections::BTreeMap;
use std::fmt;

use creel_sdk::policy::{Method, Subject};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Number;
use wildmatch::WildMatch;

use crate::units::{Limit, Period, Rate};

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    #[default]
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// What messages and the audit log call the rule; else `rules[N]`.
    pub name: String,
    /// Tool patterns: `openclaw_cron_add`, `openclaw_cron_*`, `plant/*`, or with dots,
    /// `report.write`.
    #[schemars(with = "Vec<String>")]
    pub tools: Vec<ToolPattern>,
    /// Gateway method patterns, such as `secrets.*`, whichever tool sends them.
    #[schemars(with = "Vec<String>")]
    pub methods: Vec<Pattern>,
    /// By default `allow`.
    pub action: Action,
    /// Added to a denial, and to the question that a person is asked.
    pub reason: Option<String>,
    /// One bucket per caller for everything that the rule matches.
    #[schemars(with = "String")]
    pub rate: Limit<Rate>,
    /// The kind of scope that each argument is checked against, as `{ deviceId = "devices" }`.
    pub scope: BTreeMap<String, String>,
    /// Narrows a stretch of time that is too long, keeping its end.
    pub window: Option<Window>,
    /// The greatest value of each numeric argument.
    pub clamp: BTreeMap<String, Number>,
    /// The only fields of the result that the caller sees.
    pub keep: Option<Vec<String>>,
}

/// The two arguments that bound a stretch of time, and the longest that it may be.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// The argument that holds its start.
    pub from: String,
    /// The argument that holds its end.
    pub to: String,
    /// Its greatest length, such as `60m`.
    #[schemars(with = "String")]
    pub max: Period,
}

impl Rule {
    pub fn names_tool(&self, tool: &Subject) -> bool {
        self.tools.iter().any(|pattern| pattern.matches(tool))
    }

    pub fn names_method(&self, method: &str) -> bool {
        self.methods.iter().any(|pattern| pattern.0.matches(method))
    }

    /// Whether it names a method that the tool declares.
    pub fn foresees(&self, tool: &Subject) -> bool {
        tool.conduct.methods.iter().any(|method| self.names_method(method))
    }

    /// Whether it names the method, or a tool that stands for it.
    pub fn binds(&self, method: &Method) -> bool {
        self.names_method(&method.name) || method.wrappers.iter().any(|tool| self.names_tool(tool))
    }
}

/// A name in which `*` stands for any text.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern(WildMatch);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(WildMatch::new(&text))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// `pattern` or `component/pattern`. Dots in a tool's name are served as underscores.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct ToolPattern {
    component: Option<WildMatch>,
    name: WildMatch,
}

impl From<String> for ToolPattern {
    fn from(text: String) -> Self {
        let (component, name) = match text.split_once('/') {
            Some((component, name)) => (Some(WildMatch::new(component)), name),
            None => (None, &*text),
        };
        Self { component, name: WildMatch::new(&name.replace('.', "_")) }
    }
}

impl ToolPattern {
    pub fn matches(&self, tool: &Subject) -> bool {
        self.matches_name(&tool.name)
            && self.component.as_ref().is_none_or(|component| component.matches(&tool.component))
    }

    pub fn matches_name(&self, name: &str) -> bool {
        self.name.matches(name)
    }
}

impl fmt::Display for ToolPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.component {
            Some(component) => write!(f, "{component}/{}", self.name),
            None => self.name.fmt(f),
        }
    }
}
