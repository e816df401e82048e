//! Tells from a server's complaint which grant it lacks. The kernel does not say what it refused.

use std::path::{Path, PathBuf};

use super::launch::Confinement;
use super::local::Local;
use crate::capabilities::Grant;
use crate::contract::Effect;
use crate::{config, text};

const REFUSALS: [&str; 4] = ["eacces", "eperm", "permission denied", "operation not permitted"];

/// How the sandbox refuses a socket.
const NO_SOCKET: [&str; 2] = ["enetunreach", "network is unreachable"];

/// What libraries make of that.
const NETWORK_FAILURES: [&str; 8] = [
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

pub struct Complaint<'a> {
    pub server: &'a str,
    pub local: &'a Local,
    pub grant: &'a Grant,
    pub text: &'a str,
    /// The effect of the call, or `None` if the server failed to start.
    pub effect: Option<Effect>,
}

fn has_any(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}

impl Complaint<'_> {
    /// What is lacking, and the flag that grants it.
    pub fn lacking_grant(&self) -> Option<String> {
        let granted = self.local.granted.as_ref()?;
        self.lacking_socket(granted)
            .or_else(|| self.lacking_dir(granted))
            .or_else(|| self.lacking_variable())
    }

    /// The server may have chosen the path, and the operator will paste the command into a shell.
    fn offer(&self, lack: &str, key: &str, value: &str) -> Option<String> {
        let (server, value) = (self.server, shlex::try_quote(value).ok()?);
        Some(format!(
            "It is not granted {lack}. The operator can allow that with `creel add --server {server} --grant {key}={value}`."
        ))
    }

    fn lacking_socket(&self, granted: &Confinement) -> Option<String> {
        let was_refused = has_any(self.text, &NO_SOCKET);
        let is_socket =
            |path: PathBuf| path.extension().is_some_and(|it| it == "sock" || it == "pipe");
        if was_refused && self.text.lines().flat_map(paths_in).any(is_socket) {
            return Some("A Unix socket can be reached only with `sandbox = false`.".into());
        }
        let is_lacking = !granted.network && (was_refused || has_any(self.text, &NETWORK_FAILURES));
        is_lacking.then(|| self.offer("the network", "network", "true"))?
    }

    fn lacking_dir(&self, granted: &Confinement) -> Option<String> {
        let lines = self.text.lines();
        let named = lines.flat_map(|line| paths_in(line).map(|it| (it, has_any(line, &REFUSALS))));
        // A server that fails to start may be stuck on an argument.
        let arguments = self.local.arguments.iter().map(|it| (PathBuf::from(it.expose()), false));
        let arguments = arguments.filter(|(path, _)| self.effect.is_none() && path.is_absolute());
        let ordinary = self.local.ordinary_files();
        let mut candidates = named.take(MAX_PATHS).chain(arguments);
        let (dir, for_writing) = candidates
            .find_map(|(path, was_refused)| self.dir_for(granted, &ordinary, &path, was_refused))?;

        let (shown, verb) = (dir.display(), if for_writing { "change" } else { "read" });
        if granted.hidden.iter().any(|own| own.starts_with(&dir) || dir.starts_with(own)) {
            return Some(format!("It may not {verb} {shown}, where Creel's own files are."));
        }
        let last = dir.file_name().unwrap_or_default().to_string_lossy();
        let mut name = text::to_name(last.trim_start_matches('.'), 60);
        match self.grant.directories().find(|(_, path)| *path == dir) {
            Some((own, _)) => name = own.into(),
            None if self.grant.directories().any(|(taken, _)| taken == name) => name += "-2",
            None => {}
        }
        let rights = if for_writing { ":rw" } else { "" };
        self.offer(
            &format!("to {verb} {shown}"),
            &format!("dirs.{name}"),
            &format!("{shown}{rights}"),
        )
    }

    /// The folder to grant for a path, and whether it is for writing.
    fn dir_for(
        &self,
        granted: &Confinement,
        ordinary: &[PathBuf],
        path: &Path,
        was_refused: bool,
    ) -> Option<(PathBuf, bool)> {
        let existing = path.ancestors().find(|it| it.exists())?;
        let (is_new, real) = (existing != path, existing.canonicalize().ok()?);
        let is_in = |folders: &[PathBuf]| folders.iter().any(|folder| real.starts_with(folder));
        let is_readable = is_in(&granted.readable) || is_in(ordinary);
        let is_its_own = self.local.folder.canonicalize().is_ok_and(|it| real.starts_with(it));
        // A path that is merely mentioned counts only if it is there, and out of reach.
        if is_its_own || is_in(&granted.writable) || !was_refused && (is_new || is_readable) {
            return None;
        }
        let whole = granted.readable.iter().find(|folder| real.starts_with(folder)).cloned();
        let dir = whole.or_else(|| real.ancestors().find(|it| it.is_dir()).map(PathBuf::from))?;
        let is_system = ["/dev", "/etc", "/proc", "/sys"].iter().any(|it| dir.starts_with(it));
        let writes = is_new || is_readable || self.effect.is_some_and(|it| it != Effect::Read);
        (dir.parent().is_some() && !is_system).then_some((dir, writes))
    }

    /// A name in capitals that the server does not get, and Creel has or the text calls a variable.
    fn lacking_variable(&self) -> Option<String> {
        let name = self.text.lines().find_map(|line| {
            let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            words.find(|word| {
                word.contains('_')
                    && word.starts_with(|c: char| c.is_ascii_uppercase())
                    && *word == word.to_ascii_uppercase()
                    && !self.local.variables.contains_key(*word)
                    && config::refuse_own_variable(word).is_ok()
                    && (std::env::var_os(word).is_some() || line.contains("environment variable"))
            })
        })?;
        self.offer(&format!("the variable {name}"), "env", name)
    }
}

/// The absolute paths in a line. One in quotes may hold spaces.
fn paths_in(line: &str) -> impl Iterator<Item = PathBuf> {
    line.match_indices('/').filter_map(|(at, _)| {
        let (before, rest) = (line[..at].chars().next_back(), &line[at..]);
        let path = match before {
            Some(quote @ ('\'' | '"' | '`')) => rest.split(quote).next()?,
            None | Some(' ' | '(' | '=' | ':') if !rest.starts_with("//") => {
                rest.split([' ', ':', ',', ')']).next()?
            }
            _ => return None,
        };
        Some(Path::new(path.trim_end_matches('.')).into())
    })
}
