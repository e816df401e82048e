//! Finds the files whose content a JSON result holds, as in `{"filePath":…,"content":…}`.

use std::ops::Range;

use super::text::Text;
use crate::review::json::{self, Child, children};

/// The end of each name of a member that holds a path.
pub const ANCHOR: &str = "ath\"";

const PATHS: [&str; 3] = ["filePath", "file_path", "path"];
/// The members beside a path that hold all or part of the file.
const CONTENTS: [&str; 10] = [
    "content",
    "contents",
    "text",
    "originalFile",
    "oldString",
    "newString",
    "old_string",
    "new_string",
    "structuredPatch",
    "diff",
];
/// Each level reads its text again, so files are looked for only this deep.
const MAX_DEPTH: usize = 4;

pub struct File {
    pub name: String,
    /// The JSON value that holds its content.
    pub range: Range<usize>,
}

/// Whether the anchor ends the name of a member, in JSON that is not inside a string.
pub fn is_path_member(text: Text, anchor: usize) -> bool {
    let end = anchor + ANCHOR.len();
    text.byte(end) == b':' && PATHS.iter().any(|name| text.0[..end - 1].ends_with(name.as_bytes()))
}

/// The files in order. Text that is not JSON has none.
pub fn find(text: &str) -> Vec<File> {
    let mut files = Vec::new();
    if let Some(json) = json::checked(text) {
        collect(json, text, MAX_DEPTH, &mut files);
    }
    files
}

fn collect(json: &str, whole: &str, depth: usize, files: &mut Vec<File>) {
    let is_named = |child: &Child, names: &[&str]| names.contains(&child.key.trim_matches('"'));
    let members = json.starts_with('{').then(|| children(json));
    let path = members.and_then(|mut members| members.find(|child| is_named(child, &PATHS)));
    let name = path.and_then(|path| json::text_of(path.value));
    for child in children(json) {
        match &name {
            Some(name) if is_named(&child, &CONTENTS) => {
                let start = child.value.as_ptr().addr() - whole.as_ptr().addr();
                files
                    .push(File { name: name.to_string(), range: start..start + child.value.len() });
            }
            _ if depth > 0 => collect(child.value, whole, depth - 1, files),
            _ => {}
        }
    }
}

/// The name of the file whose content holds this place.
pub fn name_at(files: &[File], at: usize) -> Option<&str> {
    let file = files.get(files.partition_point(|file| file.range.end <= at))?;
    file.range.contains(&at).then_some(&file.name)
}
