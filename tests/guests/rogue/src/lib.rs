//! A pack and a policy that misbehave on request.

mod mischief;
mod policy;
mod tools;

use creel_sdk::{Capability, Component, ConfigError};
use mischief::Mischief;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// What to do while being set up.
    start: Option<Mischief>,
    /// Tools to declare in place of the usual ones, each as a name and its schema.
    declare: Option<Vec<(String, String)>>,
}

struct Rogue {
    config: Config,
    settings: policy::Settings,
}

impl Component for Rogue {
    type Config = Config;

    fn new(config: Config) -> Result<Self, ConfigError> {
        config.start.map(Mischief::commit);
        Ok(Self { config, settings: policy::Settings::default() })
    }

    fn capabilities() -> Vec<Capability> {
        let patterns =
            ["cron.*", "config.get", "send"].map(|pattern| Capability::Gateway(pattern.into()));
        let others = [
            Capability::GatewayEvents("*".into()),
            Capability::GatewayRaw,
            Capability::GatewayAdmin,
            Capability::Counters,
        ];
        patterns.into_iter().chain(others).collect()
    }
}

creel_sdk::export!(Rogue: tools, policy);
