//! Scheduled jobs, and templates for the common schedules.

mod owner;
mod scope;

use creel_sdk::{Failure, Output, Result};
use serde_json::{Map, Value, json};

use self::scope::Scope;
use super::AGENT;
use crate::argument::{Argument, choice, count, count_to, flag, object, text};
use crate::call::{Call, missing};
use crate::gateway::{items, keep};
use crate::row::{Bound, Row, method};
use crate::text::{ago, now_ms, shorten};

const DAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const ID: Argument = text("id").required().about("The job's id.");
const JOB_ID: Argument = text("jobId").alias("id");
const OWNER: Argument = text("agentId").about("Only this agent's jobs.");
const BY_AGENT: Bound = Bound::By("agentId");
const DIRECTION: Argument = choice("sortDir", &["asc", "desc"]);
const HOUR: Argument = count_to("hour", 23).required();
const MINUTE: Argument = count_to("minute", 59).usually(0);
const ZONE: Argument = text("tz").about("Such as Europe/Paris. Default: the gateway's.");

/// A template's row: its schedule's arguments among those that all four share.
macro_rules! template {
    ($name:literal, $about:literal, $run:ident, $($schedule:expr),+) => {
        method("cron.add").named($name, $about).bound(BY_AGENT).run($run).takes(&[
            text("name").required(),
            text("message").required().about("What the agent is asked.").becomes("payload.message"),
            $($schedule,)+
            AGENT,
            text("model").becomes("payload.model"),
            count("timeoutSeconds").usually(900).becomes("payload.timeoutSeconds"),
            text("channel").about("Where the reply goes, such as telegram.").becomes("delivery.channel"),
            text("to").becomes("delivery.to"),
            choice("deliveryMode", &["announce", "direct", "none"])
                .about("Default: announce if channel or to is given, else none."),
        ])
    };
}

pub const TOOLS: &[Row] = &[
    method("cron.list")
        .takes(&[
            text("query"),
            choice("enabled", &["all", "enabled", "disabled"]),
            flag("includeDisabled"),
            count("limit"),
            count("offset"),
            text("sortBy").about("nextRunAtMs, updatedAtMs or name"),
            DIRECTION,
            OWNER,
        ])
        .bound(BY_AGENT)
        .run(list),
    method("cron.status").bound(Bound::Free),
    method("cron.runs")
        .note("Without an id, of every job.")
        .takes(&[
            text("id"),
            JOB_ID,
            count("limit"),
            count("offset"),
            choice("status", &["all", "ok", "error", "skipped"]),
            flag("compact").about("Only outcome, age and a short summary."),
            count("summaryMaxChars").about("Default: 200 if compact."),
            OWNER,
        ])
        .bound(BY_AGENT)
        .run(runs),
    method("cron.run")
        .note("Its outcome comes in openclaw_cron_runs and as a cron event.")
        .takes(&[
            ID,
            JOB_ID,
            text("mode").about("force, or due to run it only if it is due."),
            OWNER,
        ])
        .bound(BY_AGENT)
        .run(run),
    method("cron.add")
        .note("Give its fields directly, or in job.")
        .takes(&[
            object("job").becomes(""),
            text("name"),
            object("schedule")
                .about("{kind:cron,expr,tz}, {kind:every,everyMs} or {kind:at,at:ISO time}"),
            object("payload").about("{kind:agentTurn,message} or {kind:systemEvent,text}"),
            object("delivery")
                .about("{mode:announce|none|webhook,channel,to}. Default: the last channel used."),
            AGENT,
            flag("enabled"),
        ])
        .bound(BY_AGENT)
        .run(add),
    method("cron.update")
        .takes(&[
            text("id"),
            JOB_ID,
            object("patch").about("The fields to change, such as {enabled:false}."),
            object("job").alias("patch"),
            OWNER,
        ])
        .bound(BY_AGENT)
        .run(update),
    method("cron.remove").takes(&[ID, JOB_ID, OWNER]).bound(BY_AGENT).run(remove),
    template!(
        "cron_add_weekly",
        "Schedules an agent turn each week.",
        weekly,
        choice("dayOfWeek", DAYS).required(),
        HOUR,
        MINUTE,
        ZONE
    ),
    template!("cron_add_daily", "Schedules an agent turn each day.", daily, HOUR, MINUTE, ZONE),
    template!(
        "cron_add_every",
        "Schedules an agent turn at an interval: the sum of the hours and minutes.",
        every,
        count("intervalMinutes").usually(0),
        count("intervalHours").usually(0)
    ),
    template!(
        "cron_add_once",
        "Schedules one agent turn. The job is deleted once it has run.",
        once,
        text("at").required().about("Such as 2030-12-25T09:00:00+01:00.")
    ),
];

fn list(mut call: Call) -> Result<Output> {
    if !call.has("agentId") || !call.gateway.is_old()? {
        return call.send();
    }
    let agent: String = call.need("agentId")?;
    let offset = call.take("offset")?.unwrap_or(0);
    let limit = call.take("limit")?.unwrap_or(owner::MAX_PAGE).max(1);
    let jobs = owner::jobs_of(&call.gateway, &agent, json!(call.params))?;
    let total = jobs.len();
    let jobs: Vec<_> = jobs.into_iter().skip(offset).take(limit).collect();
    let next = Some(offset + jobs.len()).filter(|next| *next < total);
    call.reply(json!({
        "jobs": jobs,
        "total": total,
        "offset": offset,
        "limit": limit,
        "hasMore": next.is_some(),
        "nextOffset": next,
    }))
}

fn runs(mut call: Call) -> Result<Output> {
    if call.has("agentId") && call.gateway.is_old()? {
        const BY_JOB: &str = "This gateway's version cannot list runs by agent. Give one job's `id`, and no `scope`.";
        if !call.has("id") || call.has("scope") {
            return Err(Failure::invalid(BY_JOB));
        }
        owner::owned_job(&mut call)?;
    }
    let compact = call.take_flag("compact")?;
    let Some(most) = call.take("summaryMaxChars")?.or(compact.then_some(200)) else {
        return call.send();
    };
    let mut payload = call.fetch()?;
    for run in items(&mut payload, "entries") {
        if let Some(summary) = run["summary"].as_str() {
            run["summary"] = shorten(summary, most).into();
        }
        if compact {
            keep(run, &["jobId", "jobName", "status", "error", "summary", "runAtMs", "durationMs"]);
        }
        if let Some(started) = run["runAtMs"].as_u64() {
            run["runAtAgo"] = ago(now_ms().saturating_sub(started)).into();
        }
    }
    call.reply(payload)
}

fn run(mut call: Call) -> Result<Output> {
    require_own_job(&mut call)?;
    call.send()
}

fn remove(mut call: Call) -> Result<Output> {
    owner::owned_job(&mut call)?;
    call.send()
}

/// Whoever runs or changes a job acts with all of its reach, whoever made it.
fn require_own_job(call: &mut Call) -> Result<()> {
    match (owner::owned_job(call)?, Scope::of_caller()) {
        (Some(mut job), Some(scope)) => {
            // Whatever session it is listed under, such a job runs as the default agent.
            if job["agentId"].is_null() {
                job["agentId"] = owner::default_agent(&call.gateway)?.into();
            }
            scope.check_stored(&job)
        }
        _ => Ok(()),
    }
}

fn add(mut call: Call) -> Result<Output> {
    for (name, value) in call.take::<Map<String, Value>>("job")?.unwrap_or_default() {
        call.set_from("job", &name, value)?;
    }
    send_job(call)
}

fn send_job(mut call: Call) -> Result<Output> {
    prepare(call.method, &mut call.params)?;
    call.send()
}

fn update(mut call: Call) -> Result<Output> {
    let mut patch: Map<String, Value> = call.need("patch")?;
    if let Some(id) = patch.shift_remove("id") {
        call.set_from("patch.id", "id", id)?;
    }
    if !call.has("id") {
        return Err(missing("id"));
    }
    call.set("patch", patch);
    prepare(call.method, &mut call.params)?;
    require_own_job(&mut call)?;
    call.send()
}

/// Puts the fields of a job that is added or changed where the policy looks for them, and checks
/// them against the caller's scope.
pub fn prepare(method: &str, params: &mut Map<String, Value>) -> Result<()> {
    let fields = match method {
        "cron.add" => Some(params),
        "cron.update" => params.get_mut("patch").and_then(Value::as_object_mut),
        _ => None,
    };
    let Some(fields) = fields else { return Ok(()) };
    // The gateway reads a job from either wrapper.
    while let Some(name) = ["data", "job"].into_iter().find(|name| fields.contains_key(*name)) {
        if let Some(Value::Object(inner)) = fields.shift_remove(name) {
            fields.extend(inner);
        }
    }
    // The policy fills in an owner that is left out.
    fields.retain(|name, value| method != "cron.add" || name != "agentId" || !value.is_null());
    respell(fields);
    Scope::of_caller().map_or(Ok(()), |scope| scope.check_given(fields))
}

/// Two of openclaw-control-mcp's words for what the gateway calls something else.
fn respell(job: &mut Map<String, Value>) {
    for (part, field, theirs, gateways) in
        [("schedule", "kind", "exact", "at"), ("delivery", "mode", "direct", "announce")]
    {
        let word = job.get_mut(part).and_then(|part| part.get_mut(field));
        if let Some(word) = word.filter(|word| *word == theirs) {
            *word = gateways.into();
        }
    }
}

fn weekly(mut call: Call) -> Result<Output> {
    let day: String = call.need("dayOfWeek")?;
    let number = DAYS.iter().position(|name| *name == day);
    let number =
        number.ok_or_else(|| Failure::invalid("`dayOfWeek` must be one of sun to sat."))?;
    by_the_clock(call, &number.to_string())
}

fn daily(call: Call) -> Result<Output> {
    by_the_clock(call, "*")
}

fn by_the_clock(mut call: Call, days: &str) -> Result<Output> {
    let hour: u8 = call.need("hour")?;
    let minute: u8 = call.take("minute")?.unwrap_or(0);
    let mut schedule = json!({ "kind": "cron", "expr": format!("{minute} {hour} * * {days}") });
    if let Some(zone) = call.take("tz")? {
        schedule["tz"] = zone;
    }
    schedule_turn(call, schedule)
}

fn every(mut call: Call) -> Result<Output> {
    let hours: u32 = call.take("intervalHours")?.unwrap_or(0);
    let minutes: u32 = call.take("intervalMinutes")?.unwrap_or(0);
    match (u64::from(hours) * 60 + u64::from(minutes)) * 60_000 {
        0 => Err(Failure::invalid("Give `intervalMinutes` or `intervalHours`, above zero.")),
        interval => schedule_turn(call, json!({ "kind": "every", "everyMs": interval })),
    }
}

fn once(mut call: Call) -> Result<Output> {
    let at: String = call.need("at")?;
    call.set_default("deleteAfterRun", true);
    schedule_turn(call, json!({ "kind": "at", "at": at }))
}

fn schedule_turn(mut call: Call, schedule: Value) -> Result<Output> {
    let mut payload = json!({ "kind": "agentTurn", "timeoutSeconds": 900 });
    // Told nothing, the gateway would announce the reply to whichever channel spoke last.
    let addressed = call.has("channel") || call.has("to");
    let mode =
        call.take("deliveryMode")?.unwrap_or(json!(if addressed { "announce" } else { "none" }));
    let mut delivery = json!({ "mode": mode });
    for (part, names) in [
        (&mut payload, &["message", "model", "timeoutSeconds"][..]),
        (&mut delivery, &["channel", "to"]),
    ] {
        for name in names {
            if let Some(value) = call.take(name)? {
                part[name] = value;
            }
        }
    }
    for (name, part) in [("schedule", schedule), ("payload", payload), ("delivery", delivery)] {
        call.refuse(name, "The template makes it. To give your own, use openclaw_cron_add.")?;
        call.set(name, part);
    }
    call.set_default("sessionTarget", "isolated");
    send_job(call)
}
