//! Tells from a server's complaint which grant it lacks. The kernel does not say what it refused.

use std::path::{Path, PathBuf};

use super::local::{Confinement, Local};
use crate::{config, text};

const REFUSALS: [&str; 4] = ["eacces", "eperm", "permission denied", "operation not permitted"];

const NETWORK_FAILURES: [&str; 10] = [
    "enetunreach",
    "network is unreachable",
    "eai_again",
    "enotfound",
    "getaddrinfo",
    "name resolution",
    "fetch failed",
    "connection attempts failed",
    "connection issue",
    "connecterror",
];

/// Each costs a few calls of the system.
const MAX_PATHS: usize = 64;

/// A sentence with the flag to add. A server that fails to start may be stuck on an argument.
pub fn lacking_grant(name: &str, local: &Local, complaint: &str, at_start: bool) -> Option<String> {
    let granted = local.granted.as_ref()?;
    let has_any = |text: &str, words: &[&str]| {
        let text = text.to_lowercase();
        words.iter().any(|word| text.contains(word))
    };
    let offer = |lack: String, flag: String| {
        let flag = shlex::try_quote(&flag)
            .ok()
            .filter(|_| flag.contains([' ', '\'', '$', ';', '`', '&', '|', '(']))
            .map_or(flag.clone(), String::from);
        format!(
            "{lack} The operator can allow that with `creel add --server {name} --grant {flag}`."
        )
    };
    if has_any(complaint, &NETWORK_FAILURES) {
        if !granted.network {
            return Some(offer("It is not granted the network.".into(), "network=true".into()));
        }
        if has_any(complaint, &NETWORK_FAILURES[..2]) && complaint.contains(".sock") {
            return Some(
                "No Unix socket can be reached from the sandbox. That needs `sandbox = false`."
                    .into(),
            );
        }
    }
    let named =
        complaint.lines().flat_map(|line| paths_in(line).map(|it| (it, has_any(line, &REFUSALS))));
    let arguments = local.arguments.iter().map(|it| PathBuf::from(it.expose()));
    let arguments = arguments.filter(|it| at_start && it.is_absolute()).map(|it| (it, false));
    let ordinary = local.ordinary_files();
    let lack = |(path, was_refused)| lacking_dir(granted, &ordinary, local, path, was_refused);
    if let Some((dir, for_writing)) = named.take(MAX_PATHS).chain(arguments).find_map(lack) {
        let (shown, verb) = (dir.display(), if for_writing { "change" } else { "read" });
        if granted.hidden.iter().any(|own| own.starts_with(&dir) || dir.starts_with(own)) {
            return Some(format!("It may not {verb} {shown}, where Creel's own files are."));
        }
        let last = dir.file_name().unwrap_or_default().to_string_lossy();
        let label = text::to_name(last.trim_start_matches('.'), 64);
        let rights = if for_writing { ":rw" } else { "" };
        let lack = format!("It is not granted to {verb} {shown}.");
        return Some(offer(lack, format!("dirs.{label}={shown}{rights}")));
    }
    let variable = lacking_variable(local, complaint)?;
    Some(offer(format!("It is not granted the variable {variable}."), format!("env={variable}")))
}

/// The folder to grant for a path, and whether it is for writing.
fn lacking_dir(
    granted: &Confinement,
    ordinary: &[PathBuf],
    local: &Local,
    path: PathBuf,
    was_refused: bool,
) -> Option<(PathBuf, bool)> {
    let existing = path.ancestors().find(|it| it.exists())?;
    let (is_new, real) = (existing != path, existing.canonicalize().ok()?);
    let is_in = |folders: &[PathBuf]| folders.iter().any(|folder| real.starts_with(folder));
    let is_readable = is_in(&granted.readable) || is_in(ordinary);
    let is_its_own = local.folder.canonicalize().is_ok_and(|it| real.starts_with(it));
    // A path that is merely mentioned counts only if it is there, and out of reach.
    if is_its_own || is_in(&granted.writable) || !was_refused && (is_new || is_readable) {
        return None;
    }
    let whole = granted.readable.iter().find(|folder| real.starts_with(folder)).cloned();
    let dir = whole.or_else(|| real.ancestors().find(|it| it.is_dir()).map(PathBuf::from))?;
    let is_system = ["/dev", "/proc", "/sys"].iter().any(|it| dir.starts_with(it));
    (dir.parent().is_some() && !is_system).then_some((dir, is_new || is_readable))
}

/// The absolute paths in a line. One in quotes may hold spaces.
fn paths_in(line: &str) -> impl Iterator<Item = PathBuf> {
    line.match_indices('/').filter_map(|(at, _)| {
        let (before, rest) =
            (line[..at].trim_end_matches("file://").chars().next_back(), &line[at..]);
        let path = match before {
            Some(quote @ ('\'' | '"' | '`')) => rest.split(quote).next()?,
            None | Some(' ' | '(' | '=') => rest.split([' ', ':', ',', ')']).next()?,
            Some(_) => return None,
        };
        Some(Path::new(path.trim_end_matches('.')).into())
    })
}

/// A name in capitals that the server does not get, and Creel has or the text calls a variable.
fn lacking_variable<'a>(local: &Local, complaint: &'a str) -> Option<&'a str> {
    complaint.lines().find_map(|line| {
        let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.find(|word| {
            word.contains('_')
                && word.starts_with(|c: char| c.is_ascii_uppercase())
                && *word == word.to_ascii_uppercase()
                && !local.variables.contains_key(*word)
                && config::refuse_own_variable(word).is_ok()
                && (std::env::var_os(word).is_some() || line.contains("environment variable"))
        })
    })
}
