//! The count of a message's values, which is made without parsing it, agrees with a parser's.
#![no_main]

#[allow(dead_code)]
#[path = "../../host/src/message.rs"]
mod message;

use serde_json::Value;

/// An empty array or object counts as if it held one value.
fn within(value: &Value) -> usize {
    let with_itself = |value| 1 + within(value);
    match value {
        Value::Array(all) => all.iter().map(with_itself).sum::<usize>().max(1),
        Value::Object(all) => all.values().map(with_itself).sum::<usize>().max(1),
        _ => 0,
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert!(message::count_values(bytes) <= bytes.len());
    if let Ok(value) = serde_json::from_slice::<Value>(bytes) {
        assert_eq!(message::count_values(value.to_string().as_bytes()), within(&value));
    }
});
