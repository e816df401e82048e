//! Quotas over a sliding window, exact across processes: one row for each unit taken.

use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::TransactionBehavior;
use tokio::task::JoinHandle;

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
            Backend::Embedded(embedded) => return Ok(embedded.take(quota, commit, self.now())?),
            Backend::Shared(shared) => shared,
        };
        let (key, limit) = (quota.key.as_bytes(), i64::from(quota.limit));
        let window = quota.window_ms.map(|window| window.min(MAX_WINDOW_MS).cast_signed());
        let take = "SELECT * FROM creel_take($1, $2, $3, $4)";
        let rows = shared.query(take, &[&key, &limit, &window, &commit]).await?;
        let [charge, wait] = [0, 1].map(|at| rows.first()?.get::<_, Option<i64>>(at));
        Ok(charge.map(Charge).ok_or(Exhausted { retry_after_ms: wait.map(i64::unsigned_abs) }))
    }

    /// Gives back what was taken for something that did not happen. Where that takes time, it goes
    /// on whether or not the result is awaited.
    pub fn refund(&self, charges: &[Charge]) -> Option<JoinHandle<()>> {
        let warn = |error: StoreError| tracing::warn!("A quota was not given back. {error}");
        match &self.backend {
            _ if charges.is_empty() => None,
            Backend::Embedded(embedded) => {
                let refunded = charges.iter().try_for_each(|charge| embedded.refund(*charge));
                refunded.unwrap_or_else(|error| warn(error.into()));
                None
            }
            Backend::Shared(shared) => {
                let ids: Vec<_> = charges.iter().map(|Charge(id)| *id).collect();
                let shared = Arc::clone(shared);
                Some(postgres::in_background(async move {
                    let refund = "DELETE FROM creel_charges WHERE id = ANY ($1)";
                    shared.query(refund, &[&ids]).await.map_or_else(warn, drop);
                }))
            }
        }
    }
}

impl Embedded {
    fn take(
        &self,
        quota: &Quota,
        commit: bool,
        now: Timestamp,
    ) -> Result<Result<Charge, Exhausted>, FileError> {
        self.with_database(|database| {
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let now = now.as_millisecond();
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

    fn refund(&self, Charge(id): Charge) -> Result<(), FileError> {
        self.with_database(|database| {
            database.execute("DELETE FROM charges WHERE id = ?", [id]).map(drop)
        })
    }
}
