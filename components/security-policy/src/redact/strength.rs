//! How much a value, taken by itself, looks like a secret.

use super::MASK_START;
use super::names::mentions_secret;
use super::text::{Text, is_among, is_identifier_byte};
use super::words::{List, Words, is_wordy, looks_generated};

/// A stand-in is no longer than this.
const MAX_STAND_IN: usize = 256;

/// Words that say something about a secret without being one: literals, types and states.
const STATES: &List = &List::new(
    "true false null nil none undefined nan string str bytes bool boolean int number any object \
     required optional missing unset set present configured redacted hidden masked filtered empty \
     yes no on off ok enabled disabled read write inherit include omit same-origin latest bearer \
     basic invalid incorrect expired unknown n/a __OPENCLAW_REDACTED__",
);
/// Words that ask the reader to put a secret in their place.
const PLACEHOLDERS: &List =
    &List::new("your here placeholder redacted insert replace todo xxx xxxx xxxxx");
const FILE_TYPES: &List =
    &List::new("pem key crt json txt p12 pfx jks pub yml yaml env js ts tsx py");

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Strength {
    /// Empty, masked already, a reference, a template, a placeholder, a version or a location.
    StandIn,
    /// Words or a number, as weak passwords and identifiers are.
    Plain,
    /// One word with digits or symbols in it.
    Mixed,
    Generated,
}

pub fn of(value: &[u8]) -> Strength {
    if value.len() <= MAX_STAND_IN && is_stand_in(value) {
        return Strength::StandIn;
    }
    let value = &value[..value.len().min(MAX_STAND_IN)];
    let has = |kind: fn(&u8) -> bool| value.iter().any(kind);
    let is_hex_number = value.starts_with(b"0x") && value.len() <= "0x00000000".len();
    if is_hex_number || is_regular_expression(value) || has(|byte| !byte.is_ascii_graphic()) {
        Strength::Plain
    } else if looks_generated(value) {
        Strength::Generated
    } else if value.len() >= 6
        && has(u8::is_ascii_alphabetic)
        && has(|byte| byte.is_ascii_digit() || is_among(*byte, b"!@#$%^&*"))
        || value.len() >= 12 && value.iter().all(u8::is_ascii_digit)
    {
        Strength::Mixed
    } else {
        Strength::Plain
    }
}

/// Whether a value that stands where a secret would is what instructions give as an example.
pub fn is_sample(value: &[u8]) -> bool {
    const SAMPLES: [&str; 8] =
        ["abc", "changeme", "example", "pass", "secret", "string", "test", "..."];
    value.split(u8::is_ascii_whitespace).all(|word| {
        let lower = String::from_utf8_lossy(word).to_ascii_lowercase();
        match of(word) {
            Strength::StandIn | Strength::Plain => true,
            Strength::Mixed => SAMPLES.iter().any(|sample| lower.contains(sample)),
            Strength::Generated => {
                word.len() < 32 && word.ends_with(b"...")
                    || word.len() < 16 && SAMPLES.iter().any(|sample| lower.starts_with(sample))
            }
        }
    })
}

fn is_stand_in(value: &[u8]) -> bool {
    let is_filler = |filler: &str| value.chunks(filler.len()).all(|it| it == filler.as_bytes());
    value.iter().all(|byte| is_among(*byte, b"*.}])-_?~xX "))
        || ["…", "•"].into_iter().any(is_filler)
        || matches!(value, [prefix @ .., b'.', b'.', b'.'] if prefix.len() < 16)
        || value.ends_with(b"xxxxxx")
        || value.ends_with(b"****")
        || value.starts_with(b"***") && value.ends_with(b"***")
        || is_template(value)
        || is_version(value)
        || is_location(value)
        || names_variable(value)
        || matches!(value, [b':' | b'@', name @ ..] if is_wordy(name) && mentions_secret(name))
        || is_wordy(value) && is_placeholder(value)
}

fn is_placeholder(words: &[u8]) -> bool {
    STATES.has(words) || Words(words).any(|word| PLACEHOLDERS.has(word))
}

/// As in `S3_BACKUP_SECRET` and `env:API_KEY`.
fn names_variable(value: &[u8]) -> bool {
    let name = value.strip_prefix(b"env:").unwrap_or(value);
    name.contains(&b'_')
        && name.iter().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
        && mentions_secret(name)
        && !name.split(|&byte| byte == b'_').any(looks_generated)
}

/// Whether it has a hole to be filled in, and nothing around its holes that could be a secret.
fn is_template(value: &[u8]) -> bool {
    let text = Text(value);
    let (mut at, mut longest_hole, mut rest) = (0, 0, Vec::new());
    if !value.iter().any(|byte| is_among(*byte, b"$%{<[@#")) {
        return false;
    }
    while at < value.len() {
        match hole_end(text, at) {
            Some(end) => (at, longest_hole) = (end, longest_hole.max(end - at)),
            None => {
                rest.push(value[at]);
                at += 1;
            }
        }
    }
    let is_plain =
        |word: &[u8]| word.len() < 3 || is_wordy(word) || word.iter().all(u8::is_ascii_digit);
    let is_safe = |byte: &u8| byte.is_ascii_alphanumeric() || is_among(*byte, b" _-.:/=;,@&?'\"\\");
    // Among random symbols, a short hole may be chance.
    longest_hole > 0
        && (longest_hole >= 8 || rest.iter().all(is_safe) && !looks_generated(&rest))
        && rest.split(|byte| !byte.is_ascii_alphanumeric()).all(is_plain)
}

/// The end of the variable, format or mask that starts here.
fn hole_end(text: Text, at: usize) -> Option<usize> {
    let past = |start: usize, closer: u8| {
        let end = text.run(start, |byte| byte != closer);
        (&text.rest(start)[..end - start], text.run(end, |byte| byte == closer), end < text.0.len())
    };
    let is_name = |name: &[u8]| !looks_generated(name);
    let is_label =
        |label: &[u8]| is_name(label) && label.iter().all(|it| !is_among(*it, b"!#$%^&*~"));
    let is_whole = |end: usize| at == 0 && end == text.0.len();
    let starts_word = !text.before(at).is_ascii_alphanumeric();
    let name_end = text.run(at + 1, is_identifier_byte);
    let name = &text.0[at + 1..name_end];
    match *text.rest(at) {
        [b'[', ..] if text.has(at, MASK_START) => Some(past(at, b']').1),
        [b'$' | b'#' | b'%', b'{', ..] | [b'{', b'{' | b'%', ..] => {
            let (inside, end, is_closed) = past(at + 2, b'}');
            (is_closed || at == 0 && is_name(inside)).then_some(end)
        }
        [b'$' | b'%', b'(', ..] => {
            let (inside, end, is_closed) = past(at + 2, b')');
            let end = end + usize::from(text.byte(at) == b'%' && text.byte(end) == b's');
            (is_name(inside) && (is_closed || at == 0)).then_some(end)
        }
        [b'<', b'%' | b'?', ..] if at == 0 => Some(past(at, b'>').1),
        [opener @ (b'{' | b'<' | b'['), ..] => {
            let (inside, end, is_closed) = past(at + 1, opener + 2);
            let is_code = opener == b'{' && is_whole(end) && inside.ends_with(b")");
            (is_closed && (is_label(inside) || is_code)).then_some(end)
        }
        [b'%', b's' | b'd' | b'r' | b'v' | b'q', ..] if name.len() == 1 => Some(name_end),
        [mark @ (b'%' | b'@'), ..] if text.byte(name_end) == mark && is_wordy(name) => {
            Some(name_end + 1).filter(|&end| is_whole(end))
        }
        [b'$', ..] if starts_word && !name.is_empty() => {
            let is_capitals = !name.iter().any(u8::is_ascii_lowercase) && is_name(name);
            (is_capitals || is_wordy(name)).then_some(name_end)
        }
        _ => None,
    }
}

/// As in `^0.7.1`, `>= 2.0` and `1.0.0-beta.2`.
fn is_version(value: &[u8]) -> bool {
    let text = Text(value);
    let start = text.run(0, |byte| is_among(byte, b"^~<>=v "));
    let end = text.run(start, |byte| byte.is_ascii_digit() || is_among(byte, b".x*"));
    let number = &value[start..end];
    let is_range = start > 0 && value[0] != b'v';
    number.first().is_some_and(u8::is_ascii_digit)
        && (number.contains(&b'.') || is_range)
        && number.split(|&byte| byte == b'.').all(|part| part.len() <= 4)
        && matches!(text.byte(end), 0 | b'-' | b'+' | b' ' | b',')
        || value.starts_with(b"workspace:")
        || value.starts_with(b"npm:")
}

/// A path, a URL or a resource name says where a secret is. A password in a URL has its own rule.
fn is_location(value: &[u8]) -> bool {
    let text = Text(value);
    let scheme = text.run(0, |byte| byte.is_ascii_lowercase() || byte == b'+');
    let extension = value.rsplit(|&byte| byte == b'.').next().filter(|it| it.len() < value.len());
    let mut parts = value.split(|byte| is_among(*byte, b"/\\.:?&=@"));
    let is_path = ["/", "./", "../", "~/", "arn:", "file:", "vault:"]
        .iter()
        .any(|start| text.has(0, start))
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || is_among(*byte, b"/._-~:*#"))
        && value.iter().skip(1).any(|byte| is_among(*byte, b"/:"));
    (is_path
        || scheme > 1 && text.has(scheme, "://")
        || text.has(1, ":\\")
        || extension.is_some_and(|extension| FILE_TYPES.has(extension)))
        && !parts.any(looks_generated)
}

fn is_regular_expression(value: &[u8]) -> bool {
    let has = |part: &str| value.windows(part.len()).any(|window| window == part.as_bytes());
    value.iter().any(|byte| is_among(*byte, b"\\[("))
        && ["(?:", "(?!", "\\S", "a-z", "A-Z", "0-9", "[^", "\\s", "\\w", "\\d", "\\b", "]+", "]*"]
            .into_iter()
            .any(has)
}
