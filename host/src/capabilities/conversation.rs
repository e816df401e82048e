//! A policy's state for one conversation, under the `counters` grant. A fault here traps.

use std::time::Duration;

use wasmtime::Result;

use super::{Charging, Sandbox, denied};
use crate::contract::Failure;
use crate::contract::conversation::{Entry, Host};
use crate::state::Conversation;

const MAX_VALUE_LEN: usize = 256;
const MAX_KEYS: usize = 100_000;

impl Sandbox {
    fn conversation(&self, keys: usize) -> Result<Conversation<'_>, Failure> {
        self.charging("conversation")?;
        if keys > MAX_KEYS {
            return Err(denied(format!("Give at most {MAX_KEYS} keys at once.")));
        }
        Ok(self.services.state.conversation(self.permissions.thread.as_deref(), &self.caller))
    }

    fn key_of(&self, key: &str) -> String {
        [&self.grant.component, "/", key].concat()
    }
}

impl Host for Sandbox {
    fn hears_prompts(&mut self) -> bool {
        self.permissions.thread.is_some()
    }

    async fn is_whole(&mut self) -> Result<bool> {
        let conversation = self.conversation(0)?;
        Ok(conversation.is_whole().await.map_err(Failure::from)?)
    }

    #[tracing::instrument(name = "conversation.get", level = "debug", skip_all)]
    async fn get(&mut self, keys: Vec<String>) -> Result<Vec<Option<String>>> {
        let keys: Vec<_> = keys.iter().map(|key| self.key_of(key)).collect();
        let conversation = self.conversation(keys.len())?;
        Ok(conversation.get(&keys).await.map_err(Failure::from)?)
    }

    #[tracing::instrument(name = "conversation.set", level = "debug", skip_all)]
    async fn set(&mut self, entries: Vec<Entry>, lifetime_ms: Option<u64>) -> Result<()> {
        let conversation = self.conversation(entries.len())?;
        if entries.iter().any(|entry| entry.value.len() > MAX_VALUE_LEN) {
            return Err(denied(format!("A value has at most {MAX_VALUE_LEN} bytes.")).into());
        }
        if self.permissions.charging == Some(Charging::Peek) {
            return Ok(());
        }
        let entries: Vec<_> =
            entries.into_iter().map(|it| (self.key_of(&it.key), it.value)).collect();
        let lifetime = lifetime_ms.map(Duration::from_millis);
        Ok(conversation.set(entries, lifetime).await.map_err(Failure::from)?)
    }
}
