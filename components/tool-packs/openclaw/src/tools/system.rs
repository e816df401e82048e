//! The gateway as a whole: status, channels, models, usage and updates.

use creel_sdk::{Failure, Output, Result};
use serde_json::{Map, Value};

use super::{AGENT, KEY};
use crate::argument::{any, choice, count, flag, object, text, texts};
use crate::call::Call;
use crate::row::{Bound, Row, method};

pub const TOOLS: &[Row] = &[
    method("status").takes(&[flag("includeChannelSummary")]),
    method("gateway.identity.get").bound(Bound::Free),
    method("last-heartbeat"),
    method("set-heartbeats").takes(&[
        flag("enabled").required(),
        count("intervalMs")
            .refused("Set agents.defaults.heartbeat.every with openclaw_config_set."),
    ]),
    method("system-presence"),
    method("system-event")
        .takes(&[
            text("text").required(),
            text("event").alias("text"),
            any("payload").about("Appended to the text as JSON."),
            text("sessionKey").recent(),
            flag("wake").recent(),
        ])
        .run(system_event),
    method("wake").takes(&[
        text("text").or("Check for pending work."),
        choice("mode", &["now", "next-heartbeat"]).or("now"),
        AGENT.recent(),
        text("sessionKey").recent(),
        text("sessionId").session("sessionKey"),
    ]),
    method("channels.status").takes(&[text("channel"), flag("probe")]),
    method("channels.logout").takes(&[text("channel").required(), text("accountId")]),
    method("send").takes(&[
        text("to").required(),
        text("message"),
        text("text").alias("message"),
        text("channel"),
        text("accountId"),
        text("threadId"),
        texts("mediaUrls"),
        KEY,
    ]),
    method("message.action")
        .takes(&[
            text("action").required(),
            text("channel").required(),
            text("messageId"),
            object("params").about("The action's own, such as to and emoji."),
            text("sessionId"),
            KEY,
        ])
        .run(message_action),
    method("models.list")
        .takes(&[text("provider"), choice("view", &["default", "configured", "all"])]),
    method("usage.status"),
    method("usage.cost")
        .note("Of all agents, unless one is named. Ranges are whole days, in UTC.")
        .takes(&[
            AGENT.recent(),
            choice("agentScope", &["all"]).recent(),
            count("days").about("Up to today.").usually(30),
            text("startDate").about("YYYY-MM-DD"),
            text("endDate"),
            count("sinceMs").about("startDate as Unix milliseconds."),
            count("untilMs"),
        ])
        .bound(Bound::By("agentId"))
        .run(super::usage::cost),
    method("update.run")
        .takes(&[
            text("note"),
            count("timeoutMs"),
            text("version").refused(
                "The gateway installs its channel's newest version. \
                 To choose one, run `openclaw update --tag` on its machine.",
            ),
        ])
        .waits(),
    method("wizard.start").takes(&[
        choice("mode", &["local", "remote"]),
        text("flow").about("setup or channels"),
        text("kind").alias("flow"),
        text("channel"),
        text("id").refused("The gateway makes the wizard's id, and returns it as sessionId."),
    ]),
    method("wizard.next")
        .waits()
        .takes(&[text("sessionId").required(), object("answer").about("{stepId, value}")]),
    method("wizard.cancel").takes(&[text("sessionId").required()]),
    method("wizard.status").takes(&[text("sessionId").required()]),
];

fn system_event(mut call: Call) -> Result<Output> {
    call.read_spelt_freely("payload")?;
    if let Some(payload) = call.take::<Value>("payload")? {
        let text: String = call.need("text")?;
        call.set("text", format!("{text} {payload}"));
    }
    call.send()
}

fn message_action(mut call: Call) -> Result<Output> {
    let mut params: Map<String, Value> = call.take("params")?.unwrap_or_default();
    if let Some(id) = call.take::<Value>("messageId")?
        && params.insert("messageId".into(), id.clone()).is_some_and(|given| given != id)
    {
        return Err(Failure::invalid("`messageId` and `params.messageId` differ. Give only one."));
    }
    call.set("params", params);
    call.send()
}
