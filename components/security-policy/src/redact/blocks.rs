//! Searches 32 bytes at a time. A result is often one string of a megabyte, which these
//! searches cross several times, and in WebAssembly `memchr` reads only four bytes at a time.
//!
//! A function here is inlined only into one that also enables `simd128`.

const BLOCK: usize = 32;

/// A bit for each byte of the block that equals `byte`.
#[cfg(target_arch = "wasm32")]
#[target_feature(enable = "simd128")]
#[inline]
fn places(block: &[u8; BLOCK], byte: u8) -> u32 {
    use std::arch::wasm32::{u8x16_bitmask, u8x16_eq, u8x16_splat, v128_load};
    let (first, second) = block.split_at(BLOCK / 2);
    // SAFETY: each half is sixteen readable bytes, and the load needs no alignment.
    let (first, second) =
        unsafe { (v128_load(first.as_ptr().cast()), v128_load(second.as_ptr().cast())) };
    let wanted = u8x16_splat(byte);
    u32::from(u8x16_bitmask(u8x16_eq(first, wanted)))
        | u32::from(u8x16_bitmask(u8x16_eq(second, wanted))) << 16
}

#[cfg(not(target_arch = "wasm32"))]
fn places(block: &[u8; BLOCK], byte: u8) -> u32 {
    block.iter().rev().fold(0, |places, &found| places << 1 | u32::from(found == byte))
}

/// The next of these bytes.
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
#[inline]
pub fn find<const N: usize>(text: &[u8], mut at: usize, bytes: [u8; N]) -> Option<usize> {
    let mut rest = text.get(at..).unwrap_or_default();
    while let Some((block, after)) = rest.split_first_chunk() {
        let mut found = 0;
        for byte in bytes {
            found |= places(block, byte);
        }
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize);
        }
        (at, rest) = (at + BLOCK, after);
    }
    Some(at + rest.iter().position(|byte| bytes.iter().any(|wanted| wanted == byte))?)
}

/// The next `mark` that no backslash escapes.
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
pub fn find_unescaped(text: &[u8], from: usize, mark: u8) -> Option<usize> {
    let is_unescaped = |at: usize| {
        let backslashes = text[from..at].iter().rev().take_while(|&&byte| byte == b'\\');
        backslashes.count() % 2 == 0
    };
    let (mut at, mut backslashes) = (from, 0);
    while let Some(block) = text.get(at..).unwrap_or_default().first_chunk() {
        // The low bits are those of the block before. JSON in a string is full of quotes after
        // exactly one backslash, which need no counting.
        backslashes = backslashes >> BLOCK | u64::from(places(block, b'\\')) << BLOCK;
        let escaped = (backslashes << 1 & !(backslashes << 2)) >> BLOCK;
        let mut marks = places(block, mark) & !(escaped as u32);
        while marks != 0 {
            let place = at + marks.trailing_zeros() as usize;
            if is_unescaped(place) {
                return Some(place);
            }
            marks &= marks - 1;
        }
        at += BLOCK;
    }
    (at..text.len()).find(|&at| text[at] == mark && is_unescaped(at))
}
