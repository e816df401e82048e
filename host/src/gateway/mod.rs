//! The client of OpenClaw gateways.

mod address;
mod admin;
mod approvals;
mod connection;
mod credentials;
mod device;
mod error;
mod events;
mod frame;
mod handshake;
mod import;
mod keyring;
mod link;
mod methods;
pub mod mock;
mod question;
mod store;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use credentials::{Credentials, SavedGateway};
use keyring::Keyring;
use parking_lot::Mutex;
use store::Store;

use crate::config::{GatewaySection, GatewayVariables, Home};
use crate::contract::gateway::LinkStatus;

pub use approvals::Pending;
pub use error::GatewayError;
pub use link::Link;
pub use methods::{IfAbsent, MethodTraits, if_absent, method_names, params_schema};
pub use question::Question;

pub const DEFAULT_INSTANCE: &str = "default";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Everything that decides how a gateway is reached. A change makes a new link.
#[derive(PartialEq)]
pub struct Endpoint {
    pub name: String,
    saved: SavedGateway,
    timeout: Duration,
    settings: Arc<GatewaySection>,
}

/// Every gateway that this process can reach. No socket is opened before it is needed.
pub struct Gateways {
    keyring: Arc<Keyring>,
    settings: ArcSwap<GatewaySection>,
    links: Mutex<HashMap<String, Arc<Link>>>,
}

impl Gateways {
    pub fn new(home: &Home, variables: GatewayVariables) -> Self {
        let store = Store::on_disk(&home.data);
        // Reading has the credentials masked from the first call on. A fault is reported on use.
        let _ = store.read();
        let mut keyring = Keyring::new(variables, store, None);
        keyring.home = Some(home.clone());
        Self::with(keyring)
    }

    /// Every instance leads to the embedded mock, and nothing is read from or written to disk.
    pub fn mock(variables: GatewayVariables) -> Self {
        let variables = GatewayVariables {
            url: None,
            token: None,
            password: None,
            device_key: None,
            device_token: None,
            ..variables
        };
        let saved =
            SavedGateway { url: mock::URL.into(), token: None, password: None, timeout_ms: None };
        let credentials = Credentials {
            instances: [(DEFAULT_INSTANCE.into(), saved)].into(),
            ..Credentials::default()
        };
        Self::with(Keyring::new(variables, Store::in_memory(credentials), Some(Arc::default())))
    }

    /// A mock of its own, for a dry run.
    pub fn fresh_mock(&self) -> Self {
        Self::mock(self.keyring.variables.clone())
    }

    fn with(keyring: Keyring) -> Self {
        Self { keyring: Arc::new(keyring), settings: ArcSwap::default(), links: Mutex::default() }
    }

    pub fn configure(&self, settings: &GatewaySection) {
        self.settings.store(Arc::new(settings.clone()));
    }

    pub fn is_mock(&self) -> bool {
        self.keyring.mock.is_some()
    }

    pub fn has_saved(&self) -> bool {
        self.keyring.store.read().is_ok_and(|stored| !stored.instances.is_empty())
    }

    /// The name of the gateway that `instance` means, or would mean if it were saved.
    pub fn name_of(&self, instance: Option<&str>) -> String {
        let unsaved = |_| instance.unwrap_or(DEFAULT_INSTANCE).into();
        self.endpoint(instance).map_or_else(unsaved, |endpoint| endpoint.name)
    }

    /// Where a call to `instance` would go, in words for a person.
    pub fn describe_target(&self, instance: Option<&str>) -> Option<String> {
        let url = self.endpoint(instance).ok()?.saved.url;
        Some(if self.is_mock() { "the mock gateway".into() } else { url })
    }

    pub fn link(&self, instance: Option<&str>) -> Result<Arc<Link>, GatewayError> {
        let endpoint = self.endpoint(instance)?;
        let mut links = self.links.lock();
        if let Some(link) = links.get(&endpoint.name).filter(|link| link.endpoint == endpoint) {
            return Ok(Arc::clone(link));
        }
        let link = Arc::new(Link::new(endpoint, Arc::clone(&self.keyring)));
        links.insert(link.endpoint.name.clone(), Arc::clone(&link));
        Ok(link)
    }

    /// Whether each gateway that has been used is connected now. Nothing is dialled.
    pub fn connected(&self) -> Vec<(String, bool)> {
        let links = self.links.lock();
        links.iter().map(|(name, link)| (name.clone(), link.open_connection().is_some())).collect()
    }

    /// Having no gateway yet is a state to report, not a failure.
    pub async fn status(&self, instance: Option<&str>) -> Result<LinkStatus, GatewayError> {
        match self.link(instance) {
            Ok(link) => Ok(link.status().await),
            Err(error @ GatewayError::NotConfigured) => Ok(LinkStatus {
                instance: DEFAULT_INSTANCE.into(),
                url: None,
                device_id: self.keyring.device_id(),
                paired: false,
                pairing_request: None,
                hello: Err(error.into()),
                last_success_ms: None,
                mock: self.is_mock(),
            }),
            Err(error) => Err(error),
        }
    }

    fn endpoint(&self, instance: Option<&str>) -> Result<Endpoint, GatewayError> {
        let variables = &self.keyring.variables;
        let (name, saved) = if let Some(url) = &variables.url {
            self.overriding(url, instance)?
        } else {
            let stored = self.keyring.store.read()?;
            let name = instance.or(default_name(&stored)).ok_or(GatewayError::NotConfigured)?;
            let saved =
                stored.instances.get(name).ok_or_else(|| unknown_instance(name, &stored))?;
            (name.into(), saved.clone())
        };
        let saved_timeout =
            saved.timeout_ms.map(|milliseconds| Duration::from_millis(milliseconds.into()));
        let timeout = variables.timeout.or(saved_timeout).unwrap_or(DEFAULT_TIMEOUT);
        Ok(Endpoint { name, saved, timeout, settings: self.settings.load_full() })
    }

    /// The gateway that the environment names. It borrows a saved one's name and credentials only
    /// if their URLs are the same, and never for another identity.
    fn overriding(
        &self,
        url: &str,
        instance: Option<&str>,
    ) -> Result<(String, SavedGateway), GatewayError> {
        let variables = &self.keyring.variables;
        let stored = if variables.device_key.is_some() {
            Arc::default()
        } else {
            self.keyring.store.read()?
        };
        let twin = stored
            .instances
            .iter()
            .find(|(name, saved)| saved.url == url && instance.is_none_or(|asked| asked == *name));
        match instance {
            Some(asked)
                if twin.is_none()
                    && (asked != DEFAULT_INSTANCE || stored.instances.contains_key(asked)) =>
            {
                return Err(GatewayError::InstanceOverridden(asked.into()));
            }
            _ => {}
        }
        let saved = SavedGateway {
            url: url.into(),
            token: variables.token.clone().or_else(|| twin?.1.token.clone()),
            password: variables.password.clone().or_else(|| twin?.1.password.clone()),
            timeout_ms: twin.and_then(|(_, saved)| saved.timeout_ms),
        };
        Ok((twin.map_or(DEFAULT_INSTANCE, |(name, _)| name).into(), saved))
    }
}

/// The chosen default, else the one called `default`, else the only one.
fn default_name(stored: &Credentials) -> Option<&str> {
    let only = stored.instances.keys().next().filter(|_| stored.instances.len() == 1);
    let candidates =
        [stored.default_instance.as_deref(), Some(DEFAULT_INSTANCE), only.map(String::as_str)];
    candidates.into_iter().flatten().find(|name| stored.instances.contains_key(*name))
}

fn unknown_instance(name: &str, stored: &Credentials) -> GatewayError {
    let known = stored.instances.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    GatewayError::UnknownInstance { name: name.into(), known }
}
