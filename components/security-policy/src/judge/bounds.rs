//! Upper bounds on numbers and on stretches of time.

use std::time::{Duration, UNIX_EPOCH};

use humantime::{format_rfc3339_millis, format_rfc3339_seconds, parse_rfc3339};
use serde_json::{Number, Value};

use super::arguments::{Arguments, invalid};
use super::{Act, Judged};
use crate::host::Host;
use crate::rule::Rule;

/// The first time that RFC 3339 cannot spell.
const YEAR_10000: i64 = 253_402_300_800_000;

pub fn clamp<'a>(act: &Act<'a>, rule: &'a Rule, arguments: &mut Arguments) -> Judged {
    for (path, most) in &rule.clamp {
        let spelt = act.spelt(rule, path);
        let given = spelt.given(arguments)?;
        if given.is_empty()
            && let Some(place) = spelt.vacancy(arguments)
            && !place.unused_if_absent
            && place.default_value.is_none_or(|usual| exceeds(&place.path, usual, most))
        {
            let greatest = place.maximum.filter(|greatest| Some(*greatest) < most.as_f64());
            let most = greatest.map_or(most.clone(), |greatest| (greatest as i64).into());
            let note = format!("`{}` was set to {most}, the most allowed.", place.path);
            arguments.set(&rule.name, &place.path, most.into(), note)?;
        }
        for (path, value) in given {
            let number = value.as_f64().ok_or_else(|| invalid(&rule.name, path, "a number"))?;
            if exceeds(path, number, most) {
                let note =
                    format!("`{path}` was lowered from {value} to {most}, the most allowed.");
                arguments.set(&rule.name, path, most.clone().into(), note)?;
            }
        }
    }
    Ok(())
}

/// Many tools take 0 or less for no limit. In milliseconds, 0 means not to wait.
fn exceeds(path: &str, number: f64, most: &Number) -> bool {
    let name = path.to_ascii_lowercase();
    let is_limit = ["limit", "timeout", "timeoutseconds"].iter().any(|end| name.ends_with(end));
    let most = most.as_f64().unwrap_or_default();
    number > most || is_limit && number <= 0.0 && most > 0.0
}

/// Moves the start of a window that is too long, or has no start. A missing end means now.
pub fn narrow_window<'a>(
    act: &Act<'a>,
    rule: &'a Rule,
    arguments: &mut Arguments,
    host: &dyn Host,
) -> Judged {
    let Some(window) = &rule.window else { return Ok(()) };
    let (start, end) = (act.spelt(rule, &window.from), act.spelt(rule, &window.to));
    let (starts, ends) = (start.given(arguments)?, end.given(arguments)?);
    let read = |given: &[(&str, Value)]| match given {
        [] => Ok(None),
        [(path, value)] => {
            let expected = "an RFC 3339 time, or milliseconds since 1970";
            time_of(value).map(Some).ok_or_else(|| invalid(&rule.name, path, expected))
        }
        [(path, _), ..] => Err(invalid(&rule.name, path, "given under one name alone")),
    };
    let (to, from) = (read(&ends)?, read(&starts)?);
    let numeric = starts.first().or(ends.first()).is_some_and(|(_, value)| value.is_number());
    let given = starts.first().map(|(path, _)| *path);
    let Some(path) = given.or_else(|| Some(&start.vacancy(arguments)?.path)) else { return Ok(()) };
    if from.zip(to).is_some_and(|(from, to)| from > to) {
        return Err(invalid(&rule.name, path, &format!("before `{}`", window.to)));
    }
    let end = to.unwrap_or_else(|| host.now().as_millis() as i64);
    let earliest = end.saturating_sub_unsigned(window.max.millis());
    if from.is_some_and(|from| from >= earliest) {
        return Ok(());
    }
    let earliest = earliest.max(0);
    let time = UNIX_EPOCH + Duration::from_millis(earliest.unsigned_abs());
    let start: Value = match earliest % 1000 {
        _ if numeric => earliest.into(),
        0 => format_rfc3339_seconds(time).to_string().into(),
        _ => format_rfc3339_millis(time).to_string().into(),
    };
    let note = format!(
        "The time window was narrowed to its last {}, the most allowed: `{path}` is now {start}.",
        window.max
    );
    arguments.set(&rule.name, path, start, note)
}

/// Milliseconds since 1970.
fn time_of(value: &Value) -> Option<i64> {
    let millis = match value {
        Value::String(text) => parse_time(text)?,
        _ => value.as_i64()?,
    };
    Some(millis).filter(|millis| *millis < YEAR_10000)
}

/// `humantime` reads only UTC, but a full date library would make this component a third larger.
fn parse_time(text: &str) -> Option<i64> {
    let text = text.to_ascii_uppercase();
    let (local, zone) = text.split_at(text.rfind(['Z', '+', '-'])?);
    let millis = |utc: String| {
        Some(parse_rfc3339(&utc).ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as i64)
    };
    let offset = |clock: &str| millis(format!("1970-01-01T{clock}:00Z"));
    let ahead = match zone.split_at(1) {
        ("Z", "") => 0,
        ("+", clock) => offset(clock)?,
        ("-", clock) => -offset(clock)?,
        _ => return None,
    };
    Some(millis(format!("{local}Z"))? - ahead)
}
