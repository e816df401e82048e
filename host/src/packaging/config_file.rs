//! Edits to `creel.toml` that keep its comments and its layout.

use std::ops::{Deref, DerefMut};
use std::str::FromStr;

use toml_edit::{InlineTable, Item, Table, Value};

use super::{PackagingError, Result};
use crate::config::{self, Config, Home, LastRead};
use crate::files::{self, PrivateDir};
use crate::toml_text::{Document, insert};

const ORIGIN: &str = "origin";

/// `KEY=VALUE` on the command line.
#[derive(Clone)]
pub struct Assignment {
    pub key: String,
    pub value: String,
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
        Ok(Self { key: key.trim().into(), value: value.trim().into() })
    }
}

impl Assignment {
    /// Each value is TOML if it reads as such, and else a string.
    pub fn table(all: &[Self]) -> toml::Table {
        let value = |text: &str| text.parse().unwrap_or_else(|_| toml::Value::from(text));
        all.iter().map(|one| (one.key.clone(), value(&one.value))).collect()
    }
}

/// A valid configuration's text, and the changes to it so far.
pub struct ConfigFile<'a> {
    pub original: &'a Config,
    document: Document,
}

impl Deref for ConfigFile<'_> {
    type Target = Document;

    fn deref(&self) -> &Document {
        &self.document
    }
}

impl DerefMut for ConfigFile<'_> {
    fn deref_mut(&mut self) -> &mut Document {
        &mut self.document
    }
}

impl<'a> ConfigFile<'a> {
    pub fn open(original: &'a Config) -> Self {
        Self { original, document: Document::parse(&original.text).expect("it was loaded as TOML") }
    }

    pub fn set_all(&mut self, path: &[&str], members: &toml::Table) {
        for (key, value) in members {
            let value: Value = value.to_string().parse().expect("it was printed as TOML");
            self.set(&[path, &[key]].concat(), value);
        }
    }

    /// An origin that has a credential is listed as a table.
    fn lists(&self, path: &[&str], item: &str) -> bool {
        let list = self.get(path).cloned().and_then(|list| list.into_value().ok());
        list.as_ref().and_then(Value::as_array).into_iter().flatten().any(|listed| {
            let origin = listed.as_inline_table().and_then(|table| table.get(ORIGIN));
            origin.unwrap_or(listed).as_str() == Some(item)
        })
    }

    /// Adds an item to a list, unless it is there.
    pub fn push(&mut self, path: &[&str], item: &str) {
        if self.lists(path, item) {
            return;
        }
        if let Some(Item::ArrayOfTables(tables)) = self.get_mut(path) {
            return tables.push(Table::from_iter([(ORIGIN, item)]));
        }
        let mut items = self.get(path).and_then(Item::as_array).cloned().unwrap_or_default();
        items.push(item);
        self.set(path, items);
    }

    /// Adds members to one of a list of origins, which becomes a table if it was a string.
    pub fn extend_origin<'k>(
        &mut self,
        path: &[&str],
        index: usize,
        members: impl Iterator<Item = (&'k str, Value)>,
    ) {
        let Some(entry) = self.get_mut(path).and_then(|list| list.get_mut(index)) else { return };
        if let Some(origin) = entry.as_value().filter(|it| it.is_str()) {
            let mut table = Value::from(InlineTable::from_iter([(
                ORIGIN,
                origin.as_str().unwrap_or_default(),
            )]));
            *table.decor_mut() = origin.decor().clone();
            *entry = table.into();
        }
        members.for_each(|(key, value)| insert(entry, key, value));
    }

    pub fn pull(&mut self, path: &[&str], item: &str) {
        if self.lists(path, item) {
            let mut items = self.get(path).and_then(Item::as_array).cloned().unwrap_or_default();
            items.retain(|listed| listed.as_str() != Some(item));
            self.set(path, items);
        }
    }

    /// What the file would mean with these changes.
    pub fn edited(&self) -> Result<Config> {
        let mut text = self.text();
        // An empty file is taken for one that is half saved.
        if text.trim().is_empty() {
            text = "# Creel's defaults apply to whatever this file does not name.\n".into();
        }
        Config::parse(&self.original.path, text)
            .map_err(|error| PackagingError::Rejected(error.to_string()))
    }

    /// Replaces the file whole, unless someone else has changed it since it was read.
    pub fn save(&self, home: &Home) -> Result<()> {
        let (path, edited) = (&self.original.path, self.edited()?);
        let _lock = PrivateDir::create(&home.config)?.lock()?;
        if config::read_text(path)?.unwrap_or_default() != self.original.text {
            return Err(PackagingError::Raced(path.clone()));
        }
        files::replace(path, edited.text.as_bytes())?;
        LastRead::save(home, &edited.text);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str, change: impl Fn(&mut ConfigFile)) -> String {
        let config = Config::parse("creel.toml".as_ref(), text.into()).unwrap();
        let mut file = ConfigFile::open(&config);
        change(&mut file);
        file.edited().unwrap().text
    }

    fn add(file: &mut ConfigFile) {
        file.section(&["components", "a"]);
        file.set(&["components", "a", "source"], "a.wasm");
        file.push(&["components", "a", "grant", "gateway"], "health");
    }

    #[test]
    fn a_new_entry_goes_below_all_that_is_there() {
        let entry = "[components.a]\nsource = \"a.wasm\"\ngrant = { gateway = [\"health\"] }\n";
        assert_eq!(edit("", add), entry);
        assert_eq!(edit("# Mine.", add), format!("# Mine.\n\n{entry}"));
        assert_eq!(edit("# Mine.\r\n", add), format!("# Mine.\n\n{entry}").replace('\n', "\r\n"));
    }

    #[test]
    fn every_way_to_write_an_entry_can_be_changed_and_removed() {
        for text in [
            "components = { b = { source = 'b' } } # Mine.",
            "components.a.source = 'old'\ncomponents.b.source = 'b' # Mine.",
            "[components]\na = { source = 'old', grant = { counters = true } }\nb.source = 'b' # Mine.",
            "# Mine.\n[components.a]\nsource = 'old'\n[components.a.grant]\n[components.b]",
            "[components.b]\n# Mine.\n[components.a]\nsource = 'old'",
        ] {
            let added = edit(text, add);
            let entry = &Config::parse("c".as_ref(), added.clone()).unwrap().components["a"];
            assert_eq!(entry.source.as_deref(), Some("a.wasm"), "{added}");
            assert_eq!(entry.grant.gateway, ["health"], "{added}");

            let removed = edit(&added, |file| file.remove(&["components", "a"]));
            let left = &Config::parse("c".as_ref(), removed.clone()).unwrap().components;
            assert!(!left.contains_key("a") && left.contains_key("b"), "{removed}");
            assert_eq!(removed.matches("# Mine.").count(), 1, "{removed}");
        }
    }

    #[test]
    fn a_changed_value_keeps_the_comments_around_it() {
        let changed = edit("[components.a]\n# Above.\nsource = 'old' # Beside.\n", add);
        assert!(changed.contains("# Above.\nsource = \"a.wasm\" # Beside.\n"), "{changed}");
    }

    #[test]
    fn an_origin_with_a_credential_is_neither_repeated_nor_lost() {
        for grant in [
            "[components.a.grant]\nhttp = [{ origin = 'https://a.test', value-env = 'KEY' }]",
            "[[components.a.grant.http]]\norigin = 'https://a.test'\nvalue-env = 'KEY'",
        ] {
            let added = edit(&format!("{grant}\n[components.b]"), |file| {
                for origin in ["https://a.test", "https://b.test"] {
                    file.push(&["components", "a", "grant", "http"], origin);
                }
            });
            let config = Config::parse("c".as_ref(), added).unwrap();
            let origins = config.components["a"].grant.http.iter();
            let origins: Vec<_> = origins.map(|it| (&*it.origin, it.value_env.is_some())).collect();
            assert_eq!(origins, [("https://a.test", true), ("https://b.test", false)]);
        }
    }
}
