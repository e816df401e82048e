//! Patterns of paths, such as `~/finance/**`.

use std::fmt;

use creel_sdk::facts::{Touch, UNKNOWN};
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::host::Host;

const ANY_DEPTH: &str = "**";

/// `*` stands for any part of a name, and `**` for any folders. A pattern also covers what is below
/// what it matches, and one that is not absolute matches at any depth.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern(String);

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty()
            || text.contains(['$', '{', '['])
            || names(&text).any(|it| it == "..")
        {
            return Err(format!(
                "`{text}` is no pattern of paths. Write it with `~`, `*` and `**` alone, as in `~/finance/**`"
            ));
        }
        Ok(Self(text))
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|name| !["", "."].contains(name))
}

/// Some file systems ignore case.
pub fn is_within(path: &str, outer: &str) -> bool {
    let mut own = names(path);
    names(outer).all(|name| own.next().is_some_and(|it| it.eq_ignore_ascii_case(name)))
}

/// A pattern in which `~` and the links have been resolved.
pub struct Resolved {
    /// The part before any wildcard. Empty if the pattern is not absolute.
    start: String,
    names: Vec<Option<WildMatch>>,
}

impl PathPattern {
    pub fn of(text: &str) -> Self {
        Self(text.into())
    }

    pub fn resolve(&self, host: &dyn Host) -> Resolved {
        let text = &*self.0;
        let is_absolute = text.starts_with(['/', '~']) || text.get(1..2) == Some(":");
        let (start, rest) = match text.find(['*', '?']) {
            _ if !is_absolute => (String::new(), format!("{ANY_DEPTH}/{text}")),
            Some(at) => {
                let (start, rest) =
                    text.split_at(text[..at].rfind(['/', '\\']).map_or(0, |it| it + 1));
                (host.resolve(start), rest.into())
            }
            None => (host.resolve(text), String::new()),
        };
        let name =
            |name: &str| (name != ANY_DEPTH).then(|| WildMatch::new(&name.to_ascii_lowercase()));
        Resolved { names: names(&start).chain(names(&rest)).map(name).collect(), start }
    }
}

impl Resolved {
    pub fn covers(&self, path: &str) -> bool {
        // Which of the pattern's first names can stand for the path so far.
        let mut reached = vec![false; self.names.len() + 1];
        reached[0] = true;
        let path = path.to_ascii_lowercase();
        for name in names(&path).map(Some).chain([None]) {
            for (at, wanted) in self.names.iter().enumerate() {
                reached[at + 1] |= reached[at] && wanted.is_none();
            }
            let Some(name) = name.filter(|_| !reached[self.names.len()]) else { break };
            for (at, wanted) in self.names.iter().enumerate().rev() {
                reached[at + 1] |=
                    reached[at] && wanted.as_ref().is_some_and(|it| it.matches(name));
                reached[at] &= wanted.is_none();
            }
        }
        reached[self.names.len()]
    }

    /// Whether it is touched under either of its names, or along with a folder above it.
    pub fn is_touched_by(&self, touch: &Touch) -> bool {
        self.covers(&touch.path)
            || self.covers(&touch.written)
            || touch.recursive && !self.start.is_empty() && is_within(&self.start, &touch.path)
    }

    /// Whether it could be, once the rest of the path is known.
    pub fn may_be_touched_by(&self, touch: &Touch) -> bool {
        let known = touch.path.split(UNKNOWN).next().unwrap_or_default();
        let folder = &known[..known.rfind('/').unwrap_or_default()];
        touch.is_partial && (is_within(&self.start, folder) || is_within(folder, &self.start))
    }
}
