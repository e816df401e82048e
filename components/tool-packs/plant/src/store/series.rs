//! The series: each is one metric of one device.

use std::collections::BTreeMap;

use creel_sdk::Result;
use creel_sdk::sql::Value;

use super::{DATABASE, damaged, integer, placeholders, string};

pub struct Series {
    pub id: i64,
    pub metric: String,
    pub unit: String,
    /// Retention has removed readings from before this time.
    pub pruned: i64,
    /// The time of its last raw reading.
    pub last: Option<i64>,
}

/// The series of each of `ids` that is a device, by the metrics' names.
pub fn of_devices<'a>(ids: impl Iterator<Item = &'a str>) -> Result<BTreeMap<String, Vec<Series>>> {
    let (ids, mut found) = (Vec::from_iter(ids.map(Value::from)), BTreeMap::<_, Vec<_>>::new());
    for ids in ids.chunks(128) {
        let read = format!(
            "SELECT d.device, s.id, s.metric, s.unit, s.pruned_ms,
                (SELECT max(at_ms) FROM measurements WHERE series = s.id)
            FROM devices d LEFT JOIN series s ON s.device = d.device WHERE d.device IN ({})",
            placeholders(1, ids.len())
        );
        for row in DATABASE.table(&read, ids)?.rows {
            let [device, id, metric, unit, pruned, last] = &row[..] else { return Err(damaged()) };
            let series = || {
                let (metric, unit) = (string(metric)?.into(), string(unit)?.into());
                Some(Series {
                    id: integer(id)?,
                    metric,
                    unit,
                    pruned: integer(pruned)?,
                    last: integer(last),
                })
            };
            found.entry(string(device).ok_or_else(damaged)?.into()).or_default().extend(series());
        }
    }
    found.values_mut().for_each(|all| all.sort_by(|a, b| a.metric.cmp(&b.metric)));
    Ok(found)
}

pub fn of_device(id: &str) -> Result<Vec<Series>> {
    Ok(of_devices([id].into_iter())?.remove(id).unwrap_or_default())
}

pub fn add(device: &str, metric: &str, unit: &str) -> Result<Series> {
    let insert = "
        INSERT INTO series VALUES ($1, $2, (SELECT coalesce(max(id), 0) + 1 FROM series), $3, 0)
        RETURNING id";
    let added =
        DATABASE.execute(insert, &[device.into(), metric.into(), unit.into()])?.rows.concat();
    let id = added.first().and_then(integer).ok_or_else(damaged)?;
    Ok(Series { id, metric: metric.into(), unit: unit.into(), pruned: 0, last: None })
}
