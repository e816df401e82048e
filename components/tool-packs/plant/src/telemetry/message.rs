//! From a message's JSON, in whatever shape, to records for the reader.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::config::Config;
use crate::mapping::Mapping;
use crate::reading::numbers::Decimal;
use crate::reading::{
    Cell, Conventions, Given, Layout, Part, Problem, Reader, Record, TABLE, dates,
};
use crate::text::{self, quote};

const MAX_DEPTH: usize = 8;
const MAX_MEMBERS: usize = 512;
/// A plant's devices send few shapes of message.
const MAX_LAYOUTS: usize = 64;

/// Why a message, or some of it, gives no readings.
pub enum Unread {
    /// No mapping can mend it.
    Useless(String),
    Unclear(String),
}

pub struct Messages<'a> {
    mapping: &'a Mapping,
    reader: Reader<'a>,
    /// With the names that each is for, and whether a device and a metric were given.
    layouts: Vec<(Vec<String>, [bool; 2], Rc<Layout>)>,
    pub record: Record,
}

/// An object's plain values by their paths, and the lists that it holds.
struct Flat<'a> {
    names: Vec<Cow<'a, str>>,
    values: Vec<(Cow<'a, str>, bool)>,
    lists: Vec<&'a str>,
}

impl<'a> Messages<'a> {
    pub fn new(config: &'a Config) -> Self {
        let conventions = Conventions {
            decimal: Some(Decimal::Point),
            is_decimal_assumed: true,
            date_order: config.date_order,
            is_order_given: config.date_order.is_some(),
            zone: config.zone.clone(),
            is_zone_given: false,
        };
        let (mapping, record) = (&config.mapping, Record::default());
        Self {
            mapping,
            reader: Reader::new(mapping, conventions, true),
            layouts: Vec::new(),
            record,
        }
    }

    /// Adds a message's readings to `record`. Some may be sound though it fails.
    pub fn read(&mut self, topic: &str, payload: &[u8], origin: usize) -> Result<(), Unread> {
        let parts = self.mapping.topic(topic).ok_or_else(|| {
            Unread::Unclear(format!(
                "The topic is of no known form. Add one such as \"site/+/{{device}}/data\" to `{TABLE}.topics`."
            ))
        })?;
        let mut given = Given { is_device_fixed: parts.device.is_some(), ..Given::default() };
        given.parts[Part::Device as usize] = parts.device.map(Cell::text);
        given.parts[Part::Metric as usize] = parts.metric.map(Cell::text);

        let (json, encoding, is_damaged) = encoding_rs::UTF_8.decode(payload);
        if is_damaged {
            return Err(Unread::Useless(format!("It is not {} text.", encoding.name())));
        }
        // A program in C may send its string's last byte too.
        let (json, before) = (json.trim_end_matches('\0').trim_start(), self.record.readings.len());
        let mut unclear = None;
        let read = match json.as_bytes().first() {
            Some(b'{') => self.read_object(json, &given, origin, 0, &mut unclear),
            Some(b'[') => self.read_list(json, &given, origin, 0, &mut unclear),
            _ => Err("it is neither an object nor a list".into()),
        };
        match (read, unclear) {
            (Err(why), _) => {
                Err(Unread::Useless(format!("It is not the JSON of a reading: {why}.")))
            }
            (_, Some(why)) => Err(Unread::Unclear(why)),
            _ if self.record.readings.len() == before => {
                Err(Unread::Unclear("It holds no number under the name of a metric.".into()))
            }
            _ => Ok(()),
        }
    }

    fn read_list(
        &mut self,
        json: &str,
        given: &Given,
        origin: usize,
        depth: usize,
        unclear: &mut Option<String>,
    ) -> Result<(), String> {
        let items: Vec<&RawValue> = serde_json::from_str(json).map_err(brief)?;
        let mut objects = items.iter().map(|it| it.get()).filter(|it| it.starts_with('{'));
        objects.try_for_each(|object| self.read_object(object, given, origin, depth + 1, unclear))
    }

    /// Each object in one of its lists is a record too, with this one's device, time and so on.
    fn read_object(
        &mut self,
        json: &str,
        given: &Given,
        origin: usize,
        depth: usize,
        unclear: &mut Option<String>,
    ) -> Result<(), String> {
        let mut flat = Flat::new();
        flat.add("", json, depth).map_err(brief)?;
        let layout = self.layout(&flat.names, given);
        let cells: Vec<_> = flat
            .values
            .iter()
            .map(|(text, is_number)| Cell { text, is_number: *is_number })
            .collect();
        let has_values = layout.place(Part::Value).is_some()
            || layout.measures.iter().any(|it| it.source.is_named() || cells[it.place].is_number);
        if has_values {
            let before = self.record.readings.len();
            self.reader.read(&layout, &cells, given, origin, &mut self.record);
            if self.record.later.is_some() {
                self.record.readings.truncate(before);
                self.record.problems.push(Problem::new(format!("its time {}", dates::REPEATED)));
            }
            // What is beside a list of records, such as their number, needs no time.
            if !flat.lists.is_empty() && !layout.measures.iter().any(|it| it.source.is_named()) {
                self.record.problems.clear();
            }
        }
        if let Some(problem) = layout.problems.iter().chain(&self.record.problems).next() {
            unclear.get_or_insert_with(|| describe(problem, &flat.names));
            self.record.problems.clear();
        }
        if flat.lists.is_empty() {
            return Ok(());
        }
        let mut inner = *given;
        for part in Part::ALL.into_iter().filter(|it| *it != Part::Value) {
            let is_fixed = part == Part::Device && given.is_device_fixed;
            let own = layout.place(part).map(|place| cells[place]).filter(|it| !it.is_missing());
            if is_fixed
                && !layout.is_device_guessed
                && let Some(own) = own
                && let Err(problem) = self.reader.require_same_device(own, given)
            {
                let problem = problem.at(layout.place(part));
                unclear.get_or_insert_with(|| describe(&problem, &flat.names));
                return Ok(());
            }
            inner.parts[part as usize] = own.filter(|_| !is_fixed).or(given.parts[part as usize]);
        }
        flat.lists.iter().try_for_each(|list| self.read_list(list, &inner, origin, depth, unclear))
    }

    fn layout(&mut self, names: &[Cow<str>], given: &Given) -> Rc<Layout> {
        let has = [Part::Device, Part::Metric].map(|part| given.has(part));
        if let Some((.., known)) = self.layouts.iter().find(|it| it.0 == names && it.1 == has) {
            return Rc::clone(known);
        }
        let plain: Vec<&str> = names.iter().map(|it| &**it).collect();
        let layout = Rc::new(Layout::of(&plain, self.mapping, given, |_| true));
        self.layouts.truncate(MAX_LAYOUTS - 1);
        self.layouts
            .insert(0, (plain.into_iter().map(Into::into).collect(), has, Rc::clone(&layout)));
        layout
    }
}

fn describe(problem: &Problem, names: &[Cow<str>]) -> String {
    let member = problem.place.and_then(|place| names.get(place));
    let what = member.map_or("the message".into(), |name| quote(name));
    let advice = match &problem.remedy {
        Some((table, line)) => format!(" To map it, add `{line}` under `[{TABLE}.{table}]`."),
        None if member.is_some() => String::new(),
        None => {
            let names: Vec<_> = names.iter().take(12).map(|it| quote(it)).collect();
            format!(" Its members are {}, which `[{TABLE}.names]` can map.", names.join(", "))
        }
    };
    format!("In {what}, {problem}.{advice}")
}

fn brief(error: serde_json::Error) -> String {
    error.to_string().chars().take(200).collect()
}

impl<'a> Flat<'a> {
    fn new() -> Self {
        Self { names: Vec::with_capacity(8), values: Vec::with_capacity(8), lists: Vec::new() }
    }

    fn add(&mut self, path: &str, json: &'a str, depth: usize) -> serde_json::Result<()> {
        let mut parser = serde_json::Deserializer::from_str(json);
        parser.deserialize_map(Members { flat: self, path, depth })?;
        parser.end()
    }
}

#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Takes an object's members in their order, also any that are there twice.
struct Members<'f, 'a> {
    flat: &'f mut Flat<'a>,
    path: &'f str,
    depth: usize,
}

impl<'a> Visitor<'a> for Members<'_, 'a> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { flat, path, depth } = self;
        while let Some((Text(name), value)) = map.next_entry::<Text, &RawValue>()? {
            if depth > MAX_DEPTH || flat.names.len() == MAX_MEMBERS {
                return Err(A::Error::custom("it is over 8 levels deep, or has over 512 members"));
            }
            let name = if path.is_empty() { name } else { format!("{path}.{name}").into() };
            let value = value.get();
            let content = match value.as_bytes() {
                [b'-' | b'0'..=b'9', ..] => (value.into(), true),
                [b'{', ..] => {
                    flat.add(&name, value, depth + 1).map_err(A::Error::custom)?;
                    continue;
                }
                [b'[', rest @ ..] if rest.trim_ascii_start().starts_with(b"{") => {
                    flat.lists.push(value);
                    continue;
                }
                [b'"', ..] => {
                    match serde_json::from_str::<Text>(value).map_err(A::Error::custom)?.0 {
                        Cow::Borrowed(text) => (text::trim(text).into(), false),
                        Cow::Owned(text) => (text::trim(&text).to_owned().into(), false),
                    }
                }
                _ => (value.into(), false),
            };
            flat.names.push(name);
            flat.values.push(content);
        }
        Ok(())
    }
}
