//! The names of tools, methods and kinds of scope, against which settings are checked.

mod agent_tools;
mod arguments;
mod nearest;
mod schema;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use agent_tools::AgentTool;
use nearest::impossible;
pub use nearest::{nearest, refuse};
use parking_lot::Mutex;
pub use schema::declares;
use wildmatch::WildMatch;

use super::{Catalog, Tool};
use crate::capabilities::{NameError, Names};
use crate::config::{AGENT_COMPONENT, Config};
use crate::contract::Scoping;
use crate::contract::catalog::Spelling;
use crate::gateway::method_names;
use crate::text;

/// What agents put before the names of Creel's own tools.
const OWN_TOOL_PREFIXES: [&str; 2] = ["mcp__creel__", "creel__"];

/// The kinds of scope that policies have said they restrict.
pub type ScopesInUse = Arc<Mutex<BTreeSet<String>>>;

pub struct KnownNames {
    /// `None` while the packs load.
    tools: Option<Arc<BTreeMap<String, Tool>>>,
    /// Components that are switched off, or whose tools are not all known.
    absent: Vec<String>,
    /// Whether a pack that is switched on has tools that are not known.
    is_incomplete: bool,
    scopes_of_profiles: BTreeSet<String>,
    scopes_in_use: ScopesInUse,
}

/// `pattern` or `component/pattern`.
struct Pattern {
    component: Option<WildMatch>,
    name: String,
    matcher: WildMatch,
}

impl Pattern {
    fn new(text: &str) -> Self {
        let (component, name) = text.split_once('/').map_or((None, text), |(a, b)| (Some(a), b));
        let name = text::served_name(name).into_owned();
        Self { component: component.map(WildMatch::new), matcher: WildMatch::new(&name), name }
    }

    fn is_exact(&self) -> bool {
        !self.name.contains(['*', '?'])
    }

    fn covers(&self, component: &str) -> bool {
        self.component.as_ref().is_none_or(|pattern| pattern.matches(component))
    }

    fn is_for_agents_alone(&self) -> bool {
        self.component.as_ref().is_some_and(|pattern| pattern.pattern() == AGENT_COMPONENT)
    }

    /// With those that differ only in case, since agents do, as in `Read` and `read`.
    fn agent_tools(&self) -> impl Iterator<Item = AgentTool> {
        let in_lower_case = WildMatch::new(&self.name.to_ascii_lowercase());
        AgentTool::all().filter(move |tool| {
            self.covers(AGENT_COMPONENT) && in_lower_case.matches(&tool.name.to_ascii_lowercase())
        })
    }

    /// Whether it may mean a tool of an agent's that Creel has not heard of. Agents join the name
    /// of an MCP server to its tool's with `__`.
    fn may_be_unheard_of(&self) -> bool {
        self.covers(AGENT_COMPONENT) && (self.component.is_some() || self.name.contains("__"))
    }
}

impl KnownNames {
    pub fn new(config: &Config, catalog: Option<&Catalog>, scopes_in_use: &ScopesInUse) -> Self {
        let switched_off = config.components.keys().filter(|name| !config.is_enabled(name));
        let servers = config.servers.iter().filter(|(_, entry)| !entry.is_enabled());
        let switched_off = switched_off.chain(servers.map(|(name, _)| name));
        let scopes = config.profiles.values().flat_map(|profile| profile.scope.keys());
        Self {
            tools: catalog.map(|catalog| Arc::clone(&catalog.tools)),
            absent: switched_off
                .cloned()
                .chain(catalog.into_iter().flat_map(Catalog::incomplete))
                .collect(),
            is_incomplete: catalog.is_some_and(|it| !it.incomplete().is_empty()),
            scopes_of_profiles: scopes.cloned().collect(),
            scopes_in_use: Arc::clone(scopes_in_use),
        }
    }

    fn tools(&self) -> Result<&BTreeMap<String, Tool>, NameError> {
        self.tools.as_deref().ok_or(NameError::PacksLoading)
    }

    fn own_tools(&self, pattern: &Pattern) -> Result<Vec<&Tool>, NameError> {
        if pattern.is_for_agents_alone() {
            return Ok(Vec::new());
        }
        let mut found: Vec<_> = match pattern.is_exact() {
            true => self.tools()?.get(&pattern.name).into_iter().collect(),
            false => {
                self.tools()?.values().filter(|it| pattern.matcher.matches(it.name())).collect()
            }
        };
        found.retain(|tool| pattern.covers(&tool.component.name));
        Ok(found)
    }

    /// Whether the pattern may mean a tool that is not served now, but is no mistake.
    fn may_be_absent(&self, pattern: &Pattern) -> bool {
        let mut absent = self.absent.iter().filter(|component| pattern.covers(component));
        // A name that begins as a served tool's does is a mistake for one of that family.
        let family = |name: &str| name.split('_').next().map(String::from);
        let mut served = self.tools.iter().flat_map(|tools| tools.keys());
        let is_of_served =
            pattern.component.is_none() && served.any(|it| family(it) == family(&pattern.name));
        // Skills come and go with their folders.
        absent.any(|component| !is_of_served || pattern.name.contains(component))
            || pattern.name.starts_with("skill:")
    }

    /// Checks a table of policy settings that is named after a component.
    pub fn check_policy_table(&self, name: &str) -> Result<(), NameError> {
        let mut components = self.tools()?.values().map(|tool| &tool.component);
        if components.any(|it| it.name == name && !it.manifest.is_policy) {
            return Err(impossible(format!(
                "`{name}` is no policy, so nothing reads this table. To bind its tools, write a \
                 rule with `tools = [\"{name}/*\"]`."
            )));
        }
        Ok(())
    }

    /// Checks a pattern that must match a tool that Creel serves.
    pub fn check_own_tools(&self, text: &str) -> Result<(), NameError> {
        let pattern = Pattern::new(text);
        if pattern.is_for_agents_alone() {
            let message = "an agent's own tools cannot be hidden. Deny them with a rule";
            return Err(impossible(message.into()));
        }
        if !self.own_tools(&pattern)?.is_empty() {
            return Ok(());
        }
        self.refuse_tool(text, &pattern, self.may_be_absent(&pattern), std::iter::empty())
    }

    fn refuse_tool(
        &self,
        text: &str,
        pattern: &Pattern,
        may_lack: bool,
        agents: impl Iterator<Item = AgentTool>,
    ) -> Result<(), NameError> {
        let mut methods = method_names().filter(|name| !may_lack && name.contains('.'));
        if let Some(method) = methods.find(|name| text::served_name(name) == pattern.name) {
            return Err(impossible(format!(
                "`{method}` is a gateway method. A rule takes it under `methods`."
            )));
        }
        let agents = agents.map(|tool| (AGENT_COMPONENT, tool.name));
        let own = if pattern.is_for_agents_alone() { None } else { Some(self.tools()?) };
        let own = own.into_iter().flat_map(BTreeMap::values);
        let known = own.map(|tool| (&*tool.component.name, tool.name())).chain(agents);
        let nearest = match may_lack || pattern.component.is_none() {
            true => nearest(&pattern.name, known.filter(|it| pattern.covers(it.0)).map(|it| it.1)),
            false => nearest(text, known.map(|(component, name)| format!("{component}/{name}"))),
        };
        refuse(&format!("`{text}` matches no tool"), nearest, may_lack)
    }

    /// Refuses the names that an agent shows, and that are not what its hook reports.
    fn check_agent_name(&self, pattern: &Pattern) -> Result<(), NameError> {
        let name = &pattern.name;
        let renamed = AgentTool::all().filter(|it| it.name == name).find_map(AgentTool::new_name);
        if let Some(new) = renamed {
            return refuse(&format!("`{name}` is now called `{new}`"), None, false);
        }
        let rest = OWN_TOOL_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix));
        // Loading need not wait for the packs unless the name could be one of theirs.
        if let Some(rest) = rest.or(Some(&**name).filter(|it| {
            pattern.is_exact() && it.contains('_') && pattern.agent_tools().next().is_none()
        })) && let Some(own) = nearest(rest, self.tools()?.keys())
            && (rest == own.name || rest.len() < name.len() && (own.is_near_miss || rest == "*"))
        {
            let own = if rest.contains(['*', '?']) { rest } else { &own.name };
            return Err(impossible(format!(
                "Creel judges its own tools under their own names. Write `{own}`."
            )));
        }
        if pattern.is_exact() && name.strip_prefix("mcp__").is_some_and(|it| !it.contains("__")) {
            return Err(impossible(format!(
                "`{name}` is a server. For all of its tools, write `agent/{name}__*`."
            )));
        }
        Ok(())
    }

    fn declared_scopes(&self) -> Result<impl Iterator<Item = &String>, NameError> {
        let fields =
            self.tools()?.values().flat_map(|tool| match &tool.declared().conduct.scoping {
                Scoping::By(fields) => &**fields,
                _ => &[],
            });
        Ok(fields.map(|field| &field.scope))
    }

    /// Checks a kind of scope that a profile or a token restricts. A policy that does not say which
    /// kinds it reads makes any kind `possible`.
    pub fn check_scope(&self, kind: &str, possible: bool) -> Result<(), NameError> {
        let in_use = self.scopes_in_use.lock();
        if in_use.contains(kind) || self.declared_scopes()?.any(|it| it == kind) {
            return Ok(());
        }
        let nearest = nearest(kind, in_use.iter().chain(self.declared_scopes()?));
        let may_lack = possible || !self.absent.is_empty();
        refuse(&format!("no tool or rule has the kind of scope `{kind}`"), nearest, may_lack)
    }
}

impl Names for KnownNames {
    fn find_tools(&self, text: &str) -> Result<Vec<String>, NameError> {
        let pattern = Pattern::new(text);
        let is_of_name = |c: char| c.is_ascii_alphanumeric() || "_-:*?".contains(c);
        if pattern.name.is_empty() || !pattern.name.chars().all(is_of_name) {
            return Err(impossible(format!(
                "`{text}` cannot be a tool's name. Write the name alone, as in `agent/Bash`."
            )));
        }
        let own = self.own_tools(&pattern)?;
        if !own.is_empty() && own.iter().all(|tool| tool.is_indirect()) {
            return Err(impossible(format!(
                "a call of `{text}` is judged as the tool that it names. Name that tool, or `SERVER/*`."
            )));
        }
        if own.is_empty() && pattern.covers(AGENT_COMPONENT) {
            self.check_agent_name(&pattern)?;
        }
        if own.is_empty() && !pattern.agent_tools().any(|it| pattern.matcher.matches(it.name)) {
            let may_lack = pattern.may_be_unheard_of() || self.may_be_absent(&pattern);
            // A name of that pack's, such as `kb_search`, is no slip for an agent's `web_search`.
            let may_be_a_packs = self.is_incomplete && pattern.component.is_none();
            let agents = AgentTool::all().filter(|_| !may_be_a_packs);
            self.refuse_tool(text, &pattern, may_lack, agents)?;
        }
        let methods = own.iter().flat_map(|tool| tool.own_methods());
        Ok(BTreeSet::from_iter(methods).into_iter().map(String::from).collect())
    }

    fn check_methods(&self, pattern: &str) -> Result<(), NameError> {
        let matcher = WildMatch::new(pattern);
        if method_names().any(|name| matcher.matches(name)) {
            return Ok(());
        }
        let declared = self.tools()?.values().flat_map(Tool::methods);
        if declared.clone().any(|name| matcher.matches(name)) {
            return Ok(());
        }
        let nearest = nearest(pattern, method_names().map(|name| -> &str { name }).chain(declared));
        refuse(&format!("`{pattern}` matches no gateway method"), nearest, false)
    }

    fn use_scope(&self, kind: &str) -> Result<(), NameError> {
        if !self.scopes_of_profiles.contains(kind) && !self.declared_scopes()?.any(|it| it == kind)
        {
            // A token may bring a kind that nothing else names.
            let nearest =
                nearest(kind, self.scopes_of_profiles.iter().chain(self.declared_scopes()?));
            refuse(&format!("no tool or profile has the kind of scope `{kind}`"), nearest, true)?;
        }
        self.scopes_in_use.lock().insert(kind.into());
        Ok(())
    }

    fn find_argument(
        &self,
        tools: &[String],
        methods: &[String],
        path: &str,
    ) -> Result<Vec<Spelling>, NameError> {
        arguments::find(self, tools, methods, path)
    }
}
