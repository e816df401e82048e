//! Keeps a project's copy of the WIT and the SDK at this binary's version, unless its author has
//! changed that copy.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::{Language, Result, templates};
use crate::files::FileError;
use crate::text;

/// In the SDK's directory. It holds the digest of the copy as it was written.
const DIGEST_FILE: &str = ".digest";

/// The copies of Creel 0.1.0 in Rust and Python, which have no such file. Its JavaScript runs on
/// another engine with more of the web's APIs, so only the author can decide to leave that.
const RELEASED: [&str; 2] = [
    "2dbfc161e66e8524f5245d6b69dc223d329aa40816a429a501df73a2c464a0d1",
    "ad254cf690df22376e833ee1811269c1a2411bb9d2fdbf83ccf0e373b791884c",
];

/// What toolchains leave among the SDK's files.
const LEFTOVERS: [&str; 5] =
    ["Cargo.lock", "__pycache__", "node_modules", "package-lock.json", "target"];

#[derive(Clone, Copy, PartialEq)]
pub enum Update {
    Needless,
    Made,
    /// The copy is not one that Creel may replace.
    Withheld,
}

pub fn update(project: &Path, language: Language) -> Result<Update> {
    let (sdk, wanted) = (language.sdk(), BTreeMap::from_iter(templates::sdk_files(language)));
    let mut found = BTreeMap::new();
    if project.join(sdk).exists() {
        [sdk, "wit"]
            .into_iter()
            .try_for_each(|directory| gather(project, directory, &mut found))?;
        let marked = fs::read_to_string(project.join(sdk).join(DIGEST_FILE)).unwrap_or_default();
        match digest(&found) {
            it if it == digest(&wanted) || marked.trim() == digest(&wanted) => {
                return Ok(Update::Needless);
            }
            it if it != marked.trim() && !RELEASED.contains(&&*it) => return Ok(Update::Withheld),
            _ => {}
        }
    }
    for path in found.keys().filter(|path| !wanted.contains_key(*path)) {
        fs::remove_file(project.join(path)).map_err(FileError::at(project.join(path)))?;
    }
    let mark = (format!("{sdk}/{DIGEST_FILE}"), digest(&wanted) + "\n");
    templates::write(project, wanted.into_iter().chain([mark]).collect())?;
    Ok(Update::Made)
}

/// Git may have changed the ends of the lines.
fn digest(files: &BTreeMap<String, String>) -> String {
    let all = files.iter().map(|(path, content)| format!("{path}\0{content}\0"));
    text::digest(all.collect::<String>().replace("\r\n", "\n"))
}

/// Reads the files below a directory of the project, by their paths in the project.
pub(super) fn gather(
    project: &Path,
    directory: &str,
    files: &mut BTreeMap<String, String>,
) -> Result<()> {
    for entry in project.join(directory).read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = format!("{directory}/{name}");
        if name.starts_with('.') || LEFTOVERS.contains(&&*name) {
            continue;
        } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            gather(project, &path, files)?;
        } else {
            let bytes = fs::read(entry.path()).map_err(FileError::at(entry.path()))?;
            files.insert(path, String::from_utf8_lossy(&bytes).into_owned());
        }
    }
    Ok(())
}
