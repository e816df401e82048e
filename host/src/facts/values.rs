//! Reaches into a call's arguments.

use serde_json::Value;

/// What stands at a dotted path, which leads through each item of a list on its way.
pub fn values_at<'a>(value: &'a Value, path: &str) -> Vec<&'a Value> {
    match (value, path.split_once('.').unwrap_or((path, ""))) {
        (Value::Null, _) => Vec::new(),
        (_, ("", _)) => vec![value],
        (Value::Array(items), _) => items.iter().flat_map(|item| values_at(item, path)).collect(),
        // OpenClaw's tools take a name with spaces around it.
        (_, (name, rest)) => {
            let members = value.as_object().into_iter().flatten();
            members
                .filter(|(key, _)| key.trim() == name)
                .flat_map(|(_, it)| values_at(it, rest))
                .collect()
        }
    }
}

/// Each string and number at a path, however deep.
pub fn texts_at(value: &Value, path: &str) -> Vec<String> {
    let (mut waiting, mut texts) = (values_at(value, path), Vec::new());
    waiting.reverse();
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) if !text.trim().is_empty() => texts.push(text.clone()),
            Value::Number(number) => texts.push(number.to_string()),
            Value::Array(items) => waiting.extend(items.iter().rev()),
            Value::Object(members) => waiting.extend(members.values().rev()),
            _ => {}
        }
    }
    texts
}
