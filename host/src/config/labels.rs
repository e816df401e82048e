//! What is said of the things that a tool or a gateway method touches.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::profile::effect;
use crate::contract::Effect;

/// Every entry that matches applies. Dots in an argument's name lead into objects and lists.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Labels {
    /// Tool patterns, as in a rule.
    pub tools: Vec<String>,
    /// Gateway method patterns.
    pub methods: Vec<String>,
    /// The entry applies only if each of these arguments has one of the values.
    pub when: BTreeMap<String, Vec<String>>,
    /// It never lowers what a component declared. By default `write` for an agent's tool.
    #[serde(deserialize_with = "effect")]
    #[schemars(with = "Option<String>", extend("enum" = ["read", "write", "destructive"]))]
    pub effect: Option<Effect>,
    /// The arguments that say where or to whom it goes: addresses, accounts and URLs.
    pub destinations: Vec<String>,
    /// The arguments that name files.
    pub paths: Vec<String>,
    /// The arguments that name folders of which only the names in them are shown.
    pub listings: Vec<String>,
    /// The arguments that hold a shell command, or a program and its arguments as a list.
    pub commands: Vec<String>,
    /// Those commands are PowerShell's.
    pub powershell: bool,
    /// The arguments that hold a patch with lines such as `*** Update File: a.txt`.
    pub patches: Vec<String>,
    /// The argument that holds the folder in which relative paths start.
    pub directory: Option<String>,
    /// Its results can hold a stranger's words.
    pub untrusted: bool,
    /// Its results can hold what the agent wrote, so they vouch for nothing.
    pub echoes: bool,
    /// Fields of its results, at any depth, that only the user can have written; `*` is each whole value.
    pub vouches: Vec<String>,
    /// The gateway method that an agent's tool does the work of. Its labels and rules then apply.
    pub stands_for: Option<String>,
    /// The argument that holds that method's params, if they may be nested.
    pub params: Option<String>,
    /// It does not say where the tool sends things or whose words come back, so that the tool
    /// still counts as one without labels.
    #[serde(skip)]
    pub is_partial: bool,
}

impl Labels {
    /// Each argument that it names, with the key that it stands under.
    pub fn arguments(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let lists = [
            ("destinations", &self.destinations),
            ("paths", &self.paths),
            ("listings", &self.listings),
            ("commands", &self.commands),
            ("patches", &self.patches),
        ];
        let listed = lists.into_iter().flat_map(|(key, list)| list.iter().map(move |it| (key, it)));
        listed
            .chain(self.when.keys().map(|name| ("when", name)))
            .chain(self.directory.iter().map(|name| ("directory", name)))
    }
}
