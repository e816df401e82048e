//! Approvals of commands and of plugins' actions, and the policy on commands.

use creel_sdk::{Failure, Output, Result};
use serde_json::{Value, json};

use super::config::{BASE_HASH, ensure_base};
use super::last_read::LastRead;
use super::{AGENT, DEFAULT_WAIT_MS, TIMEOUT};
use crate::argument::{Argument, choice, count, flag, object, text};
use crate::call::{Call, missing};
use crate::gateway::Timer;
use crate::row::{Bound, Row, method};

const ID: Argument = text("id").required();
const NODE: Argument = text("nodeId").required();
const LIFETIME: Argument = count("timeoutMs").about("When it expires.");
const POLICY: Argument = object("file").about("The whole policy, as the matching get returns it.");
const LIST: &[Argument] = &[text("status").about("Only pending."), count("limit")];
const RESOLVE: &[Argument] = &[
    ID,
    choice("decision", &["allow-once", "allow-always", "deny", "approve", "reject"])
        .about("approve means allow-once."),
    flag("approved").about("In place of decision."),
    text("reason").refused("The gateway keeps no reason with a decision."),
];
const REQUESTED: &str = "A null decision means that no other operator is connected to answer.";

/// How often to look at a pending approval, since no event says that one has expired.
const POLL_MS: u64 = 2_000;

pub const TOOLS: &[Row] = &[
    method("exec.approval.list").takes(LIST).run(list),
    method("exec.approval.get").takes(&[ID]),
    method("exec.approval.request")
        .note(REQUESTED)
        .takes(&[text("command"), text("cwd"), AGENT, text("sessionKey"), LIFETIME])
        .waits()
        .run(request),
    method("exec.approval.resolve").takes(RESOLVE).run(resolve),
    method("exec.approval.waitDecision").takes(&[ID, TIMEOUT]).waits().run(wait),
    method("exec.approvals.get").run(get_policy),
    method("exec.approvals.set").takes(&[POLICY.required(), BASE_HASH]).run(set_policy),
    method("exec.approvals.node.get").takes(&[NODE]).bound(Bound::By("nodeId")).run(get_policy),
    method("exec.approvals.node.set")
        .takes(&[NODE, POLICY, BASE_HASH])
        .bound(Bound::By("nodeId"))
        .run(set_policy),
    method("plugin.approval.list").takes(LIST).run(list),
    method("plugin.approval.request")
        .note(REQUESTED)
        .takes(&[
            text("title").required(),
            text("description").required(),
            text("pluginId"),
            LIFETIME,
        ])
        .waits()
        .run(request),
    method("plugin.approval.resolve").takes(RESOLVE).run(resolve),
    method("plugin.approval.waitDecision").takes(&[ID, TIMEOUT]).waits().run(wait),
];

fn list(mut call: Call) -> Result<Output> {
    if call.params.get("status").is_some_and(|status| status != "pending") {
        call.refuse("status", "These are all pending. For the rest, send approval.history.")?;
    }
    call.params.shift_remove("status");
    let Some(limit) = call.take("limit")? else { return call.send() };
    let mut payload = call.fetch()?;
    if let Value::Array(pending) = &mut payload {
        pending.truncate(limit);
    }
    call.reply(payload)
}

fn request(mut call: Call) -> Result<Output> {
    // Otherwise the gateway would give no id until someone had decided.
    call.set_default("twoPhase", true);
    call.send()
}

fn resolve(mut call: Call) -> Result<Output> {
    let decision: Option<String> = call.take("decision")?;
    let decision = decision.as_deref().map(|decision| match decision {
        "approve" => "allow-once",
        "reject" => "deny",
        other => other,
    });
    let decision = match (decision, call.take::<bool>("approved")?) {
        (Some(decision), Some(approved)) if approved == (decision == "deny") => {
            return Err(Failure::invalid("`approved` contradicts `decision`."));
        }
        (Some(decision), _) => decision,
        (None, Some(true)) => "allow-once",
        (None, Some(false)) => "deny",
        (None, None) => return Err(missing("decision")),
    };
    call.set("decision", decision);
    call.send()
}

/// The gateway's own wait has no time limit, so it is sent only once it would return at once.
fn wait(mut call: Call) -> Result<Output> {
    let timer = Timer::start(call.take("timeoutMs")?.unwrap_or(DEFAULT_WAIT_MS));
    let kind = call.method.trim_end_matches(".waitDecision");
    let mut events = call.gateway.follow(&[format!("{kind}.resolved")], None)?;
    let id = call.params["id"].clone();
    loop {
        let pending = call.gateway.ask(&format!("{kind}.list"), json!({}))?;
        if !pending.as_array().is_some_and(|all| all.iter().any(|approval| approval["id"] == id)) {
            return call.send();
        }
        if timer.left_ms() == 0 {
            return call.reply(json!({ "id": id, "decision": null, "status": "pending" }));
        }
        timer.report("Waiting for a decision.");
        events.next(timer.left_ms().min(POLL_MS))?;
    }
}

fn get_policy(mut call: Call) -> Result<Output> {
    let policy = call.fetch()?;
    LastRead::of(&call, call.method)?.note(&policy);
    call.reply(policy)
}

fn set_policy(mut call: Call) -> Result<Output> {
    let read = call.method.replace(".set", ".get");
    let params = call.params.get("nodeId").map_or(json!({}), |node| json!({ "nodeId": node }));
    let (answer, ()) = LastRead::of(&call, &read)?.replace(&mut call, |call| {
        ensure_base(call, &read, params)?;
        Ok((call.fetch()?, ()))
    })?;
    call.reply(answer)
}
