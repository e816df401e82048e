//! What directories and databases share: the component names one, and the operator says where it is.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::capability::{Capability, Form, Site, Summary};
use super::{Use, own_files};
use crate::contract::ConfigError;
use crate::contract::component::Store;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place<At> {
    pub name: String,
    pub at: At,
    pub writable: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Stores<At> {
    pub asked: Vec<Store>,
    pub granted: Vec<Place<At>>,
}

impl<At> Default for Stores<At> {
    fn default() -> Self {
        Self { asked: Vec::new(), granted: Vec::new() }
    }
}

impl<At> Stores<At> {
    /// `locate` gives an entry's place, and whether it is writable.
    pub fn resolve<Entry>(
        key: &str,
        entries: &BTreeMap<String, Entry>,
        locate: impl Fn(&Entry) -> Result<(At, bool), String>,
    ) -> Result<Self, ConfigError> {
        let resolve = |(name, entry): (&String, &Entry)| {
            let located = match text::is_name(name, 64, false) {
                true => locate(entry),
                false => Err("a name is up to 64 letters, digits, `_` and `-`".into()),
            };
            let mistake = |message| ConfigError { key: format!("{key}.{name}"), message };
            located
                .map(|(at, writable)| Place { name: name.clone(), at, writable })
                .map_err(mistake)
        };
        Ok(Self {
            asked: Vec::new(),
            granted: entries.iter().map(resolve).collect::<Result<_, _>>()?,
        })
    }

    /// `None` is any of them.
    pub fn use_of<'a, C: Capability>(&self, name: Option<&'a str>, writing: bool) -> Use<'a> {
        let fits = |its_name: &str, writable| {
            name.is_none_or(|name| name == its_name || its_name == "*") && (writable || !writing)
        };
        let asked = self.asked.iter().any(|store| fits(&store.name, store.writable));
        let granted = self.granted.iter().any(|place| fits(&place.name, place.writable));
        let mut wanted = Use::of::<C>(name, asked, granted);
        wanted.writing = writing;
        wanted
    }
}

pub(super) fn describe<'a>(store: &'a Store, noun: &str) -> Summary<'a> {
    let access = if store.writable { "read and change" } else { "read" };
    let (words, form) = match &*store.name {
        "*" => (format!("{access} all that you list for it in creel.toml"), Form::AnyStores),
        name => (format!("{access} a {noun} that you choose, as `{name}`"), Form::Store(store)),
    };
    Summary { words, form, sends_out: false }
}

pub(super) fn as_written(Site { config, home, .. }: &Site, path: &str) -> PathBuf {
    path.strip_prefix("data:").map_or_else(|| config.resolve(path), |name| home.data.join(name))
}

/// Absolute, with no symbolic link in it.
pub(super) fn locate(site: &Site, path: &str, writable: bool) -> Result<PathBuf, String> {
    let path = as_written(site, path);
    // What is writable is created when it is first used.
    let real = if writable { own_files::real(&path) } else { path.canonicalize() };
    real.map_err(|error| {
        format!(
            "cannot use {}: {error}. Correct the path, which is relative to creel.toml",
            path.display()
        )
    })
}
