//! `creel call`.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::arguments::Call;
use super::{Invocation, Outcome, log, serve};
use crate::audit::Event;
use crate::contract::{Body, Content, Document, Output};
use crate::pipeline::{Dialogue, Progress, ToolCall};
use crate::text;

/// A quick call shows no progress, and a slow one a line at most this often.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// The payload goes to standard output. Progress and any further blocks, such as the policy's note,
/// go to standard error, so that the payload can be piped on.
pub async fn call(invocation: &Invocation, call: &Call) -> Outcome {
    let arguments = call.arguments()?;
    let (host, identity) = invocation.start_for_operator().await?;
    host.announce(Event::Load, &host.snapshot()).await;
    let (progress, reports) = mpsc::channel(1);
    let call = ToolCall {
        tool: call.tool.clone(),
        arguments,
        consent: None,
        dialogue: Dialogue::default(),
        progress: Some(progress),
        cancelled: serve::stop_signal()?,
        traceparent: None,
    };
    let showing = tokio::spawn(show_progress(reports));
    let answer = host.call(&identity, call).await;
    showing.abort();
    host.finish().await;
    let failure = match answer.without_user() {
        Ok(output) => return Ok(print_output(output).map(|()| true)?),
        Err(failure) => failure,
    };
    print_text(&failure.render())?;
    // Or `creel call … > file` would fail without a word.
    if io::stderr().is_terminal() && !io::stdout().is_terminal() {
        log::say(&failure.render());
    }
    Ok(false)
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
