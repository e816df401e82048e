//! Reads openclaw-control-mcp's `store.json`, versions 1 and 2. It is never written.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::DEFAULT_INSTANCE;
use super::credentials::{Credentials, DeviceToken, SavedGateway};
use super::device::DeviceKey;
use crate::config::predecessor_directories;
use crate::files::{self, FileError};
use crate::secrets::Secret;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stored {
    device: Option<StoredDevice>,
    tokens: BTreeMap<String, DeviceToken>,
    /// Version 1's only gateway.
    config: Option<SavedGateway>,
    configs: BTreeMap<String, SavedGateway>,
    default_instance: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredDevice {
    private_key: Option<Secret>,
}

/// Each directory fills the gaps that the ones before it leave.
pub fn fill_from_predecessor(mut credentials: Credentials) -> Result<Credentials, FileError> {
    for path in predecessor_directories().iter().map(|directory| directory.join("store.json")) {
        if let Some(bytes) = files::read_optional(&path)? {
            fill_gaps(&mut credentials, files::parse_json(&path, &bytes)?);
        }
    }
    Ok(credentials)
}

fn fill_gaps(credentials: &mut Credentials, stored: Stored) {
    let filled = |secret: &Secret| !secret.expose().is_empty();
    // A blank key is kept, so that the user hears how to recover it instead of pairing anew.
    let device = stored
        .device
        .map(|device| DeviceKey::on_this_platform(device.private_key.unwrap_or_else(|| "".into())));
    if device.is_some() && credentials.device.as_ref().is_none_or(DeviceKey::is_blank) {
        credentials.device.clone_from(&device);
    }
    // A token is of use only with the key that it was issued to.
    if device.is_none() || device == credentials.device {
        for (gateway, issued) in
            stored.tokens.into_iter().filter(|(_, issued)| filled(&issued.token))
        {
            credentials.device_tokens.entry(gateway).or_insert(issued);
        }
    }
    let only = stored.config.map(|saved| (DEFAULT_INSTANCE.to_owned(), saved));
    for (name, saved) in
        stored.configs.into_iter().chain(only).filter(|(_, saved)| !saved.url.is_empty())
    {
        let saved = SavedGateway {
            token: saved.token.filter(filled),
            password: saved.password.filter(filled),
            ..saved
        };
        credentials.instances.entry(name).or_insert(saved);
    }
    credentials.default_instance = credentials.default_instance.take().or(stored.default_instance);
}
