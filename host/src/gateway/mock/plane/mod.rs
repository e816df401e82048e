//! The mock gateway's control plane: its state and its methods, with no networking.
//!
//! It follows OpenClaw 2026.9.6. One end-to-end test runs against both, so that they stay alike.

mod agents;
mod config;
mod cron;
mod params;
mod sessions;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde_json::{Value, json};

/// A method's payload, or the gateway's error object.
type Reply<T = Value> = Result<T, Value>;

/// How many lines the log keeps.
const LOG_LINES: usize = 500;

/// What a mock gateway holds.
pub struct Plane {
    agents: agents::Agents,
    config: config::Config,
    cron: cron::Cron,
    sessions: sessions::Sessions,
    validators: params::Validators,
    events: Events,
    /// The time and method of each recent request, and whether it succeeded.
    log: std::collections::VecDeque<(Timestamp, String, bool)>,
    requests: u64,
}

/// The names and payloads of events that have yet to be sent.
type Events = Vec<(String, Value)>;

/// The methods that the mock knows, and advertises.
pub fn methods() -> Vec<&'static str> {
    params::methods().collect()
}

impl Plane {
    /// A gateway with the job `sample-weekly`, one session, and a made-up token in its config.
    pub fn seeded() -> Self {
        Self {
            agents: agents::Agents::seeded(),
            config: config::Config::seeded(),
            cron: cron::Cron::seeded(),
            sessions: sessions::Sessions::seeded(),
            validators: params::Validators::default(),
            events: Events::new(),
            log: Default::default(),
            requests: 0,
        }
    }

    /// Answers a request with its payload, or with the gateway's error object.
    pub fn call(&mut self, method: &str, params: &Value) -> Result<Value, Value> {
        let mut reply = self.answer(method, params);
        if let Ok(Value::Object(payload)) | Err(Value::Object(payload)) = &mut reply {
            payload.insert("mock".into(), true.into());
        }
        if self.log.len() == LOG_LINES {
            self.log.pop_front();
        }
        self.log.push_back((Timestamp::now(), method.into(), reply.is_ok()));
        self.requests += 1;
        reply
    }

    /// The events since the last time, oldest first.
    pub fn take_events(&mut self) -> Vec<(String, Value)> {
        std::mem::take(&mut self.events)
    }

    fn answer(&mut self, method: &str, params: &Value) -> Reply {
        let mut params = if params.is_null() { json!({}) } else { params.clone() };
        if !params.is_object() {
            return Err(invalid(format!("invalid {method} params: must be object")));
        }
        if method == "cron.add" {
            cron::fill_defaults(&mut params);
        }
        self.validators.check(method, &params)?;
        let answer = match method.split('.').next().unwrap_or_default() {
            "cron" => self.cron.call(method, &params, &mut self.events),
            "config" => self.config.call(method, &params),
            "agents" => self.agents.call(method, &params),
            "agent" | "chat" | "sessions" => self.sessions.call(method, &params, &mut self.events),
            _ => self.report(method, &params).map(Ok),
        };
        answer.unwrap_or_else(|| Ok(json!({ "ok": true })))
    }

    fn report(&self, method: &str, params: &Value) -> Option<Value> {
        let sessions = json!({ "count": self.sessions.count() });
        Some(match method {
            "health" => json!({
                "ok": true,
                "ts": now(),
                "channels": {},
                "defaultAgentId": "main",
                "sessions": sessions,
            }),
            "status" => {
                json!({ "runtimeVersion": "mock", "channelSummary": [], "sessions": sessions })
            }
            "logs.tail" => self.log_tail(params),
            _ => return None,
        })
    }

    fn log_tail(&self, params: &Value) -> Value {
        let unseen = self.requests.saturating_sub(params["cursor"].as_u64().unwrap_or(0));
        let wanted = unseen.min(params["limit"].as_u64().unwrap_or(u64::MAX)) as usize;
        let line = |(time, method, ok): &(Timestamp, String, bool)| {
            let name = json!({ "subsystem": "gateway/ws" }).to_string();
            let (level, outcome) = if *ok { ("INFO", "answered") } else { ("WARN", "refused") };
            let meta = json!({ "logLevelName": level, "name": name });
            json!({ "0": name, "1": format!("{outcome} {method}"), "_meta": meta, "time": time })
                .to_string()
        };
        let skipped = self.log.len().saturating_sub(wanted);
        let lines: Vec<_> = self.log.iter().skip(skipped).map(line).collect();
        json!({
            "file": "mock.log",
            "cursor": self.requests,
            "size": self.requests,
            "truncated": (lines.len() as u64) < unseen,
            "lines": lines,
            "reset": false,
        })
    }
}

fn invalid(message: impl Into<String>) -> Value {
    json!({ "code": "INVALID_REQUEST", "message": message.into() })
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// A param that is text. It is empty if it was left out.
fn text<'a>(params: &'a Value, name: &str) -> &'a str {
    params[name].as_str().unwrap_or_default()
}

/// An id in the shape of the gateway's, which are UUIDs.
fn new_id() -> String {
    use std::sync::atomic::{AtomicU64, Ordering};
    static MADE: AtomicU64 = AtomicU64::new(1);
    format!("00000000-0000-4000-8000-{:012x}", MADE.fetch_add(1, Ordering::Relaxed))
}

fn digest(content: &str) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(content))
}

/// One page of a list, as `limit` and `offset` ask, under the field `name`.
fn page(name: &str, items: Vec<&Value>, params: &Value) -> Value {
    let number = |name: &str| params[name].as_u64().map(|number| number as usize);
    let (total, offset) = (items.len(), number("offset").unwrap_or(0));
    let items: Vec<_> =
        items.into_iter().skip(offset).take(number("limit").unwrap_or(total)).collect();
    let next = Some(offset.saturating_add(items.len())).filter(|next| *next < total);
    json!({ name: items, "total": total, "offset": offset, "hasMore": next.is_some(), "nextOffset": next })
}

/// Applies a JSON merge patch: objects merge, and `null` removes.
fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else { return *target = patch.clone() };
    if !target.is_object() {
        *target = json!({});
    }
    for (name, change) in changes {
        match target.as_object_mut() {
            Some(fields) if change.is_null() => drop(fields.shift_remove(name)),
            _ => merge(&mut target[name], change),
        }
    }
}
