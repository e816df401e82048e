//! What the gateway's models have cost.

use std::time::Duration;

use creel_sdk::{Code, Failure, Output, Result, Retry, time};
use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use serde_json::{Map, Value, json};

use crate::call::Call;
use crate::gateway::{Timer, extend, items};
use crate::text::now_ms;

const COUNTING_TIMEOUT_MS: u64 = 45_000;
const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(4);

/// The gateway reuses an answer for half of this without counting again.
const MAX_AGE_MS: u64 = 60_000;

pub fn cost(mut call: Call) -> Result<Output> {
    for (instant, date) in [("sinceMs", "startDate"), ("untilMs", "endDate")] {
        if let Some(milliseconds) = call.take(instant)? {
            call.set_from(instant, date, day_of(milliseconds)?.to_string())?;
        }
    }
    // A gateway refuses or ignores half of a range.
    if call.has("startDate") {
        call.refuse("days", "It cannot be combined with a start.")?;
        call.set_default("endDate", day_of(now_ms())?.to_string());
    } else if let Some(end) = call.take::<String>("endDate")? {
        let days: u16 = call.take("days")?.unwrap_or(30);
        let start =
            end.parse::<Date>().and_then(|end| end.checked_sub((i32::from(days) - 1).days()));
        let start = start.map_err(|_| Failure::invalid("`endDate` must be a date, YYYY-MM-DD."))?;
        call.set("startDate", start.to_string());
        call.set("endDate", end);
    }
    let is_of_all = !call.has("agentId") && !call.gateway.is_old()?;
    let mut agents =
        if is_of_all { call.gateway.ask("agents.list", json!({}))? } else { Value::Null };
    let agents =
        Vec::from_iter(items(&mut agents, "agents").iter().filter_map(|it| it["id"].as_str()));
    if agents.len() > 1 {
        call.set("agentScope", "all");
    }
    let timer = Timer::start(COUNTING_TIMEOUT_MS);
    let mut summary = counted(&mut call, &timer)?;
    if call.params.shift_remove("agentScope").is_some() && agents.len() > 1 {
        let mut by_agent = Map::new();
        for agent in agents {
            call.set("agentId", agent);
            by_agent.insert(agent.into(), counted(&mut call, &timer)?["totals"].clone());
        }
        extend(&mut summary, json!({ "byAgent": by_agent }));
    }
    call.reply(summary)
}

/// The gateway answers at once with what it has counted so far, or with its last answer however old
/// that is, and only then counts. Asking often slows that down.
fn counted(call: &mut Call, timer: &Timer) -> Result<Value> {
    let (mut pause, mut old) = (MIN_PAUSE, None);
    loop {
        let summary = call.fetch()?;
        let time = summary["updatedAt"].as_u64();
        let is_whole = summary["cacheStatus"]["status"].as_str().is_none_or(|it| it == "fresh");
        // A gateway whose clock is behind gives only old times, so a change of time will do too.
        let is_old = time.is_some_and(|time| now_ms().saturating_sub(time) > MAX_AGE_MS)
            && *old.get_or_insert(time) == time
            && pause < MAX_PAUSE;
        if is_whole && !is_old {
            return Ok(summary);
        }
        if timer.left_ms() == 0 {
            let message = "The gateway is still counting, and its figures would be too low.";
            return Err(Failure::new(Code::Unavailable, message).retry(Retry::Later));
        }
        time::sleep(pause);
        pause = MAX_PAUSE.min(2 * pause);
    }
}

fn day_of(milliseconds: u64) -> Result<Date> {
    let instant =
        i64::try_from(milliseconds).ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    let wrong = || Failure::invalid(format!("{milliseconds} is not a time in Unix milliseconds."));
    Ok(Offset::UTC.to_datetime(instant.ok_or_else(wrong)?).date())
}
