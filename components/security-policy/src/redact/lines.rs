//! Reads a line past what a viewer puts before it: a number, grep's path, or a diff's sign.

use std::ops::Range;

use super::text::{Text, is_among, is_blank, is_credential_byte};

/// Only so much of a line's start is read.
const MAX_MARGIN: usize = 256;

/// Where the line's own text starts, and the path that grep has put before it.
pub fn past_prefix<'a>(text: Text<'a>, start: usize) -> (usize, Option<&'a [u8]>) {
    let text = text.until(start + MAX_MARGIN);
    let past_number = |at: usize| {
        let end = text.run(at, |byte| byte.is_ascii_digit());
        let is_time = text.byte(end + 1).is_ascii_digit();
        match text.byte(end) {
            _ if end == at => None,
            b':' | b'-' if !is_time => Some(end + 1),
            b'\t' | b'|' => Some(end + 1),
            _ => text.past(end, '→'),
        }
    };
    if let Some(end) = past_number(text.blanks(start)) {
        return (end, None);
    }
    let word_end = text.run(start, |byte| is_credential_byte(byte) || byte == b'@');
    let path = &text.0[start..word_end];
    if text.byte(word_end) == b':' {
        match past_number(word_end + 1) {
            Some(end) => return (end, Some(path)),
            None if path.contains(&b'/')
                && path.contains(&b'.')
                && text.byte(word_end + 1) != b'_' =>
            {
                return (word_end + 1, Some(path));
            }
            None => {}
        }
    }
    // A line of context, as in `a/b.yml-12-`.
    let dot = path.iter().position(|&byte| byte == b'.').unwrap_or(path.len());
    let mut dashes = (start + dot..word_end).filter(|&at| text.byte(at) == b'-');
    match dashes.find_map(|dash| Some((dash, past_number(dash + 1)?))) {
        Some((dash, end)) => (end, Some(&text.0[start..dash])),
        // In `- item` the dash is a list's.
        None if text.has(start, "- ") && text.byte(start + 2).is_ascii_alphabetic() => {
            (start, None)
        }
        None => (start + usize::from(is_among(text.byte(start), b"+-")), None),
    }
}

/// What stands on the line before this place, without prefix, indentation, or the marks of a list
/// or a comment.
pub fn before<'a>(text: Text<'a>, start: usize, at: usize) -> &'a [u8] {
    let is_margin = |byte| is_blank(byte) || is_among(byte, b"-*#/>;$");
    let own = past_prefix(text.until(at), start).0;
    let first = text.until(at.min(own + MAX_MARGIN)).run(own, is_margin);
    &text.0[first.min(at)..at]
}

/// Whether the name that ends here is the end of the path that grep has put before the line.
pub fn ends_path(text: Text, start: usize, end: usize) -> bool {
    let is_path =
        |path: &[u8]| start + path.len() == end && path.iter().any(|it| is_among(*it, b"/."));
    text.byte(end) == b':'
        && text.byte(end + 1) != b' '
        && matches!(past_prefix(text, start), (own, Some(path)) if own > end + 1 && is_path(path))
}

/// The line after the one that ends here, without its prefix.
pub fn next(text: Text, end: usize) -> Option<Range<usize>> {
    let start = end + if text.has(end, "\r\n") { 2 } else { 1 };
    let end = (start < text.0.len()).then(|| text.line_end(start))?;
    Some(past_prefix(text.until(end), start).0..end)
}
