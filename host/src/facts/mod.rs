//! Works out what an act touches, from its labels and its arguments. It decides nothing.

mod addresses;
mod guesses;
mod labels;
mod values;

use std::collections::BTreeSet;

use addresses::Destination;
use creel_shell::{Access, Analysis, Place};
pub use guesses::guess_labels;
pub use labels::Labelled;
use serde::{Serialize, Serializer};
use serde_json::Value;
use values::{texts_at, values_at};

use crate::config::Labels;
use crate::contract::Effect;

/// Each path costs calls of the system, and each destination a lookup.
const MAX_THINGS: usize = 1024;

/// These name no host, and show what anyone may have written in an issue.
const FORGE_CLIENTS: [&str; 2] = ["gh", "glab"];

/// The lines of a patch that name a file.
const PATCH_HEADINGS: [(&str, Access); 4] = [
    ("*** Add File:", Access::Write),
    ("*** Update File:", Access::Write),
    ("*** Move to:", Access::Write),
    ("*** Delete File:", Access::Delete),
];

#[derive(Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Facts {
    #[serde(serialize_with = "by_name")]
    pub effect: Option<Effect>,
    #[serde(flatten)]
    pub analysis: Analysis,
    pub destinations: BTreeSet<Destination>,
    /// Those in its other arguments.
    pub links: BTreeSet<Destination>,
    pub untrusted: bool,
    pub echoes: bool,
    pub vouches: Vec<String>,
    /// The argument under which an agent's tool may nest the params of its gateway method.
    pub params: Option<String>,
}

#[allow(clippy::ref_option, clippy::trivially_copy_pass_by_ref, reason = "serde passes it so")]
fn by_name<S: Serializer>(effect: &Option<Effect>, serializer: S) -> Result<S::Ok, S::Error> {
    effect.map(Effect::name).serialize(serializer)
}

fn graver(one: Option<Effect>, other: Option<Effect>) -> Option<Effect> {
    one.into_iter().chain(other).max_by_key(|effect| *effect as u8)
}

fn patched_files(patch: &str) -> impl Iterator<Item = (&str, Access)> {
    patch.lines().filter_map(|line| {
        let after = |(heading, access): &(&str, Access)| {
            Some((line.trim().strip_prefix(heading)?.trim(), *access))
        };
        PATCH_HEADINGS.iter().find_map(after)
    })
}

/// The commands, the paths and the destinations in an act's arguments, as they were written. A word
/// that is taken out of its command could no longer be recognised as a secret.
pub fn as_written(labels: &[Labels], arguments: &Value) -> [Vec<String>; 3] {
    let [mut commands, mut paths, mut destinations] = [const { Vec::new() }; 3];
    let nested = labels.iter().find_map(|it| arguments.get(it.params.as_ref()?));
    for (labels, arguments) in
        labels.iter().flat_map(|it| [arguments].into_iter().chain(nested).map(move |of| (it, of)))
    {
        let texts =
            |paths: &[String]| Vec::from_iter(paths.iter().flat_map(|it| texts_at(arguments, it)));
        let found = labels.commands.iter().flat_map(|path| values_at(arguments, path));
        commands.extend(found.map(|words| texts_at(words, "").join(" ")));
        paths.extend([texts(&labels.paths), texts(&labels.listings)].concat());
        paths.extend(
            texts(&labels.patches).iter().flat_map(|it| patched_files(it)).map(|it| it.0.into()),
        );
        destinations.extend(texts(&labels.destinations));
    }
    [commands, paths, destinations]
}

impl Facts {
    /// `declared` is the effect that a component or the table of methods gives.
    pub fn find(
        labels: &[Labels],
        declared: Option<Effect>,
        arguments: &Value,
        place: &Place,
    ) -> Self {
        let effect = labels.iter().map(|it| it.effect).fold(declared, graver);
        let is_unlabelled = labels.iter().all(|it| it.is_partial);
        let mut facts = Self {
            effect: effect.or(Some(Effect::Write)),
            untrusted: is_unlabelled,
            params: labels.iter().find_map(|it| it.params.clone()),
            ..Self::default()
        };
        let nested = facts.params.as_ref().and_then(|name| arguments.get(name));
        for entry in labels {
            for arguments in [arguments].into_iter().chain(nested) {
                facts.apply(entry, arguments, place);
            }
        }
        // A link in a command that reaches no host is only text.
        let is_local_command = !facts.analysis.commands.is_empty()
            && facts.destinations.is_empty()
            && facts.params.is_none()
            && declared.is_none();
        let texts = if is_local_command { Vec::new() } else { texts_at(arguments, "") };
        for found in texts.iter().flat_map(|text| Destination::in_text(text)) {
            if is_unlabelled {
                facts.destinations.insert(found);
            } else if found.host.is_some() && !facts.destinations.contains(&found) {
                facts.links.insert(found);
            }
        }
        facts.analysis.is_too_large |= facts.destinations.len() > MAX_THINGS;
        facts
    }

    fn apply(&mut self, labels: &Labels, arguments: &Value, place: &Place) {
        let texts = |paths: &[String]| -> Vec<String> {
            paths.iter().flat_map(|path| texts_at(arguments, path)).collect()
        };
        let named = texts(labels.directory.as_slice()).into_iter().next();
        let named = named.map(|it| creel_shell::touch(&it, Access::Look, place).written.into());
        let directory = named.unwrap_or_else(|| place.directory.clone());
        let place = &Place { directory, home: place.home.clone() };

        let destinations = texts(&labels.destinations);
        self.destinations.extend(destinations.iter().flat_map(|it| Destination::all_of(it)));

        let is_read = labels.effect.or(self.effect) == Some(Effect::Read);
        let access = match self.effect {
            _ if is_read || !labels.destinations.is_empty() => Access::Read,
            Some(Effect::Destructive) => Access::Delete,
            _ => Access::Write,
        };
        let mut files = texts(&labels.paths);
        // A search that names no folder goes through the one that it starts in.
        if labels.paths.iter().any(|name| name == "glob") && arguments.get("path").is_none() {
            files.push(".".into());
        }
        let (listed, patches) = (texts(&labels.listings), texts(&labels.patches));
        let patched = patches.iter().flat_map(|patch| patched_files(patch));
        let paths = files.iter().map(|it| (&**it, access));
        let mut paths = paths.chain(listed.iter().map(|it| (&**it, Access::Look))).chain(patched);
        for (path, access) in paths.by_ref().take(MAX_THINGS) {
            self.touch(path, access, place);
        }
        self.analysis.is_too_large |= paths.next().is_some();

        for command in labels.commands.iter().flat_map(|path| values_at(arguments, path)) {
            self.run(command, labels, place);
        }
        self.untrusted |= labels.untrusted;
        self.echoes |= labels.echoes || !labels.paths.is_empty() && labels.destinations.is_empty();
        self.vouches.extend(labels.vouches.iter().cloned());
    }

    /// Tools that take a file often take a link in its place.
    fn touch(&mut self, path: &str, access: Access, place: &Place) {
        let path = path.strip_prefix("file://").unwrap_or(path);
        if path.contains("://") {
            self.untrusted = true;
            return self.destinations.extend(Destination::all_of(path));
        }
        let mut touch = creel_shell::touch(path, access, place);
        touch.recursive = access != Access::Look && creel_shell::native_path(&touch.path).is_dir();
        self.analysis.paths.push(touch);
    }

    fn run(&mut self, command: &Value, labels: &Labels, place: &Place) {
        let analysis = match command {
            Value::String(text) if labels.powershell => {
                creel_shell::analyse(&creel_shell::from_powershell(text), place)
            }
            Value::String(text) => creel_shell::analyse(text, place),
            words => creel_shell::analyse_words(&texts_at(words, ""), place),
        };
        let words = analysis
            .commands
            .iter()
            .filter(|_| !analysis.hosts.is_empty())
            .flat_map(|it| &it.arguments);
        let links: Vec<_> = words
            .flat_map(|word| Destination::in_text(word))
            .filter(|it| it.host.is_some())
            .collect();
        for host in &analysis.hosts {
            // A link says more than its host, so that a rule can go by its path.
            let own: Vec<_> =
                links.iter().filter(|it| it.host.as_ref() == Some(host)).cloned().collect();
            self.destinations.extend(if own.is_empty() {
                vec![Destination::plain(host)]
            } else {
                own
            });
        }
        let mut programs = analysis.commands.iter().map(|it| &*it.program);
        self.untrusted |=
            !analysis.hosts.is_empty() || programs.any(|it| FORGE_CLIENTS.contains(&it));
        self.echoes = true;
        self.analysis.merge(analysis);
    }

    /// Adds what a request of the same call touched.
    pub fn merge(&mut self, other: Self) {
        self.effect = graver(self.effect, other.effect);
        self.analysis.merge(other.analysis);
        self.destinations.extend(other.destinations);
        self.links.extend(other.links);
        self.untrusted |= other.untrusted;
        self.echoes |= other.echoes;
        self.vouches.extend(other.vouches);
    }
}
