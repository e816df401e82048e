//! The rows of a file, whichever its format.

use std::io::{Read, Seek, SeekFrom};
use std::ops::ControlFlow;

use super::delimited::Delimited;
use super::faults::letters;
use super::header::Header;
use super::line::Format;
use super::{Fault, Options};
use crate::reading::{Cell, Problem};

/// A row below the header, with a cell for each heading.
pub struct Row<'a> {
    pub number: usize,
    pub cells: &'a [Cell<'a>],
    /// How many cells the file has for it.
    pub width: usize,
    /// A cell too many may have moved the others under the wrong headings.
    pub overflow: Option<Problem>,
}

pub fn open<'a>(
    mut file: impl Read + Seek + 'a,
    options: &Options,
    max_mebibytes: u64,
) -> Result<Box<dyn Format + 'a>, Fault> {
    let mut start = Vec::new();
    let size = file.seek(SeekFrom::End(0)).and_then(|size| {
        file.rewind()?;
        (&mut file).take(4).read_to_end(&mut start).and(file.rewind()).map(|()| size)
    })?;
    match &start[..] {
        _ if size > max_mebibytes << 20 => Err(Fault(format!(
            "the file is {} MiB, and {max_mebibytes} MiB is the most. Split it",
            size.div_ceil(1 << 20)
        ))),
        #[cfg(target_family = "wasm")]
        b"PK\x03\x04" => Ok(Box::new(super::workbook::Workbook::open(file, size, options)?)),
        b"\xd0\xcf\x11\xe0" => Err(Fault(
            "the file is an .xls workbook, or has a password. Save it as .xlsx without one".into(),
        )),
        _ if options.sheet.is_some() => {
            Err(Fault("the file is no workbook. Leave out `sheet`".into()))
        }
        _ => Ok(Box::new(Delimited { file, encoding: options.encoding.clone() })),
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

/// Visits each row that is neither blank nor part of the header.
pub fn each_row<E: From<Fault>>(
    format: &mut dyn Format,
    header: &Header,
    mut visit: impl FnMut(Row) -> Result<(), E>,
) -> Result<(), E> {
    let (line, mut outcome) = (&header.line, Ok(()));
    let headed = line.cells.iter().rposition(|it| !it.is_empty()).map_or(0, |last| last + 1);
    format.rows(line, &mut |number, cells| {
        let Some(last) = cells.iter().rposition(|it| !it.text.is_empty()) else {
            return ControlFlow::Continue(());
        };
        let is_like = |other: &[String]| {
            cells[..=last].iter().map(|it| it.text).eq(other.iter().take(headed).map(String::as_str))
        };
        if is_like(&line.cells) || header.units_row == Some(number) {
            return ControlFlow::Continue(());
        }
        // In a workbook nothing can shift, and a note beside the table is common.
        let overflow = (last >= headed && line.sheet.is_none()).then(|| {
            Problem::new(format!(
                "column {} has a value and no heading. Give it one or, if a value holds `{}`, put that in double quotes",
                letters(last),
                line.delimiter.escape_ascii()
            ))
        });
        let width = if line.sheet.is_none() { cells.len() } else { line.cells.len() };
        let mut all: Vec<Cell> = std::mem::take(cells);
        all.resize(line.cells.len(), Cell::default());
        all.extend(header.fill.iter().map(|value| Cell::text(value)));
        outcome = visit(Row { number, cells: &all, width, overflow });
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    outcome
}
