//! Credentials that their place gives away: in a URL, after `Bearer`, and on a command line.

use std::ops::Range;

use super::names::mentions_secret;
use super::site::{Form, Site};
use super::span::{BEARER, Span, URL_PASSWORD};
use super::strength::{self, Strength};
use super::text::{Text, is_among, is_credential_byte};
use super::verdict::MIN_WEAK_IN_CODE;
use super::words::looks_generated;
use super::{form, lines, quotes};

/// Only so much of a command, or of a URL's login, is read.
const MAX_READ: usize = 2048;
/// The least length of a token that stands without a name.
const MIN_TOKEN: usize = 16;

#[derive(Clone, Copy)]
pub enum Kind {
    Url,
    /// Go's `user:password@tcp(host)`.
    DataSource,
    /// A line of `.pgpass`, known by PostgreSQL's port.
    PasswordFile,
    Bearer,
    Command,
}

pub const ANCHORS: [(&str, Kind); 13] = [
    ("://", Kind::Url),
    (r":\/", Kind::Url),
    (r":\\", Kind::Url),
    ("@tcp", Kind::DataSource),
    (":543", Kind::PasswordFile),
    ("bear", Kind::Bearer),
    ("curl", Kind::Command),
    ("mysq", Kind::Command),
    ("mariadb", Kind::Command),
    ("sshp", Kind::Command),
    ("redis-cli", Kind::Command),
    ("docker", Kind::Command),
    ("mong", Kind::Command),
];

/// Commands, and the short flag with which each takes a password. Elsewhere these flags mean
/// other things. The long flags have telling names.
const COMMANDS: [(&str, &str); 9] = [
    ("curl ", "-u"),
    ("mysql ", "-p"),
    ("mysqldump ", "-p"),
    ("mysqladmin ", "-p"),
    ("mariadb ", "-p"),
    ("sshpass ", "-p"),
    ("redis-cli ", "-a"),
    ("docker login ", "-p"),
    ("mongosh ", "-p"),
];

/// A quick test, on text at any depth of escaping, that most anchors fail.
pub fn is_likely(text: Text, kind: Kind, at: usize) -> bool {
    match kind {
        Kind::Url => {
            let text = text.until(at + MAX_READ);
            let start = text.run(at + 1, |byte| matches!(byte, b'/' | b'\\'));
            let end = text.run(start, |byte| !matches!(byte, 0..=b' ' | b'/' | b'"' | b':' | b'@'));
            let after_port = text.run(end + 1, |byte| byte.is_ascii_digit());
            let is_port = after_port > end + 1 && is_among(text.byte(after_port), b"/\\\" \n");
            text.byte(end) == b'@' || text.byte(end) == b':' && !is_port
        }
        Kind::DataSource => text.has(at, "@tcp("),
        Kind::PasswordFile => text.has(at, ":5432:"),
        Kind::Bearer => text.has_in_any_case(at, "bearer "),
        Kind::Command => COMMANDS.iter().any(|(command, _)| text.has(at, command)),
    }
}

pub fn mask(site: &Site, kind: Kind, at: usize, spans: &mut Vec<Span>) {
    let line = site.text().until(at + MAX_READ);
    let mut add = |range: Range<usize>| {
        if is_password(site, at, &site.layer.text.0[range.clone()]) {
            spans.push(Span::new(range, URL_PASSWORD));
        }
    };
    match kind {
        Kind::Url => in_url(line, at).into_iter().for_each(add),
        Kind::DataSource => {
            let login = line.run_back(at, 256, |byte| byte > b' ' && !quotes::is_quote(byte));
            let user = line.run(login, |byte| byte != b':' && byte != b'@');
            if user < at && line.byte(user) == b':' && !line.has(user, "://") {
                add(user + 1..at);
            }
        }
        Kind::PasswordFile => {
            let is_name = |byte| is_credential_byte(byte) || byte == b'*';
            let field =
                |at| Some(line.run(at, is_name)).filter(|&end| end > at && line.byte(end) == b':');
            let password = field(at + ":5432:".len()).and_then(|end| field(end + 1));
            let is_last = |colon: &usize| line.run(*colon, |byte| byte > b' ') == site.line.end;
            password.filter(is_last).into_iter().for_each(|colon| add(colon + 1..site.line.end));
        }
        Kind::Command => in_command(site, at, add),
        Kind::Bearer => {
            let (line, start) = (site.text(), at + "bearer ".len());
            let end = line.run(start, is_credential_byte);
            let end = end - usize::from(line.before(end) == b'.');
            if is_token(line.0.get(start..end).unwrap_or_default()) && !line.has_mask(end) {
                spans.push(Span::new(start..line.run(end, |byte| byte == b'='), BEARER));
            }
        }
    }
}

fn is_token(word: &[u8]) -> bool {
    word.len() >= MIN_TOKEN && strength::of(word) == Strength::Generated
}

/// In code, `user:password` and the like are examples.
fn is_password(site: &Site, at: usize, password: &[u8]) -> bool {
    match strength::of(password) {
        Strength::StandIn => false,
        Strength::Generated => true,
        _ if form::is_example(site, at) => false,
        _ if password.len() >= MIN_WEAK_IN_CODE && !mentions_secret(password) => true,
        _ => form::at(site, at) != Form::Code,
    }
}

/// The password in `scheme://user:password@host`, or a token that stands as the user.
fn in_url(line: Text, at: usize) -> Option<Range<usize>> {
    let first = line.unit(at + 1);
    let second = line.unit(first.end);
    let start = (first.byte == b'/' && second.byte == b'/').then_some(second.end)?;
    let is_user = |byte| is_credential_byte(byte) && byte != b'/' || is_among(byte, b"%@${}");
    let user_end = line.run(start, is_user);
    let is_inside = |byte| !matches!(byte, 0..=b' ' | b'"');
    let authority_end = line.run(start, |byte| is_inside(byte) && byte != b'/');
    let host = memchr::memrchr(b'@', line.0.get(start..authority_end)?).map(|it| start + it);
    if let Some(host) = host.filter(|&host| user_end >= host) {
        let user = &line.0[start..host];
        return (is_token(user) && !user.contains(&b'.')).then_some(start..host);
    }
    let password = (line.byte(user_end) == b':').then_some(user_end + 1)?;
    let after_port = line.run(password, |byte| byte.is_ascii_digit());
    if after_port > password && is_among(line.byte(after_port), b"?#,/") {
        return None;
    }
    // A generated password may hold a slash that nobody escaped.
    let with_slash = || {
        let end = line.until(password + 128).run(password, |byte| is_inside(byte) && byte != b'@');
        (line.byte(end) == b'@' && looks_generated(&line.0[password..end])).then_some(end)
    };
    Some(password..host.or_else(with_slash)?)
}

fn in_command(site: &Site, at: usize, mut report: impl FnMut(Range<usize>)) {
    let text = site.layer.text.until(at + MAX_READ);
    let Some(&(command, flag)) = COMMANDS.iter().find(|(name, _)| text.has(at, name)) else {
        return;
    };
    let (mut line, mut end) = (text.until(site.line.end), at + command.len());
    loop {
        let start = line.blanks(end);
        end = quotes::string(line, start).map_or(line.run(start, |byte| byte > b' '), |it| it.end);
        let word = line.0.get(start..end).unwrap_or_default();
        if word == b"\\"
            && let Some(next) = lines::next(text, line.0.len())
        {
            (line, end) = (text.until(next.end), next.start);
            continue;
        }
        // The next command is read from its own name, so no word is read twice.
        let is_command = |word: &[u8]| {
            COMMANDS.iter().any(|(name, _)| word.ends_with(name.trim_end().as_bytes()))
        };
        if matches!(word, b"" | b"|" | b"&&" | b";" | b"ssh" | b"scp") || is_command(word) {
            return;
        }
        let is_curl = command == "curl ";
        let length = match word {
            b"--user" | b"--proxy-user" if is_curl => word.len(),
            [b'-', b'-', ..] if is_curl && word.starts_with(b"--user=") => "--user=".len(),
            [b'-', b'U', ..] if is_curl => 2,
            _ if word.starts_with(flag.as_bytes()) => 2,
            [b'-', others @ .., b'u'] if is_curl && others.iter().all(u8::is_ascii_alphabetic) => {
                word.len()
            }
            _ => continue,
        };
        // MySQL's clients ask for the password if none is joined to the flag.
        let is_joined = command.starts_with("my") || command.starts_with("maria");
        let value = if is_joined { start + length } else { line.blanks(start + length) };
        let bare = value..line.run(value, |byte| byte > b' ' && !quotes::is_quote(byte));
        let argument = quotes::string(line, value).map_or(bare, |string| string.content);
        if is_curl && is_command(line.0.get(argument.clone()).unwrap_or_default()) {
            return;
        }
        end = end.max(argument.end + usize::from(argument.start > value));
        match is_curl {
            true => curl_password(line, argument).into_iter().for_each(&mut report),
            false if line.byte(value) != b'-' => report(argument),
            false => {}
        }
    }
}

fn curl_password(line: Text, login: Range<usize>) -> Option<Range<usize>> {
    let is_user = |byte| is_credential_byte(byte) || is_among(byte, b"@%${}\\");
    let colon = line.until(login.end).run(login.start, is_user);
    if colon == login.end || line.byte(colon) != b':' {
        return None;
    }
    // Some services take a key as the user, with no password.
    let is_key = colon + 1 == login.end && is_token(&line.0[login.start..colon]);
    Some(if is_key { login.start..colon } else { colon + 1..login.end })
}
