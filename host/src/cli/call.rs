//! `creel call`.

use std::io::{self, IsTerminal, Write};

use super::arguments::Call;
use super::{Invocation, Outcome, log, serve};
use crate::audit::Event;
use crate::contract::{Body, Content, Document, Output};
use crate::pipeline::{Dialogue, ToolCall};
use crate::text;

/// The payload goes to standard output. Any further blocks, such as the policy's note, go to
/// standard error, so that the payload can be piped on.
pub async fn call(invocation: &Invocation, call: &Call) -> Outcome {
    let arguments = call.arguments()?;
    let (host, identity) = invocation.start_for_operator().await?;
    host.announce(Event::Load, &host.snapshot()).await;
    let call = ToolCall {
        tool: call.tool.clone(),
        arguments,
        consent: None,
        dialogue: Dialogue::default(),
        progress: None,
        cancelled: serve::stop_signal()?,
        traceparent: None,
    };
    let answer = host.call(&identity, call).await;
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
