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
}

impl Format for Approval {
    const VERSION: u32 = 1;
}

impl Expiring for Approval {
    const KIND: &str = "approval";

    fn expires(&self) -> Timestamp {
        self.expires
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
        }
    }
}

impl Approvals {
    /// Files a request, or returns the one that already waits with the same call and questions.
    pub async fn request(
        &self,
        call_digest: &str,
        approval: Approval,
    ) -> Result<Approval, StoreError> {
        let mut earlier = None;
        while !self.0.swap(call_digest, earlier.as_ref(), Some(&approval)).await? {
            earlier = self.0.get(call_digest).await?;
            if let Some(same) = earlier.take_if(|it| it.questions == approval.questions) {
                return Ok(same);
            }
        }
        let mut own = self.0.all().await?;
        own.retain(|(_, waiting)| waiting.caller == approval.caller);
        for (name, oldest) in &own[..own.len().saturating_sub(MAX_WAITING)] {
            self.0.swap(name, Some(oldest), None).await?;
        }
        Ok(approval)
    }

    /// The requests that wait, oldest first.
    pub async fn waiting(&self) -> Result<Vec<Approval>, StoreError> {
        let all = self.0.all().await?.into_iter().map(|(_, approval)| approval);
        Ok(all.filter(|approval| !approval.granted).collect())
    }

    /// Grants or drops a request, and says whether it was still there.
    pub async fn decide(&self, id: &str, grant: bool) -> Result<bool, StoreError> {
        let all = self.0.all().await?;
        let Some((name, asked)) = all.iter().find(|(_, approval)| approval.id == id) else {
            return Ok(false);
        };
        let expires = Timestamp::now() + LIFETIME;
        let granted = grant.then(|| Approval { granted: true, expires, ..asked.clone() });
        self.0.swap(name, Some(asked), granted.as_ref()).await
    }

    /// Uses up the approval of a call, and returns it. `consent` is the id of a request that
    /// the client's user has just accepted. Every call comes here, so the usual case is one `stat`.
    pub async fn redeem(
        &self,
        call_digest: impl FnOnce() -> String,
        consent: Option<&str>,
    ) -> Result<Option<Approval>, StoreError> {
        if self.0.is_untouched() {
            return Ok(None);
        }
        let name = call_digest();
        match self.0.get(&name).await? {
            Some(approval) if approval.granted || consent == Some(&approval.id) => {
                let is_ours = Box::pin(self.0.swap(&name, Some(&approval), None)).await?;
                Ok(is_ours.then_some(approval))
            }
            _ => Ok(None),
        }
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
            let id = approvals.redeem(|| text::digest("call"), None).await.unwrap();
            assert_eq!(id.is_some(), redeemed);
        }
    }
}
