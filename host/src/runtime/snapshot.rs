//! One configuration with its components. A call ends on the set that it began with.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::loader::{self, Loading};
use super::pool::{Owner, Pool, Role};
use super::{Catalog, Component, Fault, LoadError, Loader, watched_files};
use crate::config::{Config, ConfigError};
use crate::contract::Effect;
use crate::files::Fingerprint;
use crate::identity::Identity;
use crate::text;

pub struct Snapshot {
    pub config: Config,
    /// The files that it was made from, as they stood.
    pub files: Vec<(PathBuf, Option<Fingerprint>)>,
    /// The policies, in order.
    pub chain: Vec<Arc<Component>>,
    /// Covers the policies' code and the configuration.
    pub policy_digest: String,
    /// Every enabled component. Packs may still be compiling when the set is already answering.
    pub(super) loading: Vec<(String, Loading)>,
    pub(super) catalog: OnceCell<Catalog>,
    pub(super) pool: Pool,
}

impl Snapshot {
    /// Succeeds once every policy has accepted the settings of every profile.
    pub async fn load(
        loader: &Loader,
        config: Config,
        first_caller: &Identity,
    ) -> Result<Self, ConfigError> {
        let files = watched_files(&config);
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
        let loading = enabled.map(|name| (name.clone(), loader.begin(&config, name))).collect();
        let parts: Vec<_> =
            chain.iter().map(|policy| policy.digest()).chain([config.text.as_str()]).collect();
        let policy_digest = text::digest(parts.join("\n"));
        let snapshot = Self {
            config,
            files,
            chain,
            policy_digest,
            loading,
            catalog: OnceCell::new(),
            pool: Pool::default(),
        };
        for policy in &snapshot.chain {
            snapshot.check_policy(policy, first_caller).await?;
        }
        Ok(snapshot)
    }

    /// Tries each distinct table of settings. The instance that tried the first caller's is kept.
    pub(super) async fn check_policy(
        &self,
        policy: &Arc<Component>,
        first_caller: &Identity,
    ) -> Result<(), ConfigError> {
        let (config, name) = (&self.config, &policy.name);
        if !policy.manifest.is_policy {
            return Err(config.mistake(
                &format!("components.{name}"),
                "it is used as a policy, but does not export `policy`.",
            ));
        }
        let (_, first_settings) =
            config.policy_settings(Some(&first_caller.principal.profile), name);
        let mut tried = Vec::new();
        // The defaults go first, so that a mistake is blamed on the table that holds it.
        for profile in
            [None].into_iter().chain(config.profiles.keys().map(|profile| Some(profile.as_str())))
        {
            let (key, settings) = config.policy_settings(profile, name);
            if tried.contains(&settings) || (profile.is_none() && settings.is_empty()) {
                continue;
            }
            match self
                .instantiate_with(
                    policy,
                    first_caller,
                    Some(settings.clone()),
                    Effect::Read,
                    policy.program.policy_budget(0),
                )
                .await
            {
                Ok(instance) if settings == first_settings => {
                    self.pool.put(
                        Owner { component: policy, role: Role::Policy, caller: &first_caller.key },
                        instance,
                    );
                }
                Ok(_) => {}
                Err(Fault::Config(mistake)) => {
                    return Err(config.mistake(
                        format!("{key}.{}", mistake.key).trim_end_matches('.'),
                        mistake.message,
                    ));
                }
                Err(fault) => return Err(loader::locate(config, name, &LoadError::from(fault))),
            }
            tried.push(settings);
        }
        Ok(())
    }

    pub fn drop_long_idle_instances(&self) {
        if self.pool.drop_long_idle() {
            crate::allocator::release_freed_memory();
        }
    }
}
