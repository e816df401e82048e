//! The part of `destructive-commands` that follows a download from one call to a later one.

use creel_sdk::facts::Facts;

use super::{is_listed, quoted};
use crate::host::Host;

/// Its value is the program that saved the file, and is empty once the file has been run.
fn key(path: &str) -> String {
    format!("download {path}")
}

/// The downloads that a call runs for the first time, each with the program that saved it.
fn first_runs<'f>(facts: &'f Facts, host: &dyn Host) -> Vec<(&'f String, String)> {
    if facts.scripts.is_empty() {
        return Vec::new();
    }
    let sources = host.get(&Vec::from_iter(facts.scripts.iter().map(|path| key(path))));
    let pairs = facts.scripts.iter().zip(sources);
    pairs.filter_map(|(path, source)| Some((path, source.filter(|it| !it.is_empty())?))).collect()
}

/// What was about to happen, if the guard objects to it.
pub fn objection(facts: &Facts, host: &dyn Host) -> Option<String> {
    let (path, source) = first_runs(facts, host).pop()?;
    Some(format!("the command runs {}, which {} downloaded", quoted(path), quoted(&source)))
}

/// Notes what a finished call has downloaded. If it ran a download, a person has approved that one.
pub fn follow(facts: &Facts, host: &dyn Host) {
    let approved = first_runs(facts, host).into_iter().filter(|_| !facts.has_failed);
    let saved = facts.saved.iter().filter_map(|(path, sources)| {
        Some((key(path), sources.iter().find(|it| is_listed("downloaders", it))?.clone()))
    });
    let entries: Vec<_> =
        approved.map(|(path, _)| (key(path), String::new())).chain(saved).collect();
    if !entries.is_empty() {
        host.set(entries);
    }
}
