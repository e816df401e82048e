//! Text with commas, semicolons, tabs or bars between its cells.

use std::io::{self, Read, Seek};

use csv::{ReaderBuilder, StringRecord};

use super::Fault;
use super::faults::letters;
use super::line::{Format, Line, MAX_TITLE_ROWS, Visit};
use crate::decoding::Decoded;
use crate::reading::Cell;
use crate::text;

const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_TOP_SIZE: u64 = 256 << 10;
const MAX_ROW_SIZE: u64 = 1 << 20;
/// A last row that no file holds. A quotation that is never closed swallows it.
const END: &str = "\n\0\n";

pub struct Delimited<R> {
    pub file: R,
    pub encoding: Option<String>,
}

impl<R: Read + Seek> Delimited<R> {
    fn text(&mut self) -> Result<Decoded<&mut R>, Fault> {
        self.file.rewind()?;
        Decoded::new(&mut self.file, self.encoding.as_deref()).map_err(Fault)
    }
}

impl<R: Read + Seek> Format for Delimited<R> {
    fn top(&mut self) -> Result<Vec<Line>, Fault> {
        let (mut top, mut lines, mut start) = (Vec::new(), Vec::new(), 0);
        self.text()?.take(MAX_TOP_SIZE).read_to_end(&mut top)?;
        for (number, line) in (1..=MAX_TITLE_ROWS + 1).zip(top.split_inclusive(|it| *it == b'\n')) {
            for delimiter in DELIMITERS.into_iter().filter(|it| line.contains(it)) {
                let record = reader(&top[start..], delimiter).records().next();
                let cells =
                    record.iter().flatten().flatten().map(|it| cell(it).text.into()).collect();
                lines.push(Line { number, cells, sheet: None, delimiter, start: start as u64 });
            }
            start += line.len();
        }
        Ok(lines)
    }

    fn rows(&mut self, header: &Line, visit: Visit) -> Result<(), Fault> {
        let mut text = self.text()?;
        io::copy(&mut (&mut text).take(header.start), &mut io::sink())?;
        let mut reader = reader(text.chain(END.as_bytes()).take(MAX_ROW_SIZE), header.delimiter);
        let (mut record, mut number) = (StringRecord::new(), header.number - 1);
        loop {
            let before = reader.position().line();
            reader.get_mut().set_limit(MAX_ROW_SIZE);
            let is_read = reader.read_record(&mut record).map_err(|it| Fault(it.to_string()))?;
            if !is_read || record.as_slice() == "\0" {
                return Ok(());
            }
            // The reader skips empty lines, which a spreadsheet counts.
            let within = record.as_slice().bytes().filter(|it| *it == b'\n').count();
            number += ((reader.position().line() - before) as usize).saturating_sub(within);
            if record.as_slice().ends_with(END) || reader.get_ref().limit() == 0 {
                let (row, column) = (number + 1, letters(record.len() - 1));
                return Err(Fault(format!(
                    "row {row}: the quotation mark that opens column {column} is never closed, or the row is over 1 MiB"
                )));
            }
            if visit(number, &mut record.iter().map(cell).collect()).is_break() {
                return Ok(());
            }
        }
    }
}

fn reader<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

fn cell(text: &str) -> Cell<'_> {
    let text = text::trim(text);
    // Exports write `="007"` to keep a spreadsheet from making a number of it. A space after the
    // delimiter leaves a cell its quotation marks.
    let quoted = text.strip_prefix("=\"").or_else(|| text.strip_prefix('"'));
    let inner = quoted.and_then(|rest| rest.strip_suffix('"')).filter(|it| !it.contains('"'));
    Cell::text(inner.unwrap_or(text))
}
