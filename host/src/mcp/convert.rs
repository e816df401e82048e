//! The contract's types as MCP's.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use rmcp::ErrorData;
use rmcp::model::{self, CallToolResult, ContentBlock, ResourceContents, ToolAnnotations};
use rmcp::service::{RequestContext, RoleServer};
use serde::de::DeserializeOwned;

use crate::audit::Traceparent;
use crate::contract::{Body, Code, Content, Document, Effect, Failure, Link, Output};
use crate::runtime::Tool;

/// A server's tool, prompt or resource, as the server listed it.
pub fn pinned<T: DeserializeOwned>(tool: &Tool) -> Option<T> {
    serde_json::from_str(&tool.pinned()?.listing).ok()
}

pub fn tool(tool: &Tool) -> model::Tool {
    if let Some(listed) = pinned(tool) {
        return listed;
    }
    let declared = tool.declared();
    let schema = |json: &str| Arc::new(serde_json::from_str(json).unwrap_or_default());
    let mut listed = model::Tool::new(
        tool.name().to_owned(),
        declared.description.clone(),
        schema(&declared.input_schema),
    );
    listed.output_schema = declared.output_schema.as_deref().map(schema);
    listed.with_annotations(match tool.effect() {
        Effect::Read => ToolAnnotations::new().read_only(true),
        effect => {
            ToolAnnotations::new().read_only(false).destructive(effect == Effect::Destructive)
        }
    })
}

/// A list of tools as a client receives it.
pub fn listing_json<'a>(tools: impl Iterator<Item = &'a Tool>) -> String {
    serde_json::json!({ "tools": tools.map(tool).collect::<Vec<_>>() }).to_string()
}

pub fn output(output: Output) -> CallToolResult {
    let mut result = CallToolResult::success(output.content.into_iter().map(content).collect());
    result.structured_content = output.structured.and_then(|json| serde_json::from_str(&json).ok());
    result
}

pub fn failure(failure: &Failure) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(failure.render())])
}

pub fn content(content: Content) -> ContentBlock {
    match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Image(media) => ContentBlock::image(BASE64.encode(media.data), media.mime_type),
        Content::Audio(media) => ContentBlock::audio(BASE64.encode(media.data), media.mime_type),
        Content::Document(embedded) => ContentBlock::resource(document(embedded)),
        Content::Link(Link { uri, name, description, mime_type }) => {
            let mut resource = model::Resource::new(uri, name);
            (resource.description, resource.mime_type) = (description, mime_type);
            ContentBlock::resource_link(resource)
        }
    }
}

pub fn document(Document { uri, mime_type, body }: Document) -> ResourceContents {
    match body {
        Body::Text(text) => {
            ResourceContents::TextResourceContents { uri, mime_type, text, meta: None }
        }
        Body::Blob(bytes) => ResourceContents::BlobResourceContents {
            uri,
            mime_type,
            blob: BASE64.encode(bytes),
            meta: None,
        },
    }
}

/// From the request's `_meta`, or else from its HTTP header.
pub fn traceparent(context: &RequestContext<RoleServer>) -> Option<Traceparent> {
    let from_header = || {
        let header =
            context.extensions.get::<http::request::Parts>()?.headers.get("traceparent")?;
        Traceparent::parse(header.to_str().ok()?)
    };
    context.meta.get_traceparent().and_then(Traceparent::parse).or_else(from_header)
}

/// These requests have no `isError` result, so a failure is a JSON-RPC error with the same text.
pub fn error(failure: &Failure) -> ErrorData {
    match failure.code {
        Code::ToolNotAllowed | Code::ParamInvalid => {
            ErrorData::invalid_params(failure.render(), None)
        }
        _ => ErrorData::internal_error(failure.render(), None),
    }
}
