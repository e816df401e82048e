//! A gateway frame reads as it does for a general parser, and a request cannot be broken out of.
#![no_main]

#[path = "../../host/src/gateway/frame.rs"]
mod frame;

use frame::Frame;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let request: Value = frame::request(7, &text, &json!({ "text": text })).parse().unwrap();
    let expected = json!({ "type": "req", "id": "7", "method": text, "params": { "text": text } });
    assert_eq!(request, expected);

    let Ok(whole) = text.parse::<Value>() else {
        // Some JSON is beyond `Value`, and the payload must then still be JSON.
        if let Some(frame) = Frame::parse(&text) {
            serde_json::from_str::<serde::de::IgnoredAny>(frame.payload()).unwrap();
            frame.error();
        }
        return;
    };
    if let Some(frame) = Frame::parse(&text).filter(|_| whole.is_object()) {
        let payload: Value = frame.payload().parse().unwrap();
        let read = json!([frame.id, frame.ok, frame.event, frame.seq, frame.error(), payload]);
        let names = ["id", "ok", "event", "seq", "error", "payload"];
        assert_eq!(read, json!(names.map(|name| &whole[name])));
    }
    // Whatever a response carries, its request gets it.
    let response = format!(r#"{{"id":"1","ok":false,"error":{text},"payload":{text}}}"#);
    assert_eq!(Frame::parse(&response).unwrap().error(), whole);
});
