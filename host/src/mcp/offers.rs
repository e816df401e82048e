//! Prompts, resources and completion, as calls to the tools that stand for them.

use rmcp::ErrorData;
use rmcp::model::{
    CacheScope, CompleteRequestParams, CompleteResult, CompletionInfo, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, JsonObject, Prompt, PromptArgument, PromptMessage,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Reference, Resource,
    ResourceTemplate, Role,
};
use serde_json::json;

use super::convert::{self, error};
use super::rounds::{Ending, Round};
use super::server::{Attempt, Context, Server};
use super::skills;
use crate::contract::prompts::Speaker;
use crate::contract::{Body, Code, Content, Document, Failure};
use crate::pipeline::Dialogue;
use crate::runtime::{Offer, SKILL_FILE, Speakers, Tool};

pub fn prompt(tool: &Tool) -> Option<Prompt> {
    let Offer::Prompt(prompt) = tool.offer()? else { return None };
    let arguments = prompt.arguments.iter().map(|argument| {
        let mut listed = PromptArgument::new(&argument.name);
        (listed.description, listed.required) =
            (argument.description.clone(), Some(argument.required));
        listed
    });
    let own = || Prompt::new(&prompt.name, Some(&prompt.description), Some(arguments.collect()));
    Some(convert::pinned(tool).unwrap_or_else(own))
}

pub fn resource(tool: &Tool) -> Option<Resource> {
    let Offer::Resource { info, template } = tool.offer()? else { return None };
    let mut listed = Resource::new(&info.uri, &info.name);
    (listed.description, listed.mime_type) =
        (Some(info.description.clone()), info.mime_type.clone());
    template.is_fixed().then(|| convert::pinned(tool).unwrap_or(listed))
}

pub fn resource_template(tool: &Tool) -> Option<ResourceTemplate> {
    let Offer::Resource { info, template } = tool.offer()? else { return None };
    let mut listed = ResourceTemplate::new(&info.uri, &info.name);
    (listed.description, listed.mime_type) =
        (Some(info.description.clone()), info.mime_type.clone());
    (!template.is_fixed()).then(|| convert::pinned(tool).unwrap_or(listed))
}

/// A hidden resource and a missing one get the same answer.
pub fn not_found(uri: &str) -> ErrorData {
    let failure = Failure::new(
        Code::ToolNotAllowed,
        "This profile has no such resource. List the resources again.",
    );
    ErrorData::resource_not_found(failure.render(), Some(json!({ "uri": uri })))
}

impl Server {
    /// What `view` makes of each prompt, resource and completion that the caller may use.
    pub(super) async fn offers<T>(
        &self,
        context: &Context,
        view: impl Fn(&Tool) -> Option<T>,
    ) -> Result<Vec<T>, ErrorData> {
        let (snapshot, identity) = (self.host.snapshot(), self.identity(context)?);
        let profile = self
            .host
            .active_profile(&snapshot, identity)
            .await
            .map_err(|failure| error(&failure))?;
        let catalog = snapshot.catalog().await;
        let open = catalog.offers().filter(|tool| catalog.is_open(tool, identity, profile));
        Ok(open.filter_map(view).collect())
    }

    pub(super) async fn fill_prompt(
        &self,
        params: GetPromptRequestParams,
        context: &Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let (prompt, skill) = (Offer::prompt_name(&params.name), Offer::skill_name(&params.name));
        let open = self.offers(context, |tool| Some(tool.name().to_owned())).await;
        let is_skill = open.is_ok_and(|open| open.contains(&skill) && !open.contains(&prompt));
        let (tool, arguments) = match is_skill {
            true => (skill, skills::reading(SKILL_FILE)),
            false => (prompt, params.arguments.unwrap_or_default()),
        };
        let round = Round {
            identity: self.identity(context)?,
            tool: &tool,
            arguments,
            responses: params.input_responses,
            state: params.request_state,
        };
        let output = match self.call_with_questions(round, context).await? {
            Ending::Output(output) => output,
            Ending::Failure(failure) => return Err(error(&failure)),
            Ending::Later(questions) => return Ok((*questions).into()),
        };
        let known = output.structured.and_then(|json| serde_json::from_str(&json).ok());
        let Speakers { speakers } = known.unwrap_or_default();
        let messages = output.content.into_iter().enumerate().map(|(index, content)| {
            let is_models = speakers.get(index) == Some(&Speaker::Assistant);
            let role = if is_models { Role::Assistant } else { Role::User };
            let content = match content {
                Content::Document(Document { body: Body::Text(text), .. }) if is_skill => {
                    Content::Text(text)
                }
                content => content,
            };
            PromptMessage::new(role, convert::content(content))
        });
        Ok(GetPromptResult::new(messages.collect()).into())
    }

    /// The tool that stands for an address, and its arguments. Within a component the closest fit
    /// wins. Between components none does, so that one cannot answer in another's place.
    pub(super) async fn locate(
        &self,
        uri: &str,
        context: &Context,
    ) -> Result<Option<(String, JsonObject)>, ErrorData> {
        let fit = |tool: &Tool| {
            let variables = match tool.offer()? {
                Offer::Resource { template, .. } => template.read(uri)?,
                Offer::Link if tool.component.server()?.has_linked(uri) => {
                    JsonObject::from_iter([("uri".into(), uri.into())])
                }
                _ => skills::fit(tool, uri)?,
            };
            Some((tool.component.name.clone(), tool.name().to_owned(), variables))
        };
        let fits = self.offers(context, fit).await?;
        if let Some([(one, ..), (other, ..)]) = fits.windows(2).find(|pair| pair[0].0 != pair[1].0)
        {
            return Err(error(&Failure::new(
                Code::Conflict,
                format!(
                    "`{one}` and `{other}` each serve this address. The operator must hide one."
                ),
            )));
        }
        let guessed = |variables: &JsonObject| -> usize {
            variables.values().filter_map(|value| value.as_str()).map(str::len).sum()
        };
        let closest = fits.into_iter().min_by_key(|(.., variables)| guessed(variables));
        Ok(closest.map(|(_, name, variables)| (name, variables)))
    }

    pub(super) async fn fetch_resource(
        &self,
        params: ReadResourceRequestParams,
        context: &Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = params.uri;
        // No tool has a space in its name, so a miss is refused, counted and recorded like any.
        let missing = || (Offer::resource_name(&format!(" {uri}")), JsonObject::new());
        let (tool, arguments) = self.locate(&uri, context).await?.unwrap_or_else(missing);
        let round = Round {
            identity: self.identity(context)?,
            tool: &tool,
            arguments,
            responses: params.input_responses,
            state: params.request_state,
        };
        let output = match self.call_with_questions(round, context).await? {
            Ending::Output(output) if !output.content.is_empty() => output,
            Ending::Output(_) => {
                return Err(error(&Failure::new(
                    Code::PolicyDenied,
                    "The policy withheld all of this resource.",
                )));
            }
            Ending::Failure(Failure { code: Code::ToolNotAllowed, .. }) => {
                return Err(not_found(&uri));
            }
            Ending::Failure(failure @ Failure { code: Code::ParamInvalid, .. }) => {
                return Err(ErrorData { message: failure.render().into(), ..not_found(&uri) });
            }
            Ending::Failure(failure) => return Err(error(&failure)),
            Ending::Later(questions) => return Ok((*questions).into()),
        };
        // A server's resource may have parts, each with an address of its own.
        let has_parts = output.content.len() > 1;
        let contents = output.content.into_iter().filter_map(|content| match content {
            Content::Document(part) if has_parts => Some(convert::document(part)),
            Content::Document(it) => Some(convert::document(Document { uri: uri.clone(), ..it })),
            _ => None,
        });
        let mut result = ReadResourceResult::new(contents.collect());
        (result.ttl_ms, result.cache_scope) = (Some(0), Some(CacheScope::Private));
        Ok(result.into())
    }

    pub(super) async fn suggest(
        &self,
        params: CompleteRequestParams,
        context: &Context,
    ) -> Result<CompleteResult, ErrorData> {
        let is_meant = |tool: &Tool| match (&params.r#ref, tool.offer()?) {
            (Reference::Prompt(wanted), Offer::Prompt(prompt)) => Some(wanted.name == prompt.name),
            (Reference::Resource(wanted), Offer::Resource { info, .. }) => {
                Some(wanted.uri == info.uri)
            }
            _ => None,
        };
        let owners =
            self.offers(context, |tool| is_meant(tool)?.then(|| tool.name().to_owned())).await?;
        let [owner] = &*owners else {
            let message = "This profile has no such prompt or resource. List them again.";
            return Err(error(&Failure::new(Code::ToolNotAllowed, message)));
        };
        let tool = Offer::completion_name(owner);
        if self.host.snapshot().catalog().await.get(&tool).is_none() {
            return Ok(CompleteResult::default());
        }
        let others = params.context.and_then(|context| context.arguments).unwrap_or_default();
        let arguments = JsonObject::from_iter([
            ("argument".into(), params.argument.name.into()),
            ("typed".into(), params.argument.value.into()),
            ("others".into(), json!(others)),
        ]);
        let attempt = Attempt { arguments, approval: None, dialogue: Dialogue::default() };
        let answer = self.call(self.identity(context)?, &tool, attempt, context).await;
        let output = answer.without_user().map_err(|failure| error(&failure))?;
        let values = output.content.into_iter().filter_map(|content| match content {
            Content::Text(value) => Some(value),
            _ => None,
        });
        let completion = CompletionInfo::new(values.collect());
        Ok(CompleteResult::new(completion.map_err(|flaw| ErrorData::internal_error(flaw, None))?))
    }
}
