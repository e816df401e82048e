//! One configuration with its components. A call ends on the snapshot that it began with.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::{FutureExt, ready};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};

use super::loader::{self, Loading};
use super::names::{KnownNames, ScopesInUse};
use super::pool::Pool;
use super::{Catalog, Component, Loader, Profiles, watched_files};
use crate::capabilities::Site;
use crate::config::{Config, ConfigError, Home, SecretStore};
use crate::files::Fingerprint;
use crate::identity::Identity;
use crate::text;

/// Settings that name tools wait this long for packs that are compiling. Clients and hooks give up
/// soon after.
const NAMES_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Snapshot {
    pub config: Config,
    /// The files that it was made from, as they stood.
    pub files: Vec<(PathBuf, Option<Fingerprint>)>,
    /// The policies, in order.
    pub chain: Vec<Arc<Component>>,
    /// Covers the policies' code and the configuration.
    pub policy_digest: String,
    /// Every enabled component. Packs may still be compiling when the snapshot is already answering.
    pub(super) loading: Vec<(String, Loading)>,
    pub(super) catalog: OnceCell<Catalog>,
    pub(super) pool: Pool,
    scopes_in_use: ScopesInUse,
    home: Home,
    own_files: OnceLock<Value>,
    began: Instant,
}

impl Snapshot {
    /// Succeeds once the policies have accepted the settings of `profiles`.
    pub async fn load(
        loader: &Loader,
        config: Config,
        first_caller: &Identity,
        profiles: Profiles,
    ) -> Result<Self, ConfigError> {
        let snapshot = Self::unchecked(loader, config).await?;
        snapshot.check(first_caller, profiles).await.map(|()| snapshot)
    }

    /// Loads the policies, and begins to load the packs. It must pass `check` before it is used.
    pub async fn unchecked(loader: &Loader, config: Config) -> Result<Self, ConfigError> {
        let files = watched_files(&config, loader.home());
        // Reading the secrets has them masked, whether or not anything names them.
        if let Err(error) = SecretStore::new(loader.home()).names() {
            tracing::warn!("The stored secrets can be neither used nor masked. {error}");
        }
        let mut chain = Vec::new();
        for name in config.chain() {
            chain.push(
                loader
                    .begin(&config, name)
                    .await
                    .map_err(|error| loader::locate(&config, name, &error))?,
            );
        }
        let enabled = config.components.keys().filter(|name| config.is_enabled(name));
        let mut loading: Vec<_> =
            enabled.map(|name| (name.clone(), loader.begin(&config, name))).collect();
        let servers = loader.servers(&config).into_iter();
        loading
            .extend(servers.map(|(name, it)| (name, ready(it.map_err(Arc::new)).boxed().shared())));
        let parts: Vec<_> =
            chain.iter().map(|policy| policy.digest()).chain([config.text.as_str()]).collect();
        let policy_digest = text::digest(parts.join("\n"));
        Ok(Self {
            config,
            files,
            chain,
            policy_digest,
            loading,
            catalog: OnceCell::new(),
            pool: Pool::default(),
            scopes_in_use: ScopesInUse::default(),
            home: loader.home().clone(),
            own_files: OnceLock::new(),
            began: Instant::now(),
        })
    }

    /// Creel's own files, as a policy is told of them.
    pub fn own_files(&self) -> &Value {
        self.own_files.get_or_init(|| {
            let components = || loader::component_files(&self.config);
            Site::new(&self.config, &self.home, &components).own_files().describe(&self.home)
        })
    }

    /// The shadow policy. Without one, nothing waits for the packs to load.
    pub async fn shadow(&self) -> Option<&Arc<Component>> {
        self.config.policy.shadow.as_ref()?;
        self.catalog().await.shadow.as_ref()
    }

    pub(super) fn names_in(&self, catalog: Option<&Catalog>) -> KnownNames {
        KnownNames::new(&self.config, catalog, &self.scopes_in_use)
    }

    /// The names once the packs have loaded, or those known when time is up; and which it is.
    pub(super) async fn wait_for_names(&self) -> (KnownNames, bool) {
        let deadline = self.began + NAMES_TIMEOUT;
        match timeout_at(deadline, self.catalog()).await {
            Ok(catalog) => (self.names_in(Some(catalog)), true),
            Err(_) => {
                let so_far = Box::pin(self.gather(Some((deadline, &Catalog::default())))).await;
                (self.names_in(Some(&so_far)), false)
            }
        }
    }

    pub fn drop_long_idle_instances(&self) {
        let components = self.settled_catalog().into_iter().flat_map(|it| &it.components);
        components.filter_map(|it| it.server()).for_each(|server| server.stop_if_idle());
        if self.pool.drop_long_idle() {
            crate::allocator::release_freed_memory();
        }
    }
}
