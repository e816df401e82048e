//! What the plant's own words mean, as the operator says once for files and telemetry alike.

pub mod fields;
mod pattern;

use std::collections::BTreeMap;

use creel_sdk::ConfigError;
use serde::Deserialize;
use serde_json::Value;

pub use self::pattern::Parts;
use self::pattern::Pattern;
use crate::reading::metrics::{self, Source};
use crate::reading::units::Unit;
use crate::text;

const USUAL_TOPIC: &str = "iot/{device}/telemetry";

/// The fields whose values can be translated, and what they may become if that is not free.
const TRANSLATABLE: [(&str, &[&str]); 5] = [
    ("deviceId", &[]),
    ("status", &["open", "closed", "cancelled"]),
    ("quality", &["good", "bad"]),
    ("unit", &[]),
    ("value", &[]),
];

/// What a heading, a JSON member or a tag stands for.
pub enum Target {
    Field(&'static str),
    Metric(Source),
    Ignore,
}

pub struct Mapping {
    topics: Vec<Pattern>,
    tags: Vec<Pattern>,
    names: BTreeMap<String, Target>,
    values: BTreeMap<&'static str, BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MetricEntry {
    metric: String,
    device: Option<String>,
    unit: Option<String>,
}

impl Default for Mapping {
    fn default() -> Self {
        let topics = Pattern::new(USUAL_TOPIC).into_iter().collect();
        Self { topics, tags: Vec::new(), names: BTreeMap::new(), values: BTreeMap::new() }
    }
}

impl Mapping {
    pub fn new(
        topics: Vec<String>,
        tags: Vec<String>,
        names: BTreeMap<String, Value>,
        values: BTreeMap<String, BTreeMap<String, String>>,
    ) -> Result<Self, ConfigError> {
        let patterns = |key: &str, texts: &[String]| -> Result<Vec<_>, _> {
            let mistake = |index, why| ConfigError::new(format!("{key}[{index}]"), why);
            let read = |(index, text): (usize, &String)| {
                Pattern::new(text).map_err(|why| mistake(index, why))
            };
            texts.iter().enumerate().map(read).collect()
        };
        let mut mapping = Self { tags: patterns("tags", &tags)?, ..Self::default() };
        mapping.topics.splice(..0, patterns("topics", &topics)?);
        for (name, entry) in names {
            let mistake = |why| ConfigError::new("names", format!("{}: {why}", text::quote(&name)));
            mapping.names.insert(key("", &name), target(entry).map_err(mistake)?);
        }
        for (field, words) in values {
            let mistake = |why| ConfigError::new(format!("values.{field}"), why);
            let (field, allowed) =
                TRANSLATABLE.into_iter().find(|it| it.0 == field).ok_or_else(|| {
                    mistake("expected deviceId, status, quality, unit or value".into())
                })?;
            for (word, meaning) in words {
                if meaning == "?" || !allowed.is_empty() && !allowed.contains(&&*meaning) {
                    let expected = if allowed.is_empty() {
                        "what it means".into()
                    } else {
                        allowed.join(" or ")
                    };
                    return Err(mistake(format!("{}: expected {expected}", text::quote(&word))));
                }
                mapping.values.entry(field).or_default().insert(key(field, &word), meaning);
            }
        }
        Ok(mapping)
    }

    pub fn name(&self, name: &str) -> Option<&Target> {
        if self.names.is_empty() { None } else { self.names.get(&key("", name)) }
    }

    /// What the operator says that this value of a field means.
    pub fn value(&self, field: &str, value: &str) -> Option<&str> {
        self.values.get(field)?.get(&key(field, value)).map(String::as_str)
    }

    pub fn translates(&self, field: &str) -> bool {
        self.values.contains_key(field)
    }

    pub fn topic<'a>(&self, topic: &'a str) -> Option<Parts<'a>> {
        self.topics.iter().find_map(|pattern| pattern.read(topic))
    }

    pub fn tag<'a>(&self, tag: &'a str) -> Option<Parts<'a>> {
        self.tags.iter().find_map(|pattern| pattern.read(tag))
    }
}

/// Case does not count. Punctuation does, as `TT-1.01` is not `TT-10.1`.
fn key(field: &str, word: &str) -> String {
    match word.trim().parse::<f64>() {
        Ok(number) if field == "value" => number.to_string(),
        _ => text::plain(word).trim().to_lowercase(),
    }
}

fn target(entry: Value) -> Result<Target, String> {
    let MetricEntry { metric, device, unit } = match entry {
        Value::String(word) if word == "ignore" => return Ok(Target::Ignore),
        Value::String(metric) if metrics::usual_unit(&metric).is_some() => {
            MetricEntry { metric, device: None, unit: None }
        }
        Value::String(word) => {
            let field = fields::all().find(|field| field.name == word);
            return field.map(|it| Target::Field(it.name)).ok_or_else(|| {
                "expected a field such as \"deviceId\", \"ignore\", or a metric such as { metric = \"pressure\", unit = \"psi\" }".into()
            });
        }
        table => serde_json::from_value(table).map_err(|error| error.to_string())?,
    };
    let (metric, unit) = (metrics::own_name(&metric)?, unit.as_deref().map(Unit::declared));
    unit.iter().try_for_each(|unit| metrics::check_unit(&metric, unit))?;
    if device.as_deref().is_some_and(|id| id == "?" || !text::is_device_id(id)) {
        return Err("expected the id of a device".into());
    }
    let device = device.map(Into::into);
    Ok(Target::Metric(Source { device, is_mapped: true, ..Source::new(&metric, unit) }))
}
