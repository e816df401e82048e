//! Makes the JSON Schema of `creel.toml` from its types, and the reference page from that.

use creel_sdk::policy::Policy;
use creel_security_policy::SecurityPolicy;
use expect_test::expect_file;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::{DEFAULTS, Settings, to_json};

const INTRODUCTION: &str = "<!-- Made by `make references`. Change the source, not this page. -->

# Configuration reference

Every key of `creel.toml`. `NAME` is a name of your choice, and `[]` is an item of a list.
[configuration.md](../configuration.md) says how the file works.
";

fn schema_of<T: JsonSchema>() -> Value {
    // TOML has no null, and the real defaults are in `defaults.toml`.
    let tidy = |schema: &mut Schema| {
        schema.remove("default");
        if let Some(Value::Array(kinds)) = schema.get_mut("type") {
            kinds.retain(|kind| kind != "null");
        }
        if let Some(Value::String(text)) = schema.get_mut("description") {
            *text = text.replace('\n', " ");
        }
    };
    let settings = SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(tidy)).into_generator();
    generator.into_root_schema_for::<T>().into()
}

fn schema() -> Value {
    let mut schema = schema_of::<Settings>();
    schema["title"] = "creel.toml".into();
    let settings = schema_of::<<SecurityPolicy as Policy>::Settings>()["properties"].take();
    for table in ["policy/properties/defaults", "profiles/additionalProperties/properties/policy"] {
        let table = schema.pointer_mut(&format!("/properties/{table}")).unwrap();
        table["properties"] = settings.clone();
        // Each further policy reads the table of its own name.
        table["additionalProperties"] = json!({ "type": "object" });
    }
    schema
}

fn kind(schema: &Value) -> String {
    let word =
        |value: &Value| value.as_str().unwrap().replace("object", "table").replace("array", "list");
    match (&schema["enum"], &schema["type"]) {
        (Value::Array(values), _) => {
            values.iter().map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ")
        }
        (_, Value::Array(kinds)) => kinds.iter().map(word).collect::<Vec<_>>().join(" or "),
        (_, kind) => word(kind),
    }
}

/// A row for each key under `schema`.
fn rows(prefix: &str, schema: &Value) -> String {
    let mut text = String::new();
    for (name, member) in schema["properties"].as_object().into_iter().flatten() {
        let key = format!("{prefix}.{name}");
        let meaning = member["description"].as_str().unwrap_or_else(|| panic!("document {key}"));
        text +=
            &format!("| `{}` | {} | {meaning} |\n", key.split_once('.').unwrap().1, kind(member));
        if key != "profiles.NAME.policy" {
            text += &rows(&key, member);
        }
    }
    for (keyword, suffix) in [("additionalProperties", ".NAME"), ("items", "[]")] {
        text += &schema
            .get(keyword)
            .map(|inner| rows(&[prefix, suffix].concat(), inner))
            .unwrap_or_default();
    }
    text
}

#[test]
fn the_schema_and_the_reference_are_what_the_types_say() {
    let (schema, mut page) = (schema(), String::from(INTRODUCTION));
    for (name, section) in schema["properties"].as_object().unwrap() {
        page += &format!("\n## `{name}`\n\n{}\n", section["description"].as_str().unwrap());
        let rows = rows(name, section);
        if !rows.is_empty() {
            page += &format!("\n| Key | Type | Meaning |\n|---|---|---|\n{rows}");
        }
    }
    expect_file!["creel.schema.json"].assert_eq(&format!("{schema:#}\n"));
    expect_file!["../../../docs/reference/configuration.md"].assert_eq(&page);
}

#[test]
fn the_schema_accepts_the_shipped_files_and_refuses_a_misspelt_key() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let mistakes = |text: &str| {
        let file = Value::from(to_json(&text.parse().unwrap()));
        validator.iter_errors(&file).map(|error| error.to_string()).collect::<Vec<_>>()
    };
    for text in [DEFAULTS, include_str!("../cli/init/plant.toml"), "store = 'postgres://a/b'"] {
        assert_eq!(mistakes(text), [""; 0]);
    }
    for text in [
        "profile.a.tools = []",
        "policy.defaults.rates = '1/s'",
        "policy.defaults.rules = [{ action = 'no' }]",
    ] {
        assert_eq!(mistakes(text).len(), 1, "{text}");
    }
}
