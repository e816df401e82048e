//! Each hour and each day of a series in one row, which outlasts its readings.

use std::collections::BTreeSet;

use creel_sdk::Result;
use creel_sdk::sql::Value;

use super::row::{Row, execute_many};
use super::{DATABASE, damaged, real};
use crate::time::{self, DAY, HOUR, Window};

const ADD: &str = "
    INSERT INTO summaries AS own VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
    ON CONFLICT (series, span_ms, start_ms) DO UPDATE SET
        good = own.good + excluded.good, bad = own.bad + excluded.bad,
        total = own.total + excluded.total,
        low = CASE WHEN own.low IS NULL OR excluded.low < own.low THEN excluded.low ELSE own.low END,
        high = CASE WHEN own.high IS NULL OR excluded.high > own.high THEN excluded.high ELSE own.high END";

const HOUR_FROM_READINGS: &str = "
    SELECT count(kept), count(*) - count(kept), coalesce(sum(kept), 0), min(kept), max(kept)
    FROM (SELECT CASE WHEN quality IS NULL THEN value END AS kept FROM measurements
        WHERE series = $1 AND at_ms >= $2 AND at_ms < $2 + $3) AS hour";

const DAY_FROM_HOURS: &str = "
    SELECT sum(good), sum(bad), sum(total), min(low), max(high) FROM summaries AS hours
    WHERE hours.series = $1 AND hours.span_ms = 3600000 AND hours.start_ms >= $2 AND hours.start_ms < $2 + $3";

/// The readings of a stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    pub start: i64,
    pub good: i64,
    pub bad: i64,
    total: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Summary {
    /// Of one reading, whose value is given if it is good.
    pub fn of(start: i64, value: Option<f64>) -> Self {
        let (good, total) = (value.is_some().into(), value.unwrap_or(0.0));
        Self { start, good, bad: 1 - good, total, low: value, high: value }
    }

    pub fn and(self, other: Self) -> Self {
        fn either(a: Option<f64>, b: Option<f64>, pick: impl Fn(f64, f64) -> f64) -> Option<f64> {
            a.zip(b).map(|(a, b)| pick(a, b)).or(a).or(b)
        }
        Self {
            start: self.start.min(other.start),
            good: self.good + other.good,
            bad: self.bad + other.bad,
            total: self.total + other.total,
            low: either(self.low, other.low, f64::min),
            high: either(self.high, other.high, f64::max),
        }
    }

    pub fn mean(&self) -> Option<f64> {
        (self.good > 0).then(|| self.total / self.good as f64)
    }
}

/// Joins the neighbours that fall into one step.
pub fn coarsen(fine: impl IntoIterator<Item = Summary>, step: i64) -> Vec<Summary> {
    let mut coarse = Vec::<Summary>::new();
    for summary in fine {
        match coarse.last_mut() {
            Some(last) if (last.start..last.start + step).contains(&summary.start) => {
                *last = last.and(summary)
            }
            _ => coarse.push(Summary { start: time::floor(summary.start, step), ..summary }),
        }
    }
    coarse
}

/// Counts in new rows, which come in the order of their series and times.
pub(super) fn add(rows: &[Row]) -> Result<()> {
    let mut params = Vec::new();
    for rows in rows.chunk_by(|a, b| a.series == b.series) {
        let readings =
            rows.iter().map(|it| Summary::of(it.at, it.value.filter(|_| it.quality.is_none())));
        let hours = coarsen(readings, HOUR);
        for (span, all) in [(DAY, coarsen(hours.iter().copied(), DAY)), (HOUR, hours)] {
            params.extend(all.into_iter().map(|Summary { start, good, bad, total, low, high }| {
                let counts = [rows[0].series, span, start, good, bad].map(Value::from);
                counts.into_iter().chain([total.into(), low.into(), high.into()]).collect()
            }));
        }
    }
    execute_many(ADD, params)
}

/// Works these hours of these series out anew, and their days.
pub(super) fn renew(hours: &BTreeSet<(i64, i64)>) -> Result<()> {
    let days = hours.iter().map(|(series, start)| (*series, time::floor(*start, DAY))).collect();
    for (span, figures, keys) in [(HOUR, HOUR_FROM_READINGS, hours), (DAY, DAY_FROM_HOURS, &days)] {
        let update = format!(
            "UPDATE summaries SET (good, bad, total, low, high) = ({figures})
            WHERE series = $1 AND start_ms = $2 AND span_ms = $3"
        );
        let params =
            keys.iter().map(|&(series, start)| vec![series.into(), start.into(), span.into()]);
        execute_many(&update, params.collect())?;
    }
    Ok(())
}

/// A series' hours or days that overlap a window, oldest first.
pub fn within(series: i64, span: i64, window: Window) -> Result<Vec<Summary>> {
    let read = "
        SELECT start_ms, good, bad, total, low, high FROM summaries
        WHERE series = $1 AND span_ms = $2 AND start_ms BETWEEN $3 AND $4 ORDER BY start_ms";
    let params = [series, span, time::floor(window.from, span), window.to].map(Value::from);
    let summary = |row: Vec<Value>| {
        use Value::Integer;
        let [Integer(start), Integer(good), Integer(bad), ref total, ref low, ref high] = row[..]
        else {
            return Err(damaged());
        };
        let total = real(total).ok_or_else(damaged)?;
        Ok(Summary { start, good, bad, total, low: real(low), high: real(high) })
    };
    DATABASE.table(read, &params)?.rows.into_iter().map(summary).collect()
}
