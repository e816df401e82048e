//! Sessions and their turns. The agent answers at once, by repeating the message.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Events, Reply, invalid, merge, new_id, now, page, text};

const MAIN: &str = "agent:main:main";

struct Session {
    row: Value,
    messages: Vec<Value>,
}

pub(super) struct Sessions {
    /// The most recently updated is last.
    all: Vec<Session>,
    /// The message of each run, by its id, which is the request's idempotency key.
    runs: HashMap<String, String>,
    /// The keys of the sessions whose messages are announced.
    subscriptions: Vec<String>,
}

impl Sessions {
    pub(super) fn seeded() -> Self {
        let mut sessions =
            Self { all: Vec::new(), runs: HashMap::new(), subscriptions: Vec::new() };
        sessions.run_turn(MAIN, "sample-run", "Hello.", &mut Events::new());
        sessions
    }

    pub(super) fn count(&self) -> usize {
        self.all.len()
    }

    pub(super) fn call(
        &mut self,
        method: &str,
        params: &Value,
        events: &mut Events,
    ) -> Option<Reply> {
        let key = key_of(params);
        Some(match method {
            "sessions.list" => Ok(self.list(params)),
            "sessions.preview" => Ok(self.preview(params)),
            "sessions.resolve" => self.resolve(params, &key),
            "sessions.create" => self.create(params, events),
            "sessions.patch" => self.patch(&key, params),
            "sessions.reset" => {
                let session = self.touch(&key);
                session.messages.clear();
                session.row["sessionId"] = new_id().into();
                Ok(json!({ "ok": true, "key": key, "entry": session.row }))
            }
            "sessions.delete" if key == MAIN => {
                Err(invalid(format!("Cannot delete the main session ({key}).")))
            }
            "sessions.delete" => {
                let deleted = self.get(&key).is_some();
                self.all.retain(|session| session.row["key"] != key);
                Ok(json!({ "ok": true, "key": key, "deleted": deleted }))
            }
            "sessions.messages.subscribe" | "sessions.messages.unsubscribe" => {
                let subscribed = method.ends_with(".subscribe");
                self.subscriptions.retain(|other| *other != key);
                self.subscriptions.extend(subscribed.then(|| key.clone()));
                Ok(json!({ "subscribed": subscribed, "key": key }))
            }
            "sessions.abort" => {
                Ok(json!({ "ok": true, "abortedRunId": null, "status": "no-active-run" }))
            }
            "chat.abort" => Ok(json!({ "ok": true, "aborted": false, "runIds": [] })),
            "chat.history" => Ok(self.history(&key, params)),
            "sessions.send" if self.get(&key).is_none() => {
                Err(invalid(format!("session not found: {key}")))
            }
            "agent" | "chat.send" | "sessions.send" => self.send(method, key, params, events),
            "agent.wait" => Ok(self.outcome(text(params, "runId"))),
            _ => return None,
        })
    }

    fn get(&self, key: &str) -> Option<&Session> {
        self.all.iter().find(|session| session.row["key"] == key)
    }

    /// The session, made if need be, and marked as just updated.
    fn touch(&mut self, key: &str) -> &mut Session {
        let mut session = match self.all.iter().position(|session| session.row["key"] == key) {
            Some(index) => self.all.remove(index),
            None => {
                let agent = key.split(':').nth(1);
                let row =
                    json!({ "key": key, "sessionId": new_id(), "agentId": agent, "model": "echo" });
                Session { row, messages: Vec::new() }
            }
        };
        session.row["updatedAt"] = now().into();
        self.all.push_mut(session)
    }

    fn list(&self, params: &Value) -> Value {
        let search = text(params, "search").to_lowercase();
        let wanted = |row: &&Value| {
            let equal = |field: &&str| params.get(field).is_none_or(|value| *value == row[field]);
            ["agentId", "label"].iter().all(equal)
                && ["key", "label"]
                    .iter()
                    .any(|field| text(row, field).to_lowercase().contains(&search))
        };
        let rows = self.all.iter().rev().map(|session| &session.row).filter(wanted).collect();
        let mut page = page("sessions", rows, params);
        let count = page["sessions"].as_array().map(Vec::len);
        let counts =
            json!({ "count": count, "totalCount": page["total"], "total": null, "offset": null });
        merge(&mut page, &counts);
        page
    }

    fn resolve(&self, params: &Value, key: &str) -> Reply {
        let found = match ["sessionId", "label"].into_iter().find(|by| params.get(by).is_some()) {
            Some(by) => self.all.iter().find(|session| session.row[by] == params[by]),
            None => self.get(key),
        };
        let found = found.ok_or_else(|| invalid("No session found"))?;
        Ok(json!({ "ok": true, "key": found.row["key"] }))
    }

    fn last_messages(&self, key: &str, params: &Value) -> &[Value] {
        let messages = self.get(key).map_or(&[][..], |session| &session.messages);
        let limit = params["limit"].as_u64().map_or(messages.len(), |limit| limit as usize);
        &messages[messages.len().saturating_sub(limit)..]
    }

    fn history(&self, key: &str, params: &Value) -> Value {
        let row = self.get(key).map(|session| &session.row);
        json!({ "sessionKey": key, "messages": self.last_messages(key, params), "sessionInfo": row })
    }

    fn preview(&self, params: &Value) -> Value {
        let preview = |asked: &Value| {
            let key = key_of(&json!({ "key": asked }));
            let item = |message: &Value| json!({ "role": message["role"], "text": message["content"][0]["text"] });
            let items: Vec<_> = self.last_messages(&key, params).iter().map(item).collect();
            let status = match self.get(&key) {
                None => "missing",
                Some(_) if items.is_empty() => "empty",
                Some(_) => "ok",
            };
            json!({ "key": asked, "status": status, "items": items })
        };
        let previews: Vec<_> =
            params["keys"].as_array().into_iter().flatten().map(preview).collect();
        json!({ "ts": now(), "previews": previews })
    }

    fn create(&mut self, params: &Value, events: &mut Events) -> Reply {
        let mut settings = params.clone();
        if settings["key"].is_null() {
            settings["key"] = format!("dashboard:{}", new_id()).into();
        }
        settings["message"] = Value::Null;
        let key = key_of(&settings);
        let mut created = self.patch(&key, &settings)?;
        created["sessionId"] = created["entry"]["sessionId"].clone();
        created["runStarted"] = params["message"].is_string().into();
        if let Some(message) = params["message"].as_str() {
            self.run_turn(&key, &new_id(), message, events);
        }
        Ok(created)
    }

    fn patch(&mut self, key: &str, params: &Value) -> Reply {
        if let Some(label) = params["label"].as_str()
            && self.all.iter().any(|other| other.row["label"] == label && other.row["key"] != key)
        {
            return Err(invalid(format!("label already in use: {label}")));
        }
        let row = &mut self.touch(key).row;
        merge(row, params);
        row["key"] = key.into();
        Ok(json!({ "ok": true, "key": key, "entry": row }))
    }

    fn send(
        &mut self,
        method: &str,
        mut key: String,
        params: &Value,
        events: &mut Events,
    ) -> Reply {
        if let Some(session) =
            self.all.iter().find(|session| session.row["sessionId"] == params["sessionId"])
        {
            key = text(&session.row, "key").into();
        }
        let run = params["idempotencyKey"].as_str().map_or_else(new_id, String::from);
        let message = text(params, "message");
        let status = match self.runs.get(&run) {
            Some(first) if first != message && method != "agent" => {
                return Err(invalid("This message ID was already used for different input."));
            }
            Some(_) => "ok",
            None => {
                self.run_turn(&key, &run, message, events);
                if method == "agent" { "accepted" } else { "started" }
            }
        };
        Ok(json!({ "runId": run, "status": status }))
    }

    fn run_turn(&mut self, key: &str, run: &str, message: &str, events: &mut Events) {
        let said = |role: &str, text: &str| json!({ "role": role, "content": [{ "type": "text", "text": text }], "timestamp": now() });
        let turn = [said("user", message), said("assistant", &answer_to(message))];
        if self.subscriptions.iter().any(|subscribed| subscribed == key) {
            let event = |message| {
                (
                    "session.message".into(),
                    json!({ "sessionKey": key, "messageId": new_id(), "message": message }),
                )
            };
            events.extend(turn.iter().map(event));
        }
        let last = json!({ "runId": run, "sessionKey": key, "state": "final", "message": turn[1] });
        events.push(("chat".into(), last));
        self.runs.insert(run.into(), message.into());
        let session = self.touch(key);
        session.messages.extend(turn);
        merge(&mut session.row, &json!({ "status": "done", "lastRunId": run }));
    }

    fn outcome(&self, run: &str) -> Value {
        let Some(message) = self.runs.get(run) else {
            return json!({ "runId": run, "status": "timeout" });
        };
        let reply = json!({ "disposition": "visible", "text": answer_to(message) });
        json!({ "runId": run, "status": "ok", "endedAt": now(), "terminalReply": reply })
    }
}

fn answer_to(message: &str) -> String {
    format!("You said: {message}")
}

/// The full key of the session that a request names: `main` is short for `agent:main:main`.
fn key_of(params: &Value) -> String {
    let key = params["key"].as_str().or(params["sessionKey"].as_str()).unwrap_or("main");
    if key.starts_with("agent:") {
        return key.into();
    }
    format!("agent:{}:{key}", params["agentId"].as_str().unwrap_or("main"))
}
