//! Rates, sizes and periods, as settings spell them and as messages word them.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use serde::Deserialize;

/// A page smaller than this has no room for data beside its cut marks.
const MIN_SIZE: u64 = 1024;

/// A limit that `"off"` lifts.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String", bound = "T: TryFrom<String, Error = String>")]
pub struct Limit<T>(pub Option<T>);

impl<T> Default for Limit<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: TryFrom<String, Error = String>> TryFrom<String> for Limit<T> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == "off" { Ok(Self(None)) } else { T::try_from(text).map(Some).map(Self) }
    }
}

/// Such as `60/min`.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub calls: u32,
    pub period_ms: u64,
    unit: &'static str,
}

impl TryFrom<String> for Rate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let rate = text.split_once('/').and_then(|(calls, unit)| {
            let (period_ms, unit) = match unit.trim() {
                "s" => (1000, "a second"),
                "min" => (60_000, "a minute"),
                "h" => (3_600_000, "an hour"),
                _ => return None,
            };
            let calls = calls.trim().parse().ok().filter(|calls| *calls > 0)?;
            Some(Self { calls, period_ms, unit })
        });
        rate.ok_or_else(|| {
            format!(r#"`{text}` is not a rate; write "5/s", "60/min", "1000/h" or "off""#)
        })
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", count(self.calls as usize, "call"), self.unit)
    }
}

/// A number of bytes, such as `64KiB`.
#[derive(Clone, Copy, Debug)]
pub struct Size(pub usize);

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.parse() {
            Ok(ByteSize(bytes @ MIN_SIZE..)) => Ok(Self(bytes.try_into().unwrap_or(usize::MAX))),
            _ => Err(format!(r#"`{text}` is not a size of 1KiB or more; write "64KiB" or "off""#)),
        }
    }
}

/// A length of time, such as `60m`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Period(pub Duration);

impl Period {
    pub fn millis(self) -> u64 {
        self.0.as_millis().try_into().unwrap_or(u64::MAX)
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match humantime::parse_duration(&text) {
            Ok(period) if period.as_millis() > 0 => Ok(Self(period)),
            _ => Err(format!(r#"`{text}` is not a length of time; write "90s", "60m" or "1h""#)),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// `1 item`, `2 items`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Names for a message, which stays short however many there are.
pub fn list<T: AsRef<str>>(names: &[T]) -> String {
    const MAX_NAMES: usize = 20;
    let shown: Vec<_> = names.iter().take(MAX_NAMES).map(|name| brief(name.as_ref())).collect();
    match names.len() {
        0 => "none".into(),
        1..=MAX_NAMES => shown.join(", "),
        all => format!("{} and {} more", shown.join(", "), all - MAX_NAMES),
    }
}

/// A name from outside, or a stand-in if it is long. Part of it could be part of a secret.
pub fn brief(name: &str) -> &str {
    if name.len() <= 128 { name } else { "(a long name)" }
}

/// A command, a path or a link, short enough for a question.
pub fn start_of(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(128)];
    if start.len() < text.len() { format!("{start}…") } else { text.into() }
}
