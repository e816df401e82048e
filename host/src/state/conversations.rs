//! What policies keep about each conversation: values under the digests of their keys.

use std::time::Duration;

use sha2::{Digest as _, Sha256};

use super::{State, StoreError};
use crate::contract::Caller;
use crate::identity::Thread;

/// A conversation is whole for this long from its start, and no entry lasts longer.
const LIFETIME: Duration = Duration::from_secs(90 * 24 * 3600);

/// A conversation with more entries is full. They are counted once twice as many may be there.
const MAX_ENTRIES: usize = 100_000;

/// The host's own entries. A policy's keys hold a slash.
const CONDITION: &str = "condition";
const SIZE: &str = "size";

const WHOLE: &str = "whole";
const LOST: &str = "lost";
const FULL: &str = "full";

pub(super) type Digest = [u8; 16];

fn digest(parts: &[&[u8]]) -> Digest {
    let hasher = parts.iter().fold(Sha256::new(), |hasher, part| {
        hasher.chain_update((part.len() as u64).to_le_bytes()).chain_update(part)
    });
    hasher.finalize()[..16].try_into().expect("a digest is longer")
}

pub struct Conversation<'a> {
    state: &'a State,
    id: Digest,
    /// It had turns before this one, so that having no record of it means that one was lost.
    has_past: bool,
}

impl State {
    pub fn thread(&self, thread: &Thread) -> Conversation<'_> {
        Conversation {
            state: self,
            id: digest(&[thread.name.as_bytes()]),
            has_past: !thread.is_new,
        }
    }

    /// Without hooks, all that a profile does for one agent and task is one conversation.
    pub fn conversation(&self, thread: Option<&Thread>, caller: &Caller) -> Conversation<'_> {
        let Some(thread) = thread else {
            let [agent, task] = [&caller.agent, &caller.task].map(|it| it.as_deref().unwrap_or(""));
            let id = digest(&[&caller.profile, agent, task].map(str::as_bytes));
            return Conversation { state: self, id, has_past: false };
        };
        self.thread(thread)
    }

    /// The thread of each call that a hook has announced, for the server that is about to get it.
    pub fn announced_calls(&self) -> Conversation<'_> {
        Conversation { state: self, id: digest(&[]), has_past: false }
    }
}

impl Conversation<'_> {
    /// Starts its record, if it has none.
    pub async fn begin(&self) -> Result<(), StoreError> {
        if self.get_one(CONDITION).await?.is_some() {
            return Ok(());
        }
        self.mark(if self.has_past { LOST } else { WHOLE }).await
    }

    pub async fn is_whole(&self) -> Result<bool, StoreError> {
        Ok(self.get_one(CONDITION).await?.map_or(!self.has_past, |it| it == WHOLE))
    }

    /// Notes that a policy has missed something.
    pub async fn lose(&self) -> Result<(), StoreError> {
        self.mark(LOST).await
    }

    async fn mark(&self, condition: &str) -> Result<(), StoreError> {
        self.put(vec![(CONDITION.into(), condition.into())], LIFETIME).await
    }

    pub async fn get_one(&self, key: &str) -> Result<Option<String>, StoreError> {
        Ok(self.get(&[key]).await?.pop().flatten())
    }

    pub async fn get(&self, keys: &[impl AsRef<str>]) -> Result<Vec<Option<String>>, StoreError> {
        let keys: Vec<_> = keys.iter().map(|key| self.digest_of(key.as_ref())).collect();
        self.state.get_entries(&self.id, &keys).await
    }

    pub async fn set(
        &self,
        mut entries: Vec<(String, String)>,
        lifetime: Option<Duration>,
    ) -> Result<(), StoreError> {
        let own = self.get(&[CONDITION, SIZE]).await?;
        if own[0].as_deref() == Some(FULL) {
            return Ok(());
        }
        // An upper bound, as it counts a key again each time that it is set.
        let mut size = own[1].as_deref().and_then(|it| it.parse().ok()).unwrap_or(0);
        if size > 2 * MAX_ENTRIES {
            size = self.state.count_entries(&self.id).await?;
            if size > MAX_ENTRIES {
                return self.mark(FULL).await;
            }
        }
        entries.push((SIZE.into(), (size + entries.len()).to_string()));
        self.put(entries, lifetime.map_or(LIFETIME, |it| it.min(LIFETIME))).await
    }

    async fn put(
        &self,
        entries: Vec<(String, String)>,
        lifetime: Duration,
    ) -> Result<(), StoreError> {
        let entries = entries.into_iter().map(|(key, value)| (self.digest_of(&key), value));
        self.state.put_entries(&self.id, entries.collect(), lifetime).await
    }

    /// The same word has another digest in each conversation.
    fn digest_of(&self, key: &str) -> Digest {
        digest(&[&self.id, key.as_bytes()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thread(name: &str, is_new: bool) -> Thread {
        Thread { name: name.into(), is_new }
    }

    #[tokio::test]
    async fn a_conversation_with_a_past_and_no_record_is_not_whole() {
        let data = tempfile::tempdir().unwrap();
        let state = State::new(data.path(), None);
        state.thread(&thread("kept", true)).begin().await.unwrap();
        for (name, is_whole) in [("kept", true), ("lost", false)] {
            let resumed = state.thread(&thread(name, false));
            assert_eq!(resumed.is_whole().await.unwrap(), is_whole);
            resumed.begin().await.unwrap();
            assert_eq!(state.thread(&thread(name, true)).is_whole().await.unwrap(), is_whole);
        }
    }

    #[tokio::test]
    async fn short_lived_processes_keep_every_entry_and_a_small_log() {
        let data = tempfile::tempdir().unwrap();
        for turn in 0..100 {
            let state = State::new(data.path(), None);
            let conversation = state.thread(&thread("a", true));
            let last = conversation.get_one("p/turn").await.unwrap();
            assert_eq!(last, (turn > 0).then(|| (turn - 1).to_string()));
            conversation.set(vec![("p/turn".into(), turn.to_string())], None).await.unwrap();
        }
        let log = std::fs::metadata(data.path().join("conversations.db-wal"));
        assert!(log.map_or(0, |it| it.len()) < 300 << 10);
    }

    #[tokio::test]
    async fn a_full_conversation_takes_no_more_and_says_so() {
        let data = tempfile::tempdir().unwrap();
        let state = State::new(data.path(), None);
        let (full, other) = (state.thread(&thread("a", true)), state.thread(&thread("b", true)));
        let many = (0..=2 * MAX_ENTRIES).map(|n| (format!("p/{n}"), String::new())).collect();
        full.set(many, None).await.unwrap();
        for (conversation, has_room) in [(full, false), (other, true)] {
            conversation.set(vec![("p/last".into(), "x".into())], None).await.unwrap();
            assert_eq!(conversation.get_one("p/last").await.unwrap().is_some(), has_room);
            assert_eq!(conversation.is_whole().await.unwrap(), has_room);
        }
    }
}
