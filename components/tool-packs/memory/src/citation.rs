//! How an entry or a message is cited.

use std::fmt;

use creel_sdk::{Code, Failure, Result};
use serde::{Deserialize, Serialize, Serializer};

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
