//! Brings a call's arguments into the one form that policy and tool both see.

use serde_json::{Map, Value};

use crate::contract::{Code, Failure};
use crate::runtime::Tool;

/// The reserved argument that selects a part of the result. No tool sees it.
const VIEW: &str = "_view";

const MAX_MISTAKES_NAMED: usize = 5;

pub fn take_view(arguments: &mut Map<String, Value>) -> Option<Value> {
    let mut view = arguments.shift_remove(VIEW).filter(|view| !view.is_null())?;
    normalise(&serde_json::json!({ "type": "object" }), &mut view);
    Some(view)
}

/// Puts back what [`take_view`] took.
pub fn with_view(arguments: Value, view: Option<Value>) -> Map<String, Value> {
    let Value::Object(mut arguments) = arguments else { return Map::new() };
    arguments.extend(view.map(|view| (VIEW.into(), view)));
    arguments
}

/// Undoes what clients do to values on the way: where the schema rules out a string, the string
/// becomes what it spells, and a top-level `null` that it rules out means absent.
pub fn normalise(schema: &Value, arguments: &mut Value) {
    if let Value::Object(members) = arguments {
        members.retain(|name, value| {
            !value.is_null() || allows(schema, &schema["properties"][name], "null")
        });
    }
    convert(schema, schema, arguments);
}

fn convert(root: &Value, schema: &Value, value: &mut Value) {
    let schema = resolve(root, schema);
    if let Value::String(text) = value
        && !allows(root, schema, "string")
        && let Ok(spelled) = serde_json::from_str::<Value>(text)
        && !spelled.is_null()
    {
        *value = spelled;
    }
    // JSON Schema takes 5.0 for an integer, and typed code does not.
    if let Some(whole) = value
        .as_f64()
        .filter(|float| value.is_f64() && float.fract() == 0.0 && float.abs() < 2f64.powi(53))
        && !allows(root, schema, "number")
    {
        *value = Value::from(whole as i64);
    }
    let shapes = choices(schema).map(|choice| resolve(root, choice)).chain([schema]);
    // Among several shapes there is no telling which was meant.
    let only = |keyword: &str| {
        let mut found = shapes.clone().filter_map(|shape| shape.get(keyword));
        found.next().filter(|_| found.next().is_none())
    };
    match value {
        Value::Object(members) => {
            let properties = only("properties").unwrap_or(&Value::Null);
            for (name, member) in members {
                if let Some(schema) = properties.get(name) {
                    convert(root, schema, member);
                }
            }
        }
        Value::Array(items) if schema.get("prefixItems").is_none() => {
            if let Some(schema) = only("items") {
                items.iter_mut().for_each(|item| convert(root, schema, item));
            }
        }
        _ => {}
    }
}

/// Loading made sure that references stay inside the schema and never loop.
fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let target =
        schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    target.map_or(schema, |target| resolve(root, target))
}

fn choices(schema: &Value) -> impl Iterator<Item = &Value> + Clone {
    ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten()
}

fn allows(root: &Value, schema: &Value, kind: &str) -> bool {
    let schema = resolve(root, schema);
    let of_kind = |value: &Value| match kind {
        "string" => value.is_string(),
        "null" => value.is_null(),
        _ => value.is_f64(),
    };
    match (&schema["type"], &schema["enum"]) {
        (Value::String(only), _) => only == kind,
        (Value::Array(kinds), _) => kinds.iter().any(|listed| listed == kind),
        (_, Value::Array(values)) => values.iter().any(of_kind),
        _ => {
            choices(schema).next().is_none()
                || choices(schema).any(|choice| allows(root, choice, kind))
        }
    }
}

/// The message names fields, and quotes no value.
pub fn validate(tool: &Tool, arguments: &Value) -> Result<(), Failure> {
    let validator = tool.validator().map_err(|flaw| {
        Failure::new(Code::ComponentFailed, format!("The tool's schema {flaw}."))
    })?;
    if validator.is_valid(arguments) {
        return Ok(());
    }
    let describe = |error: jsonschema::ValidationError| match error.instance_path().as_str() {
        "" => error.masked_with("the arguments").to_string(),
        path => error.masked_with(format!("`{}`", path[1..].replace('/', "."))).to_string(),
    };
    let mistakes: Vec<_> =
        validator.iter_errors(arguments).take(MAX_MISTAKES_NAMED).map(describe).collect();
    Err(Failure::new(
        Code::ParamInvalid,
        format!(
            "The arguments do not fit the schema of `{}`: {}. Correct them.",
            tool.name(),
            mistakes.join("; ")
        ),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_string_is_converted_only_where_the_schema_rules_one_out() {
        let schema = json!({ "type": "object", "$defs": { "count": { "type": "integer" } }, "properties": {
            "limit": { "$ref": "#/$defs/count" },
            "whole": { "type": "integer" },
            "bad": { "type": "integer" },
            "name": { "type": "string" },
            "either": { "anyOf": [{ "type": "integer" }, { "type": "string" }] },
            "any": {},
            "job": { "type": "object", "properties": { "on": { "type": "array", "items": { "type": "boolean" } } } },
            "absent": { "type": "string" },
            "cleared": { "type": ["string", "null"] },
        }});
        let mut arguments = json!({
            "limit": "5", "whole": 5.0, "bad": "5x", "name": "007", "either": "5", "any": "5", "unlisted": "5",
            "job": r#"{"on":["true"],"inner":null}"#, "absent": null, "cleared": null,
        });
        normalise(&schema, &mut arguments);
        assert_eq!(
            arguments,
            json!({
                "limit": 5, "whole": 5, "bad": "5x", "name": "007", "either": "5", "any": "5", "unlisted": "5",
                "job": { "on": [true], "inner": null }, "cleared": null,
            })
        );
    }
}
