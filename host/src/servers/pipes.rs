//! A local server's standard streams: a message to a line, and its log.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use bytesize::ByteSize;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::RoleClient;
use rmcp::transport::Transport;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::ServerError;
use super::inbox::Inbox;
use crate::capabilities::Console;
use crate::{message, text};

/// rmcp's handshake has the ids below this.
const FIRST_ID: i64 = 1000;

const READ_SIZE: usize = 64 << 10;

/// A longer line of the log is dropped whole, as half a secret would get past redaction.
const MAX_LOG_LINE_LEN: u64 = 16 << 10;

/// The log is read no faster than a pause for each so many bytes, so that a flood costs little.
const LOG_BYTES_PER_PAUSE: usize = 64 << 10;
const LOG_PAUSE: Duration = Duration::from_millis(10);

/// How long a server that has closed its output gets to finish its log.
const LAST_WORDS_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_LAST_WORDS_LEN: usize = 2000;
const MAX_LAST_LINES: usize = 40;

/// Queues whole lines, so that a cancelled call never leaves half of one.
#[derive(Clone)]
pub struct Outbox {
    lines: mpsc::UnboundedSender<String>,
    last_id: Arc<AtomicI64>,
}

impl Outbox {
    pub fn next_id(&self) -> i64 {
        self.last_id.fetch_add(1, Ordering::Relaxed)
    }

    pub fn send(&self, mut json: String) {
        // A policy may have rewritten the arguments over several lines.
        if memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some() {
            json = json.replace(['\n', '\r'], " ");
        }
        json.push('\n');
        let _ = self.lines.send(json);
    }
}

/// The process is stopped when this is dropped.
pub struct Pipes {
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    /// The bytes that have come since the last answer.
    unanswered: u64,
    limit: ByteSize,
    inbox: Arc<Inbox>,
    outbox: Outbox,
    logging: Option<JoinHandle<String>>,
    _stop: DropGuard,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(default)]
    id: Value,
    #[serde(borrow)]
    method: Option<Cow<'a, str>>,
    #[serde(default)]
    params: Value,
    result: Option<Value>,
    error: Option<Value>,
}

/// As much of an answer as can be read whatever it holds.
#[derive(Deserialize)]
struct Address {
    id: i64,
    method: Option<IgnoredAny>,
}

impl Pipes {
    /// `process` has all three streams piped.
    pub fn open(mut process: Child, inbox: Arc<Inbox>, limit: ByteSize) -> (Self, Outbox) {
        let (Some(mut input), Some(output), Some(log)) =
            (process.stdin.take(), process.stdout.take(), process.stderr.take())
        else {
            unreachable!("the streams are piped")
        };
        let (stop, (lines, mut queued)) =
            (CancellationToken::new(), mpsc::unbounded_channel::<String>());
        let writing = async move {
            while let Some(line) = queued.recv().await
                && input.write_all(line.as_bytes()).await.is_ok()
            {}
        };
        let stopped = stop.clone();
        tokio::spawn(async move {
            stopped.run_until_cancelled(writing).await;
            stopped.cancelled().await;
            // On Unix, the end of its input has the keeper stop it and all that it started.
            if cfg!(not(unix)) {
                let _ = process.start_kill();
            }
            process.wait().await
        });
        let outbox = Outbox { lines, last_id: Arc::new(FIRST_ID.into()) };
        let pipes = Self {
            output: BufReader::with_capacity(READ_SIZE, output),
            line: Vec::new(),
            unanswered: 0,
            limit,
            logging: Some(tokio::spawn(copy_log(log, inbox.console.clone()))),
            inbox,
            outbox: outbox.clone(),
            _stop: stop.drop_guard(),
        };
        (pipes, outbox)
    }

    /// Nothing is lost if this is cancelled.
    async fn read_line(&mut self) -> Result<(), ServerError> {
        let room = self.limit.0.saturating_sub(self.unanswered + self.line.len() as u64);
        let read =
            (&mut self.output).take(room.saturating_add(1)).read_until(b'\n', &mut self.line).await;
        if read.is_err() || self.line.is_empty() {
            let mut end = String::new();
            if let Some(logging) = &mut self.logging {
                let logged = tokio::time::timeout(LAST_WORDS_TIMEOUT, logging).await;
                (end, self.logging) = (logged.ok().and_then(Result::ok).unwrap_or(end), None);
            }
            return Err(ServerError::Exited(last_words(&self.inbox.console.peek().unwrap_or(end))));
        }
        self.unanswered += self.line.len() as u64;
        if self.unanswered > self.limit.0 || message::check_values(&self.line).is_err() {
            return Err(ServerError::Flooded(self.limit));
        }
        Ok(())
    }

    /// Deals with the line, unless it is for rmcp. What is no message goes to the log.
    fn sort_line(&mut self) -> Option<ServerJsonRpcMessage> {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii();
        let mended;
        let (line, envelope) = match line.starts_with(b"{").then(|| serde_json::from_slice(line)) {
            Some(Err(_)) => {
                mended = mend(&String::from_utf8_lossy(line));
                (mended.as_bytes(), serde_json::from_str(&mended).ok())
            }
            envelope => (line, envelope.and_then(Result::ok)),
        };
        match envelope {
            Some(Envelope { id: Value::Null, method: Some(method), params, .. }) => {
                self.inbox.notify(&method, params);
            }
            Some(Envelope { id, method: None, result, error, .. })
                if id.as_i64() >= Some(FIRST_ID) =>
            {
                if self.inbox.answer(id.as_i64()?, answer(result, error)) {
                    self.unanswered = 0;
                }
            }
            None if let Some(id) = unreadable_answer(line) => {
                let cause = "its answer is nested too deeply, or has too large a number";
                self.inbox.answer(id, Err(ServerError::Nonsense(cause.into())));
            }
            _ => match serde_json::from_slice(line) {
                Ok(message) if line.starts_with(b"{") => return Some(message),
                _ if line.is_empty() => {}
                _ => self.inbox.console.print(&[line, b"\n"].concat()),
            },
        }
        None
    }
}

/// A server in JavaScript that shortens a text may leave half of a character in it.
pub fn mend(json: &str) -> String {
    text::replace_lone_halves(json, |_| char::REPLACEMENT_CHARACTER.into())
}

/// The id of the request that would otherwise wait in vain.
fn unreadable_answer(line: &[u8]) -> Option<i64> {
    let Address { id, method } = serde_json::from_slice(line).ok()?;
    (line.starts_with(b"{") && method.is_none() && id >= FIRST_ID).then_some(id)
}

fn answer(result: Option<Value>, error: Option<Value>) -> Result<Value, ServerError> {
    match (result, error) {
        (_, Some(error)) => Err(ServerError::Reported {
            code: error["code"].as_i64(),
            message: error["message"].as_str().map_or_else(|| error.to_string(), String::from),
        }),
        (Some(result @ Value::Object(_)), None) => Ok(result),
        _ => Err(ServerError::Nonsense("its answer holds no result".into())),
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = Infallible;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        self.outbox.send(text::json(&message));
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            tokio::task::consume_budget().await;
            if let Err(ending) = self.read_line().await {
                self.inbox.end(ending);
                return None;
            }
            let message = self.sort_line();
            self.line.clear();
            self.line.shrink_to(READ_SIZE);
            if message.is_some() {
                return message;
            }
        }
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

/// Copies whole lines alone, so that each is redacted in one piece. Gives the last ones, for which
/// the console may have had no room.
pub async fn copy_log(log: impl AsyncRead + Unpin, console: Console) -> String {
    let mut last = VecDeque::new();
    let (mut log, mut line, mut is_too_long, mut unpaused) =
        (BufReader::new(log), Vec::new(), false, 0);
    while let Ok(read @ 1..) = (&mut log).take(MAX_LOG_LINE_LEN).read_until(b'\n', &mut line).await
    {
        let is_cut = read as u64 == MAX_LOG_LINE_LEN && !line.ends_with(b"\n");
        if !is_cut {
            let line = if is_too_long { b"(a long line was dropped)\n" } else { &line[..] };
            console.print(line);
            if last.len() == MAX_LAST_LINES {
                last.pop_front();
            }
            last.extend((line.len() <= MAX_LAST_WORDS_LEN).then(|| line.to_vec()));
        }
        (is_too_long, unpaused) = (is_cut, unpaused + read);
        line.clear();
        if unpaused > LOG_BYTES_PER_PAUSE {
            tokio::time::sleep(LOG_PAUSE).await;
            unpaused = 0;
        }
    }
    String::from_utf8_lossy(&last.make_contiguous().concat()).into()
}

/// The last whole lines of a log, without the frames of a stack trace.
pub fn last_words(log: &str) -> String {
    let is_telling = |line: &&str| {
        (1..=MAX_LAST_WORDS_LEN).contains(&line.trim().len())
            && !line.trim_start().starts_with("at ")
    };
    let mut length = 0;
    let fits = |line: &&str| {
        length += line.len();
        length <= MAX_LAST_WORDS_LEN
    };
    let mut lines: Vec<_> = log.lines().rev().filter(is_telling).take_while(fits).collect();
    lines.reverse();
    lines.join("\n")
}
