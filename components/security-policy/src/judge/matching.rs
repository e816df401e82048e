//! Which rules and guards have something to say about an act, by what it touches.

use creel_sdk::facts::Facts;
use creel_sdk::policy::Subject;
use serde_json::Value;

use crate::CallerPolicy;
use crate::conditions::Case;
use crate::guards::{destructive, downloads, own_files, secret_files};
use crate::pattern::AGENT;
use crate::rule::{Action, Rule, Taker};
use crate::settings::Guard;

/// A rule whose conditions an act meets.
pub struct Matched<'a> {
    pub rule: &'a Rule,
    /// A rule that only may apply asks, where it would deny.
    pub action: Action,
    /// What the act does that the rule is about. Empty for a rule that goes by names alone.
    pub finding: String,
}

/// A call or a request, with what it touches.
pub struct Examined<'a> {
    pub tool: &'a Subject,
    pub method: Option<&'a str>,
    pub arguments: &'a str,
    pub facts: Facts,
    parsed: std::cell::OnceCell<Value>,
}

/// What stands at a dotted path, which leads through each item of a list.
fn values_at<'a>(value: &'a Value, path: &str) -> Vec<&'a Value> {
    match (value, path.split_once('.').unwrap_or((path, ""))) {
        (Value::Null, _) => Vec::new(),
        (Value::Array(items), _) => items.iter().flat_map(|item| values_at(item, path)).collect(),
        (_, ("", _)) => vec![value],
        (_, (name, rest)) => {
            let members = value.as_object().into_iter().flatten();
            members
                .filter(|(key, _)| key.trim() == name)
                .flat_map(|(_, it)| values_at(it, rest))
                .collect()
        }
    }
}

impl Examined<'_> {
    /// The values of an argument that a rule names, under each of its spellings.
    fn given(&self, rule: &Rule, path: &String) -> Vec<Value> {
        let own = self.method.map_or(Taker::Tool(self.tool), Taker::Method);
        let methods = self.tool.conduct.methods.iter().filter(|_| self.tool.component == AGENT);
        let takers = methods.map(|method| Taker::Method(method)).chain([own]);
        let spellings = takers.filter_map(|taker| rule.spelling(path, taker));
        let paths = spellings.flat_map(|spelling| &spelling.paths).chain([path]);
        let parsed = self.parsed.get_or_init(|| self.arguments.parse().unwrap_or_default());
        let roots =
            || [parsed].into_iter().chain(self.facts.params.iter().map(|name| &parsed[name]));
        paths.flat_map(|path| roots().flat_map(|root| values_at(root, path))).cloned().collect()
    }
}

impl CallerPolicy<'_> {
    /// Most calls of most tools touch nothing that is looked at, and are spared the work.
    pub(super) fn examine<'a>(
        &self,
        tool: &'a Subject,
        method: Option<&'a str>,
        arguments: &'a str,
    ) -> Examined<'a> {
        let is_needed = self.settings.rules.iter().any(Rule::has_conditions)
            || self.follows_flow()
            || !self.settings.guards.is_empty() && self.host.is_labelled();
        let facts = if is_needed { self.host.facts() } else { Facts::default() };
        Examined { tool, method, arguments, facts, parsed: std::cell::OnceCell::new() }
    }

    /// The rules among `named` whose conditions the act meets, and that do not spare it.
    pub(super) fn matching(
        &self,
        act: &Examined,
        named: impl Fn(&Rule) -> bool,
    ) -> Vec<Matched<'_>> {
        let rules = self.settings.rules.iter().filter(|rule| named(rule));
        let matched = rules.filter_map(|rule| {
            let given = &|path: &String| act.given(rule, path);
            let case = Case { facts: &act.facts, given, host: self.host };
            let met = rule.conditions().met_by(&case)?;
            let spares = |unless: &crate::rule::Unless| {
                unless.names(act.tool, act.method) && unless.conditions().spare(&met, &case)
            };
            if rule.unless.as_ref().is_some_and(spares) {
                return None;
            }
            let action = if rule.action == Action::Deny && !met.is_certain {
                Action::Ask
            } else {
                rule.action
            };
            Some(Matched { rule, action, finding: met.describe(&act.facts) })
        });
        matched.collect()
    }

    /// Each guard that objects, with what the act was about to do.
    pub(super) fn objections(&self, act: &Examined) -> Vec<(Guard, String)> {
        let facts = &act.facts;
        if facts.effect.is_none() {
            return Vec::new();
        }
        let objection = |guard: &Guard| match guard {
            Guard::DestructiveCommands => {
                destructive::objection(facts).or_else(|| downloads::objection(facts, self.host))
            }
            Guard::SecretFiles => secret_files::objection(facts),
            Guard::OwnFiles if act.tool.component == AGENT => {
                let mut methods = act
                    .tool
                    .conduct
                    .methods
                    .iter()
                    .filter(|_| facts.effect != Some(creel_sdk::Effect::Read));
                own_files::objection(facts, self.host).or_else(|| {
                    methods.find_map(|it| own_files::objection_to_method(it, act.arguments))
                })
            }
            Guard::OwnFiles => None,
        };
        self.settings.guards.iter().filter_map(|guard| Some((*guard, objection(guard)?))).collect()
    }
}
