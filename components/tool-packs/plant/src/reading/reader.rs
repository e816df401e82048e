//! Reads one record under its layout.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use jiff::tz::TimeZone;

use super::dates::{self, Moment};
use super::layout::Measure;
use super::metrics::{self, Source};
use super::units::Unit;
use super::{Cell, Conventions, Layout, Part, Problem, Reading, numbers, quality};
use crate::mapping::Mapping;
use crate::text::{self, quote};

/// No sensor of the analyst's reads more.
const MAX_USUAL_VALUE: f64 = 1e9;
/// A counter may. Sums of squares stay finite below this.
const MAX_VALUE: f64 = 1e15;
const MAX_QUALITY_LEN: usize = 32;
const MAX_REMEMBERED: usize = 10_000;

/// What a record does not say itself, but its topic or the record around it does.
#[derive(Clone, Copy, Default)]
pub struct Given<'a> {
    pub parts: [Option<Cell<'a>>; Part::ALL.len()],
    /// The topic names the device, and a record may not speak for another.
    pub is_device_fixed: bool,
}

impl Given<'_> {
    pub fn has(&self, part: Part) -> bool {
        self.parts[part as usize].is_some()
    }
}

/// What records have given so far.
#[derive(Default)]
pub struct Record {
    pub readings: Vec<Reading>,
    pub problems: Vec<Problem>,
    /// If the clocks repeated the last record's time, its second meaning.
    pub later: Option<i64>,
    /// Whether that time had no offset of its own.
    pub is_local: bool,
}

/// Answers for words that come again and again.
struct Memo<T>(BTreeMap<String, Result<T, Problem>>);

impl<T: Clone> Memo<T> {
    fn get(&mut self, word: &str, work: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
        if let Some(known) = self.0.get(word) {
            return known.clone();
        }
        if self.0.len() == MAX_REMEMBERED {
            self.0.clear();
        }
        self.0.entry(word.into()).or_insert_with(work).clone()
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

pub struct Reader<'a> {
    mapping: &'a Mapping,
    conventions: Conventions,
    /// A member that nobody has named is passed over unless it is a number. A file's columns have
    /// been surveyed, so there such a cell is a mistake.
    is_lenient: bool,
    /// Each metric that was read, and the units that it came in.
    seen: BTreeMap<Rc<str>, Vec<Option<Unit>>>,
    devices: Memo<Rc<str>>,
    /// Without a device, and with one.
    tags: [Memo<Option<Rc<Source>>>; 2],
    units: Memo<Rc<[Unit]>>,
    qualities: Memo<bool>,
    zones: Memo<TimeZone>,
}

/// One record's cells.
#[derive(Clone, Copy)]
struct Cells<'a> {
    layout: &'a Layout,
    all: &'a [Cell<'a>],
    given: &'a Given<'a>,
}

impl<'a> Cells<'a> {
    fn at(self, place: Option<usize>) -> Option<Cell<'a>> {
        self.all.get(place?).copied().filter(|cell| !cell.is_missing())
    }

    fn part(self, part: Part) -> Option<Cell<'a>> {
        self.at(self.layout.place(part)).or(self.given.parts[part as usize])
    }

    fn blame(self, part: Part) -> impl Fn(Problem) -> Problem {
        move |problem| problem.at(self.layout.place(part))
    }
}

/// What holds for all of a record's values.
struct Common {
    device: Option<Rc<str>>,
    at: i64,
    units: Rc<[Unit]>,
    /// One of `units` that suits no metric of a known quantity.
    spare: Option<Unit>,
}

impl<'a> Reader<'a> {
    pub fn new(mapping: &'a Mapping, conventions: Conventions, is_lenient: bool) -> Self {
        Self {
            mapping,
            conventions,
            is_lenient,
            seen: BTreeMap::new(),
            devices: Memo::default(),
            tags: Default::default(),
            units: Memo::default(),
            qualities: Memo::default(),
            zones: Memo::default(),
        }
    }

    /// Adds the readings that are sound, and a problem for each thing that is not.
    pub fn read(
        &mut self,
        layout: &Layout,
        all: &[Cell],
        given: &Given,
        origin: usize,
        record: &mut Record,
    ) {
        let (cells, start) = (Cells { layout, all, given }, record.readings.len());
        if self.read_plain(cells, origin, record).is_none() {
            record.readings.truncate(start);
            self.read_any(cells, origin, record);
        }
    }

    /// A shortcut for the usual record, which gives up at anything that is not a plain good number.
    fn read_plain(&mut self, cells: Cells, origin: usize, record: &mut Record) -> Option<()> {
        let is_qualified = Part::QUALIFIERS.into_iter().any(|part| cells.given.has(part));
        if !cells.layout.is_plain || is_qualified || self.mapping.translates("value") {
            return None;
        }
        let (device, moment) = (self.device(cells).ok()??, self.moment(cells).ok()?);
        (record.later, record.is_local) = (moment.second, moment.is_local);
        for Measure { place, source, .. } in &cells.layout.measures {
            let raw = numbers::read(*cells.all.get(*place)?, &self.conventions).ok()?;
            let (value, unit) = match &source.unit {
                Some(unit) => (unit.convert(raw), unit.base.clone()),
                None => (raw, Cow::Borrowed(source.usual.unwrap_or(""))),
            };
            if raw.abs() > MAX_USUAL_VALUE || is_impossible(raw, value, &unit) {
                return None;
            }
            self.see(source, source.unit.as_ref());
            let (device, metric) = (Rc::clone(&device), Rc::clone(&source.metric));
            record.readings.push(Reading {
                device,
                metric,
                at: moment.first,
                value: Some(value),
                unit,
                quality: None,
                origin,
            });
        }
        Some(())
    }

    /// Only an import tells what it has seen.
    fn see(&mut self, source: &Source, unit: Option<&Unit>) {
        if !self.is_lenient {
            let seen = self.seen.entry(Rc::clone(&source.metric)).or_default();
            seen.extend((!seen.iter().any(|it| it.as_ref() == unit)).then(|| unit.cloned()));
        }
    }

    fn read_any(&mut self, cells: Cells, origin: usize, record: &mut Record) {
        let layout = cells.layout;
        let device = self.device(cells).map_err(cells.blame(Part::Device));
        let tagged =
            self.tagged(cells, !matches!(device, Ok(None))).map_err(cells.blame(Part::Metric));
        let (moment, units) = (self.moment(cells), self.units(cells.part(Part::Unit)));
        let units = units.map_err(cells.blame(Part::Unit));
        let is_sound = device.is_ok() && moment.is_ok() && units.is_ok();
        let mut note = |problem| record.problems.push(problem);
        let (device, moment) = (device.map_err(&mut note), moment.map_err(&mut note));
        let (units, tagged) = (units.map_err(&mut note), tagged.map_err(&mut note));

        let tagged =
            layout.place(Part::Value).zip(tagged.ok().flatten()).map(|(place, source)| Measure {
                place,
                source: Source::clone(&source),
                unit: None,
                quality: None,
                status: None,
            });
        let measures = || layout.measures.iter().chain(&tagged);
        let units = units.unwrap_or_default();
        let spare = spare_unit(&units, cells, measures()).map_err(cells.blame(Part::Unit));
        let (is_sound, spare) = (is_sound && spare.is_ok(), spare.map_err(&mut note));
        let Moment { first: at, second, is_local } = moment.unwrap_or_default();
        let common = Common {
            device: device.unwrap_or_else(|()| Some("".into())),
            at,
            units,
            spare: spare.ok().flatten(),
        };
        (record.later, record.is_local) = (second, is_local);
        // The values of an unsound record are read too, so that all of its problems are told at once.
        for measure in measures() {
            match self.measure(cells, measure, &common, origin) {
                Ok(reading) => record.readings.extend(reading.filter(|_| is_sound)),
                Err(problem) if record.problems.last() == Some(&problem) => {}
                Err(problem) => record.problems.push(problem),
            }
        }
    }

    /// What each metric is kept in, unless it is one of the analyst's and came as it is kept.
    pub fn unusual_metrics(self) -> BTreeMap<String, String> {
        let describe = |(metric, units): (Rc<str>, Vec<Option<Unit>>)| {
            let stated = || units.iter().flatten();
            let base = stated().next().map(|it| &*it.base).or(metrics::usual_unit(&metric));
            let others: Vec<_> =
                stated().filter(|it| it.name != it.base).map(|it| &*it.name).collect();
            let words = match (base.unwrap_or("no unit"), others.join(" and ")) {
                (_, from) if from.is_empty() && metrics::ANALYSTS.contains(&&*metric) => {
                    return None;
                }
                (base, from) if from.is_empty() => base.into(),
                (base, from) => format!("{base}, from {from}"),
            };
            Some((metric.to_string(), words))
        };
        self.seen.into_iter().filter_map(describe).collect()
    }

    fn device_id(&mut self, Cell { text, .. }: Cell) -> Result<Rc<str>, Problem> {
        let id = || text::device_id(self.mapping.value("deviceId", text).unwrap_or(text));
        self.devices.get(text, || id().map(Rc::from))
    }

    /// A broker's access list goes by the topic, so a message cannot speak for another device.
    pub fn require_same_device(&mut self, own: Cell, given: &Given) -> Result<(), Problem> {
        let fixed = given.parts[Part::Device as usize].unwrap_or(own);
        let is_same = self.device_id(own)? == self.device_id(fixed)?;
        is_same.then_some(()).ok_or_else(|| Problem::about(own.text, "is not the topic's device"))
    }

    fn device(&mut self, cells: Cells) -> Result<Option<Rc<str>>, Problem> {
        let Cells { layout, given, .. } = cells;
        let mut device = cells.part(Part::Device);
        if given.is_device_fixed {
            let own = cells.at(layout.place(Part::Device)).filter(|_| !layout.is_device_guessed);
            own.map(|own| self.require_same_device(own, given)).transpose()?;
            device = given.parts[Part::Device as usize];
        }
        device.map(|cell| self.device_id(cell)).transpose()
    }

    /// The source of the `value`, in a record that has one.
    fn tagged(&mut self, cells: Cells, has_device: bool) -> Result<Option<Rc<Source>>, Problem> {
        if cells.layout.place(Part::Value).is_none() {
            return Ok(None);
        }
        let tag = cells
            .part(Part::Metric)
            .ok_or_else(|| Problem::new("nothing names the value's metric"))?
            .text;
        self.tags[usize::from(has_device)].get(tag, || {
            match Source::of(tag, self.mapping, has_device)? {
                Some(source) if !has_device && source.device.is_none() => Err(Problem::about(
                    tag,
                    "is a tag of no known device. Map it, or give the form of all in `tags`",
                )
                .mend("names", tag, r#"{ device = "?", metric = "?" }"#)),
                source => Ok(source.map(Rc::new)),
            }
        })
    }

    fn moment(&mut self, cells: Cells) -> Result<Moment, Problem> {
        let zone = match cells.part(Part::Zone) {
            Some(Cell { text, .. }) => {
                let zone = self.zones.get(text, || dates::zone(text).map_err(Problem::new));
                Some(zone.map_err(cells.blame(Part::Zone))?)
            }
            None => None,
        };
        let zone = zone.as_ref().or_else(|| cells.layout.zone.or_usual(&self.conventions));
        let place = cells.layout.place(Part::Time).or(cells.layout.place(Part::Date));
        let moment = match (cells.part(Part::Date), cells.part(Part::Time)) {
            (Some(date), Some(time)) if dates::is_time_of_day(time.text) => dates::moment(
                Cell::text(&dates::join(date.text, time.text)),
                &self.conventions,
                zone,
            ),
            (Some(_), None) if cells.layout.place(Part::Time).is_some() => {
                Err(Problem::new("it has no time"))
            }
            (_, Some(only)) | (Some(only), None) => dates::moment(only, &self.conventions, zone),
            (None, None) => Err(Problem::new("it has no time")),
        };
        moment.map_err(|problem| problem.at(place))
    }

    fn units(&mut self, cell: Option<Cell>) -> Result<Rc<[Unit]>, Problem> {
        let text = cell.map_or("", |it| it.text);
        self.units.get(text, || stated_units(text, self.mapping).map(Into::into))
    }

    /// What marks a value as bad, if anything does.
    fn mark<'c>(
        &mut self,
        cells: Cells<'c>,
        measure: &Measure,
    ) -> Result<Option<&'c str>, Problem> {
        let place = measure.quality.or(cells.layout.place(Part::Quality));
        if let Some(Cell { text, .. }) = cells.at(measure.quality).or(cells.part(Part::Quality)) {
            let is_good = self.qualities.get(text, || quality::is_good(text, self.mapping));
            if !is_good.map_err(|problem| problem.at(place))? {
                return Ok(Some(text));
            }
        }
        let status = cells.at(measure.status).or(cells.at(cells.layout.status));
        Ok(status.map(|it| it.text).filter(|it| quality::is_bad_status(it)))
    }

    fn measure(
        &mut self,
        cells: Cells,
        measure: &Measure,
        common: &Common,
        origin: usize,
    ) -> Result<Option<Reading>, Problem> {
        let Measure { place, source, .. } = measure;
        let is_optional = self.is_lenient
            && !source.is_named()
            && Some(*place) != cells.layout.place(Part::Value);
        let (cell, mut mark) = (cells.at(Some(*place)), self.mark(cells, measure)?);
        let limit = if source.usual.is_some() { MAX_USUAL_VALUE } else { MAX_VALUE };
        let (value, beside) = match cell.map(|cell| self.value(cell, limit)) {
            Some(Ok(Some((value, unit)))) => (Some(value), unit),
            _ if is_optional => return Ok(None),
            _ if mark.is_some() => (None, None),
            Some(Ok(None)) => {
                mark = cell.map(|it| it.text);
                (None, None)
            }
            Some(Err(problem)) => return Err(problem.at(*place)),
            None => return Ok(None),
        };
        let own = self.units(cells.at(measure.unit)).map_err(|problem| problem.at(measure.unit))?;
        let unit =
            unit_of(source, beside.iter().chain(&*own), common).map_err(|it| it.at(*place))?;
        let converted = value.map(|value| unit.map_or(value, |unit| unit.convert(value)));
        let base = unit.map_or(Cow::Borrowed(source.usual.unwrap_or("")), |it| it.base.clone());
        if value.zip(converted).is_some_and(|(raw, converted)| is_impossible(raw, converted, &base))
        {
            mark = mark.or(Some("impossible"));
        }
        let device = match (&source.device, &common.device) {
            (Some(own), Some(other)) if own != other && !other.is_empty() => {
                let cause = format!("is not {}, whose metric the mapping says this is", quote(own));
                return Err(Problem::about(other, cause).at(*place));
            }
            (own, other) => own.as_ref().or(other.as_ref()).ok_or_else(|| {
                Problem::new("it names no device").at(cells.layout.place(Part::Device))
            })?,
        };
        self.see(source, unit);
        Ok(Some(Reading {
            device: Rc::clone(device),
            metric: Rc::clone(&source.metric),
            at: common.at,
            value: converted,
            unit: base,
            quality: mark
                .map(|it| it.chars().filter(|c| !c.is_control()).take(MAX_QUALITY_LEN).collect()),
            origin,
        }))
    }

    /// A number and any unit that is written after it, or `None` for a word that marks a bad value.
    fn value(&self, cell: Cell, limit: f64) -> Result<Option<(f64, Option<Unit>)>, Problem> {
        let translated = self.mapping.value("value", cell.text);
        let meaning =
            translated.map_or(cell, |text| Cell { text, is_number: text.parse::<f64>().is_ok() });
        let (number, unit) = match numbers::read(meaning, &self.conventions) {
            Ok(number) => (number, None),
            Err(_) if quality::is_bad_word(meaning.text) => return Ok(None),
            Err(problem) => match numbers::split_unit(meaning.text) {
                Some((digits, unit)) => {
                    (numbers::read(Cell::text(digits), &self.conventions)?, Some(unit))
                }
                None => return Err(problem),
            },
        };
        if number.abs() <= limit {
            return Ok(Some((number, unit)));
        }
        Err(Problem::about(cell.text, "is more than any sensor reads").mend(
            "values.value",
            cell.text,
            "\"bad\"",
        ))
    }
}

/// What devices send for no value, with or without a mark.
pub fn is_impossible(raw: f64, converted: f64, base: &str) -> bool {
    raw == -9999.0 || converted < -273.15 && base == "°C"
}

/// The units in a `unit`, which may list one for each metric: `°F, in/s`.
pub fn stated_units(text: &str, mapping: &Mapping) -> Result<Vec<Unit>, Problem> {
    let read =
        |text: &str| mapping.value("unit", text).map(Unit::declared).or_else(|| Unit::known(text));
    let list = |marks: &[char]| {
        let words =
            text.split(marks).map(|it| it.trim_matches([' ', '/'])).filter(|it| !it.is_empty());
        words.map(read).collect::<Option<Vec<_>>>()
    };
    let units = read(text).map(|it| vec![it]);
    let mut units =
        units.or_else(|| list(&[',', ';', '|'])).or_else(|| list(&[' '])).ok_or_else(|| {
            Problem::about(text, "is not a known unit").mend("values.unit", text, "\"?\"")
        })?;
    // The operator can say that a word is no unit at all.
    units.retain(|unit| !unit.name.is_empty());
    Ok(units)
}

fn quantity(source: &Source) -> Option<&str> {
    source.unit.as_ref().map(|unit| &*unit.base).or(source.base)
}

/// A record's units go to the metrics of their quantities. One that is left over goes to those of no
/// known quantity, unless it might be meant for another.
fn spare_unit<'m>(
    units: &[Unit],
    cells: Cells,
    measures: impl Iterator<Item = &'m Measure> + Clone,
) -> Result<Option<Unit>, Problem> {
    let is_spare =
        |unit: &&Unit| measures.clone().all(|it| quantity(&it.source) != Some(&unit.base));
    let mut spares = units.iter().filter(is_spare);
    let Some(spare) = spares.next() else { return Ok(None) };
    for Measure { source, .. } in measures.clone().filter(|it| cells.at(Some(it.place)).is_some()) {
        if let Some(base) = quantity(source).filter(|base| units.iter().all(|it| it.base != *base))
        {
            let cause = format!(
                "cannot be converted to {base}, which `{}` is kept in. Give these values a metric of another name",
                source.metric
            );
            return Err(Problem::about(&spare.name, cause));
        }
    }
    Ok(spares.next().is_none().then(|| spare.clone()))
}

/// All that state a value's unit must agree.
fn unit_of<'u>(
    source: &'u Source,
    own: impl Iterator<Item = &'u Unit>,
    common: &'u Common,
) -> Result<Option<&'u Unit>, Problem> {
    let shared = common.units.iter().filter(|unit| quantity(source) == Some(&unit.base));
    let mut stated = source.unit.iter().chain(own).chain(shared);
    let Some(unit) = stated.next() else {
        return Ok(common.spare.as_ref().filter(|_| source.base.is_none()));
    };
    if let Some(other) = stated.find(|other| other.name != unit.name) {
        return Err(Problem::new(format!(
            "it is said to be in both {} and {}",
            quote(&unit.name),
            quote(&other.name)
        )));
    }
    if source.base.is_some_and(|base| base != unit.base) {
        metrics::check_unit(&source.metric, unit).map_err(Problem::new)?;
    }
    Ok(Some(unit))
}
