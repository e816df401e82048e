//! Questions for the client's user. Until a question is answered, the host stops the call at it
//! and later runs the call again from the top. So ask before you change anything.
//!
//! ```no_run
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Bay {
//!     /// Where to set the pot.
//!     name: String,
//! }
//!
//! let bay: Option<Bay> = creel_sdk::elicitation::ask("bay", "Which bay?")?;
//! # Ok::<(), creel_sdk::Failure>(())
//! ```

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use crate::bindings::creel::plugin::elicitation::{Answer, Question, ask as ask_all};
use crate::{NoArguments, Result, parse_arguments, schema_of};

impl Question {
    /// A form with the fields of `T`, which are strings, numbers, booleans or enumerations.
    pub fn new<T: JsonSchema>(key: &str, message: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into(), schema: schema_of::<T>().to_string() }
    }
}

impl Answer {
    /// What the user filled in, or `None` if they declined or cancelled.
    pub fn read<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        match self {
            Self::Accepted(json) => parse_arguments(json).map(Some),
            Self::Declined | Self::Cancelled => Ok(None),
        }
    }
}

/// Has the user fill in a `T`. `None` means that they declined or cancelled.
pub fn ask<T: DeserializeOwned + JsonSchema>(
    key: &str,
    message: impl Into<String>,
) -> Result<Option<T>> {
    ask_all(&[Question::new::<T>(key, message)])?.first().map_or(Ok(None), Answer::read)
}

/// Whether the user agrees.
pub fn confirm(key: &str, message: impl Into<String>) -> Result<bool> {
    Ok(ask::<NoArguments>(key, message)?.is_some())
}
