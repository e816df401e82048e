//! `creel call`.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::arguments::Call;
use super::{CliError, Invocation, Outcome, log, serve};
use crate::audit::Event;
use crate::contract::{Audience, Body, Content, Document, Failure, Output};
use crate::identity::Identity;
use crate::pipeline::{Dialogue, Host, Progress, ToolCall};
use crate::text;

/// A quick call shows no progress, and a slow one a line at most this often.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

pub async fn call(invocation: &Invocation, call: &Call) -> Outcome {
    let arguments = call.arguments()?;
    let operator = Operator::start(invocation).await?;
    let outcome = operator.call(&call.tool, arguments).await;
    operator.finish().await;
    outcome
}

/// The structured result of an operator's tool that has more to print than one call may return.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Unfinished {
    continue_with: Map<String, Value>,
}

/// A host, and whoever ran the command.
pub struct Operator {
    pub host: Arc<Host>,
    pub identity: Arc<Identity>,
}

impl Operator {
    pub async fn start(invocation: &Invocation) -> Result<Self, CliError> {
        let (host, identity) = invocation.start_for_operator().await?;
        host.announce(Event::Load, &host.snapshot()).await;
        Ok(Self { host, identity })
    }

    pub async fn ask(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        progress: Option<mpsc::Sender<Progress>>,
        cancelled: CancellationToken,
    ) -> Result<Output, Failure> {
        let (tool, dialogue) = (tool.into(), Dialogue::default());
        let call = ToolCall {
            tool,
            arguments,
            consent: None,
            dialogue,
            progress,
            cancelled,
            traceparent: None,
        };
        self.host.call(&self.identity, call).await.without_user()
    }

    /// The payload goes to standard output. Progress and any further blocks, such as the policy's
    /// note, go to standard error, so that the payload can be piped on.
    pub async fn call(&self, tool: &str, mut arguments: Map<String, Value>) -> Outcome {
        let cancelled = serve::stop_signal()?;
        let failure = loop {
            let (progress, reports) = mpsc::channel(1);
            let showing = tokio::spawn(show_progress(reports));
            let answer = self.ask(tool, arguments, Some(progress), cancelled.clone()).await;
            showing.abort();
            let output = match answer {
                Ok(output) => output,
                Err(failure) => break failure,
            };
            let next = self.continuation(tool, &output).await;
            print_output(output)?;
            let Some(next) = next else { return Ok(true) };
            arguments = next;
        };
        print_text(&failure.render())?;
        // Or `creel call … > file` would fail without a word.
        if io::stderr().is_terminal() && !io::stdout().is_terminal() {
            log::say(&failure.render());
        }
        Ok(false)
    }

    /// Other tools pass on strangers' data, which must not be able to ask for a call.
    async fn continuation(&self, tool: &str, output: &Output) -> Option<Map<String, Value>> {
        let next: Unfinished = serde_json::from_str(output.structured.as_ref()?).ok()?;
        let snapshot = self.host.snapshot();
        let audience = snapshot.catalog().await.get(tool)?.declared().conduct.audience;
        (audience == Audience::Operator).then_some(next.continue_with)
    }

    pub async fn finish(self) {
        self.host.finish().await;
    }
}

async fn show_progress(mut reports: mpsc::Receiver<Progress>) {
    let mut last_shown = Instant::now();
    while let Some(Progress { done, total, message }) = reports.recv().await {
        if last_shown.elapsed() >= PROGRESS_INTERVAL {
            last_shown = Instant::now();
            let share = match total.filter(|total| *total > 0.0) {
                Some(total) => format!("{:.0}%", (done / total * 100.0).floor()),
                None => done.to_string(),
            };
            log::say(format!("{share} {}", message.unwrap_or_default()).trim_end());
        }
    }
}

fn print_output(output: Output) -> io::Result<()> {
    let mut blocks = output.content.into_iter().map(|block| match block {
        Content::Text(text) | Content::Document(Document { body: Body::Text(text), .. }) => text,
        Content::Image(media) | Content::Audio(media) => {
            format!("({}, {} bytes)", media.mime_type, media.data.len())
        }
        Content::Document(Document { uri, body: Body::Blob(bytes), .. }) => {
            format!("({uri}, {} bytes)", bytes.len())
        }
        Content::Link(link) => link.uri,
    });
    print_text(&blocks.next().or(output.structured).unwrap_or_default())?;
    blocks.for_each(|block| log::say(&block));
    Ok(())
}

/// A terminal gets lines and nothing else. A pipe gets the text as it is.
fn print_text(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() {
        return text.lines().try_for_each(|line| writeln!(stdout, "{}", text::printable(line)));
    }
    writeln!(stdout, "{text}")
}
