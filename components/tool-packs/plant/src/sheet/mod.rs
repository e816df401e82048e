//! From a CSV file, as spreadsheets save it, to checked rows. It uses no capability.
//!
//! ```
//! use creel_plant::sheet::{self, Cell, Kind, Options};
//!
//! let file = "Pump house\n\nDevice;Time;Temp (°C)\nP-1;2026-03-01 09:00Z;71,5\n";
//! let now = 1_800_000_000_000;
//! let sheet = sheet::read(Kind::Readings, file.as_bytes(), &Options::default(), now)?;
//! assert_eq!(sheet.rows[0].cells[2], Cell::Number(71.5));
//! # Ok::<(), sheet::Fault>(())
//! ```

mod cells;
mod dates;
mod fields;
mod grid;
mod numbers;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use cells::Conventions;
pub use dates::DateOrder;
pub use fields::Kind;
pub(crate) use fields::{Field, Form};
use grid::Grid;
pub use numbers::Decimal;

use crate::text;

/// About a million readings.
const MAX_FILE_SIZE: usize = 48 << 20;

/// What the operator says of a file that does not say it itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A label such as `gbk`.
    pub encoding: Option<String>,
    /// An offset, or a name in the time zone database.
    pub zone: Option<String>,
    /// Whether the day or the month comes first.
    pub date_order: Option<DateOrder>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
}

/// Where a file is wrong, why, and what to do.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(String);

impl Fault {
    fn in_row(row: usize, problem: impl std::fmt::Display) -> Self {
        Self(format!("row {row}: {problem}"))
    }

    pub(crate) fn in_cell(row: usize, column: &Column, problem: String) -> Self {
        let (letters, heading) = (grid::letters(column.place), text::quote(&column.heading));
        Self(format!("row {row}, column {letters} ({heading}): {problem}"))
    }
}

/// A file's rows in the order of their keys, each key once.
#[derive(Debug)]
pub struct Sheet {
    pub(crate) kind: Kind,
    /// In the order of the kind's fields, so the device is first.
    pub(crate) columns: Vec<Column>,
    /// Each has a cell for every column.
    pub rows: Vec<Row>,
    /// The headings that name no field.
    pub ignored: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Column {
    pub field: &'static Field,
    heading: String,
    /// Counted from 0.
    place: usize,
}

/// One record.
#[derive(Debug)]
pub struct Row {
    /// As a spreadsheet counts.
    pub number: usize,
    /// The keys come first.
    pub cells: Vec<Cell>,
}

/// A value as it is stored.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Cell {
    /// No value.
    Empty,
    /// Text, or a date or a time in RFC 3339.
    Text(String),
    /// A finite measurement.
    Number(f64),
    /// Milliseconds since 1970.
    Time(i64),
}

impl Row {
    pub(crate) fn device(&self) -> &str {
        if let Some(Cell::Text(id)) = self.cells.first() { id } else { "" }
    }
}

/// Reads a file at the time `now`, in milliseconds since 1970.
pub fn read(kind: Kind, bytes: &[u8], options: &Options, now: i64) -> Result<Sheet, Fault> {
    if bytes.len() > MAX_FILE_SIZE {
        return Err(Fault("the file is over 48 MiB. Split it".into()));
    }
    let text = text::decode(bytes, options.encoding.as_deref()).map_err(Fault)?;
    let grid = Grid::find(kind, text)?;
    let conventions = Conventions::of(&grid, options, now)?;
    let mut rows = Vec::new();
    grid.each_row(|number, record| {
        let cell = |column: &Column| {
            let cell = conventions.read(column.field, grid::cell(record, column));
            cell.map_err(|problem| Fault::in_cell(number, column, problem))
        };
        let cells = grid.columns.iter().map(cell).collect::<Result<Vec<_>, _>>()?;
        if kind == Kind::Readings && !cells.iter().any(|cell| matches!(cell, Cell::Number(_))) {
            return Err(Fault::in_cell(
                number,
                &grid.columns[2],
                "the row has no measurement".into(),
            ));
        }
        rows.push(Row { number, cells });
        Ok(())
    })?;
    let mut sheet = Sheet { kind, columns: grid.columns, rows, ignored: grid.ignored };
    sheet.drop_repeats()?;
    Ok(sheet)
}

impl Sheet {
    /// Of two rows with one key and other values, either might be the right one.
    fn drop_repeats(&mut self) -> Result<(), Fault> {
        let keys = self.kind.keys();
        let order = |a: &Row, b: &Row| a.cells[..keys].partial_cmp(&b.cells[..keys]);
        self.rows.sort_by(|a, b| order(a, b).unwrap_or(Ordering::Equal));
        self.rows.dedup_by(|a, b| a.cells == b.cells);
        let clash = |pair: &&[Row]| order(&pair[0], &pair[1]) == Some(Ordering::Equal);
        let Some([first, second]) = self.rows.windows(2).find(clash) else { return Ok(()) };
        let names: Vec<_> = self.columns[..keys].iter().map(|it| it.field.name).collect();
        let problem = format!(
            "row {} has the same {} and other values. Keep one of them",
            first.number,
            names.join(" and ")
        );
        Err(Fault::in_cell(second.number, &self.columns[keys - 1], problem))
    }
}
