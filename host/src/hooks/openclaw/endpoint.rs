//! Answers the plugin. It takes any status but 200 for a failure.

use std::path::PathBuf;
use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router, body};
use futures_util::FutureExt;
use http::{StatusCode, header};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::Semaphore;

use super::conversation::{Said, Who};
use super::{ENDPOINT, NAME};
use crate::audit::{Event, Record, Verdict};
use crate::config::AGENT_COMPONENT;
use crate::contract::listener::Speaker;
use crate::contract::{Code, Effect, Failure};
use crate::gateway::Question;
use crate::identity::{Identity, SharedKeys};
use crate::pipeline::{AgentCall, Ask, Clearance, Host, TICKET};
use crate::runtime::{Hook, Tool};
use crate::secrets::{self, Secret};
use crate::{message, text};

/// Room for the largest result that a gateway handles.
const MAX_BODY_SIZE: usize = 32 << 20;

/// Further events wait, unread. A large one counts for several.
const MAX_IN_FLIGHT: usize = 1024;

/// OpenClaw cuts the name of an MCP tool here.
const MAX_NAME_LEN: usize = 64;

#[derive(Deserialize)]
struct Post {
    #[serde(default)]
    who: Who,
    #[serde(flatten)]
    event: PluginEvent,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum PluginEvent {
    /// From `creel doctor`.
    Ping,
    Prompt {
        prompt: String,
        speaker: Option<Said>,
        #[serde(default, rename = "isNew")]
        is_new: bool,
    },
    Call {
        tool: String,
        #[serde(default, rename = "callId")]
        call_id: String,
        arguments: Map<String, Value>,
        workspace: Option<PathBuf>,
    },
    Result {
        tool: String,
        texts: Vec<String>,
        #[serde(default)]
        arguments: Map<String, Value>,
        workspace: Option<PathBuf>,
        failed: Option<bool>,
    },
    /// A turn is about to reach the model.
    Turn,
    /// The model has answered.
    Usage {
        model: String,
        tokens: u64,
        usd: Option<f64>,
    },
    /// What came of a question about one of the agent's own tools.
    Answer {
        trace: String,
        tool: String,
        decision: String,
    },
    Capture {
        message: String,
    },
    Flush,
}

pub fn router(host: Arc<Host>, keys: SharedKeys) -> Router {
    let in_flight = Arc::new(Semaphore::new(MAX_IN_FLIGHT));
    Router::new().route(ENDPOINT, post(receive)).with_state((host, keys, in_flight))
}

async fn receive(
    State((host, keys, in_flight)): State<(Arc<Host>, SharedKeys, Arc<Semaphore>)>,
    request: Request,
) -> Response {
    let presented = request.headers().get(header::AUTHORIZATION).and_then(|it| it.to_str().ok());
    let presented = presented.and_then(|it| it.strip_prefix("Bearer "));
    if presented.map(Secret::from) != Some(keys.load().plugin_hooks()) {
        let message = "Only Creel's OpenClaw plugin may post here. Run `creel connect openclaw`.";
        host.note_failed_login(None, message);
        return (StatusCode::UNAUTHORIZED, message).into_response();
    }
    let stated = request.body().size_hint().exact().unwrap_or(u64::MAX);
    let weight = message::weight(stated.min(MAX_BODY_SIZE as u64) as usize);
    let turn = in_flight.acquire_many_owned(weight).await;
    let body = body::to_bytes(request.into_body(), MAX_BODY_SIZE).await.ok();
    let Some(body) = body.filter(|body| message::check_values(body).is_ok()) else {
        return (StatusCode::PAYLOAD_TOO_LARGE, "The event is too large to judge.").into_response();
    };
    let Ok(post) = serde_json::from_slice(&body) else {
        let message = "The event is not one that this Creel knows. Run `creel connect openclaw`.";
        return (StatusCode::BAD_REQUEST, message).into_response();
    };
    // On a task of its own, so that a plugin that hangs up leaves no write without its record.
    match tokio::spawn(answer(host, post).inspect(|_| drop(turn))).await {
        Ok(Ok(answer)) => Json(answer).into_response(),
        Ok(Err(failure)) => (StatusCode::FORBIDDEN, failure.render()).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn answer(host: Arc<Host>, Post { mut who, event }: Post) -> Result<Value, Failure> {
    if let PluginEvent::Prompt { speaker: Some(speaker), .. } = event {
        who.speaker = Some(speaker);
    }
    let is_new = matches!(event, PluginEvent::Prompt { is_new: true, .. });
    let identity = who.identify(&host.snapshot().config, is_new).map(Arc::new);
    let required =
        |tool: &str| identity.as_ref().map_err(|failure| reject(&host, &who, tool, failure));
    match event {
        PluginEvent::Ping => Ok(json!({})),
        PluginEvent::Prompt { prompt, speaker, .. } => match &identity {
            Ok(identity) => {
                let speaker = match speaker {
                    Some(Said::User) if !who.is_bystander() => Speaker::User,
                    Some(Said::Own) => Speaker::Own,
                    _ => Speaker::Stranger,
                };
                host.hear_prompt(identity, &prompt, speaker).await;
                before_prompt(&host, identity, &prompt).await
            }
            Err(_) => Ok(json!({ "tools": [] })),
        },
        PluginEvent::Call { tool, call_id, arguments, workspace } => {
            let call = AgentCall { tool: &tool, arguments, directory: workspace.as_deref() };
            before_call(&host, required(&tool)?, &call_id, call).await
        }
        PluginEvent::Result { tool, texts, arguments, workspace, failed } => {
            let call = AgentCall { tool: &tool, arguments, directory: workspace.as_deref() };
            let has_failed = failed != Some(false);
            let reviewed =
                async { after_call(&host, required(&tool)?, call, texts, has_failed).await }.await;
            reviewed.map_err(|failure| failure.after_running(Effect::Destructive))
        }
        PluginEvent::Turn => {
            // The default settings bind an agent that has no profile.
            let identity =
                identity.unwrap_or_else(|_| Identity::new(who.without_profile(), None).into());
            Ok(match host.judge_turn(&identity).await {
                Ok(is_limited) => json!({ "isLimited": is_limited }),
                Err(failure) => json!({ "isLimited": true, "refusal": failure.message }),
            })
        }
        PluginEvent::Usage { model, tokens, usd } => {
            let caller = identity.map_or_else(|_| who.without_profile(), |it| it.principal.clone());
            host.note_usage(&caller, &model, tokens, usd).await.map(|()| json!({}))
        }
        PluginEvent::Answer { trace, tool, decision } => {
            let is_answer = decision.starts_with("allow") || decision == "deny";
            let reply = is_answer.then_some((decision != "deny", "gateway"));
            host.note_answer(required(&tool)?, &trace, &tool, reply).await;
            Ok(json!({}))
        }
        PluginEvent::Capture { message } => {
            Ok(tell(&host, identity, Hook::Capture, &message).await)
        }
        PluginEvent::Flush => Ok(tell(&host, identity, Hook::Flush, "").await),
    }
}

fn reject(host: &Host, who: &Who, tool: &str, failure: &Failure) -> Failure {
    let (message, caller) = (secrets::mask(&failure.message), who.without_profile());
    // With no profile there is no policy to redact what is not a plain name.
    let tool = text::is_name(tool, MAX_NAME_LEN, true)
        .then(|| format!("{AGENT_COMPONENT}/{}", secrets::mask(tool)));
    host.audit.note(&Record {
        caller: Some(&caller),
        tool: tool.as_deref(),
        verdict: Some(Verdict::Deny),
        rule: Some("host: agents"),
        code: Some(Code::PolicyDenied.name()),
        ..Record::saying(Event::Call, &message)
    });
    failure.clone()
}

/// `tools` is there only if the connection lists some that this turn must not be offered.
async fn before_prompt(
    host: &Arc<Host>,
    identity: &Arc<Identity>,
    prompt: &str,
) -> Result<Value, Failure> {
    let snapshot = host.snapshot();
    let own = host.listing(&snapshot, identity).await?;
    let system = [host.boundary(identity).await, host.skills_for_prompt(identity).await];
    let mut answer = json!({
        "system": system.join("\n\n").trim(),
        "context": host.recall(identity, prompt).await,
    });
    if own.len() < host.listing(&snapshot, &Identity::of_plugin()).await?.len() {
        answer["tools"] = own.into_iter().map(name_in_openclaw).collect();
    }
    Ok(answer)
}

async fn before_call(
    host: &Arc<Host>,
    identity: &Arc<Identity>,
    call_id: &str,
    mut call: AgentCall<'_>,
) -> Result<Value, Failure> {
    if let Some(tool) = own_tool(host, call.tool).await {
        let tickets = &host.services.state.tickets;
        let ticket = tickets.issue(identity, &tool, Timestamp::now()).await?;
        call.arguments.insert(TICKET.into(), ticket.into());
        return Ok(json!({ "arguments": call.arguments }));
    }
    let tool = call.tool;
    let Clearance { arguments, ask, note } = host.judge_agent_tool(identity, call).await?;
    let mut answer = json!({ "arguments": arguments, "note": note });
    if let Some(Ask { reason, arguments, trace }) = ask {
        answer["question"] = json!(Question::new(tool, &arguments, &reason));
        let conversation = identity.principal.conversation.as_deref();
        host.services.state.whole_calls.keep(conversation, call_id, arguments, reason).await?;
        // A gateway that has not restarted since an upgrade runs a plugin that knows only `ask`.
        (answer["ask"], answer["trace"]) =
            (answer["question"]["description"].clone(), trace.into());
    }
    Ok(answer)
}

async fn after_call(
    host: &Arc<Host>,
    identity: &Arc<Identity>,
    call: AgentCall<'_>,
    texts: Vec<String>,
    has_failed: bool,
) -> Result<Value, Failure> {
    if own_tool(host, call.tool).await.is_some() {
        return Ok(json!({}));
    }
    let review = host.review_agent_tool(identity, call, texts, has_failed).await?;
    let texts = review.map(|review| [review.texts, vec![review.note]].concat());
    Ok(json!({ "texts": texts }))
}

async fn tell(
    host: &Arc<Host>,
    identity: Result<Arc<Identity>, Failure>,
    hook: Hook,
    text: &str,
) -> Value {
    if let Ok(identity) = identity {
        host.run_hook(&identity, hook, text).await;
    }
    json!({})
}

/// The served name of the tool that OpenClaw calls `name`, if it is Creel's.
async fn own_tool(host: &Host, name: &str) -> Option<String> {
    name.strip_prefix(NAME)?;
    let snapshot = host.snapshot();
    let tool = snapshot.catalog().await.all().find(|tool| name_in_openclaw(tool) == name)?;
    Some(tool.name().into())
}

fn name_in_openclaw(tool: &Tool) -> String {
    format!("{NAME}__{}", tool.name()).chars().take(MAX_NAME_LEN).collect()
}
