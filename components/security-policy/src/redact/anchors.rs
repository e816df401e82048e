//! The scanner's inner loop, and the table that is built for it at compile time.

use super::{Detector, Scan, curl, keys, names, pem, shapes};

const SLOT_BITS: u32 = 14;

/// In the order of the bits in a slot.
const DETECTORS: [Detector; 8] = [
    keys::detect,
    shapes::prefixed,
    shapes::jwt,
    // These never skip ahead, so they can share a bit.
    |scan, at| {
        curl::detect(scan, at);
        shapes::bearer(scan, at);
        shapes::url_password(scan, at)
    },
    keys::chinese,
    shapes::telegram,
    shapes::discord,
    pem::detect,
];

/// For each hash of three bytes, the detectors that want to see them. A collision costs only time.
static SLOTS: [u8; 1 << SLOT_BITS] = {
    let mut slots = [0; 1 << SLOT_BITS];
    let mut index = 0;
    while index < names::STEMS.len() {
        mark_word(&mut slots, names::STEMS[index].as_bytes(), 1);
        index += 1;
    }
    index = 0;
    while index < shapes::SHAPES.len() {
        slots[slot_of(shapes::SHAPES[index].prefix.as_bytes())] |= 1 << 1;
        index += 1;
    }
    slots[slot_of(b"eyJ")] |= 1 << 2;
    mark_word(&mut slots, b"bearer", 1 << 3);
    slots[slot_of(b"://")] |= 1 << 3;
    slots[slot_of(br":\/")] |= 1 << 3;
    slots[slot_of(br":\\")] |= 1 << 3;
    slots[slot_of(curl::ANCHOR.as_bytes())] |= 1 << 3;
    index = 0;
    while index < names::CHINESE_STEMS.len() {
        slots[slot_of(names::CHINESE_STEMS[index].as_bytes())] |= 1 << 4;
        index += 1;
    }
    let mut pair = 0;
    while pair < 100 {
        let digits = [b'0' + pair / 10, b'0' + pair % 10];
        slots[slot_of(&[digits[0], digits[1], b':'])] |= 1 << 5;
        slots[slot_of(&base64_start(digits))] |= 1 << 6;
        pair += 1;
    }
    slots[slot_of(b"-BEGIN")] |= 1 << 7;
    slots
};

/// Marks a word in lower case, with a capital, and in capitals.
const fn mark_word(slots: &mut [u8], word: &[u8], detector: u8) {
    slots[slot(head_of(word))] |= detector;
    slots[slot(head_of(word) & !0x20)] |= detector;
    slots[slot(head_of(word) & !0x20_20_20)] |= detector;
}

/// How the base64 of a decimal number starts.
const fn base64_start([first, second]: [u8; 2]) -> [u8; 3] {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let bits = (first as usize) << 10 | (second as usize) << 2;
    [alphabet[bits >> 12], alphabet[bits >> 6 & 63], alphabet[bits & 63]]
}

/// The first three bytes, as one number.
pub const fn head_of(bytes: &[u8]) -> u32 {
    u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0])
}

const fn slot_of(bytes: &[u8]) -> usize {
    slot(head_of(bytes))
}

/// The multiplier's low zeros shift the fourth byte out. It was picked for having few collisions
/// on gateway replies and English.
const fn slot(window: u32) -> usize {
    (window.wrapping_mul(0x5C70_6100) >> (32 - SLOT_BITS)) as usize
}

pub fn scan(scan: &mut Scan) {
    let bytes = scan.text.0;
    let mut resume = [0; DETECTORS.len()];
    let mut at = 0;
    while let Some((found, mut wanted)) = next_anchor(bytes, at) {
        while wanted != 0 {
            let index = wanted.trailing_zeros() as usize;
            wanted &= wanted - 1;
            if found >= resume[index] {
                resume[index] = DETECTORS[index](scan, found);
            }
        }
        at = found + 1;
    }
}

/// Every secret ends at least four bytes after its anchor starts, so the last three are skipped.
fn next_anchor(bytes: &[u8], mut at: usize) -> Option<(usize, u8)> {
    // Four places from each load, and one branch for them all.
    while let Some(chunk) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        let slots = [0, 8, 16, 24].map(|shift| SLOTS[slot((word >> shift) as u32)]);
        if slots[0] | slots[1] | slots[2] | slots[3] != 0 {
            break;
        }
        at += 4;
    }
    while let Some(window) = bytes[at..].first_chunk() {
        match SLOTS[slot(u32::from_le_bytes(*window))] {
            0 => at += 1,
            wanted => return Some((at, wanted)),
        }
    }
    None
}
