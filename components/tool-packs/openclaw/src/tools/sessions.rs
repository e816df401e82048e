//! Sessions and their transcripts.

use creel_sdk::{Failure, Output, Result};
use serde_json::{Value, json};

use super::{AGENT, OLD};
use crate::argument::{Argument, choice, clearable, count, flag, text, texts};
use crate::call::Call;
use crate::gateway::{extend, items, keep, parse};
use crate::row::{Bound, Row, method};
use crate::text::{ago, now_ms, of_message};

pub const SESSION: Argument = text("key").required().about("Such as agent:main:main.");
pub const SESSION_ID: Argument = text("id").session("key");
pub const SESSION_KEY: Argument = text("sessionKey").required().about("Such as agent:main:main.");

const ONE: &[Argument] = &[SESSION, SESSION_ID];
const OWNER: Argument = text("sessionId").session("key");
const CHECKPOINT_ID: Argument = text("checkpointId").required();
const ID: Argument = text("id").alias("checkpointId");
const CHECKPOINT: &[Argument] = &[SESSION, OWNER, CHECKPOINT_ID, ID];
const STATUSES: &[&str] = &["queued", "running", "done", "failed", "killed", "timeout"];

/// How many sessions to fetch at once when the pack has to filter or sort them.
const PAGE: u64 = 200;

pub const TOOLS: &[Row] = &[
    method("sessions.list")
        .note("The most recently updated come first.")
        .takes(&[
            AGENT,
            count("limit"),
            count("offset"),
            text("search"),
            count("activeMinutes"),
            text("status").about("queued, running, done, failed, killed or timeout"),
            text("sortBy").about("updatedAt, lastInteractionAt or activity"),
            choice("sortDir", &["asc", "desc"]),
            flag("compact").about("A tenth of the size: key, label, status, model, tokens, age."),
        ])
        .bound(Bound::By("agentId"))
        .run(list),
    method("sessions.preview").takes(&[
        texts("keys").required(),
        count("limit"),
        count("maxChars"),
    ]),
    method("chat.history")
        .takes(&[SESSION_KEY, count("limit"), flag("compact").about("Only role, text and time.")])
        .run(history),
    method("sessions.create").takes(&[
        AGENT,
        text("label"),
        text("title").alias("label"),
        text("model"),
        text("message"),
    ]),
    method("sessions.patch").note("null clears a setting.").takes(&[
        SESSION,
        SESSION_ID,
        clearable("label"),
        clearable("title").alias("label"),
        clearable("model"),
        clearable("thinkingLevel"),
        flag("pinned"),
        flag("archived"),
    ]),
    method("sessions.abort").takes(&[text("key"), SESSION_ID, text("runId")]),
    method("chat.abort").takes(&[SESSION_KEY, text("runId")]),
    method("sessions.reset").takes(ONE),
    method("sessions.delete").takes(&[SESSION, SESSION_ID, flag("deleteTranscript")]),
    method("sessions.compact").waits().takes(&[
        SESSION,
        SESSION_ID,
        count("maxLines").about("Keep this many lines, with no summary."),
    ]),
    method("sessions.compaction.list").note(OLD).takes(ONE),
    method("sessions.compaction.get").note(OLD).takes(CHECKPOINT),
    method("sessions.compaction.restore").note(OLD).takes(CHECKPOINT),
    method("sessions.compaction.branch").note(OLD).takes(&[
        SESSION,
        OWNER,
        CHECKPOINT_ID,
        ID,
        text("title").refused("Label the new session with openclaw_sessions_patch."),
    ]),
    method("sessions.subscribe").note("Read them with openclaw_events_wait."),
    method("sessions.unsubscribe").note(OLD),
    method("sessions.messages.subscribe").note("openclaw_sessions_tail does so itself.").takes(ONE),
    method("sessions.messages.unsubscribe").takes(ONE),
];

fn list(mut call: Call) -> Result<Output> {
    let compact = call.take_flag("compact")?;
    let status = call.take::<String>("status")?.map(known_status).transpose()?;
    let ascending = call.take::<String>("sortDir")?.is_some_and(|direction| direction == "asc");
    // Every gateway sorts so by default, and older ones refuse to be told.
    if call.params.get("sortBy").is_some_and(|field| field == "updatedAt") {
        call.params.shift_remove("sortBy");
    }
    let locally = status.is_some() || ascending || call.has("offset") && call.gateway.is_old()?;
    if !locally && !compact {
        return call.send();
    }
    let mut payload = if locally { select(&mut call, status, ascending)? } else { call.fetch()? };
    if compact {
        keep(&mut payload, &["count", "totalCount", "hasMore", "nextOffset", "sessions", "mock"]);
        items(&mut payload, "sessions").iter_mut().for_each(summarise);
    }
    call.reply(payload)
}

fn known_status(status: String) -> Result<&'static str> {
    let wanted = if status == "active" { "running" } else { &status };
    STATUSES.iter().copied().find(|known| *known == wanted).ok_or_else(|| {
        Failure::invalid(format!("`status` must be one of {}.", STATUSES.join(", ")))
    })
}

/// Filters, orders and pages all of the sessions, where the gateway cannot.
fn select(call: &mut Call, status: Option<&str>, ascending: bool) -> Result<Value> {
    let offset: usize = call.take("offset")?.unwrap_or(0);
    let limit: usize = call.take("limit")?.unwrap_or(100);
    // An older gateway has no pages, and gives everything when there is no limit.
    if !call.gateway.is_old()? {
        call.set("limit", PAGE);
    }
    // Kept as text, since thousands of parsed sessions would not fit in the pack's memory.
    let mut sessions: Vec<String> = Vec::new();
    let mut payload = loop {
        let mut page = call.fetch()?;
        let wanted = |session: &&Value| status.is_none_or(|status| session["status"] == status);
        let found = items(&mut page, "sessions").iter().filter(wanted);
        sessions.extend(found.map(Value::to_string));
        match page["nextOffset"].as_u64() {
            Some(next) if Some(next) > call.params.get("offset").and_then(Value::as_u64) => {
                call.set("offset", next);
            }
            _ => break page,
        }
    };
    if ascending {
        sessions.reverse();
    }
    let page = sessions.iter().skip(offset).take(limit).map(|text| parse(text));
    let page = page.collect::<Result<Vec<_>>>()?;
    let next = Some(offset + page.len()).filter(|next| *next < sessions.len());
    keep(&mut payload, &["ts", "path", "defaults", "mock"]);
    let paging = json!({
        "count": page.len(),
        "totalCount": sessions.len(),
        "hasMore": next.is_some(),
        "nextOffset": next,
        "sessions": page,
    });
    extend(&mut payload, paging);
    Ok(payload)
}

fn summarise(session: &mut Value) {
    let updated = session["updatedAt"].as_u64();
    keep(session, &["key", "sessionId", "label", "displayName", "status", "model", "totalTokens"]);
    let age = updated.map(|updated| ago(now_ms().saturating_sub(updated)));
    extend(session, json!({ "updatedAgo": age }));
}

fn history(mut call: Call) -> Result<Output> {
    if !call.take_flag("compact")? {
        return call.send();
    }
    let mut payload = call.fetch()?;
    keep(&mut payload, &["sessionKey", "messages", "hasMore", "nextOffset", "mock"]);
    for message in items(&mut payload, "messages") {
        *message = plain_message(message);
    }
    call.reply(payload)
}

pub fn plain_message(message: &Value) -> Value {
    json!({ "role": message["role"], "text": of_message(message), "timestamp": message["timestamp"] })
}
