//! The gateway's log. It offers only the last lines, so the filters are applied here.

use creel_sdk::{Failure, Output, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::argument::{count, flag, text};
use crate::call::Call;
use crate::gateway::{extend, items};
use crate::row::{Row, method};
use crate::text::now_ms;

const LEVELS: &[&str] = &["trace", "debug", "info", "warn", "error", "fatal"];

/// The most lines and bytes that the gateway returns at once.
const WINDOW: (u64, u64) = (5_000, 1_000_000);

/// A smaller `sinceMs` would be a time before 1973, so it is taken to be an age.
const EARLIEST_TIME_MS: u64 = 100_000_000_000;

pub const TOOLS: &[Row] = &[method("logs.tail")
    .note("Filters search its last megabyte.")
    .takes(&[
        count("limit").usually(50),
        text("level").about("The lowest to show: debug, info, warn or error."),
        text("component").about("Part of a subsystem's name, such as cron."),
        count("sinceMs").about("Unix milliseconds, or an age in milliseconds."),
        count("cursor").about("From the last result, for newer lines only."),
        flag("compact").about("One short line each: time, level, subsystem, message."),
    ])
    .run(tail)];

#[derive(Default, PartialEq)]
struct Filter {
    level: Option<usize>,
    component: Option<String>,
    since_ms: Option<u64>,
}

impl Filter {
    fn matches(&self, line: &Line) -> bool {
        let subsystem = line.subsystem.to_lowercase();
        let time = || line.time.parse::<Timestamp>().ok()?.as_millisecond().try_into().ok();
        self.level.is_none_or(|lowest| rank(&line.level) >= Some(lowest))
            && self.component.as_ref().is_none_or(|part| subsystem.contains(&part.to_lowercase()))
            && self.since_ms.is_none_or(|since| time() >= Some(since))
    }
}

fn rank(level: &str) -> Option<usize> {
    let level = if level.eq_ignore_ascii_case("warning") { "warn" } else { level };
    LEVELS.iter().position(|known| known.eq_ignore_ascii_case(level))
}

#[derive(Default)]
struct Line {
    time: String,
    level: String,
    subsystem: String,
    message: String,
}

impl Line {
    /// A line is a JSON object whose fields `0`, `1` and so on are what was logged.
    fn parse(text: &str) -> Self {
        let Ok(line @ Value::Object(_)) = serde_json::from_str(text) else {
            return Self { message: text.into(), ..Self::default() };
        };
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let field = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let name = &line["_meta"]["name"];
        let logger: Value = serde_json::from_str(&field(name)).unwrap_or_default();
        let parts = (0..).map_while(|index| line.get(index.to_string()));
        Self {
            time: field(&line["time"]),
            level: field(&line["_meta"]["logLevelName"]),
            subsystem: field(logger.get("subsystem").or(logger.get("module")).unwrap_or(name)),
            message: parts.filter(|part| *part != name).map(plain).collect::<Vec<_>>().join(" "),
        }
    }

    fn compact(&self) -> String {
        format!("{} {} [{}] {}", self.time, self.level, self.subsystem, self.message)
    }
}

fn tail(mut call: Call) -> Result<Output> {
    let compact = call.take_flag("compact")?;
    let unknown = || Failure::invalid(format!("`level` must be one of {}.", LEVELS.join(", ")));
    let level = call.take::<String>("level")?.map(|level| rank(&level).ok_or_else(unknown));
    let since = |ms| if ms < EARLIEST_TIME_MS { now_ms().saturating_sub(ms) } else { ms };
    let filter = Filter {
        level: level.transpose()?,
        component: call.take("component")?,
        since_ms: call.take("sinceMs")?.map(since),
    };
    let limit: usize = call.take("limit")?.unwrap_or(50);
    if filter != Filter::default() {
        call.set("limit", WINDOW.0);
        call.set_default("maxBytes", WINDOW.1);
    } else {
        call.set("limit", limit);
        if !compact {
            return call.send();
        }
    }
    let mut payload = call.fetch()?;
    let shown = |text: &Value| {
        let line = Line::parse(text.as_str()?);
        filter.matches(&line).then(|| if compact { line.compact().into() } else { text.clone() })
    };
    let lines: Vec<Value> = items(&mut payload, "lines").iter().filter_map(shown).collect();
    let last = &lines[lines.len().saturating_sub(limit)..];
    extend(&mut payload, json!({ "lines": last, "matched": lines.len() }));
    call.reply(payload)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line() -> Line {
        let name = r#"{"subsystem":"gateway/ws"}"#;
        let meta = json!({ "logLevelName": "WARN", "name": name });
        let time = "2027-01-02T10:00:00.000+01:00";
        let line = json!({ "0": name, "1": { "ms": 9 }, "2": "slow", "_meta": meta, "time": time });
        Line::parse(&line.to_string())
    }

    #[test]
    fn a_compact_line_keeps_all_that_was_logged() {
        let expected = r#"2027-01-02T10:00:00.000+01:00 WARN [gateway/ws] {"ms":9} slow"#;
        assert_eq!(line().compact(), expected);
        assert_eq!(Line::parse("not JSON").message, "not JSON");
    }

    #[test]
    fn each_filter_admits_and_rejects() {
        let level = |name| Filter { level: rank(name), ..Filter::default() };
        let component = |part: &str| Filter { component: Some(part.into()), ..Filter::default() };
        let since = |ms| Filter { since_ms: Some(ms), ..Filter::default() };
        for (matches, rejects) in [
            (level("warn"), level("error")),
            (component("WS"), component("cron")),
            (since(1_798_880_400_000), since(1_798_880_400_001)),
        ] {
            assert!(matches.matches(&line()) && !rejects.matches(&line()));
        }
    }
}
