//! The two tools through which a client with a cap on its tools reaches those of added servers
//! and packs. One finds them here. The other never runs: the pipeline takes a call of it for a call
//! of the tool it names.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::component::{Body, Declared, Manifest};
use super::{Catalog, Component, Tool};
use crate::config::{self, CALL_TOOL, FIND_TOOL, FINDER_COMPONENT, Profile};
use crate::contract::labels::ToolLabels;
use crate::contract::{Audience, Conduct, Content, Effect, Output, Scoping, tools};
use crate::identity::Identity;
use crate::text;

/// How many tools one search describes.
const MAX_FOUND: usize = 8;

impl Component {
    /// Whether it has tools, and is there only because the operator added it.
    pub(super) fn is_added(&self) -> bool {
        self.server().is_some()
            || matches!(self.body, Body::Program(_))
                && !self.manifest.tools.is_empty()
                && !config::is_default_component(&self.name)
    }

    pub(super) fn finder(servers: &[&str]) -> Self {
        let servers = servers.join(", ");
        let declare = |name: &str, effect, description, schema: Value| {
            let conduct = Conduct {
                effect,
                audience: Audience::Everyone,
                scoping: Scoping::Free,
                overwrites: false,
                reveals_secret: false,
                methods: Vec::new(),
            };
            let (input_schema, output_schema, deadline_ms) = (text::json(&schema), None, None);
            let tool = tools::Tool {
                name: name.into(),
                description,
                input_schema,
                output_schema,
                conduct,
                deadline_ms,
            };
            Declared { served_name: name.into(), tool, offer: None, pinned: None }
        };
        let mut manifest = Manifest::empty(FINDER_COMPONENT, crate::VERSION);
        manifest.tools = vec![
            declare(
                FIND_TOOL,
                Effect::Read,
                format!(
                    "Finds tools of these MCP servers and packs, with their arguments: {servers}. Without a query it lists all their names. Run one with `{CALL_TOOL}`."
                ),
                json!({ "type": "object", "properties": {
                    "query": { "type": "string", "description": "A tool's name, or a few words on what it should do." },
                }}),
            ),
            declare(
                CALL_TOOL,
                Effect::Destructive,
                format!("Runs a tool that `{FIND_TOOL}` has found."),
                json!({ "type": "object", "required": ["tool"], "additionalProperties": false, "properties": {
                    "tool": { "type": "string", "description": "The tool's name." },
                    "arguments": { "type": "object", "additionalProperties": true, "description": "Its arguments." },
                }}),
            ),
        ];
        // The operator has seen the descriptions, so they are no stranger's words.
        let (destinations, paths, commands, vouches) = Default::default();
        let (tool, untrusted, echoes) = (FIND_TOOL.into(), false, true);
        manifest.labels =
            vec![ToolLabels { tool, destinations, paths, commands, untrusted, echoes, vouches }];
        Self::new(FINDER_COMPONENT.into(), manifest, Body::Finder, Arc::default())
    }
}

impl Tool {
    pub(super) fn is_the_finders(&self) -> bool {
        matches!(self.component.body, Body::Finder)
    }

    /// Whether a call of it stands for a call of the tool that its arguments name.
    pub fn is_indirect(&self) -> bool {
        self.is_the_finders() && self.name() == CALL_TOOL
    }

    /// Whether the profile may call it by naming it to the tool that is.
    pub fn is_in_reach_of(&self, identity: &Identity, profile: &Profile) -> bool {
        self.component.is_added()
            && identity.is_in(self.declared().conduct.audience)
            && self.offer().is_none()
            && profile.reaches(&self.component.name, self.name(), self.effect())
    }
}

impl Catalog {
    pub(super) fn find(&self, identity: &Identity, profile: &Profile, arguments: &str) -> Output {
        let arguments: Value = arguments.parse().unwrap_or_default();
        let query = arguments["query"].as_str().unwrap_or_default().to_lowercase();
        let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1);
        let tools = || {
            self.all().filter(|tool| tool.is_in_reach_of(identity, profile) && !tool.is_withheld())
        };
        let score = |tool: &Tool| {
            let name = format!("{}/{}", tool.component.name, tool.name()).to_lowercase();
            let description = tool.declared().description.to_lowercase();
            let of = |word| {
                3 * usize::from(name.contains(word)) + usize::from(description.contains(word))
            };
            (tool.name().eq_ignore_ascii_case(query.trim()), words.clone().map(of).sum::<usize>())
        };
        let mut found: Vec<_> =
            tools().map(|it| (score(it), it)).filter(|(it, _)| it.0 || it.1 > 0).collect();
        found.sort_by_key(|(score, _)| Reverse(*score));
        let is_exact = found.first().is_some_and(|(score, _)| score.0);
        let describe = |(_, tool): &(_, &Tool)| {
            let listing = tool.pinned().and_then(|it| it.listing.parse().ok()).unwrap_or_else(
                || json!({ "description": tool.declared().description, "inputSchema": tool.schema() }),
            );
            json!({
                "tool": tool.name(),
                "server": tool.component.name,
                "effect": tool.effect().name(),
                "description": listing["description"],
                "arguments": listing["inputSchema"],
            })
        };
        let mut answer = json!({ "tools": Vec::from_iter(found.iter().take(if is_exact { 1 } else { MAX_FOUND }).map(describe)) });
        if found.is_empty() {
            let mut names = Map::new();
            for tool in tools() {
                let list = names.entry(&tool.component.name).or_insert_with(|| json!([]));
                list.as_array_mut().into_iter().for_each(|list| list.push(tool.name().into()));
            }
            answer = json!({ "namesByServer": names });
        }
        Output { content: vec![Content::Text(text::json(&answer))], structured: None }
    }
}
