//! `creel connect` for a client that starts Creel itself.

use std::path::PathBuf;

use super::Options;
use super::adopt::Moved;
use crate::cli::{CliError, Invocation, Outcome, terminal};
use crate::clients::{self, Client, ClientFile, Launch};

/// The client's file with Creel's entry in it, and how that starts Creel.
fn connected(
    invocation: &Invocation,
    client: Client,
    options: &Options,
) -> Result<(ClientFile, Launch), CliError> {
    let config = invocation.config()?;
    invocation
        .profile
        .as_ref()
        .map(|name| config.profile(name))
        .transpose()
        .map_err(CliError::Usage)?;
    let mut launch = invocation.launch()?;
    let mut servers = load(options.config.clone().or_else(|| client.usual_path()))?;
    launch.profile = client.connect(&mut servers, &launch)?;
    Ok((servers, launch))
}

pub async fn adopt(
    invocation: &Invocation,
    client: Client,
    options: &Options,
) -> Result<Option<Moved>, CliError> {
    let (servers, _) = connected(invocation, client, options)?;
    let path = options.config.clone().or_else(|| client.usual_path());
    super::adopt::run(invocation, client, (&servers, path), (options.print, options.yes)).await
}

pub fn run(invocation: &Invocation, client: Client, options: &Options, moved: &Moved) -> Outcome {
    let (mut servers, launch) = connected(invocation, client, options)?;
    moved.keys().for_each(|name| client.remove_server(&mut servers, name));
    let mut edited = vec![servers];
    if options.hooks {
        let mut settings = load(crate::config::claude_settings_path())?;
        clients::add_claude_hooks(&mut settings, &launch)?;
        edited.push(settings);
    }

    let (name, mut lines, mut replacements) = (client.name(), Vec::new(), Vec::new());
    let verb = if options.print { "Without --print, this would write" } else { "Wrote" };
    for file in &edited {
        let Some(replacement) = file.replacement() else { continue };
        lines.push(format!("{verb} {}:", replacement.path.display()));
        lines.extend(file.changes.iter().map(|change| format!("  {change}")));
        replacements.push(replacement);
    }
    if replacements.is_empty() {
        lines.push(format!("{name} is connected already. Nothing was changed."));
    } else if !options.print {
        let mut backups = super::apply(invocation, options.program, &replacements, moved)?;
        // The copy would keep the moved secrets beside the client's file. Creel's own record has them.
        if !moved.is_empty() && !backups.is_empty() {
            std::fs::remove_file(backups.remove(0))?;
        }
        lines.extend(backups.iter().map(|backup| format!("The old file is {}", backup.display())));
        if !launch.mock && !invocation.has_stored_gateway() {
            lines.push(format!("If you have an OpenClaw gateway, `creel login` saves its token, which {name} never sees."));
        }
        let mock = if launch.mock { " --mock" } else { "" };
        lines.push(format!("Next: run `creel doctor{mock}`, and restart {name}."));
    }
    lines.iter().try_for_each(|line| terminal::show(line))?;
    Ok(true)
}

fn load(path: Option<PathBuf>) -> Result<ClientFile, CliError> {
    let path = path.ok_or_else(|| CliError::Usage("Name the file with --config.".into()))?;
    Ok(ClientFile::load(&path)?)
}
