//! Tools for the methods that the pack's configuration lists.

use serde_json::{Map, Value, json};

use crate::catalog::{self, Method};

/// A method's params as one flat object: their schemas, and the names of the required ones.
pub fn params(method: &str) -> (Map<String, Value>, Vec<String>) {
    let Some(schema) = Method::named(method).and_then(Method::schema) else {
        return Default::default();
    };
    let mut properties = Map::new();
    for (name, property) in catalog::properties(&schema) {
        let property = outline(property);
        match properties.get_mut(name) {
            Some(seen) if *seen == property => {}
            Some(seen) if seen["type"] == "string" && property["type"] == "string" => {
                *seen = json!({ "type": "string" });
            }
            Some(seen) => *seen = json!({}),
            None => drop(properties.insert(name.clone(), property)),
        }
    }
    // The pack makes the idempotency key.
    let required = |name: &&String| *name != "idempotencyKey" && catalog::requires(&schema, name);
    let required = properties.keys().filter(required).cloned().collect();
    (properties, required)
}

/// The schema of one param, across all of a method's shapes.
pub fn param(method: &str, name: &str) -> Value {
    let schema = Method::named(method).and_then(Method::schema).unwrap_or_default();
    let named = catalog::properties(&schema).filter(|(param, _)| *param == name);
    let choices: Vec<_> = named.map(|(_, property)| property).collect();
    if choices.is_empty() { Value::Null } else { json!({ "anyOf": choices }) }
}

/// A param's type, in the few keywords that every client accepts. The gateway checks the rest.
fn outline(schema: &Value) -> Value {
    if let Some(choices) = schema["anyOf"].as_array() {
        let mut outlines: Vec<Value> = choices.iter().map(outline).collect();
        outlines.dedup();
        return match outlines.as_slice() {
            [only] => only.clone(),
            _ => json!({ "anyOf": outlines }),
        };
    }
    match (schema["type"].as_str(), &schema["enum"], &schema["const"]) {
        (Some("array"), ..) => json!({ "type": "array", "items": outline(&schema["items"]) }),
        (Some("string"), Value::Array(values), _) => json!({ "type": "string", "enum": values }),
        (Some("string"), _, Value::String(value)) => json!({ "type": "string", "enum": [value] }),
        (Some(kind), ..) => json!({ "type": kind }),
        (None, ..) => json!({}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_method_gets_the_catalogs_params() {
        let (properties, required) = params("sessions.search");
        assert_eq!(properties["limit"], json!({ "type": "integer" }));
        assert_eq!(required, ["query"]);
    }

    #[test]
    fn a_misspelt_or_repeated_method_is_located() {
        let key = |names: [&str; 2]| crate::row::rows(&names.map(String::from)).err().unwrap().key;
        assert_eq!(key(["tasks.list", "tasks.lst"]), "methods[1]");
        assert_eq!(key(["tasks.list", "tasks.list"]), "methods[1]");
        assert_eq!(key(["cron.list", "tasks.list"]), "methods[0]");
    }
}
