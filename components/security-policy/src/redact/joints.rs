//! Reads what joins a sensitive name to its value, in code, configuration, headers, URLs, command
//! lines, XML, Markdown and logs.

use super::names::{self, Kind, Name, is_name_byte};
use super::quotes::{self, Quoted, is_quote};
use super::site::Site;
use super::text::{Text, is_among, is_blank, is_emphasis, is_identifier_byte};
use super::words::list;
use super::{lines, records};

/// Only so much of a type, a label or a cell is read.
const MAX_READ: usize = 96;
/// Only so much of a tag or of a table's row is read.
const MAX_MARKUP: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Joint {
    /// `name: value`, and the `value` of a record.
    Colon,
    /// `name=value`.
    Equals,
    /// `name = value`, and `name => value`.
    SpacedEquals,
    /// `name := value` and `name: Type = value`, which only code has.
    Declaration,
    /// `name == value`.
    Comparison,
    /// `name(value)`.
    Call,
    /// `f("name", value)`.
    Argument,
    /// `--name value`.
    Flag,
    /// `name value`.
    Space,
    /// `name is value`.
    Verb,
    /// `${name:-value}`.
    Fallback,
    /// `<name>value</name>`.
    Tag,
    /// `| name | value |`.
    Cell,
}

/// A sensitive name that has a value.
pub struct Key<'a> {
    pub name: &'a [u8],
    pub kind: Kind,
    pub joint: Joint,
    /// Where the name starts, with its quote. For a record, where its `value` starts.
    pub start: usize,
    /// The name is in double quotes and a colon or a comma follows, so the text may be JSON.
    pub in_json: bool,
    pub in_query: bool,
    /// The name or its colon is Chinese, so no space need end the value.
    pub in_chinese: bool,
}

/// The name as a key, and where its value starts.
pub fn read<'a>(site: &Site<'a>, name: Name, quoted: Option<&Quoted>) -> Option<(Key<'a>, usize)> {
    let (text, range) = (site.layer.text, name.range);
    let start = quoted.map_or(range.start, |quoted| quoted.start);
    let end = quoted.map_or(range.end, |quoted| quoted.end);
    let mut key = Key {
        name: &text.0[range.clone()],
        kind: name.kind,
        joint: Joint::Colon,
        start,
        in_json: quoted.is_some_and(|quoted| quoted.mark == b'"'),
        in_query: quoted.is_none() && names::in_query(text, start),
        in_chinese: !text.byte(range.start).is_ascii_alphanumeric()
            && text.wide(range.start).is_some()
            || text.past(text.run(end, is_emphasis), '：').is_some(),
    };
    let joined = match quoted {
        Some(quoted) => after_quoted(site, &key, quoted),
        None if lines::ends_path(site.text(), site.line.start, end) => return None,
        None => after_bare(site.text(), &key, end),
    };
    let (joint, value) = joined.or_else(|| {
        let label = records::value_label(site, start..end)?;
        (key.start, key.in_json) = (label.start, text.byte(label.start) == b'"');
        let is_tag = text.before(label.start) == b'<';
        sign(text, &key, label.end).or(is_tag.then_some((Joint::Tag, label.end + 1)))
    })?;
    key.joint = joint;
    key.in_json &= matches!(joint, Joint::Colon | Joint::Flag);
    Some((key, value))
}

fn after_quoted(site: &Site, key: &Key, quoted: &Quoted) -> Option<(Joint, usize)> {
    let text = site.layer.text;
    let content = &text.0[quoted.content.clone()];
    if content.len() > MAX_READ + key.name.len() || content.split(|&it| it == b' ').count() > 3 {
        return None;
    }
    let next = text.run(quoted.end, |byte| byte.is_ascii_whitespace());
    let item = text.run(next + 1, |byte| byte.is_ascii_whitespace());
    let opener = text.before(text.run_back(quoted.start, MAX_READ, |it| it.is_ascii_whitespace()));
    match text.byte(next) {
        // In `a ? "token" : "word"` the colon joins nothing.
        b':' if opener == b'?' && text.has(quoted.start.wrapping_sub(2), "? ") => None,
        b':' if key.in_json && !matches!(text.byte(next + 1), b':' | b'=') => {
            Some((Joint::Colon, item))
        }
        b',' if content.starts_with(b"--") => {
            let value = quotes::string(site.moved_to(item).text(), item)?;
            let is_value =
                text.byte(value.content.start) != b'-' && text.byte(text.blanks(value.end)) != b':';
            is_value.then_some((Joint::Flag, item))
        }
        b',' if opener == b'(' && !text.has(item, "default=") => Some((Joint::Argument, item)),
        // As in `headers["token"] = value` and `env("TOKEN") || value`.
        b']' | b')' if opener != b',' => sign(site.text(), key, next + 1)
            .filter(|(joint, _)| *joint != Joint::Colon)
            .or_else(|| fallback(site.text(), next + 1)),
        b'>' if opener == b'=' && text.byte(item) != b'<' => Some((Joint::Tag, next + 1)),
        _ => sign(site.text(), key, quoted.end),
    }
}

fn after_bare(line: Text, key: &Key, end: usize) -> Option<(Joint, usize)> {
    let start = key.start;
    if line.has(start.wrapping_sub(2), "${") && line.byte(end) == b':' {
        let length = 1 + usize::from(matches!(line.byte(end + 1), b'-' | b'='));
        return (!is_among(line.byte(end + 1), b"?+")).then_some((Joint::Fallback, end + length));
    }
    let opens_tag =
        line.before(line.run_back(start, MAX_READ, |it| is_name_byte(it) || it == b':'));
    if opens_tag == b'<' && matches!(line.byte(end), b'>' | b' ') {
        let close = line.until(end + MAX_MARKUP).run(end, |byte| !matches!(byte, b'>' | b'<'));
        return (line.byte(close) == b'>').then_some((Joint::Tag, close + 1));
    }
    if let Some(value) = after_type(line, end) {
        return Some((Joint::Declaration, value));
    }
    if let Some(joined) = sign(line, key, end).or_else(|| fallback(line, end)) {
        return Some(joined);
    }
    let next = line.blanks(end);
    match line.byte(next) {
        b'(' | b'{' if next == end => Some((Joint::Call, next + 1)),
        b'{' if line.has(next, "{ get; set; } = ") => {
            Some((Joint::Declaration, line.run(next, |byte| byte != b'=') + 2))
        }
        0 | b'-' | b'=' | b':' | b'|' | b',' => None,
        _ if next == end || key.in_chinese => None,
        _ if key.name.starts_with(b"-") => Some((Joint::Flag, next)),
        _ => Some(after_words(line, key, next)),
    }
}

/// Reads a colon, an equals sign or a table's bar.
fn sign(text: Text, key: &Key, end: usize) -> Option<(Joint, usize)> {
    let after_name = text.run(end, |byte| is_emphasis(byte) || matches!(byte, b'\'' | b'"'));
    let sign = text.blanks(after_name);
    let (joint, length) = match *text.rest(sign) {
        [b'=' | b'!', b'=', b'=', ..] => (Joint::Comparison, 3),
        [b'=' | b'!', b'=', ..] => (Joint::Comparison, 2),
        [b':', b':', ..] | [b':', b'/', b'/', ..] => return None,
        [b'=', b'>', b' ' | b'"' | b'\'', ..] | [b'?', b'=', ..] => (Joint::SpacedEquals, 2),
        [b':', b'=', ..] | [b'<', b'-', b' ', ..] => (Joint::Declaration, 2),
        [b'=', ..] if sign > after_name => (Joint::SpacedEquals, 1),
        [b'=', ..] => (Joint::Equals, 1),
        // A segment of a session key or a resource name.
        [b':', next, ..] if text.before(key.start) == b':' && next != b' ' && !is_quote(next) => {
            return None;
        }
        // As in `cat: /etc/passwd: Permission denied`.
        [b':', ..] if text.has(key.start.wrapping_sub(1), "/passwd") => return None,
        [b':', ..] => (Joint::Colon, 1),
        [b'|', ..] if is_cell(text, key.start) => (Joint::Cell, 1),
        _ => (Joint::Colon, text.past(sign, '：')? - sign),
    };
    let mut after_sign = sign + length;
    // As in `**Password:** value`.
    if joint == Joint::Colon && after_name == end && text.has(after_sign, "**") {
        let is_closing = text.before(key.start) == b'*' || text.byte(after_sign + 2) == b' ';
        after_sign += if is_closing { 2 } else { 0 };
    }
    let value = text.blanks(text.past(after_sign, '\u{3000}').unwrap_or(after_sign));
    match joint {
        // In `TOKEN= other`, the value is empty.
        Joint::Equals if value > after_sign && quotes::opening(text, value).is_none() => None,
        _ => Some((joint, value)),
    }
}

/// As in `process.env.TOKEN || value`.
fn fallback(line: Text, end: usize) -> Option<(Joint, usize)> {
    let sign = line.blanks(end);
    let word = ["|| ", "?? ", "or "].into_iter().find(|word| line.has(sign, word))?;
    Some((Joint::Comparison, sign + word.len()))
}

/// Where the value starts in `name: Type = value`, `name Type = value` or `name[] = value`.
fn after_type(line: Text, end: usize) -> Option<usize> {
    let start = end + usize::from(line.byte(end) == b'?');
    let start = start + usize::from(line.has(start, ": "));
    let is_type = |byte| is_identifier_byte(byte) || is_among(byte, b" &'<>[]|.?*;:");
    let sign = line.until(start + MAX_READ).run(start, is_type);
    if !line.has(sign.wrapping_sub(1), " = ") || !is_among(line.byte(start), b" [") {
        return None;
    }
    let name = line.0.get(start..sign)?.trim_ascii();
    let is_one = !name.contains(&b' ') || name.iter().any(|byte| is_among(*byte, b"&|"));
    let starts_type =
        name.first().is_some_and(|it| it.is_ascii_alphabetic() || is_among(*it, b"&[*"));
    (is_one && starts_type).then(|| line.blanks(sign + 1))
}

/// Reads past the words in `password is x`, `password for ann: x` and `secret 5 x`.
fn after_words(line: Text, key: &Key, first: usize) -> (Joint, usize) {
    let line = line.until(first + MAX_READ);
    let word_at = |at: usize| &line.rest(at)[..line.run(at, |byte| !is_blank(byte)) - at];
    let past = |at: usize| line.blanks(at + word_at(at).len());
    if key.name.eq_ignore_ascii_case(b"identified") {
        let before = line.0.get(..key.start).unwrap_or_default().trim_ascii_end();
        let is_prose =
            [" is", " are", " be", "ly"].iter().any(|end| before.ends_with(end.as_bytes()));
        let by =
            if word_at(first).eq_ignore_ascii_case(b"with") { past(past(first)) } else { first };
        return (Joint::Space, if is_prose { first } else { past(by) });
    }
    if list!("0 5 7 8 9").has(word_at(first)) {
        return (Joint::Space, past(first));
    }
    let is_owner = list!("for of").has(word_at(first));
    let mut at = first;
    for _ in 0..if is_owner { 5 } else { 2 } {
        let word = word_at(at);
        if list!("is was is: to").has(word) || is_owner && word.ends_with(b":") {
            let is_label = word.ends_with(b":") && past(past(at)) >= line.0.len();
            return (if is_label { Joint::Colon } else { Joint::Verb }, past(at));
        }
        if !is_owner && !list!("set reset changed").has(word) {
            break;
        }
        at = past(at);
    }
    (Joint::Space, first)
}

/// Whether the name fills a cell of a table, or ends the first one.
fn is_cell(text: Text, start: usize) -> bool {
    let padding = text.run_back(start, MAX_READ, |byte| byte == b' ' || is_emphasis(byte));
    let words = text.run_back(start, MAX_READ, |byte| !matches!(byte, b'|' | b'\n'));
    let is_first =
        || matches!(text.before(text.run_back(words - 1, MAX_READ, is_blank)), 0 | b'\n');
    let row = text.run_back(start, MAX_MARKUP, |byte| byte != b'\n');
    let is_row = text.byte(text.blanks(lines::past_prefix(text, row).0)) == b'|';
    is_row
        && !matches!(text.byte(start), b'"' | b'\'')
        && (text.before(padding) == b'|' || text.before(words) == b'|' && is_first())
}
