//! `creel policy test`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::policy::describe;
use super::{CliError, Invocation, Outcome};
use crate::audit::{Audit, Verdict};
use crate::config::{self, Config, Home};
use crate::contract::listener::Speaker;
use crate::files::FileError;
use crate::identity::{Identity, Principal, Thread};
use crate::pipeline::{Explanation, Host, Sequel};
use crate::runtime::Profiles;
use crate::state::State;
use crate::text::printable;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    /// The configuration to test, relative to this file. By default, the home's.
    config: Option<String>,
    case: Vec<toml::Spanned<Case>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: Option<String>,
    profile: Option<String>,
    agent: Option<String>,
    task: Option<String>,
    #[serde(default)]
    scope: BTreeMap<String, Vec<String>>,
    /// Cases that name the same one are a sequence: each is counted and remembered.
    conversation: Option<String>,
    /// How long after the case before it this one comes.
    after: Option<String>,
    /// What the user says first.
    prompt: Option<String>,
    tool: String,
    #[serde(default)]
    arguments: toml::Table,
    /// What the tool answers: text, or a table or list that stands for JSON.
    result: Option<toml::Value>,
    /// A person says yes, if asked.
    #[serde(default)]
    approve: bool,
    expect: Verdict,
    code: Option<String>,
    /// Part of the deciding rule's name.
    rule: Option<String>,
    /// The arguments that the tool would get.
    rewritten: Option<toml::Table>,
}

fn read_required(file: &Path) -> Result<String, CliError> {
    Ok(config::read_text(file)?
        .ok_or_else(|| FileError::at(file)(io::ErrorKind::NotFound.into()))?)
}

pub async fn test(invocation: &Invocation, file: &Path) -> Outcome {
    let text = read_required(file)?;
    let table: Table = config::parse_toml(file, &text)?;
    let config = match &table.config {
        Some(relative) => {
            let path = file.with_file_name(relative);
            Config::parse(&path, read_required(&path)?)?
        }
        None => invocation.config()?,
    };
    // Counters of its own, so that the result does not depend on what has been spent.
    let scratch = tempfile::tempdir()?;
    let home = Home { data: scratch.path().into(), ..invocation.home.clone() };
    let host = Host::start(
        &home,
        config,
        invocation.gateways()?,
        (State::new(&home.data, None), Audit::new(&home, None, None)),
        (&Identity::of_profile(invocation.profile_or_default()), Profiles::All),
    )
    .await?;
    host.snapshot().catalog().await.faults.iter().for_each(|fault| tracing::warn!("{fault}"));

    let (total, mut failed) = (table.case.len(), 0);
    for case in table.case {
        let (line, case) = (config::line_at(&text, case.span().start), case.into_inner());
        let profile =
            case.profile.clone().unwrap_or_else(|| invocation.profile_or_default().into());
        // Otherwise a misspelt profile would pass every case that expects a denial.
        let refuse = |message| CliError::Refused(format!("{}:{line}: {message}", file.display()));
        host.snapshot().config.profile(&profile).map_err(refuse)?;
        let principal = Principal {
            profile,
            agent: case.agent.clone(),
            task: case.task.clone(),
            scope: case.scope.clone(),
            ..Principal::default()
        };
        let found = case.run(&host, Identity::new(principal, None)).await.map_err(refuse)?;

        let name = case.name.as_ref().unwrap_or(&case.tool);
        let mut lines = vec![format!("ok    {name}")];
        if let Some(expected) = case.unmet_by(&found) {
            failed += 1;
            lines = vec![format!("FAIL  {name} ({}:{line}): expected {expected}", file.display())];
            lines.extend(describe(&found).iter().map(|line| format!("      {line}")));
        }
        lines.iter().try_for_each(|line| writeln!(io::stdout(), "{}", printable(line)))?;
    }
    writeln!(io::stdout(), "{} passed, {failed} failed", total - failed)?;
    Ok(failed == 0)
}

impl Case {
    async fn run(&self, host: &Arc<Host>, identity: Identity) -> Result<Explanation, String> {
        let arguments = config::to_json(&self.arguments);
        let Some(name) = self.conversation.clone() else {
            if self.after.is_some()
                || self.prompt.is_some()
                || self.result.is_some()
                || self.approve
            {
                return Err(
                    "`after`, `prompt`, `result` and `approve` need a `conversation`.".into()
                );
            }
            return Ok(host.explain(&identity.into(), &self.tool, arguments, None).await);
        };
        let wait = self.after.as_deref().map_or(Ok(Duration::ZERO), humantime::parse_duration);
        host.services.state.skip(wait.map_err(|_| "`after` is a time such as `90s` or `2h`.")?);
        let principal = Principal { conversation: Some(name.clone()), ..identity.principal };
        let identity = Identity::new(principal, None).in_thread(Thread { name, is_new: true });
        if let Some(prompt) = &self.prompt {
            host.hear_prompt(&identity, prompt, Speaker::User).await;
        }
        let result = match &self.result {
            Some(toml::Value::String(text)) => text.clone(),
            other => other.as_ref().map(|it| serde_json::json!(it).to_string()).unwrap_or_default(),
        };
        let sequel = Sequel { result, is_approved: self.approve };
        Ok(host.explain(&identity.into(), &self.tool, arguments, Some(sequel)).await)
    }

    /// The first expectation that `found` does not meet.
    fn unmet_by(&self, found: &Explanation) -> Option<String> {
        let rewritten = self.rewritten.as_ref().map(|table| Value::Object(config::to_json(table)));
        let names_rule =
            |rule: &&String| found.rule.as_ref().is_some_and(|found| found.contains(*rule));
        // A misspelt tool or argument is denied too, which is seldom what the case meant to show.
        let by_accident = self.code.is_none()
            && self.rule.is_none()
            && matches!(found.code, Some("TOOL_NOT_ALLOWED" | "PARAM_INVALID"));
        let unmet = [
            (found.verdict != self.expect).then(|| self.expect.name().to_owned()),
            self.code.clone().filter(|code| found.code != Some(code)),
            self.rule
                .as_ref()
                .filter(|rule| !names_rule(rule))
                .map(|rule| format!("the rule {rule}")),
            rewritten
                .filter(|arguments| found.arguments.as_ref() != Some(arguments))
                .map(|arguments| arguments.to_string()),
            by_accident.then(|| "a policy's denial; give `code` if this one is meant".into()),
        ];
        unmet.into_iter().flatten().next()
    }
}
