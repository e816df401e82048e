//! Quotas over a sliding window, exact across processes: one row for each unit taken.

use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior};

use super::embedded::Embedded;
use super::{Backend, State, StoreError};
use crate::contract::counters::{Exhausted, Quota};
use crate::files::FileError;
use crate::postgres;

/// A longer window is treated as this, which keeps the arithmetic in range.
const MAX_WINDOW_MS: u64 = 1 << 60;

/// One unit of a quota, which can be given back.
#[derive(Clone, Copy, Debug)]
pub struct Charge(i64);

impl State {
    /// Takes one unit if there is one. Without `commit` it only finds out.
    pub async fn take(
        &self,
        quota: &Quota,
        commit: bool,
    ) -> Result<Result<Charge, Exhausted>, StoreError> {
        let shared = match &self.backend {
            Backend::Embedded(embedded) => {
                return Ok(embedded.take(quota, commit, self.now()).await?);
            }
            Backend::Shared(shared) => shared,
        };
        let (key, limit) = (quota.key.as_bytes(), i64::from(quota.limit));
        let window = quota.window_ms.map(|window| window.min(MAX_WINDOW_MS).cast_signed());
        let take = "SELECT * FROM creel_take($1, $2, $3, $4)";
        let rows = shared.query(take, &[&key, &limit, &window, &commit]).await?;
        let [charge, wait] = [0, 1].map(|at| rows.first()?.get::<_, Option<i64>>(at));
        Ok(charge.map(Charge).ok_or(Exhausted { retry_after_ms: wait.map(i64::unsigned_abs) }))
    }

    /// Gives back what was taken for something that did not happen.
    pub async fn refund(&self, charges: &[Charge]) {
        let warn = |error: StoreError| tracing::warn!("A quota was not given back. {error}");
        let ids: Vec<_> = charges.iter().map(|Charge(id)| *id).collect();
        match &self.backend {
            Backend::Embedded(embedded) => {
                let refund = |database: &mut Connection| {
                    let mut delete = database.prepare_cached("DELETE FROM charges WHERE id = ?")?;
                    ids.iter().try_for_each(|id| delete.execute([id]).map(drop))
                };
                embedded.with_database(refund).await.unwrap_or_else(|error| warn(error.into()));
            }
            // It goes on even if the call is cancelled meanwhile.
            Backend::Shared(shared) => {
                let shared = Arc::clone(shared);
                let refunding = postgres::in_background(async move {
                    let refund = "DELETE FROM creel_charges WHERE id = ANY ($1)";
                    shared.query(refund, &[&ids]).await.map_or_else(warn, drop);
                });
                let _ = refunding.await;
            }
        }
    }
}

impl Embedded {
    async fn take(
        &self,
        quota: &Quota,
        commit: bool,
        now: Timestamp,
    ) -> Result<Result<Charge, Exhausted>, FileError> {
        const USED: &str = "SELECT coalesce((SELECT used FROM totals WHERE key = ?1), 0), (SELECT min(expires_ms) FROM charges WHERE key = ?1)";
        /// A clock that was ahead must not keep a unit for more than its window.
        const BRING_FORWARD: &str =
            "UPDATE charges SET expires_ms = ?2 WHERE key = ?1 AND expires_ms > ?2";
        let now = now.as_millisecond();
        let expires = quota.window_ms.map(|window| now.saturating_add_unsigned(window));
        let take = |database: &mut Connection| {
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let statement = |text| transaction.prepare_cached(text);
            statement("DELETE FROM charges WHERE expires_ms <= ?")?.execute([now])?;
            statement(BRING_FORWARD)?.execute((&quota.key, expires))?;
            let (used, first_expiry): (u32, Option<i64>) =
                statement(USED)?.query_row([&quota.key], |row| Ok((row.get(0)?, row.get(1)?)))?;
            let taken = if used >= quota.limit {
                Err(Exhausted { retry_after_ms: first_expiry.map(|expiry| expiry.abs_diff(now)) })
            } else if commit {
                let mut charge = statement("INSERT INTO charges (key, expires_ms) VALUES (?, ?)")?;
                Ok(Charge(charge.insert((&quota.key, expires))?))
            } else {
                Ok(Charge(0))
            };
            transaction.commit().map(|()| taken)
        };
        self.with_database(take).await
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    async fn takes(state: &State) -> bool {
        let quota =
            Quota { key: "k".into(), limit: 2, window_ms: Some(3_600_000), refundable: false };
        state.take(&quota, true).await.unwrap().is_ok()
    }

    #[tokio::test]
    async fn units_taken_while_the_clock_was_ahead_come_back_within_their_window() {
        let data = tempfile::tempdir().unwrap();
        let (ahead, right) = (State::new(data.path(), None), State::new(data.path(), None));
        ahead.skip(365 * 24 * HOUR);
        assert!(takes(&ahead).await && takes(&ahead).await && !takes(&right).await);
        right.skip(HOUR);
        assert!(takes(&right).await);
    }
}
