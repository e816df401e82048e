//! The role of suggesting values for the component's own prompts and resource templates.

use std::collections::BTreeMap;

pub use crate::bindings::completion::exports::creel::plugin::completion::Target;
use crate::{Component, Result};

/// The role of suggesting values. Name it `completion` in [`export!`](crate::export).
pub trait Completion: Component {
    /// Values for what is being typed, best first. The client gets the first 100.
    fn complete(&mut self, typing: &Typing) -> Result<Vec<String>>;
}

/// An argument that the user is filling in.
#[derive(Clone, Debug)]
pub struct Typing {
    /// The prompt or the resource template.
    pub target: Target,
    /// The argument's name.
    pub argument: String,
    /// What has been typed so far.
    pub typed: String,
    /// The arguments that have been settled.
    pub others: BTreeMap<String, String>,
}

impl Typing {
    /// The candidates that start with what has been typed.
    pub fn matching(&self, candidates: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
        candidates.into_iter().map(Into::into).filter(|it| it.starts_with(&self.typed)).collect()
    }
}
