//! What `creel connect` has done to other programs' files, kept so that it can be undone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ClientError, ClientFile};
use crate::files::{self, FileError, Format, PrivateDir, Replacement};

const FILE: &str = "connections.json";

/// The oldest comes first.
#[derive(Default, Serialize, Deserialize)]
pub struct Edits {
    pub edits: Vec<Edit>,
}

impl Format for Edits {
    const VERSION: u32 = 1;
}

#[derive(Serialize, Deserialize)]
pub struct Edit {
    /// As `creel connect` names it.
    pub program: String,
    pub path: PathBuf,
    /// The file's permissions, or `None` if there was no file.
    pub mode: Option<u32>,
    /// The servers that it moved behind Creel: the name of each in the client, and in Creel.
    #[serde(default)]
    pub adopted: BTreeMap<String, String>,
    pub before: String,
    after: String,
}

impl Edits {
    /// Without the record, `creel disconnect` still takes Creel's entries out.
    pub fn load(data: &Path) -> Result<Self, FileError> {
        match files::load(&data.join(FILE)) {
            Err(FileError::Damaged { .. }) => Ok(Self::default()),
            loaded => Ok(loaded?.unwrap_or_default()),
        }
    }

    pub fn update(data: &Path, change: impl FnOnce(&mut Vec<Edit>)) -> Result<(), FileError> {
        let dir = PrivateDir::create(data)?;
        let _lock = dir.lock()?;
        let mut all = Self::load(data)?;
        change(&mut all.edits);
        dir.save(FILE, &all)
    }
}

impl Edit {
    /// Describes a replacement that is still to be made. Creel's own files have no base.
    pub fn of(program: &str, Replacement { path, text, based_on }: &Replacement) -> Option<Self> {
        #[cfg(unix)]
        let mode = |it: std::fs::Metadata| std::os::unix::fs::MetadataExt::mode(&it);
        #[cfg(not(unix))]
        let mode = |_| 0;
        Some(Self {
            program: program.into(),
            path: std::path::absolute(path).ok()?,
            mode: path.metadata().ok().map(mode),
            adopted: BTreeMap::new(),
            before: based_on.clone()?,
            after: text.clone(),
        })
    }

    pub fn has_adopted(&self, server: &str) -> bool {
        self.adopted.values().any(|name| name == server)
    }

    /// The file's text without this edit, and with whatever was changed in it since.
    pub fn undo(&self, text: String) -> Result<String, ClientError> {
        if text == self.after {
            return Ok(self.before.clone());
        }
        let value = |text: &String| ClientFile::of(&self.path, text.clone()).map(|it| it.get(&[]));
        let mut file = ClientFile::of(&self.path, text)?;
        undo_members(&mut file, &[], &value(&self.before)?, &value(&self.after)?)?;
        Ok(file.text())
    }
}

fn undo_members(
    file: &mut ClientFile,
    parents: &[&str],
    before: &Value,
    after: &Value,
) -> Result<(), ClientError> {
    let names = [before, after].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
    for name in BTreeSet::from_iter(names) {
        let (before, after, path) = (&before[name], &after[name], [parents, &[name]].concat());
        match file.get(&path) {
            _ if before == after => {}
            now if now == *after && before.is_null() => file.remove(&path),
            // An OpenClaw agent that has been worked on since keeps all of its limits.
            now if now != *after && parents == ["agents", "entries"] => {}
            Value::Object(_) if after.is_object() => undo_members(file, &path, before, after)?,
            now if now == *after => file.set(parents, name, before.clone())?,
            Value::Array(mut items) => {
                let has = |list: &Value, item: &Value| {
                    list.as_array().is_some_and(|it| it.contains(item))
                };
                items.retain(|item| has(before, item) || !has(after, item));
                let dropped = before.as_array().into_iter().flatten();
                let dropped: Vec<_> =
                    dropped.filter(|it| !has(after, it) && !items.contains(it)).cloned().collect();
                file.set(parents, name, [items, dropped].concat().into())?;
            }
            _ => {}
        }
    }
    Ok(())
}
