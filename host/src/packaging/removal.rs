//! Takes a component, a server or a skill out again.

use toml_edit::Item;

use super::config_file::ConfigFile;
use super::install::{discard, installed_copy, try_out};
use super::{PackagingError, Result, SkillFolder};
use crate::config::{BASE_POLICY_TABLES, Config, Home};
use crate::runtime::{Loader, Source};
use crate::servers::{self, Pins};

pub async fn remove(loader: &Loader, config: &Config, home: &Home, name: &str) -> Result<()> {
    if config.servers.contains_key(name) {
        return remove_server(loader, config, home, name).await;
    }
    let Some(entry) = config.components.get(name) else {
        return SkillFolder::remove(config, home, name);
    };
    if entry.source.is_none() && Source::is_built_in(name) {
        return Err(PackagingError::BuiltIn(name.into()));
    }
    let mut file = ConfigFile::open(config);
    file.remove(&["components", name]);
    file.pull(&["policy", "chain"], name);
    if config.policy.shadow.as_deref() == Some(name) {
        file.remove(&["policy", "shadow"]);
    }
    // Its settings would fall to the base policy, which refuses keys that it does not know.
    let is_table =
        |file: &ConfigFile, path: &[&str]| file.get(path).is_some_and(Item::is_table_like);
    let profiles = config.profiles.keys().map(|profile| vec!["profiles", profile, "policy", name]);
    for path in profiles.chain([vec!["policy", "defaults", name]]) {
        if is_table(&file, &path) && !BASE_POLICY_TABLES.contains(&name) {
            file.remove(&path);
        }
    }
    save_removal(loader, &file, home, name).await?;
    discard(installed_copy(config, name));
    Ok(())
}

/// A rule that names its tools would keep every host from starting. Removing must still be a way
/// out of a file that is refused already.
pub(super) async fn save_removal(
    loader: &Loader,
    file: &ConfigFile<'_>,
    home: &Home,
    name: &str,
) -> Result<()> {
    if let Err(refusal) = try_out(loader, file.edited()?, name).await
        && try_out(loader, ConfigFile::open(file.original).edited()?, "").await.is_ok()
    {
        return Err(refusal);
    }
    file.save(home)
}

/// Its scratch folders stay, as it may have kept the user's data there.
pub async fn remove_server(
    loader: &Loader,
    config: &Config,
    home: &Home,
    name: &str,
) -> Result<()> {
    let mut file = ConfigFile::open(config);
    file.remove(&["servers", name]);
    save_removal(loader, &file, home, name).await?;
    discard(Pins::path(config, name));
    Ok(servers::forget_login(home, name)?)
}
