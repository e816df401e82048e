//! Tickets, by which an agent's plugin vouches for one call on a connection that all agents share.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::StoreError;
use super::expiring::{Expiring, ExpiringStore};
use crate::files::Format;
use crate::identity::{Identity, Principal, Thread};
use crate::text;

/// Long enough for a person to answer another plugin's prompt about the same call.
const LIFETIME: SignedDuration = SignedDuration::from_secs(120);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Ticket {
    holder: Principal,
    #[serde(default)]
    thread: Option<Thread>,
    tool: String,
    expires: Timestamp,
}

impl Format for Ticket {
    const VERSION: u32 = 1;
}

impl Expiring for Ticket {
    const KIND: &str = "ticket";
    const MAX_IN_MEMORY: usize = 4096;

    fn expires(&self) -> Timestamp {
        self.expires
    }
}

/// By the digests of their secrets, so that neither timing nor the store reveals one.
pub struct Tickets(pub(super) ExpiringStore<Ticket>);

impl Tickets {
    pub async fn issue(
        &self,
        holder: &Identity,
        tool: &str,
        now: Timestamp,
    ) -> Result<String, StoreError> {
        let secret = hex::encode(text::random::<16>());
        let ticket = Ticket {
            holder: holder.principal.clone(),
            thread: holder.thread.as_deref().cloned(),
            tool: tool.into(),
            expires: now + LIFETIME,
        };
        self.0.swap(&text::digest(&secret), None, Some(&ticket)).await?;
        Ok(secret)
    }

    /// Uses the ticket up, and gives its holder if it is fresh and for this tool.
    pub async fn redeem(&self, secret: &str, tool: &str) -> Result<Option<Identity>, StoreError> {
        let name = text::digest(secret);
        let Some(ticket) = self.0.get(&name).await? else { return Ok(None) };
        let is_ours = self.0.swap(&name, Some(&ticket), None).await?;
        let holder = Identity {
            thread: ticket.thread.map(Into::into),
            ..Identity::new(ticket.holder, None)
        };
        Ok((is_ours && ticket.tool == tool).then_some(holder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn issue(tickets: &Tickets, ago: SignedDuration) -> String {
        tickets.issue(&Identity::of_profile(""), "tool", Timestamp::now() - ago).await.unwrap()
    }

    #[tokio::test]
    async fn a_ticket_holds_until_its_lifetime_is_over() {
        let tickets = Tickets(ExpiringStore::in_memory());
        for (ago, holds) in [(LIFETIME / 2, true), (LIFETIME, false)] {
            let secret = issue(&tickets, ago).await;
            assert_eq!(tickets.redeem(&secret, "tool").await.unwrap().is_some(), holds);
        }
    }

    #[tokio::test]
    async fn a_full_table_loses_only_its_oldest_ticket() {
        let tickets = Tickets(ExpiringStore::in_memory());
        let mut all = vec![issue(&tickets, LIFETIME / 2).await];
        for _ in 0..Ticket::MAX_IN_MEMORY {
            all.push(issue(&tickets, SignedDuration::ZERO).await);
        }
        assert!(tickets.redeem(&all[0], "tool").await.unwrap().is_none());
        assert!(tickets.redeem(&all[1], "tool").await.unwrap().is_some());
    }
}
