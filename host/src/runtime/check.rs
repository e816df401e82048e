//! Refuses a configuration in which a setting would not do what it says.

use std::sync::Arc;

use super::loader::locate;
use super::names::{KnownNames, nearest, refuse};
use super::pool::{Owner, Role};
use super::{Catalog, Component, Fault, LoadError, Snapshot, Source};
use crate::capabilities::{NameError, Names};
use crate::config::{BASE_POLICY, ConfigError, Labels, Profile};
use crate::identity::Identity;

/// Whose settings are checked.
#[derive(Clone, Copy, PartialEq)]
pub enum Profiles {
    All,
    /// For a process that judges one event, and must be quick however many there are.
    FirstCallers,
}

impl Snapshot {
    pub async fn check(
        &self,
        first_caller: &Identity,
        profiles: Profiles,
    ) -> Result<(), ConfigError> {
        match self.check_profiles(first_caller, profiles).await {
            // The mistake may be inherited, and only all of them show where it stands.
            Err(_) if profiles == Profiles::FirstCallers => {
                Box::pin(self.check_profiles(first_caller, Profiles::All)).await
            }
            checked => checked,
        }?;
        let config = &self.config;
        // The settings under a built-in's misspelt name would leave the real one as it is.
        for (name, _) in config
            .components
            .iter()
            .filter(|(name, it)| it.source.is_none() && !Source::is_built_in(name))
        {
            refuse(
                &format!("there is no built-in `{name}`"),
                nearest(name, Source::built_ins()),
                true,
            )
            .map_err(|error| config.mistake(&format!("components.{name}"), error.to_string()))?;
        }
        let is_unused = |(name, profile): &(&String, &Profile)| {
            profile.tools.is_none()
                && profile.extends.is_none()
                && !config.agents.values().any(|it| it == *name)
        };
        config.profiles.iter().find(is_unused).map_or(Ok(()), |(name, _)| {
            let others: Vec<_> = config.profiles.keys().filter(|it| *it != name).map(String::as_str).collect();
            let message = format!(
                "this profile has neither `tools` nor `extends`, and no agent has it. Correct its name to one of [{}], or give it `tools = []`.",
                others.join(", ")
            );
            Err(config.mistake(&format!("profiles.{name}"), message))
        })
    }

    /// Each comes after the one that it extends, so that a mistake is blamed on the one that has it.
    fn chosen(&self, first_caller: &Identity, profiles: Profiles) -> Vec<(&String, &Profile)> {
        let is_chosen =
            |name: &String| profiles == Profiles::All || *name == first_caller.principal.profile;
        let mut chosen: Vec<_> =
            self.config.profiles.iter().filter(|(name, _)| is_chosen(name)).collect();
        chosen.sort_by_key(|(_, profile)| profile.lineage.len());
        chosen
    }

    async fn check_profiles(
        &self,
        first_caller: &Identity,
        profiles: Profiles,
    ) -> Result<(), ConfigError> {
        for policy in &self.chain {
            self.check_policy(policy, first_caller, profiles, None).await?;
        }
        for (index, labels) in self.config.labels.iter().enumerate() {
            let checked = Box::pin(self.check_labels(labels)).await;
            checked.map_err(|(key, message)| {
                self.config.mistake(&format!("labels[{index}]{key}"), message)
            })?;
        }
        self.check_tables("policy.defaults", &self.config.policy.defaults).await?;
        for (name, profile) in self.chosen(first_caller, profiles) {
            self.check_tables(&format!("profiles.{name}.policy"), &profile.policy).await?;
            let mistake = |key: String| {
                move |message| self.config.mistake(&format!("profiles.{name}.{key}"), message)
            };
            for (index, pattern) in profile.except.iter().enumerate() {
                let checked = self.check_name(|names| names.check_own_tools(&pattern.to_string()));
                checked.await.map_err(mistake(format!("except[{index}]")))?;
            }
            for kind in profile.scope.keys() {
                self.check_scope(kind).await.map_err(mistake(format!("scope.{kind}")))?;
            }
        }
        Ok(())
    }

    /// A mistake's key is within the entry.
    async fn check_labels(&self, labels: &Labels) -> Result<(), (String, String)> {
        let Labels { tools, methods, stands_for, .. } = labels;
        if tools.is_empty() && methods.is_empty() {
            return Err((String::new(), "labels need `tools` or `methods`".into()));
        }
        for (index, tool) in tools.iter().enumerate() {
            let checked = self.check_name(|names| names.find_tools(tool).map(drop)).await;
            checked.map_err(|message| (format!(".tools[{index}]"), message))?;
        }
        let named = methods.iter().map(|it| (".methods", it));
        for (key, method) in named.chain(stands_for.iter().map(|it| (".stands-for", it))) {
            let checked = self.check_name(|names| names.check_methods(method)).await;
            checked.map_err(|message| (key.into(), message))?;
        }
        for (key, path) in labels.arguments() {
            let checked =
                self.check_name(|names| names.find_argument(tools, methods, path).map(drop));
            checked.await.map_err(|message| (format!(".{key}"), message))?;
        }
        Ok(())
    }

    /// A table that is named after a component is left to it, so that must be a policy.
    async fn check_tables(&self, key: &str, settings: &toml::Table) -> Result<(), ConfigError> {
        let config = &self.config;
        let is_unread = |name: &&String| {
            config.components.contains_key(*name) && config.chain().all(|policy| policy != *name)
        };
        for name in settings.keys().filter(is_unread) {
            let checked = self.check_name(|names| names.check_policy_table(name)).await;
            checked.map_err(|message| config.mistake(&format!("{key}.{name}"), message))?;
        }
        Ok(())
    }

    /// Checks that a kind of scope restricts something.
    pub async fn check_scope(&self, kind: &str) -> Result<(), String> {
        let has_other_policies = self.config.chain().any(|name| name != BASE_POLICY);
        self.check_name(|names| names.check_scope(kind, has_other_policies)).await
    }

    async fn check_name(
        &self,
        check: impl Fn(&KnownNames) -> Result<(), NameError>,
    ) -> Result<(), String> {
        let checked = match check(&self.names_in(self.settled_catalog())) {
            Err(NameError::PacksLoading) => check(&Box::pin(self.wait_for_names()).await.0),
            checked => checked,
        };
        checked.map_err(|error| error.to_string())
    }

    /// Tries each distinct table of settings. The instance that tried the first caller's is kept.
    pub(super) async fn check_policy(
        &self,
        policy: &Arc<Component>,
        first_caller: &Identity,
        profiles: Profiles,
        catalog: Option<&Catalog>,
    ) -> Result<(), ConfigError> {
        let (config, name) = (&self.config, &policy.name);
        if !policy.manifest.is_policy {
            let message = "it is used as a policy, but does not export `policy`.";
            return Err(config.mistake(&format!("components.{name}"), message));
        }
        let (_, first_settings) =
            config.policy_settings(Some(&first_caller.principal.profile), name);
        let defaults = (profiles == Profiles::All).then_some(None);
        let chosen = self.chosen(first_caller, profiles).into_iter().map(|(name, _)| Some(&**name));
        let (tables, mut tried): (Vec<_>, _) =
            (defaults.into_iter().chain(chosen).collect(), Vec::new());
        for profile in tables {
            let (key, settings) = config.policy_settings(profile, name);
            if tried.contains(&settings) || (profile.is_none() && settings.is_empty()) {
                continue;
            }
            match self.load_policy(policy, first_caller, &settings, catalog).await {
                Ok(instance) if settings == first_settings => {
                    let owner =
                        Owner { component: policy, role: Role::Policy, caller: &first_caller.key };
                    self.pool.put(owner, instance);
                }
                Ok(_) => {}
                Err(Fault::Config(mistake)) => {
                    let key = format!("{key}.{}", mistake.key);
                    return Err(config.mistake(key.trim_end_matches('.'), mistake.message));
                }
                Err(fault) => return Err(locate(config, name, &LoadError::from(fault))),
            }
            tried.push(settings);
        }
        Ok(())
    }
}
