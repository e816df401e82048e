//! What a rule asks of a call besides its name: its commands, paths, destinations and arguments.

use std::collections::BTreeMap;

use creel_sdk::facts::{Command, Destination, Facts, Touch};
use serde_json::Value;
use wildmatch::WildMatch;

use crate::destination_pattern::DestinationPattern;
use crate::guards::command_pattern::CommandPattern;
use crate::host::Host;
use crate::path_pattern::{PathPattern, Resolved};
use crate::units::start_of;

#[derive(Clone, Copy, Debug)]
pub struct Conditions<'a> {
    pub commands: &'a [CommandPattern],
    pub paths: &'a [PathPattern],
    pub destinations: &'a [DestinationPattern],
    pub arguments: &'a BTreeMap<String, Value>,
}

/// A call, as conditions see it.
pub struct Case<'a> {
    pub facts: &'a Facts,
    /// The values that it gives for an argument that the rule names.
    pub given: &'a dyn Fn(&String) -> Vec<Value>,
    pub host: &'a dyn Host,
}

/// The things in a call that met a rule's conditions, or may once it runs.
pub struct Met<'a> {
    commands: Vec<&'a Command>,
    paths: Vec<&'a Touch>,
    destinations: Vec<&'a Destination>,
    arguments: Vec<String>,
    pub is_certain: bool,
}

impl Conditions<'_> {
    pub fn is_empty(self) -> bool {
        !self.need_facts() && self.arguments.is_empty()
    }

    pub fn need_facts(self) -> bool {
        !(self.commands.is_empty() && self.paths.is_empty() && self.destinations.is_empty())
    }

    pub fn met_by<'c>(self, case: &Case<'c>) -> Option<Met<'c>> {
        let (facts, mut is_certain) = (case.facts, true);
        let is_open = facts.is_too_large || !facts.unknown.is_empty();
        // Each kind gives the things that match, else those that may.
        macro_rules! find {
            ($patterns:expr, $things:expr, $matches:expr, $may_match:expr) => {{
                let things = || $things.iter().filter(|_| !$patterns.is_empty());
                let sure = things().any(|it| $patterns.iter().any(|p| $matches(p, it)));
                let may =
                    |it: &&_| $patterns.iter().any(|p| $matches(p, *it) || $may_match(p, *it));
                let found: Vec<_> = things().filter(may).collect();
                if found.is_empty() && !$patterns.is_empty() && !is_open {
                    return None;
                }
                is_certain &= sure || $patterns.is_empty();
                found
            }};
        }
        let resolved: Vec<_> = self.paths.iter().map(|it| it.resolve(case.host)).collect();
        let commands = find!(
            self.commands,
            facts.commands,
            CommandPattern::matches,
            CommandPattern::may_match
        );
        let paths =
            find!(resolved, facts.paths, Resolved::is_touched_by, Resolved::may_be_touched_by);
        let destinations = find!(
            self.destinations,
            facts.destinations,
            DestinationPattern::matches,
            |_, it: &Destination| it.is_unknown()
        );
        let mut arguments = Vec::new();
        for (path, wanted) in self.arguments {
            let value = (case.given)(path).into_iter().find(|given| fits(wanted, given))?;
            arguments.push(format!("`{path}` is {}", start_of(&value.to_string())));
        }
        Some(Met { commands, paths, destinations, arguments, is_certain })
    }

    /// Whether, as an exception, they cover every thing that matched. Of a kind that the rule does
    /// not name, they must cover all that the call has.
    pub fn spare(self, met: &Met, case: &Case) -> bool {
        fn cover<P, T>(
            patterns: &[P],
            met: &[&T],
            all: &[T],
            covers: impl Fn(&P, &T) -> bool,
        ) -> bool {
            let things = if met.is_empty() { all.iter().collect() } else { met.to_vec() };
            let is_covered = |thing: &&T| patterns.iter().any(|pattern| covers(pattern, thing));
            patterns.is_empty() || !things.is_empty() && things.iter().all(is_covered)
        }
        let facts = case.facts;
        let resolved: Vec<_> = self.paths.iter().map(|it| it.resolve(case.host)).collect();
        let all_fit = |(path, wanted): (&String, &Value)| {
            let given = (case.given)(path);
            !given.is_empty() && given.iter().all(|given| fits(wanted, given))
        };
        (!self.need_facts() || facts.unknown.is_empty() && !facts.is_too_large)
            && cover(self.commands, &met.commands, &facts.commands, CommandPattern::covers)
            && cover(&resolved, &met.paths, &facts.paths, |it, touch| {
                !touch.is_partial && it.covers(&touch.path)
            })
            && cover(
                self.destinations,
                &met.destinations,
                &facts.destinations,
                DestinationPattern::covers,
            )
            && self.arguments.iter().all(all_fit)
    }
}

/// `wanted` is a value, a pattern, or a list of either. Tools take `"5"` for 5, and words in any case.
fn fits(wanted: &Value, given: &Value) -> bool {
    let text = |value: &Value| {
        value.as_str().map_or_else(|| value.to_string(), String::from).trim().to_lowercase()
    };
    match wanted {
        Value::Array(choices) => choices.iter().any(|choice| fits(choice, given)),
        Value::Number(number) => text(given).parse().ok() == number.as_f64(),
        _ => WildMatch::new(&text(wanted)).matches(&text(given)),
    }
}

impl Met<'_> {
    /// What the call would do, to follow its name.
    pub fn describe(&self, facts: &Facts) -> String {
        let command = |it: &&Command| {
            format!(
                "it runs `{}`",
                start_of(format!("{} {}", it.program, it.arguments.join(" ")).trim())
            )
        };
        let doubt = facts
            .unknown
            .first()
            .map_or("part of it is known only when it runs", |it| it.trim_end_matches('.'));
        let parts = [
            self.commands.first().map(command),
            self.paths.first().map(|it| format!("it touches {}", start_of(&it.path))),
            self.destinations.first().map(|it| format!("it goes to {}", start_of(&it.text))),
            (!self.is_certain).then(|| format!("the rule may apply, but {doubt}")),
        ];
        Vec::from_iter(parts.into_iter().flatten().chain(self.arguments.iter().cloned()))
            .join(", and ")
    }
}
