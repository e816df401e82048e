//! `creel connect --adopt`: moves a client's other servers behind Creel, and takes them out again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::cli::terminal::{self, show, with_bar};
use crate::cli::{CliError, Invocation, servers};
use crate::clients::{Client, ClientFile, Edit, Edits, OtherServer};
use crate::config::{Config, Home, SecretStore, SecretValue};
use crate::packaging::{self, Adoption, PackagingError};
use crate::runtime::{Loader, Manifest};
use crate::{secrets, text};

/// A server that has moved, by its name in the client. Its name in Creel is there unless the user
/// had added it already, and so it is to stay when the client leaves.
pub type Moved = BTreeMap<String, Option<String>>;

/// A server that is to move.
struct Move {
    name_in_client: String,
    name: String,
    server: OtherServer,
    /// Creel serves the very same one already.
    is_there: bool,
}

/// `None` if the user declines. With `only_print`, it gives those that would move.
pub async fn run(
    invocation: &Invocation,
    client: Client,
    (file, path): (&ClientFile, Option<PathBuf>),
    (only_print, yes): (bool, bool),
) -> Result<Option<Moved>, CliError> {
    let (config, store) = (invocation.config()?, SecretStore::new(&invocation.home));
    let mut moves: Vec<Move> = Vec::new();
    for (name, server) in client.other_servers(file) {
        match server
            .and_then(|server| plan(&config, &invocation.home, client, &name, server, &moves))
        {
            Ok(planned) => {
                describe(&config, &planned)?;
                moves.push(planned);
            }
            Err(cause) => stays(&name, &cause)?,
        }
    }
    if moves.is_empty() {
        show(&format!("{} has no server to move.", client.name()))?;
    }
    if only_print || moves.is_empty() {
        return Ok(Some(moves.into_iter().map(|it| (it.name_in_client, None)).collect()));
    }
    show(
        "A local server gets an empty home folder, and a new copy of an `npx` or `uvx` package. What it has stored in the old ones stays there. The client's own permissions for these tools will no longer apply.",
    )?;
    if !yes {
        terminal::require_terminal()?;
        if !terminal::confirm("Start these servers, pin their tools and move them?")? {
            return Ok(None);
        }
    }

    let (loader, edits, mut moved) =
        (invocation.loader()?, Edits::load(&invocation.home.data)?, Moved::new());
    for planned in moves {
        let is_adopted =
            !planned.is_there || edits.edits.iter().any(|it| it.has_adopted(&planned.name));
        let added = if planned.is_there {
            Ok(())
        } else {
            add(invocation, &loader, &store, &planned).await
        };
        match added {
            Ok(()) => _ = moved.insert(planned.name_in_client, is_adopted.then_some(planned.name)),
            Err(error) => stays(&planned.name_in_client, &error.to_string())?,
        }
    }
    for backup in path.iter().flat_map(|path| backups_with_secrets(path)) {
        let backup = backup.display();
        show(&format!(
            "The older copy {backup} still holds a secret. Delete it if you do not need it."
        ))?;
    }
    Ok(Some(moved))
}

/// What an earlier `creel connect` has left beside the client's file, with a secret that is now Creel's.
fn backups_with_secrets(file: &Path) -> Vec<PathBuf> {
    let Ok(file) = file.canonicalize() else { return Vec::new() };
    let beside = file.with_file_name("").read_dir().into_iter().flatten().flatten();
    let is_backup = |path: &PathBuf| {
        path.to_string_lossy().starts_with(&*file.to_string_lossy())
            && path.extension().is_some_and(|it| it == "bak")
    };
    let has_secret =
        |path: &PathBuf| std::fs::read(path).is_ok_and(|it| secrets::mask_bytes(&it).is_some());
    beside.map(|entry| entry.path()).filter(is_backup).filter(has_secret).collect()
}

fn stays(name: &str, cause: &str) -> std::io::Result<()> {
    show(&secrets::mask(&format!("`{name}` stays in the client: {}", text::sentence(cause))))
}

/// Finds it a name that is free, or is that of the same server.
fn plan(
    config: &Config,
    home: &Home,
    client: Client,
    name_in_client: &str,
    server: OtherServer,
    earlier: &[Move],
) -> Result<Move, String> {
    if config.text.contains(&format!("mcp__{name_in_client}__")) {
        return Err(
            "creel.toml names its tools as the agent's, and that would no longer bind them".into(),
        );
    }
    let store = SecretStore::new(home);
    let stem = text::to_name(name_in_client, 48);
    let names = [stem.clone(), format!("{stem}-server"), format!("{stem}-{}", client.name())];
    let is_usable =
        |name: &String| !config.is_name_taken(name) && earlier.iter().all(|it| it.name != *name);
    for name in names.into_iter().filter(is_usable) {
        let adoption = Adoption::plan(config, &name, &server).map_err(|error| error.to_string())?;
        let holds_home = |it: &&PathBuf| home.config.starts_with(it) || home.data.starts_with(it);
        if let Some(folder) = adoption.folders.iter().find(holds_home) {
            return Err(format!("it is given {}, which holds Creel's own files", folder.display()));
        }
        let is_there =
            config.servers.get(&name).is_some_and(|it| it.is_enabled() && it.sha256.is_some());
        let fits = |(name, value): (&String, &String)| {
            store.get(name).is_ok_and(|stored| stored.map_or(!is_there, |it| it.expose() == value))
        };
        let is_same = is_there && adoption.edit.is_unchanged().unwrap_or(false);
        if (is_same || !config.servers.contains_key(&name)) && adoption.secrets.iter().all(fits) {
            return Ok(Move { name_in_client: name_in_client.into(), name, server, is_there });
        }
    }
    Err("Creel has other servers of that name".into())
}

fn describe(config: &Config, planned: &Move) -> Result<(), CliError> {
    let Move { name_in_client, name, server, is_there } = planned;
    let Adoption { edit, secrets, folders, goes_online } = Adoption::plan(config, name, server)?;
    let renamed = if name == name_in_client { String::new() } else { format!(", as `{name}`") };
    let there = if *is_there { ", which serves it already" } else { "" };
    show(&format!("`{name_in_client}` moves behind Creel{renamed}{there}:"))?;
    show(&format!("  {}", edit.entry()?.source()))?;
    folders
        .iter()
        .try_for_each(|it| show(&format!("  It may read and change {}.", it.display())))?;
    if server.url.is_none() {
        let unless = if goes_online { "" } else { ", unless its tools say that they need none" };
        show(&format!("  It may reach the network{unless}."))?;
    }
    Ok(secrets.keys().try_for_each(|it| show(&format!("  Creel keeps its secret `{it}`.")))?)
}

/// Leaves nothing behind if the server does not work here.
async fn add(
    invocation: &Invocation,
    loader: &Loader,
    store: &SecretStore,
    planned: &Move,
) -> Result<(), CliError> {
    let (config, stored_before) = (invocation.config()?, store.names()?);
    let Adoption { mut edit, secrets, goes_online, .. } =
        Adoption::plan(&config, &planned.name, &planned.server)?;
    let adding = async {
        secrets.iter().try_for_each(|(name, value)| store.set(name, &value.as_str().into()))?;
        let is_local = planned.server.url.is_none();
        let mut offline = None;
        if is_local && !goes_online {
            let server = edit.server(loader)?;
            let keeps_to_itself = |pins: &_| {
                let tools = Manifest::of_server(&server.settings, pins).tools;
                tools.iter().all(|it| it.pinned.as_ref().is_some_and(|it| !it.is_open_world))
            };
            offline = servers::survey(invocation, &server).await.ok().filter(keeps_to_itself);
        }
        if is_local && offline.is_none() {
            edit.set(&["grant", "network"], true);
        }
        let pins = match offline {
            Some(pins) => pins,
            None => servers::survey(invocation, &edit.server(loader)?).await?,
        };
        let manifest = Manifest::of_server(&edit.server(loader)?.settings, &pins);
        if let Err(PackagingError::ServerClash { .. }) =
            edit.require_no_clash(loader, &manifest).await
        {
            edit.set(&["prefix"], format!("{}_", text::to_name(&planned.name, 31)));
        }
        let settings = edit.server(loader)?.settings;
        let manifest = Manifest::of_server(&settings, &pins);
        edit.require_no_clash(loader, &manifest).await?;
        if let Some(complaint) = manifest.complaints.first() {
            return Err(CliError::Refused(complaint.clone()));
        }
        with_bar("Checking", edit.commit(loader, &invocation.home, &pins)).await?;
        show(&format!("Added `{}`.", planned.name))?;
        servers::show_settings(&settings)?;
        Ok(servers::show_offers(&settings, &manifest, true)?)
    };
    adding.await.inspect_err(|_| {
        secrets.keys().filter(|it| !stored_before.contains(it)).for_each(|it| _ = store.remove(it));
    })
}

/// Takes out of Creel the servers that a client has got back, and no other client has adopted.
pub async fn release(
    invocation: &Invocation,
    client: Client,
    undone: &[Edit],
) -> Result<(), CliError> {
    let remaining = Edits::load(&invocation.home.data)?.edits;
    for edit in undone {
        for (name_in_client, name) in &edit.adopted {
            let file = ClientFile::load(&edit.path).ok();
            if let Some(back) = file.and_then(|it| client.other_server(&it, name_in_client))
                && !remaining.iter().any(|it| it.has_adopted(name))
            {
                match remove(invocation, name, back.ok()).await {
                    Ok(remarks) => {
                        show(&format!("`{name_in_client}` is {}'s own again.", client.name()))?;
                        remarks.iter().try_for_each(|it| show(&format!("  {it}")))?
                    }
                    Err(error) => {
                        show(&format!("`{name}` is back, and also stays in Creel. {error}"))?
                    }
                }
            }
        }
    }
    Ok(())
}

/// Says what stays behind. A secret goes only if the client has got `back` the same one.
async fn remove(
    invocation: &Invocation,
    name: &str,
    back: Option<OtherServer>,
) -> Result<Vec<String>, CliError> {
    let (config, mut remarks) = (invocation.config()?, Vec::new());
    let Some(entry) = config.servers.get(name) else { return Ok(remarks) };
    let again = back.and_then(|server| Adoption::plan(&config, name, &server).ok());
    let in_client = again.map(|it| it.secrets).unwrap_or_default();
    packaging::remove(&invocation.loader()?, &config, &invocation.home, name).await?;
    let (store, left) = (SecretStore::new(&invocation.home), invocation.config()?.text);
    for value in entry
        .command
        .iter()
        .chain(&entry.url)
        .chain(entry.env.values())
        .chain(entry.headers.values())
    {
        if let SecretValue::Stored { secret } = value
            && secret.starts_with(&format!("{name}."))
            && !left.contains(secret)
        {
            match store.get(secret)? {
                Some(now) if in_client.values().all(|it| it != now.expose()) => {
                    remarks.push(format!(
                        "Creel keeps the secret `{secret}`, as the client's may be an older one."
                    ))
                }
                Some(_) => _ = store.remove(secret)?,
                None => {}
            }
        }
    }
    let folder = crate::servers::folder(&invocation.home, name);
    if entry.url.is_none() && folder.exists() {
        remarks.push(format!("What it has stored meanwhile is still in {}.", folder.display()));
    }
    Ok(remarks)
}
