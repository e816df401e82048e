//! What a tool's function may return.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::{Body, Code, Content, Document, Failure, Media, Output, Result};

/// A value that can be a tool's result.
pub trait IntoOutput {
    /// The result.
    fn into_output(self) -> Result<Output>;

    /// The schema of the structured result, if there is one.
    fn schema() -> Option<Value> {
        None
    }
}

/// Data, returned as compact JSON text.
#[derive(Debug, PartialEq)]
pub struct Json<T>(pub T);

/// An object, returned as JSON text and as structured content under a declared schema.
#[derive(Debug, PartialEq)]
pub struct Structured<T>(pub T);

impl Content {
    /// A picture, from its bytes.
    pub fn image(mime_type: &str, data: impl Into<Vec<u8>>) -> Self {
        Self::Image(Media { mime_type: mime_type.into(), data: data.into() })
    }

    /// A sound, from its bytes.
    pub fn audio(mime_type: &str, data: impl Into<Vec<u8>>) -> Self {
        Self::Audio(Media { mime_type: mime_type.into(), data: data.into() })
    }

    /// An embedded resource, from its text or its bytes.
    pub fn document(uri: impl Into<String>, mime_type: &str, body: impl Into<Body>) -> Self {
        let mime_type = Some(mime_type.into());
        Self::Document(Document { uri: uri.into(), mime_type, body: body.into() })
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Body {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Body {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Blob(bytes)
    }
}

/// Tells the client, if it asked, that `done` of `total` steps are over. `done` must grow.
pub fn progress(done: u32, total: u32) {
    crate::context::progress(done.into(), Some(total.into()), None);
}

impl IntoOutput for Output {
    fn into_output(self) -> Result<Output> {
        Ok(self)
    }
}

impl IntoOutput for Vec<Content> {
    fn into_output(self) -> Result<Output> {
        Ok(Output { content: self, structured: None })
    }
}

impl IntoOutput for Content {
    fn into_output(self) -> Result<Output> {
        vec![self].into_output()
    }
}

impl IntoOutput for String {
    fn into_output(self) -> Result<Output> {
        vec![Content::Text(self)].into_output()
    }
}

impl IntoOutput for Value {
    fn into_output(self) -> Result<Output> {
        Json(self).into_output()
    }
}

impl<T: Serialize> IntoOutput for Json<T> {
    fn into_output(self) -> Result<Output> {
        to_json(&self.0)?.into_output()
    }
}

impl<T: Serialize + JsonSchema> IntoOutput for Structured<T> {
    fn into_output(self) -> Result<Output> {
        let json = to_json(&self.0)?;
        Ok(Output { content: vec![Content::Text(json.clone())], structured: Some(json) })
    }

    fn schema() -> Option<Value> {
        Some(crate::schema::output_schema_of::<T>())
    }
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| {
        Failure::new(Code::ComponentFailed, format!("The tool's result is not JSON: {error}."))
    })
}
