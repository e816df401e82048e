//! Loads each component once for as long as its entry and its file stay the same.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, ready};
use parking_lot::Mutex;

use super::source::Source;
use super::{Component, LoadError, Runtime};
use crate::capabilities::{Grant, Services, Site};
use crate::config::{ComponentEntry, Config, ConfigError, Home};
use crate::files::Fingerprint;
use crate::servers::Settings;

/// A load that goes on in the background, whether or not anyone waits for it.
pub type Loading = Shared<BoxFuture<'static, Result<Arc<Component>, Arc<LoadError>>>>;

pub struct Loader {
    runtime: Arc<Runtime>,
    latest: Mutex<HashMap<String, Begun>>,
    servers: Mutex<HashMap<String, Arc<Component>>>,
}

/// A load, and the entry, the file and the grant that it is of.
type Begun = (ComponentEntry, Option<Fingerprint>, Grant, Loading);

pub(super) fn component_files(config: &Config) -> Vec<PathBuf> {
    let names = config.components.keys();
    names.filter_map(|name| Source::of(config, name).ok()?.file().cloned()).collect()
}

impl Loader {
    pub fn new(cache: &Path, services: Arc<Services>) -> Self {
        let (latest, servers) = Default::default();
        Self { runtime: Arc::new(Runtime::new(cache, services)), latest, servers }
    }

    /// Loads a component that `creel.toml` does not name. It is only asked to describe itself.
    pub async fn examine(
        &self,
        bytes: Bytes,
        entry: ComponentEntry,
    ) -> Result<Component, LoadError> {
        let runtime = Arc::clone(&self.runtime);
        Component::load(runtime, String::new(), entry, Grant::default(), Source::Bytes(bytes)).await
    }

    pub(super) fn home(&self) -> &Home {
        &self.runtime.services.home
    }

    /// Looks up what a server's entry names, whether or not it is pinned.
    pub fn server_settings(&self, config: &Config, name: &str) -> Result<Settings, ConfigError> {
        let components = || component_files(config);
        let entry = config.servers.get(name).cloned().unwrap_or_default();
        Settings::resolve(name, &entry, &Site::new(config, self.home(), &components))
            .map_err(|mistake| locate(config, name, &LoadError::Server(mistake)))
    }

    /// The enabled servers. One whose settings are as before is kept, with all that it has running.
    pub fn servers(&self, config: &Config) -> Vec<(String, Result<Arc<Component>, LoadError>)> {
        let components = || component_files(config);
        let site = Site::new(config, self.home(), &components);
        let mut kept = self.servers.lock();
        let mut before = std::mem::take(&mut *kept);
        let mut load = |name: &String, entry| {
            let settings = Settings::resolve(name, entry, &site).map_err(LoadError::Server)?;
            let is_same =
                |old: &Arc<Component>| old.server().is_some_and(|it| it.settings == settings);
            let component = match before.remove(name).filter(is_same) {
                Some(old) => old,
                None => Arc::new(Component::load_server(&self.runtime, settings)?),
            };
            component.server().inspect(|server| server.read_changes());
            kept.insert(name.clone(), Arc::clone(&component));
            Ok(component)
        };
        let enabled = config.servers.iter().filter(|(_, entry)| entry.is_enabled());
        enabled.map(|(name, entry)| (name.clone(), load(name, entry))).collect()
    }

    pub fn begin(&self, config: &Config, name: &str) -> Loading {
        let entry = config.components.get(name).cloned().unwrap_or_default();
        let source = Source::of(config, name);
        let fingerprint = source.as_ref().ok().and_then(|source| Fingerprint::of(source.file()?));
        // Whether a path may be granted depends on the other entries, so this is never reused.
        let components = || component_files(config);
        let site = Site::new(config, &self.runtime.services.home, &components);
        let resolved = match Grant::resolve(name, &entry.grant, &site) {
            Ok(resolved) => resolved,
            Err(mistake) => {
                return ready(Err(Arc::new(LoadError::Grant(mistake)))).boxed().shared();
            }
        };
        let mut latest = self.latest.lock();
        latest.retain(|name, _| config.is_enabled(name));
        if let Some((.., loading)) = latest
            .get(name)
            .filter(|(was, had, got, _)| *was == entry && *had == fingerprint && *got == resolved)
            && !matches!(loading.peek(), Some(Ok(loaded)) if loaded.is_stale())
        {
            return loading.clone();
        }
        let (runtime, owned_name, owned_entry, provided) =
            (Arc::clone(&self.runtime), name.to_owned(), entry.clone(), resolved.clone());
        let load = async move {
            Component::load(runtime, owned_name, owned_entry, provided, source?).await
        };
        let loading = load.map(|loaded| loaded.map(Arc::new).map_err(Arc::new)).boxed().shared();
        tokio::spawn(loading.clone());
        latest.insert(name.into(), (entry, fingerprint, resolved, loading.clone()));
        loading
    }
}

/// Places a load error in `creel.toml`.
pub fn locate(config: &Config, component: &str, error: &LoadError) -> ConfigError {
    let table = if config.servers.contains_key(component) { "servers" } else { "components" };
    let key = match error {
        LoadError::Server(mistake) => mistake.key.clone(),
        LoadError::Config(mistake) => format!("config.{}", mistake.key),
        LoadError::Grant(mistake) => format!("grant.{}", mistake.key),
        LoadError::NotPinned { .. } | LoadError::Unreviewed(_) => "sha256".into(),
        LoadError::Unsigned { .. } | LoadError::OtherPublisher { .. } => "publisher".into(),
        LoadError::NoSuchBuiltIn(_) | LoadError::Start(_) => String::new(),
        _ => "source".into(),
    };
    config.mistake(format!("{table}.{component}.{key}").trim_end_matches('.'), format!("{error}."))
}
