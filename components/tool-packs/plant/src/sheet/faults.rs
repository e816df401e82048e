//! All that is wrong with a file, told at once.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::reading::{Problem, TABLE};
use crate::text::quote;

const MAX_CAUSES: usize = 50;
const MAX_ROWS_OF_A_CAUSE: usize = 20;
const MAX_LINES_OF_A_MAPPING: usize = 200;

/// Where a file is wrong, why, and what to do.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub(crate) String);

/// The problems of a file's rows, by column and cause.
#[derive(Debug, Default)]
pub struct Faults {
    headings: Vec<String>,
    causes: Vec<Cause>,
    /// How many problems had a cause that there was no room for.
    untold: usize,
    mapping: BTreeMap<&'static str, BTreeSet<String>>,
    last_row: usize,
    pub bad_rows: usize,
}

#[derive(Debug)]
struct Cause {
    place: Option<usize>,
    words: String,
    /// The first rows, and what each holds.
    rows: Vec<(usize, Option<String>)>,
    count: usize,
    last_row: usize,
}

/// A column's name in a spreadsheet: A to Z, then AA.
pub fn letters(place: usize) -> String {
    let before = (place / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (place % 26) as u8))
}

impl Faults {
    pub(super) fn under(headings: &[String]) -> Self {
        Self { headings: headings.into(), ..Self::default() }
    }

    /// A row's problems must come one after another.
    pub fn add(&mut self, row: usize, Problem { place, value, cause, remedy }: Problem) {
        self.bad_rows += usize::from(std::mem::replace(&mut self.last_row, row) != row);
        if let Some((table, line)) = remedy {
            let lines = self.mapping.entry(table).or_default();
            lines.extend((lines.len() < MAX_LINES_OF_A_MAPPING).then_some(line));
        }
        match self.causes.iter().position(|it| it.place == place && it.words == cause) {
            Some(known) => {
                let Cause { rows, count, last_row, .. } = &mut self.causes[known];
                if std::mem::replace(last_row, row) != row {
                    *count += 1;
                    rows.extend((rows.len() < MAX_ROWS_OF_A_CAUSE).then_some((row, value)));
                }
            }
            None if self.causes.len() == MAX_CAUSES => self.untold += 1,
            None => self.causes.push(Cause {
                place,
                words: cause,
                rows: vec![(row, value)],
                count: 1,
                last_row: row,
            }),
        }
    }

    /// One for each cause.
    pub fn sentences(&self) -> Vec<String> {
        let untold = (self.untold > 0).then(|| format!("There are {} more problems.", self.untold));
        self.causes.iter().map(|cause| self.sentence(cause)).chain(untold).collect()
    }

    fn sentence(&self, Cause { place, words, rows, count, .. }: &Cause) -> String {
        let (first, value) = &rows[0];
        let mut text = format!("row {first}");
        if let Some((place, heading)) = place.and_then(|it| Some((it, self.headings.get(it)?))) {
            let _ = write!(text, ", column {} ({})", letters(place), quote(heading));
        }
        let _ = write!(
            text,
            ": {}{words}.",
            value.as_ref().map_or(String::new(), |it| format!("{it} "))
        );
        let others = rows[1..].iter().map(|(row, own)| match own {
            Some(own) if Some(own) != value.as_ref() => format!("{row} ({own})"),
            _ => row.to_string(),
        });
        let others = others.collect::<Vec<_>>().join(", ");
        let _ = match (count - 1, count - rows.len()) {
            (0, _) => Ok(()),
            (1, _) => write!(text, " The same in row {others}."),
            (_, 0) => write!(text, " The same in rows {others}."),
            (_, more) => write!(text, " The same in rows {others} and {more} more."),
        };
        text
    }

    /// `advice` is the last sentence.
    pub(super) fn into_fault(self, advice: &str) -> Fault {
        let mut text = self.sentences().join("\n");
        if !self.mapping.is_empty() {
            text += "\nA mapping to start from, for creel.toml:\n";
            for (table, lines) in self.mapping {
                let _ = writeln!(text, "\n[{TABLE}.{table}]\n{}", Vec::from_iter(lines).join("\n"));
            }
        }
        Fault(format!("{text}\n{advice}"))
    }

    /// Fails if there are bad rows, unless the operator skips them and there are good ones.
    pub(super) fn judge(self, rows: usize, skips: bool) -> Result<Self, Fault> {
        let advice = match self.bad_rows {
            0 if rows == 0 => {
                return Err(Fault("the file has no rows of values below its header".into()));
            }
            bad if bad >= rows => "No row is sound".into(),
            _ if skips => return Ok(self),
            0 => return Ok(self),
            bad => format!(
                "Mend the bad rows, {bad} of {rows}, or give `skipBadRows` to import the others"
            ),
        };
        Err(self.into_fault(&advice))
    }
}
