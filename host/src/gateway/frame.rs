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
    #[serde(borrow)]
    error: Option<&'a RawValue>,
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

    /// JavaScript can write what Rust cannot hold, such as half of a surrogate pair. The request
    /// was refused all the same, so the error is then passed on as text.
    pub fn error(&self) -> Value {
        let error = self.error.map_or("null", RawValue::get);
        serde_json::from_str(error).unwrap_or_else(|_| serde_json::json!({ "message": error }))
    }
}

pub fn request(id: impl std::fmt::Display, method: &str, params: &Value) -> String {
    format!(r#"{{"type":"req","id":"{id}","method":{},"params":{params}}}"#, Value::from(method))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_whose_message_was_cut_within_a_character_is_still_a_refusal() {
        let frame = Frame::parse(r#"{"id":"1","ok":false,"error":{"message":"no \ud83d"}}"#);
        assert!(frame.unwrap().error()["message"].as_str().unwrap().contains("no "));
    }
}
