//! Chooses the device's key and tokens: from the environment if it has a key, else from the store.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::Mutex;
use serde_json::Value;
use url::Url;

use super::credentials::DeviceToken;
use super::device::{Device, DeviceKey};
use super::mock::Mock;
use super::store::{Store, gateway_id};
use super::{Endpoint, GatewayError};
use crate::config::{GatewaySection, GatewayVariables, Home, SecretValue};
use crate::secrets::{self, Secret};

pub struct Keyring {
    pub variables: GatewayVariables,
    pub store: Store,
    pub mock: Option<Arc<Mock>>,
    /// Where stored secrets are. The mock has none.
    pub home: Option<Home>,
    /// What gateways issued to an identity from the environment, which writes nothing to disk.
    unsaved: Mutex<BTreeMap<String, DeviceToken>>,
}

impl Keyring {
    pub fn new(variables: GatewayVariables, store: Store, mock: Option<Arc<Mock>>) -> Self {
        Self { variables, store, mock, home: None, unsaved: Mutex::default() }
    }

    /// The headers for a proxy, which go only to the URL that they are listed under.
    pub fn headers(&self, url: &Url, settings: &GatewaySection) -> Result<HeaderMap, GatewayError> {
        let Some(home) = &self.home else { return Ok(HeaderMap::new()) };
        let own =
            settings.headers.iter().filter(|(listed, _)| Url::parse(listed).as_ref() == Ok(url));
        let header = |(name, value): (&String, &SecretValue)| {
            let unfit = |problem| GatewayError::Header { name: name.clone(), problem };
            let value = HeaderValue::try_from(value.read(home).map_err(unfit)?.expose()).ok();
            let header = HeaderName::try_from(name).ok().zip(value);
            header.ok_or_else(|| unfit("it holds a character that no header can".into()))
        };
        own.flat_map(|(_, headers)| headers).map(header).collect()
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
        // The gateway repeats it at each connection, which need not wait for the store's lock.
        let is_known = self.store.read()?.device_tokens.get(&gateway_id(url)) == Some(&issued);
        if is_known && self.store.is_saved() {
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
