//! The tools that agents bring with them, as far as Creel has heard of them.

use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub struct AgentTool {
    pub name: &'static str,
    flag: &'static str,
    arguments: &'static str,
}

impl AgentTool {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        let rows = include_str!("agent-tools.tsv").lines().filter(|line| !line.starts_with('#'));
        rows.filter_map(|row| {
            let mut columns = row.split('\t');
            Some(Self { name: columns.next()?, flag: columns.next()?, arguments: columns.next()? })
        })
    }

    /// Whether a tool's arguments may be content that it saves. An unknown tool's may.
    pub fn may_store(name: &str) -> bool {
        Self::all().find(|tool| tool.name == name).is_none_or(|tool| tool.flag == "stores")
    }

    pub fn new_name(self) -> Option<&'static str> {
        self.flag.strip_prefix("renamed:")
    }

    /// `None` if its arguments are not known.
    pub fn schema(self) -> Option<Value> {
        let property = |argument: &str| match argument.split_once('=') {
            Some((name, usual)) => {
                (name.to_owned(), json!({ "default": usual.parse::<u64>().ok() }))
            }
            None => (argument.to_owned(), json!({})),
        };
        let properties: Map<_, _> = self.arguments.split(' ').map(property).collect();
        (self.arguments != "?").then(|| json!({ "properties": properties }))
    }
}
