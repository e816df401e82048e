//! Keeps an agent's own tool from saving a mask over the secret that it stands for. Creel looks at
//! the files that the call names, so a mask that is only quoted passes.

use std::path::{Path, PathBuf};

use creel_shell::{Access, Analysis, Place, Touch};
use serde_json::{Map, Value};

use super::AgentCall;
use super::act::Denial;
use super::agent_files::{read_text, resolve};
use super::chain::Chain;
use crate::contract::{Code, Failure};
use crate::secrets::MASK_START;

/// What is left of a mask and of a cut mark, even after an agent has shortened it.
const MASK: &str = MASK_START.split_at(6).0;
const CUT: &str = "[CUT: ";

/// What OpenClaw or a model makes of a mask. Text has these for other reasons too, so they count
/// only in a secret's own place.
const STAND_INS: [&str; 5] = [MASK, "***", "…", "redacted", "REDACTED"];

/// The arguments in which agents' tools name a file.
const PATH_ARGUMENTS: [&str; 3] = ["file_path", "notebook_path", "path"];

/// A tool with one of these replaces only text that it quotes, which a model cannot do for a secret.
const EDIT_ARGUMENTS: [&str; 2] = ["edits", "old_string"];

/// Programs that put one file's content into another.
const COPIERS: [&str; 3] = ["cat", "cp", "mv"];

/// Programs that keep what they are given nowhere but in the files that they name.
const LOCAL_READERS: [&str; 4] = ["cat", "git", "grep", "tee"];

const MAX_FILES: usize = 16;

/// Each costs a search of the new text, and a file that is written back loses its first ones too.
const MAX_SECRETS: usize = 256;

pub enum WriteBack {
    /// No secret would be lost.
    Harmless,
    Loses(Denial),
    /// What the call would replace cannot be seen from here.
    Unknown,
}

/// What a call would save, and where.
struct Saving {
    files: Vec<PathBuf>,
    text: String,
    /// The text takes the place of all that a file held.
    is_whole: bool,
}

/// `directory` is where the agent's relative paths start.
pub async fn assess(chain: Chain<'_>, call: &AgentCall<'_>) -> WriteBack {
    let Some(directory) = call.directory.filter(|it| it.is_dir() && !call.tool.contains("__"))
    else {
        return WriteBack::Unknown;
    };
    if EDIT_ARGUMENTS.iter().any(|name| call.arguments.contains_key(*name)) {
        return WriteBack::Harmless;
    }
    let Some(Saving { files, text, is_whole }) = saving(&call.arguments, directory) else {
        return WriteBack::Unknown;
    };
    for file in files.iter().filter(|file| file.is_file() && has_mark(&text)) {
        let Some(old) = read_text(file) else { return WriteBack::Unknown };
        let Ok(shown) = chain.redact_file(Some(file), &old).await else {
            return WriteBack::Unknown;
        };
        if let Some(what) = loss(&old, &shown, &text, is_whole) {
            let message = format!(
                "This would put a mask or a cut mark in place of {what} in {}, and destroy it. Edit the other lines without quoting that part, or ask the user to change it.",
                file.display()
            );
            let failure = Failure::new(Code::PolicyDenied, message);
            return WriteBack::Loses((failure, "host: write-back".into()));
        }
    }
    WriteBack::Harmless
}

fn has_mark(text: &str) -> bool {
    STAND_INS.iter().chain([&CUT]).any(|mark| text.contains(mark))
}

/// `None` if it cannot be worked out, or there is no need to.
fn saving(arguments: &Map<String, Value>, directory: &Path) -> Option<Saving> {
    let argument = |names: &[&str]| names.iter().find_map(|name| arguments.get(*name)?.as_str());
    if let Some(command) = argument(&["command"]) {
        let directory = resolve(directory, argument(&["workdir"]).unwrap_or_default());
        let place = Place { directory, home: std::env::home_dir()? };
        let may_copy = command.split_whitespace().any(|word| COPIERS.contains(&word));
        return (may_copy || has_mark(command)).then(|| saving_of_command(command, &place))?;
    }
    let text = argument(&["content", "new_source", "input"])?;
    let (paths, is_whole) = match argument(&PATH_ARGUMENTS) {
        Some(path) => (vec![path], !arguments.contains_key("new_source")),
        // Only a patch that adds a file replaces lines that it does not quote.
        None => (
            Vec::from_iter(
                argument(&["input"])?.lines().filter_map(|it| it.strip_prefix("*** Add File: ")),
            ),
            true,
        ),
    };
    let files = paths.into_iter().map(|path| resolve(directory, path.trim())).collect();
    Some(Saving { files, text: text.into(), is_whole })
}

fn saving_of_command(command: &str, place: &Place) -> Option<Saving> {
    let Analysis { commands, paths, hosts, unknown, .. } = creel_shell::analyse(command, place);
    let written = paths.iter().filter(|touch| touch.access == Access::Write);
    let is_here =
        |it: &Touch| !it.is_partial && Path::new(&it.path).parent().is_some_and(Path::is_dir);
    let hands_on = commands.iter().any(|it| {
        it.input.is_some()
            && !LOCAL_READERS.contains(&&*it.program)
            && written.clone().next().is_none()
            || it.arguments.iter().any(|word| word.contains("://") && word.contains(MASK))
    });
    if hands_on || !hosts.is_empty() || !unknown.is_empty() || !written.clone().all(is_here) {
        return None;
    }
    let files: Vec<_> = written.map(|touch| PathBuf::from(&touch.path)).collect();
    let copiers = commands.iter().filter(|it| !files.is_empty() && COPIERS.contains(&&*it.program));
    let sources = copiers.flat_map(|it| &it.paths).filter(|it| it.access != Access::Write);
    let copied = sources.take(MAX_FILES).filter_map(|it| read_text(Path::new(&it.path)));
    let text = copied.fold(command.to_owned(), |text, more| text + "\n" + &more);
    (files.len() <= MAX_FILES).then(|| Saving { files, text, is_whole: !command.contains(">>") })
}

/// What `new` would destroy of a file that holds `old`, and that a model sees as `shown`.
fn loss(old: &str, shown: &str, new: &str, is_whole: bool) -> Option<String> {
    let adds = |mark| is_whole && new.matches(mark).count() > old.matches(mark).count();
    let (adds_mask, lines) = (adds(MASK), old.lines().zip(shown.lines()).zip(1..));
    let masked_lines = lines.filter(|((line, masked), _)| line != masked);
    for ((line, masked), number) in masked_lines.take(MAX_SECRETS) {
        let before = masked.split(MASK_START).next().unwrap_or_default();
        let after = masked.rsplit_once(MASK_START).and_then(|(_, rest)| rest.split_once(']'));
        let secret =
            line.strip_prefix(before).and_then(|it| it.strip_suffix(after?.1)).unwrap_or(line);
        let is_kept = new.contains(&[before.trim_start(), secret].concat());
        if !is_kept && (adds_mask || stands_in_after(before, new)) {
            return Some(format!("the secret on line {number}"));
        }
    }
    (adds(CUT) && !new.contains(old.trim())).then(|| "the part that was cut".into())
}

/// Whether `new` has a stand-in after the name with which `before` ends, however that is spaced.
fn stands_in_after(before: &str, new: &str) -> bool {
    let is_of_name = |c: char| c.is_alphanumeric() || c == '_';
    // OpenClaw may keep the start of what it hides, and shows its own mask within a few letters.
    let stands_in = |rest: &str| {
        let value = rest.trim_start_matches([' ', '\t', '"', '\'', '=', ':', '>']);
        let word = value[..value.floor_char_boundary(12)].split_whitespace().next();
        word.is_some_and(|word| STAND_INS.iter().any(|it| word.contains(it)))
    };
    let Some(name) = before.rsplit(|c| !is_of_name(c)).find(|it| !it.is_empty()) else {
        return new.lines().any(|line| !line.starts_with("*** ") && stands_in(line));
    };
    let mut places = new.match_indices(name).filter(|(at, _)| !new[..*at].ends_with(is_of_name));
    places.any(|(at, _)| stands_in(&new[at + name.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "port = 1\n  url = \"pg://app:periwinkle@db\"\n";
    const SHOWN: &str = "port = 1\n  url = \"pg://app:[REDACTED:url-password]@db\"\n";

    #[test]
    fn a_secret_is_lost_to_a_mask_in_any_form() {
        for stand_in in ["[REDACTED:url-password]", "[REDAC…word]", "***", "periwi…nkle"] {
            let new = OLD.replace("periwinkle", stand_in).replace("  ", "\t");
            for is_whole in [false, true] {
                assert_eq!(
                    loss(OLD, SHOWN, &new, is_whole).unwrap(),
                    "the secret on line 2",
                    "{new}"
                );
            }
        }
        assert!(loss(OLD, SHOWN, r#"{"password":"[REDACTED:url-password]"}"#, true).is_some());
        assert!(loss("PASS=\"ab\"", "PASS=\"[REDACTED:x]\"", "PASS = ***", true).is_some());
        assert!(loss("a\nb", "a\nb", "a\n[CUT: 1 more lines]", true).is_some());
    }

    #[test]
    fn nothing_is_lost_where_no_mask_takes_a_secrets_place() {
        let quoting = "Creel shows [REDACTED:jwt] in its place.";
        assert_eq!(loss("notes", "notes", quoting, true), None);
        assert_eq!(loss(OLD, SHOWN, quoting, false), None);
        assert_eq!(loss(OLD, SHOWN, &format!("{OLD}# {quoting}"), true), None);
        assert_eq!(loss(OLD, SHOWN, "*** wait…\nurl = \"pg://app:${PASSWORD}@db\"", true), None);
    }
}
