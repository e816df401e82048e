//! Reads JSON-RPC messages, one to a line. A bad line gets an error and the session goes on.

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, RequestId};
use tokio::io::AsyncReadExt;

use super::calls::Call;
use super::standard_streams::{Input, PIPE_SIZE};
use crate::message::{self, MAX_MESSAGE_LEN, TooLarge};

/// The error for a line, and the id in it if one could be read.
pub type BadLine = (Box<ErrorData>, Option<RequestId>);

#[expect(clippy::large_enum_variant, reason = "nearly every message is a call")]
pub enum Message {
    Call(Call),
    Other(Box<ClientJsonRpcMessage>),
}

pub struct Lines {
    input: Input,
    /// Read into directly, so that a message is never copied and no page is touched before its time.
    buffer: Vec<u8>,
    /// Where the next line begins.
    start: usize,
    /// How far it is known not to end.
    scanned: usize,
    /// The id of a line that is too long, and is being passed over.
    too_long: Option<Option<RequestId>>,
}

impl Lines {
    pub fn new(input: Input) -> Self {
        Self { input, buffer: Vec::new(), start: 0, scanned: 0, too_long: None }
    }

    /// The next message with its size, or `None` at the end. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Option<Result<(Message, usize), BadLine>> {
        loop {
            let found = memchr::memchr(b'\n', &self.buffer[self.scanned..]);
            self.scanned = found.map_or(self.buffer.len(), |at| self.scanned + at + 1);
            let line = &self.buffer[self.start..self.scanned];
            if line.len() > MAX_MESSAGE_LEN && self.too_long.is_none() {
                self.too_long = Some(readable_id(trimmed(line)));
            }
            let has_ended = found.is_none() && self.read_more().await? == 0;
            if found.is_none() && !has_ended {
                continue;
            }
            let line = trimmed(&self.buffer[self.start..self.scanned]);
            self.start = self.scanned;
            if let Some(id) = self.too_long.take() {
                return Some(Err(refuse(TooLarge::Bytes, id)));
            }
            if !line.is_empty() {
                return Some(parse(line).map(|message| (message, line.len())));
            }
            if has_ended {
                return None;
            }
        }
    }

    async fn read_more(&mut self) -> Option<usize> {
        let done = if self.too_long.is_some() { self.scanned } else { self.start };
        self.buffer.drain(..done);
        (self.start, self.scanned) = (0, self.scanned - done);
        self.buffer.reserve(PIPE_SIZE);
        self.input.read_buf(&mut self.buffer).await.ok()
    }
}

fn refuse(excess: TooLarge, id: Option<RequestId>) -> BadLine {
    (ErrorData::invalid_request(excess.to_string(), None).into(), id)
}

fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

fn parse(line: &[u8]) -> Result<Message, BadLine> {
    message::check_values(line).map_err(|excess| refuse(excess, readable_id(line)))?;
    if let Some(call) = Call::parse(line) {
        return Ok(Message::Call(call));
    }
    serde_json::from_slice(line).map(Message::Other).map_err(|error| {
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
