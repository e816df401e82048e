//! Five tools that diagnose a machine, the telemetry behind them, and the operator's tools.

mod demo;
mod listing;
mod manuals;
mod operator;
mod page;
mod records;
mod report;
mod sensor;
mod series;
pub mod sheet;
mod store;
mod telemetry;
mod text;
mod time;

use creel_sdk::subscriber::Message;
use creel_sdk::{
    Capability, Component, ConfigError, Labels, NoConfig, Pack, Place, Result, Store, Subscriber,
    Tool,
};

struct Plant;

impl Component for Plant {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self, ConfigError> {
        Ok(Self)
    }

    fn capabilities() -> Vec<Capability> {
        vec![
            Capability::Sql(Store::writable(store::DATABASE.0)),
            Capability::Sql(Store::writable(manuals::DATABASE.0)),
            Capability::Dir(Store::read_only(operator::FOLDER.0)),
            Capability::Dir(Store::read_only(manuals::folder::FOLDER.0)),
            Capability::Mqtt(telemetry::TOPICS.into()),
        ]
    }
}

impl Pack for Plant {
    fn tools(&self) -> Vec<Tool> {
        let on_a_device =
            [sensor::tool(), records::device_tool(), records::work_order_tool(), report::tool()];
        let on_a_device = on_a_device.map(|tool| tool.scoped(Place::Value, "deviceId", "devices"));
        let search = manuals::search::tool().scope_free();
        let all = on_a_device.into_iter().chain([search]).chain(operator::tools());
        all.map(|tool| tool.labels(Labels { echoes: true, ..Labels::default() })).collect()
    }
}

impl Subscriber for Plant {
    fn deliver(&mut self, messages: Vec<Message>) -> Result<()> {
        telemetry::store(&messages)
    }
}

creel_sdk::export!(Plant: tools, subscriber);
