//! Quotas over a sliding window, exact across processes: one row for each unit taken.

use jiff::Timestamp;
use rusqlite::TransactionBehavior;

use super::State;
use crate::contract::counters::{Exhausted, Quota};
use crate::files::FileError;

/// One unit of a quota, which can be given back.
#[derive(Clone, Copy, Debug)]
pub struct Charge(i64);

impl State {
    /// Takes one unit if there is one. Without `commit` it only finds out.
    pub fn take(
        &self,
        quota: &Quota,
        commit: bool,
    ) -> Result<Result<Charge, Exhausted>, FileError> {
        self.with_database(|database| {
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let now = Timestamp::now().as_millisecond();
            transaction
                .prepare_cached("DELETE FROM charges WHERE expires_ms <= ?")?
                .execute([now])?;
            let (used, first_expiry): (u32, Option<i64>) = transaction
                .prepare_cached("SELECT count(*), min(expires_ms) FROM charges WHERE key = ?")?
                .query_row([&quota.key], |row| Ok((row.get(0)?, row.get(1)?)))?;
            if used >= quota.limit {
                return Ok(Err(Exhausted {
                    retry_after_ms: first_expiry.map(|expiry| expiry.abs_diff(now)),
                }));
            }
            let expires = quota.window_ms.map(|window| now.saturating_add_unsigned(window));
            let id = transaction
                .prepare_cached("INSERT INTO charges (key, expires_ms) VALUES (?, ?)")?
                .insert((&quota.key, expires))?;
            if commit {
                transaction.commit()?;
            }
            Ok(Ok(Charge(id)))
        })
    }

    pub fn refund(&self, Charge(id): Charge) -> Result<(), FileError> {
        self.with_database(|database| {
            database.execute("DELETE FROM charges WHERE id = ?", [id]).map(drop)
        })
    }
}
