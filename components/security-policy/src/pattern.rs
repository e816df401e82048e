//! Patterns of tools and of gateway methods.

use std::fmt;

use creel_sdk::catalog::UnknownName;
use creel_sdk::policy::Subject;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::host::Catalog;

/// Stands where a component's name would, for an agent's own tools.
pub const AGENT: &str = "agent";

/// A name in which `*` stands for any text.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern(WildMatch);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(WildMatch::new(&text))
    }
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        self.0.matches(name)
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
    in_lower_case: WildMatch,
    /// The gateway methods that its tools stand for, sorted.
    methods: Vec<String>,
}

impl From<String> for ToolPattern {
    fn from(text: String) -> Self {
        let (component, name) = match text.split_once('/') {
            Some((component, name)) => (Some(WildMatch::new(component)), name),
            None => (None, &*text),
        };
        let name = name.replace('.', "_");
        let in_lower_case = WildMatch::new(&name.to_ascii_lowercase());
        Self { component, name: WildMatch::new(&name), in_lower_case, methods: Vec::new() }
    }
}

impl ToolPattern {
    /// Checks it, and learns what its tools do.
    pub fn resolve(&mut self, catalog: &dyn Catalog) -> Result<(), UnknownName> {
        self.methods = catalog.find_tools(&self.to_string())?;
        self.methods.sort_unstable();
        Ok(())
    }

    /// For a setting that lets more through, and so takes the name as it is written.
    pub fn matches_exactly(&self, tool: &Subject) -> bool {
        self.matches_name(&tool.name) && self.covers(&tool.component)
    }

    /// Agents differ in case, as in `Read` and `read`, and either name binds both.
    pub fn matches(&self, tool: &Subject) -> bool {
        self.matches_exactly(tool)
            || tool.component == AGENT
                && self.covers(AGENT)
                && self.in_lower_case.matches(&tool.name.to_ascii_lowercase())
    }

    fn covers(&self, component: &str) -> bool {
        self.component.as_ref().is_none_or(|pattern| pattern.matches(component))
    }

    pub fn stands_for(&self, method: &str) -> bool {
        self.methods.binary_search_by(|own| (**own).cmp(method)).is_ok()
    }

    /// Whether it matches the tool, or another that does the same.
    pub fn matches_or_does(&self, tool: &Subject) -> bool {
        self.matches(tool) || tool.conduct.methods.first().is_some_and(|main| self.stands_for(main))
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
