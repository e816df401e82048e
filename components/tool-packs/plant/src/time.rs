//! Times are stored as milliseconds since 1970, and spoken in RFC 3339.

use std::ops::RangeInclusive;

use creel_sdk::{Failure, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub const MINUTE: i64 = 60_000;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// A clock that was never set reads earlier than this.
const YEAR_2000: i64 = 946_684_800_000;
const CLOCK_SKEW: i64 = 5 * MINUTE;

pub fn now() -> i64 {
    creel_sdk::time::now().as_millis() as i64
}

/// The times at which a reading that is seen at `now` can have been taken.
pub fn plausible(now: i64) -> RangeInclusive<i64> {
    YEAR_2000..=now + CLOCK_SKEW
}

pub fn spell(millis: i64) -> String {
    Timestamp::from_millisecond(millis).map_or_else(|_| millis.to_string(), |it| it.to_string())
}

pub fn parse(text: &str) -> Option<i64> {
    text.parse().ok().map(Timestamp::as_millisecond)
}

/// The start of the hour or the day, in UTC, that holds a time.
pub fn floor(millis: i64, span: i64) -> i64 {
    millis - millis.rem_euclid(span)
}

/// A stretch of time, with both of its ends.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Window {
    pub from: i64,
    pub to: i64,
}

impl Window {
    pub fn before(to: i64, span: i64) -> Self {
        Self { from: to - span, to }
    }

    pub fn parse(from: &str, to: &str) -> Result<Self> {
        let read = |name, text| {
            parse(text).ok_or_else(|| {
                Failure::invalid(format!(
                    "`{name}` must be an RFC 3339 time with its zone, such as 2026-03-01T09:00:00Z."
                ))
            })
        };
        let window = Self { from: read("from", from)?, to: read("to", to)? };
        if window.from > window.to {
            return Err(Failure::invalid("`from` must not be after `to`."));
        }
        Ok(window)
    }

    pub fn spelt(self) -> serde_json::Value {
        serde_json::json!({ "from": spell(self.from), "to": spell(self.to) })
    }

    /// The window itself, or its end if it is longer than `span`.
    pub fn at_most(self, span: i64) -> Self {
        Self { from: self.from.max(self.to - span), ..self }
    }
}
