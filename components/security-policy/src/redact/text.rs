//! Reads text that may be JSON, or JSON within a JSON string, to any depth, without decoding it.
//!
//! Each level of nesting doubles the backslashes before an escape, so a run of them and the
//! letter after it are read as one unit. A quote has 0, 1, 3, 7... of them, which gives its depth.

use std::ops::Range;

use super::MASK_START;

pub const ESCAPE: u8 = 0x1b;

#[derive(Clone, Copy)]
pub struct Text<'a>(pub &'a [u8]);

/// One character, however it is escaped.
#[derive(Clone, Copy)]
pub struct Unit {
    /// 0 at the end of the text, and above 127 for anything outside ASCII.
    pub byte: u8,
    pub end: usize,
}

/// A double quote, with the backslashes that belong to it.
#[derive(Clone, Copy)]
pub struct Quote {
    pub depth: u8,
    pub start: usize,
    pub end: usize,
}

impl<'a> Text<'a> {
    /// 0 outside the text.
    pub fn byte(self, at: usize) -> u8 {
        self.0.get(at).copied().unwrap_or(0)
    }

    pub fn before(self, at: usize) -> u8 {
        self.byte(at.wrapping_sub(1))
    }

    pub fn rest(self, at: usize) -> &'a [u8] {
        self.0.get(at..).unwrap_or_default()
    }

    pub fn has(self, at: usize, literal: &str) -> bool {
        self.rest(at).starts_with(literal.as_bytes())
    }

    pub fn has_in_any_case(self, at: usize, literal: &str) -> bool {
        let found = self.rest(at).get(..literal.len());
        found.is_some_and(|found| found.eq_ignore_ascii_case(literal.as_bytes()))
    }

    pub fn has_mask(self, at: usize) -> bool {
        self.has(at, MASK_START)
    }

    /// The end of the run of such bytes that starts here.
    pub fn run(self, at: usize, within: impl Fn(u8) -> bool) -> usize {
        at + self.rest(at).iter().take_while(|&&byte| within(byte)).count()
    }

    /// The start of the run of at most `most` such bytes that ends here.
    pub fn run_back(self, at: usize, most: usize, within: impl Fn(u8) -> bool) -> usize {
        let length = self.0[..at].iter().rev().take(most).take_while(|&&byte| within(byte)).count();
        self.past_escape(at - length).min(at)
    }

    pub fn unit(self, at: usize) -> Unit {
        let byte = self.byte(at);
        if byte != b'\\' {
            return Unit { byte, end: at + 1 };
        }
        let letter = self.run(at, |byte| byte == b'\\');
        let byte = match self.byte(letter) {
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            byte @ (b'"' | b'/' | b'b' | b'f') => byte,
            b'u' if let Some(code) = self.hex(letter + 1) => {
                return Unit { byte: code.try_into().unwrap_or(u8::MAX), end: letter + 5 };
            }
            _ => return Unit { byte: b'\\', end: letter },
        };
        Unit { byte, end: letter + 1 }
    }

    /// The character that starts here and its end, if it is escaped or takes three bytes, as
    /// Chinese ones do.
    pub fn wide(self, at: usize) -> Option<(char, usize)> {
        match self.byte(at) {
            0xE0..=0xEF => {
                Some((str::from_utf8(self.rest(at).get(..3)?).ok()?.chars().next()?, at + 3))
            }
            b'\\' => {
                let letter = self.run(at, |byte| byte == b'\\');
                let code = self.hex(letter + 1).filter(|_| self.byte(letter) == b'u')?;
                Some((char::from_u32(code)?, letter + 5))
            }
            _ => None,
        }
    }

    /// The place after this wide character, if it starts here.
    pub fn past(self, at: usize, character: char) -> Option<usize> {
        self.wide(at).filter(|(found, _)| *found == character).map(|(_, end)| end)
    }

    /// Skips a terminal's colour codes.
    pub fn skip_colours(self, mut at: usize) -> usize {
        loop {
            let escape = self.unit(at);
            if escape.byte != ESCAPE || self.byte(escape.end) != b'[' {
                return at;
            }
            let letter = self.run(escape.end + 1, is_colour_byte);
            if !matches!(self.byte(letter), b'm' | b'K') {
                return at;
            }
            at = letter + 1;
        }
    }

    /// Where a word starts that seems to start here, but perhaps with the end of a colour code.
    pub fn past_colour(self, at: usize) -> usize {
        let letter = self.run(at, is_colour_byte);
        let ends_code = match self.byte(letter) {
            b'm' if letter > at => matches!(self.before(at), b'[' | b';'),
            b'm' | b'K' => self.before(at) == b'[' && matches!(self.before(at - 1), ESCAPE | b'b'),
            _ => false,
        };
        if ends_code { letter + 1 } else { at }
    }

    /// The end of the run of such units that starts here.
    pub fn units(self, mut at: usize, within: impl Fn(u8) -> bool) -> usize {
        while at < self.0.len() {
            let unit = self.unit(at);
            if !within(unit.byte) {
                break;
            }
            at = unit.end;
        }
        at
    }

    pub fn skip_spaces(self, at: usize) -> usize {
        self.units(at, |byte| matches!(byte, b' ' | b'\t'))
    }

    pub fn skip_whitespace(self, at: usize) -> usize {
        self.units(at, |byte| byte.is_ascii_whitespace())
    }

    /// The quote that starts exactly here.
    pub fn quote(self, at: usize) -> Option<Quote> {
        let mark = self.run(at, |byte| byte == b'\\');
        (self.byte(mark) == b'"').then(|| self.quote_at(mark)).filter(|quote| quote.start == at)
    }

    /// The quote whose `"` is here.
    pub fn quote_at(self, mark: usize) -> Quote {
        let backslashes = self.0[..mark].iter().rev().take_while(|&&byte| byte == b'\\').count();
        let depth = backslashes.trailing_ones();
        Quote { depth: depth as u8, start: mark - ((1 << depth) - 1), end: mark + 1 }
    }

    /// Where the string that `opening` starts ends: at its own closing quote, at that of a string
    /// around it, or with its line.
    pub fn string_end(self, opening: Quote) -> usize {
        let mut at = opening.end;
        while let Some(distance) = memchr::memchr2(b'"', b'\n', self.rest(at)) {
            at += distance;
            if self.byte(at) == b'\n' {
                return at;
            }
            let quote = self.quote_at(at);
            if quote.depth <= opening.depth {
                return quote.start;
            }
            at += 1;
        }
        self.0.len()
    }

    /// The contents of the whole string of this depth that comes next, and the place of whatever
    /// follows it.
    pub fn string(self, at: usize, depth: u8) -> Option<(Range<usize>, usize)> {
        let quote = |at| self.quote(at).filter(|quote| quote.depth == depth);
        let opening = quote(self.skip_whitespace(at))?;
        let closing = quote(self.string_end(opening))?;
        Some((opening.end..closing.start, self.skip_whitespace(closing.end)))
    }

    /// The name of the member that comes next, and the place of its value.
    pub fn member(self, at: usize, depth: u8) -> Option<(&'a [u8], usize)> {
        let (name, colon) = self.string(at, depth).filter(|(_, next)| self.byte(*next) == b':')?;
        Some((&self.0[name], self.skip_whitespace(colon + 1)))
    }

    /// Whether a quote that ends here is followed by what follows a string in JSON.
    pub fn could_close(self, end: usize) -> bool {
        matches!(self.unit(self.skip_whitespace(end)).byte, 0 | b',' | b':' | b']' | b'}' | b'"')
    }

    /// The first place from here on that is not inside an escape.
    pub fn past_escape(self, at: usize) -> usize {
        if self.before(at) == b'\\'
            && matches!(self.byte(at), b'n' | b'r' | b't' | b'b' | b'f' | b'/')
        {
            return at + 1;
        }
        let mut letters = at.saturating_sub(4)..=at;
        letters.find(|&letter| self.is_code(letter)).map_or(at, |letter| letter + 5)
    }

    /// Whether a word can start here: after punctuation, an escape or a terminal's colour code.
    pub fn starts_word(self, at: usize) -> bool {
        let back = |distance: usize| self.byte(at.wrapping_sub(distance));
        !back(1).is_ascii_alphanumeric()
            || back(2) == b'\\'
            || back(3) == b'%'
            || at >= 5 && self.is_code(at - 5)
            || back(1) == b'm'
                && back(2).is_ascii_digit()
                && (3..=5).any(|n| b"[;".contains(&back(n)))
    }

    /// Whether this is the `u` of a `\uXXXX`.
    fn is_code(self, at: usize) -> bool {
        self.byte(at) == b'u' && self.before(at) == b'\\' && self.hex(at + 1).is_some()
    }

    fn hex(self, at: usize) -> Option<u32> {
        let digits = self.rest(at).get(..4)?;
        digits.iter().try_fold(0, |code, &digit| Some(code * 16 + char::from(digit).to_digit(16)?))
    }
}

fn is_colour_byte(byte: u8) -> bool {
    byte.is_ascii_digit() || byte == b';'
}

/// Markdown's marks for emphasis and code.
pub fn is_emphasis(byte: u8) -> bool {
    matches!(byte, b'*' | b'`')
}

/// The alphabet of base64url, and of most tokens.
pub fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// The bytes of any base64 or dotted token, but for padding.
pub fn is_credential_byte(byte: u8) -> bool {
    is_token_byte(byte) || matches!(byte, b'.' | b'+' | b'/' | b'~')
}

/// Whether a word looks made by a machine, rather than a name, a path or a number.
pub fn looks_generated(word: &[u8]) -> bool {
    let count = |kind: fn(&u8) -> bool| word.iter().filter(|byte| kind(byte)).count();
    let (digits, upper) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    let lower = count(u8::is_ascii_lowercase);
    let is_variable = lower == 0 && word.contains(&b'_');
    word.len() >= 16
        && !is_variable
        && !matches!(word[0], b'/' | b'.' | b'~')
        && (digits > 0 && upper + lower > 0 || upper.min(lower) * 4 >= word.len())
}
