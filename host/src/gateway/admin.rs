//! Lists and edits the saved gateways and the device's identity.

use super::credentials::SavedGateway;
use super::store::gateway_id;
use super::{DEFAULT_INSTANCE, GatewayError, Gateways, address, default_name, unknown_instance};
use crate::contract::gateway_admin::{InstanceInfo, Setup};
use crate::secrets::Secret;
use crate::text;

impl Gateways {
    pub fn instances(&self) -> Result<Vec<InstanceInfo>, GatewayError> {
        let describe = |name: &str, saved: &SavedGateway, source: &str, is_default: bool| {
            Ok(InstanceInfo {
                name: name.into(),
                url: saved.url.clone(),
                source: source.into(),
                is_default,
                has_token: saved.token.is_some(),
                has_password: saved.password.is_some(),
                has_device_token: self.keyring.device_token(&saved.url)?.is_some(),
            })
        };
        let stored = self.keyring.store.read()?;
        let overriding =
            self.keyring.variables.url.as_ref().map(|_| self.endpoint(None)).transpose()?;
        let default = default_name(&stored).filter(|_| overriding.is_none());
        let source = if self.keyring.mock.is_some() { "mock" } else { "store" };
        let saved = stored
            .instances
            .iter()
            .map(|(name, saved)| describe(name, saved, source, default == Some(name)));
        overriding
            .iter()
            .map(|endpoint| describe(&endpoint.name, &endpoint.saved, "environment", true))
            .chain(saved)
            .collect()
    }

    /// A credential that is left out stays, unless the URL changes: it never follows to a new one.
    pub fn save(&self, setup: Setup) -> Result<String, GatewayError> {
        let name = setup.instance.unwrap_or_else(|| DEFAULT_INSTANCE.into());
        if !text::is_name(&name, 64, true) {
            return Err(GatewayError::BadInstanceName);
        }
        let url = setup.url.trim().to_owned();
        address::check(&url, &self.settings.load().plain_hosts)?;
        let secret = |text: Option<&str>| text.filter(|text| !text.is_empty()).map(Secret::from);
        let (token, password) =
            (secret(setup.token.as_deref().map(str::trim)), secret(setup.password.as_deref()));
        self.keyring.store.update(|stored| {
            let default = default_name(stored).filter(|_| !setup.make_default).unwrap_or(&name);
            stored.default_instance = Some(default.to_owned());
            let before = stored.instances.remove(&name);
            let timeout_ms = before.as_ref().and_then(|before| before.timeout_ms);
            let (token, password) = match before.filter(|before| before.url == url) {
                Some(before) => (token.or(before.token), password.or(before.password)),
                None => (token, password),
            };
            stored
                .instances
                .insert(name.clone(), SavedGateway { url, token, password, timeout_ms });
            Ok::<_, GatewayError>(())
        })?;
        self.links.lock().remove(&name);
        Ok(name)
    }

    pub fn select_default(&self, name: &str) -> Result<(), GatewayError> {
        self.keyring.store.update(|stored| {
            if !stored.instances.contains_key(name) {
                return Err(unknown_instance(name, stored));
            }
            stored.default_instance = Some(name.into());
            Ok(())
        })
    }

    pub fn clear(&self, name: Option<&str>) -> Result<Vec<String>, GatewayError> {
        let cleared = self.keyring.store.update(|stored| match name {
            Some(name) if stored.instances.remove(name).is_some() => Ok(vec![name.to_owned()]),
            Some(name) => Err(unknown_instance(name, stored)),
            None => Ok(std::mem::take(&mut stored.instances).into_keys().collect()),
        })?;
        self.links.lock().retain(|name, _| !cleared.contains(name));
        Ok(cleared)
    }

    /// Forgets a gateway and its device token. Gives its name and, if it was paired, the device's id.
    pub fn log_out(
        &self,
        instance: Option<&str>,
    ) -> Result<Option<(String, Option<String>)>, GatewayError> {
        let device = self.keyring.device_id();
        self.keyring.store.update(|stored| {
            if stored.instances.is_empty() {
                return Ok(None);
            }
            let name = instance.or(default_name(stored)).unwrap_or(DEFAULT_INSTANCE).to_owned();
            let saved = stored.instances.remove(&name);
            let url = saved.ok_or_else(|| unknown_instance(&name, stored))?.url;
            let is_in_use = stored.instances.values().any(|other| other.url == url);
            let was_paired = !is_in_use && stored.device_tokens.remove(&gateway_id(&url)).is_some();
            Ok(Some((name, device.filter(|_| was_paired))))
        })
    }

    /// Returns the path of the backup.
    pub fn repair_device(&self) -> Result<String, GatewayError> {
        if self.keyring.variables.device_key.is_some() {
            return Err(GatewayError::IdentityFromEnvironment);
        }
        let backup = self.keyring.store.update(|stored| {
            let backup = self.keyring.store.back_up(stored)?;
            stored.device = None;
            stored.device_tokens.clear();
            Ok::<_, GatewayError>(backup)
        })?;
        self.links.lock().clear();
        Ok(backup)
    }

    /// The variables that give another machine this identity, once it is paired.
    pub fn export_identity(
        &self,
        instance: Option<&str>,
    ) -> Result<Option<[(&'static str, Secret); 3]>, GatewayError> {
        self.keyring.export(&self.endpoint(instance)?)
    }
}
