//! Skills that the host reads unasked: for a prompt, or for a list with digests. That is judged,
//! reviewed and recorded like a call, and uses up no quota.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Host;
use super::act::{Act, Kind};
use super::chain::Chain;
use super::context::CallContext;
use super::judge::{Mode, Refusal, judge};
use super::run::Stop;
use super::supervisor::Client;
use crate::audit::Event;
use crate::capabilities::Charging;
use crate::contract::skills::Skill;
use crate::contract::{Body, Code, Content, Document, Failure};
use crate::identity::Identity;
use crate::runtime::{SKILL_FILE, Snapshot, Tool};
use crate::text;

const PREAMBLE: &str = "When a request fits the description of one of these skills, follow it.";

/// A skill as one caller gets it.
pub struct ServedSkill {
    pub name: String,
    pub front_matter: Map<String, Value>,
    /// By path. Without `SKILL.md` if no file was wanted, and without any that is withheld.
    pub files: Vec<(String, Body)>,
}

/// How much of each skill to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    FrontMatter,
    Instructions,
    Whole,
}

impl Host {
    /// The skills that the caller may use and `wanted` picks. One that is withheld is left out.
    pub async fn skills(
        self: &Arc<Self>,
        identity: &Arc<Identity>,
        extent: Extent,
        wanted: impl Fn(&Skill) -> bool,
    ) -> Result<Vec<ServedSkill>, Failure> {
        let snapshot = self.snapshot();
        let (profile, catalog) =
            (self.active_profile(&snapshot, identity).await?, snapshot.catalog().await);
        let mut served = Vec::new();
        for tool in catalog.offers().filter(|tool| catalog.is_open(tool, identity, profile)) {
            let Some(skill) = tool.skill().filter(|skill| wanted(skill)) else { continue };
            let mut files = Vec::new();
            if extent != Extent::FrontMatter {
                let context = self.begin(Arc::clone(&snapshot), identity, Mode::Live);
                let read = context.read_skill(tool, skill, extent).await;
                match context.conclude(Event::Skill, read).await {
                    Ok(read) => files = read,
                    Err(Failure { code: Code::PolicyDenied, .. }) => continue,
                    Err(Failure { message, .. }) => {
                        tracing::warn!("The skill `{}` is left out. {message}", skill.name);
                        continue;
                    }
                }
            }
            let front_matter = front_matter(&snapshot, identity, skill).await?;
            served.extend(front_matter.map(|front_matter| ServedSkill {
                name: skill.name.clone(),
                front_matter,
                files,
            }));
        }
        Ok(served)
    }

    /// For the system prompt of an agent that may have no way to open a skill: each whole, or not
    /// at all, within `hooks.skills`. Those that name tools go first.
    pub async fn skills_for_prompt(self: &Arc<Self>, identity: &Arc<Identity>) -> String {
        let budget = usize::try_from(self.snapshot().config.hooks.skills.0).unwrap_or(usize::MAX);
        let (mut prompt, mut left_out) = (String::from(PREAMBLE), Vec::new());
        for names_tools in [true, false].into_iter().filter(|_| budget > 0) {
            let wanted =
                |skill: &Skill| skill.tools.is_empty() != names_tools && is_for_models(skill);
            let skills = self.skills(identity, Extent::Instructions, wanted).await;
            for ServedSkill { name, files, .. } in skills.unwrap_or_default() {
                let [(_, Body::Text(text))] = &*files else { continue };
                let section = format!("\n\n<skill name=\"{name}\">\n{}\n</skill>", text.trim());
                if prompt.len() + section.len() <= budget {
                    prompt += &section;
                } else {
                    left_out.push(name);
                }
            }
        }
        if !left_out.is_empty() {
            tracing::warn!(
                "The prompt of `{}` has no room for the skills `{}`. Raise `hooks.skills`, or name them in the profile's `except` as `skill:NAME`.",
                identity.principal.profile,
                left_out.join("`, `")
            );
        }
        if prompt == PREAMBLE { String::new() } else { prompt }
    }
}

/// Claude Code and OpenClaw both keep a skill for people alone with this key.
fn is_for_models(skill: &Skill) -> bool {
    let fields: Value = serde_json::from_str(&skill.front_matter).unwrap_or_default();
    let disabled = &fields["disable-model-invocation"];
    *disabled != true && *disabled != "true"
}

/// `None` if redaction has left it unusable.
async fn front_matter(
    snapshot: &Snapshot,
    identity: &Identity,
    skill: &Skill,
) -> Result<Option<Map<String, Value>>, Failure> {
    let chain = Chain::new(snapshot, identity, Charging::Waive);
    let fields = serde_json::from_str(&chain.redact(skill.front_matter.clone()).await?).ok();
    Ok(fields.filter(|it: &Map<_, _>| it.get("name").is_some_and(|name| *name == *skill.name)))
}

impl CallContext {
    async fn read_skill(
        self: &Arc<Self>,
        tool: &Tool,
        skill: &Skill,
        extent: Extent,
    ) -> Result<Vec<(String, Body)>, Failure> {
        {
            let mut draft = self.draft.lock();
            draft.tool = tool.name().into();
            draft.component_digest = Some(tool.component.digest().into());
        }
        let mut files = vec![(SKILL_FILE.into(), self.read_skill_file(tool, SKILL_FILE).await?)];
        for path in skill.files.iter().filter(|it| extent == Extent::Whole && *it != SKILL_FILE) {
            match self.read_skill_file(tool, path).await {
                Ok(body) => files.push((path.clone(), body)),
                Err(failure) => {
                    let why =
                        self.chain().for_audit(format!("`{path}`. {}", failure.message)).await;
                    tracing::warn!("The skill `{}` is listed without {why}", skill.name);
                }
            }
        }
        Ok(files)
    }

    async fn read_skill_file(self: &Arc<Self>, tool: &Tool, path: &str) -> Result<Body, Failure> {
        let act = Act::new(
            Kind::Skill,
            self.call_of(tool.subject()),
            text::json(&json!({ "path": path })),
        );
        let permit =
            judge(self, Act { tool: Some(tool), ..act }).await.map_err(Refusal::into_failure)?;
        let (output, origin) =
            self.run_tool(permit, tool, Client::default()).await.map_err(Stop::into_failure)?;
        match self.review_output(tool, origin, None, output).await?.content.pop() {
            Some(Content::Document(Document { body, .. })) => Ok(body),
            _ => Err(Failure::new(Code::PolicyDenied, "The policy withheld all of it.")),
        }
    }
}
