//! Reads bytes without bounds to check. The text may be JSON, or JSON within a JSON string, to any
//! depth.
//!
//! Each level of nesting doubles the backslashes before an escape, so a run of them and the
//! letter after it are read as one unit. A quote has 0, 1, 3, 7... of them, which gives its depth.

use super::{MASK_START, blocks};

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

    pub fn skip_whitespace(self, at: usize) -> usize {
        self.units(at, |byte| byte.is_ascii_whitespace())
    }

    /// How many strings lie around the `"` that is here.
    pub fn quote_depth(self, mark: usize) -> usize {
        let backslashes = self.0[..mark].iter().rev().take_while(|&&byte| byte == b'\\').count();
        backslashes.trailing_ones() as usize
    }

    /// The end of the spaces and tabs that start here.
    pub fn blanks(self, at: usize) -> usize {
        self.run(at, is_blank)
    }

    /// Where the line that holds this place ends, before its line break.
    pub fn line_end(self, at: usize) -> usize {
        blocks::find(self.0, at, [b'\n', b'\r']).unwrap_or(self.0.len())
    }

    /// The text up to this place.
    pub fn until(self, end: usize) -> Self {
        Self(&self.0[..end.min(self.0.len())])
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
                && (3..=5).any(|n| is_among(back(n), b"[;"))
    }

    /// Whether this is the `u` of a `\uXXXX`.
    fn is_code(self, at: usize) -> bool {
        self.byte(at) == b'u' && self.before(at) == b'\\' && self.hex(at + 1).is_some()
    }

    pub fn hex(self, at: usize) -> Option<u32> {
        let digits = self.rest(at).get(..4)?;
        digits.iter().try_fold(0, |code, &digit| Some(code * 16 + char::from(digit).to_digit(16)?))
    }
}

/// `contains` calls `memchr`, where this becomes a test of bits.
#[inline(always)]
pub fn is_among<const N: usize>(byte: u8, bytes: &[u8; N]) -> bool {
    bytes.iter().fold(false, |found, &known| found | (known == byte))
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

pub fn is_colour_byte(byte: u8) -> bool {
    byte.is_ascii_digit() || byte == b';'
}

/// Markdown's marks for emphasis and code.
pub fn is_emphasis(byte: u8) -> bool {
    matches!(byte, b'*' | b'`')
}

/// The alphabet of base64url, and of most tokens.
pub const fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// The bytes of any base64 or dotted token, but for padding.
pub fn is_credential_byte(byte: u8) -> bool {
    is_token_byte(byte) || matches!(byte, b'.' | b'+' | b'/' | b'~')
}

pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// The bytes of a name in source code.
pub fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The text before and after the first separator, at compile time.
pub const fn cut(text: &str, separator: u8) -> (&str, &str) {
    let mut at = 0;
    while at < text.len() {
        if text.as_bytes()[at] == separator {
            return (text.split_at(at).0, text.split_at(at + 1).1);
        }
        at += 1;
    }
    (text, "")
}
