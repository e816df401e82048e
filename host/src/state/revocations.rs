//! The tokens that were revoked. A home lists them in `keys.json` as well as in `state.db`, which
//! may be deleted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::Connection;

use super::embedded::{COUNTERS_AND_REVOCATIONS, Embedded};
use super::{Backend, State, StoreError};
use crate::files::{FileError, Fingerprint};
use crate::identity::Keys;

/// The list in a home's `keys.json`.
pub(super) struct Revocations {
    data: PathBuf,
    last_read: Mutex<(Option<Fingerprint>, BTreeSet<String>)>,
}

impl Revocations {
    pub fn new(data: &Path) -> Self {
        Self { data: data.into(), last_read: Mutex::default() }
    }

    /// Reads the file if it has changed, and adds what only the database lists, as after 0.1.0.
    async fn refresh(&self, embedded: &Embedded) -> Result<(), FileError> {
        let fingerprint = Fingerprint::of(&Keys::path(&self.data));
        if self.last_read.lock().0 == fingerprint {
            return Ok(());
        }
        // The last good list stays in force while the file is damaged, as the last good keys do.
        let Ok(listed) = Keys::revoked(&self.data) else { return Ok(()) };
        let unlisted = &embedded.with_database(|database| all_in(database)).await? - &listed;
        if let Err(error) = Keys::revoke(&self.data, unlisted) {
            tracing::warn!("Some revocations are only in state.db, so do not delete it. {error}");
        }
        *self.last_read.lock() = (fingerprint, listed);
        Ok(())
    }
}

fn all_in(database: &Connection) -> rusqlite::Result<BTreeSet<String>> {
    database.prepare("SELECT id FROM revoked_tokens")?.query_map([], |row| row.get(0))?.collect()
}

impl State {
    pub async fn revoke(&self, token_id: &str) -> Result<(), StoreError> {
        match &self.backend {
            Backend::Embedded(embedded) => {
                let revoke = |database: &mut Connection| {
                    database
                        .execute("INSERT OR IGNORE INTO revoked_tokens VALUES (?)", [token_id])?;
                    // A revocation must not be undone by a power cut.
                    database.execute_batch("PRAGMA wal_checkpoint(FULL)")?;
                    all_in(database)
                };
                Ok(Keys::revoke(&self.revocations.data, embedded.with_database(revoke).await?)?)
            }
            Backend::Shared(shared) => {
                shared.swap("revoked", token_id, None, Some(("", Timestamp::MAX))).await.map(drop)
            }
        }
    }

    pub async fn is_revoked(&self, token_id: &str) -> Result<bool, StoreError> {
        match &self.backend {
            Backend::Embedded(embedded) => {
                self.revocations.refresh(embedded).await?;
                let is_listed = self.revocations.last_read.lock().1.contains(token_id);
                let find = |database: &mut Connection| {
                    let find = "SELECT 1 FROM revoked_tokens WHERE id = ?";
                    database.prepare_cached(find)?.exists([token_id])
                };
                Ok(is_listed || embedded.with_database(find).await?)
            }
            Backend::Shared(shared) => Ok(shared.get("revoked", token_id).await?.is_some()),
        }
    }
}

/// Adds to one home's keys whatever can be read of another home's revocations.
pub fn carry_revocations(from: &Path, to: &Path) {
    let database = from.join(COUNTERS_AND_REVOCATIONS.file);
    let in_database = database.exists().then(|| all_in(&Connection::open(database)?));
    let in_database = in_database.map(|ids| ids.map_err(|error| error.to_string()));
    let with_keys = Keys::revoked(from).map_err(|error| error.to_string());
    for ids in in_database.into_iter().chain([with_keys]) {
        if let Err(error) = ids.and_then(|ids| Keys::revoke(to, ids).map_err(|it| it.to_string())) {
            tracing::warn!("Tokens that were revoked since the backup may work again: {error}");
        }
    }
}
