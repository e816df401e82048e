//! Prompts, resources and completions, each declared as a read tool that no list of tools shows.
//! That puts them on the one path that every call takes.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::component::{Declared, Manifest};
use super::template::Template;
use crate::contract::completion::Target;
use crate::contract::prompts::{Message, Prompt, Speaker};
use crate::contract::resources::ResourceInfo;
use crate::contract::skills::Skill;
use crate::contract::{Audience, Conduct, Effect, Output, Scoping, tools};
use crate::text;

/// What MCP lets one completion return.
pub const MAX_SUGGESTIONS: usize = 100;

#[derive(Serialize, Deserialize)]
pub enum Offer {
    Prompt(Prompt),
    Resource {
        info: ResourceInfo,
        template: Template,
    },
    /// `owner` is the served name of the prompt or the resource.
    Completion {
        target: Target,
        owner: String,
    },
    Skill(Skill),
    /// Any resource of a server that one of its results has linked to.
    Link,
}

/// The arguments of a completion.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Typing {
    pub argument: String,
    pub typed: String,
    pub others: Map<String, Value>,
}

/// Who speaks each block of a prompt's output. It travels as the structured content.
#[derive(Default, Serialize, Deserialize)]
pub struct Speakers {
    pub speakers: Vec<Speaker>,
}

impl Offer {
    pub fn prompt_name(name: &str) -> String {
        format!("prompt:{name}")
    }

    pub fn resource_name(name: &str) -> String {
        format!("resource:{name}")
    }

    pub fn completion_name(owner: &str) -> String {
        format!("completion:{owner}")
    }

    pub fn skill_name(name: &str) -> String {
        format!("skill:{name}")
    }

    pub(super) fn declare(self, name: String, schema: &Value, scoping: Scoping) -> Declared {
        let conduct = Conduct {
            effect: Effect::Read,
            audience: Audience::Everyone,
            scoping,
            overwrites: false,
            reveals_secret: false,
            methods: Vec::new(),
        };
        let tool = tools::Tool {
            name: name.clone(),
            description: String::new(),
            input_schema: text::json(schema),
            output_schema: None,
            conduct,
            deadline_ms: None,
        };
        Declared { served_name: name, tool, offer: Some(self), pinned: None }
    }
}

pub fn prompt_output(messages: Vec<Message>) -> Output {
    let (speakers, content) = messages.into_iter().map(|it| (it.speaker, it.content)).unzip();
    Output { content, structured: serde_json::to_string(&Speakers { speakers }).ok() }
}

/// The schema of an object of strings, from each one's name and whether it is required.
fn strings<'a>(members: impl Iterator<Item = (&'a str, bool)> + Clone) -> Value {
    let properties: Map<_, _> =
        members.clone().map(|(name, _)| (name.into(), json!({ "type": "string" }))).collect();
    let required: Vec<_> =
        members.filter_map(|(name, required)| required.then_some(name)).collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

impl Manifest {
    pub(super) fn offer_prompt(&mut self, prompt: Prompt, completes: bool) {
        if self.accepts_name("prompt", &prompt.name) {
            let schema = strings(prompt.arguments.iter().map(|it| (&*it.name, it.required)));
            let target = completes.then(|| Target::Prompt(prompt.name.clone()));
            let (name, scoping) = (Offer::prompt_name(&prompt.name), prompt.scoping.clone());
            self.offer(Offer::Prompt(prompt).declare(name, &schema, scoping), target);
        }
    }

    pub(super) fn offer_resource(&mut self, info: ResourceInfo, completes: bool) {
        if !self.accepts_name("resource", &info.name) {
            return;
        }
        let Some(template) = Template::parse(&info.uri) else {
            return self.complaints.push(format!(
                "its resource `{}` is not served: its address needs a scheme, and may hold only `{{name}}` and `{{+name}}`, with text between them",
                info.name
            ));
        };
        let schema = strings(template.variables().map(|name| (name, true)));
        let target =
            (completes && !template.is_fixed()).then(|| Target::Template(info.name.clone()));
        let (name, scoping) = (Offer::resource_name(&info.name), info.scoping.clone());
        self.offer(Offer::Resource { info, template }.declare(name, &schema, scoping), target);
    }

    fn accepts_name(&mut self, kind: &str, name: &str) -> bool {
        let fits = text::is_name(name, 64, false);
        if !fits {
            self.complaints.push(format!(
                "its {kind} `{}` is not served: a name is 1 to 64 letters, digits, `_` and `-`",
                text::shorten(name.into(), 80)
            ));
        }
        fits
    }

    fn offer(&mut self, declared: Declared, completion: Option<Target>) {
        if let Some(target) = completion {
            // Suggestions would name what lies outside a caller's scope.
            let is_free = declared.tool.conduct.scoping == Scoping::Free;
            let scoping = if is_free { Scoping::Free } else { Scoping::Undeclared };
            let mut schema = strings([("argument", true), ("typed", true)].into_iter());
            schema["properties"]["others"] = json!({ "type": "object" });
            let owner = declared.served_name.clone();
            let name = Offer::completion_name(&owner);
            self.offers.push(Offer::Completion { target, owner }.declare(name, &schema, scoping));
        }
        self.offers.push(declared);
    }
}
