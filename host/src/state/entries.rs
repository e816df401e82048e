//! The entries of conversations, in either store.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::conversations::Digest;
use super::embedded::Layout;
use super::{State, StoreError};

/// A file of its own, so that conversations cannot crowd out quotas.
pub(super) const LAYOUT: Layout = Layout {
    file: "conversations.db",
    max_kept_log: 256 << 10,
    versions: &["CREATE TABLE entries (conversation BLOB, key BLOB, value TEXT NOT NULL, expires_ms INTEGER NOT NULL, PRIMARY KEY (conversation, key)) WITHOUT ROWID;
        CREATE INDEX entries_by_expiry ON entries (expires_ms);"],
};

/// Past this, three quarters of the file's limit, the oldest entries go before their time.
const MAX_USED_PAGES: i64 = 49_152;

/// The shared store keeps them among its other entries that expire.
fn kind(conversation: &Digest) -> String {
    format!("conversation {}", hex::encode(conversation))
}

impl State {
    pub(super) async fn get_entries(
        &self,
        conversation: &Digest,
        keys: &[Digest],
    ) -> Result<Vec<Option<String>>, StoreError> {
        let now = self.now().as_millisecond();
        if let Some(shared) = self.shared() {
            const GET: &str = "SELECT name, value FROM creel_slips WHERE kind = $1 AND name = ANY ($2) AND expires_ms > $3";
            let names: Vec<_> = keys.iter().map(hex::encode).collect();
            let rows = shared.query(GET, &[&kind(conversation), &names, &now]).await?;
            let found: HashMap<String, String> =
                rows.iter().map(|it| (it.get(0), it.get(1))).collect();
            return Ok(names.iter().map(|name| found.get(name).cloned()).collect());
        }
        Ok(self
            .conversations
            .with_database(|database| {
                let mut get = database.prepare_cached(
                "SELECT value FROM entries WHERE conversation = ? AND key = ? AND expires_ms > ?",
            )?;
                let find =
                    |key| get.query_row((conversation, key, now), |row| row.get(0)).optional();
                keys.iter().map(find).collect()
            })
            .await?)
    }

    pub(super) async fn put_entries(
        &self,
        conversation: &Digest,
        entries: BTreeMap<Digest, String>,
        lifetime: Duration,
    ) -> Result<(), StoreError> {
        let (now, expires) =
            (self.now().as_millisecond(), (self.now() + lifetime).as_millisecond());
        if let Some(shared) = self.shared() {
            const PUT: &str = "INSERT INTO creel_slips SELECT $1, name, value, $4 FROM unnest($2::TEXT[], $3::TEXT[]) AS given (name, value) ON CONFLICT (kind, name) DO UPDATE SET value = excluded.value, expires_ms = $4";
            let (names, values): (Vec<_>, Vec<_>) =
                entries.into_iter().map(|(key, value)| (hex::encode(key), value)).unzip();
            return shared
                .query(PUT, &[&kind(conversation), &names, &values, &expires])
                .await
                .map(drop);
        }
        Ok(self
            .conversations
            .with_database(|database| {
                let transaction =
                    database.transaction_with_behavior(TransactionBehavior::Immediate)?;
                make_room(&transaction, entries.len(), now)?;
                let mut put =
                    transaction.prepare_cached("REPLACE INTO entries VALUES (?, ?, ?, ?)")?;
                for (key, value) in &entries {
                    put.execute((conversation, key, value, expires))?;
                }
                drop(put);
                transaction.commit()
            })
            .await?)
    }

    pub(super) async fn count_entries(&self, conversation: &Digest) -> Result<usize, StoreError> {
        let now = self.now().as_millisecond();
        let count: i64 = match self.shared() {
            Some(shared) => {
                const COUNT: &str =
                    "SELECT count(*) FROM creel_slips WHERE kind = $1 AND expires_ms > $2";
                shared
                    .query(COUNT, &[&kind(conversation), &now])
                    .await?
                    .first()
                    .map_or(0, |it| it.get(0))
            }
            None => self
                .conversations
                .with_database(|database| {
                    let count =
                        "SELECT count(*) FROM entries WHERE conversation = ? AND expires_ms > ?";
                    database.query_row(count, (conversation, now), |row| row.get(0))
                })
                .await?,
        };
        Ok(count.try_into().unwrap_or_default())
    }
}

/// A conversation's first entry says that it is whole, so that goes before the rest.
fn make_room(database: &Connection, needed: usize, now: i64) -> rusqlite::Result<()> {
    let pages = |name| database.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let is_crowded = pages("page_count")? - pages("freelist_count")? > MAX_USED_PAGES;
    let delete = "DELETE FROM entries WHERE (conversation, key) IN (SELECT conversation, key FROM entries WHERE expires_ms <= ? ORDER BY expires_ms LIMIT ?)";
    let (before, most) = (if is_crowded { i64::MAX } else { now }, 2 * needed as i64 + 64);
    database.execute(delete, (before, most)).map(drop)
}
