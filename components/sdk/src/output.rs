//! What a tool's function may return.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::{Code, Content, Failure, Output, Result};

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
