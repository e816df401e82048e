//! What agents can do: skills, tools and commands.

use creel_sdk::{Output, Result};

use super::AGENT;
use crate::argument::{Argument, count, flag, text};
use crate::call::Call;
use crate::row::{Bound, Row, method};

const SLUG: Argument = text("slug").about("The skill's name on ClawHub.");
const ID: Argument = text("id").alias("slug");

pub const TOOLS: &[Row] = &[
    method("skills.status").takes(&[AGENT]),
    method("skills.search").takes(&[text("query"), count("limit")]).bound(Bound::Free),
    method("skills.detail").takes(&[SLUG.required(), ID]).bound(Bound::Free),
    method("skills.install")
        .takes(&[
            SLUG,
            ID,
            text("version"),
            flag("force"),
            text("name").about("With installId, from openclaw_skills_status, for an installer."),
            text("installId"),
        ])
        .waits()
        .run(from_clawhub),
    method("skills.update")
        .takes(&[
            SLUG,
            ID,
            flag("all"),
            text("skillKey").about("To change settings: enabled, apiKey or env."),
            flag("enabled"),
            text("version").refused("Use openclaw_skills_install with `version` and `force`."),
        ])
        .waits()
        .run(from_clawhub),
    method("skills.bins").note(super::nodes::NODES_ONLY),
    method("tools.catalog").takes(&[AGENT]).bound(Bound::By("agentId")),
    method("tools.effective")
        .note("By default, an agent's main session.")
        .takes(&[text("sessionKey"), text("sessionId").session("sessionKey"), AGENT])
        .run(effective),
    method("commands.list").takes(&[AGENT, flag("includeArgs")]),
];

fn from_clawhub(mut call: Call) -> Result<Output> {
    if call.has("slug") || call.has("all") {
        call.set_default("source", "clawhub");
    }
    call.send()
}

fn effective(mut call: Call) -> Result<Output> {
    if call.has("sessionKey") {
        return call.send();
    }
    let key = call.gateway.main_session(call.params.get("agentId").and_then(|id| id.as_str()))?;
    call.set("sessionKey", key);
    call.send().map_err(|mut failure| {
        if failure.message.contains("unknown session key") {
            failure.message += " The agent has no main session yet; see openclaw_tools_catalog.";
        }
        failure
    })
}
