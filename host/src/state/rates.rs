//! Token buckets: in memory, or in the shared store.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{State, StoreError};
use crate::contract::counters::{Exhausted, Rate};

/// Past this many buckets in use at once, a new one starts empty.
const MAX_BUCKETS: usize = 10_000;

/// A longer period is treated as this, which keeps the arithmetic in range.
const MAX_PERIOD: Duration = Duration::from_secs(366 * 24 * 3600);

/// A rate's period, and the time in which it gains one token.
fn pace(rate: &Rate) -> Result<(Duration, Duration), Exhausted> {
    let period = Duration::from_millis(rate.period_ms).min(MAX_PERIOD);
    Ok((period, period.checked_div(rate.limit).ok_or(Exhausted { retry_after_ms: None })?))
}

fn wait(wait: Duration) -> Exhausted {
    Exhausted { retry_after_ms: u64::try_from(wait.as_millis() + 1).ok() }
}

impl State {
    /// Takes one token if there is one. Without `commit` it only finds out.
    pub async fn throttle(
        &self,
        rate: Rate,
        commit: bool,
    ) -> Result<Result<(), Exhausted>, StoreError> {
        let Some(shared) = self.shared() else {
            return Ok(self.rates.throttle(rate, commit, Instant::now()));
        };
        let [period, per_token] = match pace(&rate) {
            Ok(pace) => <[_; 2]>::from(pace).map(|span| span.as_nanos() as i64),
            Err(never) => return Ok(Err(never)),
        };
        let throttle = "SELECT * FROM creel_throttle($1, $2, $3, $4) AS debt WHERE debt > 0";
        let key = rate.key.as_bytes();
        let overdrawn = shared.query(throttle, &[&key, &period, &per_token, &commit]).await?;
        let nanos = overdrawn.first().map(|row| row.get::<_, i64>(0).unsigned_abs());
        Ok(nanos.map_or(Ok(()), |nanos| Err(wait(Duration::from_nanos(nanos)))))
    }
}

/// Each bucket is the moment at which it will be full again.
#[derive(Default)]
pub struct Rates(Mutex<HashMap<String, Instant>>);

impl Rates {
    pub fn throttle(&self, rate: Rate, commit: bool, now: Instant) -> Result<(), Exhausted> {
        let (period, per_token) = pace(&rate)?;
        let mut buckets = self.0.lock();
        if buckets.len() >= MAX_BUCKETS && !buckets.contains_key(&rate.key) {
            buckets.retain(|_, full_at| *full_at > now);
            if buckets.len() >= MAX_BUCKETS {
                return Err(wait(per_token));
            }
        }
        let full_at = buckets.entry(rate.key).or_insert(now);
        let debt = full_at.saturating_duration_since(now).min(period) + per_token;
        if debt > period {
            return Err(wait(debt - period));
        }
        if commit {
            *full_at = now + debt;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(key: impl ToString) -> Rate {
        Rate { key: key.to_string(), limit: 3, period_ms: 3000 }
    }

    #[test]
    fn a_bucket_gives_its_limit_and_then_refills_evenly() {
        let (rates, start) = (Rates::default(), Instant::now());
        let granted = |at: u64| {
            (0..9)
                .filter(|_| {
                    rates.throttle(rate("a"), true, start + Duration::from_secs(at)).is_ok()
                })
                .count()
        };
        assert_eq!([0, 1, 60].map(granted), [3, 1, 3]);
    }

    #[test]
    fn the_table_is_bounded_and_forgets_only_full_buckets() {
        let (rates, start) = (Rates::default(), Instant::now());
        let granted =
            (0..MAX_BUCKETS + 5).filter(|key| rates.throttle(rate(key), true, start).is_ok());
        assert_eq!(granted.count(), MAX_BUCKETS);
        assert!(rates.throttle(rate("late"), true, start + Duration::from_secs(2)).is_ok());
    }
}
