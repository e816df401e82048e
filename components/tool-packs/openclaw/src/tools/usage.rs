//! What the gateway's models have cost.

use std::time::Duration;

use creel_sdk::{Code, Failure, Output, Result, Retry, time};
use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use serde_json::{Map, Value, json};

use crate::call::Call;
use crate::gateway::{Timer, extend, items, keep};
use crate::text::now_ms;

const COUNTING_TIMEOUT_MS: u64 = 50_000;
const PAUSE: Duration = Duration::from_millis(500);
const MAX_TRIES_FOR_NEWER: u32 = 6;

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
    await_count(&call, &timer)?;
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

/// The gateway answers with what it has counted so far, which may be nothing, and repeats that answer
/// for half a minute. So it is asked about other days, a new one each time, until it has counted.
fn await_count(call: &Call, timer: &Timer) -> Result<()> {
    while !call.gateway.is_old()? {
        let day = day_of(now_ms() / PAUSE.as_millis() as u64 % 10_000 * 86_400_000)?.to_string();
        let mut params = Value::Object(call.params.clone());
        keep(&mut params, &["agentId", "agentScope"]);
        extend(&mut params, json!({ "startDate": day, "endDate": day }));
        if is_whole(&call.gateway.ask(call.method, params)?) {
            break;
        }
        pause(timer)?;
    }
    Ok(())
}

/// The gateway also repeats its last answer once, however old that is.
fn counted(call: &mut Call, timer: &Timer) -> Result<Value> {
    let (mut old, mut tries) = (None, 0);
    loop {
        let summary = call.fetch()?;
        let time = summary["updatedAt"].as_u64();
        // A gateway whose clock is behind gives only old times, so a change of time will do too.
        let is_old = time.is_some_and(|time| now_ms().saturating_sub(time) > MAX_AGE_MS)
            && *old.get_or_insert(time) == time;
        tries += 1;
        if is_whole(&summary) && (!is_old || tries > MAX_TRIES_FOR_NEWER) {
            return Ok(summary);
        }
        pause(timer)?;
    }
}

fn is_whole(summary: &Value) -> bool {
    summary["cacheStatus"]["status"].as_str().is_none_or(|status| status == "fresh")
}

fn pause(timer: &Timer) -> Result<()> {
    if timer.left_ms() == 0 {
        let message = "The gateway is still counting, and its figures would be too low.";
        return Err(Failure::new(Code::Unavailable, message).retry(Retry::Later));
    }
    time::sleep(PAUSE);
    Ok(())
}

fn day_of(milliseconds: u64) -> Result<Date> {
    let instant =
        i64::try_from(milliseconds).ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    let wrong = || Failure::invalid(format!("{milliseconds} is not a time in Unix milliseconds."));
    Ok(Offset::UTC.to_datetime(instant.ok_or_else(wrong)?).date())
}
