//! Whether other users of this machine can read Creel's secrets, or change what it runs.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::{Findings, Mark};
use crate::config::{self, Home, PRIVATE_DATA};
use crate::{secrets, text};

const PART: &str = "files";

/// What else may hold credentials or users' words.
const ALSO_PRIVATE: [&str; 4] = [".env", "credentials*.json", "*.db", "*.db-wal"];

const OTHERS_ENTER: u32 = 0o011;
const OTHERS_READ: u32 = 0o044;
/// Not the group: many systems give each user a group of their own, and let it write.
const ANYONE_WRITES: u32 = 0o002;

pub fn check(home: &Home, findings: &mut Findings) {
    let before = findings.0.len();
    let mut report = |path: &Path, harm: &str, mode: &str| {
        let path = path.to_string_lossy();
        let word = shlex::try_quote(&path).unwrap_or_default();
        findings.add(
            Mark::Fault,
            PART,
            format!("Other users can {harm} {path}. Run `chmod {mode} {word}`."),
        );
    };
    let settings = config::read_text(&home.config_file()).ok().flatten().unwrap_or_default();
    let with_a_credential = (secrets::mask(&settings) != settings).then_some("creel.toml");
    let private = PRIVATE_DATA.into_iter().chain(ALSO_PRIVATE).chain(with_a_credential);
    let private: Vec<_> = private.map(WildMatch::new).collect();
    let mut directories = vec![&home.config, &home.data];
    directories.dedup();
    for directory in directories.into_iter().filter(|it| allows(it, OTHERS_ENTER)) {
        for path in [directory.clone()].into_iter().chain(entries(directory)) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if path != *directory
                && text::matches_any(&private, &name)
                && allows(&path, OTHERS_READ)
            {
                report(&path, "read", "go-rwx");
            } else if allows(&path, ANYONE_WRITES) {
                report(&path, "change", "go-w");
            }
        }
    }
    if findings.0.len() == before {
        findings.add(
            Mark::Fine,
            PART,
            "No other user can read Creel's secrets or change its files.",
        );
    }
}

fn allows(path: &Path, bits: u32) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & bits != 0)
}

fn entries(directory: &Path) -> Vec<PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
