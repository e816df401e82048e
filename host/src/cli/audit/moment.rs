//! The times that `--since` and `--until` take.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

const EXPECTED: &str = "expected today, yesterday, a date such as 2027-01-31, a time such as \"2027-01-31 09:00\", or a duration such as 2h";

pub fn since(text: &str) -> Result<Timestamp, &'static str> {
    parse(text, &ZonedDateTime::now(), Some).ok_or(EXPECTED)
}

/// A day counts whole.
pub fn until(text: &str) -> Result<Timestamp, &'static str> {
    parse(text, &ZonedDateTime::now(), |day| day.tomorrow().ok()).ok_or(EXPECTED)
}

/// `bound` gives the day whose start a plain date stands for.
fn parse(text: &str, now: &ZonedDateTime, bound: fn(Date) -> Option<Date>) -> Option<Timestamp> {
    let (text, zone): (_, &TimeZone) = (text.trim(), now.time_zone());
    let day = match text.to_lowercase().as_str() {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        _ => ["%Y-%m-%d", "%Y%m%d"].iter().find_map(|form| Date::strptime(form, text).ok()),
    };
    if day.is_some_and(|day| day.year() < 1970) {
        return None;
    }
    let local = |time: DateTime| zone.to_timestamp(time).ok();
    let ago = || humantime::parse_duration(text.trim_end_matches(" ago")).ok();
    match day {
        Some(day) => local(bound(day)?.into()),
        None => (text.parse().ok())
            .or_else(|| local(text.parse().ok()?))
            .or_else(|| now.timestamp().checked_sub(ago()?).ok()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_date_or_time_is_local() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        let now = "2027-01-31T23:00:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(zone);
        for (text, moment) in [
            ("today", "2027-01-31T22:00:00Z"),
            ("Yesterday", "2027-01-30T22:00:00Z"),
            ("2027-1-5", "2027-01-04T22:00:00Z"),
            ("2027-01-05 09:30", "2027-01-05T07:30:00Z"),
            ("2027-01-05T09:30:00Z", "2027-01-05T09:30:00Z"),
            ("2 hours ago", "2027-01-31T21:00:00Z"),
        ] {
            assert_eq!(parse(text, &now, Some), moment.parse().ok(), "{text}");
        }
        assert_eq!(["01/05/2027", "27-01-05"].map(|it| parse(it, &now, Some)), [None; 2]);
    }
}
