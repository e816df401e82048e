//! `creel audit`.

mod moment;
mod show;
mod verify;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use show::{Summary, describe, print_summary};
use wildmatch::WildMatch;

use super::{CliError, Invocation, Outcome, log};
use crate::audit::{Event, Span, Verdict, is_housekeeping};
use crate::text::{printable, served_name};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON lines
    #[arg(long)]
    json: bool,
    /// Keep printing records as they are written
    #[arg(long, short, conflicts_with = "until")]
    follow: bool,
    /// Count calls by tool and verdict
    #[arg(long, conflicts_with = "follow")]
    summary: bool,
    /// Include housekeeping, such as loads and reviews that changed nothing
    #[arg(long)]
    all: bool,
    /// Only where the shadow policy disagreed
    #[arg(long, conflicts_with = "event")]
    shadow: bool,
    /// Only this kind of record
    #[arg(long)]
    event: Option<Event>,
    /// Only tools that match this pattern
    #[arg(long)]
    tool: Option<String>,
    /// Only this verdict
    #[arg(long)]
    verdict: Option<Verdict>,
    /// Only this agent
    #[arg(long)]
    agent: Option<String>,
    /// Only this task
    #[arg(long)]
    task: Option<String>,
    /// Only this trace id
    #[arg(long)]
    trace: Option<String>,
    /// Only from then on: yesterday, a local date or time, RFC 3339, or a duration such as 2h
    #[arg(long, value_name = "TIME", value_parser = moment::since)]
    since: Option<Timestamp>,
    /// Only up to then; a day counts whole
    #[arg(long, value_name = "TIME", value_parser = moment::until)]
    until: Option<Timestamp>,
}

#[derive(Subcommand)]
enum Command {
    /// Find records that were changed, removed or moved; exit 1 if there are any
    Verify {
        /// Also find what has been cut off since the checkpoints in this file
        #[arg(long, value_name = "FILE")]
        against: Option<PathBuf>,
        /// Leave out what is older
        #[arg(long, value_name = "TIME", value_parser = moment::since)]
        since: Option<Timestamp>,
    },
    /// Print a signed line that says how the log now ends, to keep elsewhere
    Checkpoint,
}

pub async fn run(invocation: &Invocation, options: &Options) -> Outcome {
    match &options.command {
        Some(Command::Verify { against, since }) => {
            verify::verify(invocation, against.as_deref(), *since).await
        }
        Some(Command::Checkpoint) => verify::checkpoint(invocation).await,
        None => list(invocation, options).await,
    }
}

async fn list(invocation: &Invocation, options: &Options) -> Outcome {
    if options.until.is_some_and(|until| options.since >= Some(until)) {
        return Err(CliError::Usage("--until must be later than --since.".into()));
    }
    let wanted = filter(options, invocation.profile.as_deref());
    let mut records = invocation.log(Span { since: options.since, until: options.until }).await?;
    let (mut stdout, zone) = (BufWriter::new(io::stdout().lock()), TimeZone::system());
    let (mut summary, mut is_empty, mut is_cut_off) = (Summary::new(), true, false);
    let shows_all = options.all || options.event.is_some();
    // An intent is news only if its call never ended.
    let mut open_intents = BTreeMap::new();
    loop {
        let visit = |time, record: Value| {
            if !open_intents.is_empty() {
                open_intents.remove(&record["trace"].to_string());
            }
            if !wanted(&record) || !shows_all && record["event"] == "checkpoint" {
                return Ok(());
            }
            if !shows_all && !options.json && is_housekeeping(&record) {
                if record["event"] == "intent" {
                    open_intents
                        .insert(record["trace"].to_string(), describe(time, &zone, &record));
                }
                return Ok(());
            }
            is_empty = false;
            if options.summary {
                let field = |name: &str| record[name].as_str().unwrap_or("-").to_owned();
                *summary.entry(field("tool")).or_default().entry(field("verdict")).or_default() +=
                    1;
            } else {
                let line =
                    if options.json { record.to_string() } else { describe(time, &zone, &record) };
                writeln!(stdout, "{}", printable(&line))?;
            }
            Ok::<_, CliError>(())
        };
        let read = records.read(visit).await;
        is_cut_off = match read {
            // Following outlasts an outage, and then goes on from where it was.
            Err(CliError::Store(error)) if options.follow => {
                if !is_cut_off {
                    tracing::warn!("{error}");
                }
                true
            }
            read => read.map(|()| false)?,
        };
        if options.summary {
            print_summary(&mut stdout, &summary, options.json)?;
        }
        for intent in open_intents.values().filter(|_| !options.follow) {
            writeln!(stdout, "{}", printable(intent))?;
        }
        stdout.flush()?;
        if !options.follow {
            if is_empty && open_intents.is_empty() {
                log::say("No record matches.");
            }
            return Ok(true);
        }
        tokio::time::sleep(FOLLOW_INTERVAL).await;
    }
}

fn filter<'a>(options: &'a Options, profile: Option<&'a str>) -> impl Fn(&Value) -> bool + 'a {
    let implied =
        options.shadow.then_some(Event::Shadow).or(options.summary.then_some(Event::Call));
    let event = options.event.or(implied).map(|event| json!(event));
    let exact = [
        ("/verdict", options.verdict.map(Verdict::name)),
        ("/caller/profile", profile),
        ("/caller/agent", options.agent.as_deref()),
        ("/caller/task", options.task.as_deref()),
    ];
    let tool = options.tool.as_deref().map(|pattern| WildMatch::new(&served_name(pattern)));
    move |record| {
        let field = |pointer: &str| record.pointer(pointer).and_then(Value::as_str);
        event.as_ref().is_none_or(|event| record["event"] == *event)
            && exact.iter().all(|(pointer, wanted)| wanted.is_none() || field(pointer) == *wanted)
            && tool
                .as_ref()
                .is_none_or(|pattern| field("/tool").is_some_and(|name| pattern.matches(name)))
            && options.trace.as_deref().is_none_or(|id| {
                let parent = field("/traceparent");
                [field("/trace"), parent, parent.and_then(|it| it.get(3..35))].contains(&Some(id))
            })
    }
}
