//! Reads of the readings. One whose time is implausible belongs to no window.

use creel_sdk::sql::Value;
use creel_sdk::{Code, Failure, Result};

use super::DATABASE;
use crate::series::Reading;
use crate::time::Window;

/// Keeps one result well below what `sql` returns at once.
const PAGE: u32 = 50_000;
/// An hour at over 500 readings a second.
const MAX_READINGS: usize = 2_000_000;

const READ: &str = "
    SELECT at_ms, seq, temperature, vibration FROM readings
    WHERE device = $1 AND implausible = 0 AND at_ms BETWEEN $2 AND $3 AND (at_ms > $2 OR seq > $4)
    ORDER BY at_ms, seq LIMIT $5";

const LATEST: &str = "
    SELECT at_ms FROM readings WHERE device = $1 AND implausible = 0 AND at_ms <= $2
    ORDER BY at_ms DESC LIMIT 1";

/// All of a known device's readings in a window, oldest first.
pub fn within(device: &str, window: Window) -> Result<Vec<Reading>> {
    let number = |value: &Value| if let Value::Real(it) = *value { Some(it) } else { None };
    let (mut readings, mut after) = (Vec::new(), (window.from, i64::MIN));
    while readings.len() <= MAX_READINGS {
        let params = [device.into(), after.0.into(), window.to.into(), after.1.into(), PAGE.into()];
        let rows = DATABASE.table(READ, &params)?.rows;
        for row in &rows {
            let &[Value::Integer(at), Value::Integer(seq), ref temp, ref vibration] = &row[..]
            else {
                return Err(Failure::unavailable("A stored reading is damaged."));
            };
            readings.push(Reading { at, temp: number(temp), vibration: number(vibration) });
            after = (at, seq);
        }
        if rows.len() < PAGE as usize {
            return Ok(readings);
        }
    }
    let message = "The window holds over two million readings. Ask for a shorter one.";
    Err(Failure::new(Code::LimitExceeded, message))
}

/// The time of a known device's last reading up to `until`.
pub fn latest(device: &str, until: i64) -> Result<Option<i64>> {
    Ok(match DATABASE.table(LATEST, &[device.into(), until.into()])?.rows.concat()[..] {
        [Value::Integer(at)] => Some(at),
        _ => None,
    })
}
