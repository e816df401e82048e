//! Which names of fields, variables, flags and headers say that their value is a secret.

/// Every sensitive name in ASCII holds one of these. `tup` is the rarest part of `setupCode`.
pub const STEMS: [&str; 11] = [
    "pass",
    "pwd",
    "secret",
    "token",
    "key",
    "credential",
    "auth",
    "cookie",
    "sig",
    "mnemonic",
    "tup",
];

/// Password, key and token, in simplified and traditional Chinese.
pub const CHINESE: [([char; 2], Kind); 5] = [
    (['密', '码'], Kind::Password),
    (['密', '碼'], Kind::Password),
    (['密', '钥'], Kind::Token),
    (['密', '鑰'], Kind::Token),
    (['令', '牌'], Kind::Token),
];
/// How those start, as they are and escaped.
pub const CHINESE_STEMS: [&str; 4] = ["密", "令", "u5b", "u4e"];

/// What a name says of its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Chosen by a person, so it may be a plain word or a number.
    Password,
    /// Any text, but a short number is a count and a word in a sentence is prose.
    Token,
    /// As a token, and it runs to the end of its line.
    Header,
    /// A secret only if it looks generated.
    Doubtful,
    /// As doubtful, and it may be a table of secrets.
    Several,
}

impl Kind {
    pub fn is_doubtful(self) -> bool {
        matches!(self, Self::Doubtful | Self::Several)
    }
}

/// Words after a sensitive one that leave it sensitive, as in `API_KEY_PROD`.
const QUALIFIERS: &[&str] = &[
    "value",
    "values",
    "prod",
    "production",
    "dev",
    "staging",
    "test",
    "live",
    "old",
    "new",
    "backup",
    "base",
    "b",
    "hex",
    "raw",
    "plain",
    "plaintext",
    "string",
    "data",
    "pem",
    "v",
];
/// Words before `token` that make it a position, a count, or something that the caller must hand back.
const HARMLESS_TOKENS: &[&str] = &[
    "page",
    "next",
    "prev",
    "previous",
    "continuation",
    "pagination",
    "cursor",
    "sync",
    "resume",
    "idempotency",
    "cancellation",
    "max",
    "min",
    "per",
    "first",
    "last",
    "stop",
    "eos",
    "bos",
    "pad",
    "reply",
    "silent",
    "review",
    "confirm",
    "confirmation",
];
/// Words before `key` that make it a secret.
const SECRET_KEYS: &[&str] = &[
    "api",
    "secret",
    "private",
    "priv",
    "access",
    "signing",
    "encryption",
    "encrypt",
    "master",
    "license",
    "auth",
    "account",
    "shared",
    "subscription",
    "admin",
    "app",
    "client",
    "consumer",
    "hmac",
    "aes",
    "ssh",
    "role",
    "webhook",
    "recovery",
];
/// Words before `KEY` that make a variable harmless.
const HARMLESS_KEYS: &[&str] = &[
    "public",
    "pub",
    "publishable",
    "session",
    "idempotency",
    "cache",
    "primary",
    "foreign",
    "sort",
    "partition",
    "routing",
    "object",
    "main",
];
/// Last words that make a variable describe a secret.
const DESCRIPTIONS: &[&str] =
    &["id", "name", "file", "path", "dir", "url", "hash", "fingerprint", "at"];
/// First words that make the name a question about a secret.
const QUESTIONS: &[&str] = &["has", "is", "needs", "requires", "require", "show", "include"];

/// Remembers recent names, since the items of a list repeat theirs.
#[derive(Default)]
pub struct Names<'a>([(&'a [u8], Option<Kind>); 16]);

impl<'a> Names<'a> {
    /// `in_query` says that the name is a parameter of a URL.
    pub fn classify(&mut self, name: &'a [u8], in_query: bool) -> Option<Kind> {
        if in_query {
            return classify(name, true);
        }
        let known = &mut self.0[(name.len() + usize::from(*name.first()?)) % 16];
        if known.0 != name {
            *known = (name, classify(name, false));
        }
        known.1
    }
}

fn classify(name: &[u8], in_query: bool) -> Option<Kind> {
    let mut words = Words(name);
    let last = words.find(|word| !is_any(word, QUALIFIERS))?;
    let previous = words.next().unwrap_or_default();
    let is = |word: &str| last.eq_ignore_ascii_case(word.as_bytes());
    let ends = |suffix: &str| {
        let start = last.len().checked_sub(suffix.len());
        start.map(|at| last.split_at(at)).filter(|(_, end)| is_any(end, &[suffix])).map(
            |(head, _)| {
                if head.is_empty() { previous } else { head }
            },
        )
    };
    let kind = if let Some(before) = ends("token") {
        (!is_any(before, HARMLESS_TOKENS)).then_some(Kind::Token)?
    } else if let Some(before) = ends("key").or_else(|| ends("keys")) {
        let is_variable = last == b"KEY" && !previous.is_empty();
        if is_any(before, SECRET_KEYS) {
            Kind::Token
        } else {
            (is_variable && !is_any(before, HARMLESS_KEYS) || in_query && name == b"key")
                .then_some(Kind::Doubtful)?
        }
    } else if ["password", "passwords", "passwd", "passphrase", "passcode", "mnemonic"]
        .iter()
        .any(|word| ends(word).is_some())
        || is("pwd") && name != b"PWD"
        || last == b"PASS" && !previous.is_empty()
    {
        Kind::Password
    } else if ends("secret").is_some()
        || is("credential")
        || is("pass")
        || ends("code").is_some_and(|before| is_any(before, &["setup"]))
    {
        Kind::Token
    } else if is("authorization") || is("cookie") {
        Kind::Header
    } else if is_any(last, &["tokens", "secrets", "credentials", "cookies"]) {
        Kind::Several
    } else if is_variable_about_secret(name) && !is_any(last, DESCRIPTIONS) {
        Kind::Doubtful
    } else {
        (is("auth") || in_query && (is("sig") || is("signature"))).then_some(Kind::Doubtful)?
    };
    (!is_any(words.last().unwrap_or(previous), QUESTIONS)).then_some(kind)
}

/// As in `API_KEY_WEATHER`.
fn is_variable_about_secret(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase)
        && Words(name).any(|word| is_any(word, &["token", "secret", "password", "key"]))
        && !Words(name).any(|word| is_any(word, HARMLESS_KEYS))
}

pub fn is_any(word: &[u8], words: &[&str]) -> bool {
    words.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
}

/// The words of a name in any case style, last first, without digits.
struct Words<'a>(&'a [u8]);

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let name = &self.0[..=self.0.iter().rposition(u8::is_ascii_alphabetic)?];
        let run = |kind: fn(&u8) -> bool| name.iter().rev().take_while(|byte| kind(byte)).count();
        let mut start = name.len() - run(u8::is_ascii_lowercase);
        if start == name.len() {
            start -= run(u8::is_ascii_uppercase);
        } else if start > 0 && name[start - 1].is_ascii_uppercase() {
            start -= 1;
        }
        self.0 = &name[..start];
        Some(&name[start..])
    }
}
