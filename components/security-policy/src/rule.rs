//! A rule, and what it matches.

use std::collections::BTreeMap;

use creel_sdk::ConfigError;
use creel_sdk::catalog::{Spelling, UnknownName};
use creel_sdk::policy::Subject;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Number, Value};

use crate::conditions::Conditions;
use crate::destination_pattern::DestinationPattern;
use crate::guards::command_pattern::CommandPattern;
use crate::host::Catalog;
use crate::path_pattern::PathPattern;
use crate::pattern::{Pattern, ToolPattern};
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
    /// `report.write`. The rule also binds their gateway methods, through any other tool.
    #[schemars(with = "Vec<String>")]
    pub tools: Vec<ToolPattern>,
    /// Gateway method patterns, such as `secrets.*`, whichever tool sends them.
    #[schemars(with = "Vec<String>")]
    pub methods: Vec<Pattern>,
    /// Programs with their subcommands and flags, in any order or spelling, as `git push --force`.
    #[schemars(with = "Vec<String>")]
    pub commands: Vec<CommandPattern>,
    /// Files and folders, as `~/finance/**`. One that is not absolute matches at any depth.
    #[schemars(with = "Vec<String>")]
    pub paths: Vec<PathPattern>,
    /// Addresses, accounts, hosts and links, as `*@example.com`.
    #[schemars(with = "Vec<String>")]
    pub destinations: Vec<DestinationPattern>,
    /// For each argument a value, a pattern, or a list of either.
    pub arguments: BTreeMap<String, Value>,
    /// Spares a call if it covers every thing that matched.
    pub unless: Option<Unless>,
    /// Lets the rule name tools, methods and arguments that do not exist yet.
    pub optional: bool,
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
    /// The greatest value of each numeric argument, under any of its names and when it is left out.
    pub clamp: BTreeMap<String, Number>,
    /// The only fields of the result that the caller sees.
    pub keep: Option<Vec<String>>,
    /// How tools and methods take each argument that the rule names.
    #[serde(skip)]
    spellings: BTreeMap<String, Vec<Spelling>>,
}

/// An exception to a rule. All of its matchers must hold.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Unless {
    /// As in the rule.
    #[schemars(with = "Vec<String>")]
    pub tools: Vec<ToolPattern>,
    /// As in the rule.
    #[schemars(with = "Vec<String>")]
    pub methods: Vec<Pattern>,
    /// As in the rule.
    #[schemars(with = "Vec<String>")]
    pub commands: Vec<CommandPattern>,
    /// As in the rule.
    #[schemars(with = "Vec<String>")]
    pub paths: Vec<PathPattern>,
    /// As in the rule.
    #[schemars(with = "Vec<String>")]
    pub destinations: Vec<DestinationPattern>,
    /// As in the rule.
    pub arguments: BTreeMap<String, Value>,
}

impl Unless {
    pub fn conditions(&self) -> Conditions<'_> {
        let Self { commands, paths, destinations, arguments, .. } = self;
        Conditions { commands, paths, destinations, arguments }
    }

    /// Whether it names the tool or the method, or names none.
    pub fn names(&self, tool: &Subject, method: Option<&str>) -> bool {
        let method = method.or(tool.conduct.methods.first().map(|it| &**it));
        self.tools.is_empty() && self.methods.is_empty()
            || self.tools.iter().any(|pattern| pattern.matches_exactly(tool))
            || self.methods.iter().any(|pattern| method.is_some_and(|it| pattern.matches(it)))
    }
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

/// What takes arguments.
#[derive(Clone, Copy)]
pub enum Taker<'a> {
    Tool(&'a Subject),
    Method(&'a str),
}

impl Rule {
    /// Refuses a rule that would not do what it says. A mistake's key is within the rule.
    pub fn resolve(&mut self, catalog: &dyn Catalog) -> Result<(), ConfigError> {
        self.check_matchers()?;
        let scoped = self.scope.keys().map(|path| (format!("scope.{path}"), path));
        let clamped = self.clamp.keys().map(|path| (format!("clamp.{path}"), path));
        let window = self
            .window
            .iter()
            .flat_map(|it| [("window.from".into(), &it.from), ("window.to".into(), &it.to)]);
        let arguments: Vec<_> = scoped.chain(clamped).chain(window).collect();
        if self.action == Action::Allow
            && self.rate.0.is_none()
            && self.keep.is_none()
            && arguments.is_empty()
        {
            let message = r#"this rule does nothing. Give it `action = "deny"` or `"ask"`, or a `rate`, `scope`, `window`, `clamp` or `keep`."#;
            return Err(ConfigError::new("", message));
        }

        let compared = self.arguments.keys().map(|path| (format!("arguments.{path}"), path));
        let spared = self.unless.iter().flat_map(|unless| unless.arguments.keys());
        let spared = spared.map(|path| (format!("unless.arguments.{path}"), path));
        let arguments = arguments.into_iter().chain(compared).chain(spared);

        let optional = self.optional;
        let refuse =
            |key: String, UnknownName { message, may_come_later }| match (may_come_later, optional)
            {
                (true, true) => Ok(()),
                (true, false) => Err(ConfigError::new(
                    key,
                    message + " If it may come later, add `optional = true` to the rule.",
                )),
                (false, _) => Err(ConfigError::new(key, message)),
            };
        for (index, pattern) in self.tools.iter_mut().enumerate() {
            pattern
                .resolve(catalog)
                .or_else(|unknown| refuse(format!("tools[{index}]"), unknown))?;
        }
        let tools: Vec<_> = self.tools.iter().map(ToString::to_string).collect();
        let methods: Vec<_> = self.methods.iter().map(ToString::to_string).collect();
        for (index, pattern) in methods.iter().enumerate() {
            catalog
                .check_methods(pattern)
                .or_else(|unknown| refuse(format!("methods[{index}]"), unknown))?;
        }
        for (path, kind) in &self.scope {
            catalog.use_scope(kind).or_else(|unknown| refuse(format!("scope.{path}"), unknown))?;
        }
        for (key, path) in arguments {
            match catalog.find_argument(&tools, &methods, path) {
                Ok(spellings) => drop(self.spellings.insert(path.clone(), spellings)),
                Err(unknown) => refuse(key, unknown)?,
            }
        }
        Ok(())
    }

    fn check_matchers(&self) -> Result<(), ConfigError> {
        let names_arguments =
            !self.arguments.is_empty() || self.unless.iter().any(|it| !it.arguments.is_empty());
        let is_nested =
            |value: &Value| value.is_object() || value.as_array().is_some_and(Vec::is_empty);
        let is_empty = |it: &Unless| {
            it.tools.is_empty() && it.methods.is_empty() && it.conditions().is_empty()
        };
        let (key, message) = if self.names_nothing()
            && (names_arguments || !self.conditions().need_facts())
        {
            (
                "",
                r#"a rule needs `tools` or `methods`, unless it is only about `commands`, `paths` or `destinations`; `tools = ["*"]` is every tool"#,
            )
        } else if self.arguments.values().any(is_nested) {
            (
                "arguments",
                r#"give a value, a pattern or a list of them, and quote a name that has dots, as in `"payload.kind" = "command"`"#,
            )
        } else if self.unless.as_ref().is_some_and(is_empty) {
            ("unless", "it is empty, and would spare every call")
        } else if self.keep.is_some() && self.has_conditions() {
            ("keep", "it goes by `tools` and `methods` alone. Give it a rule of its own")
        } else {
            return Ok(());
        };
        Err(ConfigError::new(key, message))
    }

    pub fn conditions(&self) -> Conditions<'_> {
        let Self { commands, paths, destinations, arguments, .. } = self;
        Conditions { commands, paths, destinations, arguments }
    }

    /// Whether it looks at more than names.
    pub fn has_conditions(&self) -> bool {
        !self.conditions().is_empty() || self.unless.is_some()
    }

    /// Such a rule binds whichever tool or method touches its things.
    pub fn names_nothing(&self) -> bool {
        self.tools.is_empty() && self.methods.is_empty()
    }

    pub fn names_tool(&self, tool: &Subject) -> bool {
        self.tools.iter().any(|pattern| pattern.matches(tool))
    }

    /// Whether it names the tool, or another that does the same.
    pub fn covers(&self, tool: &Subject) -> bool {
        self.tools.iter().any(|pattern| pattern.matches_or_does(tool))
    }

    pub fn names_method(&self, method: &str) -> bool {
        self.methods.iter().any(|pattern| pattern.matches(method))
    }

    /// Whether it names the method, or a tool that stands for it.
    pub fn binds(&self, method: &str) -> bool {
        self.names_method(method) || self.tools.iter().any(|pattern| pattern.stands_for(method))
    }

    /// Whether its action is taken when the tool is called, before any request.
    pub fn foresees(&self, tool: &Subject) -> bool {
        let mut methods = tool.conduct.methods.iter().filter(|method| *method != "*");
        self.covers(tool) || methods.any(|method| self.names_method(method))
    }

    /// Whether a request is the point of the call, as far as the rule goes. A tool may also send
    /// a method on its way to another, and that is not counted or filtered as a call of it.
    pub fn is_about_request(&self, sender: &Subject, method: &str) -> bool {
        self.names_method(method) || is_passthrough(sender) && self.binds(method)
    }

    /// How a tool or a method takes an argument that the rule names, if more is known than that name.
    pub fn spelling(&self, path: &str, taker: Taker) -> Option<&Spelling> {
        let (component, name) = match taker {
            Taker::Tool(tool) => (Some(&*tool.component), &*tool.name),
            Taker::Method(method) => (None, method),
        };
        let mut spellings = self.spellings.get(path)?.iter();
        spellings.find(|it| it.component.as_deref() == component && it.name == name)
    }

    pub fn is_declared(&self, path: &str, taker: Taker) -> bool {
        self.spelling(path, taker).is_some_and(|spelling| !spelling.declarations.is_empty())
    }
}

/// Whether the tool's caller chooses the gateway method.
pub fn is_passthrough(tool: &Subject) -> bool {
    tool.conduct.methods.iter().any(|method| method == "*")
}
