//! Finds the quoted strings of a line, in any language. On JSON it is exact.
//!
//! Each line is read by itself, so a stray quote cannot change how a later line is read.

use std::ops::Range;

use super::blocks::find_unescaped;
use super::text::Text;

#[derive(Clone)]
pub struct Quoted {
    pub mark: u8,
    pub start: usize,
    pub content: Range<usize>,
    pub end: usize,
}

pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

/// The string whose opening quote is here, if `line` closes it. A quote that a letter follows
/// closes nothing: it is an apostrophe, or opens a string itself.
pub fn string(line: Text, start: usize) -> Option<Quoted> {
    let mark = Some(line.byte(start)).filter(|&byte| is_quote(byte))?;
    if line.rest(start).starts_with(&[mark; 3]) {
        let length = line.rest(start + 3).windows(3).position(|end| end == [mark; 3])?;
        let content = start + 3..start + 3 + length;
        return Some(Quoted { mark, start, end: content.end + 3, content });
    }
    let mut close = find_unescaped(line.0, start + 1, mark)?;
    // YAML and SQL write an apostrophe twice.
    while mark == b'\'' && line.byte(close + 1) == mark {
        close = find_unescaped(line.0, close + 2, mark)?;
    }
    let closes = !line.byte(close + 1).is_ascii_alphanumeric();
    closes.then_some(Quoted { mark, start, content: start + 1..close, end: close + 1 })
}

/// Where the quote is, if a string starts here, perhaps with a prefix such as `b`, `r#` or `@`.
pub fn opening(line: Text, at: usize) -> Option<usize> {
    let prefix = line.until(at + 3).run(at, |byte| is_prefix(byte) || matches!(byte, b'#' | b'@'));
    let is_escaped = line.has(at, "\\\"");
    (is_quote(line.byte(prefix)) || is_escaped).then_some(prefix + usize::from(is_escaped))
}

fn is_prefix(byte: u8) -> bool {
    matches!(byte.to_ascii_lowercase(), b'b' | b'f' | b'r' | b'u') || matches!(byte, b'L' | b'N')
}

/// Moves forward through a text, and knows its line and whether it is in a string.
#[derive(Default)]
pub struct Cursor {
    pub line: Range<usize>,
    /// The end of the line's last string, or the line's start.
    pub outside: usize,
    read: usize,
}

impl Cursor {
    /// Moves to this place. If a string holds it, moves past that string and gives it.
    pub fn string_around(&mut self, text: Text, at: usize) -> Option<Quoted> {
        if at >= self.line.end {
            let passed = &text.0[self.line.end..at];
            let start = memchr::memrchr2(b'\n', b'\r', passed);
            let start = start.map_or(self.line.start, |offset| self.line.end + offset + 1);
            *self = Self { line: start..text.line_end(at), outside: start, read: start };
        }
        let line = text.until(self.line.end);
        while self.read < at {
            let is_plain = |byte| !is_quote(byte) && byte != b'\\';
            self.read = line.until(at).run(self.read, is_plain);
            if self.read < at
                && let Some(string) = self.take_string(line)
            {
                self.read = string.end;
                if string.end > at {
                    return Some(string);
                }
                self.outside = string.end;
            }
        }
        None
    }

    /// The string that starts at the next quote or backslash. Without one, moves past that.
    fn take_string(&mut self, line: Text) -> Option<Quoted> {
        let (at, end) = (self.read, line.0.len());
        let rest_of_line = |from| Some(Quoted { mark: b'"', start: from, content: from..end, end });
        self.read += 1;
        if line.byte(at) == b'\\' {
            self.read += 1;
            // Part of a string whose quotes are out of view, as on one page of a long result.
            return rest_of_line(self.outside).filter(|_| matches!(line.byte(at + 1), b'"' | b'n'));
        }
        let prefix = line.0[..at].iter().rev().take(2).take_while(|&&byte| is_prefix(byte)).count();
        if line.before(at - prefix).is_ascii_alphanumeric() {
            return None;
        }
        string(line, at).or_else(|| {
            let is_cut = line.byte(at) == b'"' && find_unescaped(line.0, at + 1, b'"').is_none();
            rest_of_line(at + 1).filter(|_| is_cut)
        })
    }
}
