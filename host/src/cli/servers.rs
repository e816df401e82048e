//! `creel add --server` and `creel inspect --server`.

use std::io;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::arguments::{Add, Inspect};
use super::terminal::{self, section, show, with_bar};
use super::{CliError, Invocation, Outcome};
use crate::config::{Config, Labels};
use crate::facts::guess_labels;
use crate::identity::Identity;
use crate::packaging::{Assignment, ServerEdit, as_argument};
use crate::runtime::{Declared, Loader, Manifest};
use crate::servers::{Changes, Difference, Pins, Server, ServerError, Settings};
use crate::{secrets, text};

/// A server that wants further scopes for its lists gets this many logins.
const MAX_LOGINS: usize = 2;

pub async fn add(invocation: &Invocation, name: &str, options: &Add) -> Outcome {
    if options.dev
        || options.name.is_some()
        || options.publisher.is_some()
        || !options.setting.is_empty()
    {
        return Err(CliError::Usage("A server takes only --grant, --config and --yes.".into()));
    }
    let (config, loader) = (invocation.config()?, invocation.loader()?);
    let edit = edit(&config, name, &options.component, &options.grant)?;
    let server = edit.server(&loader)?;
    // A server that no longer starts can still be switched off.
    let pinned = server.settings.pins().ok().flatten();
    if let Some(pins) = pinned.filter(|_| !server.settings.entry.is_enabled()) {
        show_settings(&server.settings)?;
        show(&format!(
            "`{name}` is switched off, and was not started. To serve it, add `--config enabled=true`."
        ))?;
        if edit.is_unchanged()? {
            return Ok(true);
        }
        return save(invocation, &loader, edit, &pins, options.yes).await;
    }
    let (pins, manifest, is_as_pinned) = review(invocation, &server).await?;
    edit.require_no_clash(&loader, &manifest).await?;
    if is_as_pinned && edit.is_unchanged()? {
        server.read_changes();
        server.note_changes(Changes::default());
        show(&format!("`{name}` is as it was pinned."))?;
        return Ok(true);
    }
    save(invocation, &loader, edit, &pins, options.yes).await
}

async fn save(
    invocation: &Invocation,
    loader: &Loader,
    edit: ServerEdit<'_>,
    pins: &Pins,
    yes: bool,
) -> Outcome {
    let (config, name) = (edit.original(), edit.name.clone());
    let is_known = config.servers.contains_key(&name);
    if !yes {
        terminal::require_terminal()?;
        let question =
            if is_known { format!("Update `{name}` as shown?") } else { format!("Add `{name}`?") };
        if !terminal::confirm(&question)? {
            show("Nothing was changed.")?;
            return Ok(false);
        }
    }
    with_bar("Checking", edit.commit(loader, &invocation.home, pins)).await?;
    let verb = if is_known { "Updated" } else { "Added" };
    show(&format!("{verb} `{name}` in {}.", config.path.display()))?;
    Ok(true)
}

/// Fails if a server that is pinned has changed.
pub async fn inspect(invocation: &Invocation, name: &str, options: &Inspect) -> Outcome {
    let config = invocation.config()?;
    let server = edit(&config, name, options, &[])?.server(&invocation.loader()?)?;
    let (_, manifest, is_as_pinned) = review(invocation, &server).await?;
    Ok(manifest.complaints.is_empty() && (is_as_pinned || !config.servers.contains_key(name)))
}

fn edit<'a>(
    config: &'a Config,
    name: &str,
    Inspect { source, command, config: settings, .. }: &Inspect,
    grants: &[Assignment],
) -> Result<ServerEdit<'a>, CliError> {
    let mut edit = ServerEdit::begin(config, name)?;
    match (source.as_str(), command.split_first()) {
        ("", Some((program, arguments))) => edit.set_command(
            program,
            arguments.iter().map(|it| as_argument(it)).collect::<Result<_, _>>()?,
        )?,
        (url, None) if url.contains("://") => edit.set_url(url.into()),
        ("", None) if config.servers.contains_key(name) => {}
        (source, _) => {
            let known: Vec<_> = config.servers.keys().map(|it| format!("`{it}`")).collect();
            let unknown = match source.is_empty() && !known.is_empty() {
                true => format!("There is no server `{name}`, only {}. ", known.join(", ")),
                false => String::new(),
            };
            return Err(CliError::Usage(format!(
                "{unknown}Give the server's URL, or its command after `--`, as in `--server {name} -- npx -y PACKAGE`."
            )));
        }
    }
    grants.iter().try_for_each(|grant| edit.grant(grant))?;
    settings.iter().try_for_each(|setting| edit.configure(setting))?;
    Ok(edit)
}

/// Shows the server and what it offers. Also says whether that is what is pinned.
async fn review(
    invocation: &Invocation,
    server: &Server,
) -> Result<(Pins, Manifest, bool), CliError> {
    show_settings(&server.settings)?;
    let pins = survey(invocation, server).await?;
    let manifest = Manifest::of_server(&server.settings, &pins);
    let old = server.settings.pins().ok().flatten();
    show_offers(&server.settings, &manifest, old.is_none())?;
    let differences = old.as_ref().map(|old| old.differences(&pins));
    if let Some(differences) = &differences {
        section("Changes", differences.iter().flat_map(describe_difference))?;
    }
    let is_as_pinned = differences.is_some_and(|it| it.is_empty());
    Ok((pins, manifest, is_as_pinned))
}

/// What the server offers now, after a login if it wants one.
pub async fn survey(invocation: &Invocation, server: &Server) -> Result<Pins, CliError> {
    let identity = Identity::of_profile(invocation.profile_or_default());
    let surveying = async {
        let mut logins = usize::from(server.log_in(None, &open_page).await?);
        loop {
            match with_bar("Starting", server.survey(&identity)).await {
                Err(error)
                    if logins < MAX_LOGINS && server.log_in(Some(&error), &open_page).await? =>
                {
                    logins += 1
                }
                surveyed => return surveyed,
            }
        }
    };
    surveying.await.map_err(|error: ServerError| {
        let mut message = server.failure(&error, None).message.replace('\n', " | ");
        let again = format!("with `creel add --server {} ", server.settings.name);
        if server.settings.entry.sha256.is_none() {
            message = message.replace(&again, "by adding `");
        }
        CliError::Refused(message)
    })
}

/// `BROWSER` names the program to open it with. Without a terminal, nothing else is tried.
fn open_page(url: &str) {
    let _ = show(&format!("To log in, open {url}"));
    let usual = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "rundll32 url.dll,FileProtocolHandler",
        _ => "xdg-open",
    };
    let browser =
        std::env::var("BROWSER").ok().or_else(|| terminal::is_attended().then(|| usual.into()));
    if let Some((program, arguments)) =
        browser.and_then(|it| shlex::split(&it)).as_deref().and_then(<[_]>::split_first)
    {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .arg(url)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        std::thread::spawn(move || command.status());
    }
}

pub fn show_settings(settings: &Settings) -> io::Result<()> {
    let entry = &settings.entry;
    let label = if entry.url.is_some() { "URL" } else { "Command" };
    section(label, [secrets::mask(&entry.source()).into()])?;
    if entry.url.is_some() {
        return section("Headers", entry.headers.keys().cloned());
    }
    if !entry.is_sandboxed() {
        return section("Warning", ["It has no sandbox, and runs with all of your rights.".into()]);
    }
    let own = settings.program_files().into_iter().map(|it| it.display().to_string());
    section("Reads", ["the system".into()].into_iter().chain(own))?;
    let dirs = settings.grant.directory_rights().map(|(path, writable)| {
        format!("{} {}", if writable { "read and change" } else { "read" }, path.display())
    });
    let variables = entry.grant.env.iter().chain(entry.env.keys());
    let variables = variables.map(|name| format!("read the variable `{name}`"));
    section(
        "Granted",
        dirs.chain(variables).chain(entry.grant.network.then(|| "reach the network".into())),
    )
}

/// A first review shows each description whole, since the model will read all of it.
pub fn show_offers(settings: &Settings, manifest: &Manifest, is_first: bool) -> io::Result<()> {
    section("Version", [text::shorten(manifest.description.version.clone(), 32)])?;
    let width = manifest.tools.iter().map(|tool| tool.served_name.len()).max().unwrap_or(0);
    let tools = manifest.tools.iter().flat_map(|declared| {
        let (name, tool) = (&declared.served_name, &declared.tool);
        let head = format!(
            "{name:width$}  {:11}  {}",
            tool.conduct.effect.name(),
            labels(settings, declared)
        );
        let words: Vec<_> = tool.description.split_whitespace().collect();
        [head].into_iter().chain(is_first.then(|| format!("  {}", words.join(" "))))
    });
    section("Tools", tools)?;
    let offers = manifest
        .offers
        .iter()
        .map(|it| &*it.served_name)
        .filter(|it| !it.starts_with("completion:"));
    section("Offers", [offers.collect::<Vec<_>>().join(", ")])?;
    manifest
        .complaints
        .iter()
        .try_for_each(|text| section("Lint", [text::shorten(text.clone(), 300)]))
}

fn labels(settings: &Settings, declared: &Declared) -> String {
    let schema = declared.tool.input_schema.parse().unwrap_or_default();
    let is_open_world = declared.pinned.as_ref().is_some_and(|it| it.is_open_world);
    let Labels { paths, listings, commands, .. } =
        guess_labels(&declared.served_name, &schema, settings.entry.url.is_none(), is_open_world);
    let lists = [("paths", paths), ("listings", listings), ("commands", commands)];
    let named = lists.into_iter().filter(|it| !it.1.is_empty());
    let named = named.map(|(key, names)| format!("{key}: {}", names.join(", ")));
    is_open_world
        .then(|| "untrusted".into())
        .into_iter()
        .chain(named)
        .collect::<Vec<_>>()
        .join("; ")
}

/// Each field that differs, in full: `-` for what was, and `+` for what is.
fn describe_difference(Difference { kind, name, old, new }: &Difference) -> Vec<String> {
    let state = match (old, new) {
        (None, _) => "new",
        (_, None) => return vec![format!("{kind} `{name}` is gone")],
        _ => "changed",
    };
    let fields = |sign: char, own: Option<&Value>, other: Option<&Value>| -> Vec<String> {
        let all = own.and_then(Value::as_object).into_iter().flatten();
        let differing = all.filter(|(key, value)| {
            *key != "name" && other.and_then(|it| it.get(key)) != Some(value)
        });
        differing.map(|(key, value)| format!("  {sign} {key}: {value}")).collect()
    };
    [vec![format!("{kind} `{name}` is {state}")], fields('-', *old, *new), fields('+', *new, *old)]
        .concat()
}
