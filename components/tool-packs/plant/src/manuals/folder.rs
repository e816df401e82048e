//! `plant_import_manuals`.

use creel_sdk::dirs::Dir;
use creel_sdk::{Failure, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::library;
use crate::text;

/// Apart from the CSV files, as a table saved as `.txt` would put withheld fields before the agent.
pub const FOLDER: Dir = Dir("manuals");

const EXTENSIONS: [&str; 3] = ["md", "markdown", "txt"];
const MAX_MANUAL_SIZE: usize = 4 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// A file or a folder in the `manuals` folder. By default, all of it.
    path: Option<String>,
    /// Such as gbk or windows-1252. By default, UTF-8 or what a byte order mark says.
    encoding: Option<String>,
}

pub fn import(Arguments { path, encoding }: Arguments) -> Result<Value> {
    let path = path.unwrap_or_default();
    let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    // An absolute path stays one, for the host to refuse.
    let path = if path.starts_with('/') { path.clone() } else { parts.join("/") };
    let mut files = Vec::new();
    if is_manual(&path) {
        files.push(path)
    } else {
        walk(&path, &mut files)?
    }
    let (manuals, skipped): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| is_manual(file));
    if manuals.is_empty() {
        let advice =
            "Nothing was imported: there is no .md or .txt file. Convert other formats first.";
        return Err(Failure::invalid(advice));
    }
    let read = |file: String| {
        let bytes = FOLDER.read(&file)?;
        let text = match bytes.len() {
            ..=MAX_MANUAL_SIZE => text::decode(&bytes, encoding.as_deref()),
            _ => Err("it is over 4 MiB. Split it".into()),
        };
        let refuse =
            |problem| Failure::invalid(format!("Nothing was imported: `{file}`: {problem}."));
        text.map_err(refuse).map(|text| (file, text))
    };
    let mut result = json!(library::store(manuals.into_iter().map(read))?);
    if !skipped.is_empty() {
        result["skippedFiles"] = skipped.into();
    }
    Ok(result)
}

fn is_manual(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, it)| EXTENSIONS.contains(&&*it.to_ascii_lowercase()))
}

/// Hidden files, and those that editors and archivers leave behind, are passed over.
fn walk(folder: &str, files: &mut Vec<String>) -> Result<()> {
    for entry in FOLDER.list(if folder.is_empty() { "." } else { folder })? {
        let path =
            if folder.is_empty() { entry.name.clone() } else { format!("{folder}/{}", entry.name) };
        match entry.is_dir {
            _ if entry.name.starts_with(['.', '~']) => {}
            true => walk(&path, files)?,
            false => files.push(path),
        }
    }
    Ok(())
}
