//! Files that a prompt names with `@`. Claude Code attaches them as they are, so the only way to
//! keep a secret in one from the model is to turn the prompt back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, json};

use crate::capabilities::Charging;
use crate::contract::Failure;
use crate::identity::Identity;
use crate::pipeline::agent_files::{read_text, resolve};
use crate::pipeline::{AgentCall, Chain, Host};

const MAX_PATH_LEN: usize = 4096;

/// Each `@path`, `@"a path"` or `@path#L1-5` that is a file.
pub fn files(prompt: &str, directory: &Path) -> Vec<PathBuf> {
    let starts = prompt.match_indices('@').map(|(at, _)| at);
    let mentions =
        starts.filter(|at| !prompt[..*at].ends_with(|c: char| c.is_ascii_alphanumeric()));
    let mut files = Vec::new();
    for rest in mentions.map(|at| &prompt[at + 1..]) {
        let rest = &rest[..rest.floor_char_boundary(MAX_PATH_LEN)];
        let written = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => rest.split(char::is_whitespace).next(),
        };
        let path = written.and_then(|it| it.split("#L").next()).unwrap_or_default();
        let bare = path.trim_end_matches(|c: char| !c.is_alphanumeric());
        files.extend(
            [path, bare].map(|it| resolve(directory, it)).into_iter().find(|it| it.is_file()),
        );
    }
    files.sort();
    files.dedup();
    files
}

/// Why the prompt must not be sent, if one of these files would be masked when it is read.
pub async fn objection(
    host: &Arc<Host>,
    caller: &Arc<Identity>,
    files: &[PathBuf],
) -> Result<Option<String>, Failure> {
    let snapshot = host.snapshot();
    for file in files {
        let Some(text) = read_text(file) else { continue };
        let shown =
            Chain::new(&snapshot, caller, Charging::Waive).redact_file(Some(file), &text).await?;
        let Some(line) = text.lines().zip(shown.lines()).position(|(a, b)| a != b) else {
            continue;
        };
        // The profile may exempt what is read.
        let read = json!({ "filePath": file.to_string_lossy(), "content": text }).to_string();
        let call = AgentCall { tool: "Read", arguments: Map::new(), directory: None };
        if host.review_agent_tool(caller, call, vec![read], false).await?.is_some() {
            return Ok(Some(format!(
                "{} holds a secret on line {}, and `@` would send it to the model unmasked. Name the file without `@`: Claude then reads it with the secret masked.",
                file.display(),
                line + 1
            )));
        }
    }
    Ok(None)
}
