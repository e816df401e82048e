//! What is remembered, and how it is cited.

use std::fmt;

use creel_sdk::{Code, Failure, Result};
use serde::{Deserialize, Serialize, Serializer};

/// The most that an entry or a query holds.
pub const MAX_TEXT_BYTES: usize = 8192;
const MAX_KIND_CHARS: usize = 128;
const USUAL_KIND: &str = "fact";
const CITATION_PREFIX: &str = "powercontext:";

/// One revision of one entry. It names no scope.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Citation {
    #[serde(rename = "artifact_id")]
    pub id: String,
    pub revision: u32,
}

impl Citation {
    pub fn parse(text: &str) -> Result<Self> {
        let is_id = |id: &str| {
            !id.is_empty() && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
        };
        let read = || {
            let (id, revision) = text.trim().strip_prefix(CITATION_PREFIX)?.split_once('/')?;
            is_id(id).then_some(Self { id: id.into(), revision: revision.parse().ok()? })
        };
        read().ok_or_else(|| {
            Failure::invalid("That is not a citation. Pass one exactly as search or store gave it.")
        })
    }

    /// Fails unless it cites the entry's current revision.
    pub fn check_current(&self, revision: u32) -> Result<()> {
        if self.revision == revision { Ok(()) } else { Err(stale()) }
    }
}

impl fmt::Display for Citation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{CITATION_PREFIX}{}/{}", self.id, self.revision)
    }
}

impl Serialize for Citation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

pub fn stale() -> Failure {
    let message =
        "The entry has changed since that citation. Search again, and use the current one.";
    Failure::new(Code::Conflict, message)
}

/// The same for an entry that was retired, never existed or is in another scope.
pub fn missing() -> Failure {
    Failure::invalid("No active memory has that citation. It may be retired; search again.")
}

/// What an entry says.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub struct Note {
    pub kind: String,
    pub text: String,
}

impl Note {
    pub fn new(text: &str, kind: Option<&str>) -> Result<Self> {
        let text = text.trim();
        let kind = kind.map(str::trim).filter(|kind| !kind.is_empty()).unwrap_or(USUAL_KIND);
        if text.is_empty() {
            return Err(Failure::invalid("`text` is blank."));
        }
        if text.len() > MAX_TEXT_BYTES {
            return Err(Failure::invalid(format!(
                "`text` has {} bytes of UTF-8, and may have {MAX_TEXT_BYTES}. Split it.",
                text.len()
            )));
        }
        if kind.chars().count() > MAX_KIND_CHARS {
            return Err(Failure::invalid(format!("`kind` may have {MAX_KIND_CHARS} characters.")));
        }
        Ok(Self { kind: kind.into(), text: text.into() })
    }
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub citation: Citation,
    #[serde(flatten)]
    pub note: Note,
}

/// As much of the text's start as fits in `bytes`.
pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
