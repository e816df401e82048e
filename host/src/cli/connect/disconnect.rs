//! `creel disconnect`. It needs no creel.toml, so that a broken one keeps nobody from leaving.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;

use super::{Program, program, replace, until_undisturbed};
use crate::cli::{CliError, Invocation, Outcome, log, terminal};
use crate::clients::{self, Client, ClientFile, Edit, Edits};
use crate::config::{self, Home};
use crate::files::{FileError, Replacement};

#[derive(Args)]
pub struct Options {
    /// The program to disconnect
    #[arg(value_parser = program(), value_name = "CLIENT")]
    program: Program,
    /// Only this file [default: the usual ones, and each that `creel connect` changed]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn run(invocation: &Invocation, options: &Options) -> Outcome {
    until_undisturbed(async || disconnect(invocation, options).await).await
}

async fn disconnect(
    invocation: &Invocation,
    Options { program, config: only }: &Options,
) -> Outcome {
    let (home, name) = (&invocation.home, program.name());
    let only = only.as_deref().map(std::path::absolute).transpose()?;
    let is_meant =
        |edit: &Edit| edit.program == name && only.as_ref().is_none_or(|it| *it == edit.path);
    let (edits, others): (Vec<_>, Vec<_>) =
        Edits::load(&home.data)?.edits.into_iter().partition(is_meant);
    let named = only.clone().map_or_else(|| usual_paths(*program), |it| vec![it]);
    let paths = BTreeSet::from_iter(named.iter().chain(edits.iter().map(|it| &it.path)));

    let mut replacements = Vec::new();
    for path in paths {
        let Some(now) = config::read_text(path)? else { continue };
        let mut own = edits.iter().filter(|edit| edit.path == *path);
        let undone = own.try_rfold(now.clone(), |text, edit| edit.undo(text))?;
        let was_undone = undone != now;
        let text = without_creel(invocation, *program, ClientFile::of(path, undone)?, was_undone)?;
        if text != now {
            replacements.push(Replacement { path: path.clone(), text, based_on: Some(now) });
        }
    }
    let backups = replace(&replacements)?;
    for Replacement { path, text, .. } in &replacements {
        let first = edits.iter().find(|edit| edit.path == *path);
        let verb = finish(path, text, first).map_err(FileError::at(path))?;
        terminal::show(&format!("{verb} {}", path.display()))?;
    }
    if !edits.is_empty() {
        Edits::update(&home.data, |all| all.retain(|edit| !is_meant(edit)))?;
    }
    if let Program::Client(client) = program {
        super::adopt::release(invocation, *client, &edits).await?;
    }
    if replacements.is_empty() {
        terminal::show(&format!("{name} is not connected. Nothing was changed."))?;
        return Ok(true);
    }
    if *program == Program::OpenClaw && others.iter().all(|edit| edit.program != name) {
        let _ = fs::remove_file(home.openclaw_credential());
    }
    for backup in backups {
        terminal::show(&format!("The old file is {}", backup.display()))?;
    }
    terminal::show(&format!("Next: restart {name}. Creel's policy no longer binds it."))?;
    Ok(true)
}

fn usual_paths(program: Program) -> Vec<PathBuf> {
    let paths = match program {
        Program::OpenClaw => [config::openclaw_config_path(), None],
        Program::Client(client @ Client::ClaudeCode) => {
            [client.usual_path(), config::claude_settings_path()]
        }
        Program::Client(client) => [client.usual_path(), None],
    };
    paths.into_iter().flatten().collect()
}

/// Takes out the entries that are left: those that no edit is on record for, or that have changed.
fn without_creel(
    invocation: &Invocation,
    program: Program,
    mut file: ClientFile,
    was_undone: bool,
) -> Result<String, CliError> {
    match program {
        Program::OpenClaw => remove_plugin(&mut file, &invocation.home)?,
        Program::Client(client) => match client.entry(&file)["command"].as_str() {
            Some(command) if was_undone && command != invocation.launch()?.program => {
                log::say(
                    "Your own earlier entry for Creel is put back. To remove it, run this again.",
                );
            }
            _ => client.disconnect(&mut file),
        },
    }
    if program == Program::Client(Client::ClaudeCode) {
        clients::remove_claude_hooks(&mut file, &invocation.launch()?)?;
    }
    Ok(file.text())
}

fn remove_plugin(file: &mut ClientFile, home: &Home) -> Result<(), CliError> {
    const SERVER: [&str; 3] = ["mcp", "servers", "creel"];
    // `connect` never writes an entry that starts a command.
    if file.get(&SERVER).get("command").is_none() {
        file.remove(&SERVER);
    }
    file.remove(&["plugins", "entries", "creel"]);
    if file.changes.is_empty() {
        return Ok(());
    }
    let plugin = home.openclaw_plugin();
    file.retain(&["plugins", "load", "paths"], |it| it.as_str().map(Path::new) != Some(&plugin))?;
    for path in [["plugins", "allow"], ["tools", "allow"], ["tools", "alsoAllow"]] {
        // An empty list would allow everything.
        if file.get(&path).as_array().is_some_and(|list| list.len() > 1) {
            file.retain(&path, |it| it != "creel" && it != "creel__*")?;
        }
    }
    Ok(())
}

/// Gives a file back its permissions, or deletes it if `connect` made it and nothing else is in it.
fn finish(path: &Path, text: &str, first: Option<&Edit>) -> std::io::Result<&'static str> {
    // A file that has changed since may hold a secret by now, and stays private.
    match first.filter(|edit| edit.before == text).map(|edit| edit.mode) {
        Some(None) => return fs::remove_file(path).map(|()| "Deleted"),
        #[cfg(unix)]
        Some(Some(mode)) => {
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))?;
        }
        _ => {}
    }
    Ok("Took Creel out of")
}
