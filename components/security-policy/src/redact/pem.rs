//! Private keys in PEM armour.

use memchr::memmem;

use super::Scan;
use super::text::Text;

pub const RULE: &str = "private-key";

const DASHES: &str = "-----";
/// More than the largest key takes, even as one log record for each line.
const MAX_BLOCK: usize = 64 * 1024;
/// A shorter run of base64 may be a word.
const MIN_LINE: usize = 20;

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// The anchor is the last dash before `BEGIN`.
pub fn detect(scan: &mut Scan, at: usize) -> usize {
    let text = scan.text;
    let Some(start) = at.checked_sub(DASHES.len() - 1) else { return at };
    let Some(body) = armour(text, start, "-----BEGIN ") else { return at };
    // The next armour of any kind ends the search, so no text is searched twice.
    let next = memmem::find(text.rest(body), DASHES.as_bytes()).map(|distance| body + distance);
    let footer = next.filter(|next| next - body <= MAX_BLOCK);
    match footer.and_then(|footer| Some((footer, armour(text, footer, "-----END ")?))) {
        Some((footer, end)) if !text.0[body..footer].contains(&b'"') => scan.mask(start..end, RULE),
        Some((footer, _)) => mask_lines(scan, body, footer),
        None => mask_unfinished(scan, start, body),
    }
    body
}

/// The end of a private key's header or footer that starts here.
fn armour(text: Text, at: usize, opening: &str) -> Option<usize> {
    let label = text.has(at, opening).then_some(at + opening.len())?;
    let end = text.run(label, |byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b' '));
    let is_private = memmem::find(&text.0[label..end], b"PRIVATE KEY").is_some();
    (is_private && text.has(end, DASHES)).then_some(end + DASHES.len())
}

/// Masks a key whose lines are separate strings, each line by itself.
fn mask_lines(scan: &mut Scan, mut at: usize, footer: usize) {
    let text = scan.text;
    while at < footer {
        let end = text.units(at, is_base64);
        let line = &text.0[at..end];
        let is_last = line.ends_with(b"=") || footer.saturating_sub(end) < 8 && line.len() >= 4;
        let is_text = line.iter().any(|byte| byte.is_ascii_uppercase() && *byte != b'E');
        if is_text && (line.len() >= MIN_LINE || is_last) && !text.has_mask(at - 1) {
            scan.mask(at..end, RULE);
        }
        at = text.unit(end).end;
    }
}

/// Masks a key that was cut short: the lines of base64 that follow its header.
fn mask_unfinished(scan: &mut Scan, start: usize, body: usize) {
    let text = scan.text;
    let (mut at, mut start) = (body, Some(start));
    loop {
        let line = text.units(at, |byte| byte.is_ascii_whitespace() || matches!(byte, b'"' | b','));
        if ["Proc-Type:", "DEK-Info:"].iter().any(|header| text.has(line, header)) {
            at = text.units(line, |byte| is_base64(byte) || b" :,-".contains(&byte));
            if text.0[line..at].ends_with(b"-") || at - line > 80 {
                return;
            }
            continue;
        }
        let end = text.units(line, is_base64);
        let is_number = !text.0[line..end]
            .iter()
            .any(|byte| byte.is_ascii_alphabetic() && !b"eE".contains(byte));
        if end - line < MIN_LINE || is_number {
            return;
        }
        // Spans that overlap become one mask.
        start = start.filter(|_| !text.0[at..line].contains(&b'"'));
        scan.mask(start.unwrap_or(line)..end, RULE);
        at = end;
    }
}
