//! Agent turns: starting one, and waiting for its reply.

use creel_sdk::{Failure, Output, Result, Retry};
use serde_json::{Value, json};

use super::sessions::{SESSION, SESSION_ID, SESSION_KEY};
use super::{AGENT, DEFAULT_WAIT_MS, KEY, TIMEOUT};
use crate::argument::{Argument, count_to, flag, text};
use crate::call::{Call, MAX_WAIT_MS};
use crate::gateway::{Events, Gateway, Timer, extend};
use crate::row::{Row, method};
use crate::text::{of_message, so_far};

const MESSAGE: Argument = text("message").required();
const WAIT: Argument = flag("wait").about("Return the reply, not only the runId.");
const WAIT_MS: Argument =
    count_to("waitMs", MAX_WAIT_MS).about("Implies wait.").usually(DEFAULT_WAIT_MS);

/// How often to ask after a run that sends no events.
const POLL_MS: u64 = 2_000;
/// The least time between two reports of a growing reply.
pub const REPORT_MS: u64 = 250;
/// How much of a growing reply a report shows, in bytes.
pub const REPORT_BYTES: usize = 2_000;

pub const TOOLS: &[Row] = &[
    method("agent")
        .note("Unless told otherwise, in the default agent's main session.")
        .takes(&[
            MESSAGE,
            AGENT,
            text("sessionKey"),
            text("sessionId"),
            text("thinking"),
            flag("deliver").about("Also send the reply to the session's channel."),
            WAIT,
            WAIT_MS,
            KEY,
        ])
        .waits()
        .run(agent),
    method("chat.send").takes(&[SESSION_KEY, MESSAGE, WAIT, WAIT_MS, KEY]).waits().run(start),
    method("sessions.send")
        .takes(&[SESSION, SESSION_ID, MESSAGE, text("text").alias("message"), WAIT, WAIT_MS, KEY])
        .waits()
        .run(start),
    method("agent.wait")
        .note("Without a runId, for the latest run of a session or of an agent's main session.")
        .takes(&[
            text("runId"),
            text("sessionKey"),
            text("sessionId").session("sessionKey"),
            AGENT,
            TIMEOUT,
        ])
        .waits()
        .run(wait),
];

fn agent(mut call: Call) -> Result<Output> {
    // The gateway accepts a turn that is addressed to nobody, and then fails it.
    if !["agentId", "sessionKey", "sessionId", "to"].iter().any(|name| call.has(name)) {
        let key = call.gateway.main_session(None)?;
        call.set("sessionKey", key);
    }
    start(call)
}

fn start(mut call: Call) -> Result<Output> {
    let limit_ms = match (call.take("wait")?, call.take("waitMs")?) {
        (Some(false), _) => return call.send(),
        (Some(true), None) => DEFAULT_WAIT_MS,
        (_, Some(limit_ms)) => limit_ms,
        (_, None) => return call.send(),
    };
    // Events are followed from before the request, so that a quick reply is not lost.
    let mut events = follow(&call.gateway)?;
    let mut started = call.fetch()?;
    let Some(run) = started["runId"].as_str() else { return call.reply(started) };
    let outcome = finish(&call.gateway, &mut events, run, limit_ms).map_err(|failure| {
        let message = format!(
            "The message was delivered as run {run}, so do not send it again; use \
             openclaw_agent_wait. The wait failed: {}",
            failure.message
        );
        Failure::new(failure.code, message).retry(Retry::CheckFirst)
    })?;
    extend(&mut started, outcome);
    call.reply(started)
}

fn wait(mut call: Call) -> Result<Output> {
    let limit_ms = call.take("timeoutMs")?.unwrap_or(DEFAULT_WAIT_MS);
    let mut events = follow(&call.gateway)?;
    let run = match call.take("runId")? {
        Some(run) => run,
        None => latest_run(&mut call)?,
    };
    if let Some(name) = call.params.keys().next() {
        call.refuse(name, "Name the run in one way: by runId, by session or by agent.")?;
    }
    let outcome = finish(&call.gateway, &mut events, &run, limit_ms)?;
    call.reply(outcome)
}

fn latest_run(call: &mut Call) -> Result<String> {
    let agent: Option<String> = call.take("agentId")?;
    let key = match call.take("sessionKey")? {
        Some(key) => key,
        None => call.gateway.main_session(agent.as_deref())?,
    };
    let mut params = json!({ "sessionKey": key, "limit": 1 });
    if let Some(agent) = agent.filter(|agent| !key.starts_with(&format!("agent:{agent}:"))) {
        params["agentId"] = agent.into();
    }
    let history = call.gateway.ask("chat.history", params)?;
    let session = &history["sessionInfo"];
    // While a run is active, `lastRunId` still names the one before.
    let last = session["lastRunId"].as_str().filter(|_| session["hasActiveRun"] != true);
    let active = history["inFlightRun"]["runId"].as_str().or(session["activeRunIds"][0].as_str());
    let run = active.or(last);
    run.map(String::from).ok_or_else(|| {
        Failure::invalid(format!("The gateway names no run of the session {key}. Give `runId`."))
    })
}

fn follow(gateway: &Gateway) -> Result<Events> {
    gateway.follow(&["chat"], None)
}

/// Waits for a run to end, reporting its reply as it grows.
fn finish(gateway: &Gateway, events: &mut Events, run: &str, limit_ms: u64) -> Result<Value> {
    let timer = Timer::start(limit_ms);
    let mut reply = Reply::default();
    loop {
        let mut outcome = gateway.ask("agent.wait", json!({ "runId": run, "timeoutMs": 0 }))?;
        // `timeout` is also the answer for a run that has not ended.
        let ended = outcome.get("endedAt").is_some()
            || !matches!(outcome["status"].as_str(), Some("timeout" | "pending"));
        if ended {
            // Only recent gateways put the text in the outcome.
            let told = outcome["terminalReply"]["text"].as_str().map(String::from);
            if told.is_none() && !reply.ended {
                reply.listen(events, run, &timer, REPORT_MS)?;
            }
            extend(&mut outcome, json!({ "reply": told.or(reply.text) }));
            return Ok(outcome);
        }
        if timer.left_ms() == 0 {
            let next = "The run has not ended, or is unknown. Wait on with openclaw_agent_wait.";
            extend(&mut outcome, json!({ "nextStep": next }));
            return Ok(outcome);
        }
        // The outcome trails the last event by a moment.
        let pause_ms = if reply.ended { 50 } else { POLL_MS };
        reply.listen(events, run, &timer, pause_ms.min(timer.left_ms()))?;
    }
}

/// What a run's `chat` events have said.
#[derive(Default)]
struct Reply {
    /// The finished text.
    text: Option<String>,
    ended: bool,
    reported_at: Option<u64>,
}

impl Reply {
    /// Takes in events for a while, or until one ends the run.
    fn listen(&mut self, events: &mut Events, run: &str, timer: &Timer, for_ms: u64) -> Result<()> {
        let (pause, had_ended) = (Timer::start(for_ms), self.ended);
        while pause.left_ms() > 0 && self.ended == had_ended {
            for (_, chat) in events.next(pause.left_ms())? {
                if chat["runId"] == run {
                    self.hear(&chat, timer);
                }
            }
        }
        if !self.ended && self.reported_at.is_none_or(|at| timer.elapsed_ms() - at >= POLL_MS) {
            timer.report("The agent is working.");
        }
        Ok(())
    }

    fn hear(&mut self, chat: &Value, timer: &Timer) {
        let due = self.reported_at.is_none_or(|at| timer.elapsed_ms() - at >= REPORT_MS);
        match chat["state"].as_str() {
            Some("delta") if due => {
                timer.report(&so_far(&of_message(&chat["message"]), REPORT_BYTES));
                self.reported_at = Some(timer.elapsed_ms());
            }
            Some("final") => {
                self.ended = true;
                self.text = chat.get("message").map(of_message);
            }
            Some("aborted" | "error") => self.ended = true,
            _ => {}
        }
    }
}
