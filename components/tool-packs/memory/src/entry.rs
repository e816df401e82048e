//! What is remembered: an entry, or a message of the history.

use creel_sdk::{Failure, Result, random};
use serde::{Deserialize, Serialize};

use crate::citation::Citation;
use crate::moment::Moment;

/// The most that an entry or a query holds.
pub const MAX_TEXT_BYTES: usize = 8192;
pub const MESSAGE_KIND: &str = "message";
const MAX_KIND_CHARS: usize = 128;
const USUAL_KIND: &str = "fact";
/// An entry's id is all hex digits.
const MESSAGE_MARK: char = 'm';

/// How an entry came to be.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A person asked to have it remembered.
    Asked,
    /// It was stored through a tool.
    Model,
}

/// What an entry or a message says. PowerContext and earlier releases keep only kind and text.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Note {
    pub kind: String,
    pub text: String,
    /// When it was last stated.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub time: Option<Moment>,
    /// Every message has one, and no entry.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

impl Note {
    pub fn new(text: &str, kind: Option<&str>) -> Result<Self> {
        let text = text.trim();
        let kind = kind.map(str::trim).filter(|kind| !kind.is_empty()).unwrap_or(USUAL_KIND);
        check_text(text, MAX_TEXT_BYTES)?;
        if kind.chars().count() > MAX_KIND_CHARS {
            return Err(Failure::invalid(format!("`kind` may have {MAX_KIND_CHARS} characters.")));
        }
        Ok(Self { kind: kind.into(), text: text.into(), ..Self::default() })
    }

    pub fn message(
        text: String,
        time: Moment,
        conversation: String,
        author: Option<String>,
    ) -> Self {
        let (time, conversation) = (Some(time), Some(conversation));
        Self { kind: MESSAGE_KIND.into(), text, time, conversation, author, origin: None }
    }

    /// The same note, as stated at this moment.
    pub fn stated_by(self, author: &str, origin: Origin) -> Self {
        Self {
            time: Some(Moment::now()),
            author: Some(author.into()),
            origin: Some(origin),
            ..self
        }
    }

    pub fn is_message(&self) -> bool {
        self.conversation.is_some()
    }

    /// Orders notes by time, with the undated ones earliest.
    pub fn millis(&self) -> Option<i64> {
        self.time.as_ref().map(Moment::millis)
    }
}

pub fn check_text(text: &str, max_bytes: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Failure::invalid("`text` is blank."));
    }
    if text.len() > max_bytes {
        return Err(Failure::invalid(format!(
            "`text` has {} bytes of UTF-8, and may have {max_bytes}. Split it.",
            text.len()
        )));
    }
    Ok(())
}

/// A note under its citation.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub citation: Citation,
    #[serde(flatten)]
    pub note: Note,
}

impl Entry {
    pub fn new(note: Note) -> Self {
        Self::numbered(&random::id(), note)
    }

    /// `digits` are at least 16 hex digits, which no other note has.
    pub fn numbered(digits: &str, note: Note) -> Self {
        let id =
            note.is_message().then_some(MESSAGE_MARK).into_iter().chain(digits.chars().take(16));
        Self { citation: Citation { id: id.collect(), revision: 1 }, note }
    }
}

pub fn cites_message(citation: &Citation) -> bool {
    citation.id.starts_with(MESSAGE_MARK)
}

/// As much of the text's start as fits in `bytes`.
pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
