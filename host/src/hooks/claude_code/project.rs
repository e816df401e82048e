//! Which project a session works in.

use std::path::Path;

use crate::config::directory_from;

/// The repository around the folder that Claude Code was started in, or else that folder.
/// `directory` follows the session's `cd`, so it only stands in for the variable.
pub fn folder(directory: Option<&Path>) -> Option<String> {
    let started = directory_from("CLAUDE_PROJECT_DIR").or(directory.map(Path::to_owned))?;
    let started = started.canonicalize().unwrap_or(started);
    // A home that is kept in Git does not make one project of all that it holds.
    let home = std::env::home_dir().and_then(|it| it.canonicalize().ok());
    let mut above = started.ancestors().take_while(|it| Some(*it) != home.as_deref());
    let root = above.find(|it| it.join(".git").exists()).unwrap_or(&started);
    Some(root.to_string_lossy().into())
}
