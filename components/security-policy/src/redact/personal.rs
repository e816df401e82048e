//! Personal data, in a pass of its own that only profiles that ask for it pay for.

use super::span::Span;
use super::text::{Text, is_among, is_token_byte};

const EMAIL: &str = "email";
const PHONE: &str = "phone";
const CARD: &str = "card";
const CHINESE_ID: &str = "chinese-id";
pub const RULES: [&str; 4] = [EMAIL, PHONE, CARD, CHINESE_ID];

/// The most digits that any of these numbers has.
const MAX_DIGITS: usize = 19;

pub fn scan(text: Text, spans: &mut Vec<Span>) {
    // A number outside a JSON string needs quotes around its mask, so strings are followed here:
    // how many are open, and whether the text within each is itself an array or an object.
    let opens_json = |at| matches!(text.byte(text.skip_whitespace(at)), b'[' | b'{');
    let mut is_json = vec![opens_json(0)];
    let mut at = 0;
    while at < text.0.len() {
        let depth = is_json.len() - 1;
        match text.byte(at) {
            b'"' => match text.quote_depth(at) {
                quote if quote == depth => is_json.push(opens_json(at + 1)),
                quote => is_json.truncate(quote + 1),
            },
            b'@' => email(text, at, spans),
            b'0'..=b'9' | b'+' | b'(' if starts_number(text, at) => {
                if let Some((end, rule)) = number(text, at) {
                    let is_whole = at == 0 && end == text.0.len();
                    let is_value = is_json[depth]
                        && text.run(at, |byte| byte.is_ascii_digit()) == end
                        && matches!(text.byte(text.skip_whitespace(end)), b',' | b']' | b'}');
                    let needs_quotes =
                        is_value || is_whole && text.0.iter().all(u8::is_ascii_digit);
                    let quotes = needs_quotes.then_some(depth as u8);
                    spans.push(Span { range: at..end, rule, quotes });
                    at = end - 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
}

fn email(text: Text, at: usize, spans: &mut Vec<Span>) {
    let start = text.run_back(at, 64, |byte| is_token_byte(byte) || is_among(byte, b".+%"));
    let mut end = text.run(at + 1, |byte| byte.is_ascii_alphanumeric() || is_among(byte, b".-"));
    while matches!(text.before(end), b'.' | b'-') {
        end -= 1;
    }
    let top = text.run_back(end, 24, |byte| byte.is_ascii_alphabetic());
    let is_login = &text.0[start..at] == b"git";
    if start < at && !is_login && end - top >= 2 && top > at + 2 && text.before(top) == b'.' {
        spans.push(Span::new(start..end, EMAIL));
    }
}

/// Not within a word, a UUID or a fraction.
fn starts_number(text: Text, at: usize) -> bool {
    text.starts_word(at) && text.past_escape(at) == at && !is_among(text.before(at), b".-_+")
}

/// The longest personal number that starts here, written whole or in groups.
fn number(text: Text, start: usize) -> Option<(usize, &'static str)> {
    let international = text.byte(start) == b'+';
    let first = start + usize::from(text.byte(start) == b'(');
    if !international && text.run(first, |byte| byte.is_ascii_digit()) < first + 3 {
        return None;
    }
    let (mut digits, mut groups) =
        (Vec::with_capacity(MAX_DIGITS + 1), Vec::with_capacity(MAX_DIGITS));
    let mut at = start + usize::from(international);
    let mut found = None;
    loop {
        at += usize::from(text.byte(at) == b'(');
        let mut end = text.run(at, |byte| byte.is_ascii_digit());
        if end == at || digits.len() + end - at > MAX_DIGITS {
            return found;
        }
        if end - at == 17 && matches!(text.byte(end), b'X' | b'x') {
            end += 1;
        }
        digits.extend_from_slice(&text.0[at..end]);
        groups.push(end - at);
        let (next, after) = (text.byte(end), text.byte(end + 1));
        let goes_on = next.is_ascii_alphanumeric()
            || next == b'_'
            || matches!(next, b'.' | b'-') && after.is_ascii_alphanumeric();
        if !goes_on && let Some(rule) = classify(&digits, &groups, international) {
            found = Some((end, rule));
        }
        at = end + usize::from(next == b')');
        at += usize::from(matches!(text.byte(at), b' ' | b'-'));
        if at == end {
            return found;
        }
    }
}

fn classify(digits: &[u8], groups: &[usize], international: bool) -> Option<&'static str> {
    match (digits, groups) {
        _ if international => (8..=15).contains(&digits.len()).then_some(PHONE),
        ([b'1', b'3'..=b'9', ..], [11] | [3, 4, 4]) | ([b'2'..=b'9', ..], [3, 3, 4]) => Some(PHONE),
        (_, [18]) if is_chinese_id(digits) => Some(CHINESE_ID),
        (
            [b'3'..=b'6', ..] | [b'2', b'2'..=b'7', ..],
            [14..=19] | [4, 4, 4, 4] | [4, 4, 4, 4, 3] | [4, 6, 4..=5],
        ) => passes_luhn(digits).then_some(CARD),
        _ => None,
    }
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weighted = digits.iter().rev().enumerate().map(|(place, digit)| {
        let value = usize::from(digit - b'0') << (place % 2);
        value / 10 + value % 10
    });
    digits.iter().all(u8::is_ascii_digit) && weighted.sum::<usize>() % 10 == 0
}

/// A year of birth, and the check character of ISO 7064 MOD 11-2.
fn is_chinese_id(digits: &[u8]) -> bool {
    let value = |digit: u8| if digit.is_ascii_digit() { u32::from(digit - b'0') } else { 10 };
    matches!(&digits[6..8], b"19" | b"20")
        && digits.iter().fold(0, |sum, &digit| (sum * 2 + value(digit)) % 11) == 1
}
