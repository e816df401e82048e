//! One gateway, through the host: requests, events, and what its refusals mean.

use std::cell::RefCell;
use std::collections::BTreeMap;

use creel_sdk::gateway::{self, Batch, LinkStatus, RequestError};
use creel_sdk::{Code, Failure, Result, Retry, random, time};
use serde_json::{Map, Value, json};

use crate::catalog::Method;

/// What to use in place of a method that a gateway lacks or keeps for nodes, by prefix.
const INSTEAD: &[(&str, &str)] = &[
    ("node.canvas.", "Nodes renew their own access; see it with openclaw_node_describe."),
    ("node.event", "To tell the agent something, use openclaw_system_event."),
    ("node.invoke.", "openclaw_node_invoke returns a command's result itself."),
    ("node.pair.", "A node asks to pair by connecting; see openclaw_node_pair_list."),
    ("node.pending.", "To queue work for a node, use openclaw_node_pending_enqueue."),
    ("secrets.store.", "Give openclaw_secrets_set a `scope`, such as env.vars, to use the config."),
    (
        "sessions.compaction.",
        "Use sessions.branches.list, sessions.fork or sessions.rewind through openclaw_call.",
    ),
    ("sessions.unsubscribe", "The subscription ends with the connection; nothing need be done."),
    ("skills.bins", "openclaw_skills_status lists the programs that each skill needs."),
];

/// How many events to take from the host at once.
const BATCH: u32 = 200;

#[derive(Default)]
pub struct Gateway {
    pub instance: Option<String>,
}

/// Remembered, since searching the catalog would be the slowest part of a request.
fn wants_key(name: &str) -> bool {
    thread_local! {
        static KNOWN: RefCell<BTreeMap<&'static str, bool>> = const { RefCell::new(BTreeMap::new()) };
    }
    KNOWN.with_borrow_mut(|known| {
        known.get(name).copied().unwrap_or_else(|| {
            Method::named(name)
                .is_some_and(|method| *known.entry(method.name).or_insert(method.takes_key()))
        })
    })
}

impl Gateway {
    /// Sends a request, with a fresh idempotency key if it wants one and has none.
    pub fn request(
        &self,
        method: &str,
        mut params: Map<String, Value>,
        wait_ms: u64,
    ) -> Result<String> {
        if wants_key(method) {
            params.entry("idempotencyKey").or_insert_with(|| random::id().into());
        }
        let params = Value::Object(params).to_string();
        gateway::request(self.instance.as_deref(), method, &params, milliseconds(wait_ms))
            .map_err(|error| self.explain(method, error))
    }

    /// Sends a request of the pack's own making, and parses the payload.
    pub fn ask(&self, method: &str, params: Value) -> Result<Value> {
        let Value::Object(params) = params else { unreachable!("params are an object") };
        parse(&self.request(method, params, 0)?)
    }

    pub fn status(&self) -> Result<LinkStatus> {
        gateway::status(self.instance.as_deref())
    }

    pub fn hello(&self) -> Result<Value> {
        parse(&self.status()?.hello?)
    }

    /// Whether the gateway speaks protocol 3, as 2026.4.12 does.
    pub fn is_old(&self) -> Result<bool> {
        Ok(self.hello()?["protocol"] == 3)
    }

    /// The key of the session with this id. Anything that is not an id is taken to be a key.
    pub fn session_key(&self, id: &str) -> Result<String> {
        let is_uuid = id.len() == 36 && id.chars().all(|c| c == '-' || c.is_ascii_hexdigit());
        if !is_uuid {
            return Ok(id.into());
        }
        let found = self.ask("sessions.resolve", json!({ "sessionId": id }))?;
        found["key"].as_str().map(String::from).ok_or_else(|| {
            Failure::invalid(format!("No session has the id {id}. See openclaw_sessions_list."))
        })
    }

    /// The key of an agent's main session, or of the default agent's.
    pub fn main_session(&self, agent: Option<&str>) -> Result<String> {
        let agents = self.ask("agents.list", json!({}))?;
        let named = |field: &str| agents[field].as_str().unwrap_or("main");
        Ok(format!("agent:{}:{}", agent.unwrap_or(named("defaultId")), named("mainKey")))
    }

    /// Starts following events, from a cursor or from now.
    pub fn follow(&self, names: &[impl AsRef<str>], cursor: Option<String>) -> Result<Events> {
        let names: Vec<String> = names.iter().map(|name| name.as_ref().into()).collect();
        let cursor = match cursor {
            Some(cursor) => cursor,
            None => gateway::events(self.instance.as_deref(), None, &[], 1, 0)?.cursor,
        };
        Ok(Events { instance: self.instance.clone(), names, cursor, missed: false })
    }

    /// Turns the refusals that a caller can act on into their own codes and next steps.
    fn explain(&self, method: &str, RequestError { failure, reply }: RequestError) -> Failure {
        let Some(reply) = reply.and_then(|reply| parse(&reply).ok()) else { return failure };
        let message = reply["message"].as_str().unwrap_or_default();
        let instead = INSTEAD.iter().find(|(prefix, _)| method.starts_with(prefix));
        let instead = instead.map_or("Look for another with openclaw_find.", |(_, hint)| hint);
        let refused =
            |cause: String| Failure::new(Code::GatewayError, format!("{cause} {instead}"));

        if message.starts_with("unauthorized role") {
            refused(format!("`{method}` needs the node role, and Creel connects as an operator."))
        } else if message.starts_with("unknown method") || self.hides_absence(method, message) {
            refused(format!("This gateway has no method `{method}`."))
        } else if message.contains(" changed since ")
            || reply["details"]["code"] == "CRON_JOB_CHANGED"
        {
            let next = "Read it again, and redo the edit on what you find.";
            Failure::new(Code::Conflict, format!("The gateway says: {message}. {next}"))
        } else if is_config_write(method) && is_outage(&reply) {
            // A restarting gateway can save a change and still answer with an error.
            let next = "The change may have been saved: read openclaw_config_get first.";
            Failure::new(failure.code, format!("{} {next}", failure.message))
                .retry(Retry::CheckFirst)
        } else {
            failure
        }
    }

    /// To a client without the admin scope, an unknown method looks like one that needs it.
    fn hides_absence(&self, method: &str, message: &str) -> bool {
        let scope = || Method::named(method).and_then(Method::scope);
        message == "missing scope: operator.admin"
            && !matches!(scope(), Some("operator.admin" | "dynamic"))
            && self.hello().is_ok_and(|hello| !advertises(&hello, method))
    }
}

fn is_config_write(method: &str) -> bool {
    matches!(method, "config.apply" | "config.patch" | "config.set")
}

/// `UNAVAILABLE`, other than for the write limit, which refuses a request before it is read.
fn is_outage(reply: &Value) -> bool {
    reply["code"] == "UNAVAILABLE" && reply["details"].get("limit").is_none()
}

pub fn advertises(hello: &Value, method: &str) -> bool {
    hello["features"]["methods"].as_array().is_some_and(|all| all.iter().any(|name| name == method))
}

/// A position in a gateway's stream of events.
pub struct Events {
    instance: Option<String>,
    names: Vec<String>,
    pub cursor: String,
    /// Some may have been lost, at any time since the start.
    pub missed: bool,
}

impl Events {
    /// The next events' names and payloads, waiting for the first.
    pub fn next(&mut self, wait_ms: u64) -> Result<Vec<(String, Value)>> {
        self.at_most(BATCH.into(), wait_ms)
    }

    pub fn at_most(&mut self, limit: u64, wait_ms: u64) -> Result<Vec<(String, Value)>> {
        let Batch { events, cursor, missed } = gateway::events(
            self.instance.as_deref(),
            Some(&self.cursor),
            &self.names,
            limit.try_into().unwrap_or(BATCH),
            milliseconds(wait_ms),
        )?;
        self.cursor = cursor;
        self.missed |= missed;
        events.into_iter().map(|event| Ok((event.name, parse(&event.payload)?))).collect()
    }
}

/// The time that a tool has been waiting, and may yet wait.
pub struct Timer {
    started: std::time::Duration,
    limit_ms: u64,
}

impl Timer {
    pub fn start(limit_ms: u64) -> Self {
        Self { started: time::monotonic(), limit_ms }
    }

    pub fn elapsed_ms(&self) -> u64 {
        (time::monotonic() - self.started).as_millis() as u64
    }

    pub fn left_ms(&self) -> u64 {
        self.limit_ms.saturating_sub(self.elapsed_ms())
    }

    /// Tells the client how many seconds have passed, and what has happened.
    pub fn report(&self, message: &str) {
        let seconds = (time::monotonic() - self.started).as_secs_f64();
        creel_sdk::context::progress(seconds, None, Some(message));
    }
}

fn milliseconds(wait_ms: u64) -> u32 {
    wait_ms.try_into().unwrap_or(u32::MAX)
}

pub fn parse(payload: &str) -> Result<Value> {
    serde_json::from_str(payload).map_err(|error| {
        Failure::new(Code::GatewayError, format!("The gateway's reply cannot be read: {error}."))
    })
}

/// Adds fields to a payload that is an object.
pub fn extend(payload: &mut Value, fields: Value) {
    if let (Value::Object(payload), Value::Object(fields)) = (payload, fields) {
        payload.extend(fields);
    }
}

/// The items of one of a payload's lists, or none if it has no such list.
pub fn items<'a>(payload: &'a mut Value, list: &str) -> &'a mut [Value] {
    payload.get_mut(list).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Leaves only these fields in an object.
pub fn keep(object: &mut Value, fields: &[&str]) {
    if let Value::Object(object) = object {
        object.retain(|name, _| fields.contains(&name.as_str()));
    }
}
