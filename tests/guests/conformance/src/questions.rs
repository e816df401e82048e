//! The fixtures that ask the user.

use creel_sdk::elicitation::{self, Question};
use creel_sdk::{Result, Tool};
use serde_json::{Value, json};

use crate::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Prompting {
    /// What the user reads.
    message: String,
}

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Account {
    /// The user's name.
    username: String,
    /// The user's e-mail address.
    email: String,
}

/// Asks for these properties, and reports the answer.
fn form(key: &str, properties: Value, required: &[&str]) -> Result<String> {
    let schema = json!({ "type": "object", "properties": properties, "required": required });
    let question =
        Question { key: key.into(), message: "Fill this in.".into(), schema: schema.to_string() };
    Ok(format!("Elicitation completed: {:?}", elicitation::ask_all(&[question])?))
}

pub fn text(key: &str, field: &str) -> Result<String> {
    form(key, json!({ field: { "type": "string" } }), &[field])
}

/// The host hands over an answer only once it has opened the state that came with it.
fn confirmation() -> Result<String> {
    Ok(form("confirm", json!({ "ok": { "type": "boolean" } }), &["ok"])? + " state-ok")
}

fn defaults() -> Result<String> {
    let properties = json!({
        "name": { "type": "string", "default": "John Doe" },
        "age": { "type": "integer", "default": 30 },
        "score": { "type": "number", "default": 95.5 },
        "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
        "verified": { "type": "boolean", "default": true },
    });
    form("defaults", properties, &[])
}

fn enumerations() -> Result<String> {
    let plain = json!({ "type": "string", "enum": ["option1", "option2", "option3"] });
    let titled =
        [1, 2, 3].map(|n| json!({ "const": format!("value{n}"), "title": format!("Value {n}") }));
    let properties = json!({
        "untitledSingle": plain,
        "titledSingle": { "type": "string", "oneOf": titled },
        "legacyEnum": { "type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"] },
        "untitledMulti": { "type": "array", "items": plain },
        "titledMulti": { "type": "array", "items": { "anyOf": titled } },
    });
    form("enumerations", properties, &[])
}

pub fn tools() -> [Tool; 8] {
    [
        Tool::read("test_elicitation", "Asks for an account.", |Prompting { message }| {
            Ok(format!(
                "User response: {}",
                json!(elicitation::ask::<Account>("account", message)?)
            ))
        }),
        tool("test_elicitation_sep1034_defaults", defaults),
        tool("test_elicitation_sep1330_enums", enumerations),
        tool("test_streaming_elicitation", confirmation),
        tool("test_input_required_result_elicitation", || text("user_name", "name")),
        tool("test_input_required_result_request_state", confirmation),
        tool("test_input_required_result_tampered_state", confirmation),
        tool("test_input_required_result_multi_round", || {
            Ok(text("step1", "name")? + &text("step2", "color")?)
        }),
    ]
}
