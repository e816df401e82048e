//! Finds a sensitive name and what joins it to a value, in JSON, YAML, variables, headers, URLs,
//! command lines, XML, Markdown and coloured logs.

use super::Scan;
use super::names::{CHINESE, Kind};
use super::prose::starts_line;
use super::text::{ESCAPE, Quote, Text, is_emphasis, is_token_byte};
use super::values::{self, Joint, Key};

/// Only so much of a name is read.
const MAX_NAME: usize = 96;
/// Only so much of a table's row is read.
const MAX_ROW: usize = 256;
/// How many members after a name may its `value` be.
const MAX_MEMBERS: usize = 12;

fn is_name_byte(byte: u8) -> bool {
    is_token_byte(byte) || byte == b'.'
}

fn may_join(byte: u8) -> bool {
    const WIDE_COLON: u8 = "：".as_bytes()[0];
    matches!(
        byte,
        b'"' | b'\\' | b'\'' | b':' | b'=' | b' ' | b'\t' | b'>' | b'|' | ESCAPE | WIDE_COLON
    ) || is_emphasis(byte)
}

pub fn detect(scan: &mut Scan, at: usize) -> usize {
    let text = scan.text;
    let mut end = text.run(at, is_name_byte);
    if !may_join(text.byte(end)) {
        return end;
    }
    let mut start = text.past_colour(text.run_back(end, MAX_NAME, is_name_byte)).min(end);
    if text.byte(end) == b' ' && text.has_in_any_case(start, "setup code") {
        end = start + "setup code".len();
    }
    let is_flag = text.has(start, "--");
    let Some((joint, value)) = joint(text, start, end, is_flag) else { return end };
    if text.before(start) == b' ' && end - start == 3 && text.has_in_any_case(start, "key") {
        start = text.past_colour(text.run_back(start - 1, MAX_NAME, is_name_byte));
    }
    let in_query =
        matches!(text.before(start), b'?' | b'&') || start >= 6 && text.has(start - 6, "\\u0026");
    let Some(kind) = scan.names.classify(&text.0[start..end], in_query) else { return end };
    // What follows a flag in a sentence is seldom its value.
    let kind = if joint == Joint::Space && kind == Kind::Password { Kind::Token } else { kind };
    let in_chinese = joint == Joint::Colon && text.past(text.run(end, is_emphasis), '：').is_some();
    values::mask(scan, Key { kind, joint, start, in_query, in_chinese }, value).max(end)
}

pub fn chinese(scan: &mut Scan, at: usize) -> usize {
    let text = scan.text;
    let start = at - usize::from(text.byte(at) == b'u' && text.before(at) == b'\\');
    let named = || {
        let (first, next) = text.wide(start)?;
        let (second, end) = text.wide(next)?;
        let &(_, kind) = CHINESE.iter().find(|(name, _)| *name == [first, second])?;
        let (joint, value) = joint(text, start, end, false)?;
        Some((Key { kind, joint, start, in_query: false, in_chinese: true }, value))
    };
    named().map_or(at, |(key, value)| values::mask(scan, key, value))
}

/// What joins the name to a value, and where the value starts.
fn joint(text: Text, start: usize, end: usize, is_flag: bool) -> Option<(Joint, usize)> {
    if let Some(closing) = text.quote(end) {
        return after_quoted(text, closing, is_flag);
    }
    let after_name = text.run(end + usize::from(text.byte(end) == b'\''), is_emphasis);
    let after_name = text.skip_colours(after_name);
    let sign = text.skip_colours(text.skip_spaces(after_name));
    let (joint, length) = match (text.byte(sign), text.byte(sign + 1)) {
        (b'=', b'=') | (b':', b':' | b'/') => return None,
        (b'=', b'>') | (b':', b'=') => (Joint::Equals, 2),
        (b'=', _) => (Joint::Equals, 1),
        // A segment of a session key or a resource name.
        (b':', next) if text.before(start) == b':' && next != b' ' => return None,
        (b':', _) => (Joint::Colon, 1),
        (b'>', _) if text.before(start) == b'<' => return Some((Joint::Tag, sign + 1)),
        (b'|', _) if is_cell(text, start, sign) => (Joint::Cell, 1),
        (next, _) if is_flag && sign > end && !is_emphasis(text.byte(end)) && next != b'-' => {
            return Some((Joint::Space, sign));
        }
        _ => (Joint::Colon, text.past(sign, '：')? - sign),
    };
    let mut after_sign = text.skip_colours(sign + length);
    // As in `**Password:** value`.
    if joint == Joint::Colon && after_name == end && text.has(after_sign, "**") {
        let is_closing = text.before(start) == b'*' || text.byte(after_sign + 2) == b' ';
        after_sign += if is_closing { 2 } else { 0 };
    }
    let value = text.skip_spaces(text.past(after_sign, '\u{3000}').unwrap_or(after_sign));
    // In `TOKEN= other`, the value is empty.
    let is_empty = joint == Joint::Equals && sign == after_name && value > after_sign;
    (!is_empty).then_some((joint, text.skip_colours(value)))
}

/// Whether the name fills a cell of a table or ends the first one, and is not a column's heading.
fn is_cell(text: Text, start: usize, bar: usize) -> bool {
    let padding = text.run_back(start, MAX_NAME, |byte| byte == b' ' || is_emphasis(byte));
    let words = text.run_back(start, MAX_NAME, |byte| !matches!(byte, b'|' | b'\n'));
    let is_first = text.before(words) == b'|' && starts_line(text, words - 1);
    if text.before(padding) != b'|' && !is_first {
        return false;
    }
    let row = Text(&text.0[..text.0.len().min(bar + MAX_ROW)]);
    let below = row.skip_whitespace(row.units(bar, |byte| byte != b'\n'));
    !row.has(row.run(below, |byte| b"|: ".contains(&byte)), "--")
}

fn after_quoted(text: Text, closing: Quote, is_flag: bool) -> Option<(Joint, usize)> {
    let joint = Joint::Json(closing.depth);
    let skip = |at| text.skip_colours(text.skip_whitespace(text.skip_colours(at)));
    let sign = skip(closing.end);
    let next = skip(sign + 1);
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
