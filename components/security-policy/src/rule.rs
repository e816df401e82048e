//! A rule, and what it matches.

use std::collections::BTreeMap;
use std::fmt;

use creel_sdk::policy::{Method, Subject};
use serde::Deserialize;
use serde_json::Number;
use wildmatch::WildMatch;

use crate::units::{Limit, Period, Rate};

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    #[default]
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    pub tools: Vec<ToolPattern>,
    pub methods: Vec<Pattern>,
    pub action: Action,
    pub reason: Option<String>,
    pub rate: Limit<Rate>,
    /// The kind of scope that each argument is checked against.
    pub scope: BTreeMap<String, String>,
    pub window: Option<Window>,
    pub clamp: BTreeMap<String, Number>,
    pub keep: Option<Vec<String>>,
}

/// The two arguments that bound a stretch of time, and the longest that it may be.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    pub from: String,
    pub to: String,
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
