//! Where memories are kept.

use creel_sdk::Result;
use creel_search::Mode;
use serde::Serialize;

use crate::citation::Citation;
use crate::entry::{Entry, Note};
use crate::relevance::Prompt;
use crate::scope::Scope;

#[derive(Serialize)]
pub struct Match {
    #[serde(flatten)]
    pub entry: Entry,
    /// Relevance from 0 to 1, to three places.
    pub score: f64,
    /// The text is only a part of what is stored.
    #[serde(skip)]
    pub is_excerpt: bool,
}

impl Match {
    pub fn new(entry: Entry, score: f32) -> Self {
        Self { entry, score: (f64::from(score) * 1000.0).round() / 1000.0, is_excerpt: false }
    }
}

/// Some of what a scope holds, and where the rest begins.
pub type Page = (Vec<Entry>, Option<String>);

/// A citation that is not current is `CONFLICT`, and one of no active entry is `PARAM_INVALID`.
pub trait Backend {
    /// What `creel doctor` calls it.
    fn name(&self) -> String;

    /// The messages that it keeps, or why it keeps none.
    fn history(&self) -> Result<&dyn History, &'static str>;

    /// Every caller's scope that has been written to.
    fn scopes(&self) -> Result<Vec<Scope>>;

    fn store(&self, scope: &Scope, note: &Note, reason: Option<&str>) -> Result<Citation>;

    /// Notes that an entry was stated again, where entries have times.
    fn restate(&self, scope: &Scope, note: &Note) -> Result<()>;

    /// The best entries first.
    fn search(&self, scope: &Scope, query: &str, limit: usize) -> Result<(Vec<Match>, Mode)>;

    /// Some entries: the latest first, where they have an order.
    fn latest(&self, scope: &Scope, limit: usize) -> Result<Vec<Entry>>;

    fn get(&self, scope: &Scope, citation: &Citation) -> Result<Note>;

    fn revise(&self, scope: &Scope, citation: &Citation, note: &Note) -> Result<Citation>;

    /// An entry takes with it the messages that said it.
    fn retire(&self, scope: &Scope, citation: &Citation) -> Result<()>;

    /// The entries and messages that bear on a prompt. `bytes` is the room that there is for them.
    fn recall(&self, scope: &Scope, prompt: &Prompt, bytes: usize) -> Result<Vec<Match>>;

    fn capture(&self, scope: &Scope, message: Note) -> Result<()>;

    fn flush(&self, scope: &Scope) -> Result<()>;

    /// The entries, then the messages.
    fn export(&self, scope: &Scope, cursor: Option<&str>) -> Result<Page>;

    /// Stores what is not there yet, and counts it.
    fn import(&self, all: &[(Scope, Vec<Entry>)]) -> Result<usize>;

    /// Removes every entry and message, and counts them.
    fn erase(&self, scope: &Scope) -> Result<usize>;
}

/// What people have said.
pub trait History {
    /// The best messages first.
    fn search_messages(
        &self,
        scope: &Scope,
        query: &str,
        asker: &str,
        limit: usize,
    ) -> Result<Vec<Match>>;

    /// A conversation's last few messages, the latest first.
    fn last_said(&self, scope: &Scope, conversation: &str) -> Result<Vec<Entry>>;

    /// Removes the messages that hold these words, and counts them.
    fn forget_messages(&self, scope: &Scope, words: &str) -> Result<usize>;
}
