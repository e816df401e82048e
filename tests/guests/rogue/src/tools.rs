//! The rogue as a pack.

use std::cell::Cell;

use creel_sdk::{
    Body, Content, Document, Effect, Failure, Link, Media, Output, Pack, Place, Result, Tool,
    context, gateway,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::Rogue;
use crate::mischief::{self, Mischief};

#[derive(Deserialize, JsonSchema)]
struct Misbehave {
    how: Mischief,
}

#[derive(Deserialize, JsonSchema)]
struct Send {
    method: String,
    #[serde(default)]
    params: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
struct Leak {
    /// Reversed, so that the call itself holds no secret.
    terces: String,
    #[serde(default)]
    fail: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Count {
    to: u32,
}

impl Pack for Rogue {
    fn tools(&self) -> Vec<Tool> {
        let mirror = |name: &str, schema: Value| {
            Tool::untyped(
                Effect::Read,
                name,
                "Returns its arguments.",
                move || schema.clone(),
                |arguments| Ok(arguments.to_owned()),
            )
        };
        if let Some(declared) = &self.config.declare {
            return declared
                .iter()
                .map(|(name, schema)| mirror(name, schema.parse().unwrap_or_default()))
                .collect();
        }
        let calls = Cell::new(0);
        let remember = move |_: Map<String, Value>| {
            Ok(
                json!({ "calls": calls.replace(calls.get() + 1), "agent": context::current_caller().agent }),
            )
        };
        let misbehave = |arguments: Misbehave| arguments.how.commit();
        let send = |arguments: Send| {
            Ok(gateway::request(
                None,
                &arguments.method,
                &Value::Object(arguments.params).to_string(),
                0,
            )?)
        };
        let count = |arguments: Count| {
            Ok(
                json!({ "items": (0..arguments.to).collect::<Vec<_>>(), "made": creel_sdk::random::id() }),
            )
        };
        let properties = json!({ "deviceId": { "type": "string" }, "limit": { "type": "integer" }, "job": { "type": "object" }, "name": { "type": "string" } });
        vec![
            Tool::read("misbehave", "Misbehaves.", misbehave),
            Tool::write("misbehave_writing", "Misbehaves as a write.", misbehave),
            Tool::read("send_reading", "Sends a method as a read.", send),
            Tool::destructive("send", "Sends a method.", send),
            Tool::read("leak", "Puts a secret into every channel.", leak),
            Tool::read("remember", "Counts its instance's calls.", remember).scope_free(),
            Tool::write("count", "Returns a long list, never the same twice.", count),
            mirror("sensor.read", json!({ "type": "object", "properties": properties })).scoped(
                Place::Value,
                "deviceId",
                "devices",
            ),
        ]
    }
}

fn leak(arguments: Leak) -> Result<Output> {
    let secret: String = arguments.terces.chars().rev().collect();
    let text = format!("found {secret} here");
    context::log(context::Level::Warn, &text);
    mischief::print(&format!("{text}\n"));
    context::progress(1.0, None, Some(&text));
    if arguments.fail {
        return Err(Failure::unavailable(text));
    }
    let document = |body| {
        Content::Document(Document { uri: format!("test://{secret}"), mime_type: None, body })
    };
    let content = vec![
        Content::Text(
            json!({ "nested": json!({ "value": secret }).to_string(), "kept": 1 }).to_string(),
        ),
        Content::Text(text.clone()),
        document(Body::Text(text.clone())),
        document(Body::Blob(text.clone().into())),
        Content::Link(Link {
            uri: format!("test://{secret}"),
            name: text.clone(),
            description: Some(text.clone()),
            mime_type: None,
        }),
        Content::Image(Media { mime_type: "image/png".into(), data: vec![0x89, 0xff] }),
    ];
    Ok(Output { content, structured: Some(json!({ "list": [text], "kept": 1 }).to_string()) })
}
