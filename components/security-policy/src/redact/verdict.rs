//! Decides whether a value is a secret, from its strength, its name, and the form of the text.
//!
//! The less surely a value is a literal that belongs to the name, the stronger it must be.

use super::joints::{Joint, Key};
use super::names::{Kind, mentions_secret};
use super::site::{Form, Site};
use super::strength::{self, Strength};
use super::text::{Text, is_among, is_credential_byte, is_identifier_byte};
use super::words::{List, Words, is_wordy, list, looks_generated};
use super::{form, lines};

/// The least length of a secret that only a doubtful name, or a distant one, points to.
pub const MIN_DOUBTFUL: usize = 16;
/// In code, a shorter word such as `guest` or `test` is a default or an example.
pub const MIN_WEAK_IN_CODE: usize = 6;
/// Only so much of a sentence is read.
pub const MAX_SENTENCE: usize = 80;

/// Words that make the rest of their line a name and a value.
const DIRECTIVES: &List = &List::new("env arg export set setenv setx -x -g -gx -ux fastcgi_param");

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
    let needs_issued = key.kind.is_doubtful() || tie == Tie::Nearby;
    if needs_issued && value.len() < MIN_DOUBTFUL {
        return false;
    }
    let strength = strength_of(key, value);
    strength != Strength::StandIn
        && is_strong_enough(site, key, value, strength, tie)
        && !is_example(site, key, strength)
}

fn is_strong_enough(site: &Site, key: &Key, value: &[u8], strength: Strength, tie: Tie) -> bool {
    let tie = match key.joint {
        Joint::Call if !is_setter(key.name) => Tie::Nearby,
        Joint::Comparison | Joint::Argument if tie == Tie::Value => Tie::Alternative,
        Joint::Space | Joint::Verb
            if key.kind != Kind::Password && (is_english(key.name) || !is_directive(site, key)) =>
        {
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
                && value.len() >= MIN_WEAK_IN_CODE
                && value.iter().all(|&byte| is_credential_byte(byte) || byte == b' ')
                && (value == b"secret" || !mentions_secret(value))
        }
    }
}

/// Whether backticks hold a command for the shell, or a name that Markdown sets as code.
pub fn is_code_span(key: &Key, value: &[u8]) -> bool {
    key.joint == Joint::Equals && value.contains(&b' ')
        || strength::of(value) == Strength::Plain
            && (key.kind != Kind::Password || value.contains(&b'.') || mentions_secret(value))
}

/// Whether the name starts its line, or follows a word such as `ENV` that does.
pub fn starts_line(site: &Site, key: &Key) -> bool {
    let before = lines::before(site.layer.text, site.line.start.min(key.start), key.start);
    before.len() < MAX_SENTENCE
        && before.split(|&byte| byte == b' ').all(|it| it.is_empty() || DIRECTIVES.has(it))
}

pub fn is_directive(site: &Site, key: &Key) -> bool {
    key.joint == Joint::Space && starts_line(site, key)
}

pub fn ends_line(line: Text, at: usize) -> bool {
    let next = line.blanks(at);
    next >= line.0.len() || next > at && matches!(line.byte(next), b'#' | b'\\')
}

pub fn is_example(site: &Site, key: &Key, strength: Strength) -> bool {
    strength < Strength::Generated && form::is_example(site, key.start)
}

/// Whether a short value is more like a token than like a colour, a flag or a name with a number.
pub fn could_be_issued(value: &[u8]) -> bool {
    let mut parts = value.split(|byte| !byte.is_ascii_alphanumeric());
    value[0].is_ascii_alphanumeric()
        && !mentions_secret(value)
        && parts.any(|part| part.len() >= 6 && part.iter().any(u8::is_ascii_digit))
}

/// As in `next_token` and `refreshToken`.
fn is_name_of_secret(value: &[u8]) -> bool {
    value.iter().all(|&byte| is_identifier_byte(byte))
        && Words(value).nth(1).is_some()
        && Words(value).any(|word| list!("token key").has(word))
}

pub fn is_code(site: &Site, key: &Key) -> bool {
    matches!(key.joint, Joint::Declaration | Joint::Comparison | Joint::Call)
        || form::at(site, key.start) == Form::Code
}

/// A header is as strong as its strongest part.
pub fn strength_of(key: &Key, value: &[u8]) -> Strength {
    let strength = strength::of(value);
    let mut parts = value.split(|byte| is_among(*byte, b" ;=,\""));
    let has_token = key.kind == Kind::Header
        && strength != Strength::StandIn
        && parts.any(|part| part.len() >= MIN_DOUBTFUL && looks_generated(part));
    if has_token { Strength::Generated } else { strength }
}

/// Whether it is long and random enough to be a secret on little other evidence.
pub fn is_issued(value: &[u8], strength: Strength) -> bool {
    let is_markup = value.contains(&b'"') || value.starts_with(b"[") || value.starts_with(b"{");
    strength == Strength::Generated && value.len() >= MIN_DOUBTFUL && !is_markup
}

/// Whether the name may also start a line of prose.
pub fn is_english(name: &[u8]) -> bool {
    let names = list!(
        "pass password passwords 1password passwd passphrase passcode mnemonic pw pwd psk token \
         secret credential cookie authorization"
    );
    names.has(name) && name != b"PASS"
}

/// As in `DB_PASSWORD`.
pub fn is_variable(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase) && name.iter().any(u8::is_ascii_uppercase)
}

/// Whether quoted words are a label or a description, as in `"password": "Enter your password"`.
fn is_label(value: &[u8]) -> bool {
    let words = value.split(|&byte| byte == b' ').count();
    let is_capitalised = matches!(value, [b'A'..=b'Z', b'a'..=b'z' | b' ', ..]);
    words > 1 && mentions_secret(value) && (is_capitalised || words > 3)
        || words > 3 && is_capitalised && value.ends_with(b".")
        || is_capitalised && is_wordy(value) && list!("password token secret").has(value)
        || value.ends_with(b": ")
}

/// As in `setPassword` and a builder's `.password`.
pub fn is_setter(name: &[u8]) -> bool {
    let method = name.rsplit(|&byte| byte == b'.').next().unwrap_or(name);
    let first = Words(method).last().unwrap_or_default();
    list!("set with").has(first) || method.len() < name.len() && list!("password api").has(first)
}
