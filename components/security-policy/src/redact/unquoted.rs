//! Decides whether an unquoted word after a sensitive name is a secret. It may as well be an
//! identifier, a type or the next word of a sentence.

use std::ops::Range;

use super::joints::{Joint, Key};
use super::names::{Kind, mentions_secret};
use super::site::{Form, Site};
use super::strength::{self, Strength};
use super::text::{Text, is_among, is_credential_byte, is_identifier_byte};
use super::verdict::{
    MAX_SENTENCE, MIN_DOUBTFUL, could_be_issued, ends_line, is_code, is_directive, is_english,
    is_example, is_issued, is_variable, starts_line, strength_of,
};
use super::words::{List, Words, is_random_symbols, is_wordy, list, looks_generated};
use super::{expressions, form, lines};

/// Fewer random symbols could as well be minified code.
const MIN_SYMBOLS: usize = 12;
/// Words that begin a sentence about a password. Any other short word may be the password.
const OPENERS: &List = &List::new(
    "a an and any are as ask at authentication be by can cannot do does failed for from has i if \
     in is it its it's may must never not of on only or our please same see should that the their \
     there they this to too use used was we what when will with you your",
);

/// Whether an unquoted word is a secret, rather than code or a part of a sentence.
pub fn is_secret_word(site: &Site, key: &Key, range: Range<usize>) -> bool {
    let line = site.text();
    let word = &line.0[range.clone()];
    // Most words after a sensitive name are the identifiers of a program.
    let is_identifier = key.kind != Kind::Header
        && !is_variable(key.name)
        && word.iter().all(|&byte| byte.is_ascii_alphabetic() || is_among(byte, b"_.,:()[]{}"))
        && form::at(site, key.start) == Form::Code
        && !looks_generated(word);
    if is_identifier || is_emphasised_prose(site, key, range.clone()) {
        return false;
    }
    let strength = strength_of(key, word);
    strength != Strength::StandIn
        && is_secret_value(site, key, range, strength)
        && !is_example(site, key, strength)
}

/// As in `**Password reset**:` and `the password *must* be long`, whose stars are Markdown's.
fn is_emphasised_prose(site: &Site, key: &Key, range: Range<usize>) -> bool {
    if !matches!(key.joint, Joint::Space | Joint::Verb) {
        return false;
    }
    let line = site.text();
    let start = line.until(range.end).run(range.start, |byte| byte == b'*');
    let end = line.run(start, |byte| byte.is_ascii_alphabetic());
    let before = key.start.saturating_sub(MAX_SENTENCE).max(site.line.start)..start;
    let last_star = || before.rev().find(|&at| line.byte(at) == b'*');
    // `The password is **word**` gives one away, and so does a line of just `password *word*`.
    let is_value = || match key.joint {
        Joint::Verb => strength::of(&line.0[start..end]) != Strength::StandIn,
        _ => starts_line(site, key) && ends_line(line, range.end),
    };
    (end..range.end).all(|at| is_among(line.byte(at), b"*:,."))
        && line.byte(end) == b'*'
        && last_star().is_some_and(|at| line.byte(at + 1).is_ascii_alphabetic())
        && !looks_generated(&line.0[start..end])
        && !(start > range.start && is_value())
        && !follows_login(site, key)
}

fn is_secret_value(site: &Site, key: &Key, range: Range<usize>, strength: Strength) -> bool {
    let line = site.text();
    let word = &line.0[range.clone()];
    let is_expression = expressions::starts(line, range.clone());
    if key.in_chinese && !word.iter().any(u8::is_ascii) {
        return false;
    }
    let is_count =
        key.kind != Kind::Password && word.len() < 6 && word.iter().all(u8::is_ascii_digit);
    if is_count || key.kind.is_doubtful() && !is_issued(word, strength) {
        return false;
    }
    let is_token = word.iter().all(|&byte| is_credential_byte(byte) || byte == b'=');
    if !is_expression && is_token && is_issued(word, strength) {
        return true;
    }
    let place = Place::of(site, key, range.clone());
    let is_prose = matches!(key.joint, Joint::Space | Joint::Verb)
        && strength == Strength::Plain
        && !(place.is_line && (place.ends_line || line.byte(range.end) == b';')
            || follows_login(site, key));
    if is_prose {
        return false;
    }
    // What would be masked even in code needs no look at the lines around it.
    let is_joined = matches!(key.joint, Joint::Equals | Joint::SpacedEquals | Joint::Colon);
    if is_joined
        && !is_expression
        && !place.is_item
        && stands_out_in_code(key, word, strength, &place)
    {
        return true;
    }
    let is_assignment =
        key.joint == Joint::Equals && place.is_line && !place.is_item && is_variable(key.name);
    let form = if is_assignment { Form::Config } else { form::at(site, key.start) };
    if is_expression && (form != Form::Config || expressions::is_reference(word)) {
        // Random symbols may start as an expression does, but seldom end as one.
        let ends_as_code = matches!(word.last(), Some(b'(' | b')' | b'[' | b']'))
            || place.is_item
            || !place.ends_line;
        return form != Form::Code && strength == Strength::Generated && !ends_as_code;
    }
    match key.joint {
        Joint::Declaration | Joint::Comparison | Joint::Call | Joint::Argument => false,
        Joint::Space | Joint::Verb | Joint::Flag => follows_space(site, key, range, strength, form),
        _ if form == Form::Code => stands_out_in_code(key, word, strength, &place),
        _ if strength > Strength::Plain => true,
        // What is left is a plain word in configuration, a log or prose.
        _ if place.is_item && form != Form::Config && is_wordy(word) => false,
        Joint::Equals => !(key.name.starts_with(b"-") && word.iter().all(u8::is_ascii_uppercase)),
        Joint::SpacedEquals if form != Form::Config && is_local_variable(key, word) => false,
        _ if key.kind == Kind::Password => {
            let is_yaml = place.is_line && (form == Form::Config || place.is_indented);
            (is_yaml || !opens_sentence(line, range)) && (form == Form::Config || !is_type(word))
        }
        _ if key.kind == Kind::Header && !word.contains(&b'=') => place.has_scheme,
        _ if !is_wordy(word) => word.iter().any(u8::is_ascii_alphanumeric),
        _ if place.has_scheme => place.ends_line,
        Joint::Cell => line.byte(line.blanks(range.end)) == b'|',
        _ => {
            let is_name = is_type(word) || mentions_secret(word) && key.joint != Joint::Colon;
            place.is_line && place.ends_line && (form == Form::Config || !is_name)
        }
    }
}

/// Whether an unquoted value is a secret of random symbols, which may read as code by chance.
pub fn is_secret_symbols(site: &Site, key: &Key, value: &[u8]) -> bool {
    !key.in_query
        && !key.in_json
        && value.len() >= if key.kind.is_doubtful() { MIN_DOUBTFUL } else { MIN_SYMBOLS }
        && is_random_symbols(value)
        && strength::of(value) == Strength::Generated
        && !is_code(site, key)
}

/// Where a name and an unquoted value stand on their line.
struct Place {
    /// The name starts the line.
    is_line: bool,
    is_indented: bool,
    ends_line: bool,
    /// It is punctuated as a field, an argument or a statement is.
    is_item: bool,
    has_scheme: bool,
}

impl Place {
    fn of(site: &Site, key: &Key, value: Range<usize>) -> Self {
        let line = site.text();
        let is_line = starts_line(site, key);
        let is_indented = matches!(line.before(key.start), b' ' | b'\t') && is_line;
        let is_spaced = line.before(value.start) == b' ';
        let is_closed = matches!(line.byte(value.end), b',' | b';' | b')');
        let is_last = is_closed && ends_line(line, line.run(value.end, |it| is_among(it, b",;)")));
        let is_own = key.name.starts_with(b"self.")
            || key.name.starts_with(b"this.")
            || line.before(key.start) == b'$' && is_spaced;
        let repeats_name =
            key.name.rsplit(|&byte| byte == b'.').next() == Some(&line.0[value.clone()]);
        Self {
            is_line,
            is_indented,
            ends_line: ends_line(line, value.end),
            is_item: is_own
                || is_last && is_line && (is_spaced || is_indented)
                || repeats_name && (is_closed || key.kind != Kind::Password),
            has_scheme: is_spaced && line.before(value.start - 1).is_ascii_alphabetic(),
        }
    }
}

/// In code a secret is quoted, unless it lies in a comment or in a string of several lines.
fn stands_out_in_code(key: &Key, word: &[u8], strength: Strength, place: &Place) -> bool {
    let is_one_word =
        word.iter().all(|&byte| is_credential_byte(byte) || is_among(byte, b"!@#$%^&*="));
    match strength {
        Strength::Generated if place.is_line && place.ends_line => true,
        Strength::Generated | Strength::Mixed => {
            is_one_word
                && !mentions_secret(word)
                && (key.kind == Kind::Password || could_be_issued(word))
                && !(place.is_item && strength == Strength::Mixed)
                && (key.kind == Kind::Password || key.joint == Joint::Equals || place.has_scheme)
        }
        _ => false,
    }
}

/// After a space, a plain word is a secret only where the line is a command or a directive.
fn follows_space(
    site: &Site,
    key: &Key,
    range: Range<usize>,
    strength: Strength,
    form: Form,
) -> bool {
    let line = site.text();
    let word = &line.0[range.clone()];
    let is_one_word =
        !word.iter().any(|byte| is_among(*byte, b"([<`")) || strength == Strength::Generated;
    let is_password = key.kind == Kind::Password;
    if form == Form::Code {
        let is_token = word.iter().all(|&byte| is_credential_byte(byte));
        return is_password
            && is_token
            && strength == Strength::Generated
            && !mentions_secret(word);
    }
    let next = line.blanks(range.end + usize::from(line.byte(range.end) == b';'));
    let is_last = ends_line(line, next);
    let is_command = match key.joint {
        Joint::Flag => true,
        Joint::Space => is_directive(site, key) && is_last || follows_login(site, key),
        _ => false,
    };
    if strength > Strength::Plain {
        return is_one_word && (is_password || is_command && !is_english(key.name));
    }
    let is_plain_word = word.iter().all(|&byte| is_credential_byte(byte))
        && !word.ends_with(b".")
        && !OPENERS.has(word);
    let is_metavariable = word.iter().all(u8::is_ascii_uppercase);
    is_command
        && is_plain_word
        && match key.joint {
            Joint::Flag => is_password && !is_metavariable && (is_last || line.byte(next) == b'-'),
            _ => {
                follows_login(site, key)
                    || is_variable(key.name)
                    || is_password
                        && (!is_english(key.name)
                            || form == Form::Config && key.name == b"password")
            }
        }
}

/// As in `.netrc`: `login ada password …`, on one line or on two.
fn follows_login(site: &Site, key: &Key) -> bool {
    let text = site.layer.text;
    let before = &text.0[key.start.saturating_sub(MAX_SENTENCE)..key.start];
    let is_login = |line: &[u8]| {
        let own = Text(line).rest(lines::past_prefix(Text(line), 0).0);
        let words: Vec<_> =
            own.split(u8::is_ascii_whitespace).filter(|it| !it.is_empty()).collect();
        matches!(words[..], [.., b"login", _] | [b"user" | b"username", _])
    };
    key.name == b"password" && before.rsplit(|&byte| byte == b'\n').take(2).any(is_login)
}

/// As in `token = tok` and `password = new_password`.
fn is_local_variable(key: &Key, word: &[u8]) -> bool {
    word.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'_')
        && match key.kind {
            Kind::Password => {
                word.contains(&b'_') && mentions_secret(word) || list!("pw pwd").has(word)
            }
            _ => word.contains(&b'_') || word.len() < 6,
        }
}

/// As in `SigningKey` and `SecretStr`.
fn is_type(word: &[u8]) -> bool {
    let endings = list!(
        "key token str string type bytes field credential credentials provider config options"
    );
    let mut words = Words(word);
    word.first().is_some_and(u8::is_ascii_uppercase)
        && word.iter().all(|&byte| is_identifier_byte(byte))
        && words.next().is_some_and(|last| endings.has(last))
}

/// Whether the word is an opener, and plain words follow it to the end of its sentence.
fn opens_sentence(line: Text, word: Range<usize>) -> bool {
    let rest = line.until(word.end + MAX_SENTENCE).rest(word.end);
    let sentence = rest.split(|byte| is_among(*byte, b".\"|")).next().unwrap_or_default();
    let is_plain = |word: &[u8]| {
        word.iter().all(|byte| byte.is_ascii_alphabetic() || is_among(*byte, b",;:'`-()"))
            || word.iter().all(u8::is_ascii_digit) && word.len() < 4
    };
    let word = &line.0[word];
    let is_opener = OPENERS.has(word) || word.len() < 3 && word.iter().all(u8::is_ascii_digit);
    matches!(rest, [b' ', next, ..] if next.is_ascii_alphabetic())
        && (is_opener && sentence.split(|&byte| byte == b' ').all(is_plain)
            || sentence.split(|&byte| byte == b' ').any(|word| list!("password").has(word)))
}
