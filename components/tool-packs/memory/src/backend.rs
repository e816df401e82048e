//! Where memories are kept.

use creel_sdk::Result;
use creel_search::Mode;
use serde::Serialize;

use crate::entry::{Citation, Entry, Note};
use crate::recall::Recalled;
use crate::scope::Scope;

#[derive(Serialize)]
pub struct Match {
    #[serde(flatten)]
    pub entry: Entry,
    /// Relevance from 0 to 1, to three places.
    pub score: f64,
}

impl Match {
    pub fn new(entry: Entry, score: f32) -> Self {
        Self { entry, score: (f64::from(score) * 1000.0).round() / 1000.0 }
    }
}

/// A citation that is not current is `CONFLICT`, and one of no active entry is `PARAM_INVALID`.
pub trait Backend {
    /// What `creel doctor` calls it.
    fn name(&self) -> String;

    fn store(&self, scope: &Scope, note: &Note, reason: Option<&str>) -> Result<Citation>;

    /// The best matches first.
    fn search(&self, scope: &Scope, query: &str, limit: usize) -> Result<(Vec<Match>, Mode)>;

    fn get(&self, scope: &Scope, citation: &Citation) -> Result<Note>;

    fn revise(&self, scope: &Scope, citation: &Citation, note: &Note) -> Result<Citation>;

    fn retire(&self, scope: &Scope, citation: &Citation) -> Result<()>;

    /// What bears on a prompt, the best first. `bytes` is the room that there is for it.
    fn recall(&self, scope: &Scope, prompt: &str, bytes: usize) -> Result<Vec<Recalled>>;

    /// Keeps `User: <message>` for the next flush.
    fn capture(&self, scope: &Scope, source: &str) -> Result<()>;

    fn flush(&self, scope: &Scope) -> Result<()>;

    /// Every active entry.
    fn export(&self, scope: &Scope) -> Result<Vec<Entry>>;

    /// Stores the notes whose text is not there yet, and counts them.
    fn import(&self, scope: &Scope, notes: &[Note]) -> Result<usize>;

    /// Removes every entry, and counts them.
    fn erase(&self, scope: &Scope) -> Result<usize>;
}
