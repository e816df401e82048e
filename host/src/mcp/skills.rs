//! Skills over MCP: as prompts, and through the skills extension, whose files are resources.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::ErrorData;
use rmcp::model::{
    CacheScope, GetSkillResult, JsonObject, Prompt, Resource, Skill, SkillFrontmatter,
    SkillResource, SkillResources,
};

use super::convert::error;
use super::server::{Context, Server};
use crate::contract::{Body, Code, Failure};
use crate::pipeline::{Extent, ServedSkill};
use crate::runtime::{SKILL_FILE, Tool};
use crate::text;

const SCHEME: &str = "skill://";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn address(skill: &str, path: &str) -> String {
    format!("{SCHEME}{skill}/{}", utf8_percent_encode(path, ESCAPED))
}

/// The arguments with which a skill's tool reads one of its files.
pub fn reading(path: &str) -> JsonObject {
    JsonObject::from_iter([("path".into(), path.into())])
}

/// The arguments with which `tool` reads this address, if it is a skill that has such a file.
pub fn fit(tool: &Tool, uri: &str) -> Option<JsonObject> {
    let skill = tool.skill()?;
    let (name, path) = uri.strip_prefix(SCHEME)?.split_once('/')?;
    let path = percent_decode_str(path).decode_utf8().ok()?;
    (name == skill.name && skill.files.iter().any(|file| *file == path)).then(|| reading(&path))
}

fn description(skill: &ServedSkill) -> String {
    skill.front_matter.get("description").and_then(|it| it.as_str()).unwrap_or_default().into()
}

/// The digests are of what this caller would read, after redaction.
fn entry(skill: ServedSkill) -> Skill {
    let mut front_matter = SkillFrontmatter::new(&skill.name, description(&skill));
    front_matter.extra = skill.front_matter;
    front_matter.extra.retain(|key, _| key != "name" && key != "description");
    let resources = skill.files.iter().map(|(path, body)| {
        let bytes = match body {
            Body::Text(text) => text.as_bytes(),
            Body::Blob(bytes) => bytes,
        };
        let digest = format!("sha256:{}", text::digest(bytes));
        SkillResource::new(address(&skill.name, path), digest, bytes.len() as u64)
    });
    let resources = SkillResources::Files(resources.collect());
    Skill::new(address(&skill.name, SKILL_FILE), front_matter, resources)
}

impl Server {
    async fn served(
        &self,
        context: &Context,
        extent: Extent,
        uri: Option<&str>,
    ) -> Result<impl Iterator<Item = ServedSkill> + use<>, ErrorData> {
        let skills = self.host.skills(self.identity(context)?, extent, |skill| {
            uri.is_none_or(|uri| uri == address(&skill.name, SKILL_FILE))
        });
        Ok(Box::pin(skills).await.map_err(|failure| error(&failure))?.into_iter())
    }

    /// Adds each skill whose name no prompt has.
    pub(super) async fn with_skill_prompts(
        &self,
        mut prompts: Vec<Prompt>,
        context: &Context,
    ) -> Result<Vec<Prompt>, ErrorData> {
        for skill in self.served(context, Extent::FrontMatter, None).await? {
            if prompts.iter().all(|prompt| prompt.name != skill.name) {
                prompts.push(Prompt::new(&skill.name, Some(description(&skill)), None));
            }
        }
        Ok(prompts)
    }

    pub(super) async fn with_skill_resources(
        &self,
        mut resources: Vec<Resource>,
        context: &Context,
    ) -> Result<Vec<Resource>, ErrorData> {
        for skill in self.served(context, Extent::FrontMatter, None).await? {
            let mut listed = Resource::new(address(&skill.name, SKILL_FILE), &skill.name);
            listed.description = Some(description(&skill));
            listed.mime_type = Some("text/markdown".into());
            resources.push(listed);
        }
        Ok(resources)
    }

    pub(super) async fn skill_entries(&self, context: &Context) -> Result<Vec<Skill>, ErrorData> {
        Ok(self.served(context, Extent::Whole, None).await?.map(entry).collect())
    }

    pub(super) async fn skill_entry(
        &self,
        uri: &str,
        context: &Context,
    ) -> Result<GetSkillResult, ErrorData> {
        let message = "This profile has no such skill. List the skills again.";
        let skill = self.served(context, Extent::Whole, Some(uri)).await?.next();
        let skill = skill.ok_or_else(|| error(&Failure::new(Code::ToolNotAllowed, message)))?;
        Ok(GetSkillResult::new(entry(skill)).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }
}
