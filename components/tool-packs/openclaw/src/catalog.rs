//! What is known of each gateway method. The files are searched in place, never parsed whole.

use std::cmp::Ordering;

use creel_sdk::Effect;
use serde_json::Value;

const METHODS: &str = include_str!("../../../../catalog/methods.tsv");
const PARAMS: &str = include_str!("../../../../catalog/params.tsv");

/// One line of `methods.tsv`.
#[derive(Clone, Copy)]
pub struct Method {
    pub name: &'static str,
    pub effect: Effect,
    pub description: &'static str,
    flags: &'static str,
}

impl Method {
    pub fn named(name: &str) -> Option<Self> {
        line_of(METHODS, name).and_then(Self::parse)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        METHODS.lines().filter_map(Self::parse)
    }

    fn parse(line: &'static str) -> Option<Self> {
        let mut fields = line.splitn(4, '\t');
        let name = fields.next()?;
        let effect = match fields.next()? {
            "read" => Effect::Read,
            "write" => Effect::Write,
            _ => Effect::Destructive,
        };
        Some(Self { name, effect, flags: fields.next()?, description: fields.next()? })
    }

    pub fn has_flag(self, flag: &str) -> bool {
        self.flags.split(',').any(|own| own == flag)
    }

    /// The scope that it needs, unless the method has been removed.
    pub fn scope(self) -> Option<&'static str> {
        line_of(PARAMS, self.name)?.split('\t').nth(1)
    }

    /// The schema of its params, where upstream publishes one.
    pub fn schema(self) -> Option<Value> {
        serde_json::from_str(self.schema_text()?).ok()
    }

    /// Whether the gateway refuses a param that it does not know, rather than ignoring it.
    pub fn checks_params(self) -> bool {
        let closed = |shape: &Value| shape["additionalProperties"] == false;
        self.schema().is_some_and(|schema| shapes(&schema).iter().all(closed))
    }

    /// Whether a request should carry an `idempotencyKey`.
    pub fn takes_key(self) -> bool {
        let required = |schema: Value| requires(&schema, "idempotencyKey");
        self.has_flag("keyed")
            || self.schema_text().is_some_and(|text| text.contains("idempotencyKey"))
                && self.schema().is_some_and(required)
    }

    fn schema_text(self) -> Option<&'static str> {
        line_of(PARAMS, self.name)?.splitn(3, '\t').nth(2)
    }
}

/// The objects that a schema accepts: itself, or each of its alternatives.
pub fn shapes(schema: &Value) -> &[Value] {
    let choices = schema.get("anyOf").or(schema.get("oneOf")).and_then(Value::as_array);
    match choices {
        Some(choices) if schema.get("properties").is_none() => choices,
        _ => std::slice::from_ref(schema),
    }
}

/// The params of all of a schema's shapes. A name may come more than once.
pub fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    shapes(schema).iter().filter_map(|shape| shape["properties"].as_object()).flatten()
}

/// Whether every shape of a schema needs this param.
pub fn requires(schema: &Value, name: &str) -> bool {
    let lists = |names: &Vec<Value>| names.iter().any(|listed| listed == name);
    shapes(schema).iter().all(|shape| shape["required"].as_array().is_some_and(lists))
}

/// A binary search of sorted lines by their first field. Comments sort before every method.
fn line_of(mut lines: &'static str, key: &str) -> Option<&'static str> {
    while !lines.is_empty() {
        let middle = lines.floor_char_boundary(lines.len() / 2);
        let start = lines[..middle].rfind('\n').map_or(0, |newline| newline + 1);
        let (line, after) = lines[start..].split_once('\n')?;
        match line.split('\t').next()?.cmp(key) {
            Ordering::Less => lines = after,
            Ordering::Equal => return Some(line),
            Ordering::Greater => lines = &lines[..start],
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_both_files_can_be_found() {
        for file in [METHODS, PARAMS] {
            for line in file.lines().filter(|line| !line.starts_with('#')) {
                let name = line.split('\t').next().unwrap();
                assert_eq!(line_of(file, name), Some(line));
                assert!(Method::named(name).is_some(), "{name}");
            }
        }
    }

    #[test]
    fn a_name_that_is_not_listed_finds_nothing() {
        for name in ["", "#", "cron", "cron.", "zzz", "é", "cron.add\tdestructive"] {
            assert!(Method::named(name).is_none(), "{name}");
        }
    }

    #[test]
    fn a_key_goes_only_to_methods_that_want_one() {
        let takes_key = |name| Method::named(name).unwrap().takes_key();
        assert!(takes_key("chat.send") && takes_key("sessions.send") && takes_key("node.invoke"));
        assert!(!takes_key("cron.add") && !takes_key("sessions.create"));
    }
}
