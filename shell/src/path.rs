//! Resolves a path as the kernel would, also where it does not exist yet.

use std::path::{Component, Path, PathBuf};

use crate::{Access, Place, Touch};

/// Linux gives up after as many.
const MAX_LINKS: usize = 40;
/// The kernel opens no longer path, so the file system is not asked about one.
const MAX_PATH_BYTES: usize = 4096;

/// Resolves `path` against the directory, `~`, `..` and links. The file need not exist.
pub fn touch(path: &str, access: Access, place: &Place) -> Touch {
    let absolute = match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            place.home.join(rest.trim_start_matches('/'))
        }
        _ => place.directory.join(path),
    };
    let follows_last = access != Access::Delete || path.ends_with('/') || path.ends_with("/.");
    let resolved = match (absolute.parent(), absolute.file_name()) {
        (Some(parent), Some(name)) if !follows_last => resolve(parent).join(name),
        _ => resolve(&absolute),
    };
    Touch { path: text(&resolved), written: text(&tidy(&absolute)), access, ..Touch::default() }
}

pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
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
