//! A server's results as the contract's types.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;

use super::ServerError;
use crate::contract::prompts::{Message, Speaker};
use crate::contract::{Body, Content, Document, Link, Media, Output};
use crate::text;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

type Read<T> = Result<T, ServerError>;

/// The error of a tool whose result is marked as one.
pub(super) fn reported_error(result: &Value) -> Option<ServerError> {
    let blocks = (result["isError"] == true).then(|| result["content"].as_array())?;
    let texts: Vec<_> = blocks.into_iter().flatten().filter_map(|it| it["text"].as_str()).collect();
    let message = match result.get("structuredContent") {
        Some(structured) if texts.is_empty() => text::json(structured),
        _ => texts.join("\n"),
    };
    Some(ServerError::Reported { code: None, message })
}

pub fn tool_output(mut result: Value) -> Read<Output> {
    let structured = result.get("structuredContent").filter(|it| !it.is_null()).map(text::json);
    Ok(Output { content: list(&mut result, "content", content)?, structured })
}

pub fn messages(mut result: Value) -> Read<Vec<Message>> {
    list(&mut result, "messages", |mut message| {
        let is_models = message["role"] == "assistant";
        let speaker = if is_models { Speaker::Assistant } else { Speaker::User };
        Some(Message { speaker, content: content(take(&mut message, "content"))? })
    })
}

pub fn documents(mut result: Value) -> Read<Vec<Content>> {
    list(&mut result, "contents", |contents| document(contents).map(Content::Document))
}

pub fn suggestions(mut result: Value) -> Read<Vec<Content>> {
    list(&mut take(&mut result, "completion"), "values", |it| {
        Some(Content::Text(it.as_str()?.into()))
    })
}

fn list<T>(result: &mut Value, key: &str, read: impl Fn(Value) -> Option<T>) -> Read<Vec<T>> {
    let items = match take(result, key) {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.into_iter().map(read).collect(),
        _ => None,
    };
    items.ok_or_else(|| ServerError::Nonsense(format!("its `{key}` is not in MCP's form")))
}

fn take(object: &mut Value, key: &str) -> Value {
    object.get_mut(key).map(Value::take).unwrap_or_default()
}

fn string(object: &mut Value, key: &str) -> Option<String> {
    match take(object, key) {
        Value::String(text) => Some(text),
        _ => None,
    }
}

fn bytes(object: &mut Value, key: &str) -> Option<Vec<u8>> {
    let mut encoded = string(object, key)?.into_bytes();
    encoded.retain(|byte| !byte.is_ascii_whitespace());
    BASE64.decode(encoded).ok()
}

fn content(mut block: Value) -> Option<Content> {
    let block = &mut block;
    let media = |block: &mut Value| {
        Some(Media { mime_type: string(block, "mimeType")?, data: bytes(block, "data")? })
    };
    Some(match &*string(block, "type")? {
        "text" => Content::Text(string(block, "text")?),
        "image" => Content::Image(media(block)?),
        "audio" => Content::Audio(media(block)?),
        "resource" => Content::Document(document(take(block, "resource"))?),
        "resource_link" => Content::Link(Link {
            uri: string(block, "uri")?,
            name: string(block, "name")?,
            description: string(block, "description"),
            mime_type: string(block, "mimeType"),
        }),
        _ => return None,
    })
}

fn document(mut contents: Value) -> Option<Document> {
    let contents = &mut contents;
    let text = string(contents, "text").map(Body::Text);
    let body = text.or_else(|| bytes(contents, "blob").map(Body::Blob))?;
    Some(Document { uri: string(contents, "uri")?, mime_type: string(contents, "mimeType"), body })
}
