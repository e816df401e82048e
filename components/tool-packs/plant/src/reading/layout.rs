//! What each column of a file, or each member of a message, is for.

use super::dates::{self, StatedZone};
use super::metrics::{self, Source};
use super::{Given, Part, Problem};
use crate::mapping::fields::{self, READINGS, Rank};
use crate::mapping::{Mapping, Target};
use crate::text::{self, quote};

/// Numbers that measure nothing, squeezed.
const COUNTERS: &str = "seq sequence seqno id no nr index row rowid record unnamed0 version ts \
    timestamp time date epoch device assetid asset assetno machineid equipmentid sensorid serial";

const UNIT_WORDS: [&str; 3] = ["unit", "units", "uom"];

pub struct Layout {
    parts: [Option<usize>; READINGS.len()],
    /// A mere guess at the device gives way to the topic's.
    pub is_device_guessed: bool,
    pub zone: StatedZone,
    /// A `status` of the whole record.
    pub status: Option<usize>,
    pub measures: Vec<Measure>,
    /// It has a device, a time and columns of values, and nothing that qualifies them.
    pub is_plain: bool,
    pub ignored: Vec<usize>,
    /// Each keeps a column or a member from being read.
    pub problems: Vec<Problem>,
}

/// A column of values, and those that speak of it alone.
pub struct Measure {
    pub place: usize,
    pub source: Source,
    pub unit: Option<usize>,
    pub quality: Option<usize>,
    pub status: Option<usize>,
}

impl Layout {
    /// A name that is not known is a metric of its own if it `holds_numbers`.
    pub fn of(
        names: &[&str],
        mapping: &Mapping,
        given: &Given,
        holds_numbers: impl Fn(usize) -> bool,
    ) -> Self {
        let mut layout = Self {
            parts: Default::default(),
            is_device_guessed: false,
            zone: StatedZone::None,
            status: None,
            measures: Vec::new(),
            is_plain: false,
            ignored: Vec::new(),
            problems: Vec::new(),
        };
        let (repeated, rest) = layout.assign_parts(names, mapping, given.has(Part::Metric));
        let has_device = given.has(Part::Device) || layout.place(Part::Device).is_some();
        let is_remark = |place: &usize| {
            mapping.name(names[*place]).is_none() && subject(names[*place]).is_some()
        };
        let (remarks, others): (Vec<_>, Vec<_>) = rest.into_iter().partition(is_remark);
        for place in others {
            layout.add_measure(names, place, mapping, has_device, holds_numbers(place));
        }
        for place in remarks {
            if !layout.attach(names, place, mapping) {
                layout.add_measure(names, place, mapping, has_device, holds_numbers(place));
            }
        }
        // As in `Temp, Unit, Vibration, Unit`.
        for (part, place) in repeated {
            match layout.measures.iter_mut().rfind(|it| it.place < place) {
                Some(it) if part == Part::Unit && it.unit.is_none() => it.unit = Some(place),
                Some(it) if part == Part::Quality && it.quality.is_none() => {
                    it.quality = Some(place)
                }
                _ => layout.clash(names, place, READINGS[part as usize].name),
            }
        }
        layout.ignored.sort_unstable();
        let is_bare = |it: &Measure| {
            it.unit.or(it.quality).or(it.status).is_none() && it.source.device.is_none()
        };
        layout.is_plain = layout.status.is_none()
            && Part::QUALIFIERS.into_iter().all(|part| layout.place(part).is_none())
            && layout.measures.iter().all(is_bare);
        layout
    }

    pub fn place(&self, part: Part) -> Option<usize> {
        self.parts[part as usize]
    }

    /// Gives the parts that several names stand for, and the places that stand for none.
    fn assign_parts(
        &mut self,
        names: &[&str],
        mapping: &Mapping,
        has_metric: bool,
    ) -> (Vec<(Part, usize)>, Vec<usize>) {
        let assigned = fields::assign(&READINGS, names, mapping);
        let is_sure = |part: Part| assigned[part as usize].0 < Rank::Guess;
        self.is_device_guessed = !is_sure(Part::Device);
        let mut repeated = Vec::new();
        for (part, (rank, places)) in Part::ALL.into_iter().zip(&assigned) {
            match places[..] {
                [only] => self.parts[part as usize] = Some(only),
                [_, ..] if *rank < Rank::Guess => {
                    repeated.extend(places.iter().map(|it| (part, *it)))
                }
                // Of several guesses none is taken, and the operator is asked for a mapping.
                _ => {}
            }
        }
        let [device, time, date, _, tag, value, ..] = &mut self.parts;
        // A `T` beside a date, and a `V` with no tag, are metrics.
        time.take_if(|place| date.is_some() && !is_sure(Part::Time) && names[*place].len() == 1);
        value.take_if(|_| tag.is_none() && !has_metric && !is_sure(Part::Value));
        if value.is_none() {
            // With no value, a tag can only be the machine's.
            let tag = tag.take().filter(|_| is_sure(Part::Metric));
            *device = device.or(tag);
        }
        self.zone = time.or(*date).map_or(StatedZone::None, |it| dates::zone_in(names[it]));
        let is_taken = |place: &usize| {
            self.parts.contains(&Some(*place)) || repeated.iter().any(|(_, it)| it == place)
        };
        let rest = (0..names.len()).filter(|place| !is_taken(place) && !names[*place].is_empty());
        let rest = rest.collect();
        (repeated, rest)
    }

    fn add_measure(
        &mut self,
        names: &[&str],
        place: usize,
        mapping: &Mapping,
        has_device: bool,
        holds_numbers: bool,
    ) {
        let (name, target) = (names[place], mapping.name(names[place]));
        let bare = text::squeeze(fields::unwrapped(name));
        if target.is_none() && bare == "status" {
            self.status = Some(place);
            return;
        }
        let is_counter = bare.is_empty() || COUNTERS.split_whitespace().any(|it| it == bare);
        let source = match Source::of(name, mapping, has_device) {
            _ if is_counter && !matches!(target, Some(Target::Metric(_))) => None,
            Ok(Some(it)) if holds_numbers || it.is_mapped || it.usual.is_some() => Some(it),
            Err(problem) if holds_numbers => return self.problems.push(problem.at(place)),
            _ => None,
        };
        let Some(source) = source else { return self.ignored.push(place) };
        let is_same =
            |it: &Measure| it.source.metric == source.metric && it.source.device == source.device;
        // Either might be the right one, so neither is read.
        if let Some(other) = self.measures.iter().position(is_same) {
            let other = self.measures.remove(other).place;
            return [other, place].into_iter().for_each(|it| self.clash(names, it, &source.metric));
        }
        self.measures.push(Measure { place, source, unit: None, quality: None, status: None });
    }

    /// Says whether a name such as `temp_unit` speaks of one of the measures.
    fn attach(&mut self, names: &[&str], place: usize, mapping: &Mapping) -> bool {
        let Some((word, subject)) = subject(names[place]) else { return false };
        let named = Source::of(&subject, mapping, true).ok().flatten();
        let is_meant = |it: &&mut Measure| {
            let own = text::squeeze(fields::unwrapped(names[it.place]));
            named.as_ref().is_some_and(|named| named.metric == it.source.metric)
                || own.strip_suffix("value").unwrap_or(&own) == text::squeeze(&subject)
        };
        // `vibration_unit` is for all three axes.
        let is_axis = |it: &&mut Measure| {
            named
                .as_ref()
                .is_some_and(|named| named.usual.is_some() && named.usual == it.source.usual)
        };
        let mut is_attached = false;
        for measure in self.measures.iter_mut().filter(|it| is_meant(it) || is_axis(it)) {
            let is_own = is_meant(&measure);
            let slot = match &*word {
                "quality" => &mut measure.quality,
                "status" => &mut measure.status,
                _ => &mut measure.unit,
            };
            *slot = slot.filter(|_| !is_own).or(Some(place));
            is_attached = true;
        }
        is_attached
    }

    fn clash(&mut self, names: &[&str], place: usize, meaning: &str) {
        let problem = Problem::new(format!("it is not the only one that is {}", quote(meaning)));
        self.problems.push(problem.at(place).mend("names", names[place], "\"ignore\""));
    }
}

/// For `temp_unit` or `units.temp`: the word, and what it speaks of.
fn subject(name: &str) -> Option<(String, String)> {
    let name = text::plain(fields::unwrapped(name));
    let words = metrics::words(&name);
    [words.split_last()?, words.split_first()?].into_iter().find_map(|(word, rest)| {
        let word = word.to_lowercase();
        let is_remark = UNIT_WORDS.contains(&&*word) || ["quality", "status"].contains(&&*word);
        (is_remark && !rest.is_empty()).then(|| (word, rest.join("_")))
    })
}
