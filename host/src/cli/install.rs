//! `creel add` and `remove`.

use std::path::Path;

use super::arguments::Add;
use super::terminal::{self, require_terminal, show, with_bar};
use super::{CliError, Invocation, Outcome, review};
use crate::config::{SecretError, SecretStore};
use crate::packaging::credentials::Key;
use crate::packaging::{self, AddOptions, Assignment, Installation, Origin, Request, SkillFolder};

pub async fn add(invocation: &Invocation, options: Add) -> Outcome {
    if let Some(name) = &options.component.server {
        return super::servers::add(invocation, name, &options).await;
    }
    let origin = options.component.origin()?;
    if let Origin::File(path) = &origin
        && SkillFolder::is_at(path)
    {
        return add_skill(invocation, path, options).await;
    }
    let follow = match &origin {
        _ if !options.dev => None,
        Origin::File(path) => Some(std::path::absolute(path)?),
        _ => return Err(CliError::Usage("--dev follows a file, not a download.".into())),
    };
    let (config, loader) = (invocation.config()?, invocation.loader()?);
    let artifact = with_bar("Fetching", origin.fetch(&invocation.environment)).await?;
    review::show_file(&artifact)?;
    let is_pinned = |signer| config.components.values().any(|it| it.publisher == Some(signer));
    // What is quick to examine is shown first, for whoever then decides on --yes.
    if !options.yes && review::is_slow(&artifact) && !artifact.signer.is_some_and(is_pinned) {
        require_terminal()?;
    }
    review::announce_wait(&artifact);
    let roles = artifact.roles.clone();
    let choices = AddOptions {
        name: options.name,
        publisher: options.publisher,
        follow,
        config: Assignment::table(&options.component.config),
        settings: Assignment::table(&options.setting),
    };
    let mut installation =
        with_bar("Compiling", Installation::plan(&loader, &config, artifact, choices)).await?;
    let name = installation.name.clone();
    let fresh = if installation.is_upgrade { installation.fresh.as_slice() } else { &[] };
    review::show_manifest(installation.manifest(), &roles, fresh)?;

    if let Some(version) = &installation.newer_in_place {
        let version = crate::text::shorten(version.clone(), 32);
        show(&format!("Warning   This is older than {version}, which is installed."))?;
    }

    for Assignment { key, value } in &options.grant {
        installation.fill_in(key, value)?;
    }
    let mut keys = installation.refer_to_keys()?;
    let needs_consent = installation.needs_consent || keys.iter().any(|key| key.is_fresh);
    if !options.yes && needs_consent {
        if !consents(&mut installation)? {
            show("Nothing was changed.")?;
            return Ok(false);
        }
        keys = installation.refer_to_keys()?;
    }
    let verb = match (installation.is_upgrade, &installation.newer_in_place) {
        (false, _) => "Added",
        (true, None) => "Upgraded",
        (true, Some(_)) => "Downgraded",
    };
    let open = installation.open();
    with_bar("Checking", installation.commit(&loader, &invocation.home)).await?;
    show(&format!("{verb} `{name}` in {}.", config.path.display()))?;
    keys.iter().try_for_each(|key| ask_for(invocation, key))?;
    for request in open {
        let (key, what) = request.blank().unwrap_or_default();
        show(&format!(
            "`{key}` is not granted. To grant it, add again with --grant {key}={what}."
        ))?;
    }
    Ok(true)
}

/// Stores a key that is not stored yet, or says how to.
fn ask_for(invocation: &Invocation, key: &Key) -> Result<(), CliError> {
    let (store, Key { secret, origin, description, .. }) =
        (SecretStore::new(&invocation.home), key);
    while store.get(secret)?.is_none() && terminal::is_attended() {
        show(&format!("{origin} needs a key. {}", crate::text::sentence(description)))?;
        let value = terminal::ask_hidden("The key, or nothing to give it later (hidden):")?;
        if value.expose().trim().is_empty() {
            break;
        }
        match store.set(secret, &value) {
            Ok(()) => show(&format!("Stored `{secret}`."))?,
            Err(mistake @ SecretError::Value(_)) => show(&mistake.to_string())?,
            Err(error) => return Err(error.into()),
        }
    }
    if store.get(secret)?.is_none() {
        show(&format!("{origin} needs a key. To store it: creel secret set {secret}"))?;
    }
    Ok(())
}

async fn add_skill(invocation: &Invocation, path: &Path, options: Add) -> Outcome {
    let assignments = [&options.component.config, &options.grant, &options.setting];
    if options.publisher.is_some() || assignments.iter().any(|list| !list.is_empty()) {
        return Err(CliError::Usage("A skill's folder takes only --name and --yes.".into()));
    }
    let config = invocation.config()?;
    let folder = SkillFolder::plan(&config, path, options.name)?;
    let name = folder.name.clone();
    show(&format!("Whoever can edit {} steers the agents that read it.", folder.path))?;
    if !options.yes {
        require_terminal()?;
        if !terminal::confirm(&format!("Add `{name}`?"))? {
            show("Nothing was changed.")?;
            return Ok(false);
        }
    }
    with_bar("Checking", folder.commit(&invocation.loader()?, &invocation.home)).await?;
    show(&format!("Added `{name}` in {}.", config.path.display()))?;
    Ok(true)
}

fn consents(installation: &mut Installation) -> Result<bool, CliError> {
    require_terminal()?;
    for (key, what) in installation.open().iter().filter_map(Request::blank) {
        let answer = terminal::ask(&format!("{what} for {key} (empty to withhold it):"))?;
        if !answer.is_empty() {
            installation.fill_in(&key, &answer)?;
        }
    }
    let question = if installation.is_upgrade {
        format!("Replace `{}` with this, which keeps its grant?", installation.name)
    } else {
        format!("Add `{}`?", installation.name)
    };
    Ok(terminal::confirm(&question)?)
}

pub async fn remove(invocation: &Invocation, name: &str) -> Outcome {
    let config = invocation.config()?;
    packaging::remove(&invocation.loader()?, &config, &invocation.home, name).await?;
    show(&format!("Removed `{name}` from {}.", config.path.display()))?;
    let folder = crate::servers::folder(&invocation.home, name);
    if config.servers.contains_key(name) && folder.exists() {
        show(&format!("What it has stored is still in {}.", folder.display()))?;
    }
    Ok(true)
}
