//! What must hold of every row.

use std::collections::BTreeMap;

use creel_sdk::Effect;
use serde_json::{Map, Value};

use super::all;
use crate::argument::Handling;
use crate::catalog::{self, Method};
use crate::row::{self, Bound, Row};

/// The tools of openclaw-control-mcp 0.6.2 and their arguments. `?` marks an optional one.
const CONTROL_MCP: &str = include_str!("../../control-mcp-tools.json");

fn schema_of(row: &Row) -> Value {
    serde_json::from_str(&row.tool().declaration().input_schema).unwrap()
}

#[test]
fn every_tool_of_openclaw_control_mcp_is_here_with_its_arguments() {
    let theirs: BTreeMap<String, Map<String, Value>> = serde_json::from_str(CONTROL_MCP).unwrap();
    assert_eq!(theirs.len(), 143);
    for (name, arguments) in theirs {
        let schema = schema_of(all().find(|row| row.name() == name).expect(&name));
        assert!(schema["properties"]["instance"].is_object(), "{name}");
        for (argument, kind) in arguments {
            let ours = &schema["properties"][argument.trim_end_matches('?')];
            assert!(ours.is_object(), "{name} lacks {argument}");
            match kind.as_str().unwrap() {
                "any" => assert_eq!(ours.get("type"), None, "{name} {argument}"),
                values if values.contains('|') => {
                    let listed =
                        |value| ours["enum"].as_array().unwrap().iter().any(|v| v == value);
                    assert!(values.split('|').all(listed), "{name} {argument}");
                }
                kind => assert_eq!(ours["type"], kind, "{name} {argument}"),
            }
        }
    }
}

#[test]
fn a_tool_declares_what_the_catalog_says_of_its_methods() {
    for row in all().filter(|row| !row.method.is_empty()) {
        let conduct = row.tool().declaration().conduct;
        let methods: Vec<_> =
            conduct.methods.iter().map(|name| Method::named(name).expect(name)).collect();
        assert_eq!(methods[0].name, row.method);
        assert_eq!(methods.iter().map(|method| method.effect).max(), Some(conduct.effect));
        assert_eq!(conduct.overwrites, methods[0].has_flag("overwrites"), "{}", row.method);
        assert_eq!(conduct.reveals_secret, methods[0].has_flag("reveals"), "{}", row.method);
    }
}

#[test]
fn a_destructive_tool_says_so() {
    for tool in all().map(|row| row.tool().declaration()) {
        let says_so = tool.description.ends_with("Destructive.");
        assert_eq!(says_so, tool.conduct.effect == Effect::Destructive, "{}", tool.name);
    }
}

#[test]
fn a_plain_row_sends_only_params_that_its_method_has() {
    for row in all().filter(|row| row.run.is_none()) {
        let method = Method::named(row.method).expect(row.method);
        let Some(schema) = method.schema().filter(|_| method.scope() != Some("node")) else {
            continue;
        };
        for argument in row.arguments {
            let name = argument.target().unwrap_or(argument.name);
            let known = catalog::properties(&schema).any(|(param, _)| param == name);
            let refused = matches!(argument.handling, Handling::Refused(_));
            assert!(known || refused, "{} has no {name}", row.method);
        }
    }
}

#[test]
fn no_alias_gets_around_a_scoped_argument() {
    for row in all() {
        let Bound::By(name) = row.bound else { continue };
        assert!(row.arguments.iter().any(|argument| argument.name == name), "{}", row.method);
        assert!(row.arguments.iter().all(|argument| argument.target() != Some(name)));
    }
}

fn assert_strict(schema: &Value, tool: &str) {
    assert!(schema.get("$ref").is_none() && !schema["type"].is_array(), "{tool}");
    assert_eq!(schema["type"] == "array", schema.get("items").is_some(), "{tool}");
    let properties = schema["properties"].as_object().into_iter().flat_map(Map::values);
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    for inner in properties.chain(choices).chain(schema.get("items")) {
        assert_strict(inner, tool);
    }
}

#[test]
fn strict_clients_accept_every_schema_and_name_that_the_pack_can_serve() {
    let generated = Method::all().flat_map(|method| row::rows(&[method.name.into()])).flatten();
    let rows: Vec<Row> = all().copied().chain(generated).collect();
    let mut names: Vec<_> = rows.iter().map(Row::name).collect();
    for (row, name) in rows.iter().zip(&names) {
        let schema = schema_of(row);
        assert!(name.len() <= 54, "{name}");
        assert!(schema["type"] == "object" && schema.get("anyOf").is_none(), "{name}");
        assert_strict(&schema, name);
    }
    names.sort();
    names.dedup();
    assert_eq!(names.len(), rows.len());
}

#[test]
fn the_tools_cost_a_model_under_55_kb() {
    let tools = all().map(|row| row.tool().declaration());
    let size: usize =
        tools.map(|t| t.name.len() + t.description.len() + t.input_schema.len()).sum();
    assert!(size < 55_000, "{size}");
}
