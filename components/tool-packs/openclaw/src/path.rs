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

    /// As `config.schema.lookup` takes it, which cannot quote a key.
    pub fn for_lookup(&self) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let steps =
            self.steps.iter().map(|step| if step.chars().all(is_plain) { *step } else { "*" });
        steps.collect::<Vec<_>>().join(".")
    }

    /// Whether the path leads into an array, which a merge can only replace.
    pub fn enters_array(&self, root: &Value) -> bool {
        let mut parents = (0..self.steps.len()).map(|depth| self.first(depth));
        parents.any(|parent| parent.get(root).is_some_and(Value::is_array))
    }

    fn first(&self, steps: usize) -> Self {
        Self { text: self.text, steps: self.steps[..steps].to_vec() }
    }

    /// The value at this path, with what marks it as a secret to the policy: the keys above it,
    /// and its neighbours if it is a word after `--token` or the `value` beside a name.
    pub fn excerpt(&self, root: &Value) -> Option<Value> {
        let value = self.get(root)?;
        let parent = self.first(self.steps.len() - 1);
        let around = parent.get(root)?;
        let needs_neighbours = around.is_array() || self.steps.last() == Some(&"value");
        Some(match value {
            Value::Object(_) | Value::Array(_) => self.wrap(value.clone()),
            _ if needs_neighbours => parent.wrap(around.clone()),
            _ => self.wrap(value.clone()),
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
    fn an_excerpt_keeps_what_marks_a_secret() {
        let root =
            json!({ "n": 1, "args": ["--token", "t"], "env": { "name": "KEY", "value": "v" } });
        let excerpt = |path| Path::parse(path).unwrap().excerpt(&root);
        assert_eq!(excerpt("env.name"), Some(json!({ "env": { "name": "KEY" } })));
        assert_eq!(excerpt("env.value"), Some(json!({ "env": root["env"] })));
        assert_eq!(excerpt("args[1]"), Some(json!({ "args": root["args"] })));
        assert_eq!(excerpt("args[2]"), None);
    }

    #[test]
    fn a_number_enters_an_array_only_if_one_is_there() {
        let root = json!({ "list": [{}], "groups": { "0": {} } });
        let enters = |path| Path::parse(path).unwrap().enters_array(&root);
        assert_eq!(["list.0.a", "list", "groups.0.a"].map(enters), [true, false, false]);
    }

    #[test]
    fn null_removes_and_makes_nothing() {
        assert_eq!(set("a.n", Value::Null).unwrap(), json!({ "list": [1, 2] }));
        assert_eq!(set("a.list.0", Value::Null).unwrap()["list"], json!([2]));
        assert_eq!(set("a.x.y", Value::Null).unwrap().get("x"), None);
    }
}
