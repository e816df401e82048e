//! Ready-made rules over a call's facts. `docs/guards.md` says what they stop.

pub mod command_pattern;
mod deletion;
pub mod destructive;
pub(crate) mod downloads;
pub(crate) mod own_files;
pub mod secret_files;
mod sql;

use wildmatch::WildMatchPattern;

const NAMES: &str = include_str!("../../data/names.txt");
/// A sentence quotes no more of a command or a path.
const MAX_QUOTED_CHARACTERS: usize = 120;

/// The rows of a data file, without its comments.
fn rows(data: &str) -> impl Iterator<Item = &str> {
    data.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The members of a list in `names.txt`.
fn list(name: &str) -> impl Iterator<Item = &'static str> {
    let row = rows(NAMES).find_map(|row| row.strip_prefix(name)?.strip_prefix(' '));
    row.unwrap_or_default().split_whitespace()
}

fn is_listed(name: &str, text: &str) -> bool {
    list(name).any(|pattern| fits(pattern, text))
}

/// Whether `text` fits `pattern`, in which `*` stands for any text.
fn fits(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == text,
        Some((start, end)) if !end.contains('*') => {
            text.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
        }
        Some(_) => WildMatchPattern::<'*', '\0'>::new(pattern).matches(text),
    }
}

/// What follows `folder` in `path`, if that is the folder or lies within it.
fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Text from a call, made fit for one line of a question.
fn quoted(text: &str) -> String {
    let shown = text.chars().map(|c| if c.is_control() || c == '`' { ' ' } else { c });
    let shown: String = shown.take(MAX_QUOTED_CHARACTERS).collect();
    let cut = if text.chars().nth(MAX_QUOTED_CHARACTERS).is_some() { "…" } else { "" };
    format!("`{shown}{cut}`")
}
