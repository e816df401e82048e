//! Has the built-in `skills` serve a folder, where it is.

use std::path::Path;

use super::install::{try_out, utf8};
use super::{ConfigFile, PackagingError, Result};
use crate::config::{Config, Home};
use crate::files::FileError;
use crate::runtime::Loader;
use crate::text;

const SERVER: &str = "skills";
const GRANT: [&str; 4] = ["components", SERVER, "grant", "dirs"];

/// The edit that grants one skill's folder.
pub struct SkillFolder<'a> {
    pub name: String,
    pub path: String,
    file: ConfigFile<'a>,
}

impl<'a> SkillFolder<'a> {
    pub fn is_at(path: &Path) -> bool {
        ["SKILL.md", "skill.md"].iter().any(|name| path.join(name).is_file())
    }

    pub fn plan(config: &'a Config, path: &Path, name: Option<String>) -> Result<Self> {
        let path = path.canonicalize().map_err(FileError::at(path))?;
        let name =
            name.unwrap_or_else(|| path.file_name().unwrap_or_default().display().to_string());
        let path = utf8(&path)?.to_owned();
        if !text::is_name(&name, 64, false) {
            return Err(PackagingError::ComponentName(text::shorten(name, 80)));
        }
        if config.components.contains_key(&name) {
            return Err(PackagingError::NameTaken(name, "a component"));
        }
        if Self::all(config).any(|(other, its_path)| other == name && its_path != path) {
            return Err(PackagingError::NameTaken(name, "another folder of skills"));
        }
        let mut file = ConfigFile::open(config);
        file.section(&GRANT);
        file.set(&key(&name), &path);
        Ok(Self { name, path, file })
    }

    pub async fn commit(self, loader: &Loader, home: &Home) -> Result<()> {
        let (edited, place) = (self.file.edited()?, format!("`{}/`", self.name));
        if !edited.is_enabled(SERVER) {
            return Err(PackagingError::NotServed("the component `skills` is disabled".into()));
        }
        let server = loader.begin(&edited, SERVER).await;
        let mut complaints = server.iter().flat_map(|server| &server.manifest.complaints);
        if let Some(complaint) = complaints.find(|it| it.contains(&place)) {
            let cause = complaint.split_once(": ").map_or(&**complaint, |(_, cause)| cause);
            return Err(PackagingError::NotServed(cause.into()));
        }
        try_out(loader, edited, SERVER).await?;
        self.file.save(home)
    }

    /// The name and the path of each folder that is served.
    pub fn all(config: &Config) -> impl Iterator<Item = (&str, &str)> {
        let folders = config.components.get(SERVER).into_iter().flat_map(|it| &it.grant.dirs);
        folders.map(|(name, folder)| (name.as_str(), folder.path.as_str()))
    }

    /// The folder itself stays.
    pub(super) fn remove(config: &Config, home: &Home, name: &str) -> Result<()> {
        if !Self::all(config).any(|(served, _)| served == name) {
            return Err(PackagingError::NotInstalled(name.into()));
        }
        let mut file = ConfigFile::open(config);
        file.remove(&key(name));
        file.save(home)
    }
}

fn key(name: &str) -> Vec<&str> {
    [&GRANT[..], &[name]].concat()
}
