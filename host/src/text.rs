//! Small things done to text in many places.

use std::borrow::Cow;
use std::fmt::Write as _;

use sha2::{Digest, Sha256};
use wildmatch::WildMatch;

/// SHA-256 in lower-case hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    let mut hex = vec![0; 64];
    hex::encode_to_slice(Sha256::digest(bytes), &mut hex).expect("the buffer has the right size");
    String::from_utf8(hex).expect("hex is ASCII")
}

/// Compact JSON. Long strings are escaped several times faster than by `serde_json`.
pub fn json(value: &impl serde::Serialize) -> String {
    sonic_rs::to_string(value).expect("values and messages have only strings as keys")
}

/// Secure random bytes.
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// Whether `name` matches any of the `*` patterns.
pub fn matches_any(patterns: &[WildMatch], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(name))
}

/// Whether `name` is 1 to `longest` letters, digits, `_`, `-` and, if `dots`, `.`.
pub fn is_name(name: &str, longest: usize, dots: bool) -> bool {
    let allowed =
        |c: u8| c.is_ascii_alphanumeric() || c == b'_' || c == b'-' || (dots && c == b'.');
    (1..=longest).contains(&name.len()) && name.bytes().all(allowed)
}

/// The nearest thing to `text` that `is_name` accepts without dots.
pub fn to_name(text: &str, longest: usize) -> String {
    let fit = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let name: String = text.chars().map(fit).take(longest).collect();
    if name.is_empty() { "_".into() } else { name }
}

/// The name under which a tool is served: clients reject dots.
pub fn served_name(name: &str) -> Cow<'_, str> {
    if name.contains('.') { name.replace('.', "_").into() } else { name.into() }
}

/// Spells out, as `\uXXXX`, whatever could move a cursor, break a line or reorder text. Compact
/// JSON stays JSON.
pub fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_char = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(unsafe_char) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if unsafe_char(c) {
            let _ = write!(shown, "\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// JavaScript cuts strings in the middle of a character, and spells the half that is left as an
/// escape that no parser of UTF-8 takes. `instead` gets the four digits of each.
pub fn replace_lone_halves(json: &str, instead: impl Fn(&str) -> String) -> String {
    let half = |text: &str| {
        let code = u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()?;
        Some(code & 0xfc00).filter(|it| matches!(it, 0xd800 | 0xdc00))
    };
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        mended += &rest[..at];
        rest = &rest[at..];
        let length = match half(rest) {
            Some(0xd800) if half(&rest[6..]) == Some(0xdc00) => 12,
            Some(_) => 6,
            None => 1 + usize::from(rest.starts_with("\\\\")),
        };
        mended += &if length == 6 { instead(&rest[2..6]) } else { rest[..length].into() };
        rest = &rest[length..];
    }
    mended + rest
}

/// Ends text with a full stop, unless it has one, so that another sentence can follow.
pub fn sentence(text: &str) -> String {
    let text = text.trim_end();
    let stop = if text.ends_with(['.', '!', '?', '。']) { "" } else { "." };
    format!("{text}{stop}")
}

/// Cuts text to about `longest` bytes. Redact first: a cut can hide a secret from its rule.
pub fn shorten(mut text: String, longest: usize) -> String {
    if text.len() > longest {
        let missing = text.len() - text.floor_char_boundary(longest);
        text.truncate(text.len() - missing);
        let _ = write!(text, "… ({missing} more bytes)");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_are_spelled_out() {
        assert_eq!(
            printable("a\u{1b}[2J\r\n\u{9b}\u{202e}龙"),
            "a\\u001b[2J\\u000d\\u000a\\u009b\\u202e龙"
        );
    }

    #[test]
    fn json_reads_back_as_it_was() {
        let text: String = ('\0'..='\u{ff}').chain(['龙', '\u{2028}', '🦞']).collect();
        let ends = text.char_indices().map(|(at, _)| &text[at..]);
        let numbers = (u64::MAX, i64::MIN, 0.1, 1e21, 5e-324, -0.0);
        let value = serde_json::json!({ &text: Vec::from_iter(ends), "numbers": numbers });
        assert_eq!(json(&value).parse::<serde_json::Value>().unwrap(), value);
    }

    #[test]
    fn a_cut_falls_between_characters() {
        assert_eq!(shorten("龙虾".into(), 4), "龙… (3 more bytes)");
        assert_eq!(shorten("龙虾".into(), 6), "龙虾");
    }
}
