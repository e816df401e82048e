//! Matches globs against the file system.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

/// More matches are not listed. The glob itself stands for them.
const MAX_MATCHES: usize = 256;
/// No file has a longer name.
const MAX_NAME_BYTES: usize = 255;

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?']) || text.split_once('[').is_some_and(|(_, rest)| rest.contains(']'))
}

/// The files that an absolute glob matches, and whether those are all.
pub fn expand(pattern: &Path, entries_left: &mut usize) -> (Vec<PathBuf>, bool) {
    let mut reached = vec![PathBuf::new()];
    let mut is_complete = true;
    for component in pattern {
        let Some(glob) =
            component.to_str().filter(|name| name.len() <= MAX_NAME_BYTES && is_glob(name))
        else {
            reached.iter_mut().for_each(|path| path.push(component));
            continue;
        };
        let matcher = WildMatch::new(&without_classes(glob));
        let mut matches = Vec::new();
        for folder in reached {
            *entries_left = entries_left.saturating_sub(1);
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                if *entries_left == 0 || matches.len() == MAX_MATCHES {
                    is_complete = false;
                    break;
                }
                *entries_left -= 1;
                let name = entry.file_name();
                let name = name.to_string_lossy();
                if (glob.starts_with('.') || !name.starts_with('.')) && matcher.matches(&name) {
                    matches.push(entry.path());
                }
            }
        }
        reached = matches;
    }
    reached.retain(|path| path.symlink_metadata().is_ok());
    reached.sort();
    (reached, is_complete)
}

/// Widens each `[…]` to `?`.
fn without_classes(mut glob: &str) -> String {
    let mut widened = String::new();
    while let Some((before, class)) = glob.split_once('[')
        && let Some((_, after)) = class.split_once(']')
    {
        widened.extend([before, "?"]);
        glob = after;
    }
    widened + glob
}
