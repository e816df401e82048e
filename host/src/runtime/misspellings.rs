//! Finds names in a profile that match nothing. A misspelt rule or scope would protect nothing,
//! and yet it may be meant for a pack that is switched off, so it is only warned of.

use toml::Value;
use wildmatch::WildMatch;

use super::Catalog;
use crate::config::{AGENT_COMPONENT, BASE_POLICY, Config};
use crate::contract::Scoping;
use crate::gateway::MethodTraits;
use crate::text;

pub fn find(config: &Config, catalog: &Catalog) -> Vec<String> {
    let mut found = Vec::new();
    for (name, profile) in &config.profiles {
        let (_, settings) = config.policy_settings(Some(name), BASE_POLICY);
        let rules = settings.get("rules").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let listed = |key| {
            rules
                .iter()
                .filter_map(move |rule| rule.get(key)?.as_array())
                .flatten()
                .filter_map(Value::as_str)
        };
        let per_tool = settings.get("quota").and_then(|quota| quota.get("per-tool")?.as_table());

        for pattern in listed("tools")
            .chain(per_tool.iter().flat_map(|table| table.keys().map(String::as_str)))
        {
            let (component, tool) = pattern.split_once('/').unwrap_or(("*", pattern));
            // An agent's own tools are not known before they are called.
            if component == AGENT_COMPONENT {
                continue;
            }
            let (component, tool) =
                (WildMatch::new(component), WildMatch::new(&text::served_name(tool)));
            if !catalog.all().chain(catalog.offers()).any(|served| {
                tool.matches(served.name()) && component.matches(&served.component.name)
            }) {
                found.push(format!("A policy setting names the tool `{pattern}`, which matches none. `creel tools` lists them; write `agent/NAME` for an agent's own."));
            }
        }
        for pattern in
            listed("methods").filter(|pattern| !MethodTraits::any_matches(&WildMatch::new(pattern)))
        {
            found.push(format!("A rule names the method `{pattern}`, which matches none that Creel knows. `openclaw_find` searches them."));
        }
        for kind in profile.scope.keys() {
            let by_rule = rules
                .iter()
                .filter_map(|rule| rule.get("scope")?.as_table())
                .any(|scope| scope.values().any(|bound| bound.as_str() == Some(kind)));
            if !by_rule && !catalog.knows_scope(kind) {
                found.push(format!("`profiles.{name}.scope.{kind}` restricts nothing: no tool or rule uses that kind of scope. Check its spelling."));
            }
        }
    }
    found.sort();
    found.dedup();
    found
}

impl Catalog {
    fn knows_scope(&self, kind: &str) -> bool {
        self.all().any(|tool| matches!(&tool.declared().conduct.scoping, Scoping::By(all) if all.iter().any(|scoped| scoped.scope == kind)))
    }
}
