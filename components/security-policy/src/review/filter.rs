//! Removes from a result the items outside the caller's scope and the fields outside `keep`.

use super::json::{self, Child, children};
use crate::units::brief;

/// How far below the top of a result lists are looked for. Anything deeper is left out.
const LISTING_DEPTH: usize = 8;
/// How many names of removed fields the audit log is given.
const MAX_NAMES: usize = 64;

/// What says where a list goes on. Any other number or name beside a list may tell of what it hides.
const PAGING_FIELDS: [&str; 6] = ["cursor", "limit", "nextCursor", "nextOffset", "offset", "ts"];

/// A field that decides whether an item is listed.
pub struct Listing<'a> {
    pub field: &'a str,
    pub allowed: &'a [String],
}

impl Listing<'_> {
    /// Filters every list that is not itself inside an item. Counts what is left out.
    pub fn apply(&self, json: &str, hidden: &mut usize) -> String {
        let mut out = String::new();
        self.write(json, LISTING_DEPTH, &mut out, hidden);
        out
    }

    /// Whether the result is itself one item, outside the scope.
    pub fn excludes(&self, json: &str) -> bool {
        self.is_in_scope(json) == Some(false)
            && !children(json).any(|child| lists_objects(child.value))
    }

    fn write(&self, json: &str, depth: usize, out: &mut String, hidden: &mut usize) {
        let is_own = self.is_in_scope(json) == Some(true);
        rebuild(json, out, |child, out| {
            let is_container = child.value.starts_with(['[', '{']);
            let is_item = child.key.is_empty() && child.value.starts_with('{');
            if !is_container && !is_own && !self.tells_nothing(&child) {
                *hidden += 1;
            } else if !is_container || is_item && self.is_in_scope(child.value) == Some(true) {
                child.write(out);
            } else if is_item || depth == 0 || self.is_in_scope(child.value) == Some(false) {
                *hidden += 1;
            } else {
                child.begin(out);
                self.write(child.value, depth - 1, out, hidden);
            }
        });
    }

    /// `None` if the value lacks the field.
    fn is_in_scope(&self, item: &str) -> Option<bool> {
        Some(self.allows(&item[json::locate(item, self.field.split('.'))?]))
    }

    fn allows(&self, value: &str) -> bool {
        let name = json::text_of(value).unwrap_or(value.into());
        self.allowed.iter().any(|allowed| *allowed == name)
    }

    /// Whether a plain value outside the items can say nothing of those that are hidden.
    fn tells_nothing(&self, child: &Child) -> bool {
        matches!(child.value, "true" | "false" | "null")
            || self.allows(child.value)
            || !child.key.is_empty() && PAGING_FIELDS.contains(&&*child.name())
    }
}

/// Keeps the named fields of a result, and of the items that it lists.
pub fn keep(json: &str, fields: &[String], removed: &mut Vec<String>) -> String {
    let fields: Vec<_> = fields.iter().map(String::as_str).collect();
    let mut out = String::new();
    write_kept(json, &fields, json.starts_with('{'), &mut out, removed);
    out
}

/// Recurses only as deep as the longest dotted field, as a list within a list is removed.
fn write_kept(json: &str, fields: &[&str], top: bool, out: &mut String, removed: &mut Vec<String>) {
    rebuild(json, out, |child, out| {
        if child.key.is_empty() {
            if !child.value.starts_with('{') {
                return record(removed, "(an item without fields)");
            }
            child.begin(out);
            return write_kept(child.value, fields, false, out, removed);
        }
        let name = child.name();
        if fields.contains(&&*name) {
            return child.write(out);
        }
        let mut inner: Vec<_> =
            fields.iter().filter_map(|path| path.strip_prefix(&*name)?.strip_prefix('.')).collect();
        if inner.is_empty() && top && lists_objects(child.value) {
            inner = fields.to_vec();
        }
        if inner.is_empty() || !child.value.starts_with(['[', '{']) {
            return record(removed, &name);
        }
        child.begin(out);
        write_kept(child.value, &inner, false, out, removed);
    });
}

pub fn record(removed: &mut Vec<String>, name: &str) {
    let name = brief(name);
    if removed.len() < MAX_NAMES && !removed.iter().any(|known| known == name) {
        removed.push(name.into());
    }
}

fn lists_objects(json: &str) -> bool {
    json.strip_prefix('[').is_some_and(|items| items.trim_start().starts_with(['{', ']']))
}

/// Writes an array or an object, with whatever `each` writes for its children.
fn rebuild(json: &str, out: &mut String, mut each: impl FnMut(Child, &mut String)) {
    out.push_str(&json[..1]);
    children(json).for_each(|child| each(child, out));
    out.push_str(&json[json.len() - 1..]);
}
