//! The parts of PowerContext's replies that are used.

use serde::Deserialize;
use serde_json::Value;

use crate::backend::Match;
use crate::citation::Citation;
use crate::entry::{Entry, Note};

const PREPARED_SCHEMA: &str = "powercontext.prepared-context.v1";
const PREPARED_START: &str = "BEGIN_POWERCONTEXT_PREPARED_CONTEXT_V1";
pub const FAMILY: &str = "atomic-memory";

#[derive(Deserialize)]
pub struct Record {
    pub artifact: Citation,
    kind: String,
    pub text: String,
}

impl From<Record> for Entry {
    fn from(Record { artifact, kind, text }: Record) -> Self {
        Self { citation: artifact, note: Note { kind, text, ..Note::default() } }
    }
}

#[derive(Deserialize)]
pub struct CreatedScope {
    pub scope_id: String,
}

#[derive(Deserialize)]
pub struct Stored {
    pub records: Vec<Record>,
}

#[derive(Deserialize)]
pub struct Hits {
    pub hits: Vec<Hit>,
}

#[derive(Deserialize)]
pub struct Hit {
    pub memory: Record,
    pub matched_by: Vec<String>,
}

#[derive(Deserialize)]
pub struct ListedScope {
    pub summary: String,
}

#[derive(Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
pub struct State {
    pub artifact: Citation,
    pub state: String,
    pub state_version: u64,
}

#[derive(Deserialize)]
pub struct Revision {
    pub content: Note,
}

#[derive(Deserialize)]
pub struct Prepared {
    schema: String,
    status: String,
    content: Option<String>,
}

impl Prepared {
    /// The memories in it, or `None` if it is not a prepared context.
    pub fn items(&self) -> Option<Vec<Match>> {
        match (&*self.schema, &*self.status) {
            (PREPARED_SCHEMA, "empty") => return Some(Vec::new()),
            (PREPARED_SCHEMA, "ready") => {}
            _ => return None,
        }
        let line = self.content.as_ref()?.lines().skip_while(|&it| it != PREPARED_START).nth(1)?;
        let context: Value = serde_json::from_str(line).ok()?;
        let read = |item: &Value| {
            // One from a scope that this one refers to is cited with that scope's id.
            let citation = &item["citation"];
            let cited = citation.get("artifact_ref").unwrap_or(&citation["artifact"]["artifact"]);
            let citation =
                Citation::deserialize(cited).ok().filter(|_| cited["family"] == FAMILY)?;
            let note = Note { text: item["content"].as_str()?.into(), ..Note::default() };
            Some(Match {
                is_excerpt: item["truncated"] == true,
                ..Match::new(Entry { citation, note }, 1.0)
            })
        };
        Some(context["items"].as_array()?.iter().filter_map(read).collect())
    }
}
