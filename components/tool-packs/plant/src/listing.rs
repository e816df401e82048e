//! A tool's list, with whatever the model should know beside it.

use creel_sdk::{IntoOutput, Output, Result};
use serde::Serialize;
use serde_json::{Map, Value, json};

#[derive(Default)]
pub struct Listing {
    members: Map<String, Value>,
    notes: Vec<String>,
}

impl Listing {
    pub fn note(&mut self, sentence: impl Into<String>) {
        self.notes.push(sentence.into());
    }

    /// Lowers an argument to its limit, and says so.
    pub fn bound(&mut self, argument: &str, asked: u64, most: u16) -> usize {
        if asked > most.into() {
            self.note(format!(
                "`{argument}` was lowered from {asked} to {most}, the most allowed."
            ));
        }
        asked.min(most.into()) as usize
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.members.insert(name.into(), json!(value));
        self
    }
}

impl IntoOutput for Listing {
    /// The note comes first, where a client that cuts long results leaves it.
    fn into_output(self) -> Result<Output> {
        let note = (!self.notes.is_empty()).then(|| ("note".into(), self.notes.join(" ").into()));
        Value::Object(note.into_iter().chain(self.members).collect()).into_output()
    }
}
