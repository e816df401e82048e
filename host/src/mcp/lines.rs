//! Reads JSON-RPC messages, one to a line. A bad line gets an error and the session goes on.

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage,
    ClientRequest, GetMeta, JsonRpcVersion2_0, RequestId, RequestMetaObject,
};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::standard_streams::{Input, PIPE_SIZE};

pub const LONGEST_MESSAGE: usize = 16 << 20;

/// The error for a line, and the id in it if one could be read.
pub type BadLine = (Box<ErrorData>, Option<RequestId>);

pub struct Lines {
    input: BufReader<Input>,
    line: Vec<u8>,
    too_long: bool,
}

impl Lines {
    pub fn new(input: Input) -> Self {
        Self {
            input: BufReader::with_capacity(PIPE_SIZE, input),
            line: Vec::new(),
            too_long: false,
        }
    }

    /// The next message with its size, or `None` at the end. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Option<Result<(ClientJsonRpcMessage, usize), BadLine>> {
        loop {
            let available = self.input.fill_buf().await.ok()?;
            let (ended, line_end) = (available.is_empty(), memchr::memchr(b'\n', available));
            let taken = line_end.map_or(available.len(), |at| at + 1);
            self.too_long |= self.line.len() + taken > LONGEST_MESSAGE;
            if !self.too_long {
                self.line.extend_from_slice(&available[..taken]);
            }
            self.input.consume(taken);
            if line_end.is_none() && !ended {
                continue;
            }
            let line =
                self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii();
            let parsed = if std::mem::take(&mut self.too_long) {
                let message =
                    format!("A message may have at most {} MiB. Send less.", LONGEST_MESSAGE >> 20);
                Some(Err((ErrorData::invalid_request(message, None).into(), readable_id(line))))
            } else {
                (!line.is_empty()).then(|| parse(line).map(|message| (message, line.len())))
            };
            self.line.clear();
            if parsed.is_some() || ended {
                return parsed;
            }
        }
    }
}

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

        let Message { id, mut params, .. } = serde_json::from_slice(json).ok()?;
        Some(Self { id, meta: params.meta.take().unwrap_or_default(), params })
    }
}

fn parse(line: &[u8]) -> Result<ClientJsonRpcMessage, BadLine> {
    if let Some(Call { id, params, meta }) = Call::parse(line) {
        let mut request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        if !meta.is_empty() {
            *request.get_meta_mut() = meta;
        }
        return Ok(ClientJsonRpcMessage::request(request, id));
    }
    serde_json::from_slice(line).map_err(|error| {
        let error = if error.is_data() {
            ErrorData::invalid_request("This is not a JSON-RPC 2.0 message: it needs `jsonrpc`, a `method`, and `params` as an object.", None)
        } else {
            ErrorData::parse_error(format!("This line is not JSON: {error}. Send one whole message on each line."), None)
        };
        (error.into(), readable_id(line))
    })
}

/// The `id`, if the line is sound up to there.
fn readable_id(line: &[u8]) -> Option<RequestId> {
    use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

    struct Finder<'a>(&'a mut Option<RequestId>);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a message")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
            while members.next_key::<String>()?.is_some_and(|name| name != "id") {
                members.next_value::<IgnoredAny>()?;
            }
            members.next_value().map(|id| *self.0 = id)
        }
    }

    let mut id = None;
    let _ = serde_json::Deserializer::from_slice(line).deserialize_map(Finder(&mut id));
    id
}
