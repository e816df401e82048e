//! Stores readings, each once, and keeps their summaries in step. For use in a [`change`](super::change).

use std::collections::{BTreeMap, BTreeSet};

use creel_sdk::Result;
use creel_sdk::sql::Value;

use super::row::{Row, execute_many};
use super::series::{self, Series};
use super::{DATABASE, damaged, integer, placeholders, real, summaries};
use crate::reading::Reading;
use crate::text::quote;
use crate::time::{self, HOUR};

/// A device that names its members anew each time must not fill the store with series.
const MAX_METRICS: usize = 256;

/// PostgreSQL gains from longer statements, and SQLite binds them in quadratic time.
const ROWS_IN_A_STATEMENT: usize = 8;
const KEYS_IN_A_QUERY: usize = 4096;

pub(super) const TELEMETRY: i64 = 0;

/// What became of a reading.
#[derive(Clone, PartialEq)]
pub enum Written {
    Added,
    Unchanged,
    /// It corrects an earlier import.
    Replaced,
    /// Its own source has given another value for its device, metric and time.
    Differs,
    UnknownDevice,
    /// Its series has this other unit.
    OtherUnit(String),
    /// Its hour is only a summary now, which may or may not count it already.
    Expired,
    TooManyMetrics,
}

impl Written {
    /// Why it was not stored.
    pub fn problem(&self, Reading { device, metric, unit, .. }: &Reading) -> Option<String> {
        let words = |unit: &str| {
            if unit.is_empty() { "without a unit".into() } else { format!("in {unit}") }
        };
        Some(match self {
            Self::Added | Self::Unchanged | Self::Replaced => return None,
            Self::Differs => {
                format!("an earlier reading has the same device and time, and another `{metric}`.")
            }
            Self::UnknownDevice => {
                format!(
                    "there is no device {}. Import it with `plant_import_devices` first",
                    quote(device)
                )
            }
            Self::OtherUnit(stored) => format!(
                "the `{metric}` of {} is kept {}, and this is {}. Map its unit or another metric, or use `plant_remove_readings`",
                quote(device),
                words(stored),
                words(unit)
            ),
            Self::Expired => "its hour is past `retention`, and has been summarised already".into(),
            Self::TooManyMetrics => {
                format!(
                    "the device {} has {MAX_METRICS} metrics, the most allowed. Map others to \"ignore\"",
                    quote(device)
                )
            }
        })
    }
}

/// A reading that is there.
#[derive(Clone, Copy)]
struct Held {
    seq: i64,
    value: Option<f64>,
    is_bad: bool,
    source: i64,
}

pub struct Writer {
    source: i64,
    /// The series and the start of each hour in which a reading was replaced.
    stale_hours: BTreeSet<(i64, i64)>,
}

impl Writer {
    pub fn for_telemetry() -> Self {
        Self { source: TELEMETRY, stale_hours: BTreeSet::new() }
    }

    /// It must be [finished](Self::finish).
    pub fn for_import() -> Self {
        Self { source: time::now(), stale_hours: BTreeSet::new() }
    }

    pub fn write(&mut self, readings: &[Reading]) -> Result<Vec<Written>> {
        let mut written = vec![Written::Added; readings.len()];
        let Placed { rows, earlier, pruned } = place(readings, &mut written)?;
        let (held, expired) = (look_up(earlier)?, expired_hours(pruned)?);
        let (mut new, mut changed) = (Vec::with_capacity(readings.len()), Vec::new());
        let is_all_new = held.is_empty() && expired.is_empty();
        for same in rows.values().flat_map(|rows| rows.chunk_by(|a, b| a.1.at == b.1.at)) {
            if let ([(_, only)], true) = (same, is_all_new) {
                new.push(*only);
                continue;
            }
            let (key, source) = ((same[0].1.series, same[0].1.at), self.source);
            let hour = (key.0, time::floor(key.1, HOUR));
            let stored = held.get(&key).map_or(&[][..], Vec::as_slice);
            let mut current = stored.first().copied();
            for &(index, row) in same {
                let own = Held {
                    seq: current.map_or(0, |it| it.seq),
                    value: row.value,
                    is_bad: row.quality.is_some(),
                    source,
                };
                let is_like = |it: &Held| (it.value, it.is_bad) == (own.value, own.is_bad);
                let is_correctable =
                    |it: &Held| source != TELEMETRY && ![TELEMETRY, source].contains(&it.source);
                written[index] = match current {
                    None if expired.contains(&hour) => Written::Expired,
                    None => {
                        current = Some(own);
                        new.push(row);
                        continue;
                    }
                    Some(_) if stored.iter().skip(1).any(is_like) => Written::Unchanged,
                    // Marked as this import's even if it is the same, so that a later row cannot replace it.
                    Some(old) if is_correctable(&old) => {
                        current = Some(own);
                        changed.push(Row { seq: old.seq, ..row });
                        self.stale_hours.extend((!is_like(&old)).then_some(hour));
                        if is_like(&old) { Written::Unchanged } else { Written::Replaced }
                    }
                    Some(old)
                        if is_like(&old) || old.source == TELEMETRY && source != TELEMETRY =>
                    {
                        Written::Unchanged
                    }
                    Some(_) => Written::Differs,
                };
            }
        }
        insert(&new, self.source)?;
        self.update(&changed)?;
        Ok(written)
    }

    fn update(&self, rows: &[Row]) -> Result<()> {
        let update = "
            UPDATE measurements SET value = $4, quality = $5, source = $6
            WHERE series = $1 AND at_ms = $2 AND seq = $3";
        let params = |it: &Row| {
            vec![
                it.series.into(),
                it.at.into(),
                it.seq.into(),
                it.value.into(),
                it.quality.into(),
                self.source.into(),
            ]
        };
        execute_many(update, rows.iter().map(params).collect())
    }

    pub fn finish(self) -> Result<()> {
        summaries::renew(&self.stale_hours)
    }
}

struct Placed<'a> {
    /// Each series' rows in the order of time, with their places among the readings.
    rows: BTreeMap<i64, Vec<(usize, Row<'a>)>>,
    /// The series and times that may be taken, as they are not after the series' last reading.
    earlier: Vec<(i64, i64)>,
    /// The series and hours that retention may have emptied.
    pruned: BTreeSet<(i64, i64)>,
}

/// Finds or makes each reading's series, or says in `written` why it has none.
fn place<'a>(readings: &'a [Reading], written: &mut [Written]) -> Result<Placed<'a>> {
    let mut ids: Vec<_> = readings.iter().map(|it| &*it.device).collect();
    ids.dedup_by(|a, b| std::ptr::eq(*a, *b));
    let mut devices = series::of_devices(BTreeSet::from_iter(ids).into_iter())?;
    let mut placed = Placed { rows: BTreeMap::new(), earlier: Vec::new(), pruned: BTreeSet::new() };
    for (index, Reading { device, metric, at, value, unit, quality, .. }) in
        readings.iter().enumerate()
    {
        let Some(all) = devices.get_mut(&**device) else {
            written[index] = Written::UnknownDevice;
            continue;
        };
        let place = all.iter().position(|it| it.metric == **metric).unwrap_or(all.len());
        // A reading without a value says nothing of the unit, and cannot found a series.
        let is_unit_known = value.is_some() || !unit.is_empty();
        if place == all.len() {
            if place >= MAX_METRICS || !is_unit_known {
                written[index] =
                    if is_unit_known { Written::TooManyMetrics } else { Written::Unchanged };
                continue;
            }
            all.push(series::add(device, metric, unit)?);
        }
        let Series { id, unit: own, pruned, last, .. } = &all[place];
        if own != unit && is_unit_known {
            written[index] = Written::OtherUnit(own.clone());
            continue;
        }
        if Some(*at) <= *last {
            placed.earlier.push((*id, *at));
        }
        if at < pruned {
            placed.pruned.insert((*id, time::floor(*at, HOUR)));
        }
        placed.rows.entry(*id).or_default().push((
            index,
            Row { series: *id, at: *at, seq: 0, value: *value, quality: quality.as_deref() },
        ));
    }
    // Of two with one identity, the first stays first.
    placed.rows.values_mut().for_each(|rows| rows.sort_by_key(|(_, row)| row.at));
    Ok(placed)
}

/// The rows of a query on `wanted`, a table of the pairs. They are whole numbers, so they are safe as text.
fn join(pairs: &[(i64, i64)], columns: &str, rest: &str) -> Result<Vec<Vec<Value>>> {
    let mut rows = Vec::new();
    for pairs in pairs.chunks(KEYS_IN_A_QUERY) {
        let list: Vec<_> =
            pairs.iter().map(|(first, second)| format!("({first},{second})")).collect();
        let read = format!(
            "SELECT {columns} FROM (VALUES {}) AS wanted CROSS JOIN {rest}",
            list.join(",")
        );
        rows.extend(DATABASE.table(&read, &[])?.rows);
    }
    Ok(rows)
}

fn look_up(mut keys: Vec<(i64, i64)>) -> Result<BTreeMap<(i64, i64), Vec<Held>>> {
    keys.sort_unstable();
    keys.dedup();
    let rest = "measurements WHERE series = column1 AND at_ms = column2 ORDER BY seq";
    let mut held = BTreeMap::<_, Vec<_>>::new();
    for row in join(&keys, "series, at_ms, seq, source, value, quality", rest)? {
        use Value::Integer;
        let [Integer(series), Integer(at), Integer(seq), Integer(source), ref value, ref quality] =
            row[..]
        else {
            return Err(damaged());
        };
        let own = Held { seq, value: real(value), is_bad: *quality != Value::Null, source };
        held.entry((series, at)).or_default().push(own);
    }
    Ok(held)
}

/// Those that have a summary and no readings.
fn expired_hours(hours: BTreeSet<(i64, i64)>) -> Result<BTreeSet<(i64, i64)>> {
    let rest = format!(
        "summaries s WHERE s.series = column1 AND span_ms = {HOUR} AND start_ms = column2 AND NOT EXISTS
        (SELECT 1 FROM measurements m WHERE m.series = s.series AND at_ms >= start_ms AND at_ms < start_ms + {HOUR})"
    );
    let rows = join(&Vec::from_iter(hours), "s.series, start_ms", &rest)?;
    Ok(rows.iter().filter_map(|row| integer(row.first()?).zip(integer(row.last()?))).collect())
}

/// Adds rows that are not there, which come in the order of their series and times.
pub(super) fn insert(rows: &[Row], source: i64) -> Result<()> {
    // Nearly all rows are plain, and half the parameters make them much quicker.
    let (plain, others): (Vec<&Row>, Vec<_>) =
        rows.iter().partition(|it| it.seq == 0 && it.quality.is_none());
    let mut lists = Vec::with_capacity(plain.len() / ROWS_IN_A_STATEMENT);
    let mut singles = others;
    for series in plain.chunk_by(|a, b| a.series == b.series) {
        let (groups, rest) = series.as_chunks::<ROWS_IN_A_STATEMENT>();
        for group in groups {
            let mut params = Vec::with_capacity(2 + 2 * ROWS_IN_A_STATEMENT);
            params.extend([group[0].series, source].map(Value::from));
            for row in group {
                params.push(row.at.into());
                params.push(row.value.into());
            }
            lists.push(params);
        }
        singles.extend(rest);
    }
    let start = "INSERT INTO measurements (series, source, at_ms, value, seq, quality) VALUES";
    let row = |row| format!("($1, $2, {}, 0, NULL)", placeholders(3 + 2 * row, 2));
    execute_many(
        &format!("{start} {}", Vec::from_iter((0..ROWS_IN_A_STATEMENT).map(row)).join(", ")),
        lists,
    )?;
    let params = |it: &Row| {
        vec![
            it.series.into(),
            source.into(),
            it.at.into(),
            it.value.into(),
            it.seq.into(),
            it.quality.into(),
        ]
    };
    execute_many(
        &format!("{start} ({})", placeholders(1, 6)),
        singles.into_iter().map(params).collect(),
    )?;
    summaries::add(rows)
}
