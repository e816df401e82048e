//! Stores devices and work orders. One that is there already is brought up to date.

use creel_sdk::Result;
use creel_sdk::sql::Value;
use serde::Serialize;

use super::{DATABASE, known_devices};
use crate::reading::Problem;
use crate::sheet::{Kind, Records};

const ROWS_AT_ONCE: usize = 2048;

/// What became of a file's rows.
#[derive(Default, Serialize)]
pub struct Imported {
    pub added: u64,
    pub updated: u64,
    pub unchanged: u64,
}

/// Takes out the rows of devices that are not there, as bad ones. For use in a [`change`](super::change).
pub fn require_devices(Records { kind, rows, columns, skipped, .. }: &mut Records) -> Result<()> {
    if *kind != Kind::Devices {
        let known = known_devices(rows.iter().filter_map(|(_, values)| values[0].as_deref()))?;
        let mut unknown: Vec<_> = rows
            .extract_if(.., |(_, values)| !values[0].as_ref().is_some_and(|it| known.contains(it)))
            .collect();
        unknown.sort();
        for (number, values) in unknown {
            skipped.add(
                number,
                unknown_device(values[0].as_deref().unwrap_or_default()).at(columns[0].1),
            );
        }
    }
    Ok(())
}

pub fn unknown_device(id: &str) -> Problem {
    Problem::about(
        id,
        "is no device. Import it with `plant_import_devices` first, or map it to one",
    )
    .mend("values.deviceId", id, "\"?\"")
}

/// For use in a [`change`](super::change).
pub fn store(records: &Records) -> Result<Imported> {
    let Statements { insert, update } = Statements::of(records);
    let mut imported = Imported::default();
    for rows in records.rows.chunks(ROWS_AT_ONCE) {
        let values = |(_, values): &(_, Vec<Option<String>>)| {
            values.iter().map(|it| it.as_deref().into()).collect()
        };
        let params: Vec<Vec<Value>> = rows.iter().map(values).collect();
        let added = DATABASE.execute_many(&insert, &params)?;
        let is_all_new = added == rows.len() as u64;
        let updated = if is_all_new { 0 } else { DATABASE.execute_many(&update, &params)? };
        imported.added += added;
        imported.updated += updated;
        imported.unchanged += rows.len() as u64 - added - updated;
    }
    Ok(imported)
}

/// Both take a row's values. They name only the file's columns, so that the others stay as they are.
struct Statements {
    insert: String,
    update: String,
}

impl Statements {
    fn of(Records { kind, columns, .. }: &Records) -> Self {
        let all = (1..)
            .zip(columns)
            .map(|(number, (field, _))| (field.stored_as, format!("CAST(${number} AS TEXT)")));
        let all: Vec<_> = all.collect();
        let (keys, others) = all.split_at(kind.keys());
        let table = if *kind == Kind::Devices { "devices" } else { "work_orders" };
        let (names, values): (Vec<_>, Vec<_>) = all.iter().cloned().unzip();
        let (names, values) = (names.join(", "), values.join(", "));
        Self {
            insert: format!(
                "INSERT INTO {table} ({names}) VALUES ({values}) ON CONFLICT DO NOTHING"
            ),
            update: format!(
                "UPDATE {table} SET {} WHERE {} AND ({})",
                each(others, "=", ","),
                each(keys, "=", "AND"),
                each(others, "IS DISTINCT FROM", "OR"),
            ),
        }
    }
}

fn each(pairs: &[(&str, String)], operator: &str, joint: &str) -> String {
    let terms = pairs.iter().map(|(name, value)| format!("{name} {operator} {value}"));
    terms.collect::<Vec<_>>().join(&format!(" {joint} "))
}
