//! The `skills` role. Each skill is declared as a read tool, as a resource is. The list comes from
//! the cache for as long as the component's directories stand still.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::component::{Fingerprints, Manifest, Program};
use super::{Catalog, Component, Fault, Offer, Tool};
use crate::capabilities::Grant;
use crate::config::Profile;
use crate::contract::skills::Skill;
use crate::contract::{Body, Content, Document, Effect, Scoping};
use crate::files::Fingerprint;
use crate::identity::Identity;
use crate::text;

pub const SKILL_FILE: &str = "SKILL.md";

/// An edit to a file past these, the deepest, is not noticed.
const MAX_WATCHED: usize = 5000;

const MAX_COMPLAINT_LEN: usize = 400;

type Listing = Vec<Result<Skill, String>>;

/// Leaves out hidden files, and what lies in a directory that `is_skipped`.
pub fn fingerprint_all<'a>(
    roots: impl Iterator<Item = &'a Path>,
    is_skipped: fn(&Path) -> bool,
) -> Fingerprints {
    let mut waiting: VecDeque<_> = roots.map(|root| (root.to_owned(), true)).collect();
    let mut seen = Vec::new();
    while let Some((path, is_dir)) = waiting.pop_front() {
        seen.push((path.clone(), Fingerprint::of(&path)));
        let entries = is_dir.then(|| path.read_dir()).into_iter().flatten().flatten().flatten();
        let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let room = MAX_WATCHED.saturating_sub(seen.len() + waiting.len());
        waiting.extend(shown.take(room).map(|entry| {
            let is_dir = entry.file_type().is_ok_and(|kind| kind.is_dir());
            (entry.path(), is_dir && !is_skipped(&entry.path()))
        }));
    }
    seen
}

impl Program {
    /// Adds the component's skills to its manifest, and gives the files that they depend on.
    pub(super) async fn add_skills(
        &self,
        manifest: &mut Manifest,
        manifest_key: &str,
        grant: &Arc<Grant>,
    ) -> Fingerprints {
        let files = fingerprint_all(grant.directories().map(|(_, path)| path), |it| {
            it.ends_with("node_modules")
        });
        let key = format!("skills in {:?}, {manifest_key}", Vec::from_iter(grant.directories()));
        let cache = &self.runtime.cache;
        let listing = match cache.get::<(Fingerprints, Listing)>(&key) {
            Some((then, listing)) if then == files => listing,
            _ => Box::pin(self.list_skills(grant))
                .await
                .inspect(|listing| cache.put(&key, &(&files, listing)))
                .unwrap_or_else(|fault| vec![Err(format!("while listing them all, it {fault}"))]),
        };
        for listed in listing {
            match listed.and_then(check) {
                Ok(skill) => {
                    let path = json!({ "type": "string", "enum": skill.files });
                    let schema = json!({ "type": "object", "properties": { "path": path }, "required": ["path"] });
                    let name = Offer::skill_name(&skill.name);
                    manifest.offers.push(Offer::Skill(skill).declare(name, &schema, Scoping::Free));
                }
                Err(flaw) => manifest.complaints.push(format!(
                    "a skill is not served: {}",
                    text::shorten(flaw.trim_end_matches('.').into(), MAX_COMPLAINT_LEN)
                )),
            }
        }
        files
    }

    async fn list_skills(&self, grant: &Arc<Grant>) -> Result<Listing, Fault> {
        let (budget, nobody) = (self.hook_budget(), Identity::of_profile(""));
        let caller = nobody.caller(&Profile::default());
        let mut instance =
            self.instantiate(Arc::clone(grant), caller, Effect::Read, budget).await?;
        let Some(skills) = &instance.skills else { return Ok(Vec::new()) };
        self.run(budget, skills.call_list_skills(&mut instance.store)).await
    }
}

/// One bad entry would make clients refuse the whole list.
fn check(skill: Skill) -> Result<Skill, String> {
    let Skill { name, front_matter, files, .. } = &skill;
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    let is_inside = |path: &String| path.split('/').all(|step| !matches!(step, "" | "." | ".."));
    let fields: Map<_, _> = serde_json::from_str(front_matter).unwrap_or_default();
    let field = |key| fields.get(key).and_then(Value::as_str);
    let flaw = if name.len() > 64 || !name.split('-').all(is_word) {
        "a name of up to 64 lower-case letters, digits and single hyphens"
    } else if field("name") != Some(name) || field("description").is_none_or(str::is_empty) {
        "front matter with its `name` and a `description`"
    } else if !files.iter().any(|path| path == SKILL_FILE)
        || !files.iter().all(is_inside)
        || BTreeSet::from_iter(files).len() < files.len()
    {
        "files that each have their own relative path, and include SKILL.md"
    } else {
        return Ok(skill);
    };
    Err(format!("`{name}` needs {flaw}"))
}

/// A skill's file as a block of output. Whoever serves it puts in its address.
pub(super) fn document(path: &str, body: Body) -> Content {
    let mime_type = match body {
        Body::Text(_) if path.ends_with(".md") => "text/markdown",
        Body::Text(_) => "text/plain",
        Body::Blob(_) => "application/octet-stream",
    };
    Content::Document(Document { uri: "skill:".into(), mime_type: Some(mime_type.into()), body })
}

impl Component {
    /// Whether the directories of its skills have changed since it was loaded.
    pub(super) fn is_stale(&self) -> bool {
        self.skill_files.iter().any(|(path, seen)| Fingerprint::of(path) != *seen)
    }
}

impl Tool {
    pub fn skill(&self) -> Option<&Skill> {
        if let Offer::Skill(skill) = self.offer()? { Some(skill) } else { None }
    }
}

impl Catalog {
    /// A skill that names tools goes with them. Anything else must be listed in the profile.
    pub fn is_open(&self, tool: &Tool, identity: &Identity, profile: &Profile) -> bool {
        let Some(skill) = tool.skill().filter(|skill| !skill.tools.is_empty()) else {
            return tool.is_open_to(identity, profile);
        };
        let is_held = |name: &String| {
            self.get(&text::served_name(name)).is_some_and(|it| it.is_open_to(identity, profile))
        };
        skill.tools.iter().all(is_held) && !profile.excepts(&tool.component.name, tool.name())
    }

    pub fn skill_files(&self) -> Fingerprints {
        self.components.iter().flat_map(|component| component.skill_files.clone()).collect()
    }

    /// Whoever can change a skill steers every agent that reads it.
    pub(super) fn disable_writers_of_skills(&mut self) {
        let sources: Vec<_> =
            self.components.iter().filter(|it| it.manifest.has_skills).cloned().collect();
        self.components.retain(|component| {
            let overlap = sources.iter().find_map(|source| {
                Some((&source.name, component.grant.could_change(&source.grant)?))
            });
            if let Some((source, place)) = overlap {
                self.faults.push(format!(
                    "The component `{}` is disabled. It may write to {}, which overlaps the skills of `{source}`. Make that grant read-only, or keep the skills elsewhere.",
                    component.name,
                    place.display()
                ));
                self.disabled.push(component.name.clone());
            }
            overlap.is_none()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skill_that_clients_would_refuse_is_not_served() {
        let skill = |name: &str, declared: &str, files: &[&str]| Skill {
            name: name.into(),
            front_matter: json!({ "name": declared, "description": "d" }).to_string(),
            tools: Vec::new(),
            files: files.iter().map(ToString::to_string).collect(),
        };
        assert!(check(skill("a-1", "a-1", &[SKILL_FILE, "b/c.md"])).is_ok());
        for flawed in [
            skill("a--b", "a--b", &[SKILL_FILE]),
            skill("a", "b", &[SKILL_FILE]),
            skill("a", "a", &["b.md"]),
            skill("a", "a", &[SKILL_FILE, SKILL_FILE]),
            skill("a", "a", &[SKILL_FILE, "../b/SKILL.md"]),
        ] {
            assert!(check(flawed.clone()).is_err(), "{flawed:?}");
        }
    }
}
