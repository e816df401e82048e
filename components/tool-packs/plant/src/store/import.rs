//! Stores the rows of a sheet. A row that is there already is brought up to date.

use creel_sdk::Result;
use creel_sdk::sql::Value;
use serde::Serialize;

use super::{DATABASE, known_devices};
use crate::sheet::{Cell, Column, Fault, Form, Kind, Row, Sheet};
use crate::{text, time};

const ROWS_AT_ONCE: usize = 2048;

#[derive(Default, Serialize)]
pub struct Imported {
    added: u64,
    updated: u64,
    unchanged: u64,
}

/// For use in a [`change`](super::change).
pub fn store(sheet: &Sheet) -> Result<Imported> {
    if sheet.kind != Kind::Devices {
        require_devices(sheet)?;
    }
    let Statements { insert, update } = Statements::of(sheet);
    let mut imported = Imported::default();
    for rows in sheet.rows.chunks(ROWS_AT_ONCE) {
        let values = |row: &Row| row.cells.iter().map(value).collect();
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

fn require_devices(sheet: &Sheet) -> Result<()> {
    let known = known_devices(sheet.rows.iter().map(Row::device))?;
    let Some(row) = sheet.rows.iter().find(|row| !known.contains(row.device())) else {
        return Ok(());
    };
    let device = text::quote(row.device());
    let problem =
        format!("there is no device {device}. Import it with `plant_import_devices` first");
    Err(Fault::in_cell(row.number, &sheet.columns[0], problem).into())
}

fn value(cell: &Cell) -> Value {
    match cell {
        Cell::Empty => Value::Null,
        Cell::Text(text) => text.as_str().into(),
        Cell::Number(number) => (*number).into(),
        Cell::Time(millis) => (*millis).into(),
    }
}

/// Both take a row's cells. They name only the sheet's columns, so that the others stay as they are.
struct Statements {
    insert: String,
    update: String,
}

impl Statements {
    fn of(Sheet { kind, columns, .. }: &Sheet) -> Self {
        let typed = |(number, column): (usize, &Column)| {
            let sql_type = match column.field.form {
                Form::Measure(_) => "DOUBLE PRECISION",
                Form::Instant => "BIGINT",
                _ => "TEXT",
            };
            (column.field.stored_as, format!("CAST(${number} AS {sql_type})"))
        };
        let mut all: Vec<_> = (1..).zip(columns).map(typed).collect();
        let (mut keys, others) = (all[..kind.keys()].to_vec(), all[kind.keys()..].to_vec());
        let (table, only_if) = match kind {
            Kind::Devices => ("devices", "true".into()),
            Kind::WorkOrders => ("work_orders", "true".into()),
            Kind::Readings => {
                // A negative number that its time gives it, which no message can have.
                let seq = ("seq", format!("-{}", all[1].1));
                keys.push(seq.clone());
                all.extend([
                    seq,
                    ("received_ms", time::now().to_string()),
                    ("implausible", "0".into()),
                ]);
                let same_time = format!("implausible = 0 AND {}", each(&all[..2], "=", "AND"));
                ("readings", format!("NOT EXISTS (SELECT 1 FROM readings WHERE {same_time})"))
            }
        };
        let (names, values): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let (names, values) = (names.join(", "), values.join(", "));
        Self {
            insert: format!(
                "INSERT INTO {table} ({names}) SELECT {values} WHERE {only_if} ON CONFLICT DO NOTHING"
            ),
            update: format!(
                "UPDATE {table} SET {} WHERE {} AND ({})",
                each(&others, "=", ","),
                each(&keys, "=", "AND"),
                each(&others, "IS DISTINCT FROM", "OR"),
            ),
        }
    }
}

fn each(pairs: &[(&str, String)], operator: &str, joint: &str) -> String {
    let terms = pairs.iter().map(|(name, value)| format!("{name} {operator} {value}"));
    terms.collect::<Vec<_>>().join(&format!(" {joint} "))
}
