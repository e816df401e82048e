//! What comes of the questions that Claude Code puts to its user. No event reports the answer, but a
//! call that has a result was approved, and one that has none when the turn moves on was not.

use serde::{Deserialize, Serialize};

use crate::identity::{Identity, Thread};
use crate::pipeline::Host;
use crate::state::StoreError;

const KEY: &str = "/asked";

#[derive(Serialize, Deserialize)]
pub struct Asked {
    pub call_id: String,
    pub trace: String,
    pub tool: String,
}

pub struct Questions<'a> {
    pub host: &'a Host,
    pub caller: &'a Identity,
    pub thread: Thread,
}

impl Questions<'_> {
    async fn open(&self) -> Result<Vec<Asked>, StoreError> {
        let kept = self.host.services.state.thread(&self.thread).get_one(KEY).await?;
        Ok(kept.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default())
    }

    async fn keep(&self, open: &[Asked]) -> Result<(), StoreError> {
        let entry = (KEY.into(), crate::text::json(&open));
        self.host.services.state.thread(&self.thread).set(vec![entry], None).await
    }

    pub async fn add(&self, asked: Asked) -> Result<(), StoreError> {
        let mut open = self.open().await?;
        open.push(asked);
        self.keep(&open).await
    }

    /// Records the approval of the call that `ran`, or without one the end of all that are open.
    pub async fn close(&self, ran: Option<&str>) {
        let open = self.open().await.unwrap_or_default().into_iter();
        let (over, open): (Vec<_>, Vec<_>) =
            open.partition(|it| ran.is_none_or(|id| it.call_id == id));
        if over.is_empty() || self.keep(&open).await.is_err() {
            return;
        }
        for Asked { trace, tool, .. } in over {
            self.host
                .note_answer(self.caller, &trace, &tool, Some((ran.is_some(), "client")))
                .await;
        }
    }
}
