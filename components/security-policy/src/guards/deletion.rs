//! Tells a recursive deletion that loses work from one that cleans up.

use creel_sdk::facts::{Access, Command, Facts, Touch, UNKNOWN};

use super::{below, is_listed, list, quoted};

/// What the command's deletions would lose, as the end of a sentence.
pub fn loss(command: &Command, facts: &Facts) -> Option<String> {
    let trees =
        command.paths.iter().filter(|touch| touch.access == Access::Delete && touch.recursive);
    let mut trees = trees.peekable();
    if trees.peek().is_none() || is_listed("movers", &command.program) {
        return None;
    }
    trees.find_map(|touch| loss_of(touch, facts))
}

fn loss_of(touch: &Touch, facts: &Facts) -> Option<String> {
    let Facts { directory, home, .. } = facts;
    let path = &touch.path;
    let empties_project = |glob: &str| below(directory, glob).is_some_and(is_everything);
    if below(path, directory).is_some() || below(&touch.written, directory).is_some() {
        return Some("deletes the project's folder".into());
    }
    if touch.pattern.as_deref().is_some_and(empties_project) {
        return Some("deletes everything in the project's folder".into());
    }
    // A session that starts in the home folder, or above it, has no project to clean up.
    let is_project = below(directory, home).is_none();
    let is_generated = touch.is_partial && is_listed("generated", path.rsplit('/').next()?);
    let deed = match below(directory, path).filter(|_| is_project) {
        Some(inside) if is_history(inside) => "deletes git's own files",
        Some(inside) if inside.starts_with(UNKNOWN) && !is_generated => {
            "deletes files that are known only at run time"
        }
        Some(_) => return None,
        None if touch.pattern.iter().chain([path]).all(|path| is_temporary(path, facts)) => {
            return None;
        }
        None if path.trim_start_matches('/').starts_with(UNKNOWN) => {
            "deletes a folder that is known only at run time"
        }
        None => return Some(format!("deletes {}, which is outside the project", quoted(path))),
    };
    Some(deed.into())
}

/// `*`, `.*`, `*/`, `**/*` and the like.
fn is_everything(glob: &str) -> bool {
    glob.contains('*') && glob.chars().all(|character| "*?./[]!^".contains(character))
}

/// Whether this is part of `.git`, other than what an interrupted git leaves behind.
fn is_history(inside: &str) -> bool {
    below(".git", inside)
        .is_some_and(|name| !name.ends_with(".lock") && !name.starts_with("rebase-"))
}

fn is_temporary(path: &str, facts: &Facts) -> bool {
    list("temporary-folders").any(|folder| {
        let Some(inside) = below(folder, path) else { return false };
        // A project or a home that lives there is not temporary, and nor are its neighbours.
        let top = inside.split('/').next().unwrap_or_default();
        let shares_top = |kept: &&String| {
            let kept = below(folder, kept).and_then(|kept| kept.split('/').next());
            kept.is_some_and(|kept| super::fits(top, kept) || top.starts_with(UNKNOWN))
        };
        ![&facts.directory, &facts.home].iter().any(shares_top)
    })
}
