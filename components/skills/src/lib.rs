//! Creel's built-in skills, and the `SKILL.md` folders in whichever directories it is granted.

mod document;
mod folder;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use creel_sdk::{
    Body, Capability, Component, ConfigError, Failure, NoConfig, Result, Skill, Skills, Store,
};

use crate::document::{Document, SKILL_FILE};
use crate::folder::Folder;

const BUILT_IN: [&str; 4] = [
    include_str!("../skills/cron-failure/SKILL.md"),
    include_str!("../skills/fault-analysis/SKILL.md"),
    include_str!("../skills/kb-retrieval/SKILL.md"),
    include_str!("../skills/security-review/SKILL.md"),
];

/// The host starts a new instance when a directory changes, so each reads them once.
struct Library(LazyCell<SkillIndex>);

#[derive(Default)]
struct SkillIndex {
    /// By name. A built-in has no folder.
    skills: BTreeMap<String, (Document, Option<Folder>)>,
    problems: Vec<String>,
}

impl SkillIndex {
    /// A folder takes the place of the built-in of its name. Of two folders that differ, neither is
    /// served.
    fn gather() -> Self {
        let mut index = Self::default();
        for text in BUILT_IN {
            let document = Document::parse(text.as_bytes(), "").expect("a built-in is sound");
            index.skills.insert(document.name.clone(), (document, None));
        }
        let mut claims: BTreeMap<String, Vec<(Document, Folder)>> = BTreeMap::new();
        for found in folder::search() {
            match found {
                Ok((document, folder)) => {
                    let claimants = claims.entry(document.name.clone()).or_default();
                    // A link to a skill, or a copy of it, is that skill.
                    if !claimants.iter().any(|it| it.0 == document && it.1.has_files_of(&folder)) {
                        claimants.push((document, folder));
                    }
                }
                Err(problem) => index.problems.push(problem),
            }
        }
        for (name, claimants) in claims {
            match <[_; 1]>::try_from(claimants) {
                Ok([(document, folder)]) => _ = index.skills.insert(name, (document, Some(folder))),
                Err(claimants) => {
                    let places: Vec<_> = claimants.iter().map(|(_, it)| it.to_string()).collect();
                    let places = places.join(" and ");
                    index.problems.push(format!("{places} are each named `{name}`. Rename one"));
                }
            }
        }
        index
    }
}

impl Component for Library {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self, ConfigError> {
        Ok(Self(LazyCell::new(SkillIndex::gather)))
    }

    fn capabilities() -> Vec<Capability> {
        vec![Capability::Dir(Store::read_only("*"))]
    }
}

impl Skills for Library {
    fn skills(&mut self) -> Vec<Result<Skill, String>> {
        let describe = |(document, folder): &(Document, Option<Folder>)| {
            let others = folder.iter().flat_map(|folder| folder.others.iter().cloned());
            Ok(Skill {
                name: document.name.clone(),
                front_matter: document.front_matter.clone(),
                tools: document.tools.clone(),
                files: [SKILL_FILE.into()].into_iter().chain(others).collect(),
            })
        };
        self.0
            .skills
            .values()
            .map(describe)
            .chain(self.0.problems.iter().cloned().map(Err))
            .collect()
    }

    fn read_file(&mut self, skill: &str, path: &str) -> Result<Body> {
        match self.0.skills.get(skill) {
            Some((document, _)) if path == SKILL_FILE => Ok(Body::Text(document.text.clone())),
            Some((_, Some(folder))) if folder.others.iter().any(|it| it == path) => {
                Ok(String::from_utf8(folder.read(path)?)
                    .map_or_else(|binary| Body::Blob(binary.into_bytes()), Body::Text))
            }
            _ => Err(Failure::invalid("That skill has no such file. List the skills again.")),
        }
    }
}

creel_sdk::export!(Library: skills);
