//! Finds a sensitive name and what joins it to a value, in JSON, YAML, variables, headers, URLs,
//! command lines and XML.

use super::Scan;
use super::names::Kind;
use super::text::{Quote, Text, is_token_byte};
use super::values::{self, Joint, Key};

/// Only so much of a name is read.
const MAX_NAME: usize = 96;
/// How many members after a name may its `value` be.
const MAX_MEMBERS: usize = 12;

fn is_name_byte(byte: u8) -> bool {
    is_token_byte(byte) || byte == b'.'
}

pub fn detect(scan: &mut Scan, at: usize) -> usize {
    let text = scan.text;
    let end = text.run(at, is_name_byte);
    if !matches!(text.byte(end), b'"' | b'\\' | b'\'' | b':' | b'=' | b' ' | b'\t' | b'>') {
        return end;
    }
    let mut start = text.run_back(end, MAX_NAME, is_name_byte);
    let is_flag = text.has(start, "--");
    let Some((joint, value)) = joint(text, start, end, is_flag) else { return end };
    if text.before(start) == b' ' && end - start == 3 && text.has_in_any_case(start, "key") {
        start = text.run_back(start - 1, MAX_NAME, is_name_byte);
    }
    let in_query =
        matches!(text.before(start), b'?' | b'&') || start >= 6 && text.has(start - 6, "\\u0026");
    let Some(kind) = scan.names.classify(&text.0[start..end], in_query) else { return end };
    // What follows a flag in a sentence is seldom its value.
    let kind = if joint == Joint::Space && kind == Kind::Password { Kind::Token } else { kind };
    values::mask(scan, Key { kind, joint, start, in_query }, value).max(end)
}

/// What joins the name to a value, and where the value starts.
fn joint(text: Text, start: usize, end: usize, is_flag: bool) -> Option<(Joint, usize)> {
    if let Some(closing) = text.quote(end) {
        return after_quoted(text, closing, is_flag);
    }
    let after_name = end + usize::from(text.byte(end) == b'\'');
    let sign = text.skip_spaces(after_name);
    let (joint, length) = match (text.byte(sign), text.byte(sign + 1)) {
        (b'=', b'=') | (b':', b':' | b'/') => return None,
        (b'=', b'>') | (b':', b'=') => (Joint::Equals, 2),
        (b'=', _) => (Joint::Equals, 1),
        // A segment of a session key or a resource name.
        (b':', next) if text.before(start) == b':' && next != b' ' => return None,
        (b':', _) => (Joint::Colon, 1),
        (b'>', _) if text.before(start) == b'<' => return Some((Joint::Tag, sign + 1)),
        (next, _) if is_flag && sign > end && next != b'-' => return Some((Joint::Space, sign)),
        _ => return None,
    };
    let value = text.skip_spaces(sign + length);
    // In `TOKEN= other`, the value is empty.
    let is_empty = joint == Joint::Equals && sign == after_name && value > sign + length;
    (!is_empty).then_some((joint, value))
}

fn after_quoted(text: Text, closing: Quote, is_flag: bool) -> Option<(Joint, usize)> {
    let joint = Joint::Json(closing.depth);
    let sign = text.skip_whitespace(closing.end);
    let next = text.skip_whitespace(sign + 1);
    match text.byte(sign) {
        b':' => Some((joint, next)),
        b'=' if text.byte(sign + 1) != b'=' => Some((
            Joint::Equals,
            text.skip_spaces(sign + 1 + usize::from(text.byte(sign + 1) == b'>')),
        )),
        b',' => {
            // As in `["--token","..."]`, where the next string is not a member's name.
            let (string, after) = text.string(next, closing.depth)?;
            if text.byte(after) != b':' {
                return (is_flag && text.byte(string.start) != b'-').then_some((joint, next));
            }
            Some((joint, value_member(text, sign, closing.depth)?))
        }
        _ => None,
    }
}

/// Finds the value in a record such as `{"name":"API_KEY","kind":"env","value":"..."}`.
fn value_member(text: Text, mut comma: usize, depth: u8) -> Option<usize> {
    for _ in 0..MAX_MEMBERS {
        let (name, value) = text.member(comma + 1, depth).filter(|_| text.byte(comma) == b',')?;
        if name.eq_ignore_ascii_case(b"value") {
            return Some(value);
        }
        let scalar_end = || text.skip_whitespace(text.run(value, is_name_byte));
        comma = text.string(value, depth).map_or_else(scalar_end, |(_, next)| next);
    }
    None
}
