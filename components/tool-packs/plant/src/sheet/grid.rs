//! Finds the header and the delimiter, and walks the rows as a spreadsheet numbers them.

use csv::{ReaderBuilder, StringRecord};

use super::{Column, Fault, Form, Kind};
use crate::text;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down the header may be.
const MAX_TITLE_LINES: usize = 50;
const MAX_HEADER_LEN: usize = 16 << 10;
/// A last row that no file holds. A quotation that is never closed swallows it.
const END: &str = "\0";

pub struct Grid {
    /// From the header on.
    text: String,
    header_row: usize,
    header: StringRecord,
    pub delimiter: u8,
    pub columns: Vec<Column>,
    pub ignored: Vec<String>,
}

impl Grid {
    /// The header is the first line that names every required field, under any delimiter.
    pub fn find(kind: Kind, mut text: String) -> Result<Self, Fault> {
        let (mut closest, mut start) = ((0, 1, StringRecord::new()), 0);
        for (row, line) in (1..).zip(text.split_inclusive('\n').take(MAX_TITLE_LINES)) {
            let ahead = &text[start..text.floor_char_boundary(start + MAX_HEADER_LEN)];
            for delimiter in DELIMITERS.into_iter().filter(|it| line.as_bytes().contains(it)) {
                let header =
                    reader(ahead, delimiter).records().flatten().next().unwrap_or_default();
                if lacking(kind, &header).is_empty() {
                    text.drain(..start);
                    text.extend(["\n", END]);
                    return Self::under(kind, text, row, header, delimiter);
                }
                let named = kind
                    .fields()
                    .iter()
                    .filter(|it| header.iter().any(|h| it.named_by(h).is_some()));
                let named = named.count();
                if named > closest.0 {
                    closest = (named, row, header);
                }
            }
            start += line.len();
        }
        let (named, row, header) = closest;
        let names: Vec<_> = kind.fields().iter().map(|field| field.name).collect();
        let (lacking, names) = (lacking(kind, &header).join(" and "), names.join(", "));
        Err(match named {
            0 => Fault(format!("no header row names {lacking}. The columns are {names}")),
            _ => Fault::in_row(row, format!("the header lacks {lacking}. The columns are {names}")),
        })
    }

    fn under(
        kind: Kind,
        text: String,
        header_row: usize,
        header: StringRecord,
        delimiter: u8,
    ) -> Result<Self, Fault> {
        let mut columns = Vec::<Column>::new();
        for field in kind.fields() {
            for (place, heading) in header.iter().map(trim).enumerate() {
                let Some(remark) = field.named_by(heading) else { continue };
                let column = Column { field, heading: heading.into(), place };
                let problem = match (columns.last(), field.form) {
                    (Some(other), _) if other.field == field => {
                        format!(
                            "column {} is {} too. Remove or rename one",
                            letters(other.place),
                            field.name
                        )
                    }
                    (_, Form::Measure(units))
                        if !remark.is_empty() && !units.contains(&&*remark) =>
                    {
                        "temperatures must be in °C and vibration in mm/s. Convert the column"
                            .into()
                    }
                    _ => {
                        columns.push(column);
                        continue;
                    }
                };
                return Err(Fault::in_cell(header_row, &column, problem));
            }
        }
        let ignored = header.iter().map(trim).enumerate().filter(|(place, heading)| {
            !heading.is_empty() && columns.iter().all(|column| column.place != *place)
        });
        let ignored = ignored.map(|(_, heading)| heading.into()).collect();
        Ok(Self { text, header_row, header, delimiter, columns, ignored })
    }

    /// Visits each row that is neither blank nor the header again.
    pub fn each_row(
        &self,
        mut visit: impl FnMut(usize, &StringRecord) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (mut reader, mut record) = (reader(&self.text, self.delimiter), StringRecord::new());
        let mut number = self.header_row - 1;
        loop {
            let rest = &self.text[reader.position().byte() as usize..];
            // The reader skips empty lines, which a spreadsheet counts.
            number += 1 + rest.bytes().take_while(|byte| *byte == b'\n').count();
            let is_read =
                reader.read_record(&mut record).map_err(|it| Fault::in_row(number, it))?;
            if !is_read || record.as_slice() == END {
                return Ok(());
            }
            if record.as_slice().ends_with(END) {
                let column = letters(record.len() - 1);
                let problem =
                    format!("the quotation mark that opens column {column} is never closed");
                return Err(Fault::in_row(number, problem));
            }
            if record != self.header && record.iter().any(|cell| !trim(cell).is_empty()) {
                self.check_width(number, &record)?;
                visit(number, &record)?;
            }
        }
    }

    /// A cell too many or too few may have moved the others under the wrong headings.
    fn check_width(&self, number: usize, record: &StringRecord) -> Result<(), Fault> {
        let filled = |row: &StringRecord| {
            (0..row.len()).rfind(|&place| !trim(&row[place]).is_empty()).map_or(0, |last| last + 1)
        };
        let width = filled(&self.header);
        let cut_off = self.columns.iter().filter(|column| column.place >= record.len());
        if let Some(column) =
            cut_off.into_iter().find(|it| matches!(it.field.form, Form::Measure(_)))
        {
            return Err(Fault::in_cell(number, column, "the row ends before this column".into()));
        }
        if filled(record) > width {
            let (column, delimiter) = (letters(filled(record) - 1), self.delimiter.escape_ascii());
            let problem = format!(
                "column {column} has a value and no heading. Give it one or, if a value holds `{delimiter}`, put that in double quotes"
            );
            return Err(Fault::in_row(number, problem));
        }
        Ok(())
    }
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// The required fields that a header does not name.
fn lacking(kind: Kind, header: &StringRecord) -> Vec<&'static str> {
    let fields = || kind.fields().iter();
    let is_named = |field: &super::Field| header.iter().any(|it| field.named_by(it).is_some());
    let required = fields().filter(|field| field.is_required() && !is_named(field));
    let mut measures = fields().filter(|field| matches!(field.form, Form::Measure(_)));
    let has_no_measure = kind == Kind::Readings && !measures.any(is_named);
    required.map(|field| field.name).chain(has_no_measure.then_some("temp or vibration")).collect()
}

pub fn cell<'a>(record: &'a StringRecord, column: &Column) -> &'a str {
    let cell = trim(record.get(column.place).unwrap_or_default());
    // Exports write `="007"` to keep a spreadsheet from making a number of it. A space after the
    // delimiter leaves a cell its quotation marks.
    let quoted = cell.strip_prefix("=\"").or_else(|| cell.strip_prefix('"'));
    quoted.and_then(|rest| rest.strip_suffix('"')).filter(|it| !it.contains('"')).unwrap_or(cell)
}

fn trim(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || text::is_invisible(c))
}

/// A column's name in a spreadsheet: A to Z, then AA.
pub fn letters(place: usize) -> String {
    let before = (place / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (place % 26) as u8))
}
