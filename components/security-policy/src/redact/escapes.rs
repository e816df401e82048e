//! Takes one level of escapes, or a terminal's colour codes, out of a text, and maps places
//! between the two.

use std::ops::Range;

use super::quotes::places_of;
use super::text::{ESCAPE, Text, is_colour_byte};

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
    pub fn decode<'a>(self, text: Text, places: impl Iterator<Item = &'a mut usize>) -> Vec<u8> {
        let (mut plain, mut copied) = (Vec::with_capacity(text.0.len()), 0);
        let mut places = places.peekable();
        loop {
            let end = text.0.len();
            let (range, character) = self.next(text, copied).unwrap_or((end..end, None));
            while let Some(place) = places.next_if(|place| **place < range.end) {
                *place = plain.len() + range.start.min(*place) - copied;
            }
            plain.extend_from_slice(&text.0[copied..range.start]);
            match character {
                Some(ascii @ ..'\u{80}') => plain.push(ascii as u8),
                Some(wide) => plain.extend(wide.encode_utf8(&mut [0; 4]).bytes()),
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

    fn next(self, text: Text, mut at: usize) -> Option<Escape> {
        loop {
            let found = match self {
                Self::Backslashes => {
                    at = find(text, at, b'\\')?;
                    backslash(text, at)
                }
                Self::Colours => {
                    at = find(text, at, ESCAPE)?;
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

/// Escapes are too close together for a call to `memchr` to pay.
fn find(text: Text, mut at: usize, byte: u8) -> Option<usize> {
    while let Some(block) = text.rest(at).first_chunk() {
        match places_of(u64::from_le_bytes(*block), byte) {
            0 => at += 8,
            places => return Some(at + places.trailing_zeros() as usize / 8),
        }
    }
    Some(at + text.rest(at).iter().position(|&found| found == byte)?)
}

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
