//! An .xlsx workbook, read cell by cell.

use std::io::{BufReader, Read, Seek};
use std::ops::ControlFlow;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use jiff::SignedDuration;
use jiff::civil::Date;

use super::line::{Format, Line, MAX_TITLE_ROWS, Visit};
use super::{Fault, Options};
use crate::reading::Cell;
use crate::text::{self, quote};

/// Its distinct texts are all held in memory.
const MAX_SIZE: u64 = 48 << 20;
const MAX_COLUMNS: usize = 16_384;
const DAY_MILLIS: f64 = 86_400_000.0;

pub struct Workbook<R> {
    book: Xlsx<BufReader<R>>,
    sheets: Vec<String>,
}

impl From<XlsxError> for Fault {
    fn from(error: XlsxError) -> Self {
        let cause = quote(&error.to_string());
        Self(format!(
            "the file is not a sound .xlsx workbook ({cause}). Save it again as .xlsx or CSV"
        ))
    }
}

impl<R: Read + Seek> Workbook<R> {
    pub fn open(file: R, size: u64, options: &Options) -> Result<Self, Fault> {
        if size > MAX_SIZE {
            return Err(Fault("the workbook is over 48 MiB. Split it, or save it as CSV".into()));
        }
        let book = Xlsx::new(BufReader::with_capacity(16 << 10, file))?;
        let all = || book.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
        let wanted = all().filter(|it| match &options.sheet {
            Some(name) => it.name == *name,
            None => it.visible == SheetVisible::Visible,
        });
        let sheets: Vec<_> = wanted.map(|it| it.name.clone()).collect();
        if sheets.is_empty() {
            let names: Vec<_> = all().map(|it| quote(&it.name)).collect();
            return Err(Fault(format!("give `sheet` as one of {}", names.join(", "))));
        }
        Ok(Self { book, sheets })
    }

    fn walk(&mut self, sheet: &str, first: usize, visit: Visit) -> Result<(), Fault> {
        let mut reader = self.book.worksheet_cells_reader(sheet)?;
        let (mut number, mut row) = (0, Vec::<(String, bool)>::new());
        loop {
            let next = reader.next_cell()?;
            let position = next.as_ref().map(|it| it.get_position());
            if position.is_none_or(|(own, _)| own as usize + 1 != number) && !row.is_empty() {
                let cells =
                    row.iter().map(|(text, is_number)| Cell { text, is_number: *is_number });
                if number >= first && visit(number, &mut cells.collect()).is_break() {
                    return Ok(());
                }
                row.clear();
            }
            let Some((cell, (own, column))) = next.zip(position) else { return Ok(()) };
            let (column, content) = (column as usize, content(cell.get_value()));
            number = (own as usize).saturating_add(1);
            if !content.0.is_empty() && column < MAX_COLUMNS {
                row.resize(row.len().max(column + 1), Default::default());
                row[column] = content;
            }
        }
    }
}

impl<R: Read + Seek> Format for Workbook<R> {
    fn top(&mut self) -> Result<Vec<Line>, Fault> {
        let mut lines = Vec::new();
        for sheet in self.sheets.clone() {
            self.walk(&sheet, 0, &mut |number, cells| {
                let cells = cells.iter().map(|it| it.text.into()).collect();
                lines.push(Line { number, cells, sheet: Some(sheet.clone()), ..Line::default() });
                if number > MAX_TITLE_ROWS {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            })?;
        }
        Ok(lines)
    }

    fn rows(&mut self, header: &Line, visit: Visit) -> Result<(), Fault> {
        self.walk(header.sheet.as_deref().unwrap_or_default(), header.number, visit)
    }
}

/// A cell as text, and whether it is a number.
fn content(data: &DataRef) -> (String, bool) {
    let plain = |words: &str| text::trim(words).replace(['\u{a0}', '\u{202f}', '\0'], " ");
    match data {
        DataRef::Int(number) => (number.to_string(), true),
        DataRef::Float(number) => (number.to_string(), true),
        DataRef::String(words) | DataRef::DateTimeIso(words) | DataRef::DurationIso(words) => {
            (plain(words), false)
        }
        DataRef::SharedString(words) => (plain(words), false),
        DataRef::Bool(truth) => (truth.to_string(), false),
        DataRef::DateTime(moment) => (spell(moment).unwrap_or_else(|| "#DATE!".into()), false),
        DataRef::Error(error) => (error.to_string(), false),
        DataRef::Empty => (String::new(), false),
    }
}

/// A workbook's times have no zone. One with no whole day is a time of day.
fn spell(moment: &ExcelDateTime) -> Option<String> {
    let days = Some(moment.as_f64()).filter(|it| (0.0..1e6).contains(it))?;
    let (year, month, day, ..) = moment.to_ymd_hms_milli();
    let date = if days < 1.0 {
        Date::ZERO
    } else {
        Date::new(year as i16, month as i8, day as i8).ok()?
    };
    let since = SignedDuration::from_millis((days.fract() * DAY_MILLIS).round() as i64);
    let local = date.at(0, 0, 0, 0).checked_add(since).ok()?;
    Some(if days < 1.0 { local.time().to_string() } else { local.to_string() })
}
