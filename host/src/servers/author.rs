//! Tells a confined server's git who the user is. Its home is empty, so its commits would otherwise
//! go under a made-up name.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::files::PrivateDir;

const GIT_TIMEOUT: Duration = Duration::from_secs(5);

/// How many entries of a granted folder are looked at for a repository.
const MAX_ENTRIES: usize = 256;

/// Only a server that may change a repository learns the name and the address, and nothing else of
/// the user's settings.
pub async fn introduce(scratch: &Path, writable: &[PathBuf]) -> Option<()> {
    let holds_repository = |folder: &&PathBuf| {
        let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
        folder.join(".git").exists()
            || entries.map(|it| it.path()).any(|it| it.join(".git").exists())
    };
    let mut git = Command::new("git");
    // The settings may name another author for that folder.
    git.arg("-C").arg(writable.iter().find(holds_repository)?);
    git.args([
        "config",
        "--global",
        "--includes",
        "--null",
        "--get-regexp",
        r"^user\.(name|email)$",
    ]);
    let asking = git.stdin(Stdio::null()).kill_on_drop(true).output();
    let listed = tokio::time::timeout(GIT_TIMEOUT, asking).await.ok()?.ok()?.stdout;
    let mut settings = String::from("[user]\n");
    for entry in String::from_utf8_lossy(&listed).split_terminator('\0') {
        let (key, value) = entry.strip_prefix("user.")?.split_once('\n')?;
        let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', " ");
        settings += &format!("\t{key} = \"{value}\"\n");
    }
    PrivateDir::create(scratch).ok()?.write(".gitconfig", settings.as_bytes()).ok()
}
