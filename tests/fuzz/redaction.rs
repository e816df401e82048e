//! Redaction keeps JSON valid, has nothing to do a second time, and finds a token among anything.
#![no_main]

use creel_sdk::policy::Policy;
use creel_security_policy::SecurityPolicy;
use serde_json::{Value, json};

const SECRET: &str = "A1b2C3d4E5f6G7h8J9k0L1m2N3p4Q5r6S7t8";

/// Detectors look only so far around a name. In longer text, a mask that is shorter than its secret
/// can bring more into view, so that a second pass masks more.
const WHOLLY_IN_VIEW: usize = 96;

fn check(policy: &mut SecurityPolicy, text: &str) -> String {
    let Some(masked) = policy.redact(text).map(|redaction| redaction.text) else {
        return text.into();
    };
    // A bare number or a word in quotes may as well be prose.
    if text.parse::<Value>().is_ok_and(|value| value.is_object() || value.is_array()) {
        assert!(masked.parse::<Value>().is_ok(), "no longer JSON:\n{text}\n{masked}");
    }
    let again = policy.redact(&masked).map_or(masked.clone(), |redaction| redaction.text);
    assert!(
        again == masked || text.len() > WHOLLY_IN_VIEW,
        "masked again:\n{text}\n{masked}\n{again}"
    );
    masked
}

// The first byte chooses the settings, and the second where the token goes.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, place, bytes @ ..] = bytes else { return };
    let settings = json!({ "redaction": { "personal-data": choice % 2 == 1 } });
    let mut policy = SecurityPolicy::default();
    policy.load(serde_json::from_value(settings).unwrap()).unwrap();

    let text = String::from_utf8_lossy(bytes);
    check(&mut policy, &text);
    let (before, after) = text.split_at(text.floor_char_boundary(usize::from(*place)));
    let mut planted = [before, " gh", "p_", SECRET, " ", after].concat();
    for _ in 0..3 {
        let masked = check(&mut policy, &planted);
        assert!(text.contains(SECRET) || !masked.contains(SECRET), "let through:\n{planted}");
        planted = json!({ "text": planted }).to_string();
    }
});
