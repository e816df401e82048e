//! Answers MCP requests, in every revision, from the host.

use std::sync::Arc;

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult,
    CancelledNotificationParam, CompleteRequestParams, CompleteResult, CustomRequest, CustomResult,
    DiscoverResult, ErrorCode, GetPromptRequestParams, GetPromptResponse, GetSkillRequestParams,
    GetSkillResult, Implementation, InitializeRequestParams, InitializeResult, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListSkillsResult, ListToolsResult,
    PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities,
    ServerConfig, SubscribeRequestParams, SubscriptionFilter, Tool, UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, RoleServer, SubscriptionContext};
use rmcp::{ErrorData, ServerHandler};

use super::checks::Check;
use super::notices::Swaps;
use super::rounds::{Ending, Round};
use super::server::Server;
use super::{convert, offers};
use crate::identity::EntryPoint;

/// Under this key Claude Code sends the id that its hooks were given for the same call.
const CLAUDE_CALL_ID: &str = "claudecode/toolUseId";

/// The addresses that one session subscribes to, together.
const MAX_SUBSCRIBED_BYTES: usize = 64 << 10;

/// A list is this caller's, and an edit may change it at any moment.
macro_rules! private_list {
    ($result:ty, $items:expr) => {{
        let mut list = <$result>::with_all_items($items);
        (list.ttl_ms, list.cache_scope) = (Some(0), Some(CacheScope::Private));
        list
    }};
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe()
            .enable_completions()
            .enable_skills()
            .build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("creel", crate::VERSION))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let mut result = self.negotiate_initialize(&request)?;
        self.narrow(&mut result.capabilities, &context);
        result.instructions = Box::pin(self.instructions(&context)).await?;
        context.peer.set_peer_info(request);
        Ok(result)
    }

    async fn discover(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        self.narrow(&mut info.capabilities, &context);
        info.instructions = Box::pin(self.instructions(&context)).await?;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let snapshot = self.host.snapshot();
        let tools = self.host.listing(&snapshot, self.identity(&context)?).await;
        let tools = tools
            .map_err(|failure| ErrorData::invalid_request(failure.render(), None))?
            .into_iter();
        Ok(private_list!(ListToolsResult, tools.map(convert::tool).collect()))
    }

    /// Only the HTTP header checks read this, and only for a schema that asks for them.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let snapshot = self.host.snapshot();
        let tool = snapshot.settled_catalog()?.get(name)?;
        tool.declared().input_schema.contains("x-mcp-header").then(|| convert::tool(tool))
    }

    async fn call_tool(
        &self,
        mut params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if Check::passes(&context, &self.calls) {
            return Ok(CallToolResult::success(Vec::new()).into());
        }
        let identity = self.identity(&context)?;
        let call_id = context.meta.get(CLAUDE_CALL_ID).and_then(|id| id.as_str());
        let holder = match (&mut params.arguments, call_id) {
            (Some(arguments), _) if identity.entry_point == EntryPoint::Plugin => {
                Box::pin(self.host.redeem(&params.name, arguments)).await
            }
            (_, Some(id)) => Box::pin(self.host.in_thread_of(identity, id)).await,
            _ => Ok(None),
        };
        let holder = match holder {
            Ok(holder) => holder,
            Err(failure) => return Ok(convert::failure(&failure).into()),
        };
        let identity = holder.as_ref().unwrap_or(identity);
        let round = Round {
            identity,
            tool: &params.name,
            arguments: params.arguments.unwrap_or_default(),
            responses: params.input_responses,
            state: params.request_state,
        };
        Ok(match self.call_with_questions(round, &context).await? {
            Ending::Output(output) => convert::output(output).into(),
            Ending::Failure(failure) => convert::failure(&failure).into(),
            Ending::Later(questions) => (*questions).into(),
        })
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let prompts = self.offers(&context, offers::prompt).await?;
        Ok(private_list!(ListPromptsResult, self.with_skill_prompts(prompts, &context).await?))
    }

    async fn get_prompt(
        &self,
        params: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        Box::pin(self.fill_prompt(params, &context)).await
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let resources = self.offers(&context, offers::resource).await?;
        Ok(private_list!(
            ListResourcesResult,
            self.with_skill_resources(resources, &context).await?
        ))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(private_list!(
            ListResourceTemplatesResult,
            self.offers(&context, offers::resource_template).await?
        ))
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        Box::pin(self.fetch_resource(params, &context)).await
    }

    async fn list_skills(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListSkillsResult, ErrorData> {
        Ok(private_list!(ListSkillsResult, self.skill_entries(&context).await?))
    }

    async fn get_skill(
        &self,
        params: GetSkillRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetSkillResult, ErrorData> {
        self.skill_entry(&params.uri, &context).await
    }

    async fn subscribe(
        &self,
        params: SubscribeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let found = Box::pin(self.locate(&params.uri, &context)).await?;
        found.ok_or_else(|| offers::not_found(&params.uri))?;
        let mut subscribed = self.subscribed.lock();
        if subscribed.iter().chain([&params.uri]).map(String::len).sum::<usize>()
            > MAX_SUBSCRIBED_BYTES
        {
            return Err(ErrorData::invalid_params(
                "There are too many subscriptions. End some first.",
                None,
            ));
        }
        subscribed.insert(params.uri);
        Ok(())
    }

    async fn unsubscribe(
        &self,
        params: UnsubscribeRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.subscribed.lock().remove(&params.uri);
        Ok(())
    }

    async fn complete(
        &self,
        params: CompleteRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CompleteResult, ErrorData> {
        Box::pin(self.suggest(params, &context)).await
    }

    /// A request whose parameters do not fit its method arrives here too.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Err(match request.method.as_str() {
            "tools/call" => ErrorData::invalid_params(
                "tools/call needs `params` with a `name`, and `arguments` as an object.",
                None,
            ),
            _ => ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                "No such method, or its `params` do not fit it. Try tools/list.",
                None,
            ),
        })
    }

    /// rmcp cancels the calls that went through it.
    async fn on_cancelled(
        &self,
        params: CancelledNotificationParam,
        _: NotificationContext<RoleServer>,
    ) {
        params.request_id.iter().for_each(|id| self.calls.cancel(id));
    }

    /// Clients with a session hear of swaps for as long as it lasts.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let telling =
            Swaps::new(self.host.swaps()).tell_session(context.peer, Arc::clone(&self.subscribed));
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(telling));
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    /// Clients without a session hear of swaps while they listen.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        tokio::select! {
            () = context.cancelled() => Ok(()),
            () = Swaps::new(self.host.swaps()).tell_listener(&context) => Ok(()),
        }
    }
}
