//! A file of readings, which passes through in batches however large it is.

use std::collections::BTreeMap;
use std::io::{Read, Seek};

use super::folds::Folds;
use super::header::{Fit, Header};
use super::line::Format;
use super::survey::Survey;
use super::table::{self, Row};
use super::{Config, Fault, Faults, Options, Reading};
use crate::mapping::Mapping;
use crate::mapping::fields::READINGS;
use crate::reading::{Given, Layout, Part, Problem, Reader, Record, dates};
use crate::time::{self, DAY};

/// About ten million readings, which take a good part of the processor time that a call has.
const MAX_MEBIBYTES: u64 = 256;
const BATCH: usize = 16_384;

/// A file whose header has been understood.
pub struct Readings<'a> {
    format: Box<dyn Format + 'a>,
    header: Header,
    layout: Layout,
    reader: Reader<'a>,
    mapping: &'a Mapping,
    usual_width: usize,
    skips: bool,
    now: i64,
}

/// What a file held besides its readings.
pub(crate) struct Summary {
    pub skipped: Faults,
    /// Those that have a time and no value.
    pub empty_rows: usize,
    pub ignored_columns: Vec<String>,
    pub other_sheets: Vec<String>,
    /// Each metric and its unit, unless it is one of the analyst's and needed no conversion.
    pub metrics: BTreeMap<String, String>,
}

fn fit(names: &[&str], mapping: &Mapping) -> Fit {
    let layout = Layout::of(names, mapping, &Given::default(), |_| false);
    let has = |part| layout.place(part).is_some();
    let lacking = if has(Part::Time) || has(Part::Date) { vec![] } else { vec!["time"] };
    let parts = Part::ALL.into_iter().filter(|it| has(*it)).count();
    Fit { lacking, known: parts + layout.measures.len() }
}

impl<'a> Readings<'a> {
    /// Surveys a file at the time `now`, in milliseconds since 1970.
    pub fn open(
        file: impl Read + Seek + 'a,
        options: &Options,
        config: &'a Config,
        now: i64,
    ) -> Result<Self, Fault> {
        let (mut format, mapping) = (table::open(file, options, MAX_MEBIBYTES)?, &config.mapping);
        let header =
            Header::find(&mut *format, &READINGS, options, mapping, |it| fit(it, mapping))?;
        let (names, given) = (header.names(), Given::default());
        let first = Layout::of(&names, mapping, &given, |_| false);
        let places = |layout: &Layout, parts: &[Part]| {
            Vec::from_iter(parts.iter().filter_map(|it| layout.place(*it)))
        };
        let measures = |layout: &Layout| {
            Vec::from_iter(
                layout.measures.iter().map(|it| it.place).chain(layout.place(Part::Value)),
            )
        };
        let dates = places(&first, &[Part::Date, Part::Time]);
        let survey =
            Survey::of(&mut *format, &header, &dates, &[measures(&first), first.ignored].concat())?;
        let layout = Layout::of(&names, mapping, &given, |it| survey.columns[it].holds_numbers());
        check(&header, &layout, &survey, mapping)?;
        let conventions = survey.conventions(&header, &measures(&layout), options, config)?;
        let (reader, skips) = (Reader::new(mapping, conventions, false), options.skip_bad_rows);
        Ok(Self {
            format,
            header,
            layout,
            reader,
            mapping,
            usual_width: survey.usual_width,
            skips,
            now,
        })
    }

    /// All of its readings at once.
    pub fn all(self) -> Result<Vec<Reading>, Fault> {
        let mut all = Vec::new();
        self.read(|batch, _| {
            all.extend_from_slice(batch);
            Ok::<_, Fault>(())
        })?;
        Ok(all)
    }

    /// Hands over the sound rows' readings in the order of the rows, but for those of a repeated
    /// hour, which come last. If it fails in the end, they must be undone.
    pub(crate) fn read<E: From<Fault>>(
        self,
        mut take: impl FnMut(&[Reading], &mut Faults) -> Result<(), E>,
    ) -> Result<Summary, E> {
        let Self { mut format, header, layout, mut reader, mapping, usual_width, skips, now } =
            self;
        let (mut record, mut faults, mut folds) =
            (Record::default(), header.faults(), Folds::default());
        let (mut rows, mut empty_rows, given) = (0, 0, Given::default());
        let time_place = layout.place(Part::Time).or(layout.place(Part::Date));
        let repeated = || {
            Problem::new(format!("its time {}, or put the log in order", dates::REPEATED))
                .at(time_place)
        };
        table::each_row(&mut *format, &header, |mut row| {
            let start = record.readings.len();
            match row.overflow.take().or_else(|| misalignment(&row, &header, &layout, usual_width))
            {
                Some(problem) => record.problems.push(problem),
                None => reader.read(&layout, row.cells, &given, row.number, &mut record),
            }
            if let Some((reading, place)) = record.readings.get(start).zip(time_place) {
                let cause = match reading.at {
                    at if time::plausible(now).contains(&at) => None,
                    1..DAY => Some(dates::COUNT_OF_DAYS),
                    _ => Some("is in the future, or before 2000. Check the date and its zone"),
                };
                record
                    .problems
                    .extend(cause.map(|it| Problem::about(row.cells[place].text, it).at(place)));
            }
            let is_empty = record.problems.is_empty() && record.readings.len() == start;
            *if is_empty { &mut empty_rows } else { &mut rows } += 1;
            if !record.problems.is_empty() {
                require_no_header(&row, mapping)?;
                record.readings.truncate(start);
                record.problems.drain(..).for_each(|problem| faults.add(row.number, problem));
            } else if let Some(second) = record.later {
                if !record.readings.drain(start..).all(|reading| folds.hold(reading, second)) {
                    faults.add(row.number, repeated());
                }
            } else if record.is_local {
                record.readings[start..].iter().for_each(|reading| folds.pass(reading));
            }
            if record.readings.len() >= BATCH {
                take(&record.readings, &mut faults)?;
                record.readings.clear();
            }
            Ok::<_, E>(())
        })?;
        take(&record.readings, &mut faults)?;
        let (mut settled, mut unsettled) = folds.settle();
        [&mut settled, &mut unsettled].into_iter().for_each(|all| all.sort_by_key(|it| it.origin));
        unsettled.iter().for_each(|reading| faults.add(reading.origin, repeated()));
        settled.chunks(BATCH).try_for_each(|batch| take(batch, &mut faults))?;

        let own = header.line.cells.len();
        Ok(Summary {
            skipped: faults.judge(rows, skips)?,
            empty_rows,
            ignored_columns: layout
                .ignored
                .iter()
                .filter(|it| **it < own)
                .map(|it| header.names[*it].clone())
                .collect(),
            other_sheets: header.other_sheets,
            metrics: reader.unusual_metrics(),
        })
    }
}

/// Refuses a header under which no row could be read.
fn check(
    header: &Header,
    layout: &Layout,
    survey: &Survey,
    mapping: &Mapping,
) -> Result<(), Fault> {
    let (mut faults, row, has) =
        (header.faults(), header.line.number, |part| layout.place(part).is_some());
    layout.problems.iter().for_each(|problem| faults.add(row, problem.clone()));
    for measure in
        layout.measures.iter().filter(|it| !it.source.is_mapped && header.line.sheet.is_some())
    {
        let column = &survey.columns[measure.place];
        if measure.source.unit.as_ref().is_some_and(|it| it.name == "%")
            && column.holds_numbers()
            && !column.exceeds_one
        {
            let cause = "no value is over 1, and a workbook holds 45% as 0.45. Map its unit to \"fraction\" or \"%\"";
            let meaning = format!("{{ metric = \"{}\", unit = \"?\" }}", measure.source.metric);
            faults.add(
                row,
                Problem::new(cause).at(measure.place).mend(
                    "names",
                    &header.names[measure.place],
                    &meaning,
                ),
            );
        }
    }
    if faults.bad_rows > 0 {
        return Err(faults.into_fault("Map these columns, or mend the header"));
    }
    let fills_metric = header.names[header.line.cells.len()..].iter().any(|it| it == "metric");
    let needs = [
        (
            "deviceId",
            !has(Part::Device)
                && (layout.measures.iter().any(|it| it.source.device.is_none())
                    || has(Part::Value) && !has(Part::Metric)),
        ),
        ("metric", has(Part::Value) && !has(Part::Metric)),
        ("value", !has(Part::Value) && (layout.measures.is_empty() || fills_metric)),
    ];
    match Vec::from_iter(
        needs.into_iter().filter_map(|(name, is_lacking)| is_lacking.then_some(name)),
    )[..]
    {
        [] => Ok(()),
        ref lacking => Err(header.lacks(lacking, &READINGS, mapping)),
    }
}

/// A cell too few or too many may have moved the others under the wrong headings.
fn misalignment(
    row: &Row,
    header: &Header,
    layout: &Layout,
    usual_width: usize,
) -> Option<Problem> {
    let measures =
        layout.measures.iter().filter(|it| it.source.usual.is_some() || it.source.is_mapped);
    let mut places = measures.map(|it| it.place).chain(layout.place(Part::Value));
    if let Some(place) = places.find(|place| (row.width..header.line.cells.len()).contains(place)) {
        return Some(Problem::new("the row ends before this column").at(place));
    }
    let is_whole = |text: &str| text.parse::<i32>().is_ok();
    let is_split = header.line.delimiter == b','
        && row.width > usual_width
        && row.cells.windows(2).any(|pair| pair.iter().all(|it| is_whole(it.text)));
    is_split.then(|| Problem::new("it has more cells than other rows. If a number has a decimal comma, put it in double quotes"))
}

/// Skipping a second header would read the rows below it under the wrong headings.
fn require_no_header(row: &Row, mapping: &Mapping) -> Result<(), Fault> {
    let names: Vec<_> = row.cells.iter().map(|it| it.text).collect();
    let has_figure = names.iter().any(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    if has_figure || !fit(&names, mapping).lacking.is_empty() {
        return Ok(());
    }
    Err(Fault(format!(
        "row {} is another header. Import each table from a file of its own",
        row.number
    )))
}
