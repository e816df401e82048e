//! Reads the code that may follow a sensitive name, and finds the string literals in it.

use std::ops::Range;

use super::names::mentions_secret;
use super::quotes::{self, is_quote};
use super::site::Site;
use super::text::{Text, is_among, is_identifier_byte};
use super::verdict::Tie;
use super::words::{List, Words, list, looks_generated};
use super::{blocks, lines};

/// A literal starts within this distance of its name.
const MAX_EXPRESSION: usize = 200;

/// Last words of functions and types that wrap a value and leave it what it is.
const CONVERSIONS: &List = &List::new(
    "from new of some ok str string byte bytes secret borrowed owned box cow literal text into \
     password token",
);
/// Functions whose argument stands in for a missing value.
const FALLBACKS: &List = &List::new("or else default");

/// Whether the word starts a call, an index, a generic type, a path of names, or a reference.
pub fn starts(line: Text, word: Range<usize>) -> bool {
    let text = line.until(word.end.min(word.start + MAX_EXPRESSION));
    let first = text.run(word.start, |byte| is_among(byte, b"&*!(@$["));
    let is_part = |byte| is_identifier_byte(byte) || byte == b'$';
    let (mut at, mut parts) = (first, 0);
    loop {
        let end = text.run(at, is_part);
        let part = &text.rest(at)[..end - at];
        if part.first().is_none_or(u8::is_ascii_digit) || part.len() >= 12 && looks_generated(part)
        {
            return parts == 0
                && first > word.start
                && matches!(line.byte(at), b'\'' | b']' | b')');
        }
        parts += 1;
        match ["?.", "!.", "::", "->", ".#", "."].iter().find(|joint| text.has(end, joint)) {
            Some(joint) if end + joint.len() < word.end => at = end + joint.len(),
            _ => {
                let is_whole = end == word.end;
                let is_referred = matches!(line.byte(word.start), b'&' | b'*' | b'!' | b'(' | b'[');
                return match line.rest(end) {
                    [b'(' | b'[', ..] | [b'!', b'(' | b'[', ..] => true,
                    [b'<', next, ..] if *next != b'/' => true,
                    _ if is_whole => parts > 1 || is_referred,
                    [next, ..] => (parts > 1 || is_referred) && is_among(*next, b",;)]}?|&:=+"),
                    [] => false,
                };
            }
        }
    }
}

/// Whether an expression is one that configuration uses to fetch a secret from elsewhere.
pub fn is_reference(word: &[u8]) -> bool {
    let is_source =
        |word| list!("env environ getenv var local data vault file lookup ref sub").has(word);
    matches!(word, [b'*' | b'&' | b'!', b'a'..=b'z' | b'A'..=b'Z', ..]) && !looks_generated(word)
        || matches!(word, [.., b'(' | b'['] | [b'a'..=b'z', .., b')'])
        || Words(word).any(is_source)
        || mentions_secret(word) && word.iter().any(|byte| is_among(*byte, b"([_"))
}

/// Reports the content of each string in the expression that starts here, or in each of
/// a list of expressions.
pub fn literals(
    site: &Site,
    start: usize,
    is_list: bool,
    mut report: impl FnMut(Range<usize>, Tie),
) {
    let (text, mut line) = (site.layer.text, site.text());
    let goes_on = |line: Text| {
        matches!(line.0.trim_ascii_end().last(), Some(b'(' | b'=' | b'\\' | b'|' | b'?'))
    };
    if blocks::find(line.until(start + MAX_EXPRESSION).0, start, [b'"', b'\'', b'`']).is_none()
        && !goes_on(line)
    {
        return;
    }
    let (mut at, mut depth, mut tie) = (start, 0_usize, Tie::Value);
    while at < start + MAX_EXPRESSION {
        if at >= line.0.len() {
            let Some(next) = goes_on(line).then(|| lines::next(text, line.0.len())).flatten()
            else {
                return;
            };
            (at, line) = (next.start, text.until(next.end));
            continue;
        }
        if let Some(opening) = quotes::opening(line, at) {
            let Some(string) = quotes::string(line, opening) else { return };
            if line.byte(string.end) == b':' {
                return;
            }
            report(string.content, tie);
            (at, tie) = (string.end, Tie::Nearby);
            continue;
        }
        let end = line.run(at, is_identifier_byte).max(at + 1);
        let last_word = || Words(&line.0[at..end]).next().unwrap_or_default();
        match *line.rest(at) {
            [b'(', ..] => depth += 1,
            [b'[', b']', ..] => at += 1,
            [b'[', ..] => (depth, tie) = (depth + 1, Tie::Nearby),
            [b')' | b']', ..] if depth > 0 => (depth, tie) = (depth - 1, Tie::Nearby),
            [b',', ..] if depth > 0 || is_list => tie = Tie::Nearby,
            [b')' | b']' | b'{' | b'}' | b',' | b';' | b'#', ..] | [b'/', b'/' | b'*', ..] => {
                return;
            }
            [b'|', b'|', ..] | [b'?', b'?', ..] if depth == 0 => {
                (at, tie) = (at + 1, Tie::Alternative)
            }
            // The parameters of a closure.
            [b'|', b'|', ..] => at += 1,
            [b'|', b'_', b'|', ..] => at += 2,
            [b' ' | b'\t' | b'.' | b':' | b'&' | b'\\' | b'!' | b'<' | b'>', ..] => {}
            [first, ..] if is_identifier_byte(first) && !is_quote(line.byte(end)) => {
                let is_path = matches!(line.byte(end), b'.' | b':' | b'<' | b'>');
                let is_called = matches!(line.byte(end), b'(' | b'!');
                if depth == 0 && FALLBACKS.has(last_word()) {
                    tie = Tie::Alternative;
                } else if !(is_path
                    || &line.0[at..end] == b"new"
                    || is_called && is_conversion(&line.0[at..end]))
                {
                    tie = Tie::Nearby;
                }
            }
            _ => tie = Tie::Nearby,
        }
        at = end.max(at + 1);
    }
}

/// As in `String::from`, `Some` and `SecretStr`, but not `get_secret`.
fn is_conversion(function: &[u8]) -> bool {
    let mut words = Words(function);
    let is_type = function.first().is_some_and(u8::is_ascii_uppercase);
    let last = words.next().unwrap_or_default();
    let first = words.last();
    CONVERSIONS.has(last)
        && match first {
            Some(first) => {
                is_type && !list!("get read find load").has(first) || list!("from value").has(first)
            }
            None => is_type || !mentions_secret(last),
        }
}
