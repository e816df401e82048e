//! When something was said, and what the speaker's clock showed.

use creel_sdk::{participant, time};
use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use serde::{Serialize, Serializer};

#[derive(Clone, Debug)]
pub struct Moment {
    /// In RFC 3339, as it was given.
    text: String,
    instant: Timestamp,
    offset: Offset,
}

impl Moment {
    pub fn now() -> Self {
        Self::at(time::now().as_millis() as i64)
    }

    /// In the host's time zone.
    pub fn at(millis: i64) -> Self {
        let instant = Timestamp::from_millisecond(millis).unwrap_or_default();
        let offset =
            Offset::from_seconds(participant::utc_offset() / 60 * 60).unwrap_or(Offset::UTC);
        Self { text: format!("{:.3}", instant.display_with_offset(offset)), instant, offset }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        let offset = pieces.to_numeric_offset()?;
        let instant = offset.to_timestamp(pieces.date().to_datetime(pieces.time()?)).ok()?;
        Some(Self { text: text.into(), instant, offset })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn millis(&self) -> i64 {
        self.instant.as_millisecond()
    }

    pub fn local_seconds(&self) -> i64 {
        self.instant.as_second() + i64::from(self.offset.seconds())
    }

    /// Such as `2027-01-31 09:00`.
    pub fn to_the_minute(&self) -> String {
        let local = self.offset.to_datetime(self.instant);
        let (year, month, day) = (local.year(), local.month(), local.day());
        format!("{year:04}-{month:02}-{day:02} {:02}:{:02}", local.hour(), local.minute())
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}
