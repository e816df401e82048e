//! The calls that OpenClaw asks its user about, whole and redacted. Its own question has to cut them.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::StoreError;
use super::expiring::{Expiring, ExpiringStore};
use crate::files::Format;
use crate::text;

/// The longest that OpenClaw lets a question wait.
const LIFETIME: SignedDuration = SignedDuration::from_mins(10);

pub struct WholeCalls(pub(super) ExpiringStore<WholeCall>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct WholeCall {
    pub arguments: String,
    pub reason: String,
    expires: Timestamp,
}

impl Format for WholeCall {
    const VERSION: u32 = 1;
}

impl Expiring for WholeCall {
    const KIND: &str = "whole call";

    fn expires(&self) -> Timestamp {
        self.expires
    }
}

fn name(conversation: Option<&str>, call_id: &str) -> String {
    text::digest(text::json(&(conversation, call_id)))
}

impl WholeCalls {
    pub async fn keep(
        &self,
        conversation: Option<&str>,
        call_id: &str,
        arguments: String,
        reason: String,
    ) -> Result<(), StoreError> {
        let (name, call) = (
            name(conversation, call_id),
            WholeCall { arguments, reason, expires: Timestamp::now() + LIFETIME },
        );
        // Listing them also deletes those that have expired.
        let earlier = self.0.all().await?.into_iter().find(|(other, _)| *other == name);
        // Two calls with one id could be mistaken for each other, so neither is kept.
        let (old, new) = earlier.as_ref().map_or((None, Some(&call)), |(_, it)| (Some(it), None));
        self.0.swap(&name, old, new).await.map(drop)
    }

    pub async fn get(&self, conversation: Option<&str>, call_id: &str) -> Option<WholeCall> {
        self.0.get(&name(conversation, call_id)).await.ok()?
    }
}
