//! Dismisses, from the few bytes after it, a name that can have no secret as its value. Most
//! sensitive names in logs and programs end here, so their text is never decoded.
//!
//! The text may be escaped to any depth.

use super::blocks;
use super::text::{ESCAPE, Text, is_among, is_blank};
use super::words::looks_generated;

/// Only so much of a line is read.
const MAX_LINE: usize = 200;

/// Whether a value may follow the name that ends here. A password can be any word or number.
pub fn may_have_secret(text: Text, end: usize, may_be_password: impl Fn() -> bool) -> bool {
    may_join(text.byte(end))
        && (!counts(text, end) && !is_only_code(text, end) || may_be_password())
}

fn may_join(byte: u8) -> bool {
    const WIDE_COLON: u8 = "：".as_bytes()[0];
    matches!(
        byte,
        b'"' | b'\\' | b'\'' | b'`' | b':' | b'=' | b' ' | b'\t' | b'<' | b'>' | b'|' | b'*'
    ) || matches!(byte, b'(' | b'[' | b'{' | b'?' | b',' | b'\r' | b'\n' | ESCAPE | WIDE_COLON)
}

/// Whether a short number follows, as in `"tokens": 1200`. Logs are full of these.
fn counts(text: Text, end: usize) -> bool {
    let sign = text.run(end, |byte| matches!(byte, b'\\' | b'"'));
    let number = text.run(sign + 1, is_blank);
    let after = text.run(number, |byte| byte.is_ascii_digit());
    matches!(text.byte(sign), b':' | b'=')
        && (1..6).contains(&(after - number))
        && matches!(text.byte(after), b',' | b'}' | b' ' | b'\n')
}

/// Whether a call or an identifier in code follows, with no string on the rest of the line.
fn is_only_code(text: Text, end: usize) -> bool {
    let text = text.until(end + MAX_LINE);
    let is_identifier = |start: usize| {
        let start = start + usize::from(text.byte(start) == b'&');
        let end = text.run(start, |byte| byte.is_ascii_alphabetic() || is_among(byte, b"_.:"));
        end > start
            && matches!(text.rest(end), [b')' | b',' | b';', b' ' | b'\\' | b'\n' | b';', ..])
            && !looks_generated(&text.0[start..end])
    };
    let is_code = match text.rest(end) {
        [b'(', ..] => true,
        [b':', b' ', ..] => is_identifier(end + 2),
        [b' ', b'=', b' ', ..] => is_identifier(end + 3),
        _ => false,
    };
    is_code
        && blocks::find(text.0, end, [b'"', b'\'', b'`', b'\\', b'\n']).is_some_and(|stop| {
            text.unit(stop).byte == b'\n' && matches!(text.before(stop), b'{' | b';' | b',' | b')')
        })
}
