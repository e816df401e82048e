//! `creel inspect`, and what `creel add` shows before it asks.

use std::io;
use std::path::Path;

use super::arguments::Inspect;
use super::terminal::{section, with_bar};
use super::{Invocation, Outcome, servers};
use crate::packaging::{self, Artifact, Assignment, Request};
use crate::runtime::Manifest;
use crate::text::shorten;

/// Text from a component is cut to this, so that it cannot push the requests off the screen.
const MAX_TEXT_LEN: usize = 100;

pub async fn inspect(invocation: &Invocation, options: Inspect) -> Outcome {
    let is_server = |name: &&String| {
        !Path::new(name).is_file()
            && invocation.config().is_ok_and(|it| it.servers.contains_key(*name))
    };
    if let Some(name) = Some(&options.source).filter(is_server).cloned() {
        return servers::inspect(invocation, &name, &Inspect { source: String::new(), ..options })
            .await;
    }
    if let Some(name) = &options.server {
        return servers::inspect(invocation, name, &options).await;
    }
    let origin = options.origin()?;
    let artifact = with_bar("Fetching", origin.fetch(&invocation.environment)).await?;
    show_file(&artifact)?;
    let (loader, config) = (invocation.loader()?, Assignment::table(&options.config));
    announce_wait(&artifact);
    let component = with_bar("Compiling", artifact.describe(&loader, config)).await?;
    show_manifest(&component.manifest, &artifact.roles, &[])?;
    if let Some(mistake) = &component.manifest.mistake {
        let needs = packaging::PackagingError::needs(mistake);
        if !options.config.is_empty() {
            return Err(needs.into());
        }
        section("Config", [needs.to_string()])?;
    }
    Ok(!component.manifest.complaints.iter().any(|complaint| complaint.contains("is not served")))
}

/// Whether compiling it takes seconds, as it does for an interpreter.
pub fn is_slow(artifact: &Artifact) -> bool {
    artifact.bytes.len() > 1 << 20
}

/// A terminal has a moving bar for this.
pub fn announce_wait(artifact: &Artifact) {
    if is_slow(artifact) && !io::IsTerminal::is_terminal(&io::stderr()) {
        super::log::say("Compiling. The first time, this takes some seconds.");
    }
}

/// What can be told without running anything.
pub fn show_file(artifact: &Artifact) -> io::Result<()> {
    section("SHA-256", [artifact.digest.clone()])?;
    section("Signer", artifact.signer.map(|signer| signer.to_string()))?;
    section("Roles", [artifact.roles.join(", ")])
}

/// `fresh` are the requests to mark as new in an upgrade.
pub fn show_manifest(manifest: &Manifest, roles: &[&str], fresh: &[Request]) -> io::Result<()> {
    let brief = |text: &str| shorten(text.into(), MAX_TEXT_LEN);
    section("Name", [brief(&manifest.description.name)])?;
    section("Version", [brief(&manifest.description.version)])?;

    let width = manifest.tools.iter().map(|tool| tool.served_name.len()).max().unwrap_or(0);
    let tools = manifest.tools.iter().map(|declared| {
        let (name, tool) = (&declared.served_name, &declared.tool);
        format!("{name:width$}  {:11}  {}", tool.conduct.effect.name(), brief(&tool.description))
    });
    let unknown = manifest.mistake.as_ref().map(|_| "known once it has its `config`".into());
    section("Tools", tools.chain(unknown))?;
    if !manifest.offers.is_empty() {
        section("Offers", manifest.offers.iter().map(|declared| declared.served_name.clone()))?;
    }
    section("Lint", manifest.complaints.iter().map(|text| shorten(text.clone(), 300)))?;

    let requests = Request::all(manifest);
    let mark = |request| if fresh.contains(request) { "(new) " } else { "" };
    section("Asks for", requests.iter().map(|request| format!("{}{request}", mark(request))))?;
    for credential in &manifest.credentials {
        section("Needs key", [packaging::credentials::describe(credential)])?;
    }
    let warnings = packaging::warnings(&requests, roles);
    warnings.iter().try_for_each(|warning| section("Warning", [warning.clone()]))
}
