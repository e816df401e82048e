//! The guard `destructive-commands`.

use creel_sdk::facts::{Access, Command, Facts, UNKNOWN};

use super::command_pattern::{has_flag, matches};
use super::{deletion, is_listed, quoted, rows, sql};

const COMMANDS: &str = include_str!("../../data/destructive-commands.txt");

/// What was about to happen, if the guard objects to it.
pub fn objection(facts: &Facts) -> Option<String> {
    if facts.is_too_large {
        return Some("the command is too long or too deeply nested to check".into());
    }
    let by_command = |command| {
        let deed = listed(command)
            .or_else(|| sql::loss(command))
            .map(String::from)
            .or_else(|| deletion::loss(command, facts))?;
        Some(format!("{} {deed}", shown(command)))
    };
    facts.commands.iter().find_map(by_command).or_else(|| disk(facts)).or_else(|| unknown(facts))
}

fn shown(command: &Command) -> String {
    let words = [&command.program].into_iter().chain(&command.arguments);
    quoted(&words.map(String::as_str).collect::<Vec<_>>().join(" "))
}

fn listed(command: &Command) -> Option<&'static str> {
    if command.arguments.last().is_some_and(|last| last == "--help" || last == "-h")
        && has_flag("--help", command)
    {
        return None;
    }
    let row = rows(COMMANDS).find_map(|row| {
        let mut columns = row.split(" :: ");
        let deed = matches(columns.next()?, command).then(|| columns.next())??;
        columns.next().is_none_or(|harmless| !is_switched_on(harmless, command)).then_some(deed)
    });
    row.or_else(|| {
        // Only the file system tells `git checkout file` from `git checkout branch`.
        let writes = command.paths.iter().any(|touch| touch.access == Access::Write);
        if writes && matches("git checkout", command) {
            return Some("discards uncommitted work");
        }
        let is_open = command.subcommands.first().is_some_and(|word| word.contains(UNKNOWN));
        (is_open && command.program == "git")
            .then_some("runs a subcommand that is known only at run time")
    })
}

/// Whether one of `flags` is given and not taken back, as by `--no-dry-run` or `--dry-run=none`.
fn is_switched_on(flags: &str, command: &Command) -> bool {
    has_flag(flags, command) && !has_flag("--no-dry*|--dry-run=none|--dry-run=false", command)
}

fn disk(facts: &Facts) -> Option<String> {
    let mut written = facts.paths.iter().filter(|touch| touch.access == Access::Write);
    let disk =
        written.find(|touch| touch.path.starts_with("/dev/") && is_listed("disks", &touch.path))?;
    Some(format!("the command overwrites the disk {}", quoted(&disk.written)))
}

/// Code that cannot be worked out could do anything, unless it has a usual source.
pub(super) fn unknown(facts: &Facts) -> Option<String> {
    let mut open =
        facts.commands.iter().filter(|command| command.program.contains(UNKNOWN)).peekable();
    if open.peek().is_none() {
        return facts.unknown.first().cloned();
    }
    open.find_map(|command| {
        let sources = &command.code_from;
        if let Some(source) = sources.iter().find(|source| is_listed("downloaders", source)) {
            return Some(format!("the command runs code that {} downloads", quoted(source)));
        }
        let is_usual = |source: &&String| {
            is_listed("shell-setup", source) || is_listed("program-variables", source)
        };
        match sources.iter().find(|source| !is_usual(source)) {
            Some(source) => Some(format!(
                "the command runs code from {}, which is known only at run time",
                quoted(source)
            )),
            None if sources.is_empty() => {
                Some(format!("what would run is unknown: {}", facts.unknown.join("; ")))
            }
            None => None,
        }
    })
}
