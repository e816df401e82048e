//! Reads of a device's readings, and of their summaries, in whichever format holds them.

use std::collections::BTreeMap;

use creel_sdk::sql::Value;
use creel_sdk::{Code, Failure, Result};

use super::series::{self, Series};
use super::summaries::{self, Summary};
use super::{DATABASE, Formats, damaged, integer, real, released};
use crate::config::Config;
use crate::series::Point;
use crate::time::{self, HOUR, Window};

/// Keeps one result well below what `sql` returns at once.
const PAGE: usize = 100_000;
/// An hour of two metrics, each at over 500 readings a second.
const MAX_READINGS: usize = 4_000_000;

/// One metric of a device.
pub struct Metric<T> {
    pub unit: String,
    /// Oldest first.
    pub items: Vec<T>,
    /// How many bad readings `items` leaves out.
    pub bad: usize,
    /// Retention has removed readings from before this time.
    pub pruned: i64,
}

/// By their names.
pub type Metrics<T> = BTreeMap<String, Metric<T>>;

fn metric<'a, T>(all: &'a mut Metrics<T>, name: &str, unit: &str) -> &'a mut Metric<T> {
    all.entry(name.into()).or_insert_with(|| Metric {
        unit: unit.into(),
        items: Vec::new(),
        bad: 0,
        pruned: 0,
    })
}

fn series(formats: Formats, device: &str) -> Result<Vec<Series>> {
    if formats.current { series::of_device(device) } else { Ok(Vec::new()) }
}

/// The good readings in a window, of each metric that is `wanted`.
pub fn within(
    device: &str,
    window: Window,
    config: &Config,
    wanted: impl Fn(&str) -> bool,
) -> Result<Metrics<Point>> {
    let read = format!(
        "SELECT at_ms, CASE WHEN quality IS NULL THEN value END FROM measurements
        WHERE series = $1 AND at_ms BETWEEN $2 AND $3 ORDER BY at_ms, seq LIMIT {PAGE} OFFSET $4"
    );
    let (mut all, mut count) = (Metrics::new(), 0);
    let mut add = |metric: &mut Metric<Point>, at, value: Option<f64>| {
        metric.items.extend(value.map(|value| (at, value)));
        metric.bad += usize::from(value.is_none());
        count += 1;
        let advice = "The window holds over four million readings. Ask for a shorter one.";
        if count > MAX_READINGS { Err(Failure::new(Code::LimitExceeded, advice)) } else { Ok(()) }
    };
    super::view(|formats| {
        for series in series(formats, device)?.iter().filter(|it| wanted(&it.metric)) {
            let own = metric(&mut all, &series.metric, &series.unit);
            own.pruned = series.pruned;
            // Where the next page starts, and how many readings of that instant have been read.
            let (mut from, mut taken) = (window.from, 0);
            loop {
                let rows = DATABASE
                    .table(&read, &[series.id, from, window.to, taken].map(Value::from))?
                    .rows;
                for row in &rows {
                    let [Value::Integer(at), ref value] = row[..] else { return Err(damaged()) };
                    (from, taken) = (at, if at == from { taken + 1 } else { 1 });
                    add(own, at, real(value))?;
                }
                if rows.len() < PAGE {
                    break;
                }
            }
        }
        if formats.released {
            released::within(device, window, config, |it| match wanted(&it.metric) {
                true => add(
                    metric(&mut all, &it.metric, &it.unit),
                    it.at,
                    it.value.filter(|_| it.quality.is_none()),
                ),
                false => Ok(()),
            })?;
            all.values_mut().for_each(|metric| metric.items.sort_by_key(|(at, _)| *at));
        }
        Ok(())
    })?;
    Ok(all)
}

/// The hours or the days that overlap a window, of each metric that is `wanted`.
pub fn summaries(
    device: &str,
    window: Window,
    span: i64,
    config: &Config,
    wanted: impl Fn(&str) -> bool,
) -> Result<Metrics<Summary>> {
    let mut all = Metrics::new();
    super::view(|formats| {
        for series in series(formats, device)?.iter().filter(|it| wanted(&it.metric)) {
            metric(&mut all, &series.metric, &series.unit).items =
                summaries::within(series.id, span, window)?;
        }
        if formats.released {
            let whole = Window {
                from: time::floor(window.from, span),
                to: time::floor(window.to, span) + span - 1,
            };
            released::within(device, whole, config, |it| {
                let own = Summary::of(
                    time::floor(it.at, span),
                    it.value.filter(|_| it.quality.is_none()),
                );
                if wanted(&it.metric) {
                    let items = &mut metric(&mut all, &it.metric, &it.unit).items;
                    match items.binary_search_by_key(&own.start, |it| it.start) {
                        Ok(place) => items[place] = items[place].and(own),
                        Err(place) => items.insert(place, own),
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    })?;
    Ok(all)
}

/// The time of the last reading up to `until` among the `wanted` metrics. Of one that retention has
/// removed, only the hour is known.
pub fn latest(device: &str, until: i64, wanted: impl Fn(&str) -> bool) -> Result<Option<i64>> {
    let read = format!(
        "SELECT coalesce((SELECT max(at_ms) FROM measurements WHERE series = $1 AND at_ms <= $2),
            (SELECT max(start_ms) FROM summaries WHERE series = $1 AND span_ms = {HOUR} AND start_ms <= $2))"
    );
    super::view(|formats| {
        let mut latest = if formats.released { released::latest(device, until)? } else { None };
        for series in series(formats, device)?.iter().filter(|it| wanted(&it.metric)) {
            let found = DATABASE.table(&read, &[series.id.into(), until.into()])?.rows.concat();
            latest = latest.max(found.first().and_then(integer));
        }
        Ok(latest)
    })
}

/// How many raw readings there are.
pub fn count() -> Result<i64> {
    super::view(|formats| {
        let old = if formats.released { released::count()? } else { 0 };
        let tables =
            ["measurements", "implausible_readings"].into_iter().filter(|_| formats.current);
        tables.map(super::count).chain([Ok(old)]).sum()
    })
}
