//! The files that an agent reads and writes itself, as Creel sees them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::chain::Chain;
use crate::contract::{Code, Failure};
use crate::message::MAX_MESSAGE_LEN;

/// A path as an agent or its user writes it.
pub fn resolve(directory: &Path, path: &str) -> PathBuf {
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => directory.join(path),
    }
}

/// A file's text, unless it is too large to have been read whole, or is no plain file.
pub fn read_text(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_MESSAGE_LEN as u64)?;
    Some(encoding_rs::UTF_8.decode(&std::fs::read(file).ok()?).0.into_owned())
}

impl Chain<'_> {
    /// A file's text as a model sees it. Its name is passed beside it, as an agent's tools do.
    pub async fn redact_file(self, file: Option<&Path>, text: &str) -> Result<String, Failure> {
        let read = json!({ "filePath": file.map(Path::to_string_lossy), "content": text });
        let mut shown: Value = self.redact(read.to_string()).await?.parse().unwrap_or_default();
        match shown.get_mut("content").map(Value::take) {
            Some(Value::String(text)) => Ok(text),
            _ => Err(Failure::new(
                Code::PolicyUnavailable,
                "A policy's redaction broke the JSON that it was given. Report this to its author.",
            )),
        }
    }
}
