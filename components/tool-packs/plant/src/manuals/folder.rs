//! `plant_import_manuals`.

use creel_sdk::dirs::Dir;
use creel_sdk::{Failure, Result, context};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::library::{self, Document};
use crate::decoding;

/// Apart from the CSV files, as a table saved as `.txt` would put withheld fields before the agent.
pub const FOLDER: Dir = Dir("manuals");

const EXTENSIONS: [&str; 4] = ["md", "markdown", "txt", "pdf"];
const MAX_TEXT_SIZE: u64 = 4 << 20;
const MAX_PDF_SIZE: u64 = 64 << 20;
const MAX_PAGES_NAMED: usize = 20;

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
    let (manuals, mut skipped): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| is_manual(file));
    if manuals.is_empty() {
        let advice = "Nothing was imported: there is no .md, .txt or .pdf file. Convert other formats first.";
        return Err(Failure::invalid(advice));
    }
    let (total, mut warnings, mut unread) = (manuals.len(), Vec::new(), Vec::new());
    let read = |(done, file): (usize, String)| {
        context::progress(done as f64, Some(total as f64), Some(&file));
        if !file.to_ascii_lowercase().ends_with(".pdf") {
            return Some(read_text(file, encoding.as_deref()));
        }
        // A shelf of manuals nearly always holds a scan, which must not keep the others out.
        match read_pdf(&file) {
            Err(failure) => Some(Err(failure)),
            Ok(Ok(pages)) => {
                warnings.extend(blank_pages(&file, &pages));
                Some(Ok(Document::of_pages(file, &pages)))
            }
            Ok(Err(problem)) => {
                warnings.push(format!("`{file}` {problem}."));
                unread.push(file);
                None
            }
        }
    };
    let mut result = json!(library::store(manuals.into_iter().enumerate().filter_map(read))?);
    if unread.len() == total {
        return Err(Failure::invalid(format!("Nothing was imported: {}", warnings.join(" "))));
    }
    skipped.extend(unread);
    for (name, list) in [("skippedFiles", skipped), ("warnings", warnings)] {
        if !list.is_empty() {
            result[name] = list.into();
        }
    }
    Ok(result)
}

fn read_text(file: String, encoding: Option<&str>) -> Result<Document> {
    let text = match FOLDER.size(&file)? {
        ..=MAX_TEXT_SIZE => decoding::decode(&FOLDER.read(&file)?, encoding),
        _ => Err("it is over 4 MiB. Split it".into()),
    };
    let refuse = |problem| Failure::invalid(format!("Nothing was imported: `{file}`: {problem}."));
    let text = text.map_err(refuse)?;
    Ok(Document::of_text(file, &text))
}

/// The text of each page, or what keeps the file from having any.
fn read_pdf(file: &str) -> Result<Result<Vec<String>, &'static str>> {
    if FOLDER.size(file)? > MAX_PDF_SIZE {
        return Ok(Err("is over 64 MiB. Split it"));
    }
    #[cfg(target_family = "wasm")]
    return Ok(super::pdf::pages(FOLDER.read(file)?, MAX_TEXT_SIZE as usize));
    #[cfg(not(target_family = "wasm"))]
    Ok(Err("can be read only in WebAssembly"))
}

fn blank_pages(file: &str, pages: &[String]) -> Option<String> {
    let blank: Vec<_> = (1..)
        .zip(pages)
        .filter(|(_, text)| text.is_empty())
        .map(|(page, _): (u32, _)| page.to_string())
        .collect();
    let named = blank[..blank.len().min(MAX_PAGES_NAMED)].join(", ");
    let more = if blank.len() > MAX_PAGES_NAMED { ", …" } else { "" };
    let (count, total) = (blank.len(), pages.len());
    (count > 0).then(|| format!("`{file}` has no readable text on {count} of its {total} pages, which may be scans: {named}{more}."))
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
