//! Tells the policies what an agent's hooks report of a conversation.

use std::sync::Arc;
use std::time::Duration;

use super::{Chain, Host};
use crate::capabilities::Charging;
use crate::contract::Failure;
use crate::contract::listener::Speaker;
use crate::identity::{Identity, Thread};

/// Long enough for a person to answer the agent's own question about the call.
const ANNOUNCEMENT_LIFETIME: Duration = Duration::from_secs(24 * 3600);

impl Host {
    /// A prompt is never turned back: a conversation of which one was missed is not whole.
    pub async fn hear_prompt(&self, identity: &Identity, text: &str, speaker: Speaker) {
        let Some(thread) = &identity.thread else { return };
        let (snapshot, conversation) = (self.snapshot(), self.services.state.thread(thread));
        let chain = Chain::new(&snapshot, identity, Charging::Spend);
        let mut kept = conversation.begin().await;
        if !chain.hear_prompt(text, speaker).await {
            kept = conversation.lose().await;
        }
        if let Some(candidate) = snapshot.shadow().await {
            chain.only(candidate).hear_prompt(text, speaker).await;
        }
        if let Err(error) = kept {
            tracing::warn!("A prompt was not noted. {error}");
        }
    }

    /// Lets the server that is about to get this call of the agent's tell which conversation it is in.
    pub async fn announce_call(&self, identity: &Identity, id: &str) -> Result<(), Failure> {
        let Some(thread) = &identity.thread else { return Ok(()) };
        let state = &self.services.state;
        state.thread(thread).begin().await?;
        let folder = identity.principal.folder.as_deref().unwrap_or_default();
        let entry = (format!("/{id}"), format!("{} {folder}", thread.name));
        Ok(state.announced_calls().set(vec![entry], Some(ANNOUNCEMENT_LIFETIME)).await?)
    }

    /// The caller within its conversation and its project, if a hook has announced this call.
    pub async fn in_thread_of(
        &self,
        identity: &Identity,
        id: &str,
    ) -> Result<Option<Arc<Identity>>, Failure> {
        let announced = self.services.state.announced_calls().get_one(&format!("/{id}")).await?;
        Ok(announced.map(|announced| {
            let (name, folder) = announced.split_once(' ').unwrap_or((&announced, ""));
            let caller = identity.clone().in_folder((!folder.is_empty()).then(|| folder.into()));
            Arc::new(caller.in_thread(Thread { name: name.into(), is_new: false }))
        }))
    }
}
