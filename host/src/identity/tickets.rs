//! Tickets, by which an agent's plugin vouches for one call on a connection that all agents share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Identity;
use crate::secrets::Secret;
use crate::text;

/// Long enough for a person to answer another plugin's prompt about the same call.
const LIFETIME: Duration = Duration::from_secs(120);

/// Past this many unused tickets, the oldest goes.
const MOST_TICKETS: usize = 4096;

struct Ticket {
    secret: Secret,
    holder: Arc<Identity>,
    tool: String,
    issued: Instant,
}

/// Oldest first.
#[derive(Default)]
pub struct Tickets(Mutex<VecDeque<Ticket>>);

impl Tickets {
    pub fn issue(&self, holder: Arc<Identity>, tool: &str, now: Instant) -> String {
        let secret = hex::encode(text::random::<16>());
        let mut all = self.0.lock();
        if all.len() == MOST_TICKETS {
            all.pop_front();
        }
        let tool = tool.into();
        all.push_back(Ticket { secret: secret.as_str().into(), holder, tool, issued: now });
        secret
    }

    /// Uses the ticket up, and gives its holder if it is fresh and for this tool.
    pub fn redeem(&self, secret: &str, tool: &str, now: Instant) -> Option<Arc<Identity>> {
        let (secret, mut all) = (Secret::from(secret), self.0.lock());
        let at = all.iter().rposition(|ticket| ticket.secret == secret)?;
        let holds = |ticket: &Ticket| ticket.tool == tool && now - ticket.issued < LIFETIME;
        all.remove(at).filter(holds).map(|ticket| ticket.holder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn issue(tickets: &Tickets, now: Instant) -> String {
        tickets.issue(Arc::new(Identity::of_profile("a")), "tool", now)
    }

    #[test]
    fn a_ticket_holds_until_its_lifetime_is_over() {
        let (tickets, now) = (Tickets::default(), Instant::now());
        let redeem_after = |wait| tickets.redeem(&issue(&tickets, now), "tool", now + wait);
        assert!(redeem_after(LIFETIME - Duration::from_millis(1)).is_some());
        assert!(redeem_after(LIFETIME).is_none());
    }

    #[test]
    fn a_full_table_loses_only_its_oldest_ticket() {
        let (tickets, now) = (Tickets::default(), Instant::now());
        let all: Vec<_> = (0..=MOST_TICKETS).map(|_| issue(&tickets, now)).collect();
        assert!(tickets.redeem(&all[0], "tool", now).is_none());
        assert!(tickets.redeem(&all[1], "tool", now).is_some());
    }
}
