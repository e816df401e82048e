//! Answers MCP requests, in every revision, from the host.

use std::sync::Arc;

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CustomRequest, CustomResult,
    DiscoverResult, ErrorCode, Implementation, InitializeRequestParams, InitializeResult,
    JsonObject, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
    ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
};
use rmcp::service::{NotificationContext, RequestContext, RoleServer, SubscriptionContext};
use rmcp::{ErrorData, ServerHandler};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::approval::{self, Asked, Reply};
use super::convert;
use crate::contract::{Code, Failure};
use crate::identity::{Door, Identity};
use crate::pipeline::{Answer, Host, Progress, ToolCall};

/// A tool that reports progress faster than the client reads it waits here.
const PROGRESS_QUEUE: usize = 16;

/// Lives as long as a session, or as one stateless request. All state is the host's.
pub struct Server {
    host: Arc<Host>,
    /// The caller on stdio. Over HTTP, each request carries its own.
    identity: Option<Arc<Identity>>,
    ended: CancellationToken,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.ended.cancel();
    }
}

impl Server {
    pub fn new(host: Arc<Host>, identity: Option<Arc<Identity>>) -> Self {
        Self { host, identity, ended: CancellationToken::new() }
    }

    fn identity<'a>(
        &'a self,
        context: &'a RequestContext<RoleServer>,
    ) -> Result<&'a Arc<Identity>, ErrorData> {
        let from_request = || context.extensions.get::<http::request::Parts>()?.extensions.get();
        self.identity
            .as_ref()
            .or_else(from_request)
            .ok_or_else(|| ErrorData::invalid_request("The caller is not known.", None))
    }

    async fn instructions(
        &self,
        context: &RequestContext<RoleServer>,
    ) -> Result<Option<String>, ErrorData> {
        let identity = self.identity(context)?;
        // The plugin puts each agent's own boundary into its prompt.
        if identity.door == Door::Plugin {
            return Ok(None);
        }
        Ok(Some(self.host.boundary(identity).await).filter(|boundary| !boundary.is_empty()))
    }

    /// Makes one call, and forwards its progress if the client asked for that.
    async fn call(
        &self,
        identity: &Arc<Identity>,
        tool: &str,
        arguments: JsonObject,
        reply: Option<Reply>,
        context: &RequestContext<RoleServer>,
    ) -> Answer {
        if let Some(Reply { id, accepted: false }) = &reply {
            self.host.decline(identity, id);
            return Answer::Failure(Failure::new(
                Code::PolicyDenied,
                "The user did not approve this call. Go on without it.",
            ));
        }
        let consent = reply.map(|reply| reply.id);
        let mut call = ToolCall {
            tool: tool.into(),
            arguments,
            consent,
            progress: None,
            cancelled: context.ct.clone(),
        };
        let Some(token) = context.meta.get_progress_token() else {
            return self.host.call(identity, call).await;
        };

        let (sender, mut reports) = mpsc::channel(PROGRESS_QUEUE);
        call.progress = Some(sender);
        let forward = async {
            while let Some(Progress { done, total, message }) = reports.recv().await {
                let mut report = ProgressNotificationParam::new(token.clone(), done);
                (report.total, report.message) = (total, message);
                let _ = context.peer.notify_progress(report).await;
            }
        };
        Box::pin(futures_util::future::join(self.host.call(identity, call), forward)).await.0
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("creel", crate::VERSION))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let mut result = self.negotiate_initialize(&request)?;
        result.instructions = Box::pin(self.instructions(&context)).await?;
        context.peer.set_peer_info(request);
        Ok(result)
    }

    async fn discover(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = Box::pin(self.instructions(&context)).await?;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let set = self.host.set();
        let tools = self.host.listing(&set, self.identity(&context)?).await;
        let tools = tools
            .map_err(|failure| ErrorData::invalid_request(failure.render(), None))?
            .into_iter();
        let mut list = ListToolsResult::with_all_items(tools.map(convert::tool).collect());
        // The list is this caller's, and an edit may change it at any moment.
        (list.ttl_ms, list.cache_scope) = (Some(0), Some(CacheScope::Private));
        Ok(list)
    }

    /// Only the HTTP header checks read this, and only for a schema that asks for them.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let set = self.host.set();
        let tool = set.settled_catalog()?.get(name)?;
        tool.declared().input_schema.contains("x-mcp-header").then(|| convert::tool(tool))
    }

    async fn call_tool(
        &self,
        mut params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let identity = self.identity(&context)?;
        let holder = match &mut params.arguments {
            Some(arguments) if identity.door == Door::Plugin => {
                self.host.redeem(&params.name, arguments)
            }
            _ => None,
        };
        let identity = holder.as_ref().unwrap_or(identity);
        let may_elicit = || {
            self.host
                .set()
                .config
                .profiles
                .get(&identity.principal.profile)
                .is_some_and(|profile| profile.elicitation != Some(false))
        };
        let mut reply = approval::reply_in(&params).filter(|_| may_elicit());
        let mut arguments = params.arguments.unwrap_or_default();
        loop {
            let is_repeat = reply.is_some();
            let result = match self.call(identity, &params.name, arguments, reply, &context).await {
                Answer::Output(output) => convert::output(output),
                Answer::Failure(failure) => convert::failure(&failure),
                Answer::NeedsApproval(waiting) if is_repeat || !may_elicit() => {
                    convert::failure(&waiting.failure)
                }
                Answer::NeedsApproval(waiting) => {
                    match Box::pin(approval::ask(&waiting.approval, &context)).await {
                        Asked::Later(question) => return Ok(question.into()),
                        Asked::Unable => convert::failure(&waiting.failure),
                        Asked::Replied(given) => {
                            (reply, arguments) = (Some(given), waiting.arguments);
                            continue;
                        }
                    }
                }
            };
            return Ok(result.into());
        }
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

    /// Clients with a session hear of swaps for as long as it lasts.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut swaps = self.host.swaps();
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(async move {
            while swaps.changed().await.is_ok()
                && context.peer.notify_tool_list_changed().await.is_ok()
            {}
        }));
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    /// Clients without a session hear of swaps while they listen.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut swaps = self.host.swaps();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                Ok(()) = swaps.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }
}
