//! Five tools that diagnose a machine, the telemetry behind them, and the operator's tools.

mod config;
mod decoding;
mod demo;
mod import;
mod listing;
mod manuals;
mod mapping;
mod operator;
mod page;
mod progress;
mod reading;
mod records;
mod report;
mod sensor;
mod series;
pub mod sheet;
mod store;
mod telemetry;
mod text;
mod time;
mod trend;

use std::rc::Rc;
use std::time::Duration;

use creel_sdk::subscriber::Message;
use creel_sdk::{
    Capability, Component, ConfigError, Labels, Pack, Place, Result, Store, Subscriber, Tool,
    context,
};

use self::config::{Config, Settings};

/// How long one delivery may spend on retention.
const PRUNING_TIME: Duration = Duration::from_secs(1);

struct Plant {
    config: Rc<Config>,
    /// The hour in which retention was last seen through.
    pruned_in: i64,
}

impl Component for Plant {
    type Config = Settings;

    fn new(settings: Settings) -> Result<Self, ConfigError> {
        Ok(Self { config: Rc::new(Config::new(settings)?), pruned_in: 0 })
    }

    fn capabilities() -> Vec<Capability> {
        vec![
            Capability::Sql(Store::writable(store::DATABASE.0)),
            Capability::Sql(Store::writable(manuals::DATABASE.0)),
            Capability::Dir(Store::read_only(import::FOLDER.0)),
            Capability::Dir(Store::read_only(manuals::folder::FOLDER.0)),
            Capability::Mqtt(telemetry::TOPICS.into()),
        ]
    }
}

impl Pack for Plant {
    fn tools(&self) -> Vec<Tool> {
        let sensor = sensor::tool(Rc::clone(&self.config));
        let on_a_device =
            [sensor, records::device_tool(), records::work_order_tool(), report::tool()];
        let on_a_device = on_a_device.map(|tool| tool.scoped(Place::Value, "deviceId", "devices"));
        let search = manuals::search::tool().scope_free();
        let all = on_a_device.into_iter().chain([search]).chain(operator::tools(&self.config));
        all.map(|tool| tool.labels(Labels { echoes: true, ..Labels::default() })).collect()
    }
}

impl Subscriber for Plant {
    fn deliver(&mut self, messages: Vec<Message>) -> Result<()> {
        telemetry::store(&messages, &self.config)?;
        let hour = time::now() / time::HOUR;
        if self.pruned_in != hour {
            match store::retention::prune(&self.config, Some(PRUNING_TIME)) {
                Ok(false) => return Ok(()),
                Ok(true) => {}
                // The batch is stored, and must not come again for this.
                Err(failure) => {
                    let warning = format!("Old readings were not removed. {}", failure.message);
                    context::log(context::Level::Warn, &warning);
                }
            }
            self.pruned_in = hour;
        }
        Ok(())
    }
}

creel_sdk::export!(Plant: tools, subscriber);
