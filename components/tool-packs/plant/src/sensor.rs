//! `mqtt_read_sensor`.

use creel_sdk::{Result, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::listing::Listing;
use crate::series::{self, Statistics};
use crate::store::{self, readings};
use crate::time::{self, Window};

pub fn tool() -> Tool {
    Tool::read(
        "mqtt_read_sensor",
        "Reads a device's stored temperature (°C) and vibration (mm/s) over at most 60 minutes. \
         A longer window keeps its end. `statistics` covers every reading in the window, also \
         when `items` is thinned.",
        read,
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
}

fn read(Arguments { device_id, from, to, limit }: Arguments) -> Result<Listing> {
    let mut listing = Listing::default();
    let limit = listing.bound("limit", limit.unwrap_or(300), 500);
    let asked = Window::parse(&from, &to)?;
    let window = asked.last_hour();
    let [from, to] = [window.from, window.to].map(time::spell);
    if window != asked {
        listing.note(format!(
            "The window was narrowed to its last 60 minutes, the most allowed: `from` is now {from}."
        ));
    }
    store::device(&device_id)?;
    let all = readings::within(&device_id, window)?;
    if all.is_empty() {
        listing.note(match readings::latest(&device_id, i64::MAX)?.map(time::spell) {
            Some(at) => format!("The window holds no readings. The device's latest is at {at}."),
            None => "The device has no readings at all.".into(),
        });
    } else if all.len() > limit {
        listing.note(format!("`items` is {limit} of the window's {} readings.", all.len()));
    }
    let items = series::thin(&all, limit).into_iter().map(|reading| {
        json!({ "temp": reading.temp, "vibration": reading.vibration, "time": time::spell(reading.at) })
    });
    Ok(listing
        .with("window", json!({ "from": from, "to": to }))
        .with("count", all.len())
        .with("statistics", Statistics::of(&all))
        .with("items", Vec::from_iter(items)))
}
