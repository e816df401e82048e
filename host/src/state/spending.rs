//! What each agent has spent on models: a row for each answer.

use rusqlite::Connection;

use super::{Backend, State, StoreError};
use crate::contract::spending::Usage;

const KEPT_MS: u64 = 366 * 24 * 3600 * 1000;

/// A window is read in this many parts, so that a policy is handed few rows however many there are.
const PARTS: i64 = 256;

impl State {
    /// The time is the store's own.
    pub async fn add_spending(&self, agent: &str, usage: &Usage) -> Result<(), StoreError> {
        const ADD: &str = "WITH pruned AS (DELETE FROM creel_spending WHERE agent = $1 AND time_ms < creel_now_us() / 1000 - $5::BIGINT)
            INSERT INTO creel_spending VALUES ($1, creel_now_us() / 1000, $2, $3, $4)";
        let (usd, unpriced) = (usage.usd, &usage.unpriced);
        let (tokens, kept) =
            (usage.tokens.min(u32::MAX.into()).cast_signed(), KEPT_MS.cast_signed());
        let now = self.now().as_millisecond();
        let add = |database: &mut Connection| {
            database.execute(
                "DELETE FROM spending WHERE agent = ? AND time_ms < ?",
                (agent, now - kept),
            )?;
            database.execute(
                "INSERT INTO spending VALUES (?, ?, ?, ?, ?)",
                (agent, now, usd, tokens, unpriced),
            )
        };
        match &self.backend {
            Backend::Embedded(embedded) => Ok(embedded.with_database(add).await.map(drop)?),
            Backend::Shared(shared) => {
                shared.query(ADD, &[&agent, &usd, &tokens, unpriced, &kept]).await.map(drop)
            }
        }
    }

    /// The usage within a window, oldest first.
    pub async fn spending(&self, agent: &str, window_ms: u64) -> Result<Vec<Usage>, StoreError> {
        const EMBEDDED: &str = "SELECT max(time_ms), sum(usd), sum(tokens), unpriced FROM spending
            WHERE agent = ? AND time_ms > ? GROUP BY time_ms / ?, unpriced ORDER BY 1";
        const SHARED: &str = "SELECT max(time_ms), sum(usd), sum(tokens)::BIGINT, unpriced FROM creel_spending
            WHERE agent = $1 AND time_ms > (SELECT creel_now_us()) / 1000 - $2::BIGINT GROUP BY time_ms / $3::BIGINT, unpriced ORDER BY 1";
        /// What was spent while the clock was ahead counts as spent now, and not until then.
        const BRING_FORWARD: &str =
            "UPDATE spending SET time_ms = ?2 WHERE agent = ?1 AND time_ms > ?2";
        let window = window_ms.min(KEPT_MS).cast_signed();
        let part = (window / PARTS).max(1);
        let read = |database: &mut Connection| {
            let now = self.now().as_millisecond();
            let mut rows = database.prepare_cached(EMBEDDED)?;
            let rows = rows.query_map((agent, now - window, part), |row| row.try_into())?;
            let rows: Vec<(i64, f64, i64, Option<String>)> = rows.collect::<Result<_, _>>()?;
            if rows.last().is_some_and(|last| last.0 > now) {
                database.execute(BRING_FORWARD, (agent, now))?;
            }
            Ok(rows.into_iter().map(|row| (row.0.min(now), row.1, row.2, row.3)).collect())
        };
        let rows: Vec<_> = match &self.backend {
            Backend::Embedded(embedded) => embedded.with_database(read).await?,
            Backend::Shared(shared) => {
                let rows = shared.query(SHARED, &[&agent, &window, &part]).await?;
                rows.iter().map(|it| (it.get(0), it.get(1), it.get(2), it.get(3))).collect()
            }
        };
        let usage = |(time, usd, tokens, unpriced): (i64, _, i64, _)| Usage {
            time_ms: time.unsigned_abs(),
            usd,
            tokens: tokens.unsigned_abs(),
            unpriced,
        };
        Ok(rows.into_iter().map(usage).collect())
    }
}
