//! A file of devices or of work orders, which is small enough to hold whole.

use std::io::{Read, Seek};

use super::header::{Fit, Header};
use super::survey::Survey;
use super::{Config, Fault, Faults, Options, table};
use crate::mapping::Mapping;
use crate::mapping::fields::{self, DEVICES, Field, Form, Rank, WORK_ORDERS};
use crate::reading::dates::{self, StatedZone};
use crate::reading::{Cell, Conventions, Problem};
use crate::text;

const MAX_MEBIBYTES: u64 = 48;
const MAX_LABEL_LEN: usize = 128;
const MAX_TEXT_LEN: usize = 10_000;

/// Each status and its other names, squeezed. Some are the codes of Maximo and SAP.
const STATUSES: [(&str, &str); 3] = [
    (
        "open",
        "opened new pending inprogress waiting waitingforparts waitingonparts onhold hold approved \
        assigned scheduled planned requested released created started active backlog overdue \
        wappr appr wsch wmatl wpcond inprg crtd rel 未处理 待处理 处理中 未关闭",
    ),
    (
        "closed",
        "close done complete completed resolved finished comp teco clsd 已处理 已完成 已关闭",
    ),
    ("cancelled", "canceled cancel can rejected void 已取消 作废"),
];

/// What a file of records holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The machines.
    Devices,
    /// Their maintenance.
    WorkOrders,
}

impl Kind {
    fn fields(self) -> &'static [Field] {
        if self == Self::Devices { &DEVICES } else { &WORK_ORDERS }
    }

    /// How many of the first fields tell one record from another.
    pub(crate) fn keys(self) -> usize {
        if self == Self::Devices { 1 } else { 2 }
    }
}

/// A file's sound rows in the order of their keys, each key once.
pub struct Records {
    pub(crate) kind: Kind,
    /// The fields that the file has and their places, in the kind's order. The device is first.
    pub(crate) columns: Vec<(&'static Field, usize)>,
    /// Each row's number, and its value for each of those fields.
    pub rows: Vec<(usize, Vec<Option<String>>)>,
    pub(crate) ignored_columns: Vec<String>,
    pub(crate) other_sheets: Vec<String>,
    pub(crate) skipped: Faults,
    count: usize,
    skips: bool,
}

impl Records {
    /// Reads a file. Its bad rows are told by [`Self::judge`].
    pub fn read(
        kind: Kind,
        file: impl Read + Seek,
        options: &Options,
        config: &Config,
    ) -> Result<Self, Fault> {
        let (mut format, mapping) = (table::open(file, options, MAX_MEBIBYTES)?, &config.mapping);
        let fit = |names: &[&str]| {
            let found = columns(kind, names, mapping).0;
            let is_lacking = |field: &&Field| {
                field.is_required() && found.iter().all(|it| it.0.name != field.name)
            };
            Fit {
                lacking: kind.fields().iter().filter(is_lacking).map(|it| it.name).collect(),
                known: found.len(),
            }
        };
        let header = Header::find(&mut *format, kind.fields(), options, mapping, fit)?;
        let (names, mut faults) = (header.names(), header.faults());
        let (columns, clashes) = columns(kind, &names, mapping);
        if !clashes.is_empty() {
            clashes.into_iter().for_each(|problem| faults.add(header.line.number, problem));
            return Err(faults.into_fault("Map these columns, or mend the header"));
        }
        let days: Vec<_> =
            columns.iter().filter(|it| it.0.form == Form::Day).map(|it| it.1).collect();
        let conventions = Survey::of(&mut *format, &header, &days, &[])?.conventions(
            &header,
            &[],
            options,
            config,
        )?;
        let zone = days.first().map_or(StatedZone::None, |place| dates::zone_in(names[*place]));
        let (mut rows, mut count) = (Vec::new(), 0);
        table::each_row(&mut *format, &header, |row| {
            count += 1;
            let mut problems = Vec::from_iter(row.overflow);
            let read = |&(field, place): &(&Field, usize)| {
                let value = read(field, row.cells[place], mapping, &conventions, &zone);
                value.map_err(|problem| problems.push(problem.at(place))).unwrap_or_default()
            };
            let values = columns.iter().map(read).collect();
            rows.extend(problems.is_empty().then_some((row.number, values)));
            problems.into_iter().for_each(|problem| faults.add(row.number, problem));
            Ok::<_, Fault>(())
        })?;
        let is_ignored = |(place, name): &(usize, &String)| {
            !name.is_empty() && columns.iter().all(|it| it.1 != *place)
        };
        let ignored_columns = header
            .line
            .cells
            .iter()
            .enumerate()
            .filter(is_ignored)
            .map(|it| it.1.clone())
            .collect();
        let (other_sheets, skips) = (header.other_sheets, options.skip_bad_rows);
        let mut records = Self {
            kind,
            columns,
            rows,
            ignored_columns,
            other_sheets,
            skipped: faults,
            count,
            skips,
        };
        records.drop_repeats();
        Ok(records)
    }

    /// Fails if there are bad rows that the operator does not skip.
    pub fn judge(mut self) -> Result<Self, Fault> {
        // An export of no work orders is as good as any.
        self.skipped = self.skipped.judge(self.count.max(1), self.skips)?;
        Ok(self)
    }

    /// Of two rows with one key and other values, either might be the right one.
    fn drop_repeats(&mut self) {
        let keys = self.kind.keys();
        let names: Vec<_> = self.columns[..keys].iter().map(|it| it.0.name).collect();
        self.rows.sort_by(|a, b| a.1[..keys].cmp(&b.1[..keys]));
        self.rows.dedup_by(|(number, later), (first, kept)| {
            let is_repeat = later[..keys] == kept[..keys];
            if is_repeat && later != kept {
                let cause = format!(
                    "row {first} has the same {} and other values. Keep one of them",
                    names.join(" and ")
                );
                self.skipped.add(*number, Problem::new(cause).at(self.columns[keys - 1].1));
            }
            is_repeat
        });
    }
}

/// The column of each field that has one, and a problem for each that names a field a second time.
fn columns(
    kind: Kind,
    names: &[&str],
    mapping: &Mapping,
) -> (Vec<(&'static Field, usize)>, Vec<Problem>) {
    let (mut columns, mut clashes) = (Vec::new(), Vec::new());
    for (field, (rank, places)) in
        kind.fields().iter().zip(fields::assign(kind.fields(), names, mapping))
    {
        if rank < Rank::Guess || places.len() == 1 {
            columns.push((field, places[0]));
            clashes.extend(places[1..].iter().map(|&place| {
                let cause = format!("it is not the only one that is `{}`", field.name);
                Problem::new(cause).at(place).mend("names", names[place], "\"ignore\"")
            }));
        }
    }
    (columns, clashes)
}

fn read(
    field: &Field,
    cell: Cell,
    mapping: &Mapping,
    conventions: &Conventions,
    zone: &StatedZone,
) -> Result<Option<String>, Problem> {
    if cell.text.is_empty() || field.form == Form::Day && cell.is_missing() {
        let missing = "it has no value. Fill it in, or remove the row";
        return if field.is_required() { Err(Problem::new(missing)) } else { Ok(None) };
    }
    let text = mapping.value(field.name, cell.text).unwrap_or(cell.text);
    let value = match field.form {
        Form::DeviceId => text::device_id(text)?,
        Form::Status => status(text)?,
        Form::Day => return dates::day(cell, conventions, zone.or_usual(conventions)).map(Some),
        Form::Label if !text::is_label(text, MAX_LABEL_LEN) => {
            return Err(Problem::about(text, "is not up to 128 characters on one line"));
        }
        _ if text.chars().count() > MAX_TEXT_LEN => {
            return Err(Problem::about(text, "is over 10,000 characters"));
        }
        _ => text,
    };
    Ok(Some(value.into()))
}

fn status(text: &str) -> Result<&'static str, Problem> {
    let word = text::squeeze(text);
    let is_it = |(name, others): &(&str, &str)| {
        *name == word || others.split_whitespace().any(|it| it == word)
    };
    STATUSES.into_iter().find(is_it).map(|(name, _)| name).ok_or_else(|| {
        Problem::about(text, "is not a known status. Map it to open, closed or cancelled").mend(
            "values.status",
            text,
            "\"?\"",
        )
    })
}
