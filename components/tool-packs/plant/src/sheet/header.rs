//! Finds the header among a file's first rows.

use std::cmp::Reverse;

use super::line::{Format, Line};
use super::{Fault, Faults, Options};
use crate::mapping::Mapping;
use crate::mapping::fields::{self, Field, Form, Rank};
use crate::reading::Problem;
use crate::reading::units::Unit;
use crate::text::quote;

pub struct Header {
    pub line: Line,
    /// The headings, and after them the fields that the operator fills.
    pub names: Vec<String>,
    /// The values of those fields.
    pub fill: Vec<String>,
    /// The row below, if it only gives the headings' units.
    pub units_row: Option<usize>,
    /// The other sheets of a workbook that hold anything.
    pub other_sheets: Vec<String>,
}

/// How well names suit a kind of file.
#[derive(Default)]
pub struct Fit {
    /// The fields that it needs and they lack.
    pub lacking: Vec<&'static str>,
    /// How many of them are known.
    pub known: usize,
}

impl Header {
    /// The first row that lacks nothing, or else the one that comes closest.
    pub fn find(
        format: &mut dyn Format,
        fields: &[Field],
        options: &Options,
        mapping: &Mapping,
        fit: impl Fn(&[&str]) -> Fit,
    ) -> Result<Self, Fault> {
        if let Some(name) =
            options.fill.keys().find(|name| fields.iter().all(|it| it.name != *name))
        {
            return Err(Fault(format!("`fill` takes {}, and not {}", list(fields), quote(name))));
        }
        let (lines, filled) = (format.top()?, || options.fill.keys().map(String::as_str));
        let rated: Vec<_> = lines
            .iter()
            .map(|line| {
                let own = || line.cells.iter().map(String::as_str);
                let Fit { lacking, known } = fit(&own().chain(filled()).collect::<Vec<_>>());
                // A title such as `Date, 2026-03-01` names a field too.
                let is_words = !own().any(|cell| is_figure(cell) && mapping.name(cell).is_none());
                let is_sure = lacking.is_empty() && is_words && known > 1;
                let closeness = (
                    Reverse(lacking.len()),
                    is_words,
                    known,
                    own().filter(|it| !it.is_empty()).count(),
                );
                (line, is_sure, closeness, lacking)
            })
            .collect();
        let mut suited: Vec<_> =
            rated.iter().filter(|it| it.1).filter_map(|it| it.0.sheet.as_deref()).collect();
        suited.dedup();
        if suited.len() > 1 {
            let names: Vec<_> = suited.into_iter().map(quote).collect();
            return Err(Fault(format!(
                "the sheets {} all suit. Import each, by giving `sheet`",
                names.join(", ")
            )));
        }
        let best =
            rated.iter().find(|it| it.1).or_else(|| rated.iter().rev().max_by_key(|it| it.2));
        let Some((line, _, _, lacking)) = best else {
            let lacking = fit(&filled().collect::<Vec<_>>()).lacking.join(" and ");
            return Err(Fault(format!(
                "no header row names {lacking}. The fields are {}",
                list(fields)
            )));
        };
        let mut other_sheets: Vec<_> = lines
            .iter()
            .filter(|it| it.sheet != line.sheet)
            .filter_map(|it| it.sheet.clone())
            .collect();
        other_sheets.dedup();
        let mut header = Self {
            line: Line::clone(line),
            names: line.cells.clone(),
            fill: options.fill.values().cloned().collect(),
            units_row: None,
            other_sheets,
        };
        let own = fields::assign(fields, &header.names(), mapping);
        let is_doubled = |(field, own): &(&Field, &(Rank, _))| {
            own.0 < Rank::Guess && options.fill.contains_key(field.name)
        };
        if let Some((field, _)) = fields.iter().zip(&own).find(is_doubled) {
            return Err(Fault(format!(
                "the file has a column for {}. Leave it out of `fill`",
                field.name
            )));
        }
        if !lacking.is_empty() {
            return Err(header.lacks(lacking, fields, mapping));
        }
        if fields[0].form == Form::Reading {
            header.take_units(&lines);
        }
        header.names.extend(filled().map(Into::into));
        Ok(header)
    }

    pub fn names(&self) -> Vec<&str> {
        self.names.iter().map(String::as_str).collect()
    }

    pub fn faults(&self) -> Faults {
        Faults::under(&self.names[..self.line.cells.len()])
    }

    /// Loggers write `°F` on a row of its own.
    fn take_units(&mut self, lines: &[Line]) {
        let Line { number, sheet, delimiter, .. } = &self.line;
        let below = lines
            .iter()
            .find(|it| (it.number, &it.sheet, it.delimiter) == (number + 1, sheet, *delimiter));
        let Some(Line { number, cells, .. }) = below else { return };
        // A machine may be called A.
        let is_unit = |cell: &String| cell.len() > 1 && Unit::known(cell).is_some();
        if cells.iter().any(is_unit) && !cells.iter().any(|it| is_figure(it) && !is_unit(it)) {
            for (name, unit) in self.names.iter_mut().zip(cells).filter(|(_, it)| !it.is_empty()) {
                *name += &format!(" ({})", unit.trim_matches(['(', ')', '[', ']']));
            }
            self.units_row = Some(*number);
        }
    }

    /// Says what is lacking, and offers a mapping of the headings that are not known.
    pub fn lacks(&self, lacking: &[&str], fields: &[Field], mapping: &Mapping) -> Fault {
        let (names, mut faults) = (self.names(), self.faults());
        let problem = Problem::new(format!("the header lacks {}", lacking.join(" and ")));
        faults.add(self.line.number, problem.clone());
        let assigned = fields::assign(fields, &names, mapping);
        for (place, name) in names.iter().enumerate().take(self.line.cells.len()) {
            if assigned.iter().all(|(_, places)| places[..] != [place]) {
                faults.add(self.line.number, problem.clone().mend("names", name, "\"?\""));
            }
        }
        faults.into_fault(&format!(
            "Keep the lines that you need, with one of {} for `?`. For a field that has no column, give its value, as in \"fill\": {{\"{}\": \"…\"}}",
            list(fields),
            lacking[0],
        ))
    }
}

fn list(fields: &[Field]) -> String {
    fields.iter().map(|field| field.name).collect::<Vec<_>>().join(", ")
}

/// A number, a date or a time.
fn is_figure(cell: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    cell.contains(is_digit)
        && cell.chars().all(|c| is_digit(c) || " +-.,:/TZ".contains(c))
        && !cell.starts_with(['T', 'Z'])
}
