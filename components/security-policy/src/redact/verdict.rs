//! Decides whether a value is a secret, from its strength, its name, and the form of the text.
//!
//! The less surely a value is a literal that belongs to the name, the stronger it must be.

use std::ops::Range;

use super::expressions;
use super::form::{self, Form};
use super::joints::{Joint, Key};
use super::layers::Site;
use super::lines;
use super::names::{Kind, mentions_secret};
use super::strength::{self, Strength};
use super::text::{Text, is_credential_byte, is_identifier_byte};
use super::words::{Words, is_listed, is_wordy, looks_generated};

/// The least length of a secret that only a doubtful name, or a distant one, points to.
const MIN_DOUBTFUL: usize = 16;
/// Only so much of a sentence is read.
const MAX_SENTENCE: usize = 80;

/// Words that begin a sentence about a password. Any other short word may be the password.
const OPENERS: &str = "a an and any are as ask at authentication be by can cannot do does failed for \
    from has i if in is it its it's may must never not of on only or our please same see should that \
    the their there they this to too use used was we what when will with you your";
/// Names that may also start a line of prose.
const ENGLISH_NAMES: &str = "password passwords passwd passphrase passcode mnemonic pw pwd psk";
/// Words that make the rest of their line a name and a value.
const DIRECTIVES: &str = "env arg export set setenv setx -x -g -gx -ux fastcgi_param";

/// How closely a quoted literal is tied to the name.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Tie {
    /// It is the value, perhaps inside a conversion.
    Value,
    /// It is compared with the value, or stands in if there is none.
    Alternative,
    /// It is somewhere in the expression.
    Nearby,
}

/// Whether a value whose extent the syntax gives, as quotes and tags do, is a secret.
pub fn is_secret_literal(site: &Site, key: &Key, value: &[u8], tie: Tie) -> bool {
    let strength = strength_of(key, value);
    if strength == Strength::StandIn || is_example(site, key, strength) {
        return false;
    }
    let tie = match key.joint {
        Joint::Call if !expressions::is_setter(key.name) => Tie::Nearby,
        Joint::Comparison | Joint::Argument if tie == Tie::Value => Tie::Alternative,
        Joint::Space | Joint::Verb if key.kind != Kind::Password && !is_directive(site, key) => {
            Tie::Nearby
        }
        _ => tie,
    };
    if key.kind.is_doubtful() || tie == Tie::Nearby {
        return is_issued(value, strength);
    }
    let is_label = || value.len() <= MAX_SENTENCE * 4 && is_label(value);
    match strength {
        Strength::Generated => true,
        Strength::Mixed if key.kind == Kind::Password => true,
        Strength::Mixed => could_be_issued(value) || !is_code(site, key),
        _ if tie == Tie::Alternative && !is_variable(key.name) || is_label() => false,
        _ if !is_code(site, key) => {
            key.kind == Kind::Password
                || !is_name_of_secret(value)
                || form::at(site, key.start) == Form::Config
        }
        _ => {
            key.kind == Kind::Password
                && !matches!(key.joint, Joint::Space | Joint::Verb)
                && value.len() >= 4
                && value.iter().all(|&byte| is_credential_byte(byte) || byte == b' ')
                && (value == b"secret" || !mentions_secret(value))
        }
    }
}

/// Whether an unquoted word is a secret, rather than code or a part of a sentence.
pub fn is_secret_word(site: &Site, key: &Key, range: Range<usize>) -> bool {
    let line = site.text();
    let word = &line.0[range.clone()];
    let is_expression = expressions::starts(line, range.clone());
    if is_expression && word.len() < 8 && key.joint == Joint::Colon {
        return false;
    }
    let strength = strength_of(key, word);
    if strength == Strength::StandIn || key.in_chinese && !word.iter().any(u8::is_ascii) {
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
    if is_example(site, key, strength) {
        return false;
    }
    let place = Place::of(site, key, range.clone());
    let is_assignment = key.joint == Joint::Equals && place.is_line && is_variable(key.name);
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
        _ if strength > Strength::Plain => {
            !(is_type(word) && key.joint == Joint::Colon && form != Form::Config && place.is_item)
        }
        Joint::Fallback => true,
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
        let is_last = is_closed && ends_line(line, line.run(value.end, |it| b",;)".contains(&it)));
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
        word.iter().all(|&byte| is_credential_byte(byte) || b"!@#$%^&*=".contains(&byte));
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
        !word.iter().any(|byte| b"([<`".contains(byte)) || strength == Strength::Generated;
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
        return is_one_word && (is_password || is_command);
    }
    let is_plain_word = word.iter().all(|&byte| is_credential_byte(byte))
        && !word.ends_with(b".")
        && !is_listed(word, OPENERS);
    let is_metavariable = word.iter().all(u8::is_ascii_uppercase);
    is_command
        && is_plain_word
        && match key.joint {
            Joint::Flag => is_password && !is_metavariable && (is_last || line.byte(next) == b'-'),
            _ => {
                let is_compound = !is_listed(key.name, ENGLISH_NAMES);
                follows_login(site, key)
                    || is_variable(key.name)
                    || is_password && (is_compound || form == Form::Config)
            }
        }
}

/// Whether the name starts its line, or follows a word such as `ENV` that does.
pub fn starts_line(site: &Site, key: &Key) -> bool {
    let before = lines::before(site.layer.text, site.line.start.min(key.start), key.start);
    before.len() < MAX_SENTENCE
        && before.split(|&byte| byte == b' ').all(|it| it.is_empty() || is_listed(it, DIRECTIVES))
}

fn is_directive(site: &Site, key: &Key) -> bool {
    key.joint == Joint::Space && starts_line(site, key)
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

pub fn ends_line(line: Text, at: usize) -> bool {
    let next = line.blanks(at);
    next >= line.0.len() || next > at && matches!(line.byte(next), b'#' | b'\\')
}

fn is_example(site: &Site, key: &Key, strength: Strength) -> bool {
    strength < Strength::Generated && form::is_example(site, key.start)
}

/// Whether a short value is more like a token than like a colour, a flag or a name with a number.
fn could_be_issued(value: &[u8]) -> bool {
    let mut parts = value.split(|byte| !byte.is_ascii_alphanumeric());
    value[0].is_ascii_alphanumeric()
        && !mentions_secret(value)
        && parts.any(|part| part.len() >= 6 && part.iter().any(u8::is_ascii_digit))
}

/// As in `token = tok` and `password = new_password`.
fn is_local_variable(key: &Key, word: &[u8]) -> bool {
    word.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'_')
        && match key.kind {
            Kind::Password => {
                word.contains(&b'_') && mentions_secret(word) || is_listed(word, "pw pwd")
            }
            _ => word.contains(&b'_') || word.len() < 6,
        }
}

/// As in `next_token` and `refreshToken`.
fn is_name_of_secret(value: &[u8]) -> bool {
    value.iter().all(|&byte| is_identifier_byte(byte))
        && Words(value).nth(1).is_some()
        && Words(value).any(|word| is_listed(word, "token key"))
}

fn is_code(site: &Site, key: &Key) -> bool {
    matches!(key.joint, Joint::Declaration | Joint::Comparison | Joint::Call)
        || form::at(site, key.start) == Form::Code
}

/// A header is as strong as its strongest part.
fn strength_of(key: &Key, value: &[u8]) -> Strength {
    let strength = strength::of(value);
    let mut parts = value.split(|byte| b" ;=,\"".contains(byte));
    let has_token = key.kind == Kind::Header
        && strength != Strength::StandIn
        && parts.any(|part| part.len() >= MIN_DOUBTFUL && looks_generated(part));
    if has_token { Strength::Generated } else { strength }
}

/// Whether it is long and random enough to be a secret on little other evidence.
fn is_issued(value: &[u8], strength: Strength) -> bool {
    let is_markup = value.contains(&b'"') || value.starts_with(b"[") || value.starts_with(b"{");
    strength == Strength::Generated && value.len() >= MIN_DOUBTFUL && !is_markup
}

/// As in `DB_PASSWORD`.
fn is_variable(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase) && name.iter().any(u8::is_ascii_uppercase)
}

/// As in `SigningKey` and `SecretStr`.
fn is_type(word: &[u8]) -> bool {
    let endings =
        "key token str string type bytes field credential credentials provider config options";
    let mut words = Words(word);
    word.first().is_some_and(u8::is_ascii_uppercase)
        && word.iter().all(|&byte| is_identifier_byte(byte))
        && words.next().is_some_and(|last| is_listed(last, endings))
}

/// Whether quoted words are a label or a description, as in `"password": "Enter your password"`.
fn is_label(value: &[u8]) -> bool {
    let words = value.split(|&byte| byte == b' ').count();
    let is_capitalised = matches!(value, [b'A'..=b'Z', b'a'..=b'z' | b' ', ..]);
    words > 1 && mentions_secret(value) && (is_capitalised || words > 3)
        || words > 3 && is_capitalised && value.ends_with(b".")
        || is_capitalised && is_wordy(value) && is_listed(value, "password token secret")
        || value.ends_with(b": ")
}

/// Whether the word is an opener, and plain words follow it to the end of its sentence.
fn opens_sentence(line: Text, word: Range<usize>) -> bool {
    let rest = line.until(word.end + MAX_SENTENCE).rest(word.end);
    let sentence = rest.split(|byte| b".\"|".contains(byte)).next().unwrap_or_default();
    let is_plain = |word: &[u8]| {
        word.iter().all(|byte| byte.is_ascii_alphabetic() || b",;:'`-()".contains(byte))
            || word.iter().all(u8::is_ascii_digit) && word.len() < 4
    };
    let word = &line.0[word];
    let is_opener =
        is_listed(word, OPENERS) || word.len() < 3 && word.iter().all(u8::is_ascii_digit);
    matches!(rest, [b' ', next, ..] if next.is_ascii_alphabetic())
        && (is_opener && sentence.split(|&byte| byte == b' ').all(is_plain)
            || sentence.split(|&byte| byte == b' ').any(|word| is_listed(word, "password")))
}
