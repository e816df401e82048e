//! Hands what a server sends to the request that waits for it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::ServerError;
use crate::capabilities::Console;

/// Progress beyond this, which the caller has not taken yet, is dropped.
const MAX_EVENTS: usize = 64;

/// Progress leaves this much room, for a question and the answer.
const RESERVED_EVENTS: usize = 2;

/// The user's reply in MCP's form, or why there is none.
pub type Replier = oneshot::Sender<Result<Value, String>>;

pub enum Event {
    /// The params of the notification.
    Progress(Value),
    /// The params of an elicitation.
    Question(Value, Replier),
    Answer(Result<Value, ServerError>),
}

pub struct Inbox {
    pub console: Console,
    /// It has said that its tools are no longer those that it listed.
    pub has_new_tools: AtomicBool,
    requests: Mutex<Requests>,
}

#[derive(Default)]
struct Requests {
    /// By progress token, and so in the order in which they were sent.
    open: BTreeMap<i64, Open>,
    ending: Option<ServerError>,
}

struct Open {
    events: mpsc::Sender<Event>,
    is_call: bool,
    is_asking: bool,
}

impl Inbox {
    pub fn new(console: Console) -> Self {
        Self { console, has_new_tools: AtomicBool::new(false), requests: Mutex::default() }
    }

    /// Why nothing more will come, if that is so.
    pub fn ending(&self) -> Option<ServerError> {
        self.requests.lock().ending.clone()
    }

    /// Only a call may be asked a question.
    pub fn expect(&self, token: i64, is_call: bool) -> Result<mpsc::Receiver<Event>, ServerError> {
        let (mut requests, (events, receiver)) = (self.requests.lock(), mpsc::channel(MAX_EVENTS));
        if let Some(ending) = &requests.ending {
            return Err(ending.clone());
        }
        requests.open.insert(token, Open { events, is_call, is_asking: false });
        Ok(receiver)
    }

    /// Says whether it was still unanswered.
    pub fn forget(&self, token: i64) -> bool {
        self.requests.lock().open.remove(&token).is_some()
    }

    /// Says whether anybody waited for it.
    pub fn answer(&self, token: i64, answer: Result<Value, ServerError>) -> bool {
        let open = self.requests.lock().open.remove(&token);
        open.is_some_and(|open| open.events.try_send(Event::Answer(answer)).is_ok())
    }

    pub fn end(&self, ending: ServerError) {
        let mut requests = self.requests.lock();
        let ending = requests.ending.get_or_insert(ending).clone();
        for open in std::mem::take(&mut requests.open).into_values() {
            let _ = open.events.try_send(Event::Answer(Err(ending.clone())));
        }
    }

    /// Takes a notification, and says whether it was one that Creel has a use for.
    pub fn notify(&self, method: &str, params: Value) -> bool {
        match method {
            "notifications/progress" => {
                let requests = self.requests.lock();
                let open = params["progressToken"].as_i64().and_then(|it| requests.open.get(&it));
                if let Some(open) = open.filter(|it| it.events.capacity() > RESERVED_EVENTS) {
                    let _ = open.events.try_send(Event::Progress(params));
                }
            }
            "notifications/tools/list_changed" => self.has_new_tools.store(true, Ordering::Relaxed),
            "notifications/message" => {
                let data = &params["data"];
                let line = data.as_str().map_or_else(|| data.to_string(), String::from);
                self.console.print((line + "\n").as_bytes());
            }
            _ => return false,
        }
        true
    }

    /// The older protocol does not say which call a question belongs to. All calls here are one
    /// caller's, so the latest takes it.
    pub async fn ask(&self, params: Value) -> Result<Value, String> {
        let (replier, reply) = oneshot::channel();
        let token = {
            let mut requests = self.requests.lock();
            let mut free = requests.open.iter_mut().filter(|(_, it)| it.is_call && !it.is_asking);
            let (token, open) = free.next_back().ok_or("No call is under way that could ask.")?;
            open.is_asking = open.events.capacity() >= RESERVED_EVENTS
                && open.events.try_send(Event::Question(params, replier)).is_ok();
            *token
        };
        let reply = reply.await;
        self.requests.lock().open.entry(token).and_modify(|open| open.is_asking = false);
        reply.unwrap_or_else(|_| Ok(serde_json::json!({ "action": "cancel" })))
    }
}
