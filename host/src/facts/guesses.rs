//! The first labels of a server's tool, from its annotations and the names of its arguments.

use serde_json::Value;

use crate::config::Labels;

/// An argument whose name ends in one of these names a file.
const FILE_WORDS: [&str; 12] = [
    "path",
    "paths",
    "file",
    "files",
    "filename",
    "file_name",
    "dir",
    "directory",
    "folder",
    "cwd",
    "source",
    "destination",
];

const COMMAND_WORDS: [&str; 3] = ["command", "commands", "cmd"];

/// A tool whose name holds one of these shows only the names in a folder.
const LISTING_WORDS: [&str; 4] = ["list", "tree", "info", "status"];

/// A remote server's paths are not this machine's.
pub fn guess_labels(tool: &str, schema: &Value, is_local: bool, is_open_world: bool) -> Labels {
    let arguments = |words: &[&str]| -> Vec<String> {
        let all = schema["properties"].as_object().into_iter().flatten();
        let holds_text = |schema: &Value| {
            let kind = schema.get("items").unwrap_or(schema)["type"].as_str();
            kind.is_none_or(|kind| kind == "string") && schema.get("enum").is_none()
        };
        let named = all.filter(|(name, schema)| {
            words.iter().any(|it| ends_in(name, it)) && holds_text(schema)
        });
        named.map(|(name, _)| name.clone()).collect()
    };
    let files = if is_local { arguments(&FILE_WORDS) } else { Vec::new() };
    let only_lists = tool.split(['_', '-']).any(|word| LISTING_WORDS.contains(&word));
    let (listings, paths) = if only_lists { (files, Vec::new()) } else { (Vec::new(), files) };
    let commands = arguments(&COMMAND_WORDS);
    Labels {
        paths,
        listings,
        commands,
        echoes: true,
        is_partial: is_open_world,
        ..Labels::default()
    }
}

/// `repo_path` and `repoPath` end in `path`, and `xpath` does not.
fn ends_in(name: &str, word: &str) -> bool {
    let start = name.len().saturating_sub(word.len());
    name.split_at_checked(start).is_some_and(|(before, last)| {
        last.eq_ignore_ascii_case(word)
            && (before.is_empty()
                || before.ends_with(['_', '-'])
                || last.starts_with(char::is_uppercase))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_arguments_that_are_named_like_files_and_hold_text_count_as_paths() {
        let schema = json!({ "properties": {
            "repoPath": { "type": "string" }, "xpath": { "type": "string" }, "profile": {},
            "files": { "type": "array", "items": { "type": "string" } }, "max_files": { "type": "integer" },
            "shell_command": { "type": "string" },
        }});
        let labels = guess_labels("run", &schema, true, false);
        assert_eq!(
            (labels.paths, labels.commands),
            (vec!["repoPath".into(), "files".into()], vec!["shell_command".into()])
        );
        assert_eq!(guess_labels("run", &schema, false, false).paths, [""; 0]);
    }
}
