//! Removes raw readings once they are older than `retention`. Their summaries stay.

use std::time::Duration;

use creel_sdk::sql::Value;
use creel_sdk::time::monotonic;
use creel_sdk::{Failure, Result};

use super::series::{Series, of_device};
use super::{DATABASE, damaged, released};
use crate::config::Config;
use crate::reading::metrics;
use crate::text::quote;
use crate::time::{self, DAY, HOUR};

/// With a day of each, one transaction stays short.
const SERIES_AT_ONCE: usize = 8;

const OLDEST: &str = "
    SELECT id, oldest FROM
        (SELECT id, (SELECT min(at_ms) FROM measurements WHERE series = id) AS oldest FROM series) AS each_series
    WHERE oldest < $1";

/// Says whether it is done, which it may not be within `limit`. It removes whole hours, so that an
/// hour has all of its readings or none.
pub fn prune(config: &Config, limit: Option<Duration>) -> Result<bool> {
    let Some(retention) = config.retention else { return Ok(true) };
    let (horizon, began) =
        (time::floor(time::now().saturating_sub(retention).max(0), HOUR), monotonic());
    loop {
        let overdue = DATABASE.table(OLDEST, &[horizon.into()])?.rows;
        if overdue.is_empty() {
            let delete = "DELETE FROM implausible_readings WHERE received_ms < $1";
            return DATABASE.execute(delete, &[horizon.into()]).map(|_| true);
        }
        for some in overdue.chunks(SERIES_AT_ONCE) {
            let cut = |row: &Vec<Value>| match row[..] {
                [Value::Integer(id), Value::Integer(oldest)] => {
                    Ok(vec![id.into(), horizon.min(time::floor(oldest, HOUR) + DAY).into()])
                }
                _ => Err(damaged()),
            };
            let cuts = some.iter().map(cut).collect::<Result<Vec<_>>>()?;
            DATABASE.transaction(|_| {
                DATABASE.execute_many(
                    "UPDATE series SET pruned_ms = $2 WHERE id = $1 AND pruned_ms < $2",
                    &cuts,
                )?;
                DATABASE.execute_many(
                    "DELETE FROM measurements WHERE series = $1 AND at_ms < $2",
                    &cuts,
                )
            })?;
            if limit.is_some_and(|limit| monotonic() - began > limit) {
                return Ok(false);
            }
        }
    }
}

/// Removes all of one metric of a device, and says how many raw readings that was.
pub fn remove(device: &str, metric: &str, config: &Config) -> Result<u64> {
    super::device(device)?;
    released::upgrade(config, None)?;
    let metric = metrics::own_name(metric).unwrap_or_default();
    super::change(|| {
        let all = of_device(device)?;
        let Some(Series { id, .. }) = all.iter().find(|it| it.metric == metric) else {
            let names: Vec<_> = all.iter().map(|it| quote(&it.metric)).collect();
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Err(Failure::invalid(format!(
                "The device has no such metric. It has {names}."
            )));
        };
        let delete =
            |rows: &str| DATABASE.execute(&format!("DELETE FROM {rows} = $1"), &[(*id).into()]);
        delete("series WHERE id")?;
        delete("summaries WHERE series")?;
        Ok(delete("measurements WHERE series")?.changed)
    })
}
