//! `mqtt_read_sensor`.

use std::rc::Rc;

use creel_sdk::{Result, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::config::Config;
use crate::listing::Listing;
use crate::reading::metrics::{self, ANALYSTS};
use crate::series::{self, Figures, ITEM_METRICS, Point, Statistics, rounded};
use crate::store;
use crate::store::readings::{self, Metric, Metrics};
use crate::time::{self, Window};

pub fn tool(config: Rc<Config>) -> Tool {
    Tool::read(
        "mqtt_read_sensor",
        "Reads a device's stored temperature (°C) and vibration (mm/s). A window that is longer \
         than your profile allows keeps its end. `statistics` covers every good reading in the \
         window, also when `items` is thinned.",
        move |arguments| read(arguments, &config),
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Arguments {
    /// Such as DEV-003.
    device_id: String,
    /// The window's start in RFC 3339, such as 2026-03-01T09:00:00Z.
    from: String,
    /// The window's end in RFC 3339.
    to: String,
    /// How many readings to list: 300 by default, at most 500.
    #[schemars(range(min = 1), extend("default" = 300))]
    limit: Option<u64>,
    /// Other metrics to add, such as ["pressure"] or ["*"], if your profile lets you see them.
    #[schemars(length(max = 32))]
    metrics: Option<Vec<String>>,
}

/// A test for the metrics that a caller names.
pub fn named(names: &[String]) -> impl Fn(&str) -> bool + use<> {
    let is_all = names.iter().any(|name| name == "*");
    let names: Vec<_> = names.iter().filter_map(|name| metrics::own_name(name).ok()).collect();
    move |metric| is_all || names.iter().any(|name| name == metric)
}

fn read(
    Arguments { device_id, from, to, limit, metrics }: Arguments,
    config: &Config,
) -> Result<Listing> {
    let mut listing = Listing::default();
    let limit = listing.bound("limit", limit.unwrap_or(300), 500);
    let window = Window::parse(&from, &to)?;
    store::device(&device_id)?;
    let (is_named, is_usual) =
        (named(metrics.as_deref().unwrap_or_default()), |it: &str| ANALYSTS.contains(&it));
    let mut all = readings::within(&device_id, window, config, |it| is_usual(it) || is_named(it))?;

    // All but `metrics` speaks of these two alone, so that a profile withholds the rest by one name.
    let usual = ANALYSTS.map(|name| all.remove(name));
    let [temp, vibration] = usual.each_ref().map(|it| it.as_ref().map_or(&[][..], |it| &it.items));
    let (items, mut statistics) =
        (series::items(temp, vibration), json!(Statistics::of(temp, vibration)));
    for (name, Metric { bad, .. }) in
        ANALYSTS.iter().zip(&usual).filter_map(|(name, it)| Some((name, it.as_ref()?)))
    {
        if *bad > 0 {
            statistics["badQuality"][name] = json!(bad);
            listing.note(format!("Left out for bad quality: {bad} of the `{name}` readings."));
        }
    }
    if let Some(pruned) =
        usual.iter().flatten().map(|it| it.pruned).max().filter(|at| *at > window.from.max(0))
    {
        listing.note(format!(
            "Readings from before {} are past their retention, and gone.",
            time::spell(pruned)
        ));
    }
    if items.is_empty() {
        listing.note(match readings::latest(&device_id, i64::MAX, is_usual)?.map(time::spell) {
            Some(at) => {
                format!("The window holds no good readings. The device's latest is at {at}.")
            }
            None => "The device has no readings of `temp` or `vibration` at all.".into(),
        });
    } else if items.len() > limit {
        listing.note(format!("`items` is {limit} of the window's {} readings.", items.len()));
    }
    let listed = series::thin(&items, &ITEM_METRICS, limit).into_iter();
    let listed = listed.map(
        |it| json!({ "temp": it.temp, "vibration": it.vibration, "time": time::spell(it.at) }),
    );
    let listing = listing
        .with("window", window.spelt())
        .with("count", items.len())
        .with("statistics", statistics)
        .with("items", Vec::from_iter(listed));
    Ok(if metrics.is_some() { listing.with("metrics", others(all, limit)) } else { listing })
}

/// They share the `limit`.
fn others(all: Metrics<Point>, limit: usize) -> Map<String, Value> {
    let limit = (limit / all.len().max(1)).max(limit.min(4));
    let describe = |(name, Metric { unit, items, bad, .. }): (String, Metric<Point>)| {
        let statistics = Figures::of(&items).map(|Figures { min, max, mean, rms, slope }| {
            json!({ "mean": rounded(mean), "min": min, "max": max, "rms": rounded(rms), "trendPerHour": slope.map(rounded) })
        });
        let listed = series::thin(&items, &[|it| Some(it.1)], limit).into_iter();
        let listed: Vec<_> =
            listed.map(|(at, value)| json!({ "value": value, "time": time::spell(at) })).collect();
        let unit = Some(unit).filter(|it| !it.is_empty());
        (
            name,
            json!({ "unit": unit, "count": items.len(), "badQuality": bad, "statistics": statistics, "items": listed }),
        )
    };
    all.into_iter().map(describe).collect()
}
