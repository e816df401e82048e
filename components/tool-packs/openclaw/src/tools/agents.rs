//! Agents, their files and their memory.

use std::time::Duration;

use creel_sdk::{Failure, Output, Result, Retry, time};
use serde_json::{Value, json};

use super::AGENT;
use crate::argument::{Argument, clearable, count, flag, text};
use crate::call::{Call, missing};
use crate::gateway::{Gateway, Timer, extend, items};
use crate::row::{Bound, Row, method};

const ONE: Argument = AGENT.required();
const FILE: Argument = text("name").required().about("Such as AGENTS.md or MEMORY.md.");
const PATH: Argument = text("path").alias("name");
const BY_AGENT: Bound = Bound::By("agentId");
const MEMORY: &[Argument] = &[AGENT.recent()];

/// How long a gateway may take to notice a new agent.
const RELOAD_MS: u64 = 20_000;

/// The line before each entry of the dream diary.
const DIARY_RULE: &str = "\n---\n";

pub const TOOLS: &[Row] = &[
    method("agents.list"),
    method("agent.identity.get").takes(&[AGENT, text("sessionKey")]),
    method("agents.create")
        .takes(&[
            text("name"),
            text("displayName").alias("name"),
            AGENT.about("Default: made from the name."),
            text("id").alias("agentId"),
            text("model"),
            text("workspace"),
        ])
        .also(&["agents.update"])
        .run(create),
    // Not bound by `agentId`, as `workspace` can name another agent's.
    method("agents.update").takes(&[
        ONE,
        text("name"),
        text("displayName").alias("name"),
        clearable("model"),
        text("workspace"),
        text("emoji"),
    ]),
    method("agents.delete").takes(&[ONE, flag("deleteFiles")]).bound(BY_AGENT),
    method("agents.files.list").takes(&[ONE]).bound(BY_AGENT),
    method("agents.files.get").takes(&[ONE, FILE, PATH]).bound(BY_AGENT),
    method("agents.files.set").bound(BY_AGENT).takes(&[
        ONE,
        FILE,
        PATH,
        text("content").required(),
        text("body").alias("content"),
        text("expectedHash").about("The hash that you read, to get CONFLICT if it has changed."),
    ]),
    method("doctor.memory.status").takes(&[AGENT.recent(), flag("probe")]),
    method("doctor.memory.dreamDiary")
        .takes(&[AGENT.recent(), count("limit").about("Only the last entries.")])
        .bound(BY_AGENT)
        .run(diary),
    method("doctor.memory.backfillDreamDiary").takes(MEMORY).bound(BY_AGENT),
    method("doctor.memory.dedupeDreamDiary").takes(MEMORY).bound(BY_AGENT),
    method("doctor.memory.repairDreamingArtifacts").takes(MEMORY).bound(BY_AGENT),
    method("doctor.memory.resetDreamDiary").takes(MEMORY).bound(BY_AGENT),
    method("doctor.memory.resetGroundedShortTerm").takes(MEMORY).bound(BY_AGENT),
];

/// The gateway makes the id from the name, so an agent with both is made and then renamed.
fn create(mut call: Call) -> Result<Output> {
    let id: Option<String> = call.take("agentId")?;
    let name: Option<String> = call.take("name")?;
    let first = id.or(name.clone()).ok_or_else(|| missing("name"))?;
    if !call.has("workspace") && call.gateway.is_old()? {
        let folder = first.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-");
        call.set("workspace", format!("~/.openclaw/workspace-{folder}"));
    }
    call.set("name", first.as_str());
    let mut created = call.fetch()?;
    await_listing(&call.gateway, &created["agentId"]);
    if let Some(name) = name.filter(|name| *name != first) {
        let rename = json!({ "agentId": created["agentId"], "name": name });
        call.gateway.ask("agents.update", rename).map_err(|failure| {
            let message = format!(
                "The agent {first} was created, but not named; use openclaw_agents_update. {}",
                failure.message
            );
            Failure::new(failure.code, message).retry(Retry::CheckFirst)
        })?;
        extend(&mut created, json!({ "name": name }));
    }
    call.reply(created)
}

/// The gateway answers before it has reloaded its configuration, and until then denies that the
/// agent exists.
fn await_listing(gateway: &Gateway, id: &Value) {
    let unlisted = |mut list: Value| items(&mut list, "agents").iter().all(|one| one["id"] != *id);
    let timer = Timer::start(RELOAD_MS);
    while gateway.ask("agents.list", json!({})).is_ok_and(unlisted) && timer.left_ms() > 0 {
        time::sleep(Duration::from_millis(250));
    }
}

fn diary(mut call: Call) -> Result<Output> {
    let Some(limit) = call.take("limit")? else { return call.send() };
    let mut payload = call.fetch()?;
    if let Some(content) = payload["content"].as_str() {
        payload["content"] = last_entries(content, limit).into();
    }
    call.reply(payload)
}

fn last_entries(diary: &str, limit: usize) -> &str {
    let Some(skipped) = limit.checked_sub(1) else { return "" };
    diary.rmatch_indices(DIARY_RULE).nth(skipped).map_or(diary, |(start, _)| &diary[start..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_keeps_the_diarys_last_entries() {
        let diary = "# Dreams\n---\none\n---\ntwo";
        assert_eq!([0, 1, 3].map(|limit| last_entries(diary, limit)), ["", "\n---\ntwo", diary]);
    }
}
