//! Loads each component once for as long as its entry and its file stay the same.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;

use super::source::Source;
use super::{Component, LoadError, Runtime};
use crate::capabilities::Services;
use crate::config::{ComponentEntry, Config, ConfigError};
use crate::files::Fingerprint;

/// A load that goes on in the background, whether or not anyone waits for it.
pub type Loading = Shared<BoxFuture<'static, Result<Arc<Component>, Arc<LoadError>>>>;

pub struct Loader {
    runtime: Arc<Runtime>,
    latest: Mutex<HashMap<String, Begun>>,
}

/// A load, and the entry and the file that it is of.
type Begun = (ComponentEntry, Option<Fingerprint>, Loading);

impl Loader {
    pub fn new(cache: &Path, services: Arc<Services>) -> Self {
        Self { runtime: Arc::new(Runtime::new(cache, services)), latest: Mutex::default() }
    }

    /// Loads a component that `creel.toml` does not name. It is only asked to describe itself.
    pub async fn examine(
        &self,
        bytes: Bytes,
        entry: ComponentEntry,
    ) -> Result<Component, LoadError> {
        Component::load(Arc::clone(&self.runtime), String::new(), entry, Source::Bytes(bytes)).await
    }

    pub fn begin(&self, config: &Config, name: &str) -> Loading {
        let entry = config.components.get(name).cloned().unwrap_or_default();
        let source = Source::of(config, name);
        let fingerprint = source.as_ref().ok().and_then(|source| Fingerprint::of(source.file()?));
        let mut latest = self.latest.lock();
        latest.retain(|name, _| config.is_enabled(name));
        if let Some((.., loading)) =
            latest.get(name).filter(|(was, had, _)| *was == entry && *had == fingerprint)
        {
            return loading.clone();
        }
        let (runtime, owned_name, owned_entry) =
            (Arc::clone(&self.runtime), name.to_owned(), entry.clone());
        let load = async move { Component::load(runtime, owned_name, owned_entry, source?).await };
        let loading = load.map(|loaded| loaded.map(Arc::new).map_err(Arc::new)).boxed().shared();
        tokio::spawn(loading.clone());
        latest.insert(name.into(), (entry, fingerprint, loading.clone()));
        loading
    }
}

/// Places a load error in `creel.toml`.
pub fn locate(config: &Config, component: &str, error: &LoadError) -> ConfigError {
    let key = match error {
        LoadError::Config(mistake) => format!("config.{}", mistake.key),
        LoadError::NotPinned { .. } => "sha256".into(),
        LoadError::Unsigned { .. } | LoadError::OtherPublisher { .. } => "publisher".into(),
        LoadError::NoSuchBuiltIn(_) | LoadError::Start(_) => String::new(),
        _ => "source".into(),
    };
    config
        .mistake(format!("components.{component}.{key}").trim_end_matches('.'), format!("{error}."))
}
