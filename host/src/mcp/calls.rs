//! Runs a client's tool calls without rmcp's message loop, whose tasks, channels and copies cost
//! more than a call does.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientRequest, Extensions,
    JsonRpcVersion2_0, RequestId, RequestMetaObject, ServerJsonRpcMessage,
};
use rmcp::service::{Peer, RequestContext, RoleServer};
use rmcp::{ErrorData, Service};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

/// A `tools/call`. rmcp tries each kind of message in turn, copying as it goes. This is read in one
/// pass.
pub struct Call {
    pub id: RequestId,
    pub params: CallToolRequestParams,
    pub meta: RequestMetaObject,
}

impl Call {
    pub fn parse(json: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Message {
            #[serde(rename = "jsonrpc")]
            _version: JsonRpcVersion2_0,
            #[serde(rename = "method")]
            _method: CallToolRequestMethod,
            id: RequestId,
            params: CallToolRequestParams,
        }

        // serde would also read the members from an array.
        json.trim_ascii_start().starts_with(b"{").then_some(())?;
        let Message { id, mut params, .. } = serde_json::from_slice(json).ok()?;
        Some(Self { id, meta: params.meta.take().unwrap_or_default(), params })
    }

    pub fn without_arguments(&self) -> String {
        let params = serde_json::json!({ "name": self.params.name, "_meta": self.meta });
        serde_json::json!({ "jsonrpc": "2.0", "id": self.id, "method": "tools/call", "params": params })
            .to_string()
    }

    pub fn into_request(self) -> (RequestId, ClientRequest, RequestMetaObject) {
        (self.id, ClientRequest::CallToolRequest(CallToolRequest::new(self.params)), self.meta)
    }

    pub async fn answer(
        self,
        server: &impl Service<RoleServer>,
        peer: Peer<RoleServer>,
        extensions: Extensions,
        cancelled: CancellationToken,
    ) -> ServerJsonRpcMessage {
        let (id, request, meta) = self.into_request();
        let mut context = RequestContext::new(id.clone(), peer);
        (context.meta, context.extensions, context.ct) = (meta, extensions, cancelled);
        // This future is large. With its box made first, it is built in place and never copied.
        let handling = Box::write(Box::new_uninit(), server.handle_request(request, context));
        let handling = AssertUnwindSafe(Box::into_pin(handling));
        let crashed = |_| Err(ErrorData::internal_error("Creel crashed in this call.", None));
        match handling.catch_unwind().await.unwrap_or_else(crashed) {
            Ok(result) => ServerJsonRpcMessage::response(result, id),
            Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
        }
    }
}

/// The calls that one client can still cancel.
#[derive(Default)]
pub struct RunningCalls(Mutex<HashMap<RequestId, CancellationToken>>);

impl RunningCalls {
    pub fn begin(&self, id: &RequestId, cancelled: &CancellationToken) {
        self.0.lock().insert(id.clone(), cancelled.clone());
    }

    /// Says whether the client still waits for the answer.
    pub fn end(&self, id: &RequestId) -> bool {
        self.0.lock().remove(id).is_some()
    }

    pub fn cancel(&self, id: &RequestId) {
        self.0.lock().remove(id).inspect(CancellationToken::cancel);
    }

    pub fn cancel_all(&self) {
        self.0.lock().values().for_each(CancellationToken::cancel);
    }
}
