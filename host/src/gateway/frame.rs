//! The gateway's JSON frames. Payloads pass through unparsed.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub struct Frame<'a> {
    #[serde(borrow)]
    pub id: Option<Cow<'a, str>>,
    /// Present in a response.
    pub ok: Option<bool>,
    pub error: Option<Value>,
    /// Present in an event.
    #[serde(borrow)]
    pub event: Option<Cow<'a, str>>,
    pub seq: Option<u64>,
    #[serde(borrow)]
    payload: Option<&'a RawValue>,
}

impl<'a> Frame<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    pub fn payload(&self) -> &'a str {
        self.payload.map_or("null", RawValue::get)
    }
}

pub fn request(id: impl std::fmt::Display, method: &str, params: &Value) -> String {
    format!(r#"{{"type":"req","id":"{id}","method":{},"params":{params}}}"#, Value::from(method))
}
