//! The shape of JSON that holds too many values to be read whole.

use std::cell::Cell;
use std::fmt;

use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

const MAX_MEMBERS: usize = 1024;

/// A tool's own shape is shallower. Whatever lies deeper is its data.
const MAX_DEPTH: usize = 4;

/// The first members of each object, with every list empty.
pub fn outline(json: &str) -> serde_json::Result<Value> {
    Outline { members_left: &Cell::new(MAX_MEMBERS), depth: 0 }.read(json)
}

#[derive(Clone, Copy)]
struct Outline<'a> {
    members_left: &'a Cell<usize>,
    depth: usize,
}

impl Outline<'_> {
    fn read(self, json: &str) -> serde_json::Result<Value> {
        match json.trim_start().chars().next() {
            Some('[') => Ok(Value::Array(Vec::new())),
            Some('{') => serde_json::Deserializer::from_str(json).deserialize_map(self),
            _ => serde_json::from_str(json),
        }
    }
}

impl<'de> Visitor<'de> for Outline<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        // No object takes all that is left, so that a crowded one leaves room for its siblings.
        let mut kept = Vec::new();
        while let Some(member) = access.next_entry::<String, &RawValue>()? {
            if self.depth < MAX_DEPTH && kept.len() < self.members_left.get() / 2 {
                kept.push(member);
            }
        }
        self.members_left.set(self.members_left.get() - kept.len());
        let inner = Self { depth: self.depth + 1, ..self };
        let members = kept.into_iter().map(|(name, value)| Ok((name, inner.read(value.get())?)));
        members
            .collect::<serde_json::Result<Map<_, _>>>()
            .map(Value::Object)
            .map_err(A::Error::custom)
    }
}
