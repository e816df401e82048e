//! The password in `curl -u user:password`. Other programs give `-u a:b` other meanings.

use super::Scan;
use super::shapes::URL_PASSWORD;
use super::text::{Text, is_credential_byte, looks_generated};
use super::values::{is_stand_in, until};

/// The end of `curl `, which is rarer than its start.
pub const ANCHOR: &str = "rl ";
/// Only so much of a command is read.
const MAX_COMMAND: usize = 2048;

pub fn detect(scan: &mut Scan, at: usize) {
    let text = scan.text;
    if !text.has(at.wrapping_sub(2), "curl ") {
        return;
    }
    let mut end = at + 2;
    while end - at < MAX_COMMAND {
        let start = text.skip_whitespace(end);
        let is_new_command =
            text.skip_spaces(end) < start && text.before(start) != b' ' && text.byte(start) != b'-';
        end = text.units(start, |byte| byte > b' ');
        let word = &text.0[start..end];
        if is_new_command || matches!(word, b"" | b"|" | b"&&" | b";") || word.ends_with(b"curl") {
            return;
        }
        if let Some(login) = login(text, start, word) {
            end = end.max(mask_password(scan, login));
        }
    }
}

/// Where the login starts, if this word is a flag that takes one.
fn login(text: Text, start: usize, word: &[u8]) -> Option<usize> {
    let length = match word {
        b"--user" | b"--proxy-user" => word.len(),
        [b'-', b'u' | b'U', ..] => 2,
        [b'-', others @ .., b'u'] if others.iter().all(u8::is_ascii_alphabetic) => word.len(),
        _ => return None,
    };
    Some(text.skip_spaces(start + length))
}

/// Gives the place up to which it has read.
fn mask_password(scan: &mut Scan, at: usize) -> usize {
    let text = scan.text;
    let opening = text.quote(at).filter(|quote| !text.could_close(quote.end));
    let user = opening.map_or(at + usize::from(text.byte(at) == b'\''), |quote| quote.end);
    let colon = text.run(user, |byte| is_credential_byte(byte) || b"@%${}".contains(&byte));
    if text.byte(colon) != b':' {
        return at;
    }
    let end = match opening {
        Some(opening) => text.string_end(opening),
        None if user > at => until(text, colon, b'\''),
        None => text.units(colon, |byte| !matches!(byte, 0..=b' ' | b'"' | b'\'' | b'`')),
    };
    let password = &text.0[colon + 1..end];
    // Some services take a key as the user, with no password.
    if password.is_empty() && looks_generated(&text.0[user..colon]) {
        scan.mask(user..colon, URL_PASSWORD);
    } else if !is_stand_in(password) {
        scan.mask(colon + 1..end, URL_PASSWORD);
    }
    end
}
