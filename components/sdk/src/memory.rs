//! The role of a memory that follows an agent's turns.

use crate::{Component, Result};

/// A memory. The host calls it in private conversations only, and a failure never stops a turn.
pub trait MemoryHooks: Component {
    /// What to put before the user's prompt, if anything. It runs as a read.
    fn recall(&mut self, prompt: &str) -> Result<Option<String>>;

    /// Takes note of the user's last message, which is already redacted.
    fn capture(&mut self, message: &str) -> Result<()>;

    /// Settles what was captured, before a compaction or at the end of a conversation.
    fn flush(&mut self) -> Result<()>;

    /// For `creel doctor`: stores, searches for and recalls something, leaves nothing of it
    /// behind, and says in a line what it tried.
    fn self_test(&mut self) -> Result<String>;
}
