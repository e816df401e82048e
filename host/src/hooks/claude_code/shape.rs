//! Lays a revised result into the shape of the original.

use serde_json::{Value, json};

const WITHHELD: &str = "[withheld]";

/// A policy cannot read a picture, and a cut would ruin it. Only its type is left.
pub fn without_image(block: &Value) -> Value {
    if block["type"] == "image" { json!({ "type": "image" }) } else { block.clone() }
}

/// Claude Code ignores a replacement that lacks the tool's shape, and shows the original. So what
/// the policy left is laid into that shape, and what it took out is blanked.
pub fn in_shape_of(original: &Value, revised: &Value) -> Value {
    match (original, revised) {
        (Value::Object(members), _) => {
            if *revised == without_image(original) {
                return original.clone();
            }
            let member = |(name, value): (&String, &Value)| {
                let is_tag = name == "type" && revised[name].is_null() && is_word(value);
                let value = if is_tag { value.clone() } else { in_shape_of(value, &revised[name]) };
                (name.clone(), value)
            };
            Value::Object(members.iter().map(member).collect())
        }
        (Value::Array(items), Value::Array(kept)) => {
            items.iter().zip(kept).map(|(item, kept)| in_shape_of(item, kept)).collect()
        }
        (Value::Array(_), _) => json!([]),
        (Value::String(_), Value::String(_))
        | (Value::Number(_), Value::Number(_))
        | (Value::Bool(_), Value::Bool(_)) => revised.clone(),
        (Value::String(_), _) => WITHHELD.into(),
        (Value::Number(_), _) => 0.into(),
        (Value::Bool(_), _) => false.into(),
        (Value::Null, _) => Value::Null,
    }
}

/// Such as `text` or `create`, which selects among a tool's shapes.
fn is_word(value: &Value) -> bool {
    let letters = |text: &str| text.bytes().all(|c| c.is_ascii_lowercase() || c == b'_');
    value.as_str().is_some_and(|text| text.len() <= 16 && letters(text))
}
