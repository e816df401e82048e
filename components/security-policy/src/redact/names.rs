//! Which names of fields, variables, flags and headers say that their value is a secret.

use std::ops::Range;

use super::glance;
use super::text::{Text, is_token_byte};
use super::words::{List, Words, list};

/// Only so much of a name is read.
const MAX_NAME: usize = 96;

/// Every sensitive name in ASCII holds one of these. Some are the rarest part of their word:
/// `secret`, `credential`, `mnemonic`, `setupCode`, `signature`, `identified`, `login(`.
pub const STEMS: [&str; 24] = [
    "pass", "pwd", "pw ", "pw=", "pw:", "pw\"", "pw'", "pw\\", "pw>", "pw_", "psk", "ecre", "toke",
    "key", "cred", "auth", "okie", "sig=", "gnat", "mnem", "tup", "salt", "fied", "gin(",
];

/// Password, key and token, in simplified and traditional Chinese.
const CHINESE: [([char; 2], Kind); 5] = [
    (['密', '码'], Kind::Password),
    (['密', '碼'], Kind::Password),
    (['密', '钥'], Kind::Token),
    (['密', '鑰'], Kind::Token),
    (['令', '牌'], Kind::Token),
];
/// How those start, as they are and escaped.
pub const CHINESE_STEMS: [&str; 5] = ["密", "令", "u5bc", "u5Bc", "u4ee"];

/// What a name says of its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Chosen by a person, so it may be a plain word or a number.
    Password,
    /// Issued by a machine, so a short number is a count and a word in a sentence is prose.
    Token,
    /// As a token, and it may have several parts.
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

#[derive(Clone)]
pub struct Name {
    pub range: Range<usize>,
    pub kind: Kind,
}

/// Words after a sensitive one that leave it sensitive, as in `API_KEY_PROD`.
const QUALIFIERS: &List = &List::new(
    "value values prod production dev staging test live old new backup base b hex raw plain \
     plaintext string str data pem v confirmation",
);
/// Words before `token` that make it a position, a count, or something that the caller must hand
/// back.
const HARMLESS_TOKENS: &List = &List::new(
    "page next prev previous continuation pagination cursor sync resume idempotency cancellation \
     max min per first last stop eos bos pad reply silent review confirm confirmation",
);
/// Words before `key` that make it a secret.
const SECRET_KEYS: &List = &List::new(
    "api secret private priv access signing encryption encrypt master license auth account shared \
     preshared subscription admin app application client consumer hmac aes ssh role webhook \
     recovery jwt",
);
/// Words before `key` that make it harmless.
const HARMLESS_KEYS: &List = &List::new(
    "public pub publishable session idempotency cache primary foreign sort partition routing \
     object main dedupe lock row site host gpg",
);
/// Words before `secret` that make its value the name of one.
const HARMLESS_SECRETS: &List = &List::new("existing pull tls");
/// Words before `pass` that make it a password.
const LOGINS: &List = &List::new(
    "db database smtp mail email user admin root auth ssh sudo become redis mysql pg ftp key \
     store require default login sasl bind ldap mqtt wifi",
);
const PASSWORDS: [&str; 7] =
    ["password", "passwords", "passwd", "passphrase", "passcode", "mnemonic", "masterauth"];
/// Last words that make a variable describe a secret.
const DESCRIPTIONS: &List =
    &List::new("id name file path dir url uri arn hash fingerprint at alphabet chars");
/// First words that make the name a question about a secret.
const QUESTIONS: &List = &List::new("has is needs requires require show include");

pub fn is_name_byte(byte: u8) -> bool {
    static IS_NAME: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < 128 {
            table[byte as usize] = is_token_byte(byte) || byte == b'.';
            byte += 1;
        }
        table
    };
    IS_NAME[usize::from(byte)]
}

/// Reads names in text at any depth of escaping.
#[derive(Default)]
pub struct Reader<'a> {
    /// Recent names, since the items of a list and the lines of a program repeat theirs.
    recent: Vec<(&'a [u8], Option<Kind>)>,
    /// The end of the last word read.
    resume: usize,
}

impl<'a> Reader<'a> {
    /// The sensitive name that holds this stem, if a value could follow it.
    pub fn read(&mut self, text: Text<'a>, stem: usize) -> Option<Name> {
        if stem < self.resume {
            return None;
        }
        let mut end = text.run(stem, is_name_byte);
        self.resume = end;
        // Nearly every name of a password has a `p` in its last word.
        let has_p = || text.0[stem..end].iter().any(|byte| byte.eq_ignore_ascii_case(&b'p'));
        if !glance::may_have_secret(text, end, has_p) {
            return None;
        }
        let word_before =
            |end| text.past_colour(text.run_back(end, MAX_NAME, is_name_byte)).min(end);
        let mut start = word_before(end);
        let word = &text.0[start..end];
        let is = |name: &str| word.eq_ignore_ascii_case(name.as_bytes());
        if is("setup") && text.has_in_any_case(end, " code") {
            end += " code".len();
        } else if is("key") && text.before(start) == b' ' {
            start = word_before(start - 1);
        }
        // As in `AWS::ApiGateway::ApiKey`, which is a type.
        if text.has(start.wrapping_sub(2), "::") && matches!(word, [b'A'..=b'Z', .., b'a'..=b'z']) {
            return None;
        }
        // These say nothing, except as the parameter of a URL or as a function.
        let ends_in = |words: &List| Words(word).next().is_some_and(|last| words.has(last));
        let is_doubtful = match text.byte(end) {
            b'=' => (is("key") || ends_in(list!("sig signature"))) && in_query(text, start),
            b'(' => ends_in(list!("login authenticate authentication")),
            _ => false,
        };
        let kind = if is_doubtful {
            Kind::Doubtful
        } else if is("identified") {
            text.has_in_any_case(end, " by ").then_some(Kind::Password)?
        } else {
            self.classify(&text.0[start..end])?
        };
        Some(Name { range: start..end, kind })
    }

    fn classify(&mut self, name: &'a [u8]) -> Option<Kind> {
        let ends = usize::from(name.first()?.wrapping_add(name[name.len() / 2]));
        self.recent.resize(16 * 16, (&[], None));
        let known = &mut self.recent[name.len() % 16 * 16 + ends % 16];
        if known.0 != name {
            *known = (name, classify(name));
        }
        known.1
    }
}

/// The Chinese name that starts here, as it is or escaped.
pub fn chinese(text: Text, at: usize) -> Option<Name> {
    let (first, next) = text.wide(at)?;
    let (second, end) = text.wide(next)?;
    let &(_, kind) = CHINESE.iter().find(|(name, _)| *name == [first, second])?;
    Some(Name { range: at..end, kind })
}

/// Whether the name that starts here is a parameter of a URL.
pub fn in_query(text: Text, start: usize) -> bool {
    matches!(text.before(start), b'?' | b'&') || text.has(start.wrapping_sub(6), "\\u0026")
}

fn classify(name: &[u8]) -> Option<Kind> {
    let mut words = Words(name);
    let last = words.find(|word| !QUALIFIERS.has(word))?;
    let previous = words.next().unwrap_or_default();
    let is = |word: &str| last.eq_ignore_ascii_case(word.as_bytes());
    // What precedes this ending, in the same word or in the one before.
    let before = |ending: &str| {
        let (head, end) = last.split_at(last.len().checked_sub(ending.len())?);
        let word = if head.is_empty() { previous } else { head };
        end.eq_ignore_ascii_case(ending.as_bytes()).then_some(word)
    };
    let is_variable = !previous.is_empty() && !name.iter().any(u8::is_ascii_lowercase);
    let kind = if let Some(before) = before("token") {
        (!HARMLESS_TOKENS.has(before)).then_some(Kind::Token)?
    } else if let Some(before) = before("key").or_else(|| before("keys")) {
        if SECRET_KEYS.has(before) {
            Kind::Token
        } else {
            let is_setting = is_variable || name.ends_with(b"_key");
            (is_setting && is("key") && !HARMLESS_KEYS.has(before)).then_some(Kind::Doubtful)?
        }
    } else if PASSWORDS.iter().any(|word| before(word).is_some())
        || is("pwd") && name != b"PWD"
        || list!("pw psk").has(last)
        || before("pw").is_some_and(|before| LOGINS.has(before))
        || is("pass") && is_variable
        || before("pass").is_some_and(|before| LOGINS.has(before))
    {
        Kind::Password
    } else if before("secret").is_some_and(|before| !HARMLESS_SECRETS.has(before))
        || is("credential")
        || is("pass")
        || before("code").is_some_and(|before| list!("setup").has(before))
    {
        Kind::Token
    } else if is("authorization") || is("cookie") {
        Kind::Header
    } else if list!("tokens secrets credentials creds cookies").has(last) {
        Kind::Several
    } else {
        let is_doubtful = is_variable && is_about_secret(name) && !DESCRIPTIONS.has(last);
        (is_doubtful || is("auth") || is("salt") && is_variable).then_some(Kind::Doubtful)?
    };
    (!QUESTIONS.has(words.last().unwrap_or(previous))).then_some(kind)
}

/// As in `API_KEY_WEATHER`.
fn is_about_secret(name: &[u8]) -> bool {
    Words(name).any(|word| list!("token secret password key").has(word))
        && !Words(name).any(|word| HARMLESS_KEYS.has(word))
}

/// Whether any word of a value is one with which secrets are named.
pub fn mentions_secret(value: &[u8]) -> bool {
    let list = list!(
        "password passwords passwd passphrase pass pwd pw secret secrets token tokens key keys \
         apikey credential credentials auth authorization cookie"
    );
    Words(value).any(|word| list.has(word))
}
