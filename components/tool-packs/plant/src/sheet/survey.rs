//! A first pass over a file, for what its cells show of how it is written.

use super::header::Header;
use super::line::Format;
use super::{Config, DateOrder, Decimal, Fault, Options, table};
use crate::reading::{Cell, Conventions, dates, numbers, quality};

#[derive(Clone, Default)]
pub struct Column {
    words: usize,
    numbers: usize,
    /// The marks under which alone some cell is a number.
    marks: Vec<Decimal>,
    /// Whether any number is beyond 1, which a workbook's percentage is not.
    pub exceeds_one: bool,
}

pub struct Survey {
    pub columns: Vec<Column>,
    orders: Vec<DateOrder>,
    /// The fewest cells that a whole row has.
    pub usual_width: usize,
}

impl Column {
    pub fn holds_numbers(&self) -> bool {
        self.numbers > 0 && self.numbers >= self.words
    }

    fn note(&mut self, cell: Cell) {
        let meanings = match cell.is_number {
            true => [cell.text.parse().ok(); 2],
            false if cell.text.starts_with(char::is_alphabetic) => [None; 2],
            false => numbers::meanings(numbers::split_unit(cell.text).map_or(cell.text, |it| it.0)),
        };
        match meanings {
            [None, None] => {
                // Past a few, a column of text is not worth the look.
                let is_in_doubt = self.words <= self.numbers + 100;
                self.words += usize::from(!is_in_doubt || !quality::is_bad_word(cell.text));
                return;
            }
            [Some(_), None] => witness(&mut self.marks, Decimal::Point),
            [None, Some(_)] => witness(&mut self.marks, Decimal::Comma),
            _ => {}
        }
        self.numbers += 1;
        self.exceeds_one |= meanings.into_iter().flatten().any(|it: f64| it.abs() > 1.0);
    }
}

impl Survey {
    /// The columns at `dates` hold dates. Those that `may_measure` are tried for numbers.
    pub fn of(
        format: &mut dyn Format,
        header: &Header,
        dates: &[usize],
        may_measure: &[usize],
    ) -> Result<Self, Fault> {
        let columns = vec![Column::default(); header.names.len()];
        let mut survey = Self { columns, orders: Vec::new(), usual_width: usize::MAX };
        table::each_row(format, header, |row| {
            if row.width >= header.line.cells.len() {
                survey.usual_width = survey.usual_width.min(row.width);
            }
            for order in dates.iter().filter_map(|it| dates::evident_order(row.cells[*it].text)) {
                witness(&mut survey.orders, order);
            }
            for &place in may_measure.iter().filter(|it| !row.cells[**it].is_missing()) {
                survey.columns[place].note(row.cells[place]);
            }
            Ok::<_, Fault>(())
        })?;
        Ok(survey)
    }

    /// The options, or else what the cells that can be read in only one way agree on.
    pub fn conventions(
        &self,
        header: &Header,
        measures: &[usize],
        options: &Options,
        config: &Config,
    ) -> Result<Conventions, Fault> {
        let mut marks = Vec::new();
        measures
            .iter()
            .flat_map(|it| &self.columns[*it].marks)
            .for_each(|it| witness(&mut marks, *it));
        require_agreement("decimal", options.decimal, &marks)?;
        require_agreement("dateOrder", options.date_order, &self.orders)?;
        let decimal = match marks[..] {
            [only] => Some(only),
            [] if header.line.delimiter == b',' => Some(Decimal::Point),
            _ => None,
        };
        let date_order = match self.orders[..] {
            [] => config.date_order,
            [only] => Some(only),
            _ => None,
        };
        let zone = options.zone.as_deref().map(dates::zone).transpose().map_err(Fault)?;
        Ok(Conventions {
            decimal: options.decimal.or(decimal),
            is_decimal_assumed: marks.is_empty() && options.decimal.is_none(),
            date_order: options.date_order.or(date_order),
            is_order_given: options.date_order.is_some()
                || date_order.is_some() && date_order == config.date_order,
            is_zone_given: zone.is_some(),
            zone: zone.or_else(|| config.zone.clone()),
        })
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

fn witness<T: PartialEq>(seen: &mut Vec<T>, evidence: T) {
    if !seen.contains(&evidence) {
        seen.push(evidence);
    }
}
