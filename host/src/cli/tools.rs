//! `creel tools`.

use std::io::{self, Write};

use clap::Args;
use serde_json::Value;
use wildmatch::WildMatch;

use super::terminal::show;
use super::{CliError, Invocation, Outcome, log};
use crate::contract::Audience;
use crate::runtime::Tool;
use crate::{mcp, text};

#[derive(Args)]
pub struct Options {
    /// Describe the tools that match, with their arguments: a name, 'openclaw_cron_*' or 'memory/*'
    pattern: Option<String>,
    /// Print them as an MCP client receives them
    #[arg(long)]
    json: bool,
}

pub async fn run(invocation: &Invocation, options: &Options) -> Outcome {
    let (host, identity) = invocation.start_for_operator().await?;
    let snapshot = host.snapshot();
    let profile = host
        .active_profile(&snapshot, &identity)
        .await
        .map_err(|failure| CliError::Refused(failure.message))?;
    let catalog = snapshot.catalog().await;
    catalog.faults.iter().for_each(|fault| tracing::warn!("{fault}"));
    let open =
        catalog.all().filter(|tool| tool.is_open_to(&identity, profile) && !tool.is_withheld());
    let (tools, own): (Vec<_>, Vec<_>) = match &options.pattern {
        Some(pattern) => (matching(open, pattern)?, Vec::new()),
        None => open.partition(|tool| tool.declared().conduct.audience != Audience::Operator),
    };
    let listing = mcp::listing_json(tools.iter().copied());
    if options.json {
        writeln!(io::stdout(), "{}", text::printable(&listing))?;
    } else if options.pattern.is_some() {
        tools.into_iter().try_for_each(describe)?;
    } else {
        list(&tools)?;
        log::say(&format!("{} tools, {} bytes as a client lists them", tools.len(), listing.len()));
        if !own.is_empty() {
            let names: Vec<_> = own.iter().map(|tool| tool.name()).collect();
            log::say(&format!("For `creel call` only: {}", names.join(", ")));
        }
        log::say("`creel tools NAME` shows a tool's arguments.");
    }
    Ok(true)
}

fn matching<'a>(
    tools: impl Iterator<Item = &'a Tool>,
    pattern: &str,
) -> Result<Vec<&'a Tool>, CliError> {
    let wanted = WildMatch::new(&text::served_name(pattern));
    let name = |tool: &Tool| match pattern.contains('/') {
        true => format!("{}/{}", tool.component.name, tool.name()),
        false => tool.name().into(),
    };
    let found: Vec<_> = tools.filter(|tool| wanted.matches(&name(tool))).collect();
    if found.is_empty() {
        return Err(CliError::Refused(format!(
            "No tool matches `{pattern}`. `creel tools` lists them."
        )));
    }
    Ok(found)
}

fn list(tools: &[&Tool]) -> io::Result<()> {
    let width = tools.iter().map(|tool| tool.name().len()).max().unwrap_or(0);
    tools.iter().try_for_each(|tool| {
        let summary = tool.declared().description.split_inclusive(". ").next().unwrap_or_default();
        show(&format!("{:width$}  {:11}  {}", tool.name(), tool.effect().name(), summary.trim()))
    })
}

fn describe(tool: &Tool) -> io::Result<()> {
    show(&format!("{} ({})", tool.name(), tool.effect().name()))?;
    tool.declared().description.lines().try_for_each(|line| show(&format!("  {line}")))?;
    let schema = tool.schema();
    for (name, argument) in schema["properties"].as_object().into_iter().flatten() {
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
        let need = if is_required { ", required" } else { "" };
        let about = argument["description"].as_str().unwrap_or_default().replace('\n', " ");
        show(&format!("  - `{name}` ({}{need}) {about}", kind(argument)))?;
    }
    show("")
}

fn kind(schema: &Value) -> String {
    match (&schema["enum"], &schema["type"]) {
        (Value::Array(values), _) => {
            values.iter().map(Value::to_string).collect::<Vec<_>>().join(" or ")
        }
        (_, Value::String(kind)) => kind.clone(),
        _ => "any".into(),
    }
}
