//! The `config` table of the plant's entry in `creel.toml`.

use std::collections::BTreeMap;

use creel_sdk::ConfigError;
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::mapping::Mapping;
use crate::reading::dates::{self, DateOrder};
use crate::reading::metrics;
use crate::reading::units::Unit;
use crate::time::HOUR;

/// The table as the operator writes it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    zone: Option<String>,
    date_order: Option<DateOrder>,
    retention: Option<String>,
    alarms: Vec<Alarm>,
    topics: Vec<String>,
    tags: Vec<String>,
    names: BTreeMap<String, serde_json::Value>,
    values: BTreeMap<String, BTreeMap<String, String>>,
}

/// The settings, checked.
#[derive(Default)]
pub struct Config {
    pub(crate) zone: Option<TimeZone>,
    pub(crate) date_order: Option<DateOrder>,
    /// For how many milliseconds raw readings are kept, if not for ever.
    pub(crate) retention: Option<i64>,
    pub(crate) mapping: Mapping,
    alarms: Vec<Alarm>,
}

/// The limits of one metric, for a device, a model or the whole plant.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Alarm {
    metric: String,
    device: Option<String>,
    model: Option<String>,
    /// Once checked, the one that readings are stored in.
    pub unit: Option<String>,
    pub warning: Option<f64>,
    pub alarm: Option<f64>,
    /// The danger is a value that is too low.
    #[serde(default)]
    pub below: bool,
}

impl Config {
    /// A mistake names its key.
    pub fn new(settings: Settings) -> Result<Self, ConfigError> {
        let Settings { zone, date_order, retention, mut alarms, topics, tags, names, values } =
            settings;
        let zone = zone.as_deref().map(dates::zone).transpose();
        for (index, alarm) in alarms.iter_mut().enumerate() {
            alarm.check().map_err(|why| ConfigError::new(format!("alarms[{index}]"), why))?;
        }
        Ok(Self {
            zone: zone.map_err(|why| ConfigError::new("zone", why))?,
            date_order,
            retention: retention.filter(|it| it != "forever").map(|it| span(&it)).transpose()?,
            mapping: Mapping::new(topics, tags, names, values)?,
            alarms,
        })
    }

    /// The device's own limits, or else its model's, or else the plant's.
    pub(crate) fn alarm(&self, metric: &str, device: &str, model: &str) -> Option<&Alarm> {
        let applies = |it: &&Alarm| {
            it.metric == metric
                && it.device.as_ref().is_none_or(|own| own == device)
                && it.model.as_ref().is_none_or(|own| own == model)
        };
        self.alarms
            .iter()
            .filter(applies)
            .max_by_key(|it| (it.device.is_some(), it.model.is_some()))
    }
}

fn span(text: &str) -> Result<i64, ConfigError> {
    let millis = humantime::parse_duration(text).ok().and_then(|it| it.as_millis().try_into().ok());
    // In "3m" the minutes would be taken for months, and nearly everything deleted.
    millis.filter(|millis| *millis >= 24 * HOUR).ok_or_else(|| {
        ConfigError::new("retention", "expected a day or more, such as \"90d\", or \"forever\"")
    })
}

impl Alarm {
    fn check(&mut self) -> Result<(), String> {
        self.metric = metrics::own_name(&self.metric)?;
        let is_reversed = |(warning, alarm): (f64, f64)| (alarm < warning) != self.below;
        if self.warning.or(self.alarm).is_none() {
            return Err("expected `warning`, `alarm` or both".into());
        }
        if self.warning.zip(self.alarm).is_some_and(is_reversed) {
            return Err(
                "`warning` must come before `alarm`. For low limits, set `below = true`".into()
            );
        }
        if let Some(unit) = self.unit.as_deref().map(Unit::declared) {
            metrics::check_unit(&self.metric, &unit)?;
            for limit in [&mut self.warning, &mut self.alarm] {
                *limit = limit.map(|it| unit.convert(it));
            }
            self.unit = Some(unit.base.into());
        }
        Ok(())
    }
}
