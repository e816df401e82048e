//! Paths into the configuration: `agents.defaults.model`, `bindings[0]`, `models["gpt-5.4"]`.

use creel_sdk::{Failure, Result};
use serde_json::{Value, json};

pub struct Path<'a> {
    text: &'a str,
    steps: Vec<&'a str>,
}

impl<'a> Path<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let malformed = || {
            Failure::invalid(format!("`{text}` is not a path. Write a.b, a[0].b or a[\"b.c\"]."))
        };
        let (mut steps, mut rest) = (Vec::new(), text);
        loop {
            let (step, after) = match rest.strip_prefix('[') {
                Some(inner) => inner.split_once(']').ok_or_else(malformed)?,
                None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
            };
            let step = Some(step.trim_matches(['"', '\''])).filter(|step| !step.is_empty());
            steps.push(step.ok_or_else(malformed)?);
            if after.is_empty() {
                return Ok(Self { text, steps });
            }
            rest = after.strip_prefix('.').unwrap_or(after);
        }
    }

    pub fn get<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.steps.iter().try_fold(root, |value, step| match value {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => value.get(step),
        })
    }

    /// The value inside objects that spell this path.
    pub fn wrap(&self, value: Value) -> Value {
        self.steps.iter().rev().fold(value, |inner, step| json!({ *step: inner }))
    }

    /// Puts a value at this path, making objects on the way. `null` removes what is there.
    pub fn set(&self, root: &mut Value, value: Value) -> Result<()> {
        if value.is_null() && self.get(root).is_none() {
            return Ok(());
        }
        let stuck = |step: &str| {
            let path = self.text;
            Failure::invalid(format!("`{path}` cannot be set: there is no place for `{step}`."))
        };
        let mut place = root;
        for (depth, step) in self.steps.iter().enumerate() {
            let removes = value.is_null() && depth + 1 == self.steps.len();
            place = match (place, step.parse::<usize>()) {
                (Value::Object(fields), _) if removes => {
                    fields.shift_remove(*step);
                    return Ok(());
                }
                (Value::Array(items), Ok(index)) if removes => {
                    items.remove(index);
                    return Ok(());
                }
                (Value::Object(fields), _) => fields.entry(*step).or_insert_with(|| json!({})),
                (Value::Array(items), Ok(index)) if index <= items.len() => {
                    items.resize(items.len().max(index + 1), json!({}));
                    &mut items[index]
                }
                _ => return Err(stuck(step)),
            };
        }
        *place = value;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(path: &str, value: Value) -> Result<Value> {
        let mut root = json!({ "a": { "list": [1, 2], "n": 1 } });
        Path::parse(path)?.set(&mut root, value).map(|()| root["a"].take())
    }

    #[test]
    fn brackets_hold_indexes_and_keys_with_dots() {
        assert_eq!(Path::parse(r#"a[0].b["c.d"].e"#).unwrap().steps, ["a", "0", "b", "c.d", "e"]);
        for malformed in ["", ".", "a.", "a..b", "a[", "a[]"] {
            assert!(Path::parse(malformed).is_err(), "{malformed}");
        }
    }

    #[test]
    fn setting_replaces_makes_and_appends() {
        assert_eq!(set("a", json!({ "b": 1 })).unwrap(), json!({ "b": 1 }));
        assert_eq!(set("a.x.y", json!(1)).unwrap()["x"], json!({ "y": 1 }));
        assert_eq!(set("a.list[2]", json!(3)).unwrap()["list"], json!([1, 2, 3]));
        assert!(set("a.list[3]", json!(3)).is_err());
        assert!(set("a.n.x", json!(3)).is_err());
    }

    #[test]
    fn null_removes_and_makes_nothing() {
        assert_eq!(set("a.n", Value::Null).unwrap(), json!({ "list": [1, 2] }));
        assert_eq!(set("a.list.0", Value::Null).unwrap()["list"], json!([2]));
        assert_eq!(set("a.x.y", Value::Null).unwrap().get("x"), None);
    }
}
