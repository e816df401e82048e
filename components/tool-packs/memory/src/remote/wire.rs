//! The parts of PowerContext's replies that are used.

use serde::Deserialize;
use serde_json::Value;

use crate::entry::{Citation, Entry, Note};
use crate::recall::Recalled;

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
        Self { citation: artifact, note: Note { kind, text } }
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
pub struct Page {
    pub items: Vec<Record>,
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
    pub fn items(&self) -> Option<Vec<Recalled>> {
        match (&*self.schema, &*self.status) {
            (PREPARED_SCHEMA, "empty") => return Some(Vec::new()),
            (PREPARED_SCHEMA, "ready") => {}
            _ => return None,
        }
        let line = self.content.as_ref()?.lines().skip_while(|&it| it != PREPARED_START).nth(1)?;
        let context: Value = serde_json::from_str(line).ok()?;
        let read = |item: &Value| {
            let cited =
                Some(&item["citation"]["artifact_ref"]).filter(|it| it["family"] == FAMILY)?;
            Some(Recalled {
                citation: Citation::deserialize(cited).ok()?,
                text: item["content"].as_str()?.into(),
                truncated: item["truncated"] == true,
            })
        };
        Some(context["items"].as_array()?.iter().filter_map(read).collect())
    }
}
