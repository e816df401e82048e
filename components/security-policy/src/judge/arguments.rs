//! A call's arguments, parsed only if a rule looks at them.

use creel_sdk::Code;
use creel_sdk::catalog::Declaration;
use creel_sdk::policy::Decision;
use serde_json::{Map, Value};

use super::{Denial, Judged};

pub struct Arguments<'a> {
    text: &'a str,
    parsed: Option<Value>,
    rules: Vec<String>,
    notes: Vec<String>,
}

impl<'a> Arguments<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, parsed: None, rules: Vec::new(), notes: Vec::new() }
    }

    /// The argument at a dotted path. `null` counts as absent.
    pub fn get(&mut self, rule: &str, path: &str) -> Judged<Option<&Value>> {
        let mut value = &*self.root(rule)?;
        for name in path.split('.') {
            value = match value {
                Value::Object(members) => members.get(name).unwrap_or(&Value::Null),
                Value::Null => break,
                _ => return Err(invalid(rule, path, "a member of an object")),
            };
        }
        Ok(Some(value).filter(|value| !value.is_null()))
    }

    /// Replaces the argument at a dotted path, and tells the model so.
    pub fn set(&mut self, rule: &str, path: &str, new: Value, note: String) -> Judged {
        let mut value = self.root(rule)?;
        for name in path.split('.') {
            if value.is_null() {
                *value = Map::new().into();
            }
            let members = value.as_object_mut();
            let members = members.ok_or_else(|| invalid(rule, path, "a member of an object"))?;
            value = members.entry(name).or_insert(Value::Null);
        }
        *value = new;
        if !self.rules.iter().any(|known| known == rule) {
            self.rules.push(rule.into());
        }
        self.notes.push(note);
        Ok(())
    }

    pub fn into_decision(self) -> Decision {
        match self.parsed {
            Some(value) if !self.notes.is_empty() => {
                Decision::rewrite(self.rules.join(", "), value.to_string(), self.notes.join(" "))
            }
            _ => Decision::allow(),
        }
    }

    fn root(&mut self, rule: &str) -> Judged<&mut Value> {
        let value = match self.parsed.take() {
            Some(value) => value,
            None => serde_json::from_str(self.text).map_err(|error| {
                let message = format!("The policy cannot read the arguments: {error}.");
                Denial::new(rule, Code::ParamInvalid, message)
            })?,
        };
        Ok(self.parsed.insert(value))
    }
}

/// An argument that a rule names, as one tool or method takes it.
pub struct Spelt<'a> {
    pub rule: &'a str,
    pub paths: &'a [String],
    /// Where it may be added.
    pub declarations: &'a [Declaration],
}

impl<'a> Spelt<'a> {
    /// Each path under which it is given, with its value.
    pub fn given(&self, arguments: &mut Arguments) -> Judged<Vec<(&'a str, Value)>> {
        let mut given = Vec::new();
        for path in self.paths {
            given.extend(arguments.get(self.rule, path)?.map(|value| (&**path, value.clone())));
        }
        Ok(given)
    }

    /// The first place at which these arguments can take it.
    pub fn vacancy(&self, arguments: &mut Arguments) -> Option<&'a Declaration> {
        self.declarations.iter().find(|declaration| {
            let needs: Map<_, _> = serde_json::from_str(&declaration.needs).unwrap_or_default();
            let mut is_begun = needs.is_empty();
            // A gateway infers a kind that is left out, and reads one in any case.
            let fits = needs.iter().all(|(path, needed)| {
                let found = arguments.get(self.rule, path).ok().flatten();
                is_begun |= found.is_some();
                match (found, needed) {
                    (None, needed) => !needed.is_null(),
                    (Some(Value::String(found)), Value::String(needed)) => {
                        found.trim().eq_ignore_ascii_case(needed)
                    }
                    (Some(found), needed) => needed.is_null() || found == needed,
                }
            });
            fits && is_begun
        })
    }
}

/// A value that a rule cannot judge is refused, since the tool might make sense of it.
pub fn invalid(rule: &str, path: &str, expected: &str) -> Denial {
    Denial::new(rule, Code::ParamInvalid, format!("`{path}` must be {expected}."))
}
