//! Keeps the notes of GitHub releases in a folder, where they can be read offline and searched.
//!
//! ```toml
//! [components.release-notes]
//! source = "release_notes.wasm"
//!
//! [components.release-notes.grant]
//! http = [{ origin = "https://api.github.com", value-env = "GITHUB_TOKEN", prefix = "Bearer " }]
//! dirs = { notes = { path = "release-notes", writable = true } }
//! ```

use creel_sdk::dirs::Dir;
use creel_sdk::http::{Request, escape};
use creel_sdk::{
    Capability, Completion, Component, ConfigError, Failure, Json, Pack, Resource, Resources,
    Result, Store, Tool, Typing, elicitation,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const NOTES: Dir = Dir("notes");

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ReleaseNotes {
    /// The root of the REST API, which differs on GitHub Enterprise.
    api: String,
}

impl Default for ReleaseNotes {
    fn default() -> Self {
        Self { api: "https://api.github.com".into() }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Repository {
    /// Such as `rust-lang/rust`.
    repository: String,
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// Such as `rust-lang/rust`.
    repository: String,
    /// The release's tag. Without one, the latest release.
    tag: Option<String>,
}

#[derive(Deserialize)]
struct Saved {
    file: String,
}

#[derive(Deserialize, Serialize)]
struct Release {
    tag_name: String,
    published_at: Option<String>,
    #[serde(skip_serializing)]
    body: Option<String>,
}

impl ReleaseNotes {
    fn get<T: DeserializeOwned>(&self, repository: &str, path: &str) -> Result<T> {
        let is_name = |name: &&str| escape(name) == *name && !name.trim_matches('.').is_empty();
        if !matches!(repository.split('/').collect::<Vec<_>>()[..], [a, b] if is_name(&a) && is_name(&b))
        {
            return Err(Failure::invalid("Give the repository as `owner/name`."));
        }
        // The operator's token is added by the host, so there is nothing here to leak.
        let request = Request::get(format!("{}/repos/{repository}/releases{path}", self.api));
        let response = request.header("accept", "application/vnd.github+json").send()?;
        if response.status == 404 {
            return Err(Failure::invalid("There is no such repository or release."));
        }
        response.success()?.json()
    }

    fn save(&self, Wanted { repository, tag }: Wanted) -> Result<String> {
        let path = tag.map_or("/latest".into(), |tag| format!("/tags/{}", escape(&tag)));
        let Release { tag_name, body, .. } = self.get(&repository, &path)?;
        let notes = format!("# {repository} {tag_name}\n\n{}\n", body.unwrap_or_default());
        let file = format!("{repository}@{tag_name}.md").replace('/', "+");
        if NOTES.exists(&file)?
            && NOTES.read(&file)? != notes.as_bytes()
            && !elicitation::confirm("replace", format!("Replace your copy of {file}?"))?
        {
            return Ok(format!("Kept your copy of {file}."));
        }
        NOTES.write(&file, notes)?;
        Ok(format!("Saved {file}."))
    }
}

impl Component for ReleaseNotes {
    type Config = Self;

    fn new(config: Self) -> Result<Self, ConfigError> {
        Ok(config)
    }

    fn capabilities() -> Vec<Capability> {
        vec![Capability::Http("*".into()), Capability::Dir(Store::writable(NOTES.0))]
    }
}

impl Pack for ReleaseNotes {
    fn tools(&self) -> Vec<Tool> {
        let (lister, saver) = (self.clone(), self.clone());
        let list = move |it: Repository| lister.get::<Vec<Release>>(&it.repository, "").map(Json);
        let save = move |wanted| saver.save(wanted);
        vec![
            Tool::read("releases_list", "Lists a GitHub repository's recent releases.", list)
                .scope_free(),
            Tool::destructive("releases_save", "Saves a release's notes as a file.", save)
                .scope_free(),
        ]
    }
}

impl Resources for ReleaseNotes {
    fn resources(&self) -> Vec<Resource> {
        let read = |Saved { file }| NOTES.read_to_string(&file);
        let saved =
            Resource::new("release", "releases://saved/{file}", "Saved release notes.", read);
        vec![saved.mime_type("text/markdown").scope_free()]
    }
}

impl Completion for ReleaseNotes {
    fn complete(&mut self, typing: &Typing) -> Result<Vec<String>> {
        Ok(typing.matching(NOTES.list(".")?.into_iter().map(|entry| entry.name)))
    }
}

creel_sdk::export!(ReleaseNotes: tools, resources, completion);
