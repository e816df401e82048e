//! Where an unquoted value starts and ends.

use std::ops::Range;

use super::MASK_START;
use super::joints::{Joint, Key};
use super::names::{Kind, is_name_byte};
use super::site::Site;
use super::text::{Text, is_among, is_blank, is_token_byte};
use super::verdict::{ends_line, starts_line};
use super::words::{List, looks_generated};

const SCHEMES: &List = &List::new("bearer basic token bot apikey api-key negotiate oauth");
/// A longer word is not read again for each name inside it.
pub const LONG_WORD: usize = 256;

/// A value may go on past its first word, where the line or the cell holds nothing else.
pub fn value_end(site: &Site, key: &Key, word: Range<usize>) -> usize {
    let line = site.text();
    let trimmed = |end: usize| word.start + line.0[word.start..end].trim_ascii_end().len();
    let is_label = matches!(key.joint, Joint::Colon | Joint::SpacedEquals) && !key.in_json;
    if key.joint == Joint::Cell {
        let bar = line.until(word.end + LONG_WORD).run(word.end, |byte| byte != b'|');
        return if line.byte(bar) == b'|' { trimmed(bar) } else { word.end };
    }
    if key.kind == Kind::Header && is_label {
        // Cookies, and the parameters of a signature.
        let mut end = word.end;
        while matches!(line.rest(end), [b';' | b',', b' ', ..]) && starts_pair(line, end + 2) {
            end = word_end(line, key, end + 2, true);
        }
        return end;
    }
    let is_phrase = !looks_generated(&line.0[word.clone()]) && is_blank(line.byte(word.end));
    if word.end >= line.0.len() || key.in_chinese || key.in_query || !starts_line(site, key) {
        return word.end;
    }
    if is_phrase && is_label && key.kind == Kind::Password {
        let is_remark =
            |at: &usize| matches!(line.rest(*at), [b' ' | b'\t', b'#' | b';' | b'(', ..]);
        let is_field = |at: &usize| is_blank(line.byte(*at)) && starts_pair(line, at + 1);
        let end = (word.end..line.0.len()).find(|at| is_remark(at) || is_field(at));
        return trimmed(end.unwrap_or(line.0.len()));
    }
    // On a line of its own, quotes and closing brackets are a part of the value.
    let end = line.run(word.end, |byte| byte > b' ');
    let is_rest = !starts_pair(line, word.end + 1) && !line.has(word.end, "</");
    let is_cut =
        line.before(key.start) == b'"' || site.layer.depth == 0 && line.has(word.end, "\",");
    match is_rest && !is_cut && ends_line(line, end) && key.joint != Joint::Space {
        true => word.end.max(end - usize::from(matches!(line.before(end), b',' | b';'))),
        false => word.end,
    }
}

/// The end of an unquoted word. Punctuation ends it only where something else clearly follows,
/// such as another `name=` if the text `has_pairs`.
pub fn word_end(line: Text, key: &Key, mut at: usize, has_pairs: bool) -> usize {
    let ends_word = |byte: u8| matches!(byte, 0..=b' ' | b'"');
    let is_closer = |byte: u8| matches!(byte, b',' | b';' | b')' | b']' | b'}' | b'\'' | b'`');
    let in_sentence = matches!(key.joint, Joint::Verb | Joint::Space);
    loop {
        at = line.run(at, |byte| byte.is_ascii_alphanumeric());
        let mut next = at + 1;
        let stops = match line.byte(at) {
            byte if ends_word(byte) => true,
            0x80.. => {
                key.in_chinese && line.wide(at).is_some_and(|it| "，。；、（）".contains(it.0))
            }
            b'|' => key.joint == Joint::Cell,
            b'&' | b'#' | b')' if key.in_query => true,
            b',' | b']' | b'}' if key.in_json => true,
            b'*' if line.byte(next) == b'*' => {
                line.before(key.start) == b'*' && ends_word(line.byte(next + 1))
            }
            b'.' => in_sentence && ends_word(line.byte(next)),
            b'<' => line.byte(next) == b'/',
            b'\'' | b'`' if matches!(line.before(at), b'(' | b'[') => true,
            b'\\' => line.byte(next) == b'"',
            b'[' if line.has_mask(at) => {
                next = line.run(at + MASK_START.len(), is_token_byte);
                next += usize::from(line.byte(next) == b']');
                false
            }
            b'&' | b';' | b',' if has_pairs && starts_pair(line, next) => true,
            b',' if key.joint == Joint::Colon && starts_member(line, next) => true,
            byte if is_closer(byte) => {
                next = line.run(next, is_closer);
                ends_word(line.byte(next))
            }
            _ => false,
        };
        if stops {
            return at.min(line.0.len());
        }
        at = next;
    }
}

/// Whether another `name=` starts here.
fn starts_pair(line: Text, at: usize) -> bool {
    let end = line.until(at + LONG_WORD).run(at, is_name_byte);
    let after_space = end + usize::from(line.has_in_any_case(end, " id=")) * 3;
    line.byte(at).is_ascii_alphabetic() && line.byte(after_space) == b'='
        || line.byte(at) == b'_' && line.byte(end) == b'='
}

/// Whether another `name:` starts here.
fn starts_member(line: Text, at: usize) -> bool {
    let end = line.until(at + LONG_WORD).run(at, |byte| byte.is_ascii_alphabetic());
    end > at + 1 && line.byte(end) == b':'
}

/// Where the value starts in `!!str value` and `&anchor value`.
pub fn past_yaml_property(line: Text, at: usize) -> Option<usize> {
    let name = at + if line.has(at, "!!") { 2 } else { usize::from(line.byte(at) == b'&') };
    let end = line.until(name + LONG_WORD).run(name, is_token_byte);
    let value = line.blanks(end);
    let is_last = ends_line(line, line.run(value, |byte| byte > b' '));
    (name > at && value > end && is_last && !is_among(line.byte(value), b"!&#")).then_some(value)
}

pub fn until_end_tag(word: &[u8]) -> usize {
    word.windows(2).position(|pair| pair == b"</").unwrap_or(word.len())
}

pub fn past_scheme(text: Text, at: usize) -> usize {
    let end = text.until(at + 16).run(at, is_token_byte);
    if text.byte(end) == b' ' && SCHEMES.has(&text.0[at..end]) { end + 1 } else { at }
}
