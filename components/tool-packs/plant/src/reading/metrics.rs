//! From a heading, a JSON member or a tag to the metric that it names.

use std::rc::Rc;

use super::Problem;
use super::units::Unit;
use crate::mapping::{Mapping, Target, fields};
use crate::text::{self, quote};

pub const TEMP: &str = "temp";
pub const VIBRATION: &str = "vibration";
/// Those that every profile with `mqtt_read_sensor` sees.
pub const ANALYSTS: [&str; 2] = [TEMP, VIBRATION];

const MAX_NAME_LEN: usize = 80;

/// The metrics whose quantity is known: the name, other names, and the unit that they are stored in.
const KNOWN: [(&str, &str, &str); 5] = [
    (TEMP, "temperature temperatur 温度", "°C"),
    (VIBRATION, "vib vibr schwingung 振动", "mm/s"),
    ("pressure", "druck 压力", "bar"),
    ("current", "电流", "A"),
    ("voltage", "电压", "V"),
];

const AXES: &str = "x y z h v a horizontal vertical axial radial";

/// Where one metric's values come from.
#[derive(Clone, Debug)]
pub struct Source {
    pub metric: Rc<str>,
    /// If the name itself says whose it is.
    pub device: Option<Rc<str>>,
    /// If the name itself says what its values are in.
    pub unit: Option<Unit>,
    /// What the metric must be stored in.
    pub base: Option<&'static str>,
    /// What its values are in if nothing says.
    pub usual: Option<&'static str>,
    pub is_mapped: bool,
}

impl Source {
    pub fn new(metric: &str, unit: Option<Unit>) -> Self {
        let (base, usual) = (base(metric), usual_unit(metric));
        Self { metric: metric.into(), device: None, unit, base, usual, is_mapped: false }
    }

    /// Whether the operator or this pack knows the metric by name.
    pub fn is_named(&self) -> bool {
        self.is_mapped || self.base.is_some()
    }

    /// `None` if the operator ignores it. Without `has_device`, the name must also say whose it is.
    pub fn of(name: &str, mapping: &Mapping, has_device: bool) -> Result<Option<Self>, Problem> {
        let mapped = |name| match mapping.name(name) {
            Some(Target::Metric(source)) => {
                let stated = || remarks(&text::plain(name)).find_map(Unit::known);
                Some(Some(Self { unit: source.unit.clone().or_else(stated), ..source.clone() }))
            }
            Some(Target::Ignore) => Some(None),
            _ => None,
        };
        let read = |name| mapped(name).map_or_else(|| unmapped(name, mapping).map(Some), Ok);
        match mapping.tag(name).filter(|_| !has_device && mapping.name(name).is_none()) {
            Some(parts) => {
                let device = parts.device.map(|id| mapping.value("deviceId", id).unwrap_or(id));
                let source = read(parts.metric.unwrap_or(name))?;
                Ok(source.map(|it| Self { device: device.map(Into::into).or(it.device), ..it }))
            }
            None => read(name),
        }
    }
}

/// The metric, or the one of which it is an axis.
fn without_axis(metric: &str) -> &str {
    match metric.split_once('_') {
        Some((VIBRATION, axis)) if AXES.split(' ').any(|it| it == axis) => VIBRATION,
        _ => metric,
    }
}

fn base(metric: &str) -> Option<&'static str> {
    KNOWN.iter().find(|(name, ..)| *name == without_axis(metric)).map(|(.., base)| *base)
}

/// Only the analyst's two metrics have one.
pub fn usual_unit(metric: &str) -> Option<&'static str> {
    base(metric).filter(|_| ANALYSTS.contains(&without_axis(metric)))
}

pub fn check_unit(metric: &str, unit: &Unit) -> Result<(), String> {
    match base(metric) {
        Some(base) if base != unit.base => Err(format!(
            "{} cannot be converted to {base}, which `{metric}` is kept in. Give these values a metric of another name",
            quote(&unit.name)
        )),
        _ => Ok(()),
    }
}

/// A metric's name as the operator or a caller gives it.
pub fn own_name(name: &str) -> Result<String, String> {
    joined(words(&text::plain(name))).ok_or_else(|| {
        format!("expected a metric's name of up to {MAX_NAME_LEN} letters and digits")
    })
}

fn joined(words: Vec<&str>) -> Option<String> {
    let words: Vec<_> = words.into_iter().map(str::to_lowercase).collect();
    let name = words.iter().map(|word| usual_word(word)).collect::<Vec<_>>().join("_");
    text::is_label(&name, MAX_NAME_LEN).then_some(name)
}

fn usual_word(word: &str) -> &str {
    let known = KNOWN.iter().find(|(_, others, _)| others.split(' ').any(|it| it == word));
    known.map_or(word, |(name, ..)| name)
}

/// Also parts `bearingTemp`.
pub fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut run in text.split(|c: char| !c.is_alphanumeric()) {
        let is_joint = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        while let Some(at) = run.as_bytes().windows(2).position(is_joint) {
            words.push(&run[..=at]);
            run = &run[at + 1..];
        }
        words.extend((!run.is_empty()).then_some(run));
    }
    words
}

/// What follows a name in brackets, or after a comma.
fn remarks(name: &str) -> impl Iterator<Item = &str> {
    name.split(['(', ')', '[', ']', ',']).skip(1).map(str::trim).filter(|it| !it.is_empty())
}

fn unmapped(name: &str, mapping: &Mapping) -> Result<Source, Problem> {
    let plain = text::plain(fields::unwrapped(name));
    let head = plain.split(['(', '[', ',']).next().unwrap_or_default();
    let (mut name_words, mut others) = (words(head), Vec::new());
    let mut unit = head.trim_end().ends_with('%').then(|| Unit::declared("%"));
    for remark in remarks(&plain) {
        match mapping.value("unit", remark).map(Unit::declared).or_else(|| Unit::known(remark)) {
            // In `Vibration (V)` it is vertical.
            _ if joined([&name_words[..], &words(remark)].concat())
                .is_some_and(|it| usual_unit(&it).is_some()) =>
            {
                name_words.extend(words(remark));
            }
            Some(stated) if unit.is_none() => unit = Some(stated),
            _ if is_filler(remark) => {}
            _ => others.push(remark),
        }
    }
    while name_words.len() > 1 && name_words.pop_if(|last| is_filler(last)).is_some() {}
    let unit = unit.or_else(|| take_unit(&mut name_words));
    let remedy = |problem: Problem| problem.mend("names", name, r#"{ metric = "?", unit = "?" }"#);
    if let (Some(remark), None) = (others.first(), &unit)
        && joined(name_words.clone()).is_some_and(|it| base(&it).is_some())
    {
        return Err(remedy(Problem::about(remark, "is not a known unit")));
    }
    name_words.extend(others.into_iter().flat_map(words));
    let metric = joined(name_words).ok_or_else(|| {
        remedy(Problem::about(
            name,
            format!("is not a name of up to {MAX_NAME_LEN} letters and digits"),
        ))
    })?;
    unit.iter().try_for_each(|it| check_unit(&metric, it)).map_err(Problem::new).map_err(remedy)?;
    Ok(Source::new(&metric, unit))
}

fn is_filler(word: &str) -> bool {
    ["value", "pv", "rms", "axis"].iter().any(|it| it.eq_ignore_ascii_case(word))
}

/// The unit that a name ends in, as `temp_f`, `tempf` and `Vibration mm/s` do.
fn take_unit(words: &mut Vec<&str>) -> Option<Unit> {
    if let [only] = words[..] {
        let (name, unit) = [TEMP, "temperature"].into_iter().find_map(|name| {
            let (start, rest) = only.split_at_checked(name.len())?;
            Some((name, Unit::known(rest).filter(|_| start.eq_ignore_ascii_case(name))?))
        })?;
        *words = vec![name];
        return Some(unit);
    }
    (1..words.len().min(3)).rev().find_map(|count| {
        let (name, end) = words.split_at(words.len() - count);
        let unit = Unit::known(&end.join("/")).or_else(|| Unit::known(&end.concat()))?;
        // One letter is more often a phase or an axis, as in `current_c`.
        let measures = |metric| name.iter().any(|it| usual_word(&it.to_lowercase()) == metric);
        let is_meant = end.concat().len() > 1
            || unit.base == "°C" && measures(TEMP)
            || unit.name == "g" && measures(VIBRATION);
        is_meant.then_some(())?;
        words.truncate(words.len() - count);
        Some(unit)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str) -> Result<String, String> {
        let Source { metric, unit, .. } =
            unmapped(name, &Mapping::default()).map_err(|it| it.to_string())?;
        Ok(unit.map_or(metric.to_string(), |unit| format!("{metric} {}", unit.name)))
    }

    #[test]
    fn a_name_gives_its_metric_and_the_unit_that_it_states() {
        for (names, expected) in [
            ("temp;Temperature;温度;data.temp;temp.value", "temp"),
            (
                "Temp (°F);temp_f;tempF;tempf;TEMP degF;Temp, °F;Temperature [deg F];温度（℉）",
                "temp °F",
            ),
            (
                "vibration_mm_s;Vibration (mm/s RMS);vib mm/s rms;Vibration RMS (mm/s)",
                "vibration mm/s",
            ),
            ("Vibration (X);vibX;vibration.x;Vibration X-axis", "vibration_x"),
            ("Vibration (V) [in/s];Vibration (V, in/s)", "vibration_v in/s"),
            ("Vibration (mm/s, peak)", "vibration_peak mm/s"),
            ("pressure_kPa;Pressure (kPa)", "pressure kPa"),
            ("Current (A)", "current A"),
            ("current_c", "current_c"),
            ("Bearing temp F;bearingTemperature (°F)", "bearing_temp °F"),
            ("Load %", "load %"),
            ("Tank (north)", "tank_north"),
        ] {
            for name in names.split(';') {
                assert_eq!(read(name).as_deref(), Ok(expected), "{name}");
            }
        }
    }

    #[test]
    fn a_unit_that_is_unknown_or_of_another_quantity_is_refused_by_name() {
        for (name, part) in [
            ("Temp (Ré)", "`Ré` is not a known unit"),
            ("Vibration (in/s pk)", "`in/s pk` is not a known unit"),
            ("Vibration (g)", "`g` cannot be converted to mm/s"),
            ("vibration_x_g", "`g` cannot be converted to mm/s"),
        ] {
            assert!(read(name).unwrap_err().contains(part), "{name}");
        }
    }
}
