//! `creel audit`.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;
use jiff::Timestamp;
use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::arguments::Audit;
use super::{CliError, Invocation, Outcome, log};
use crate::audit::{Event, Reader, TableReader, Verdict};
use crate::text::{printable, served_name};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

/// How many calls of each tool met each verdict.
type Summary = BTreeMap<String, BTreeMap<String, u64>>;

pub async fn run(invocation: &Invocation, options: &Audit) -> Outcome {
    let wanted = filter(options, invocation.profile.as_deref());
    let mut files = Reader::new(invocation.home.audit());
    let mut table = match invocation.shared().await? {
        Some(shared) => Some(TableReader::new(Arc::clone(shared), options.since).await?),
        None => None,
    };
    let mut is_cut_off = false;
    let mut stdout = BufWriter::new(io::stdout().lock());
    let mut summary = Summary::new();
    let (mut is_empty, mut last_load) = (true, Value::Null);
    let is_brief = !options.json && options.event.is_none();
    loop {
        let visit = |time, record| {
            if !wanted(time, &record) || is_brief && is_routine(&record, &mut last_load) {
                return Ok(());
            }
            is_empty = false;
            if options.summary {
                let field = |name: &str| record[name].as_str().unwrap_or("-").to_owned();
                *summary.entry(field("tool")).or_default().entry(field("verdict")).or_default() +=
                    1;
            } else {
                let line = if options.json { record.to_string() } else { describe(time, &record) };
                writeln!(stdout, "{}", printable(&line))?;
            }
            Ok::<_, CliError>(())
        };
        let read = match &mut table {
            Some(table) => table.read(visit).await,
            None => files.read(visit),
        };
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
        stdout.flush()?;
        if !options.follow {
            if is_empty {
                log::say("No record matches.");
            }
            return Ok(true);
        }
        tokio::time::sleep(FOLLOW_INTERVAL).await;
    }
}

fn filter<'a>(
    options: &'a Audit,
    profile: Option<&'a str>,
) -> impl Fn(Timestamp, &Value) -> bool + 'a {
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
    move |time, record| {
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
            && options.since.is_none_or(|since| time >= since)
    }
}

/// Each `creel call` records the components that it loads, which is news only if they changed.
fn is_routine(record: &Value, last_load: &mut Value) -> bool {
    if record["components"].is_null() {
        return false;
    }
    let loaded = json!([record["components"], record["policyDigest"]]);
    std::mem::replace(last_load, loaded) == *last_load && record["event"] == "load"
}

fn describe(time: Timestamp, record: &Value) -> String {
    let mut line = format!("{time:.3}");
    let bare = ["/event", "/caller/profile", "/tool", "/verdict", "/code"];
    let labelled = [
        "/liveVerdict",
        "/rule",
        "/caller/agent",
        "/caller/task",
        "/tokenId",
        "/approval",
        "/mock",
        "/instances",
        "/methods",
        "/scoped",
        "/changedBy",
        "/removed",
        "/refused",
        "/arguments",
        "/message",
        "/trace",
        "/traceparent",
    ];
    for value in bare.iter().filter_map(|pointer| record.pointer(pointer)) {
        // A name with spaces is quoted, so that it cannot pass for further columns.
        line += &value
            .as_str()
            .filter(|text| !text.contains(' '))
            .map_or_else(|| format!(" {value}"), |text| format!(" {text}"));
    }
    for (pointer, value) in
        labelled.iter().filter_map(|pointer| Some((pointer, record.pointer(pointer)?)))
    {
        line += &format!(" {}={value}", pointer.rsplit('/').next().unwrap_or_default());
    }
    if let (Some(components), Some(digest)) =
        (record["components"].as_object(), record["policyDigest"].as_str())
    {
        line += &format!(
            " components={} policy={digest:.12}",
            json!(components.keys().collect::<Vec<_>>())
        );
    }
    line
}

fn print_summary(out: &mut impl Write, summary: &Summary, json: bool) -> io::Result<()> {
    if json {
        return writeln!(out, "{}", printable(&json!(summary).to_string()));
    }
    let verdicts = || Verdict::value_variants().iter().map(|verdict| verdict.name());
    writeln!(
        out,
        "{}  tool",
        verdicts().map(|verdict| format!("{verdict:>8}")).collect::<String>()
    )?;
    for (tool, counts) in summary {
        let columns: String =
            verdicts().map(|verdict| format!("{:8}", counts.get(verdict).unwrap_or(&0))).collect();
        writeln!(out, "{columns}  {}", printable(tool))?;
    }
    Ok(())
}
