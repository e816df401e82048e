//! Values that a client has spelt as strings. The host reads them by the tool's schema, which it
//! cannot do for an argument of any type.

use creel_sdk::{Failure, Result};
use serde_json::Value;

use crate::call::Call;

impl Call {
    /// Replaces a string with the value that it spells, if that is what its place takes. The place
    /// is known by its schema or, failing that, by what it holds now.
    pub fn read_spelt(
        &mut self,
        name: &str,
        current: Option<&Value>,
        schema: impl FnOnce(&Self) -> Value,
    ) -> Result<()> {
        let Some(Value::String(text)) = self.params.get(name) else { return Ok(()) };
        let spelt = match serde_json::from_str::<Value>(text) {
            Ok(Value::String(_)) => return Ok(()),
            Ok(spelt) => spelt,
            Err(error) if text.trim_start().starts_with('{') => {
                let takes_object = accepts(&schema(self), &Value::Object(Default::default()));
                if !takes_object.unwrap_or(current.is_some_and(Value::is_object)) {
                    return Ok(());
                }
                return Err(Failure::invalid(format!(
                    "`{name}` starts like an object, but is not valid JSON: {error}."
                )));
            }
            Err(_) => return Ok(()),
        };
        let schema = schema(self);
        let holds_other = current.is_some_and(|value| !value.is_string() && !value.is_null());
        let takes_text = accepts(&schema, &self.params[name]).unwrap_or(!holds_other);
        let is_structure = spelt.is_object() || spelt.is_array();
        if !takes_text || is_structure && accepts(&schema, &spelt) != Some(false) {
            self.set(name, spelt);
            self.notes.push(format!("`{name}` was a string, and was read as the JSON it spells."));
        } else if is_structure || spelt.is_null() {
            self.notes.push(format!("`{name}` was a string, and was kept as text."));
        }
        Ok(())
    }

    /// For an argument of which nothing is known.
    pub fn read_spelt_freely(&mut self, name: &str) -> Result<()> {
        self.read_spelt(name, None, |_| Value::Null)
    }
}

/// Whether a schema takes a string, an object or an array like this one, if it says.
fn accepts(schema: &Value, value: &Value) -> Option<bool> {
    if let Some(choices) = schema.get("anyOf").or(schema.get("oneOf")).and_then(Value::as_array) {
        let verdicts = || choices.iter().map(|choice| accepts(choice, value));
        let doubt_or_yes = verdicts().filter(|verdict| *verdict != Some(false)).max();
        return doubt_or_yes.unwrap_or(Some(false));
    }
    let kind = match value {
        Value::Object(_) => "object",
        Value::Array(_) => "array",
        _ => "string",
    };
    match (schema.get("const"), &schema["enum"], &schema["type"]) {
        (Some(only), ..) => Some(only == value),
        (_, Value::Array(values), _) => Some(values.contains(value)),
        (.., Value::Array(kinds)) => Some(kinds.iter().any(|listed| listed == kind)),
        (.., listed) => listed.as_str().map(|listed| listed == kind),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::row::method;

    fn read(text: &str, schema: &Value, current: Value) -> Result<Value> {
        let mut call = Call::new(&method("health"), "{}")?;
        call.set("value", text);
        call.read_spelt("value", Some(&current), |_| schema.clone())?;
        call.need("value")
    }

    #[test]
    fn a_string_is_read_as_what_its_place_takes() {
        let either = json!({ "anyOf": [{ "type": "string" }, { "type": "object" }] });
        let switch = json!({ "oneOf": [{ "type": "boolean" }, { "enum": ["auto"] }] });
        let (string, open, none) = (json!({ "type": "string" }), json!({}), Value::Null);
        for (text, schema, current, expected) in [
            ("600", &json!({ "type": "integer" }), &none, json!(600)),
            ("true", &switch, &none, json!(true)),
            (r#"{"a":1}"#, &either, &json!("b"), json!({ "a": 1 })),
            ("[1]", &open, &none, json!([1])),
            ("600", &open, &json!(5), json!(600)),
            ("600", &open, &none, json!("600")),
            ("600", &json!({ "type": ["string", "number"] }), &json!(5), json!("600")),
            ("[1]", &either, &none, json!("[1]")),
            ("{}", &string, &none, json!("{}")),
            ("{model}", &string, &none, json!("{model}")),
        ] {
            assert_eq!(read(text, schema, current.clone()).unwrap(), expected, "{schema}");
        }
        assert!(read("{a: 1}", &either, none).unwrap_err().message.contains("not valid JSON"));
    }
}
