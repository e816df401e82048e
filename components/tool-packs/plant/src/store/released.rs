//! The readings of version 1. They move to the current tables page by page, before any new reading
//! is stored. A tool that only reads cannot move them, so it reads what is left of them in place.

use std::time::Duration;

use creel_sdk::Result;
use creel_sdk::sql::Value;
use creel_sdk::time::monotonic;

use super::row::Row;
use super::writer::{self, TELEMETRY};
use super::{DATABASE, Formats, damaged, implausible, integer, real, series, string};
use crate::config::Config;
use crate::reading::metrics::{self, ANALYSTS};
use crate::reading::{Reading, is_impossible, quality, stated_units};
use crate::time::{self, Window};

const PAGE: usize = 20_000;

/// Stands for all of version 1's imports.
const IMPORT: i64 = 1;

const COLUMNS: &str = "device, seq, at_ms, implausible, temperature, vibration, quality, unit";

/// A temperature or a vibration of one row.
pub struct Old {
    pub reading: Reading,
    seq: i64,
    is_plausible: bool,
}

/// Version 1 kept a row's unit and quality without heeding them. One that is not known is still
/// passed over, so that all that was in a window stays there.
fn convert(row: &[Value], config: &Config, all: &mut Vec<Old>) -> Result<()> {
    use Value::{Integer, Text};
    let [
        Text(device),
        Integer(seq),
        Integer(at),
        Integer(implausible),
        temp,
        vibration,
        mark,
        unit,
    ] = row
    else {
        return Err(damaged());
    };
    let mark = string(mark).filter(|it| quality::is_good(it, &config.mapping) == Ok(false));
    let units =
        string(unit).and_then(|it| stated_units(it, &config.mapping).ok()).unwrap_or_default();
    let bases = ANALYSTS.map(|metric| metrics::usual_unit(metric).unwrap_or_default());
    let foreign = units.iter().find(|it| !bases.contains(&&*it.base));
    for ((metric, base), raw) in ANALYSTS.into_iter().zip(bases).zip([temp, vibration]) {
        let Some(raw) = real(raw) else { continue };
        let own = units.iter().find(|it| it.base == base);
        let value = own.map_or(raw, |unit| unit.convert(raw));
        // An acceleration or a displacement was never a velocity.
        let is_foreign =
            own.is_none() && (metric == metrics::VIBRATION || real(vibration).is_none());
        let quality = mark.or(foreign.filter(|_| is_foreign).map(|it| &*it.name));
        let quality =
            quality.or(is_impossible(raw, value, base).then_some("impossible")).map(Into::into);
        let (device, metric) = (device.as_str().into(), metric.into());
        let reading = Reading {
            device,
            metric,
            at: *at,
            value: Some(value),
            unit: base.into(),
            quality,
            origin: 0,
        };
        all.push(Old { reading, seq: *seq, is_plausible: *implausible == 0 });
    }
    Ok(())
}

/// Visits a device's readings in a window, oldest first.
pub fn within(
    device: &str,
    window: Window,
    config: &Config,
    mut visit: impl FnMut(&Reading) -> Result<()>,
) -> Result<()> {
    let read = format!(
        "SELECT {COLUMNS} FROM readings
        WHERE device = $1 AND implausible = 0 AND at_ms BETWEEN $2 AND $3 AND (at_ms > $2 OR seq > $4)
        ORDER BY at_ms, seq LIMIT {PAGE}"
    );
    let mut after = [window.from.into(), i64::MIN.into()];
    loop {
        let [at, seq] = after;
        let (rows, mut page) =
            (DATABASE.table(&read, &[device.into(), at, window.to.into(), seq])?.rows, Vec::new());
        rows.iter().try_for_each(|row| convert(row, config, &mut page))?;
        page.iter().try_for_each(|old| visit(&old.reading))?;
        let Some(last) = rows.get(PAGE - 1) else { return Ok(()) };
        after = [last[2].clone(), last[1].clone()];
    }
}

pub fn latest(device: &str, until: i64) -> Result<Option<i64>> {
    let read =
        "SELECT max(at_ms) FROM readings WHERE device = $1 AND implausible = 0 AND at_ms <= $2";
    Ok(DATABASE
        .table(read, &[device.into(), until.into()])?
        .rows
        .concat()
        .first()
        .and_then(integer))
}

pub fn count() -> Result<i64> {
    let read = "SELECT count(temperature) + count(vibration) FROM readings";
    DATABASE.table(read, &[])?.rows.concat().first().and_then(integer).ok_or_else(damaged)
}

/// Says whether nothing of version 1 is left, which may not be so after `limit`.
pub fn upgrade(config: &Config, limit: Option<Duration>) -> Result<bool> {
    let (began, mut moved) = (monotonic(), 0);
    while Formats::read()?.released {
        if limit.is_some_and(|limit| monotonic() - began > limit) {
            return Ok(false);
        }
        // Another process may have got there first.
        moved +=
            super::change(|| if Formats::read()?.released { move_page(config) } else { Ok(0) })?;
        creel_sdk::context::progress(moved as f64, None, Some("earlier rows upgraded"));
    }
    Ok(true)
}

fn move_page(config: &Config) -> Result<usize> {
    let read = format!("SELECT {COLUMNS} FROM readings ORDER BY device, seq LIMIT {PAGE}");
    let (rows, mut page) = (DATABASE.table(&read, &[])?.rows, Vec::new());
    let Some(last) = rows.last() else {
        DATABASE.execute("DROP TABLE readings", &[])?;
        return DATABASE.execute("DELETE FROM plant_schema WHERE version = 1", &[]).map(|_| 0);
    };
    rows.iter().try_for_each(|row| convert(row, config, &mut page))?;
    implausible::add(page.iter().filter(|it| !it.is_plausible).map(|it| &it.reading), time::now())?;
    let (mut imported, mut heard) = (Vec::new(), Vec::new());
    for same in page.chunk_by(|a, b| a.reading.device == b.reading.device) {
        let device = &same[0].reading.device;
        let mut all = series::of_device(device)?;
        for Old { reading, seq, .. } in same.iter().filter(|it| it.is_plausible) {
            let Reading { metric, at, value, unit, quality, .. } = reading;
            let place = all.iter().position(|it| it.metric == **metric).unwrap_or(all.len());
            if place == all.len() {
                all.push(series::add(device, metric, unit)?);
            }
            let row = Row {
                series: all[place].id,
                at: *at,
                seq: *seq,
                value: *value,
                quality: quality.as_deref(),
            };
            // An import gave each row a negative number, and never two rows one time.
            if *seq < 0 { imported.push(Row { seq: -1, ..row }) } else { heard.push(row) }
        }
    }
    for (mut rows, source) in [(imported, IMPORT), (heard, TELEMETRY)] {
        rows.sort_by_key(|it| (it.series, it.at));
        writer::insert(&rows, source)?;
    }
    DATABASE.execute("DELETE FROM readings WHERE (device, seq) <= ($1, $2)", &last[..2])?;
    Ok(rows.len())
}
