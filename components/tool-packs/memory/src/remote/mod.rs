//! Memories on a PowerContext server.

mod client;
mod wire;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use creel_sdk::{Failure, Result, context, random};
use creel_search::Mode;
use serde_json::{Value, json};

use self::client::Client;
use self::client::Repeat::{Harmful, Harmless};
use crate::backend::{Backend, Match};
use crate::entry::{Citation, Entry, Note, missing};
use crate::recall::Recalled;
use crate::scope::{Scope, digest};

/// The server scores by rank alone. What it finds by meaning gets at least this.
const SCORE_BY_MEANING: f32 = 0.5;
/// The server's wrapping is longer than ours, and it leaves out what does not fit whole.
const MAX_PREPARED_SIZE: usize = 32_768;

pub struct Remote {
    client: Client,
    /// The last scope's name, and the id that the server gave it.
    known_scope: RefCell<(String, String)>,
}

impl Remote {
    pub fn new(endpoint: &str, timeout_ms: u32) -> Self {
        let (endpoint, timeout) =
            (endpoint.trim_end_matches('/'), Duration::from_millis(timeout_ms.into()));
        Self {
            client: Client { endpoint: endpoint.into(), timeout },
            known_scope: RefCell::default(),
        }
    }

    /// Runs `work` with the server's id for the scope. After a failure the id is asked for anew,
    /// as the server may have started afresh.
    fn within<T>(&self, scope: &Scope, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let (name, (known, mut id)) = (scope.name(), self.known_scope.take());
        if known != name {
            let body = json!({ "title": name, "summary": name, "idempotency_key": name });
            id = self.client.post::<wire::CreatedScope>("scopes", &body, Harmless)?.scope_id;
        }
        work(&id).inspect(|_| *self.known_scope.borrow_mut() = (name.into(), id))
    }

    /// The server would read and revise a retired entry, so its state is asked for first.
    fn state_version(&self, scope_id: &str, citation: &Citation) -> Result<u64> {
        let state: wire::State = self.client.get(&format!("{}/state", path(scope_id, citation)))?;
        if state.state != "active" {
            return Err(missing());
        }
        citation.check_current(state.artifact.revision).map(|()| state.state_version)
    }
}

fn path(scope_id: &str, citation: &Citation) -> String {
    format!("scopes/{scope_id}/artifacts/{}/{}", wire::FAMILY, citation.id)
}

impl Backend for Remote {
    fn name(&self) -> String {
        self.client.name()
    }

    fn store(&self, scope: &Scope, note: &Note, reason: Option<&str>) -> Result<Citation> {
        self.within(scope, |id| {
            let body =
                json!({ "scope_id": id, "kind": note.kind, "text": note.text, "reason": reason });
            let mut stored: wire::Stored = self.client.post("memory/remember", &body, Harmful)?;
            Ok(stored
                .records
                .pop()
                .ok_or_else(|| self.client.unavailable("stored nothing"))?
                .artifact)
        })
    }

    fn search(&self, scope: &Scope, query: &str, limit: usize) -> Result<(Vec<Match>, Mode)> {
        let wire::Hits { hits } = self.within(scope, |id| {
            let body = json!({ "scope_id": id, "query": query, "limit": limit });
            self.client.post("memory/search", &body, Harmless)
        })?;
        let texts: Vec<_> = hits.iter().map(|hit| hit.memory.text.as_str()).collect();
        let scored = creel_search::rank_texts(query, &texts);
        let (mut matches, mut mode) = (Vec::new(), Mode::Keyword);
        for (place, hit) in (0..).zip(hits) {
            let mut score =
                scored.iter().find(|it| it.document == place).map_or(0.0, |it| it.score);
            if hit.matched_by.iter().any(|way| way == "vector") {
                (score, mode) = (score.max(SCORE_BY_MEANING), Mode::Hybrid);
            }
            matches.extend((score > 0.0).then(|| Match::new(hit.memory.into(), score)));
        }
        matches.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok((matches, mode))
    }

    fn get(&self, scope: &Scope, citation: &Citation) -> Result<Note> {
        self.within(scope, |id| {
            self.state_version(id, citation)?;
            let revision = format!("{}/revisions/{}", path(id, citation), citation.revision);
            Ok(self.client.get::<wire::Revision>(&revision)?.content)
        })
    }

    fn revise(&self, scope: &Scope, citation: &Citation, note: &Note) -> Result<Citation> {
        self.within(scope, |id| {
            self.state_version(id, citation)?;
            let request = self.client.request("PUT", &path(id, citation));
            let request =
                request.header("if-match", &format!("\"revision:{}\"", citation.revision));
            self.client.send(&request.json(&json!({ "content": note })), Harmful)
        })
    }

    fn retire(&self, scope: &Scope, citation: &Citation) -> Result<()> {
        self.within(scope, |id| {
            let artifact =
                json!({ "family": wire::FAMILY, "artifact_id": citation.id, "revision": citation.revision });
            let target = json!({ "artifact": artifact, "state_version": self.state_version(id, citation)? });
            let body = json!({ "scope_id": id, "target": target, "state": "forgotten" });
            self.client.post::<Value>("atomic-memory/lifecycle", &body, Harmful).map(drop)
        })
    }

    fn recall(&self, scope: &Scope, prompt: &str, bytes: usize) -> Result<Vec<Recalled>> {
        let prepared: wire::Prepared = self.within(scope, |id| {
            let room = MAX_PREPARED_SIZE.min(2 * bytes);
            let body = json!({ "scope_id": id, "query": prompt, "max_bytes": room });
            self.client.post("context/prepare", &body, Harmless)
        })?;
        prepared.items().ok_or_else(|| self.client.unavailable("sent no valid prepared context"))
    }

    fn capture(&self, scope: &Scope, source: &str) -> Result<()> {
        let caller = context::current_caller();
        let mut metadata = json!({ "origin": "creel", "privacy_class": "private" });
        metadata["agent_id"] = caller.agent.unwrap_or(caller.profile).into();
        if let Some(conversation) = caller.conversation {
            metadata["session_id_hash"] = digest(&conversation).into();
        }
        self.within(scope, |id| {
            let body =
                json!({ "scope_id": id, "source_id": random::id(), "content": source, "metadata": metadata });
            self.client.post::<Value>("sources/content", &body, Harmless).map(drop)
        })
    }

    fn flush(&self, scope: &Scope) -> Result<()> {
        if self.client.get::<Value>("capabilities")?["memory_extraction"] != true {
            return Ok(());
        }
        self.within(scope, |id| {
            self.client
                .post::<Value>("memory/flush", &json!({ "scope_id": id }), Harmless)
                .map(drop)
        })
    }

    fn export(&self, scope: &Scope) -> Result<Vec<Entry>> {
        self.within(scope, |id| {
            let (mut entries, mut cursor) = (Vec::new(), None);
            loop {
                let body =
                    json!({ "scope_id": id, "states": ["active"], "limit": 100, "cursor": cursor });
                let page: wire::Page = self.client.post("atomic-memory/list", &body, Harmless)?;
                entries.extend(page.items.into_iter().map(Entry::from));
                cursor = page.next_cursor;
                if cursor.is_none() {
                    return Ok(entries);
                }
            }
        })
    }

    fn import(&self, scope: &Scope, notes: &[Note]) -> Result<usize> {
        let present = self.export(scope)?;
        let mut texts: BTreeSet<_> = present.iter().map(|entry| &entry.note.text).collect();
        let mut imported = 0;
        for note in notes.iter().filter(|note| texts.insert(&note.text)) {
            self.store(scope, note, None).map_err(|failure| {
                let message = format!(
                    "{} {imported} were imported; repeat it for the rest.",
                    failure.message
                );
                Failure { message, ..failure }
            })?;
            imported += 1;
        }
        Ok(imported)
    }

    fn erase(&self, scope: &Scope) -> Result<usize> {
        let entries = self.export(scope)?;
        entries.iter().try_for_each(|entry| self.retire(scope, &entry.citation))?;
        Ok(entries.len())
    }
}
