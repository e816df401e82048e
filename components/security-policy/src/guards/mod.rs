//! Ready-made rules over a call's facts. `docs/guards.md` says what they stop.

pub mod command_pattern;
pub mod destructive;
pub mod secret_files;

use wildmatch::WildMatchPattern;

/// The rows of a data file, without its comments.
fn rows(data: &str) -> impl Iterator<Item = &str> {
    data.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Whether `text` fits `pattern`, in which `*` stands for any text.
fn fits(pattern: &str, text: &str) -> bool {
    if pattern.contains('*') {
        WildMatchPattern::<'*', '\0'>::new(pattern).matches(text)
    } else {
        pattern == text
    }
}
