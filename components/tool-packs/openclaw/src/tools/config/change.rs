//! How two versions of the configuration differ.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What the gateway shows in place of a secret, and takes back as "leave it as it is".
const HIDDEN: &str = "__OPENCLAW_REDACTED__";

/// The gateway stamps this part at each write.
const STAMP: &str = "meta";

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub before: Value,
    pub after: Value,
    /// The paths of the secrets that it replaced or removed, whose old values nobody has seen.
    pub lost: Vec<String>,
}

impl Change {
    /// Takes two answers of `config.get`, and the text that was sent between them.
    pub fn between(mut before: Value, mut after: Value, sent: &str) -> Option<Self> {
        let [before, after] =
            [&mut before, &mut after].map(|it| it.get_mut("resolved").map(Value::take));
        let (before, after) = (before.filter(Value::is_object)?, after.filter(Value::is_object)?);
        // JSON5 is not read here, so any secret that it names may be new.
        let parsed: Option<Value> = sent.parse().ok();
        let mut lost = hidden(&before);
        lost.retain(|path| {
            let is_replaced = match &parsed {
                Some(sent) => at(sent, path).is_some_and(|it| it != HIDDEN),
                None => path.last().is_some_and(|name| sent.contains(name)),
            };
            is_replaced || at(&after, path).is_none_or(|it| it != HIDDEN)
        });
        let lost = lost.iter().map(|path| spell(path)).collect();
        Some(Self { before, after, lost })
    }

    pub fn paths(&self) -> Vec<Vec<String>> {
        differences(&self.before, &self.after)
    }

    /// The values keep the keys above them, by which the policy knows a secret.
    pub fn describe(&self) -> Value {
        let paths = self.paths();
        let part = |config: &Value| {
            let mut part = json!({});
            for (path, value) in paths.iter().filter_map(|path| Some((path, at(config, path)?))) {
                *path.iter().fold(&mut part, |parent, name| &mut parent[name]) = value.clone();
            }
            part
        };
        let changed =
            BTreeSet::from_iter(paths.iter().map(|path| spell(path)).chain(self.lost.clone()));
        json!({ "changed": changed, "before": part(&self.before), "after": part(&self.after) })
    }
}

pub fn at<'a>(value: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, step| {
        value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))
    })
}

pub fn spell(path: &[String]) -> String {
    let step = |name: &String| {
        if name.contains('.') { format!("[\"{name}\"]") } else { format!(".{name}") }
    };
    path.iter().map(step).collect::<String>().trim_start_matches('.').into()
}

/// A list counts as one value, as does a `value` with the name beside it.
pub fn differences(one: &Value, other: &Value) -> Vec<Vec<String>> {
    fn below(one: &Value, other: &Value, path: Vec<String>) -> Vec<Vec<String>> {
        let is_table = |it: &Value| it.is_object() && it.get("value").is_none();
        if one == other || path == [STAMP] {
            return Vec::new();
        }
        if !is_table(one) || !is_table(other) {
            return vec![path];
        }
        let names = [one, other].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
        let inner = |name: &String| {
            below(&one[name], &other[name], [&path[..], std::slice::from_ref(name)].concat())
        };
        BTreeSet::from_iter(names).into_iter().flat_map(inner).collect()
    }
    below(one, other, Vec::new())
}

/// The path of each string in a value, with the string.
pub fn texts<'a>(value: &'a Value, path: &[String]) -> Vec<(Vec<String>, &'a str)> {
    let inner = |name: String, value| texts(value, &[path, &[name]].concat());
    match value {
        Value::String(text) => vec![(path.into(), text)],
        Value::Object(members) => {
            members.iter().flat_map(|(name, it)| inner(name.clone(), it)).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, it)| inner(at.to_string(), it)).collect()
        }
        _ => Vec::new(),
    }
}

fn hidden(value: &Value) -> Vec<Vec<String>> {
    texts(value, &[])
        .into_iter()
        .filter(|(_, text)| *text == HIDDEN)
        .map(|(path, _)| path)
        .collect()
}
