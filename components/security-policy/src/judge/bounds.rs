//! Upper bounds on numbers and on stretches of time.

use jiff::Timestamp;
use serde_json::Value;

use super::Judged;
use super::arguments::{Arguments, invalid};
use crate::host::Host;
use crate::rule::Rule;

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
pub fn narrow_window(rule: &Rule, arguments: &mut Arguments, host: &dyn Host) -> Judged {
    let Some(window) = &rule.window else { return Ok(()) };
    let mut numeric = false;
    let mut read = |path: &str| -> Judged<Option<Timestamp>> {
        let Some(value) = arguments.get(&rule.name, path)? else { return Ok(None) };
        numeric = value.is_number();
        let expected = "an RFC 3339 time, or milliseconds since 1970";
        time_of(value).map(Some).ok_or_else(|| invalid(&rule.name, path, expected))
    };
    let (to, from) = (read(&window.to)?, read(&window.from)?);
    if from.zip(to).is_some_and(|(from, to)| from > to) {
        return Err(invalid(&rule.name, &window.from, &format!("before `{}`", window.to)));
    }
    let end = to.unwrap_or_else(|| Timestamp::UNIX_EPOCH + host.now());
    let earliest = end.checked_sub(window.max.0).unwrap_or(Timestamp::MIN);
    if from.is_some_and(|from| from >= earliest) {
        return Ok(());
    }
    let start: Value =
        if numeric { earliest.as_millisecond().into() } else { earliest.to_string().into() };
    let note = format!(
        "The time window was narrowed to its last {}, the most allowed: `{}` is now {start}.",
        window.max, window.from
    );
    arguments.set(&rule.name, &window.from, start, note)
}

fn time_of(value: &Value) -> Option<Timestamp> {
    match value {
        Value::String(text) => text.parse().ok(),
        _ => Timestamp::from_millisecond(value.as_i64()?).ok(),
    }
}
