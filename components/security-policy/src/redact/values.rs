//! Masks the value of a sensitive name.

use std::ops::Range;

use super::names::{Kind, is_any};
use super::prose::{is_prose, starts_line};
use super::text::{Quote, Text, is_credential_byte, is_token_byte, looks_generated};
use super::{MASK_START, Scan};

pub const RULE: &str = "sensitive-key";

/// Values that say something about a secret without being one.
const STAND_INS: &[&str] = &[
    "__OPENCLAW_REDACTED__",
    "true",
    "false",
    "null",
    "nil",
    "none",
    "undefined",
    "string",
    "str",
    "required",
    "optional",
    "missing",
    "unset",
    "set",
    "present",
    "configured",
    "redacted",
    "yes",
    "no",
    "on",
    "off",
    "ok",
    "bearer",
    "basic",
];
/// How the names of members end that describe a secret.
const DESCRIPTIONS: &[&str] = &["id", "Id", "hash", "Hash", "name", "Name", "Key", "model"];
const SCHEMES: [&str; 4] = ["bearer ", "basic ", "token ", "bot "];
/// A stand-in is no longer than this.
const MAX_STAND_IN: usize = 80;

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Joint {
    /// The name is a JSON string at this depth.
    Json(u8),
    Colon,
    Equals,
    /// As in `--token value`.
    Space,
    /// As in `<token>value</token>`.
    Tag,
    /// As in `| token | value |`.
    Cell,
}

#[derive(Clone, Copy)]
pub struct Key {
    pub kind: Kind,
    pub joint: Joint,
    pub start: usize,
    pub in_query: bool,
    /// The name or its colon is Chinese, so no space need end the value.
    pub in_chinese: bool,
}

/// Masks the value that starts at `at`, and says where to look for the next name.
pub fn mask(scan: &mut Scan, key: Key, at: usize) -> usize {
    let text = scan.text;
    if let Some(opening) = text.quote(at) {
        // In `{"prompt":"password:","a":1}` the quote ends a string, and starts no value.
        if key.joint != Joint::Json(opening.depth) && text.could_close(opening.end) {
            return at;
        }
        return mask_text(scan, key.kind, opening.end..text.string_end(opening));
    }
    match (text.byte(at), key.joint) {
        _ if text.has_mask(at) => at,
        (_, Joint::Tag) => {
            let end = until(text, at, b'<');
            if text.has(end, "</") { mask_text(scan, key.kind, at..end) } else { at }
        }
        (b'[' | b'{', _) => {
            mask_children(scan, key.kind, at);
            at
        }
        (b'-' | b'0'..=b'9', Joint::Json(depth)) => mask_number(scan, key.kind, at, depth),
        (mark @ (b'\'' | b'`'), _) => mask_text(scan, key.kind, at + 1..until(text, at + 1, mark)),
        (b'<', _) if is_placeholder(text, at) => at,
        (b'|' | b'>', Joint::Colon) if !key.kind.is_doubtful() => mask_block(scan, key, at),
        _ => mask_bare(scan, key, at),
    }
}

/// Masks a value whose extent is known.
fn mask_text(scan: &mut Scan, kind: Kind, range: Range<usize>) -> usize {
    let start = past_scheme(scan.text, range.start).min(range.end);
    let value = &scan.text.0[start..range.end];
    let is_generated = || {
        value.iter().all(|&byte| is_credential_byte(byte) || byte == b'=') && looks_generated(value)
    };
    if kind.is_doubtful() && !is_generated() || is_stand_in(value) {
        return range.start;
    }
    scan.mask(start..range.end, RULE);
    range.end
}

fn mask_number(scan: &mut Scan, kind: Kind, at: usize, depth: u8) -> usize {
    let end = scan.text.run(at, is_credential_byte);
    if kind == Kind::Password || kind == Kind::Token && end - at >= 6 {
        scan.mask_as(at..end, RULE, Some(depth));
    }
    end
}

/// Masks the strings at the start of a list, and those of an object that hold its secret. Most
/// members of such an object describe the secret, as a schema or a reference does.
fn mask_children(scan: &mut Scan, kind: Kind, open: usize) {
    let text = scan.text;
    // In `["token=[","a"]` the quote ends a string, and starts no item.
    let first = text.quote(text.skip_whitespace(open + 1));
    let Some(Quote { depth, .. }) = first.filter(|quote| !text.could_close(quote.end)) else {
        return;
    };
    let child = |at: usize| match text.byte(open) {
        b'{' => text.member(at, depth).and_then(|(name, value)| {
            let describes = DESCRIPTIONS.iter().any(|end| name.ends_with(end.as_bytes()));
            let is_secret = name == b"value" || kind == Kind::Several && !describes;
            Some((is_secret, text.string(value, depth)?))
        }),
        _ => Some((true, text.string(at, depth)?)),
    };
    let mut at = open;
    while let Some((is_secret, (value, next))) = child(at + 1) {
        if is_secret {
            mask_text(scan, kind, value);
        }
        if text.byte(next) != b',' {
            return;
        }
        at = next;
    }
}

/// Masks a YAML block scalar: the lines that are indented further than its name.
fn mask_block(scan: &mut Scan, key: Key, at: usize) -> usize {
    let text = scan.text;
    let margin = key.start - text.run_back(key.start, usize::MAX, |byte| byte == b' ');
    let mut end = text.run(at + 1, |byte| matches!(byte, b'-' | b'+'));
    let mut start = None;
    loop {
        let line = text.units(end, |byte| matches!(byte, b'\r' | b'\n'));
        let content = text.run(line, |byte| byte == b' ');
        if line == end || content - line <= margin {
            return start.map_or(at, |start| mask_text(scan, key.kind, start..end).max(end));
        }
        start.get_or_insert(content);
        end = until(text, content, b'\n');
    }
}

fn mask_bare(scan: &mut Scan, key: Key, at: usize) -> usize {
    let text = scan.text;
    if key.kind.is_doubtful() {
        let start = past_scheme(text, at);
        let end = text.run(start, |byte| is_credential_byte(byte) || byte == b'%');
        if looks_generated(&text.0[start..end]) && !text.has_mask(end) {
            scan.mask(start..text.run(end, |byte| byte == b'='), RULE);
        }
        return at;
    }
    let start = past_scheme(text, at);
    let word_end = word_end(text, key, start);
    let word = &text.0[start..word_end];
    let has_scheme = start > at;
    if text.has_mask(start)
        || is_stand_in(word)
        || !has_scheme && is_prose(text, key, start..word_end)
    {
        // A long word is not read again for each name inside it.
        return if word.len() > MAX_STAND_IN { word_end } else { at };
    }
    let fills_line = key.kind == Kind::Header && key.joint == Joint::Colon && !has_scheme
        || key.kind == Kind::Password && key.joint == Joint::Colon && starts_line(text, key.start);
    let end = match key.joint {
        Joint::Cell => {
            let bar = until(text, word_end, b'|');
            let is_closed = text.byte(bar) == b'|';
            if is_closed { start + text.0[start..bar].trim_ascii_end().len() } else { word_end }
        }
        _ if fills_line && !ends_clause(text, key, word_end) => until(text, start, b'\n'),
        _ => word_end,
    };
    scan.mask(start..end, RULE);
    end
}

/// The end of an unquoted value. Punctuation ends it only where something else clearly follows.
fn word_end(text: Text, key: Key, mut at: usize) -> usize {
    let ends_word = |byte: u8| matches!(byte, 0..=b' ' | b'"');
    let is_closer = |byte: u8| matches!(byte, b',' | b';' | b')' | b']' | b'}' | b'\'' | b'`');
    let is_json = matches!(key.joint, Joint::Json(_));
    loop {
        let unit = text.unit(at);
        let mut next = unit.end;
        let stops = match unit.byte {
            byte if ends_word(byte) => true,
            0x80.. if ends_clause(text, key, at) => true,
            b'|' if key.joint == Joint::Cell => true,
            b'&' | b'#' if key.in_query => true,
            b',' | b']' | b'}' if is_json => true,
            b'<' => text.byte(next) == b'/',
            b'[' if text.has_mask(at) => {
                next = text.run(at + MASK_START.len(), is_token_byte);
                next += usize::from(text.byte(next) == b']');
                false
            }
            b'&' | b';' | b',' if starts_pair(text, next) => true,
            byte if is_closer(byte) => {
                next = text.run(next, is_closer);
                ends_word(text.unit(next).byte)
            }
            _ => false,
        };
        if stops {
            return at;
        }
        at = next;
    }
}

fn ends_clause(text: Text, key: Key, at: usize) -> bool {
    key.in_chinese && text.wide(at).is_some_and(|(mark, _)| "，。；、（）".contains(mark))
}

fn starts_pair(text: Text, at: usize) -> bool {
    let end = text.run(at, is_token_byte);
    end > at && text.byte(end) == b'='
}

/// The next `mark`, end of line, or quote that could end a string around the text.
pub fn until(text: Text, mut at: usize, mark: u8) -> usize {
    loop {
        let unit = text.unit(at);
        let closes = unit.byte == b'"' && text.could_close(unit.end);
        if closes || unit.byte == mark || matches!(unit.byte, 0 | b'\r' | b'\n') {
            return at;
        }
        at = unit.end;
    }
}

/// As in `<your key>`.
fn is_placeholder(text: Text, at: usize) -> bool {
    let close = text.rest(at).iter().take(MAX_STAND_IN).position(|&byte| byte == b'>');
    close.is_some_and(|length| is_stand_in(&text.0[at..=at + length]))
}

fn past_scheme(text: Text, at: usize) -> usize {
    at + SCHEMES.iter().find(|scheme| text.has_in_any_case(at, scheme)).map_or(0, |s| s.len())
}

/// Whether a value is empty, masked already, or a reference such as `${TOKEN}` or `<your key>`.
pub fn is_stand_in(value: &[u8]) -> bool {
    let is_variable = |name: &[u8]| {
        name.iter().all(|&byte| byte.is_ascii_uppercase() || b"_0123456789".contains(&byte))
    };
    let is_label = |label: &[u8]| {
        label.iter().all(|&byte| byte.is_ascii_alphabetic() || b" _-.:".contains(&byte))
    };
    value.len() <= MAX_STAND_IN
        && match value {
            [b'$', b'{', name @ .., b'}'] | [b'$', b'{', name @ ..] | [b'$', name @ ..]
                if is_variable(name) =>
            {
                true
            }
            [b'<', label @ .., b'>'] | [b'[', label @ .., b']'] => is_label(label),
            [b'{', b'{', label @ .., b'}', b'}'] | [b'$', b'{', label @ .., b'}'] => {
                is_label(label)
            }
            [prefix @ .., b'-' | b'_', b'.', b'.', b'.'] if prefix.len() < 8 => true,
            _ => {
                value.iter().all(|byte| b"*.}]) ".contains(byte))
                    || ["…", "•"].iter().any(|dots| value.chunks(3).all(|c| c == dots.as_bytes()))
                    || is_any(value, STAND_INS)
            }
        }
}
