//! Bounds on a JSON message from outside, which are checked before it is parsed.

use std::io::{self, Read};

pub const MAX_MESSAGE_LEN: usize = 16 << 20;

/// Parsed, a value takes about a hundred bytes, however short it was.
const MAX_VALUES: usize = 500_000;

const BYTES_PER_WEIGHT: usize = 128 << 10;

/// Room for the largest file that a built-in imports.
const MAX_INPUT_LEN: u64 = 128 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TooLarge {
    #[error("A message may have at most {} MiB. Send less.", MAX_MESSAGE_LEN >> 20)]
    Bytes,
    #[error("A message may hold at most {MAX_VALUES} JSON values. Send fewer.")]
    Values,
}

/// What a request counts for among those in flight.
pub fn weight(bytes: usize) -> u32 {
    (1 + bytes / BYTES_PER_WEIGHT).try_into().unwrap_or(u32::MAX)
}

/// A value takes two bytes at least.
pub fn may_be_crowded(bytes: usize) -> bool {
    bytes > 2 * MAX_VALUES
}

pub fn check_values(json: &[u8]) -> Result<(), TooLarge> {
    // Far quicker, and never too low.
    let marks =
        || b",[{".iter().map(|&mark| memchr::memchr_iter(mark, json).count()).sum::<usize>();
    if may_be_crowded(json.len()) && marks() > MAX_VALUES && count_values(json) > MAX_VALUES {
        return Err(TooLarge::Values);
    }
    Ok(())
}

/// Each value but the outermost follows a comma or an opening bracket.
pub fn count_values(json: &[u8]) -> usize {
    let (mut values, mut in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !in_string => values += 1,
            _ => {}
        }
    }
    values
}

/// All of a command's standard input.
pub fn read_input() -> io::Result<Vec<u8>> {
    read_bounded(io::stdin())
}

pub fn read_bounded(source: impl Read) -> io::Result<Vec<u8>> {
    let mut input = Vec::new();
    if source.take(MAX_INPUT_LEN + 1).read_to_end(&mut input)? as u64 > MAX_INPUT_LEN {
        let excess = format!("the input may have at most {} MiB", MAX_INPUT_LEN >> 20);
        return Err(io::Error::other(excess));
    }
    Ok(input)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_counted_and_marks_in_strings_are_not() {
        let check = |value: serde_json::Value| check_values(value.to_string().as_bytes());
        assert_eq!(check(json!(vec![0; MAX_VALUES])), Ok(()));
        assert_eq!(check(json!(vec![0; MAX_VALUES + 1])), Err(TooLarge::Values));
        assert_eq!(check(json!(vec![[[[0]]]; MAX_VALUES / 3])), Err(TooLarge::Values));
        assert_eq!(check(json!(["\\", "\",[{".repeat(MAX_VALUES)])), Ok(()));
    }
}
