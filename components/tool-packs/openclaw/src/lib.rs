//! The OpenClaw gateway's control plane as tools.
//!
//! Each tool is a row in one of the tables under `tools`. A row names a method, and the catalog
//! supplies its description and effect. A row whose arguments need more than renaming has a
//! function as well.

mod argument;
mod call;
mod catalog;
mod extra;
mod gateway;
mod path;
mod row;
mod spelt;
mod text;
mod tools;

use creel_sdk::{Capability, Component, ConfigError, Pack, Store, Tool};
use serde::Deserialize;

use crate::row::Row;

/// The database that holds the configuration's last writes.
const HISTORY: &str = "history";

/// The pack's table in `creel.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// More gateway methods to serve as tools of their own.
    methods: Vec<String>,
}

struct OpenClaw {
    extra: Vec<Row>,
}

impl Component for OpenClaw {
    type Config = Config;

    fn new(config: Config) -> Result<Self, ConfigError> {
        Ok(Self { extra: row::rows(&config.methods)? })
    }

    fn capabilities() -> Vec<Capability> {
        vec![
            Capability::Gateway("*".into()),
            Capability::GatewayEvents("*".into()),
            // An edit sends back what it read, and must not send back a mask.
            Capability::GatewayRaw,
            Capability::GatewayAdmin,
            Capability::Sql(Store { name: HISTORY.into(), writable: true }),
        ]
    }
}

impl Pack for OpenClaw {
    fn tools(&self) -> Vec<Tool> {
        tools::all().chain(&self.extra).map(|row| row.tool()).collect()
    }
}

creel_sdk::export!(OpenClaw: tools);
