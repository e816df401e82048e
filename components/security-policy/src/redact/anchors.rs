//! The one pass over all of a text: each three bytes are looked up in a table that is built at
//! compile time from the token shapes and the words that can lead to a secret.

use super::names::{CHINESE_STEMS, STEMS};
use super::pattern::{Class, class_at};
use super::shapes::SHAPES;
use super::text::Text;
use super::{files, logins, pem};

const SLOT_BITS: u32 = 15;
const MAX_ENTRIES: usize = 704;
/// Only so many of a shape's fixed characters are considered.
const MAX_FIXED: usize = 32;

/// What may start at a place.
#[derive(Clone, Copy)]
pub enum Anchor {
    /// A row of the table of shapes, with the number of its fixed characters.
    Shape {
        row: u8,
        fixed: u8,
    },
    Name,
    ChineseName,
    Login(logins::Kind),
    KeyArmour,
    PathMember,
}

#[derive(Clone, Copy)]
struct Entry {
    bytes: u32,
    /// The byte after those three, as the low five bits that each case of a letter has.
    followers: u32,
    anchor: Anchor,
    /// How far into the anchor those bytes are.
    offset: u8,
    /// The next entry of the same list. 0 ends it.
    next: u16,
}

struct Table {
    /// For each hash of three bytes, a list of entries or 0. A collision costs only time.
    slots: [u8; 1 << SLOT_BITS],
    lists: [u16; 256],
    entries: [Entry; MAX_ENTRIES],
    used: usize,
}

static TABLE: Table = {
    let unused = Entry { bytes: 0, followers: 0, anchor: Anchor::Name, offset: 0, next: 0 };
    let mut table = Table { slots: [0; _], lists: [0; _], entries: [unused; _], used: 1 };
    // A list is read last entry first.
    let mut row = SHAPES.len();
    assert!(row <= 256);
    while row > 0 {
        row -= 1;
        table.add_shape(row);
    }
    table.add_words(&STEMS, Anchor::Name);
    table.add_words(&CHINESE_STEMS, Anchor::ChineseName);
    table.add_words(&[pem::ANCHOR], Anchor::KeyArmour);
    table.add_words(&[files::ANCHOR], Anchor::PathMember);
    while row < logins::ANCHORS.len() {
        let (word, kind) = logins::ANCHORS[row];
        table.add_words(&[word], Anchor::Login(kind));
        row += 1;
    }
    table
};

impl Table {
    const fn add(&mut self, bytes: [u8; 3], followers: u32, anchor: Anchor, offset: usize) {
        let bytes = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]);
        if self.slots[slot(bytes)] == 0 {
            self.slots[slot(bytes)] = (self.used % 255 + 1) as u8;
        }
        let list = &mut self.lists[self.slots[slot(bytes)] as usize];
        let offset = offset as u8;
        self.entries[self.used] = Entry { bytes, followers, anchor, offset, next: *list };
        *list = self.used as u16;
        self.used += 1;
    }

    /// Adds the start of each word as it is and, if it starts in lower case, with a capital and in
    /// capitals.
    const fn add_words(&mut self, mut words: &[&str], anchor: Anchor) {
        while let [word, rest @ ..] = words {
            let word = word.as_bytes();
            let followers = if word.len() > 3 { 1 << (word[3] % 32) } else { u32::MAX };
            let [a, b, c] = [word[0], word[1], word[2]];
            self.add([a, b, c], followers, anchor, 0);
            if a.is_ascii_lowercase() {
                let a = a.to_ascii_uppercase();
                self.add([a, b, c], followers, anchor, 0);
                self.add([a, b.to_ascii_uppercase(), c.to_ascii_uppercase()], followers, anchor, 0);
            }
            words = rest;
        }
    }

    /// Adds the three of a shape's fixed characters that are rarest in ordinary text.
    const fn add_shape(&mut self, row: usize) {
        let source = SHAPES[row].pattern.as_bytes();
        let (mut classes, mut count, mut at) = ([0; MAX_FIXED + 1], 0, 0);
        while count < MAX_FIXED
            && at < source.len()
            && let Ok((class, end)) = class_at(source, at)
            && !matches!(source.split_at(end).1, [b'{' | b'?' | b'*' | b'+', ..])
        {
            (classes[count], count, at) = (class, count + 1, end);
        }
        assert!(count >= 3, "a shape starts with at least three fixed characters");
        let (mut best, mut offset) = (0, 1);
        while offset + 3 <= count {
            if commonness(&classes, offset) < commonness(&classes, best) {
                best = offset;
            }
            offset += 1;
        }
        let next = classes[best + 3];
        let followers =
            next as u32 | (next >> 32) as u32 | (next >> 64) as u32 | (next >> 96) as u32;
        let followers = if next == 0 { u32::MAX } else { followers };
        let anchor = Anchor::Shape { row: row as u8, fixed: count as u8 };
        let mut firsts = classes[best];
        while let Some(a) = take_member(&mut firsts) {
            let mut seconds = classes[best + 1];
            while let Some(b) = take_member(&mut seconds) {
                let mut thirds = classes[best + 2];
                while let Some(c) = take_member(&mut thirds) {
                    self.add([a, b, c], followers, anchor, best);
                }
            }
        }
    }
}

const fn take_member(class: &mut Class) -> Option<u8> {
    if *class == 0 {
        return None;
    }
    let member = class.trailing_zeros() as u8;
    *class &= *class - 1;
    Some(member)
}

/// A rough measure of how often three bytes of these classes follow each other in text.
const fn commonness(classes: &[Class], start: usize) -> u64 {
    let (mut product, mut index) = (1, start);
    while index < start + 3 {
        let (mut class, mut sum) = (classes[index], 0);
        while let Some(byte) = take_member(&mut class) {
            sum += match byte {
                b'e' | b't' | b'a' | b'o' | b'i' | b'n' | b's' | b'r' => 16,
                b'j' | b'k' | b'q' | b'v' | b'x' | b'z' => 2,
                b'a'..=b'z' | b'0'..=b'9' => 6,
                _ => 2,
            };
        }
        (product, index) = (product * sum, index + 1);
    }
    product
}

/// The multiplier's low zeros shift the fourth byte out. It was picked for having few collisions
/// on source code, logs and English.
const fn slot(window: u32) -> usize {
    (window.wrapping_mul(0x1EEB_FB00) >> (32 - SLOT_BITS)) as usize
}

/// Reports each place where an anchor may start, nearly in order.
pub fn scan(text: Text, mut report: impl FnMut(Anchor, usize)) {
    let mut at = 0;
    while at < text.0.len() {
        let lists;
        (at, lists) = next_block(text, at);
        let mut lists = lists;
        while lists != 0 {
            let lane = lists.trailing_zeros() / 8;
            let (place, list) = (at + lane as usize, (lists >> (lane * 8)) as u8);
            lists &= !(0xFF << (lane * 8));
            let padded = || [0, 1, 2, 3].map(|index| text.byte(place + index));
            let window = text.rest(place).first_chunk().copied().unwrap_or_else(padded);
            let window = u32::from_le_bytes(window);
            let mut index = TABLE.lists[usize::from(list)];
            while index != 0 {
                let entry = &TABLE.entries[usize::from(index)];
                if entry.bytes == window & 0xFF_FFFF
                    && entry.followers >> ((window >> 24) % 32) & 1 == 1
                    && let Some(start) = place.checked_sub(entry.offset.into())
                {
                    report(entry.anchor, start);
                }
                index = entry.next;
            }
        }
        at += 8;
    }
}

/// The next eight places of which any has a list, and their lists, a byte for each. It stays
/// a function of its own, so that its loop has the registers to itself.
#[inline(never)]
fn next_block(text: Text, mut at: usize) -> (usize, u64) {
    while let Some(block) = text.rest(at).first_chunk() {
        let lists = lists_of(block);
        if lists.iter().fold(0, |any, list| any | list) != 0 {
            return (at, u64::from_le_bytes(lists));
        }
        at += 8;
    }
    (at, u64::from_le_bytes(lists_of(&std::array::from_fn(|index| text.byte(at + index)))))
}

#[inline(always)]
fn lists_of(block: &[u8; 11]) -> [u8; 8] {
    let list = |at: usize| {
        let window = [block[at], block[at + 1], block[at + 2], block[at + 3]];
        TABLE.slots[slot(u32::from_le_bytes(window))]
    };
    [list(0), list(1), list(2), list(3), list(4), list(5), list(6), list(7)]
}
