//! Calls that wait for a person, each under the digest of its caller, tool and arguments.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::StoreError;
use super::expiring::{Expiring, ExpiringStore};
use crate::files::Format;
use crate::identity::Principal;
use crate::text;

/// How long a request waits, and how long an approval then lasts.
const LIFETIME: SignedDuration = SignedDuration::from_mins(10);

/// How long a request that nobody answered is kept, for the next process to record that.
const KEPT_UNANSWERED: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Per caller, so that one cannot crowd out the others.
const MAX_WAITING: usize = 64;

pub struct Approvals(pub(super) ExpiringStore<Approval>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub id: String,
    pub caller: Principal,
    pub tool: String,
    /// Redacted.
    pub arguments: String,
    pub reason: String,
    /// The digests of the questions that `reason` shows, which are all that it answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<String>,
    pub expires: Timestamp,
    pub granted: bool,
    /// That of the call which asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
    /// Its id among the default gateway's approvals, once it has gone there too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at_gateway: Option<String>,
}

impl Format for Approval {
    const VERSION: u32 = 1;
}

impl Expiring for Approval {
    const KIND: &str = "approval";

    fn expires(&self) -> Timestamp {
        let kept = if self.granted { SignedDuration::ZERO } else { KEPT_UNANSWERED };
        self.expires.checked_add(kept).unwrap_or(self.expires)
    }
}

impl Approval {
    pub fn new(caller: Principal, tool: String, arguments: String, reason: String) -> Self {
        let id = hex::encode(text::random::<5>());
        Self {
            id,
            caller,
            tool,
            arguments,
            reason,
            questions: Vec::new(),
            expires: Timestamp::now() + LIFETIME,
            granted: false,
            trace: None,
            at_gateway: None,
        }
    }

    /// A yes that was given at the gateway, and is found only long after, has lapsed.
    pub fn is_grantable(&self) -> bool {
        self.expires.duration_until(Timestamp::now()) < LIFETIME
    }

    pub fn is_open(&self) -> bool {
        !self.granted && self.expires > Timestamp::now()
    }
}

impl Approvals {
    /// Files a request, or finds the one that already waits with the same call and questions. Also
    /// gives those that had to make way, unanswered.
    pub async fn request(
        &self,
        call_digest: &str,
        approval: Approval,
    ) -> Result<(Approval, Vec<Approval>), StoreError> {
        let mut earlier = None;
        while !self.0.swap(call_digest, earlier.as_ref(), Some(&approval)).await? {
            earlier = self.0.get(call_digest).await?;
            let is_same = |it: &mut Approval| {
                it.questions == approval.questions && (it.granted || it.is_open())
            };
            if let Some(same) = earlier.take_if(is_same) {
                return Ok((same, Vec::new()));
            }
        }
        let (mut own, mut dropped) = (self.0.all().await?, Vec::from_iter(earlier));
        own.retain(|(_, waiting)| waiting.caller == approval.caller && !waiting.granted);
        for (name, oldest) in own.drain(..own.len().saturating_sub(MAX_WAITING)) {
            dropped.extend(self.0.swap(&name, Some(&oldest), None).await?.then_some(oldest));
        }
        dropped.retain(|it| !it.granted);
        Ok((approval, dropped))
    }

    /// The requests that have no answer, open or expired, oldest first.
    pub async fn unanswered(&self) -> Result<Vec<Approval>, StoreError> {
        let all = self.0.all().await?.into_iter().map(|(_, approval)| approval);
        Ok(all.filter(|approval| !approval.granted).collect())
    }

    /// Grants or drops a request, and says whether this was its first answer.
    pub async fn decide(&self, id: &str, grant: bool) -> Result<bool, StoreError> {
        let expires = Timestamp::now() + LIFETIME;
        self.change(id, |asked| Some(grant.then_some(Approval { granted: true, expires, ..asked })))
            .await
    }

    /// Says whether the request still waits, and had not gone to the gateway before.
    pub async fn set_at_gateway(&self, id: &str, at_gateway: &str) -> Result<bool, StoreError> {
        self.change(id, |mut asked| {
            asked.at_gateway.replace(at_gateway.into()).is_none().then_some(Some(asked))
        })
        .await
    }

    /// `new` gives what takes an unanswered request's place, or `None` to leave it.
    async fn change(
        &self,
        id: &str,
        new: impl Fn(Approval) -> Option<Option<Approval>>,
    ) -> Result<bool, StoreError> {
        loop {
            let mut all = self.0.all().await?.into_iter();
            let found = all.find(|(_, approval)| approval.id == id && !approval.granted);
            let Some((new, (name, old))) = found.and_then(|it| Some((new(it.1.clone())?, it)))
            else {
                return Ok(false);
            };
            if self.0.swap(&name, Some(&old), new.as_ref()).await? {
                return Ok(true);
            }
        }
    }

    /// Whether there has never been a request. Every call asks, so this is one `stat`.
    pub fn is_untouched(&self) -> bool {
        self.0.is_untouched()
    }

    pub async fn of_call(&self, call_digest: &str) -> Result<Option<Approval>, StoreError> {
        self.0.get(call_digest).await
    }

    /// Uses up the approval of a call, and returns it.
    pub async fn redeem(&self, call_digest: &str) -> Result<Option<Approval>, StoreError> {
        let Some(approval) = self.of_call(call_digest).await?.filter(|it| it.granted) else {
            return Ok(None);
        };
        Ok(self.0.swap(call_digest, Some(&approval), None).await?.then_some(approval))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_expired_approval_approves_nothing() {
        let home = tempfile::tempdir().unwrap();
        let approvals = Approvals(ExpiringStore::Files(home.path().into()));
        for (expires, redeemed) in [(Timestamp::MAX, true), (Timestamp::now(), false)] {
            let fresh = Approval::new(Principal::default(), "t".into(), "{}".into(), "why".into());
            let granted = Approval { expires, granted: true, ..fresh };
            approvals.request(&text::digest("call"), granted).await.unwrap();
            let id = approvals.redeem(&text::digest("call")).await.unwrap();
            assert_eq!(id.is_some(), redeemed);
        }
    }
}
