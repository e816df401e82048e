//! Keeps an agent's own tool from saving a mask over the secret that it stands for. Creel looks at
//! the files that the call names, so a mask that is only quoted passes.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::agent_files::{read_text, resolve};
use super::chain::Chain;
use super::ruling::Denial;
use crate::contract::{Code, Failure};
use crate::secrets::MASK_START;

/// What is left of a mask or a cut mark, even after an agent has shortened it.
const MARKS: [&str; 2] = [MASK_START.split_at(6).0, "[CUT: "];

/// What OpenClaw makes of a mask that it takes for a secret. Text has these for other reasons too,
/// so they count only in a secret's own place.
const STAND_INS: [&str; 2] = ["***", "…"];

/// The arguments in which agents' tools name a file.
const PATH_ARGUMENTS: [&str; 3] = ["file_path", "notebook_path", "path"];

/// A tool with one of these replaces only the text that it quotes.
const EDIT_ARGUMENTS: [&str; 2] = ["edits", "old_string"];

/// The arguments that hold a command or a patch, in which any word may be a file.
const SCRIPT_ARGUMENTS: [&str; 2] = ["command", "input"];

const MAX_WORDS: usize = 4096;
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

/// `directory` is where the agent's relative paths start.
pub async fn assess(
    chain: Chain<'_>,
    arguments: &Map<String, Value>,
    directory: Option<&Path>,
) -> WriteBack {
    let mut new = String::new();
    arguments.values().for_each(|value| collect_strings(value, &mut new));
    if !MARKS.iter().chain(&STAND_INS).any(|mark| new.contains(mark)) {
        return WriteBack::Unknown;
    }
    let Some(files) = directory.filter(|it| it.is_dir()).and_then(|it| named_files(arguments, it))
    else {
        return WriteBack::Unknown;
    };
    let is_edit = EDIT_ARGUMENTS.iter().any(|name| arguments.contains_key(*name));
    for file in files {
        let Some(old) = read_text(&file) else { return WriteBack::Unknown };
        let Ok(shown) = chain.redact_file(Some(&file), &old).await else {
            return WriteBack::Unknown;
        };
        if let Some(what) = loss(&old, &shown, &new, is_edit) {
            let message = format!(
                "This would put a mask or a cut mark in place of {what} in {}, and destroy it. Edit the other lines without quoting that part, or ask the user to change it.",
                file.display()
            );
            return WriteBack::Loses((
                Failure::new(Code::PolicyDenied, message),
                "host: write-back".into(),
            ));
        }
    }
    WriteBack::Harmless
}

fn collect_strings(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => text.extend([string, "\n"]),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, text)),
        Value::Object(members) => members.values().for_each(|member| collect_strings(member, text)),
        _ => {}
    }
}

/// The files that the call names and that exist. `None` if it names none in a way that is known,
/// or one in a place that this machine lacks.
fn named_files(arguments: &Map<String, Value>, directory: &Path) -> Option<Vec<PathBuf>> {
    let argument = |names: &[&str]| names.iter().find_map(|name| arguments.get(*name)?.as_str());
    if let Some(path) = argument(&PATH_ARGUMENTS).map(|path| resolve(directory, path)) {
        let is_here = path.starts_with(directory) || path.parent().is_some_and(Path::is_dir);
        return is_here.then(|| Vec::from_iter(path.exists().then_some(path)));
    }
    let is_gap = |c: char| c.is_whitespace() || "\"'`<>|;&()=,".contains(c);
    let mut words: Vec<_> =
        argument(&SCRIPT_ARGUMENTS)?.split(is_gap).filter(|it| !it.is_empty()).collect();
    words.sort_unstable();
    words.dedup();
    if words.len() > MAX_WORDS {
        return None;
    }
    // A command may change its directory first.
    let start = resolve(directory, argument(&["workdir"]).unwrap_or_default());
    let named = words.iter().map(|word| resolve(&start, word)).filter(|path| path.is_dir());
    let directories: Vec<_> = [start.clone()].into_iter().chain(named).take(MAX_FILES).collect();
    let paths = directories.iter().flat_map(|it| words.iter().map(|word| resolve(it, word)));
    let mut files: Vec<_> =
        paths.filter(|path| path.is_file()).filter_map(|it| it.canonicalize().ok()).collect();
    files.sort();
    files.dedup();
    (files.len() <= MAX_FILES).then_some(files)
}

/// What `new` would destroy of a file that holds `old`, and that a model sees as `shown`.
fn loss(old: &str, shown: &str, new: &str, is_edit: bool) -> Option<String> {
    let adds = |mark: &str| !is_edit && new.matches(mark).count() > old.matches(mark).count();
    let ([mask, cut], lines) = (MARKS, old.lines().zip(shown.lines()).zip(1..));
    let adds_mask = adds(mask);
    let masked_lines = lines.filter(|((line, masked), _)| line != masked);
    for ((line, masked), number) in masked_lines.take(MAX_SECRETS) {
        let before = masked.split(MASK_START).next().unwrap_or_default();
        let after = masked.rsplit_once(MASK_START).and_then(|(_, rest)| rest.split_once(']'));
        let secret =
            line.strip_prefix(before).and_then(|it| it.strip_suffix(after?.1)).unwrap_or(line);
        // OpenClaw may keep the start of what it hides, and shows its own mask within a few letters.
        let stands_in = |rest: &str| {
            let start = &rest[..rest.floor_char_boundary(12)];
            let word = start.split_whitespace().next().unwrap_or_default();
            word.starts_with(mask) || STAND_INS.iter().any(|it| word.contains(it))
        };
        let place = before.trim_start();
        let replaces = |new_line: &str| match place {
            "" => new_line.trim_start().starts_with(mask),
            _ => new_line
                .match_indices(place)
                .any(|(at, _)| stands_in(&new_line[at + place.len()..])),
        };
        let is_kept = new.contains(&[place, secret].concat());
        if !is_kept && (adds_mask || new.lines().any(replaces)) {
            return Some(format!("the secret on line {number}"));
        }
    }
    adds(cut).then(|| "the part that was cut".into())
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
            for is_edit in [false, true] {
                assert_eq!(
                    loss(OLD, SHOWN, &new, is_edit).unwrap(),
                    "the secret on line 2",
                    "{new}"
                );
            }
        }
        assert!(loss(OLD, SHOWN, r#"{"password":"[REDACTED:url-password]"}"#, false).is_some());
        assert!(loss("a\nb", "a\nb", "a\n[CUT: 1 more lines]", false).is_some());
    }

    #[test]
    fn nothing_is_lost_where_no_mask_takes_a_secrets_place() {
        let quoting = "Creel shows [REDACTED:jwt] in its place.";
        assert_eq!(loss("notes", "notes", quoting, false), None);
        assert_eq!(loss(OLD, SHOWN, quoting, true), None);
        assert_eq!(loss(OLD, SHOWN, &format!("{OLD}# {quoting}"), false), None);
        assert_eq!(loss(OLD, SHOWN, "*** wait…\nurl = \"pg://app:${PASSWORD}@db\"", false), None);
    }
}
