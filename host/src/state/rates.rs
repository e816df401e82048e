//! Token buckets, in memory.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::contract::counters::{Exhausted, Rate};

/// Past this many buckets in use at once, a new one starts empty.
const MOST_BUCKETS: usize = 10_000;

/// A longer period is treated as this, which keeps the arithmetic in range.
const LONGEST_PERIOD: Duration = Duration::from_secs(366 * 24 * 3600);

/// Each bucket is the moment at which it will be full again.
#[derive(Default)]
pub struct Rates(Mutex<HashMap<String, Instant>>);

impl Rates {
    /// Takes one token if there is one. Without `commit` it only finds out.
    pub fn throttle(&self, rate: Rate, commit: bool, now: Instant) -> Result<(), Exhausted> {
        let wait =
            |wait: Duration| Exhausted { retry_after_ms: u64::try_from(wait.as_millis() + 1).ok() };
        let period = Duration::from_millis(rate.period_ms).min(LONGEST_PERIOD);
        let per_token = period.checked_div(rate.limit).ok_or(Exhausted { retry_after_ms: None })?;
        let mut buckets = self.0.lock();
        if buckets.len() >= MOST_BUCKETS && !buckets.contains_key(&rate.key) {
            buckets.retain(|_, full_at| *full_at > now);
            if buckets.len() >= MOST_BUCKETS {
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
            (0..MOST_BUCKETS + 5).filter(|key| rates.throttle(rate(key), true, start).is_ok());
        assert_eq!(granted.count(), MOST_BUCKETS);
        assert!(rates.throttle(rate("late"), true, start + Duration::from_secs(2)).is_ok());
    }
}
