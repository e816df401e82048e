//! Resolves a path as the kernel would, also where it does not exist yet.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf, is_separator};

use crate::{Access, Place, Touch};

/// Linux gives up after as many.
const MAX_LINKS: usize = 40;
/// The kernel opens no longer path, so the file system is not asked about one.
const MAX_PATH_BYTES: usize = 4096;
/// Where `.SSH` opens `.ssh`, a name is given as the file system has it.
const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// Resolves `path` against the directory, `~`, `..` and links. The file need not exist.
pub fn touch(path: &str, access: Access, place: &Place) -> Touch {
    let absolute = absolute(path, &place.directory, &place.home);
    let follows_last = access != Access::Delete || path.ends_with('/') || path.ends_with("/.");
    let resolved = match (absolute.parent(), absolute.file_name()) {
        (Some(parent), Some(name)) if !follows_last => resolve(parent).join(name),
        _ => resolve(&absolute),
    };
    Touch { path: text(&resolved), written: text(&tidy(&absolute)), access, ..Touch::default() }
}

pub(crate) fn absolute(path: &str, directory: &Path, home: &Path) -> PathBuf {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with(is_separator) => {
            home.join(rest.trim_start_matches(is_separator))
        }
        _ => native(directory).join(native(path)),
    }
}

/// Rules and commands have one spelling of paths, so on Windows it is Git Bash's: `/c/Users`.
pub fn text(path: &Path) -> String {
    let text = path.to_string_lossy();
    if !cfg!(windows) {
        return text.into_owned();
    }
    let text = text.trim_start_matches(r"\\?\").replace('\\', "/");
    match text.split_once(':') {
        Some((drive, rest)) if drive.len() == 1 => {
            format!("/{}{}", drive.to_lowercase(), rest.trim_end_matches('/'))
        }
        _ => text,
    }
}

/// The system's own spelling of what [`text`] gives.
pub fn native(path: &(impl AsRef<Path> + ?Sized)) -> Cow<'_, Path> {
    let path = path.as_ref();
    match path.as_os_str().as_encoded_bytes() {
        [b'/', drive, rest @ ..]
            if cfg!(windows) && drive.is_ascii_alphabetic() && matches!(rest, [] | [b'/', ..]) =>
        {
            let rest = String::from_utf8_lossy(rest.get(1..).unwrap_or_default());
            PathBuf::from(format!("{}:/{rest}", char::from(*drive))).into()
        }
        _ => path.into(),
    }
}

/// Removes `.` and `..` without asking the file system.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    walk(PathBuf::from("/"), path, &mut 0)
}

fn resolve(path: &Path) -> PathBuf {
    let mut links_left = MAX_LINKS;
    if path.as_os_str().len() > MAX_PATH_BYTES {
        // A tool may tidy the path before it opens it.
        return walk(PathBuf::from("/"), &tidy(path), &mut links_left);
    }
    walk(PathBuf::from("/"), path, &mut links_left)
}

fn walk(mut reached: PathBuf, rest: &Path, links_left: &mut usize) -> PathBuf {
    for component in rest.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(reached.pop()),
            Component::RootDir | Component::Prefix(_) => reached.push(component),
            Component::Normal(name) => {
                reached.push(name);
                if *links_left > 0
                    && reached.as_os_str().len() <= MAX_PATH_BYTES
                    && !is_per_process(&reached)
                    && let Ok(target) = reached.read_link()
                {
                    *links_left -= 1;
                    reached.pop();
                    reached = walk(reached, &target, links_left);
                } else if *links_left > 0
                    && IGNORES_CASE
                    && let Ok(stored) = reached.canonicalize()
                {
                    reached.set_file_name(stored.file_name().unwrap_or(name));
                }
            }
        }
    }
    reached
}

/// These links would lead to Creel's own files, not to those of the command.
fn is_per_process(path: &Path) -> bool {
    ["/proc/self", "/proc/thread-self", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr"]
        .iter()
        .any(|prefix| path.starts_with(prefix))
}
