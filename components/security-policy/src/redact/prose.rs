//! Tells a secret from the sentence or the code that may follow its name.

use std::ops::Range;

use super::names::Kind;
use super::text::Text;
use super::values::{Joint, Key};

/// Only so much of a margin or a sentence is read.
const MAX_READ: usize = 80;

/// Words that begin a sentence about a password. Any other short word may be the password.
const OPENERS: &str = "a an any as ask at by can do does for from i if in is it its it's may must \
    never not of on only our please same see should that the their there they this to use used \
    was we what when will you your";

/// How the types of secrets are usually written. Any other word after the colon may be the secret.
const TYPES: [&str; 7] = ["str", "string", "&str", "&String", "&[u8]", "&mut", "&'a"];
const GENERICS: [&str; 7] = ["Arc", "Box", "Cow", "Option", "Promise", "Secret", "Vec"];

/// Whether an unquoted word is a count, code or part of a sentence.
pub fn is_prose(text: Text, key: Key, range: Range<usize>) -> bool {
    let word = &text.0[range.clone()];
    let is_spaced = text.before(range.start) == b' ';
    let name_end =
        text.run(range.start, |byte| byte.is_ascii_alphabetic() || b"._".contains(&byte));
    let is_code = is_spaced && name_end > range.start && matches!(text.byte(name_end), b'(' | b'[')
        || ["process.env.", "os.environ", "$(", "${{"]
            .iter()
            .any(|code| text.has(range.start, code));
    let is_code = is_code || is_spaced && is_declaration(text, key, range.clone());
    if is_code || key.in_chinese && is_chinese(text, range.clone()) {
        return true;
    }
    if key.kind == Kind::Password {
        // An indented name is YAML's, whose value may be a passphrase.
        let is_label = matches!(key.joint, Joint::Colon | Joint::Cell)
            && !text.has(key.start.wrapping_sub(2), "  ");
        return is_label && opens_sentence(text, range);
    }
    let is_count = word.len() < 6 && word.iter().all(u8::is_ascii_digit);
    let is_wordy = word.iter().all(|byte| byte.is_ascii_alphabetic() || b"./?".contains(byte));
    let is_member = is_wordy && word.contains(&b'.') && matches!(text.byte(range.end), b',' | b';');
    let is_word = is_wordy && word.len() < 16;
    let is_alone = match key.joint {
        Joint::Cell => text.byte(text.skip_spaces(range.end)) == b'|',
        _ => starts_line(text, key.start) && text.byte(range.end) != b' ',
    };
    is_count || is_spaced && (is_member || is_word && !is_alone)
}

/// As in `token: &str`, `key: Option<String>` and `self.password = password`.
fn is_declaration(text: Text, key: Key, word: Range<usize>) -> bool {
    let is_whole = |name: &&str| {
        text.has(word.start, name) && b" ,;)".contains(&text.byte(word.start + name.len()))
    };
    let is_generic =
        |name: &&str| text.has(word.start, name) && text.byte(word.start + name.len()) == b'<';
    match key.joint {
        Joint::Colon => TYPES.iter().any(is_whole) || GENERICS.iter().any(is_generic),
        Joint::Equals => {
            let member = text.0[..word.start].strip_suffix(b" = ");
            member
                .and_then(|it| it.strip_suffix(&text.0[word]))
                .is_some_and(|it| it.ends_with(b"."))
        }
        _ => false,
    }
}

pub fn starts_line(text: Text, name: usize) -> bool {
    let margin = text.run_back(name, MAX_READ, |byte| b" \t-*".contains(&byte));
    let before = text.before(margin);
    matches!(before, 0 | b'\n' | b'"') || before == b'n' && text.before(margin - 1) == b'\\'
}

/// Whether the word is an opener, and plain words follow it to the end of its sentence.
fn opens_sentence(text: Text, word: Range<usize>) -> bool {
    let is_opener = |opener: &str| text.0[word.clone()].eq_ignore_ascii_case(opener.as_bytes());
    let rest = text.rest(word.end);
    let mut sentence = rest[..rest.len().min(MAX_READ)].split(|byte| b".\n\\\"|".contains(byte));
    let mut words = sentence.next().unwrap_or_default().split(|&byte| byte == b' ');
    let is_plain = |word: &[u8]| {
        word.iter().all(|byte| byte.is_ascii_alphabetic() || b",;:'-()".contains(byte))
            || word.iter().all(u8::is_ascii_digit) && word.len() < 4
    };
    text.byte(word.end) == b' '
        && text.byte(word.end + 1).is_ascii_alphabetic()
        && OPENERS.split(' ').any(is_opener)
        && words.all(is_plain)
}

/// Whether it holds nothing but wide characters.
fn is_chinese(text: Text, Range { mut start, end }: Range<usize>) -> bool {
    while start < end
        && let Some((_, next)) = text.wide(start)
    {
        start = next;
    }
    start >= end
}
