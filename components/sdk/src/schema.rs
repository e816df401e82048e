//! JSON Schemas from types, in the plain form that strict clients accept: inline, with single
//! types and no `$schema`.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

/// The schema of a tool's arguments. An `Option` is a property that may be left out.
pub fn schema_of<T: JsonSchema>() -> Value {
    generate::<T>(SchemaSettings::draft2020_12(), drop_null)
}

/// The schema of a tool's result, where an `Option` may really be `null`.
pub(crate) fn output_schema_of<T: JsonSchema>() -> Value {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize(), spell_out_types)
}

fn generate<T: JsonSchema>(
    settings: SchemaSettings,
    nullable: fn(&mut Map<String, Value>),
) -> Value {
    let settings = settings
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        })
        .with_transform(RecursiveTransform(move |schema: &mut Schema| {
            if let Some(schema) = schema.as_object_mut() {
                nullable(schema);
                simplify(schema);
            }
        }));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    // These describe the Rust type; the tool has a description of its own.
    schema.remove("title");
    schema.remove("description");
    if schema.get("type").is_some_and(|kind| kind == "object") {
        schema.ensure_object().entry("properties").or_insert_with(|| Map::new().into());
    }
    schema.to_value()
}

fn drop_null(schema: &mut Map<String, Value>) {
    if schema.get("default").is_some_and(Value::is_null) {
        schema.shift_remove("default");
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(kinds)) = schema.get_mut("type") {
        kinds.retain(|kind| kind != "null");
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [Value::Object(only)] = choices.as_mut_slice() {
            let only = std::mem::take(only);
            schema.shift_remove("anyOf");
            for (keyword, value) in only {
                schema.entry(keyword).or_insert(value);
            }
        }
    }
    spell_out_types(schema);
}

fn spell_out_types(schema: &mut Map<String, Value>) {
    let Some(Value::Array(kinds)) = schema.get("type").cloned() else { return };
    if let [only] = kinds.as_slice() {
        schema["type"] = only.clone();
    } else {
        schema.shift_remove("type");
        let choices = kinds.iter().map(|kind| serde_json::json!({ "type": kind }));
        schema.insert("anyOf".into(), choices.collect());
    }
}

fn simplify(schema: &mut Map<String, Value>) {
    // Formats such as `uint32` are the generator's own, and clients warn of them.
    if schema.get("type").is_some_and(|kind| kind != "string") || schema.contains_key("anyOf") {
        schema.shift_remove("format");
    }
    // An enum with documented variants arrives as a choice of constants.
    let constants = schema.get("oneOf").and_then(Value::as_array).and_then(|choices| {
        let constant = |choice: &Value| choice.get("const").filter(|c| c.is_string()).cloned();
        choices.iter().map(constant).collect::<Option<Vec<_>>>()
    });
    if let Some(constants) = constants {
        schema.shift_remove("oneOf");
        schema.insert("type".into(), "string".into());
        schema.insert("enum".into(), constants.into());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(JsonSchema)]
    #[allow(dead_code)]
    struct Arguments {
        tags: Option<Vec<String>>,
        place: Option<Place>,
        unit: Option<Unit>,
    }

    #[derive(JsonSchema)]
    #[allow(dead_code)]
    struct Place {
        floor: Option<u32>,
    }

    #[derive(JsonSchema)]
    #[allow(dead_code)]
    enum Unit {
        /// Metres.
        Metric,
        /// Feet.
        Imperial,
    }

    #[test]
    fn arguments_are_inline_with_single_types() {
        let floor = json!({ "type": "integer", "minimum": 0 });
        assert_eq!(
            schema_of::<Arguments>(),
            json!({ "type": "object", "properties": {
                "tags": { "type": "array", "items": { "type": "string" } },
                "place": { "type": "object", "properties": { "floor": floor } },
                "unit": { "type": "string", "enum": ["Metric", "Imperial"] },
            }})
        );
    }

    #[test]
    fn a_result_may_hold_the_null_that_an_option_becomes() {
        assert_eq!(
            output_schema_of::<Place>()["properties"]["floor"]["anyOf"],
            json!([{ "type": "integer" }, { "type": "null" }])
        );
    }
}
