//! What the host keeps for one client, and how a call of that client's is made.

use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{
    JsonObject, ProgressNotification, ProgressNotificationParam, ServerCapabilities,
};
use rmcp::service::{RequestContext, RoleServer};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::approval::Reply;
use super::calls::RunningCalls;
use super::convert;
use super::notices::Subscribed;
use super::outlet::Outlet;
use crate::contract::{Code, Failure};
use crate::identity::{EntryPoint, Identity};
use crate::pipeline::{Answer, Dialogue, Host, Progress, ToolCall};

/// A tool that reports progress faster than the client reads it waits here.
const PROGRESS_QUEUE: usize = 16;

/// Lives as long as a session, or as one stateless request. All state is the host's.
pub struct Server {
    pub(super) host: Arc<Host>,
    /// The caller on stdio. Over HTTP, each request carries its own.
    identity: Option<Arc<Identity>>,
    pub(super) subscribed: Subscribed,
    pub(super) ended: CancellationToken,
    /// Those that do not go through rmcp's message loop.
    pub(super) calls: Arc<RunningCalls>,
}

/// What a call is made with, besides its name.
pub struct Attempt {
    pub arguments: JsonObject,
    pub approval: Option<Reply>,
    pub dialogue: Dialogue,
}

pub type Context = RequestContext<RoleServer>;

impl Drop for Server {
    fn drop(&mut self) {
        self.ended.cancel();
        self.calls.cancel_all();
    }
}

impl Server {
    pub fn new(host: Arc<Host>, identity: Option<Arc<Identity>>) -> Self {
        let (subscribed, ended, calls) = Default::default();
        Self { host, identity, subscribed, ended, calls }
    }

    pub(super) fn identity<'a>(
        &'a self,
        context: &'a RequestContext<RoleServer>,
    ) -> Result<&'a Arc<Identity>, ErrorData> {
        let from_request = || context.extensions.get::<http::request::Parts>()?.extensions.get();
        self.identity
            .as_ref()
            .or_else(from_request)
            .ok_or_else(|| ErrorData::invalid_request("The caller is not known.", None))
    }

    /// The plugin's connection speaks for many agents, and only a call to a tool names one.
    pub(super) fn narrow(
        &self,
        capabilities: &mut ServerCapabilities,
        context: &RequestContext<RoleServer>,
    ) {
        if self.identity(context).is_ok_and(|identity| identity.entry_point == EntryPoint::Plugin) {
            (capabilities.prompts, capabilities.resources, capabilities.completions) =
                (None, None, None);
            capabilities.extensions = None;
        }
    }

    pub(super) async fn instructions(
        &self,
        context: &RequestContext<RoleServer>,
    ) -> Result<Option<String>, ErrorData> {
        let identity = self.identity(context)?;
        // The plugin puts each agent's own boundary into its prompt.
        if identity.entry_point == EntryPoint::Plugin {
            return Ok(None);
        }
        Ok(Some(self.host.boundary(identity).await).filter(|boundary| !boundary.is_empty()))
    }

    /// Makes one call, and forwards its progress if the client asked for that.
    pub(super) async fn call(
        &self,
        identity: &Arc<Identity>,
        tool: &str,
        Attempt { arguments, approval: reply, dialogue }: Attempt,
        context: &RequestContext<RoleServer>,
    ) -> Answer {
        if let Some(Reply { id, accepted: false }) = &reply {
            Box::pin(self.host.decline(identity, id)).await;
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
            dialogue,
            progress: None,
            cancelled: context.ct.clone(),
            traceparent: convert::traceparent(context),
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
                match context.extensions.get::<Outlet>() {
                    _ if context.ct.is_cancelled() => {}
                    Some(outlet) => outlet.notify(ProgressNotification::new(report).into()).await,
                    None => _ = context.peer.notify_progress(report).await,
                }
            }
        };
        Box::pin(futures_util::future::join(self.host.call(identity, call), forward)).await.0
    }
}
