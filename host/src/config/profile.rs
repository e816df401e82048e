//! A profile, and what it takes from the one that it extends.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use super::{CALL_TOOL, FINDER_COMPONENT};
use crate::contract::Effect;
use crate::text::served_name;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Profile {
    /// A profile whose `except`, `max-effect`, `scope`, `elicitation` and `policy` hold here too.
    /// Its `tools` do as well, unless this one lists its own.
    pub extends: Option<String>,
    /// Exact names, `component/pattern`, or `*`. A pattern names its component, so that a new pack
    /// cannot slip in under it. Prompts and resources are `prompt:NAME` and `resource:NAME`.
    #[schemars(with = "Option<Vec<String>>")]
    pub tools: Option<Vec<ToolPattern>>,
    /// Tools to hide among those, in the same forms. No other tool may send their gateway methods.
    #[schemars(with = "Vec<String>")]
    pub except: Vec<ToolPattern>,
    /// Hides the tools that do more than this.
    #[serde(deserialize_with = "effect")]
    #[schemars(with = "Option<String>", extend("enum" = ["read", "write", "destructive"]))]
    pub max_effect: Option<Effect>,
    /// What the caller may touch, by kind, as `{ devices = ["DEV-003"] }`.
    pub scope: BTreeMap<String, Vec<String>>,
    /// `false` leaves approvals to `creel approve` alone, and not to the MCP client's user.
    pub elicitation: Option<bool>,
    /// `creel connect openclaw` creates this profile's agents, with these tools and none of OpenClaw's.
    pub confined: bool,
    /// Laid over `policy.defaults`, with the same keys.
    #[schemars(with = "Map<String, Value>")]
    pub policy: toml::Table,
    /// The profiles that it extends, from the farthest, and then its own name.
    #[serde(skip)]
    pub lineage: Vec<String>,
    /// Which of the added tools `servers_call` reaches: those that the profile which it extends
    /// can call. Without one, all.
    #[serde(skip)]
    pub reach: Option<Vec<ToolPattern>>,
}

impl Profile {
    pub fn lists(&self, component: &str, tool: &str, effect: Effect) -> bool {
        self.tools.iter().flatten().any(|pattern| pattern.matches(component, tool))
            && self.allows(component, tool, effect)
    }

    /// Whether `tools` has it by something narrower than `*`.
    pub fn names(&self, component: &str, tool: &str) -> bool {
        let mut named = self.tools.iter().flatten().filter(|it| !matches!(it, ToolPattern::All));
        named.any(|pattern| pattern.matches(component, tool)) && !self.excepts(component, tool)
    }

    /// Whether `servers_call` would take it to this tool of an added server or pack.
    pub fn reaches(&self, server: &str, tool: &str, effect: Effect) -> bool {
        let is_in =
            |patterns: &Vec<ToolPattern>| patterns.iter().any(|it| it.matches(server, tool));
        (self.reach.as_ref().is_none_or(is_in) || self.tools.as_ref().is_some_and(is_in))
            && self.allows(server, tool, effect)
    }

    fn allows(&self, component: &str, tool: &str, effect: Effect) -> bool {
        !self.excepts(component, tool) && self.max_effect.is_none_or(|most| most.permits(effect))
    }

    pub fn excepts(&self, component: &str, tool: &str) -> bool {
        self.except.iter().any(|pattern| pattern.matches(component, tool))
    }

    /// `policy` is left as it is, as only a caller's own is worth merging.
    fn narrow_to(&mut self, parent: &Self) {
        self.tools = self.tools.take().or_else(|| parent.tools.clone());
        self.reach = match parent.names(FINDER_COMPONENT, CALL_TOOL) {
            true => parent.reach.clone(),
            false => Some(parent.tools.clone().unwrap_or_default()),
        };
        self.except.extend(parent.except.iter().cloned());
        self.max_effect =
            self.max_effect.into_iter().chain(parent.max_effect).min_by_key(|it| *it as u8);
        self.elicitation = self.elicitation.into_iter().chain(parent.elicitation).min();
        narrow_scope(&mut self.scope, &parent.scope);
    }
}

/// A wildcard must name its component, so that a new pack cannot slip in under it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum ToolPattern {
    All,
    Exact(String),
    Within { component: String, pattern: WildMatch },
}

impl TryFrom<String> for ToolPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let wild = |part: &str| part.contains(['*', '?']);
        match text.split_once('/') {
            None if text == "*" => Ok(Self::All),
            None if !wild(&text) => Ok(Self::Exact(served_name(&text).into())),
            Some((component, pattern)) if !wild(component) => Ok(Self::Within {
                component: component.into(),
                pattern: WildMatch::new(&served_name(pattern)),
            }),
            _ => Err(format!(
                "the pattern `{text}` must name its component, as in `openclaw/openclaw_cron_*`"
            )),
        }
    }
}

impl ToolPattern {
    fn matches(&self, its_component: &str, tool: &str) -> bool {
        match self {
            Self::All => true,
            Self::Exact(name) => name == tool,
            Self::Within { component, pattern } => {
                component == its_component && pattern.matches(tool)
            }
        }
    }
}

impl fmt::Display for ToolPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("*"),
            Self::Exact(name) => f.write_str(name),
            Self::Within { component, pattern } => write!(f, "{component}/{pattern}"),
        }
    }
}

/// Gives each profile what it inherits. The error is a profile's name, and what is wrong with its
/// `extends`.
pub(super) fn inherit(profiles: &mut BTreeMap<String, Profile>) -> Result<(), (String, String)> {
    let mut lines = Vec::new();
    for name in profiles.keys() {
        let mut line = vec![name.clone()];
        while let Some(parent) = &profiles[&line[0]].extends {
            if !profiles.contains_key(parent) {
                return Err((line.remove(0), no_such_profile(profiles, parent)));
            }
            if line.contains(parent) {
                let circle = format!("`{parent}` would extend itself. Remove one `extends`.");
                return Err((line.remove(0), circle));
            }
            line.insert(0, parent.clone());
        }
        lines.push(line);
    }
    lines.sort_by_key(Vec::len);
    for line in lines {
        let Some(mut profile) = line.last().and_then(|name| profiles.remove(name)) else {
            continue;
        };
        if let Some(parent) = &profile.extends {
            let parent = &profiles[parent];
            profile.narrow_to(parent);
        }
        let name = line[line.len() - 1].clone();
        profiles.insert(name, Profile { lineage: line, ..profile });
    }
    Ok(())
}

pub(super) fn no_such_profile(profiles: &BTreeMap<String, Profile>, name: &str) -> String {
    let known = profiles.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    format!("There is no profile `{name}`. Use one of [{known}], or add it to creel.toml.")
}

/// Leaves of `scope` only what `limit` allows too.
pub fn narrow_scope(
    scope: &mut BTreeMap<String, Vec<String>>,
    limit: &BTreeMap<String, Vec<String>>,
) {
    for (kind, allowed) in limit {
        let names = scope.entry(kind.clone()).or_insert_with(|| allowed.clone());
        names.retain(|name| allowed.contains(name));
    }
}

pub(super) fn effect<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Effect>, D::Error> {
    let effect = Effect::from_name(&String::deserialize(deserializer)?);
    effect.map(Some).ok_or_else(|| D::Error::custom("expected `read`, `write` or `destructive`"))
}
