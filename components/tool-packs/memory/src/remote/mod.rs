//! Memories on a PowerContext server.

mod client;
mod wire;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_sdk::{Failure, Result, context, random};
use creel_search::Mode;
use serde_json::{Value, json};

use self::client::Client;
use self::client::Repeat::{Harmful, Harmless};
use crate::backend::{Backend, History, Match, Page};
use crate::citation::{Citation, missing};
use crate::entry::{Entry, Note};
use crate::relevance::Prompt;
use crate::scope::{Scope, digest, encode};

/// Starts every capture that the server gets.
pub const SPEAKER: &str = "User: ";

/// The longest title and key that the server takes.
const MAX_TITLE_LEN: usize = 256;
/// The server extracts from a window of captures at a time. The next flush takes what is left.
const MAX_FLUSHES: usize = 20;

/// The server scores by rank alone. What it finds by meaning gets at least this.
const SCORE_BY_MEANING: f32 = 0.5;
/// The server's wrapping is longer than ours, and it leaves out what does not fit whole.
const MAX_PREPARED_SIZE: usize = 32_768;

pub struct Remote {
    client: Client,
    /// The ids that the operator gave, by the scopes' names.
    given_ids: BTreeMap<String, String>,
    /// Those that the server gave.
    known_ids: RefCell<BTreeMap<String, String>>,
}

impl Remote {
    pub fn new(endpoint: &str, timeout_ms: u32, given_ids: BTreeMap<String, String>) -> Self {
        let (endpoint, timeout) =
            (endpoint.trim_end_matches('/'), Duration::from_millis(timeout_ms.into()));
        Self {
            client: Client { endpoint: endpoint.into(), timeout },
            given_ids,
            known_ids: RefCell::default(),
        }
    }

    /// Runs `work` with the server's id for the scope. After a failure the id is asked for anew,
    /// as the server may have started afresh.
    fn within<T>(&self, scope: &Scope, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let name = scope.name();
        let known = self.given_ids.get(name).cloned().or(self.known_ids.borrow_mut().remove(name));
        let create = || {
            let title = if name.len() > MAX_TITLE_LEN { digest(name) } else { name.into() };
            let body = json!({ "title": title, "summary": name, "idempotency_key": title });
            self.client.post::<wire::CreatedScope>("scopes", &body, Harmless).map(|it| it.scope_id)
        };
        let id = known.map_or_else(create, Ok)?;
        work(&id).inspect(|_| drop(self.known_ids.borrow_mut().insert(name.into(), id)))
    }

    fn all_entries(&self, scope: &Scope) -> Result<Vec<Entry>> {
        let (mut entries, mut cursor) = self.export(scope, None)?;
        while cursor.is_some() {
            let page;
            (page, cursor) = self.export(scope, cursor.as_deref())?;
            entries.extend(page);
        }
        Ok(entries)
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

    fn history(&self) -> Result<&dyn History, &'static str> {
        Err("PowerContext cannot search conversations. Use the corpus `memory`.")
    }

    fn scopes(&self) -> Result<Vec<Scope>> {
        let (mut names, mut path) =
            (Vec::from_iter(self.given_ids.keys().cloned()), "scopes?limit=100".to_owned());
        loop {
            let page: wire::Page<wire::ListedScope> = self.client.get(&path)?;
            names.extend(page.items.into_iter().map(|it| it.summary));
            let Some(cursor) = page.next_cursor else { break };
            path = format!("scopes?limit=100&cursor={}", encode(&cursor));
        }
        Ok(names.iter().filter_map(|name| Scope::named(name, None)).collect())
    }

    fn restate(&self, _: &Scope, _: &Note) -> Result<()> {
        Ok(())
    }

    fn latest(&self, scope: &Scope, limit: usize) -> Result<Vec<Entry>> {
        Ok(self.export(scope, None)?.0.into_iter().take(limit).collect())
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
            self.client.send(
                &request.json(&json!({ "content": { "kind": note.kind, "text": note.text } })),
                Harmful,
            )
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

    fn recall(&self, scope: &Scope, prompt: &Prompt, bytes: usize) -> Result<Vec<Match>> {
        let prepared: wire::Prepared = self.within(scope, |id| {
            let room = MAX_PREPARED_SIZE.min(2 * bytes);
            let body = json!({ "scope_id": id, "query": prompt.text, "max_bytes": room });
            self.client.post("context/prepare", &body, Harmless)
        })?;
        prepared.items().ok_or_else(|| self.client.unavailable("sent no valid prepared context"))
    }

    fn capture(&self, scope: &Scope, message: Note) -> Result<()> {
        let (caller, source) = (context::current_caller(), [SPEAKER, &message.text].concat());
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
            for _ in 0..MAX_FLUSHES {
                let done: Value =
                    self.client.post("memory/flush", &json!({ "scope_id": id }), Harmless)?;
                if done["remaining_work"] != true {
                    break;
                }
            }
            Ok(())
        })
    }

    fn export(&self, scope: &Scope, cursor: Option<&str>) -> Result<Page> {
        self.within(scope, |id| {
            let body =
                json!({ "scope_id": id, "states": ["active"], "limit": 100, "cursor": cursor });
            let page: wire::Page<wire::Record> =
                self.client.post("atomic-memory/list", &body, Harmless)?;
            Ok((page.items.into_iter().map(Entry::from).collect(), page.next_cursor))
        })
    }

    fn import(&self, all: &[(Scope, Vec<Entry>)]) -> Result<usize> {
        let mut imported = 0;
        for (scope, entries) in all {
            let present = self.all_entries(scope)?;
            let mut texts: BTreeSet<_> = present.iter().map(|entry| &entry.note.text).collect();
            for Entry { note, .. } in entries.iter().filter(|entry| texts.insert(&entry.note.text))
            {
                self.store(scope, note, None).map_err(|failure| {
                    let message = format!(
                        "{} {imported} were imported; repeat it for the rest.",
                        failure.message
                    );
                    Failure { message, ..failure }
                })?;
                imported += 1;
            }
        }
        Ok(imported)
    }

    fn erase(&self, scope: &Scope) -> Result<usize> {
        let entries = self.all_entries(scope)?;
        entries.iter().try_for_each(|entry| self.retire(scope, &entry.citation))?;
        Ok(entries.len())
    }
}
