//! Private keys in PEM armour. Each line of a key's body is masked by itself, so that no line moves
//! and whatever stands around each line, such as its number or its quotes, stays.

use std::ops::Range;

use super::span::Span;
use super::text::{Text, is_among, is_base64};
use super::words::looks_generated;

pub const RULE: &str = "private-key";
/// The end of `PRIVATE KEY`, which is rarer than its start.
pub const ANCHOR: &str = "E KEY";

const DASHES: &str = "-----";
/// A shorter run of base64 may be a word.
const MIN_LINE: usize = 20;
/// The most that stands between two lines of a key, as in a log with a record for each.
const MAX_GAP: usize = 512;
/// The widths to which OpenSSL and OpenSSH wrap a key.
const WIDTHS: [usize; 2] = [64, 70];
/// A line's number and padding take no more than this.
const MAX_LINE_NUMBER: usize = 16;

/// Masks the key that follows this header, or precedes this footer.
pub fn at_armour(text: Text, anchor: usize, spans: &mut Vec<Span>) {
    let is_label = |byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b' ');
    let start = text.run_back(anchor, 40, is_label);
    if !text.has(anchor.wrapping_sub(6), "PRIVATE KEY") || text.before(start) != b'-' {
        return;
    }
    let end = anchor + ANCHOR.len();
    let end = if text.has(end, " BLOCK") { end + " BLOCK".len() } else { end };
    if !text.has(end, DASHES) {
        return;
    }
    let dashes = start.saturating_sub(DASHES.len());
    let in_diff = text.before(dashes) == b'+';
    if text.has(start, "BEGIN ") {
        mask(text, Body::read(text, end + DASHES.len()).lines, in_diff, spans);
    } else if text.has(start, "END ") {
        // Any earlier armour ends the search, so no text is searched twice.
        let earlier =
            text.0[..dashes].windows(DASHES.len()).rposition(|it| it == DASHES.as_bytes());
        let mut body = Body::read(text, earlier.map_or(0, |at| at + DASHES.len()));
        while body.end < dashes.saturating_sub(1) {
            body = Body::read(text, body.end);
        }
        mask(text, body.lines, in_diff, spans);
    }
}

/// Masks the middle of a key, if a text starts here with it. The middle of a certificate looks the
/// same, and is left alone only if its footer is in view.
pub fn at_start(text: Text, start: usize, spans: &mut Vec<Span>) {
    let head = text.until(start + MAX_LINE_NUMBER + WIDTHS[1] + 1);
    let first = head.run(start, |byte| !is_base64(byte) && !is_among(byte, b"\"\\\n"));
    let number = head.run(first, |byte| byte.is_ascii_digit());
    let is_gap = |byte| matches!(byte, b'\t' | b':' | b'-' | 0x80..);
    let after_number = head.units(number, is_gap);
    let line = if after_number > number { after_number } else { first };
    let width = head.units(line, is_base64) - line;
    let is_whole_line = matches!(text.unit(line + width).byte, b'\r' | b'\n');
    if is_whole_line && width < WIDTHS[0] && precedes_footer(text, line..line + width) {
        spans.push(Span::new(line..line + width, RULE));
    }
    if !WIDTHS.contains(&width) || !is_whole_line {
        return;
    }
    let Body { lines, end } = Body::read(text, line);
    let has_both_cases = |line: &[u8]| {
        line.iter().any(u8::is_ascii_lowercase) && line.iter().any(u8::is_ascii_uppercase)
    };
    let is_wrapped = lines.get(..2).is_some_and(|first| {
        first.iter().all(|line| line.len() == width && has_both_cases(&text.0[line.clone()]))
    });
    if is_wrapped && !text.has(end, DASHES) {
        mask(text, lines, false, spans);
    }
}

/// Whether this is base64, and the next line is the footer of a private key.
fn precedes_footer(text: Text, line: Range<usize>) -> bool {
    let near = text.until(line.end + WIDTHS[0]);
    let label = near.units(line.end, |byte| !byte.is_ascii_alphabetic());
    near.has(label.wrapping_sub(DASHES.len()), "-----END ")
        && (label..near.0.len()).any(|at| near.has(at, "PRIVATE KEY"))
        && is_text(&text.0[line])
}

/// A number of JSON's has no other capital than `E`.
fn is_text(run: &[u8]) -> bool {
    run.iter().any(|byte| matches!(byte, b'A'..=b'D' | b'F'..=b'Z' | b'='))
}

fn mask(text: Text, lines: Vec<Range<usize>>, in_diff: bool, spans: &mut Vec<Span>) {
    for Range { start, end } in lines {
        let sign = usize::from(in_diff && text.byte(start) == b'+');
        spans.push(Span::new(start + sign..end, RULE));
    }
}

struct Body {
    lines: Vec<Range<usize>>,
    /// The next armour, or the place where no more of the key could follow.
    end: usize,
}

impl Body {
    fn read(text: Text, mut at: usize) -> Self {
        let (mut lines, mut last_end) = (Vec::<Range<usize>>::new(), at);
        let mut short = None;
        let is_armour = |at| text.has(at, DASHES) && text.byte(at + DASHES.len()) != b'-';
        while at < text.0.len() && at - last_end <= MAX_GAP && !is_armour(at) {
            let end = text.units(at, is_base64);
            if end == at {
                at = text.unit(at).end;
                continue;
            }
            let run = &text.0[at..end];
            let is_text = is_text(run);
            let ends_alike = |line: &Range<usize>| {
                let next = text.unit(end).byte;
                next == text.unit(line.end).byte || matches!(next, 0 | b'-' | b'"')
            };
            if is_text && (run.len() >= WIDTHS[0] || run.len() >= MIN_LINE && looks_generated(run))
            {
                lines.push(at..end);
                (last_end, short) = (end, None);
            } else if is_text && lines.last().is_some_and(ends_alike) && !text.has_mask(at - 1) {
                if run.ends_with(b"=") && run.len() >= 4 {
                    lines.push(at..end);
                    (last_end, short) = (end, None);
                } else {
                    short = Some(at..end);
                }
            }
            at = end;
        }
        // Only a footer shows that a short word without padding is the key's last line.
        lines.extend(short.filter(|_| text.has(at, "-----END")));
        Self { lines, end: at }
    }
}
