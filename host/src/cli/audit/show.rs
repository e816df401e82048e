//! Records and their summary, as lines for a person.

use std::collections::BTreeMap;
use std::io::{self, Write};

use clap::ValueEnum;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::audit::Verdict;
use crate::text::printable;

/// How many calls of each tool met each verdict.
pub type Summary = BTreeMap<String, BTreeMap<String, u64>>;

pub fn describe(time: Timestamp, zone: &TimeZone, record: &Value) -> String {
    let mut line = match zone.to_offset(time) {
        offset if offset.is_zero() => format!("{time:.3}"),
        offset => format!("{:.3}", time.display_with_offset(offset)),
    };
    let bare = ["/event", "/caller/profile", "/tool", "/verdict", "/code"];
    let labelled = [
        "/touched/commands",
        "/touched/paths",
        "/touched/destinations",
        "/model",
        "/tokens",
        "/usd",
        "/liveVerdict",
        "/rule",
        "/caller/agent",
        "/caller/task",
        "/caller/conversation",
        "/tokenId",
        "/approval",
        "/answeredIn",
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

pub fn print_summary(out: &mut impl Write, summary: &Summary, json: bool) -> io::Result<()> {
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
