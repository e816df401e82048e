//! Calls that wait for a person: one file each, named by the digest of caller, tool and arguments.

use std::io;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::files::{self, FileError, Format, PrivateDir};
use crate::identity::Principal;
use crate::text;

/// How long a request waits, and how long an approval then lasts.
const LIFETIME: SignedDuration = SignedDuration::from_mins(10);

/// Per caller, so that one cannot crowd out the others.
const MOST_WAITING: usize = 64;

pub struct Approvals {
    path: PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Approval {
    pub id: String,
    pub caller: Principal,
    pub tool: String,
    /// Redacted.
    pub arguments: String,
    pub reason: String,
    pub expires: Timestamp,
    pub granted: bool,
}

impl Format for Approval {
    const VERSION: u32 = 1;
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
            expires: Timestamp::now() + LIFETIME,
            granted: false,
        }
    }
}

impl Approvals {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path }
    }

    /// Files a request, or returns the one that already waits for the same call.
    pub fn request(&self, call_digest: &str, approval: Approval) -> Result<Approval, FileError> {
        self.with_all(|dir, mut all| {
            if let Some(at) = all.iter().position(|(name, _)| name == call_digest) {
                return Ok(all.swap_remove(at).1);
            }
            all.retain(|(_, waiting)| waiting.caller == approval.caller);
            if all.len() >= MOST_WAITING {
                remove(dir.path(&all[0].0))?;
            }
            dir.save(call_digest, &approval)?;
            Ok(approval)
        })
    }

    /// The requests that wait, oldest first.
    pub fn waiting(&self) -> Result<Vec<Approval>, FileError> {
        self.with_all(|_, all| {
            Ok(all
                .into_iter()
                .map(|(_, approval)| approval)
                .filter(|approval| !approval.granted)
                .collect())
        })
    }

    /// Grants or drops a request, and says whether it was still there.
    pub fn decide(&self, id: &str, grant: bool) -> Result<bool, FileError> {
        self.with_all(|dir, all| match all.into_iter().find(|(_, approval)| approval.id == id) {
            Some((name, approval)) if grant => dir
                .save(
                    &name,
                    &Approval { granted: true, expires: Timestamp::now() + LIFETIME, ..approval },
                )
                .map(|()| true),
            Some((name, _)) => remove(dir.path(&name)).map(|()| true),
            None => Ok(false),
        })
    }

    /// Uses up the approval of a call, and returns its id. `consent` is the id of a request that
    /// the client's user has just accepted. Every call comes here, so the usual case is one `stat`.
    pub fn redeem(
        &self,
        call_digest: impl FnOnce() -> String,
        consent: Option<&str>,
    ) -> Result<Option<String>, FileError> {
        if !self.path.exists() {
            return Ok(None);
        }
        let call_digest = call_digest();
        if !self.path.join(&call_digest).exists() {
            return Ok(None);
        }
        self.with_all(|dir, all| match all.into_iter().find(|(name, _)| *name == call_digest) {
            Some((name, approval)) if approval.granted || consent == Some(&approval.id) => {
                remove(dir.path(&name)).map(|()| Some(approval.id))
            }
            _ => Ok(None),
        })
    }

    /// Runs `action` under the lock, on the requests that have not expired, oldest first.
    fn with_all<T>(
        &self,
        action: impl FnOnce(&PrivateDir, Vec<(String, Approval)>) -> Result<T, FileError>,
    ) -> Result<T, FileError> {
        let dir = PrivateDir::create(&self.path)?;
        let _lock = dir.lock()?;
        let entries = self.path.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut all = Vec::new();
        for entry in entries.map_err(FileError::at(&self.path))? {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.len() != 64 {
                continue;
            }
            match files::load::<Approval>(&entry.path())? {
                Some(approval) if approval.expires > Timestamp::now() => all.push((name, approval)),
                _ => remove(entry.path())?,
            }
        }
        all.sort_by_key(|(_, approval)| approval.expires);
        action(&dir, all)
    }
}

fn remove(path: PathBuf) -> Result<(), FileError> {
    std::fs::remove_file(&path).map_err(FileError::at(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expired_approval_approves_nothing() {
        let home = tempfile::tempdir().unwrap();
        let approvals = Approvals::new(home.path().into());
        for (expires, redeemed) in [(Timestamp::MAX, true), (Timestamp::now(), false)] {
            let fresh = Approval::new(Principal::default(), "t".into(), "{}".into(), "why".into());
            approvals
                .request(&text::digest("call"), Approval { expires, granted: true, ..fresh })
                .unwrap();
            assert_eq!(
                approvals.redeem(|| text::digest("call"), None).unwrap().is_some(),
                redeemed
            );
        }
    }
}
