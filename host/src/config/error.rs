//! Mistakes in the configuration, each with its place.

use std::path::PathBuf;

use crate::files::FileError;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("Cannot find a home directory. Set CREEL_HOME to where Creel should keep its files.")]
    NoHome,
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0} is not UTF-8 text. Save it again as UTF-8.")]
    Encoding(PathBuf),
    #[error(
        "{0} is missing or empty, or is a link that leads nowhere. Restore it or, to go back to the defaults, make it a file with only a comment in it."
    )]
    Lost(PathBuf),
    #[error("{0} is still being written. Try again once the program that writes it is done.")]
    BeingWritten(PathBuf),
    #[error("{path}{}: {}{message}", .line.map(|line| format!(":{line}")).unwrap_or_default(), quoted(.key))]
    Invalid { path: PathBuf, line: Option<usize>, key: String, message: String },
    #[error("{name} in {origin} must be {expected}. Correct or unset it.")]
    Variable { name: &'static str, origin: String, expected: String },
}

fn quoted(key: &str) -> String {
    if key.is_empty() { String::new() } else { format!("`{key}`: ") }
}

pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// The line of the deepest part of `key`, such as `a.rules[1].action`, that `text` holds.
pub fn line_of(text: &str, key: &str) -> Option<usize> {
    let document = toml_edit::Document::parse(text).ok()?;
    let mut item = document.as_item();
    let mut span = None;
    for part in key.split(['.', '[', ']']).filter(|part| !part.is_empty()) {
        let by_index = || item.get(part.parse::<usize>().ok()?);
        let Some(next) = item.get(part).or_else(by_index) else { break };
        span = next.span().or(span);
        item = next;
    }
    Some(line_at(text, span?.start))
}
