//! Reads one cell, in the light of how the rest of its file is written.

use jiff::tz::TimeZone;

use super::dates::{self, DateOrder, Written};
use super::grid::{self, Grid};
use super::numbers::{self, Decimal};
use super::{Cell, Fault, Field, Form, Options};
use crate::store::MAX_ID_LEN;
use crate::text::{self, quote};
use crate::time;

const MAX_LABEL_LEN: usize = 128;
const MAX_TEXT_LEN: usize = 10_000;

const OPEN: &str = "open opened new pending inprogress 未处理 待处理 处理中 未关闭";
const CLOSED: &str = "closed done completed resolved 已处理 已完成 已关闭";
/// What people and programs write where a number or a date is missing.
const NOTHING: [&str; 8] = ["-", "–", "—", "n/a", "#n/a", "na", "nan", "null"];

pub struct Conventions {
    decimal: Option<Decimal>,
    /// Only the delimiter speaks for `decimal`, which is enough for 1.234 and not for "1,234".
    is_assumed: bool,
    date_order: Option<DateOrder>,
    zone: Option<TimeZone>,
    now: i64,
}

impl Conventions {
    /// The options, or else what the cells that can be read in only one way agree on.
    pub fn of(grid: &Grid, options: &Options, now: i64) -> Result<Self, Fault> {
        let zone = options.zone.as_deref().map(dates::zone).transpose().map_err(Fault)?;
        let (mut decimals, mut orders) = (Vec::new(), Vec::new());
        grid.each_row(|_, record| {
            for column in &grid.columns {
                let cell = || text::plain(grid::cell(record, column));
                match column.field.form {
                    Form::Measure(_) => witness(&mut decimals, numbers::evident_mark(&cell())),
                    Form::Instant | Form::Day => {
                        witness(&mut orders, dates::evident_order(&cell()))
                    }
                    _ => {}
                }
            }
            Ok(())
        })?;
        require_agreement("decimal", options.decimal, &decimals)?;
        require_agreement("dateOrder", options.date_order, &orders)?;
        let decimal = match decimals[..] {
            [only] => Some(only),
            [] if grid.delimiter == b',' => Some(Decimal::Point),
            _ => None,
        };
        let date_order = if let [only] = orders[..] { Some(only) } else { None };
        let is_assumed = decimals.is_empty() && options.decimal.is_none();
        let decimal = options.decimal.or(decimal);
        Ok(Self { decimal, is_assumed, date_order: options.date_order.or(date_order), zone, now })
    }

    pub fn read(&self, field: &Field, cell: &str) -> Result<Cell, String> {
        let is_typed = matches!(field.form, Form::Measure(_) | Form::Instant | Form::Day);
        if cell.is_empty() || is_typed && NOTHING.iter().any(|it| it.eq_ignore_ascii_case(cell)) {
            let missing = "it has no value. Fill it in, or remove the row";
            return if field.is_required() { Err(missing.into()) } else { Ok(Cell::Empty) };
        }
        self.read_filled(field.form, cell).map_err(|problem| format!("{} {problem}", quote(cell)))
    }

    fn read_filled(&self, form: Form, cell: &str) -> Result<Cell, String> {
        let written = || Written::parse(&text::plain(cell), self.date_order);
        let is_among = |words: &str| words.split(' ').any(|word| word == text::squeeze(cell));
        match form {
            Form::DeviceId
                if !text::is_label(cell, MAX_ID_LEN) || cell.contains(['/', '+', '#', '*']) =>
            {
                Err("is not an id: up to 64 characters on one line, without / + # or *".into())
            }
            Form::Label if !text::is_label(cell, MAX_LABEL_LEN) => {
                Err("is not up to 128 characters on one line".into())
            }
            Form::Text if cell.chars().count() > MAX_TEXT_LEN => {
                Err("is over 10,000 characters".into())
            }
            Form::DeviceId | Form::Label | Form::Text => Ok(Cell::Text(cell.into())),
            Form::Status if is_among(OPEN) => Ok(Cell::Text("open".into())),
            Form::Status if is_among(CLOSED) => Ok(Cell::Text("closed".into())),
            Form::Status => Err("is neither open nor closed".into()),
            Form::Measure(_) => {
                let decimal = self.decimal.filter(|_| !(self.is_assumed && cell.contains(',')));
                numbers::parse(&text::plain(cell), decimal).map(Cell::Number)
            }
            Form::Day => written()?.day(self.zone.as_ref()).map(Cell::Text),
            Form::Instant => match written()?.instant(self.zone.as_ref())?.as_millisecond() {
                at if time::plausible(self.now).contains(&at) => Ok(Cell::Time(at)),
                _ => Err("is in the future, or before 2000. Check the date and its zone".into()),
            },
        }
    }
}

/// Under an option that the file belies, only its ambiguous cells would be misread, and in silence.
fn require_agreement<T: PartialEq>(
    option: &str,
    given: Option<T>,
    seen: &[T],
) -> Result<(), Fault> {
    match (given, seen) {
        (Some(given), [only]) if given != *only => Err(Fault(format!(
            "the cells that can be read in only one way all contradict `{option}`. Leave it out"
        ))),
        _ => Ok(()),
    }
}

fn witness<T: PartialEq>(seen: &mut Vec<T>, evidence: Option<T>) {
    let new = evidence.filter(|it| !seen.contains(it));
    seen.extend(new);
}
