//! The guard `secret-files`.

use creel_sdk::facts::{Access, Facts, Touch, UNKNOWN};
use wildmatch::WildMatch;

use super::{below, fits, quoted, rows};

const FILES: &str = include_str!("../../data/secret-files.txt");
/// The row of files that hold no secret.
const HARMLESS: &str = "nothing";

/// A name in the data.
struct Name {
    holds: &'static str,
    /// The folder below which alone it matches.
    anchor: Option<Anchor>,
    components: Vec<&'static str>,
    is_folder: bool,
}

enum Anchor {
    Root,
    Home,
}

/// What was about to happen, if the guard objects to it.
pub fn objection(facts: &Facts) -> Option<String> {
    if facts.is_too_large {
        return Some("the command is too long or too deeply nested to check".into());
    }
    let mut reads = facts.paths.iter().filter(|touch| touch.access == Access::Read).peekable();
    let by_path = reads.peek().is_some().then(names).and_then(|names| {
        reads.find_map(|touch| {
            let holds = secret_in(touch, &names, facts)?;
            Some(format!("the call reads {}, which may hold {holds}", quoted(&touch.written)))
        })
    });
    by_path.or_else(|| super::destructive::unknown(facts))
}

fn names() -> Vec<Name> {
    let rows = rows(FILES).filter_map(|row| row.split_once(": "));
    let names = rows.flat_map(|(holds, names)| names.split(' ').map(move |name| (holds, name)));
    let name = |(holds, name): (&'static str, &'static str)| Name {
        holds,
        anchor: match name.as_bytes() {
            [b'/', ..] => Some(Anchor::Root),
            [b'~', ..] => Some(Anchor::Home),
            _ => None,
        },
        components: components(name.trim_start_matches('~')),
        is_folder: name.ends_with('/'),
    };
    names.map(name).collect()
}

fn components(path: &str) -> Vec<&str> {
    path.split('/').filter(|component| !component.is_empty()).collect()
}

fn secret_in(touch: &Touch, names: &[Name], facts: &Facts) -> Option<&'static str> {
    let home = facts.home.to_lowercase();
    let home = components(&home);
    let by_name = |path: &String| {
        let path = path.to_lowercase();
        let path = components(&path);
        let name = names.iter().find(|name| name.covers(&path, &home, touch.recursive))?;
        Some(name.holds).filter(|holds| *holds != HARMLESS)
    };
    let holds_home = touch.recursive
        && below(&touch.path, &facts.home).is_some()
        && touch.path != facts.directory;
    by_name(&touch.path)
        .or_else(|| (touch.written != touch.path).then(|| by_name(&touch.written))?)
        .or(holds_home.then_some("keys and credentials"))
}

impl Name {
    fn covers(&self, path: &[&str], home: &[&str], is_recursive: bool) -> bool {
        let starts = match self.anchor {
            Some(Anchor::Root) => 0..1,
            Some(Anchor::Home) if path.starts_with(home) => home.len()..home.len() + 1,
            Some(Anchor::Home) => return false,
            None if self.is_folder => 0..path.len(),
            None => path.len().saturating_sub(self.components.len())..path.len(),
        };
        let is_harmless = self.holds == HARMLESS;
        starts.filter_map(|start| Some((start, path.get(start..)?))).any(|(start, rest)| {
            let is_long_enough = match rest.len().cmp(&self.components.len()) {
                std::cmp::Ordering::Equal => true,
                std::cmp::Ordering::Greater => self.is_folder,
                // A folder of the home that holds the secret, such as `~/.kube`.
                std::cmp::Ordering::Less => {
                    is_recursive && !is_harmless && !rest.is_empty() && path[..start] == *home
                }
            };
            let mut pairs = self.components.iter().zip(rest).enumerate();
            is_long_enough
                && pairs.all(|(index, (name, given))| {
                    fits(name, given) || !is_harmless && could_be(given, name, index > 0)
                })
        })
    }
}

/// Whether a glob, or a name with an unknown part, aims at `name`. Outside a secret's folder, one
/// that fits nearly any file does not.
fn could_be(given: &str, name: &str, is_in_its_folder: bool) -> bool {
    let Some(first_wildcard) = given.find(['*', '?', '[', UNKNOWN]) else { return false };
    let is_aimed = given.starts_with('.') || first_wildcard >= 3 || is_in_its_folder;
    if !is_aimed || name.starts_with('*') {
        return false;
    }
    let mut glob = String::new();
    let mut is_in_class = false;
    for character in given.chars() {
        match character {
            '[' => is_in_class = true,
            ']' if is_in_class => {
                is_in_class = false;
                glob.push('?');
            }
            _ if is_in_class => {}
            UNKNOWN => glob.push('*'),
            _ => glob.push(character),
        }
    }
    WildMatch::new(&glob).matches(name.trim_end_matches('*'))
}
