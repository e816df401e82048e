//! A made-up plant, which takes the same way in as a real one's files.

use std::fmt::Write;
use std::io::Cursor;

use creel_sdk::{Code, Failure, NoArguments, Result};

use crate::manuals::library::{self, Document};
use crate::sheet::{Config, Kind, Options, Readings, Records};
use crate::time::{self, DAY, HOUR, MINUTE};
use crate::{import, store};

macro_rules! files {
    ($($name:literal),*) => { [$((concat!("(demo)/", $name), include_str!($name))),*] };
}

const MANUALS: [(&str, &str); 5] =
    files!("pump.md", "fan.md", "compressor.txt", "cases.md", "bearings-zh.md");

const FAULTY: usize = 3;
/// Each device's usual temperature and vibration.
const USUAL: [(f64, f64); 9] = [
    (54.0, 1.9),
    (56.5, 2.2),
    (58.0, 2.3),
    (44.0, 2.9),
    (46.0, 3.1),
    (43.0, 2.7),
    (82.0, 3.4),
    (80.5, 3.2),
    (52.0, 1.7),
];
const HISTORY: i64 = 4 * HOUR;
const INTERVAL: i64 = 10_000;
/// Before the history, the faulty device has four readings a day for this long.
const WEEKS: i64 = 6 * 7 * DAY;

pub fn fill(_: NoArguments) -> Result<String> {
    if store::count("devices")? > 0 || !library::manuals()?.is_empty() {
        let message = "The plant has data already, so no demo data was added.";
        return Err(Failure::new(Code::Conflict, message));
    }
    let now = time::now() / 1000 * 1000;
    let (options, config) = (Options::default(), Config::default());
    let files = [
        (Kind::Devices, include_str!("devices.csv")),
        (Kind::WorkOrders, include_str!("workorders.csv")),
    ];
    store::change(|| {
        for (kind, file) in files {
            import::store_records(Records::read(kind, Cursor::new(file), &options, &config)?)?;
        }
        import::store_readings(Readings::open(
            Cursor::new(readings(now)),
            &options,
            &config,
            now,
        )?)?;
        library::store(
            MANUALS.into_iter().map(|(file, text)| Ok(Document::of_text(file.into(), text))),
        )
    })?;
    let [from, to] = [now - HOUR, now].map(time::spell);
    Ok(format!(
        "Added synthetic data: nine devices, their work orders, four hours of readings and five manuals.\n\
         DEV-003 shows a bearing fault in the last hour:\n  \
         creel call mqtt_read_sensor '{{\"deviceId\":\"DEV-003\",\"from\":\"{from}\",\"to\":\"{to}\",\"limit\":10}}' --profile ops-analyst"
    ))
}

fn readings(now: i64) -> String {
    let mut state = 1u64;
    let mut noise = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f64 / f64::from(1 << 23) - 1.0
    };
    let mut file = String::from("deviceId,time,temp,vibration,quality\n");
    for (device, (temp, vibration)) in (1..).zip(USUAL) {
        let weeks = (HISTORY + HOUR..WEEKS).step_by(6 * HOUR as usize).filter(|_| device == FAULTY);
        for ago in (0..=HISTORY).step_by(INTERVAL as usize).chain(weeks) {
            let drift = (ago as f64 / HOUR as f64 * 2.0 + device as f64).sin();
            // Damage to a raceway: vibration climbs first, with knocks, and heat follows it.
            let since = |onset: i64| match device {
                FAULTY => (1.0 - ago as f64 / onset as f64).max(0.0).powf(1.5),
                _ => 0.0,
            };
            let (damage, heat) = (since(55 * MINUTE), since(45 * MINUTE));
            let knock = if noise() > 0.92 { 1.6 * damage } else { 0.0 };
            // The bearing was sound six weeks ago, and has crept up since.
            let wear = -0.6 * (ago as f64 / WEEKS as f64).sqrt();
            let vibration = vibration
                + wear
                + 0.08 * drift
                + 5.6 * damage
                + knock
                + (0.12 + 0.35 * damage) * noise();
            let temp = temp + 0.5 * drift + 19.0 * heat + 0.15 * noise();
            let _ =
                writeln!(file, "DEV-00{device},{},{temp:.1},{vibration:.2},synthetic", now - ago);
        }
    }
    file
}
