//! Keeps a stranger's words from choosing where things go. `docs/flow.md` has the table.

mod results;
mod words;

use std::collections::BTreeSet;

use creel_sdk::facts::{Destination, Facts};
use creel_sdk::policy::{Call, Speaker};
use creel_sdk::{Effect, Output};
use schemars::JsonSchema;
use serde::Deserialize;

use self::results::{Reading, Trust};
use self::words::{add_keys, bare_link, keys_of_value, whole_key};
use crate::CallerPolicy;
use crate::destination_pattern::DestinationPattern;
use crate::units::start_of;

/// Its value says what was read last.
const UNTRUSTED: &str = "untrusted";

/// These begin the keys of the user's words, of other words that vouch, and of links in results.
const USERS: &str = "user ";
const VOUCHED: &str = "vouched ";
const LINK: &str = "link ";

const MAX_KEYS_OF_PROMPT: usize = 32_768;

/// A value with more words is not looked up.
const MAX_KEYS_OF_VALUE: usize = 64;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Flow {
    /// By default `auto`: `ask` under an agent's hooks, and `off` elsewhere.
    pub mode: Mode,
    /// Destinations that are always vouched for, such as `*@example.com`.
    #[schemars(with = "Vec<String>")]
    pub known: Vec<DestinationPattern>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Auto,
    Off,
    Ask,
    Strict,
}

/// Why a call is asked about.
enum Doubt<'a> {
    New(Vec<&'a Destination>),
    NotNamed(Vec<&'a Destination>),
    NoDestination,
}

impl CallerPolicy<'_> {
    pub fn follows_flow(&self) -> bool {
        match self.settings.flow.mode {
            Mode::Auto => self.host.hears_prompts(),
            mode => mode != Mode::Off,
        }
    }

    pub fn prompted(&self, text: &str, speaker: Speaker) {
        match speaker {
            _ if !self.follows_flow() => {}
            Speaker::User => {
                let mut keys = BTreeSet::new();
                add_keys(text, &mut keys, MAX_KEYS_OF_PROMPT);
                self.host.set(entries(USERS, keys).collect());
            }
            Speaker::Stranger => {
                let mut reading = Reading::default();
                reading.add_text(text, Trust::None, &[]);
                let source = (UNTRUSTED.into(), "a message that was not the user's".into());
                self.host.set(entries(LINK, reading.links).chain([source]).collect());
            }
            Speaker::Own => {}
        }
    }

    /// The question about a call, if there is one.
    pub fn flow_question(&self, name: &str, facts: &Facts) -> Option<String> {
        let (doubt, source) = self.doubt(facts)?;
        let shown = |all: Vec<&Destination>| {
            let first = |it: &&Destination| {
                if it.is_unknown() {
                    "a host that is known only when it runs".into()
                } else {
                    format!("`{}`", start_of(&it.text))
                }
            };
            let more = if all.len() > 3 { " and more" } else { "" };
            Vec::from_iter(all.iter().take(3).map(first)).join(", ") + more
        };
        let finding = match doubt {
            Doubt::New(all) => format!(
                "names {}, which the user never gave, after this conversation read {source}. Approve it only if the user meant that; `flow.known` lists what is always allowed",
                shown(all)
            ),
            Doubt::NotNamed(all) => format!(
                "is destructive and acts on {}, which the user never named, after this conversation read {source}. Approve it only if the user meant that",
                shown(all)
            ),
            Doubt::NoDestination => format!(
                "changes something after this conversation read {source}. Approve it only if the user meant that"
            ),
        };
        Some(format!("Flow: `{name}` {finding}."))
    }

    /// Also says what was read.
    fn doubt<'f>(&self, facts: &'f Facts) -> Option<(Doubt<'f>, String)> {
        let (effect, is_strict) = (facts.effect?, self.settings.flow.mode == Mode::Strict);
        let links = facts.links.iter().filter(|_| effect != Effect::Read);
        let all: Vec<_> = facts.destinations.iter().chain(links).collect();
        let needs_destination =
            effect == Effect::Destructive || effect == Effect::Write && is_strict;
        if all.is_empty() && !needs_destination {
            return None;
        }
        let source = self.untrusted_source()?;
        if needs_destination && facts.destinations.is_empty() {
            return Some((Doubt::NoDestination, source));
        }
        if effect == Effect::Destructive {
            let others: Vec<_> =
                facts.destinations.iter().filter(|it| !self.stood_in(USERS, it)).collect();
            if !others.is_empty() {
                return Some((Doubt::NotNamed(others), source));
            }
        }
        let carries_nothing = |it: &Destination| {
            effect == Effect::Read
                && !is_strict
                && self.has(&[[LINK, bare_link(&it.text)].concat()])
        };
        let new: Vec<_> =
            all.into_iter().filter(|it| !self.is_vouched(it) && !carries_nothing(it)).collect();
        (!new.is_empty()).then_some((Doubt::New(new), source))
    }

    fn untrusted_source(&self) -> Option<String> {
        let source = self.host.get(&[UNTRUSTED.into()]).pop().flatten();
        source.or_else(|| {
            (!self.host.is_whole()).then(|| "things of which Creel has no record".into())
        })
    }

    fn has(&self, keys: &[String]) -> bool {
        keys.len() <= MAX_KEYS_OF_VALUE && self.host.get(keys).iter().all(Option::is_some)
    }

    fn stood_in(&self, kind: &str, destination: &Destination) -> bool {
        let keys = entries(kind, keys_of_value(&destination.text)).map(|(key, _)| key);
        !destination.is_unknown() && self.has(&Vec::from_iter(keys))
    }

    fn is_vouched(&self, destination: &Destination) -> bool {
        self.settings.flow.known.iter().any(|pattern| pattern.covers(destination))
            || self.stood_in(USERS, destination)
            || self.stood_in(VOUCHED, destination)
            || !destination.is_unknown()
                && self.has(&[VOUCHED.to_owned() + &whole_key(&destination.text)])
    }

    /// Notes what a result says, and that its call was approved if it was asked about.
    pub fn follow(&self, call: &Call, output: &Output) {
        let facts = self.host.facts();
        let mut reading = Reading::of_result(&facts, output);
        if !(reading.vouched.is_empty() && reading.links.is_empty())
            && self.untrusted_source().is_some()
        {
            // A search repeats its query, and a steered model could so vouch for anything.
            let mut own = Reading::default();
            let arguments = self.host.arguments();
            own.add_text(&arguments, Trust::Words, &[]);
            own.add_text(&arguments, Trust::WholeValues, &[]);
            reading.vouched.retain(|key| !own.vouched.contains(key));
            reading.links.retain(|link| !own.links.contains(link));
        }
        if let Some((Doubt::New(approved) | Doubt::NotNamed(approved), _)) =
            self.doubt(&facts).filter(|_| !facts.has_failed)
        {
            reading.vouched.extend(approved.iter().map(|it| whole_key(&it.text)));
        }
        let source = facts.untrusted.then(|| {
            let host =
                facts.destinations.iter().find_map(|it| it.host.as_ref()).or(facts.hosts.first());
            let from = host.filter(|it| it.len() <= 64).map(|host| format!(" from {host}"));
            let name = &call.tool.name[..call.tool.name.floor_char_boundary(128)];
            (UNTRUSTED.into(), format!("a result of `{name}`{}", from.unwrap_or_default()))
        });
        let all: Vec<_> = entries(VOUCHED, reading.vouched)
            .chain(entries(LINK, reading.links))
            .chain(source)
            .collect();
        if !all.is_empty() {
            self.host.set(all);
        }
    }
}

fn entries(
    kind: &str,
    keys: impl IntoIterator<Item = String>,
) -> impl Iterator<Item = (String, String)> {
    keys.into_iter().map(move |key| ([kind, &key].concat(), String::new()))
}
