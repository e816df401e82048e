//! Redaction keeps JSON valid, moves no line, has nothing to do a second time, and finds a token
//! among anything. No pattern of an operator's makes it panic.
#![no_main]

use creel_security_policy::redact::settings::Redaction;
use creel_security_policy::redact::{Report, report};
use serde_json::{Value, json};

const SECRET: &str = "A1b2C3d4E5f6G7h8J9k0L1m2N3p4Q5r6S7t8";

/// Detectors look only so far around a name. In longer text, a mask that is shorter than its secret
/// can bring more into view, so that a second pass masks more.
const WHOLLY_IN_VIEW: usize = 96;

const FILES: [Option<&str>; 4] = [None, None, Some("a.py"), Some("a.yml")];

fn check(settings: &Redaction, file: Option<&str>, text: &str) -> String {
    let Report { text: masked, masks } = report(text, file, settings);
    let mut restored = masked.clone();
    for mask in masks.into_iter().rev() {
        assert!(!text[mask.range.clone()].contains(['\n', '\r']), "a line moved:\n{text}");
        restored.replace_range(mask.masked_range, &text[mask.range]);
    }
    assert_eq!(restored, text);
    // A bare number or a word in quotes may as well be prose.
    if text.parse::<Value>().is_ok_and(|value| value.is_object() || value.is_array()) {
        assert!(masked.parse::<Value>().is_ok(), "no longer JSON:\n{text}\n{masked}");
    }
    let again = report(&masked, file, settings).text;
    assert!(
        again == masked || text.len() > WHOLLY_IN_VIEW || !settings.patterns.is_empty(),
        "masked again:\n{text}\n{masked}\n{again}"
    );
    masked
}

// The first byte chooses the settings, the file, and whether the first line is a pattern. The second
// chooses where the token goes.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, place, bytes @ ..] = bytes else { return };
    let mut settings = Redaction::default();
    settings.personal_data = choice % 2 == 1;
    let file = FILES[usize::from(choice / 2 % 4)];

    let text = String::from_utf8_lossy(bytes);
    if let Some((pattern, text)) = text.split_once('\n').filter(|_| *choice >= 0xC0) {
        settings.patterns.insert("own".into(), pattern.into());
        if settings.prepare().is_ok() {
            check(&settings, file, text);
            check(&settings, file, &json!([text, 1_234_567.5, false]).to_string());
        }
        return;
    }
    check(&settings, file, &text);
    let (before, after) = text.split_at(text.floor_char_boundary(usize::from(*place)));
    let mut planted = [before, " gh", "p_", SECRET, " ", after].concat();
    for _ in 0..3 {
        let masked = check(&settings, file, &planted);
        assert!(text.contains(SECRET) || !masked.contains(SECRET), "let through:\n{planted}");
        planted = json!({ "text": planted }).to_string();
    }
});
