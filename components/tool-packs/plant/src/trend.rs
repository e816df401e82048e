//! `plant_trend`: weeks of a device's metrics, from their summaries.

use creel_sdk::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::config::Config;
use crate::sensor;
use crate::series::{Figures, Point, rounded};
use crate::store;
use crate::store::readings::{self, Metric, Metrics};
use crate::store::summaries::{self, Summary};
use crate::time::{self, DAY, HOUR, Window};

/// Hours are read while they are no more than this, and then days, which are joined if need be.
const MAX_STEPS: i64 = 240;
const USUAL_SPAN: i64 = 90 * DAY;

pub struct Trend {
    /// In whole steps, from the first that has a reading to the last.
    pub window: Window,
    pub step: i64,
    /// Each has at least one step.
    pub metrics: Metrics<Summary>,
}

impl Trend {
    pub fn of(
        device: &str,
        asked: Window,
        config: &Config,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let extent = |all: &Metrics<Summary>, step: i64| {
            let starts = || all.values().flat_map(|it| &it.items).map(|it| it.start);
            Some(Window { from: starts().min()?, to: starts().max()? + step - 1 })
        };
        let mut metrics = readings::summaries(device, asked, DAY, config, &wanted)?;
        let days = extent(&metrics, DAY).unwrap_or(asked);
        let length = days.to.min(asked.to) - days.from.max(asked.from);
        let step =
            if length < MAX_STEPS * HOUR { HOUR } else { (length / (MAX_STEPS * DAY) + 1) * DAY };
        if step == HOUR {
            metrics = readings::summaries(device, asked, HOUR, config, &wanted)?;
        }
        metrics.retain(|_, metric| !metric.items.is_empty());
        for Metric { items, .. } in metrics.values_mut() {
            *items = summaries::coarsen(items.iter().copied(), step);
        }
        Ok(Self { window: extent(&metrics, step).unwrap_or(asked), step, metrics })
    }
}

/// Each step's mean, at its start.
pub fn means(steps: &[Summary]) -> Vec<Point> {
    steps.iter().filter_map(|it| Some((it.start, it.mean()?))).collect()
}

/// The slope of the steps' means.
pub fn per_day(steps: &[Summary]) -> Option<f64> {
    Some(Figures::of(&means(steps))?.slope? * 24.0)
}

pub fn whole(steps: &[Summary]) -> Summary {
    steps.iter().copied().reduce(Summary::and).unwrap_or_default()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Arguments {
    /// Such as DEV-003.
    device_id: String,
    /// In RFC 3339. By default, 90 days before `to`.
    from: Option<String>,
    /// In RFC 3339. By default, the device's latest reading.
    to: Option<String>,
    /// By default, all.
    metrics: Option<Vec<String>>,
}

pub fn read(
    Arguments { device_id, from, to, metrics }: Arguments,
    config: &Config,
) -> Result<Value> {
    store::device(&device_id)?;
    let wanted = sensor::named(&metrics.unwrap_or_else(|| vec!["*".into()]));
    let to = match to {
        Some(to) => to,
        None if from.is_some() => time::spell(time::now()),
        None => {
            time::spell(readings::latest(&device_id, i64::MAX, &wanted)?.unwrap_or_else(time::now))
        }
    };
    let asked = match from {
        Some(from) => Window::parse(&from, &to)?,
        None => Window::before(Window::parse("1970-01-01T00:00:00Z", &to)?.to, USUAL_SPAN),
    };
    let Trend { window, step, metrics } = Trend::of(&device_id, asked, config, wanted)?;
    let describe = |(name, Metric { unit, items, .. }): (String, Metric<Summary>)| {
        let all = whole(&items);
        let steps = items.iter().map(|it| {
            json!({ "time": time::spell(it.start), "count": it.good, "mean": it.mean().map(rounded), "min": it.low, "max": it.high })
        });
        let figures = json!({
            "unit": Some(unit).filter(|it| !it.is_empty()),
            "count": all.good,
            "badQuality": all.bad,
            "mean": all.mean().map(rounded),
            "min": all.low,
            "max": all.high,
            "trendPerDay": per_day(&items).map(rounded),
            "items": Vec::from_iter(steps),
        });
        (name, figures)
    };
    let step = if step == HOUR { "1h".into() } else { format!("{}d", step / DAY) };
    Ok(
        json!({ "window": window.spelt(), "step": step, "metrics": Map::from_iter(metrics.into_iter().map(describe)) }),
    )
}
