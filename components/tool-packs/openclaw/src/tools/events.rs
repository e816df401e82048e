//! Waiting for what the gateway announces.

use creel_sdk::{Effect, Output, Result};
use serde_json::{Map, Value, json};

use super::sessions::{SESSION, SESSION_ID, plain_message};
use super::turns::{REPORT_BYTES, REPORT_MS};
use super::{DEFAULT_WAIT_MS, TIMEOUT};
use crate::argument::{Argument, count, count_to, flag, object, text, texts};
use crate::call::{Call, MAX_WAIT_MS};
use crate::gateway::Timer;
use crate::row::{Row, tool};
use crate::text::{of_message, so_far};

const CURSOR: Argument = text("cursor").about("From the last result, to go on without a gap.");

/// The events that call for an operator's attention.
const NOTABLE: &[&str] = &["cron", "*.requested", "*.resolved", "shutdown", "update.available"];

pub const TOOLS: &[Row] = &[
    tool(
        "events_wait",
        Effect::Read,
        "Waits for gateway events, such as approval requests and cron runs. To catch what an \
         action causes, first get a cursor with timeoutMs 0. `missed` means that some were lost.",
    )
    .takes(&[
        texts("events").about("Names; * is a wildcard. Default: cron, approvals and pairing."),
        object("match").about("Payload fields that must be equal, such as {action:finished}."),
        CURSOR,
        TIMEOUT,
        count("limit").usually(50),
    ])
    .waits()
    .run(wait),
    tool(
        "sessions_tail",
        Effect::Read,
        "Watches a session, streaming new messages and the reply being written as progress, and \
         returns the messages. For earlier ones, use openclaw_chat_history.",
    )
    .takes(&[
        SESSION,
        SESSION_ID,
        count_to("durationMs", MAX_WAIT_MS).usually(DEFAULT_WAIT_MS),
        count("maxMessages").about("Stop after this many."),
        flag("untilDone").about("Stop when a turn ends."),
        count("intervalMs").about("Least time between reports of a growing reply."),
        CURSOR,
    ])
    .also(&["sessions.messages.subscribe"])
    .waits()
    .run(tail),
];

fn wait(mut call: Call) -> Result<Output> {
    let names: Option<Vec<String>> = call.take("events")?;
    let names = names.filter(|names| !names.is_empty());
    let names = names.unwrap_or_else(|| NOTABLE.iter().map(|name| name.to_string()).collect());
    let fields: Map<String, Value> = call.take("match")?.unwrap_or_default();
    let limit: u64 = call.take("limit")?.unwrap_or(50);
    let timer = Timer::start(call.take("timeoutMs")?.unwrap_or(DEFAULT_WAIT_MS));
    let cursor = call.take("cursor")?;
    let mut events = call.gateway.follow(&names, cursor)?;
    let wanted = |(name, payload): &(String, Value)| {
        !is_fragment(name, payload) && fields.iter().all(|(field, value)| payload[field] == *value)
    };
    let found = loop {
        let batch = events.at_most(limit.max(1), timer.left_ms())?;
        let expired = batch.is_empty() && timer.left_ms() == 0;
        let found: Vec<_> = batch.into_iter().filter(wanted).collect();
        if !found.is_empty() || events.missed || expired {
            break found;
        }
    };
    let found: Vec<_> = found
        .into_iter()
        .map(|(name, payload)| json!({ "event": name, "payload": payload }))
        .collect();
    call.reply(json!({ "events": found, "cursor": events.cursor, "missed": events.missed }))
}

/// A piece of streamed text. A secret that is split between two would pass redaction.
fn is_fragment(name: &str, payload: &Value) -> bool {
    match name {
        "chat" => payload["state"] == "delta",
        "agent" => payload["stream"] != "lifecycle",
        "session.tool" => payload["data"]["phase"] == "update",
        "session.typing" | "talk.event" | "terminal.data" => true,
        _ => false,
    }
}

fn tail(mut call: Call) -> Result<Output> {
    let asked: String = call.need("key")?;
    let most: u64 = call.take("maxMessages")?.unwrap_or(u64::MAX);
    let until_done = call.take_flag("untilDone")?;
    let interval_ms = call.take("intervalMs")?.unwrap_or(REPORT_MS);
    let timer = Timer::start(call.take("durationMs")?.unwrap_or(DEFAULT_WAIT_MS));
    let cursor = call.take("cursor")?;
    let mut events = call.gateway.follow(&["chat", "session.message"], cursor)?;
    // It is never undone, as other callers share the connection.
    let subscribe = || call.gateway.ask("sessions.messages.subscribe", json!({ "key": asked }));
    let key = subscribe()?.get("key").cloned().unwrap_or(json!(asked));
    timer.report("Watching the session.");

    let (mut messages, mut partial, mut missed) = (Vec::new(), None, false);
    let (mut reported_at, mut ended) = (None, None::<Timer>);
    let stopped_by = loop {
        if messages.len() as u64 >= most {
            break "maxMessages";
        }
        // A turn's last message can trail the event that ends it.
        let left_ms = ended.as_ref().unwrap_or(&timer).left_ms();
        let batch = events.at_most(most - messages.len() as u64, left_ms)?;
        if std::mem::take(&mut events.missed) {
            missed = true;
            subscribe()?;
        }
        if batch.is_empty() && left_ms == 0 {
            break if ended.is_some() { "done" } else { "duration" };
        }
        for (name, event) in batch.iter().filter(|(_, event)| event["sessionKey"] == key) {
            let text = of_message(&event["message"]);
            let role = event["message"]["role"].as_str().unwrap_or("unknown");
            match (name.as_str(), event["state"].as_str()) {
                // Older gateways announce a user's message twice, at first without an id.
                ("session.message", _) if event["messageId"].is_null() && role == "user" => {}
                ("session.message", _) => {
                    timer.report(&format!("{role}: {text}"));
                    messages.push(plain_message(&event["message"]));
                    partial = None;
                }
                (_, Some("delta")) => {
                    if reported_at.is_none_or(|at| timer.elapsed_ms() - at >= interval_ms) {
                        timer.report(&so_far(&text, REPORT_BYTES));
                        reported_at = Some(timer.elapsed_ms());
                    }
                    partial = Some(so_far(&text, text.len()));
                }
                (_, Some("final" | "aborted" | "error")) => {
                    partial = None;
                    ended = until_done.then(|| Timer::start(REPORT_MS));
                }
                _ => {}
            }
        }
    };
    call.reply(json!({
        "key": key,
        "messages": messages,
        "partial": partial,
        "stoppedBy": stopped_by,
        "cursor": events.cursor,
        "missed": missed,
    }))
}
