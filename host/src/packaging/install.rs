//! Puts a component into `creel.toml`, or takes one out. Replacing that file is the one step that
//! takes effect, so a failure before it changes nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bytesize::MIB;
use toml_edit::{InlineTable, Item};

use super::config_file::ConfigFile;
use super::credentials::{self, Key};
use super::{Artifact, PackagingError, Request, Result};
use crate::capabilities::Form;
use crate::config::{BASE_POLICY_TABLES, ComponentEntry, Config, Home, Limits, Publisher};
use crate::files::{FileError, PrivateDir};
use crate::identity::Identity;
use crate::runtime::{Component, Loader, Manifest, Profiles, Snapshot, Source, locate, signature};
use crate::text;

/// Holds the installed copies, beside `creel.toml`.
const DIRECTORY: &str = "components";

/// A component that holds this much before its first call carries an interpreter.
const INTERPRETER_MEMORY: u64 = 8 * MIB;

/// What the operator said on the command line.
pub struct AddOptions {
    pub name: Option<String>,
    pub publisher: Option<Publisher>,
    /// The file to follow where it is, instead of pinning a copy.
    pub follow: Option<PathBuf>,
    pub config: toml::Table,
    pub settings: toml::Table,
}

/// An edit that is ready to be reviewed.
pub struct Installation<'a> {
    pub name: String,
    pub is_upgrade: bool,
    /// The version in place, if this one is older. A signature does not show which is newest.
    pub newer_in_place: Option<String>,
    /// The requests that the version in place, if any, did not make.
    pub fresh: Vec<Request>,
    /// False only for an upgrade from the pinned publisher that asks for nothing more.
    pub needs_consent: bool,
    file: ConfigFile<'a>,
    artifact: Artifact,
    component: Component,
    is_followed: bool,
}

impl<'a> Installation<'a> {
    pub async fn plan(
        loader: &Loader,
        config: &'a Config,
        artifact: Artifact,
        options: AddOptions,
    ) -> Result<Self> {
        options.publisher.map(|pinned| signature::require(pinned, artifact.signer)).transpose()?;
        let name = match options.name.clone() {
            Some(name) => name,
            None => {
                artifact.describe(loader, options.config.clone()).await?.manifest.description.name
            }
        };
        require_free(config, &name)?;
        let entry = config.components.get(&name);
        let pinned = entry.and_then(|entry| entry.publisher);
        pinned.map(|pinned| signature::require(pinned, artifact.signer)).transpose()?;

        let component = artifact.examine(loader, config_of(entry, &options.config)).await?;
        let manifest = &component.manifest;
        require_no_clash(loader, config, &name, manifest).await?;
        if !manifest.is_policy && !options.settings.is_empty() {
            return Err(PackagingError::NotAPolicy);
        }

        let (old_requests, old_roles, old_version) =
            reviewed(loader, config, &name).await.unwrap_or_default();
        let is_older = version_order(&manifest.description.version) < version_order(&old_version);
        let newer_in_place = (is_older && !old_version.is_empty()).then_some(old_version);
        let mut fresh = Request::all(manifest);
        fresh.retain(|request| !old_requests.contains(request));
        let has_new_role = artifact.roles.iter().any(|role| !old_roles.contains(role));
        let mut installation = Self {
            is_upgrade: entry.is_some(),
            needs_consent: pinned.is_none()
                || has_new_role
                || !fresh.is_empty()
                || newer_in_place.is_some(),
            newer_in_place,
            is_followed: options.follow.is_some(),
            file: ConfigFile::open(config),
            name,
            fresh,
            artifact,
            component,
        };
        installation.write_entry(&options)?;
        installation.write_grant();
        installation.write_policy(&options.settings);
        Ok(installation)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.component.manifest
    }

    fn write_entry(&mut self, options: &AddOptions) -> Result<()> {
        let (file, name, artifact) = (&mut self.file, self.name.as_str(), &self.artifact);
        let key = |key| ["components", name, key];
        file.section(&["components", name]);
        if let Some(path) = &options.follow {
            file.set(&key("source"), utf8(path)?);
            file.remove(&key("sha256"));
        } else {
            file.set(&key("source"), format!("{DIRECTORY}/{}", copy_name(name, &artifact.digest)));
            file.set(&key("sha256"), &artifact.digest);
        }
        if let Some(signer) = if self.is_followed { options.publisher } else { artifact.signer } {
            file.set(&key("publisher"), signer.to_string());
        }
        file.set_all(&key("config"), &options.config);

        // What an interpreter holds is not its author's to use, so it comes on top of the default.
        let idle = self.component.manifest.idle_memory;
        let memory = ["components", name, "limits", "memory"];
        if idle > INTERPRETER_MEMORY && file.get(&memory).is_none() {
            let limit = (idle + Limits::default().memory.0).next_multiple_of(32 * MIB);
            file.set(&memory, format!("{}MiB", limit / MIB));
        }
        Ok(())
    }

    /// Only fresh requests are granted, so what the operator has withheld stays withheld.
    fn write_grant(&mut self) {
        for request in &self.fresh {
            let (key, form) = request.grant();
            let path = ["components", &self.name, "grant", key];
            match form {
                Form::Switch => self.file.set(&path, true),
                Form::Item(item) => self.file.push(&path, item),
                Form::Topic(filter) if self.file.get(&path).is_some() => {
                    self.file.push(&[&path[..], &["topics"]].concat(), filter);
                }
                Form::AnyOrigin | Form::Store(_) | Form::Topic(_) | Form::AnyStores => {}
            }
        }
    }

    fn write_policy(&mut self, settings: &toml::Table) {
        let (config, name) = (self.file.original, self.name.as_str());
        let is_disabled = self.is_upgrade && !config.is_enabled(name);
        let is_shadow = config.policy.shadow.as_deref() == Some(name);
        if self.manifest().is_policy && !is_disabled && !is_shadow {
            self.file.section(&["policy"]);
            self.file.push(&["policy", "chain"], name);
        }
        if !settings.is_empty() {
            self.file.section(&["policy", "defaults", name]);
            self.file.set_all(&["policy", "defaults", name], settings);
        }
    }

    /// The requests that wait for a path or an origin.
    pub fn open(&self) -> Vec<Request> {
        let is_open = |request: &Request| {
            let (key, form) = request.grant();
            let granted = self.file.get(&["components", &self.name, "grant", key]);
            match form {
                Form::AnyOrigin | Form::Topic(_) => granted.is_none(),
                Form::Store(store) => {
                    granted.and_then(|all| all.get(&store.name)).is_none_or(|it| {
                        store.writable && it.get("writable").and_then(Item::as_bool) != Some(true)
                    })
                }
                _ => false,
            }
        };
        Request::all(self.manifest()).into_iter().filter(is_open).collect()
    }

    /// Gives a request what it leaves open, such as the path for `dirs.notes`.
    pub fn fill_in(&mut self, blank: &str, answer: &str) -> Result<()> {
        let requests = Request::all(self.manifest());
        let request = requests.iter().find(|it| it.blank().is_some_and(|(key, _)| key == blank));
        let (key, form) = request.ok_or_else(|| PackagingError::NotOpen(blank.into()))?.grant();
        if let Form::Topic(_) = form {
            self.file.set(&["components", &self.name, "grant", key, "broker"], answer);
            for request in &requests {
                if let (_, Form::Topic(filter)) = request.grant() {
                    self.file.push(&["components", &self.name, "grant", key, "topics"], filter);
                }
            }
            return Ok(());
        }
        let Form::Store(store) = form else {
            self.file.push(&["components", &self.name, "grant", key], answer);
            return Ok(());
        };
        // A path in creel.toml is relative to that file, and this one to the working directory.
        let absolute = std::path::absolute(answer).map_err(FileError::at(answer))?;
        // Any URL stays as it is, for the host to take or refuse. As a path it would name a new file.
        let is_url = key == "sql" && answer.contains("://");
        let (kind, at) = if is_url { ("url", answer) } else { ("path", utf8(&absolute)?) };
        let place = ["components", &self.name, "grant", key, &store.name];
        if store.writable {
            let mut table = InlineTable::from_iter([(kind, at)]);
            table.insert("writable", true.into());
            self.file.set(&place, table);
        } else {
            self.file.set(&place, at);
        }
        Ok(())
    }

    /// Has the origins that are granted by now refer to their keys.
    pub fn refer_to_keys(&mut self) -> Result<Vec<Key>> {
        credentials::refer(&mut self.file, &self.name, &self.component.manifest)
    }

    /// Applies the edit, once a host has been seen to start with it.
    pub async fn commit(self, loader: &Loader, home: &Home) -> Result<()> {
        let (original, edited) = (self.file.original, self.file.edited()?);
        let [old, new] = [original, &edited].map(|config| installed_copy(config, &self.name));
        if !self.is_followed {
            PrivateDir::create(&original.resolve(DIRECTORY))?
                .write(&copy_name(&self.name, &self.artifact.digest), &self.artifact.bytes)?;
        }
        let saved = try_out(loader, edited, &self.name).await.and_then(|()| self.file.save(home));
        match saved {
            // Whoever won the race may have installed this very file.
            Err(PackagingError::Raced(_)) => {}
            _ if old == new => {}
            Ok(()) => discard(old),
            Err(_) => discard(new),
        }
        saved
    }
}

pub fn config_of(entry: Option<&ComponentEntry>, given: &toml::Table) -> toml::Table {
    let mut table = entry.map(|entry| entry.config.clone()).unwrap_or_default();
    table.extend(given.clone());
    table
}

/// A file never takes a built-in's place, and so never its grant.
fn require_free(config: &Config, name: &str) -> Result<()> {
    let is_built_in = matches!(Source::of(config, name), Ok(Source::BuiltIn(_)));
    if !text::is_name(name, 64, false) {
        Err(PackagingError::ComponentName(text::shorten(name.into(), 80)))
    } else if is_built_in || Source::is_built_in(name) {
        Err(PackagingError::NameTaken(name.into(), "a built-in"))
    } else if BASE_POLICY_TABLES.contains(&name) {
        Err(PackagingError::NameTaken(name.into(), "a setting of the security policy"))
    } else {
        Ok(())
    }
}

pub(super) async fn require_no_clash(
    loader: &Loader,
    config: &Config,
    name: &str,
    ours: &Manifest,
) -> Result<()> {
    let mut others: Vec<_> =
        loader.servers(config).into_iter().filter_map(|(_, it)| it.ok()).collect();
    for other in config.components.keys().filter(|other| *other != name && config.is_enabled(other))
    {
        others.extend(loader.begin(config, other).await);
    }
    let names = |manifest: &'_ Manifest| -> Vec<String> {
        manifest.tools.iter().chain(&manifest.offers).map(|it| it.served_name.clone()).collect()
    };
    for other in others.iter().filter(|other| other.name != name) {
        let theirs = BTreeSet::from_iter(names(&other.manifest));
        if let Some(tool) = names(ours).into_iter().find(|name| theirs.contains(name)) {
            return Err(PackagingError::Clash { tool, other: other.name.clone() });
        }
    }
    Ok(())
}

/// Orders `0.9.0`, `0.10.0-rc.2`, `0.10.0-rc.10` and `0.10` so.
fn version_order(version: &str) -> (Vec<u64>, bool, Vec<(String, u64)>) {
    let version = version.trim_start_matches('v').split('+').next().unwrap_or_default();
    let end = version.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(version.len());
    let (release, rest) = version.split_at(end);
    let mut numbers: Vec<u64> = release.split('.').map(|it| it.parse().unwrap_or(0)).collect();
    numbers.resize(numbers.len().max(4), 0);
    let part = |part: &str| {
        let word = part.trim_end_matches(|c: char| c.is_ascii_digit());
        (word.to_owned(), part[word.len()..].parse().unwrap_or(0))
    };
    (numbers, rest.is_empty(), rest.split('.').map(part).collect())
}

/// The requests, the roles and the version that the operator has seen. Without a `sha256` pin, the file in place
/// may be one that nobody has looked at.
async fn reviewed(
    loader: &Loader,
    config: &Config,
    name: &str,
) -> Option<(Vec<Request>, Vec<&'static str>, String)> {
    let entry = config.components.get(name).filter(|entry| entry.sha256.is_some())?;
    let component = loader.begin(config, name).await.ok()?;
    let artifact = Artifact::read(&config.resolve(entry.source.as_ref()?)).ok()?;
    let manifest = &component.manifest;
    Some((Request::all(manifest), artifact.roles, manifest.description.version.clone()))
}

/// Loads a configuration as a host would, which also fills the cache.
pub(super) async fn try_out(loader: &Loader, config: Config, name: &str) -> Result<()> {
    let rejected = |error: &dyn std::fmt::Display| PackagingError::Rejected(error.to_string());
    if config.is_enabled(name) {
        let loaded = loader.begin(&config, name).await;
        loaded.map_err(|error| rejected(&locate(&config, name, &error)))?;
    }
    Snapshot::load(loader, config, &Identity::of_profile(""), Profiles::All)
        .await
        .map(drop)
        .map_err(|error| rejected(&error))
}

/// Each version has a file of its own, so that the one in force is never overwritten.
fn copy_name(name: &str, digest: &str) -> String {
    format!("{name}-{}.wasm", digest.get(..16).unwrap_or(digest))
}

/// The file that `creel add` copied for this entry, unless another entry uses it too.
pub(super) fn installed_copy(config: &Config, name: &str) -> Option<PathBuf> {
    let entry = config.components.get(name)?;
    let source = format!("{DIRECTORY}/{}", copy_name(name, entry.sha256.as_ref()?));
    let uses_it = |entry: &ComponentEntry| entry.source.as_ref() == Some(&source);
    let users = config.components.values().filter(|entry| uses_it(entry)).count();
    (uses_it(entry) && users == 1).then(|| config.resolve(&source))
}

/// A copy that cannot be deleted does no harm: nothing names it.
pub(super) fn discard(copy: Option<PathBuf>) {
    let _ = copy.map(std::fs::remove_file);
}

pub(super) fn utf8(path: &Path) -> Result<&str, FileError> {
    path.to_str().ok_or_else(|| FileError::at(path)(std::io::Error::other("it is not UTF-8")))
}

#[cfg(test)]
mod tests {
    use super::version_order;

    #[test]
    fn versions_are_ordered_as_their_ecosystems_order_them() {
        let versions = [
            "0.9.0",
            "0.10.0-beta",
            "0.10.0-rc.2",
            "0.10.0-rc.10",
            "0.10",
            "1.0a9",
            "1.0a10",
            "v1.0.0",
        ];
        assert!(versions.map(version_order).is_sorted_by(|a, b| a < b));
        assert_eq!(version_order("1.0"), version_order("1.0.0+build.5"));
    }
}
