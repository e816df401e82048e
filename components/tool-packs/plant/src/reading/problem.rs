//! Why a row or a message cannot be read, and the mapping that would mend it.

use std::fmt;

use crate::text;

/// Where mappings are written.
pub const TABLE: &str = "components.plant.config";

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The column or the member, counted from 0.
    pub place: Option<usize>,
    /// What is at fault, in quotation marks.
    pub value: Option<String>,
    /// It follows the value.
    pub cause: String,
    /// A table of the mapping, and a line for it.
    pub remedy: Option<(&'static str, String)>,
}

impl Problem {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { place: None, value: None, cause: cause.into(), remedy: None }
    }

    pub fn about(value: &str, cause: impl Into<String>) -> Self {
        Self { value: Some(text::quote(value)), ..Self::new(cause) }
    }

    pub fn at(self, place: impl Into<Option<usize>>) -> Self {
        Self { place: place.into(), ..self }
    }

    /// `meaning` is TOML, with `?` for what only the operator knows.
    pub fn mend(self, table: &'static str, word: &str, meaning: &str) -> Self {
        let line = || format!("{} = {meaning}", serde_json::Value::from(word));
        Self { remedy: text::is_label(word, 200).then(|| (table, line())), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.value {
            Some(value) => write!(out, "{value} {}", self.cause),
            None => out.write_str(&self.cause),
        }
    }
}
