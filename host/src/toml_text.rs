//! Edits to a TOML file that keep its comments, its layout and its line endings.

use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{DocumentMut, InlineTable, Item, Key, Table, TomlError, Value};

pub struct Document {
    document: DocumentMut,
    has_crlf: bool,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, TomlError> {
        Ok(Self { document: text.parse()?, has_crlf: text.contains("\r\n") })
    }

    pub fn text(&self) -> String {
        let text = self.document.to_string();
        if self.has_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
    }

    pub fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// The library's `get_mut` would make whatever is missing.
    pub fn get_mut(&mut self, path: &[&str]) -> Option<&mut Item> {
        self.get(path)?;
        path.iter().try_fold(self.document.as_item_mut(), |item, key| item.get_mut(key))
    }

    /// Makes a table with a header of its own at the end of the file, unless it exists.
    pub fn section(&mut self, path: &[&str]) {
        if self.get(path).is_some() {
            return;
        }
        // As text, so that the comments that end the file stay above it. This is not TOML if a
        // parent is an inline table, and then `set` makes an inline one too.
        let text = self.document.to_string();
        let gap = if text.is_empty() { "" } else { "\n\n" };
        let header = Vec::from_iter(path.iter().map(|key| Key::new(*key).to_string())).join(".");
        let longer = format!("{}{gap}[{header}]\n", text.trim_end_matches(['\r', '\n']));
        if let Ok(document) = longer.parse() {
            self.document = document;
        }
    }

    /// Sets a value, and keeps any comment beside the old one.
    pub fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        let mut value = value.into();
        let Some((key, parents)) = path.split_last() else { return };
        let mut table = self.document.as_item_mut();
        for parent in parents {
            if !table.get(parent).is_some_and(Item::is_table_like) {
                insert(table, parent, InlineTable::new().into());
            }
            table = &mut table[parent];
        }
        match table.get(key).and_then(Item::as_value) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                table[key] = value.into();
            }
            None => insert(table, key, value),
        }
    }

    /// The comments above a table's header are kept, as they may be about more than that table.
    pub fn remove(&mut self, path: &[&str]) {
        let Some((key, parents)) = path.split_last() else { return };
        let parent = self.get_mut(parents).and_then(Item::as_table_like_mut);
        let removed = parent.and_then(|table| table.remove(key));
        let Some(Item::Table(table)) = removed else { return };
        let above = prefix(&table).trim_end();
        if above.is_empty() {
            return;
        }
        let mut next = NextTable { after: table.position(), found: None, comment: None };
        next.visit_document_mut(&mut self.document);
        if next.found.is_some() {
            next.comment = Some(above);
            next.visit_document_mut(&mut self.document);
        } else {
            let trailing = self.document.trailing().as_str().unwrap_or_default();
            self.document.set_trailing(format!("{above}\n{trailing}"));
        }
    }
}

/// Adds a member. An inline table is spaced anew, as its last member held the closing space.
pub fn insert(table: &mut Item, key: &str, value: Value) {
    table[key] = value.into();
    if let Some(inline) = table.as_inline_table_mut().filter(|it| !it.to_string().contains('\n')) {
        inline.fmt();
    }
}

fn prefix(table: &Table) -> &str {
    table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}

/// Finds the first header after a position and, on a second visit, puts a comment above it.
struct NextTable<'a> {
    after: Option<isize>,
    found: Option<isize>,
    comment: Option<&'a str>,
}

impl VisitMut for NextTable<'_> {
    fn visit_table_mut(&mut self, table: &mut Table) {
        let position = table.position().filter(|_| !table.is_implicit() && !table.is_dotted());
        match self.comment {
            Some(comment) if position == self.found => {
                let joined = format!("{comment}\n{}", prefix(table));
                table.decor_mut().set_prefix(joined);
            }
            None if position > self.after && self.found.is_none_or(|at| position < Some(at)) => {
                self.found = position;
            }
            _ => {}
        }
        visit_mut::visit_table_mut(self, table);
    }
}
