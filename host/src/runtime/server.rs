//! A server as a component: its pins are its manifest, and a call goes to it in place of an instance.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::component::{Body, Declared, Manifest, Pinned};
use super::offers::{self, MAX_SUGGESTIONS, Typing};
use super::{Component, LoadError, Offer, Runtime, Tool, schema};
use crate::capabilities::Supervisor;
use crate::contract::completion::Target;
use crate::contract::prompts::{Argument, Prompt};
use crate::contract::resources::ResourceInfo;
use crate::contract::{Audience, Conduct, Effect, Failure, Output, Scoping, tools};
use crate::identity::Identity;
use crate::servers::{Pins, Request, Server, ServerError, Settings, answers};
use crate::text;

const MAX_NAME_LEN: usize = 64;

impl Pinned {
    fn of(item: &Value, served_name: Option<&str>) -> Self {
        let mut listing = item.clone();
        served_name.into_iter().for_each(|name| listing["name"] = name.into());
        // Creel's own clients need no task.
        let execution = listing.as_object_mut().and_then(|it| it.shift_remove("execution"));
        Self {
            own_name: string(item, "name"),
            listing: text::json(&listing),
            is_open_world: item["annotations"]["openWorldHint"] != false,
            needs_task: execution.is_some_and(|it| it["taskSupport"] == "required"),
        }
    }
}

fn string(item: &Value, key: &str) -> String {
    item[key].as_str().unwrap_or_default().into()
}

impl Component {
    pub(super) fn load_server(runtime: &Runtime, settings: Settings) -> Result<Self, LoadError> {
        let unpinned = || LoadError::Unreviewed(settings.name.clone());
        let digest = settings.entry.sha256.clone().ok_or_else(unpinned)?;
        let is_there = settings.pin_file().is_some_and(|file| file.is_file());
        let key =
            format!("server of {digest} as {} after {}", settings.name, settings.entry.prefix);
        let manifest = match runtime.cache.get(&key).filter(|_| is_there) {
            Some(manifest) => manifest,
            None => {
                let pins = settings.pins().ok().flatten().ok_or_else(unpinned)?;
                let manifest = Manifest::of_server(&settings, &pins);
                runtime.cache.put(&key, &manifest);
                manifest
            }
        };
        let (name, grant) = (settings.name.clone(), Arc::new(settings.grant.clone()));
        Ok(Self::new(name, manifest, Body::Server(Box::new(Server::new(settings))), grant))
    }
}

impl Manifest {
    pub fn of_server(settings: &Settings, pins: &Pins) -> Self {
        let mut manifest = Self::empty(&settings.name, &pins.server_version);
        let mut taken = BTreeSet::new();
        // Names that differ only in what a name cannot hold are told apart by a number.
        let mut name_of = |kind: &'static str, item: &Value| {
            let whole = [&*settings.entry.prefix, &string(item, "name")].concat();
            let numbered =
                (2..).map(|n| format!("{}-{n}", text::to_name(&whole, MAX_NAME_LEN - 5)));
            let mut names = [text::to_name(&whole, MAX_NAME_LEN)].into_iter().chain(numbered);
            names.find(|name| taken.insert((kind, name.clone()))).unwrap_or_default()
        };
        let mut seen = BTreeSet::new();
        for tool in pins.tools.iter().filter(|tool| seen.insert(tool["name"].as_str())) {
            let name = name_of("tool", tool);
            match declare_tool(&name, tool.clone()) {
                Ok(declared) => manifest.tools.push(declared),
                Err(flaw) => {
                    manifest.complaints.push(format!("its tool `{name}` is not served: {flaw}"))
                }
            }
        }
        for prompt in &pins.prompts {
            let (name, before) = (name_of("prompt", prompt), manifest.offers.len());
            let arguments =
                prompt["arguments"].as_array().into_iter().flatten().map(|it| Argument {
                    name: string(it, "name"),
                    description: None,
                    required: it["required"] == true,
                });
            let (description, scoping) = (string(prompt, "description"), Scoping::Undeclared);
            let declared =
                Prompt { name: name.clone(), description, arguments: arguments.collect(), scoping };
            manifest.offer_prompt(declared, pins.completes);
            manifest.offers[before..]
                .iter_mut()
                .for_each(|it| it.pinned = Some(Pinned::of(prompt, Some(&name))));
        }
        for resource in pins.resources.iter().chain(&pins.templates) {
            let before = manifest.offers.len();
            let info = ResourceInfo {
                name: name_of("resource", resource),
                uri: string(
                    resource,
                    if resource["uri"].is_string() { "uri" } else { "uriTemplate" },
                ),
                description: string(resource, "description"),
                mime_type: resource["mimeType"].as_str().map(String::from),
                scoping: Scoping::Undeclared,
            };
            let uri = info.uri.clone();
            manifest.offer_resource(info, pins.completes);
            let pinned = || Pinned { own_name: uri.clone(), ..Pinned::of(resource, None) };
            manifest.offers[before..].iter_mut().for_each(|it| it.pinned = Some(pinned()));
        }
        if pins.has_resources {
            let name = Offer::resource_name(&format!("{}-link", settings.name));
            let schema = json!({ "type": "object", "properties": { "uri": { "type": "string" } }, "required": ["uri"] });
            let pinned = Some(Pinned { is_open_world: true, ..Pinned::default() });
            manifest.offers.push(Declared {
                pinned,
                ..Offer::Link.declare(name, &schema, Scoping::Undeclared)
            });
        }
        manifest
    }
}

/// Without annotations a tool counts as destructive, as MCP says.
fn declare_tool(name: &str, mut item: Value) -> Result<Declared, String> {
    if !item["inputSchema"].is_object() {
        item["inputSchema"] = json!({});
    }
    if item["inputSchema"].get("type").is_none() {
        item["inputSchema"]["type"] = "object".into();
    }
    if item["outputSchema"]["type"] != "object" {
        item.as_object_mut().and_then(|it| it.shift_remove("outputSchema"));
    }
    let effect = match &item["annotations"] {
        hints if hints["readOnlyHint"] == true => Effect::Read,
        hints if hints["destructiveHint"] == false => Effect::Write,
        _ => Effect::Destructive,
    };
    let tool = tools::Tool {
        name: name.into(),
        description: string(&item, "description"),
        input_schema: schema::checkable(&item["inputSchema"])
            .map_err(|flaw| format!("its input schema {flaw}"))?,
        output_schema: item.get("outputSchema").map(text::json),
        conduct: Conduct {
            effect,
            audience: Audience::Everyone,
            scoping: Scoping::Undeclared,
            overwrites: effect == Effect::Destructive,
            reveals_secret: false,
            methods: Vec::new(),
        },
        deadline_ms: None,
    };
    Ok(Declared {
        served_name: name.into(),
        tool,
        offer: None,
        pinned: Some(Pinned::of(&item, Some(name))),
    })
}

pub async fn call(
    server: &Server,
    tool: &Tool,
    identity: &Identity,
    arguments: &str,
    supervisor: &dyn Supervisor,
    log: &mut String,
) -> Result<Output, Failure> {
    let answer = server.call(request(tool, arguments), identity, supervisor, log).await?;
    let output =
        read_answer(tool, answer).map_err(|error| server.failure(&error, Some(tool.effect())))?;
    server.remember_links(&output);
    Ok(output)
}

fn request<'a>(tool: &'a Tool, arguments: &str) -> Request<'a> {
    let own_name = tool.pinned().map_or("", |pinned| &pinned.own_name);
    let by_name = || format!(r#""name":{},"arguments":{arguments}"#, text::json(&own_name));
    let variables = || serde_json::from_str::<Map<String, Value>>(arguments).unwrap_or_default();
    let reading = |uri: Value| ("resources/read", format!(r#""uri":{uri}"#));
    let (method, params) = match tool.offer() {
        None => ("tools/call", by_name()),
        Some(Offer::Prompt(_)) => ("prompts/get", by_name()),
        Some(Offer::Resource { template, .. }) => reading(template.fill(&variables()).into()),
        Some(Offer::Link | Offer::Skill(_)) => {
            reading(variables().remove("uri").unwrap_or_default())
        }
        Some(Offer::Completion { target, .. }) => {
            let reference = match target {
                Target::Prompt(_) => json!({ "type": "ref/prompt", "name": own_name }),
                Target::Template(_) => json!({ "type": "ref/resource", "uri": own_name }),
            };
            let Typing { argument, typed, others } =
                serde_json::from_str(arguments).unwrap_or_default();
            let (argument, context) =
                (json!({ "name": argument, "value": typed }), json!({ "arguments": others }));
            (
                "completion/complete",
                format!(r#""ref":{reference},"argument":{argument},"context":{context}"#),
            )
        }
    };
    Request {
        method,
        params,
        tool: tool.offer().is_none().then_some(own_name),
        needs_task: tool.pinned().is_some_and(|pinned| pinned.needs_task),
        effect: tool.effect(),
    }
}

fn read_answer(tool: &Tool, answer: Value) -> Result<Output, ServerError> {
    let content = match tool.offer() {
        None => return answers::tool_output(answer),
        Some(Offer::Prompt(_)) => return answers::messages(answer).map(offers::prompt_output),
        Some(Offer::Completion { .. }) => {
            answers::suggestions(answer)?.into_iter().take(MAX_SUGGESTIONS).collect()
        }
        Some(Offer::Resource { .. } | Offer::Link | Offer::Skill(_)) => answers::documents(answer)?,
    };
    Ok(Output { content, structured: None })
}
