//! Chooses the device's key and tokens: from the environment if it has a key, else from the store.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::device::{Device, DeviceKey};
use super::mock::Mock;
use super::store::{DeviceToken, Store, gateway_id};
use super::{Endpoint, GatewayError};
use crate::config::GatewayVariables;
use crate::secrets::{self, Secret};

pub struct Keyring {
    pub variables: GatewayVariables,
    pub store: Store,
    pub mock: Option<Arc<Mock>>,
    /// What gateways issued to an identity from the environment, which writes nothing to disk.
    unsaved: Mutex<BTreeMap<String, DeviceToken>>,
}

impl Keyring {
    pub fn new(variables: GatewayVariables, store: Store, mock: Option<Arc<Mock>>) -> Self {
        Self { variables, store, mock, unsaved: Mutex::default() }
    }

    /// The key in use, if there is one yet.
    pub fn key(&self) -> Result<Option<DeviceKey>, GatewayError> {
        match &self.variables.device_key {
            Some(key) => Ok(Some(DeviceKey::on_this_platform(key.clone()))),
            None => Ok(self.store.read()?.device.clone()),
        }
    }

    pub fn device_id(&self) -> Option<String> {
        Some(Device::new(&self.key().ok()??)?.id)
    }

    /// The identity, made now if there is none. Processes that race here end with the same one.
    pub fn device(&self) -> Result<Device, GatewayError> {
        let key = match self.key()? {
            Some(key) => key,
            None => self.store.update(|stored| {
                Ok::<_, GatewayError>(stored.device.get_or_insert_with(DeviceKey::generate).clone())
            })?,
        };
        let from_environment = self.variables.device_key.is_some();
        Device::new(&key).ok_or(if from_environment {
            GatewayError::BadEnvironmentKey
        } else {
            GatewayError::BadStoredKey
        })
    }

    pub fn device_token(&self, url: &str) -> Result<Option<DeviceToken>, GatewayError> {
        let given = self
            .variables
            .device_token
            .clone()
            .filter(|_| self.variables.url.as_deref() == Some(url));
        let given = given.map(|token| DeviceToken { token, scopes: Vec::new() });
        if self.variables.device_key.is_some() {
            return Ok(self.unsaved.lock().get(url).cloned().or(given));
        }
        Ok(self.store.read()?.device_tokens.get(&gateway_id(url)).cloned().or(given))
    }

    pub fn keep(&self, url: &str, issued: DeviceToken) -> Result<(), GatewayError> {
        if self.variables.device_key.is_some() {
            let mut unsaved = self.unsaved.lock();
            unsaved.insert(url.into(), issued);
            secrets::hold("issued tokens", unsaved.values().map(|issued| issued.token.expose()));
            return Ok(());
        }
        self.store.update(|stored| {
            stored.device_tokens.insert(gateway_id(url), issued);
            Ok(())
        })
    }

    /// Keeps the token in the reply to a rotation, if it is this device's.
    pub fn keep_if_ours(&self, endpoint: &Endpoint, reply: &str) -> Result<(), GatewayError> {
        let reply: Value = serde_json::from_str(reply).unwrap_or_default();
        let ours = self.device_id().is_some_and(|id| reply["deviceId"] == id)
            && reply["role"] == "operator";
        match serde_json::from_value(reply) {
            Ok(issued) if ours => self.keep(&endpoint.saved.url, issued),
            _ => Ok(()),
        }
    }

    /// The variables that give another machine this identity, for one gateway.
    pub fn export(
        &self,
        endpoint: &Endpoint,
    ) -> Result<Option<[(&'static str, Secret); 3]>, GatewayError> {
        let url = endpoint.saved.url.as_str();
        Ok(self.key()?.zip(self.device_token(url)?).map(|(key, issued)| {
            [
                ("OPENCLAW_GATEWAY_URL", url.into()),
                ("OPENCLAW_DEVICE_PRIVATE_KEY", key.private_key),
                ("OPENCLAW_DEVICE_TOKEN", issued.token),
            ]
        }))
    }
}
