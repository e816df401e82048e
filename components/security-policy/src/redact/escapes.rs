//! Takes one level of escapes, or a terminal's colour codes, out of a text, and maps places
//! between the two.

use std::ops::Range;

use super::blocks;
use super::text::{ESCAPE, Text, is_colour_byte};

/// A copy of this fixed size is a few instructions, and one of any other is a call.
const SHORT_COPY: usize = 64;

#[derive(Clone, Copy)]
pub enum Encoding {
    Backslashes,
    Colours,
}

/// An escape, and the character that it stands for.
type Escape = (Range<usize>, Option<char>);

impl Encoding {
    pub fn is_in(self, text: Text) -> bool {
        self.next(text, 0).is_some()
    }

    /// The plain text. `places`, which are in order, are moved to where they lie in it.
    #[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
    pub fn decode<'a>(
        self,
        text: Text,
        mut places: impl Iterator<Item = &'a mut usize>,
    ) -> Vec<u8> {
        let (mut plain, mut copied) = (Vec::with_capacity(text.0.len() + SHORT_COPY), 0);
        let (mut place, end) = (places.next(), text.0.len());
        loop {
            let (range, character) = self.next(text, copied).unwrap_or((end..end, None));
            while let Some(passed) = place.take_if(|place| **place < range.end) {
                *passed = plain.len() + range.start.min(*passed) - copied;
                place = places.next();
            }
            match text.rest(copied).first_chunk::<SHORT_COPY>() {
                Some(block) if range.start - copied <= SHORT_COPY => {
                    let length = plain.len() + range.start - copied;
                    plain.extend_from_slice(block);
                    plain.truncate(length);
                }
                _ => plain.extend_from_slice(&text.0[copied..range.start]),
            }
            match character {
                Some(ascii @ ..'\u{80}') => plain.push(ascii as u8),
                Some(wide) => plain.extend_from_slice(wide.encode_utf8(&mut [0; 4]).as_bytes()),
                None if range.is_empty() => return plain,
                None => {}
            }
            copied = range.end;
        }
    }

    /// Moves ranges of the plain text, which are in order and apart, to where they lie in `text`.
    pub fn restore<'a>(self, text: Text, ranges: impl Iterator<Item = &'a mut Range<usize>>) {
        let (mut next, mut removed) = (self.next(text, 0), 0);
        let mut restore = |place: &mut usize, is_start: bool| {
            // A range takes in no colour code at either edge.
            while let Some((range, character)) = &next
                && range.start < *place + removed + usize::from(is_start && character.is_none())
            {
                removed += range.len() - character.map_or(0, char::len_utf8);
                next = self.next(text, range.end);
            }
            *place += removed;
        };
        for range in ranges {
            restore(&mut range.start, true);
            restore(&mut range.end, false);
        }
    }

    #[inline]
    #[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
    fn next(self, text: Text, mut at: usize) -> Option<Escape> {
        loop {
            let found = match self {
                Self::Backslashes => {
                    at = blocks::find(text.0, at, [b'\\'])?;
                    backslash(text, at)
                }
                Self::Colours => {
                    at = blocks::find(text.0, at, [ESCAPE])?;
                    colour(text, at)
                }
            };
            if found.is_some() {
                return found;
            }
            at += 1;
        }
    }
}

#[inline(always)]
fn backslash(text: Text, at: usize) -> Option<Escape> {
    let character = match text.byte(at + 1) {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        byte @ (b'"' | b'\'' | b'`' | b'/' | b'\\') => byte.into(),
        b'u' => {
            let character =
                char::from_u32(text.hex(at + 2)?).unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((at..at + 6, Some(character)));
        }
        _ => return None,
    };
    Some((at..at + 2, Some(character)))
}

fn colour(text: Text, at: usize) -> Option<Escape> {
    let letter = (text.byte(at + 1) == b'[').then(|| text.run(at + 2, is_colour_byte))?;
    matches!(text.byte(letter), b'm' | b'K').then_some((at..letter + 1, None))
}
