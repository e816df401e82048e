//! Upper bounds on numbers and on stretches of time.

use std::time::{Duration, UNIX_EPOCH};

use humantime::{format_rfc3339_millis, format_rfc3339_seconds, parse_rfc3339};
use serde_json::Value;

use super::arguments::{Arguments, invalid};
use super::{Absent, Judged};
use crate::host::Host;
use crate::rule::Rule;

/// The first time that RFC 3339 cannot spell.
const YEAR_10000: i64 = 253_402_300_800_000;

pub fn clamp(rule: &Rule, arguments: &mut Arguments) -> Judged {
    for (path, most) in &rule.clamp {
        let Some(value) = arguments.get(&rule.name, path)? else { continue };
        let number = value.as_number().ok_or_else(|| invalid(&rule.name, path, "a number"))?;
        if number.as_f64() > most.as_f64() {
            let note = format!("`{path}` was lowered from {number} to {most}, the most allowed.");
            arguments.set(&rule.name, path, most.clone().into(), note)?;
        }
    }
    Ok(())
}

/// Moves the start of a window that is too long, or has no start. A missing end means now.
pub fn narrow_window(
    rule: &Rule,
    absent: Absent,
    arguments: &mut Arguments,
    host: &dyn Host,
) -> Judged {
    let Some(window) = &rule.window else { return Ok(()) };
    let mut numeric = false;
    let mut read = |path: &str| -> Judged<Option<i64>> {
        let Some(value) = arguments.get(&rule.name, path)? else { return Ok(None) };
        numeric = value.is_number();
        let expected = "an RFC 3339 time, or milliseconds since 1970";
        time_of(value).map(Some).ok_or_else(|| invalid(&rule.name, path, expected))
    };
    let (to, from) = (read(&window.to)?, read(&window.from)?);
    if from.zip(to).is_some_and(|(from, to)| from > to) {
        return Err(invalid(&rule.name, &window.from, &format!("before `{}`", window.to)));
    }
    let end = to.unwrap_or_else(|| host.now().as_millis() as i64);
    let earliest = end.saturating_sub_unsigned(window.max.millis());
    if from.map_or(absent == Absent::Leave, |from| from >= earliest) {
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
        "The time window was narrowed to its last {}, the most allowed: `{}` is now {start}.",
        window.max, window.from
    );
    arguments.set(&rule.name, &window.from, start, note)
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
