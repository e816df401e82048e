//! What is saved of the gateways, and of this device.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::device::DeviceKey;
use crate::files::Format;
use crate::secrets::Secret;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Credentials {
    pub device: Option<DeviceKey>,
    /// By [`gateway_id`], so that a token goes only to the URL that issued it.
    pub device_tokens: BTreeMap<String, DeviceToken>,
    pub instances: BTreeMap<String, SavedGateway>,
    pub default_instance: Option<String>,
}

impl Format for Credentials {
    const VERSION: u32 = 1;
}

impl Credentials {
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        let shared =
            self.instances.values().flat_map(|saved| saved.token.iter().chain(&saved.password));
        let issued = self.device_tokens.values().map(|issued| &issued.token);
        shared
            .chain(issued)
            .chain(self.device.iter().map(|device| &device.private_key))
            .map(Secret::expose)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct DeviceToken {
    pub token: Secret,
    #[serde(default)]
    pub scopes: Vec<String>,
}

/// The aliases are the names in an imported store.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedGateway {
    #[serde(alias = "gatewayUrl", default)]
    pub url: String,
    #[serde(alias = "gatewayToken")]
    pub token: Option<Secret>,
    #[serde(alias = "gatewayPassword")]
    pub password: Option<Secret>,
    pub timeout_ms: Option<u32>,
}
