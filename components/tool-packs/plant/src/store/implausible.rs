//! Readings from a clock that is wrong. They are kept apart, where they take no true reading's place.

use creel_sdk::Result;

use super::row::execute_many;
use crate::reading::Reading;

pub fn add<'a>(readings: impl Iterator<Item = &'a Reading>, received: i64) -> Result<()> {
    let insert =
        "INSERT INTO implausible_readings VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
    let params = |it: &Reading| {
        let (device, metric) = ((*it.device).into(), (*it.metric).into());
        Some(vec![device, metric, it.at.into(), it.value?.into(), received.into()])
    };
    execute_many(insert, readings.filter_map(params).collect())
}
