//! Claude Code's hook events. It takes a hook that fails for a hook that agrees, so a failure has
//! to be spelled out as a block.

mod mentions;
mod outline;
mod project;
mod questions;
mod shape;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use self::outline::outline;
use self::questions::{Asked, Questions};
use self::shape::{in_shape_of, without_image};
use crate::contract::listener::Speaker;
use crate::contract::{Code, Effect, Failure};
use crate::identity::{Identity, Thread};
use crate::message::{self, TooLarge};
use crate::pipeline::{AgentCall, Host};
use crate::runtime::Hook;
use crate::secrets::MASK_START;
use crate::text;

/// Begins the names of Creel's own tools, and those of a server such as `creel__staging`.
const OWN_TOOLS: &str = "mcp__creel__";

/// Begins a prompt in which Claude Code reports on a task that ran in the background.
const NOTIFICATION: &str = "<task-notification>";

/// A transcript that is longer than this has a past, whatever is in it.
const MAX_FIRST_TURN_SIZE: usize = 256 << 10;

#[derive(Clone, Copy, Deserialize, PartialEq)]
enum Kind {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    PostToolBatch,
    PreCompact,
    SessionEnd,
    #[serde(other)]
    Other,
}

pub struct HookEvent {
    kind: Kind,
    fields: Value,
    /// Why `fields` is only an outline of the event.
    excess: Option<TooLarge>,
}

/// How the hook's process ends.
pub enum Reply {
    /// No objection. To say `allow` would skip the user's own permission prompt.
    Silence,
    Json(Value),
    /// The reason, which the model reads.
    Block(String),
}

impl HookEvent {
    /// Only the kind is required, so that a flaw elsewhere fails as that kind must.
    pub fn parse(json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Named {
            hook_event_name: Kind,
        }
        let kind = serde_json::from_str::<Named>(json).ok()?.hook_event_name;
        let excess = message::check_values(json.as_bytes()).err();
        let read =
            |json: &str| if excess.is_some() { outline(json) } else { serde_json::from_str(json) };
        let mended = |_| read(&text::replace_lone_halves(json, |_| "\u{fffd}".into()));
        let fields = read(json).or_else(mended).unwrap_or_default();
        Some(Self { kind, fields, excess })
    }

    pub fn session(&self) -> Option<&str> {
        self.fields["session_id"].as_str()
    }

    /// A subagent's events carry the session of its parent.
    pub fn thread(&self) -> Thread {
        let name = text::digest(self.session().unwrap_or_default());
        Thread { name, is_new: !self.fields["transcript_path"].as_str().is_some_and(has_answer) }
    }

    pub fn folder(&self) -> Option<String> {
        project::folder(self.directory())
    }

    pub fn starts_session(&self) -> bool {
        self.kind == Kind::SessionStart
    }

    fn directory(&self) -> Option<&Path> {
        self.fields["cwd"].as_str().map(Path::new)
    }

    /// The files that a prompt names with `@`, which Claude Code attaches without any tool's hook.
    fn mentioned_files(&self) -> Vec<PathBuf> {
        let prompt = self.fields["prompt"].as_str().zip(self.directory());
        prompt.map(|(prompt, directory)| mentions::files(prompt, directory)).unwrap_or_default()
    }

    pub fn needs_host(&self) -> bool {
        self.kind != Kind::Other
    }

    /// Whether the event is about a tool that this Creel serves, and so judges when it is called.
    async fn is_left_to_server(&self, host: &Host) -> bool {
        let Some(name) = self.tool().ok().and_then(|tool| tool.strip_prefix(OWN_TOOLS)) else {
            return false;
        };
        host.snapshot().catalog().await.get(name).is_some()
    }

    fn tool(&self) -> Result<&str, Failure> {
        self.fields["tool_name"].as_str().ok_or_else(|| malformed("tool_name"))
    }

    fn call_id(&self) -> &str {
        self.fields["tool_use_id"].as_str().unwrap_or_default()
    }

    fn call(&self) -> Result<AgentCall<'_>, Failure> {
        let arguments = self.fields["tool_input"].as_object().cloned().unwrap_or_default();
        Ok(AgentCall { tool: self.tool()?, arguments, directory: self.directory() })
    }

    pub async fn answer(&self, host: &Arc<Host>, caller: &Arc<Identity>) -> Result<Reply, Failure> {
        if self.is_left_to_server(host).await {
            if let (Kind::PreToolUse, Some(id)) = (self.kind, self.fields["tool_use_id"].as_str()) {
                host.announce_call(caller, id).await?;
            }
            return Ok(Reply::Silence);
        }
        if let Some(excess) = &self.excess {
            return Err(Failure::new(Code::LimitExceeded, excess.to_string()));
        }
        let questions = || Questions { host, caller, thread: self.thread() };
        match self.kind {
            Kind::PostToolUse | Kind::PostToolUseFailure => {
                questions().close(Some(self.call_id())).await
            }
            Kind::UserPromptSubmit | Kind::SessionEnd => questions().close(None).await,
            _ => {}
        }
        let context = |event: &str, text: String| match text.as_str() {
            "" => Reply::Silence,
            _ => Reply::Json(specific(event, json!({ "additionalContext": text }))),
        };
        Ok(match self.kind {
            Kind::SessionStart => {
                host.snapshot().catalog().await;
                context("SessionStart", host.boundary(caller).await)
            }
            Kind::UserPromptSubmit => {
                let prompt = self.fields["prompt"].as_str().ok_or_else(|| malformed("prompt"))?;
                if let Some(reason) =
                    mentions::objection(host, caller, &self.mentioned_files()).await?
                {
                    return Ok(Reply::Block(reason));
                }
                let speaker = match self.fields["source"].as_str() {
                    _ if prompt.trim_start().starts_with(NOTIFICATION) => Speaker::Own,
                    None | Some("user" | "sdk") => Speaker::User,
                    Some("loop_wakeup" | "schedule_wakeup") => Speaker::Own,
                    Some(_) => Speaker::Stranger,
                };
                host.hear_prompt(caller, prompt, speaker).await;
                if speaker == Speaker::Stranger {
                    return Ok(Reply::Silence);
                }
                let recalled = host.recall(caller, prompt).await;
                // The event at the end of the turn does not carry the prompt.
                if speaker == Speaker::User {
                    host.run_hook(caller, Hook::Capture, prompt).await;
                }
                context("UserPromptSubmit", recalled)
            }
            Kind::PreToolUse => self.before_call(host, caller).await?,
            Kind::PostToolUse => self.after_call(host, caller).await?,
            Kind::PostToolUseFailure => self.after_failure(host, caller).await?,
            Kind::PostToolBatch => self.before_model(host).await?,
            Kind::PreCompact | Kind::SessionEnd => {
                host.run_hook(caller, Hook::Flush, "").await;
                Reply::Silence
            }
            Kind::Other => Reply::Silence,
        })
    }

    async fn before_call(
        &self,
        host: &Arc<Host>,
        caller: &Arc<Identity>,
    ) -> Result<Reply, Failure> {
        let input = self.fields["tool_input"].as_object().ok_or_else(|| malformed("tool_input"))?;
        let clearance = host.judge_agent_tool(caller, self.call()?).await?;
        if clearance.ask.is_none() && clearance.arguments.is_none() {
            return Ok(Reply::Silence);
        }
        if let Some(ask) = &clearance.ask {
            let (call_id, tool) = (self.call_id().into(), text::shorten(self.tool()?.into(), 128));
            let asked = Asked { call_id, trace: ask.trace.clone(), tool };
            Questions { host, caller, thread: self.thread() }.add(asked).await?;
        }
        // The user is shown a change to what the model wrote, but not a bound that was only added.
        let keeps_input = |new: &Value| input.iter().all(|(name, value)| new[name] == *value);
        let mut output = json!({});
        if clearance.ask.is_some() || !clearance.arguments.as_ref().is_some_and(keeps_input) {
            let question = clearance.ask.map(|it| it.reason).unwrap_or_default();
            let reason = format!("{question} {}", clearance.note);
            output =
                json!({ "permissionDecision": "ask", "permissionDecisionReason": reason.trim() });
        }
        if let Some(arguments) = clearance.arguments {
            (output["updatedInput"], output["additionalContext"]) =
                (arguments, clearance.note.into());
        }
        Ok(Reply::Json(specific("PreToolUse", output)))
    }

    async fn after_call(&self, host: &Arc<Host>, caller: &Arc<Identity>) -> Result<Reply, Failure> {
        let response =
            self.fields.get("tool_response").ok_or_else(|| malformed("tool_response"))?;
        let text = match response {
            Value::String(text) => text.clone(),
            Value::Array(blocks) => blocks.iter().map(without_image).collect::<Value>().to_string(),
            other => without_image(other).to_string(),
        };
        let Some(review) = host.review_agent_tool(caller, self.call()?, vec![text], false).await?
        else {
            return Ok(Reply::Silence);
        };
        let text = review.texts.into_iter().next().unwrap_or_default();
        let revised = match response {
            Value::String(_) => text.into(),
            _ => serde_json::from_str(&text).unwrap_or_default(),
        };
        Ok(Reply::Json(self.replacing(&revised, &review.note)))
    }

    /// No hook can replace an error's text, and only a later one can stop the turn.
    async fn after_failure(
        &self,
        host: &Arc<Host>,
        caller: &Arc<Identity>,
    ) -> Result<Reply, Failure> {
        let (tool, error) =
            (self.tool()?, self.fields["error"].as_str().ok_or_else(|| malformed("error"))?);
        let review = host.review_agent_tool(caller, self.call()?, vec![error.into()], true).await?;
        let masks = |text: &str| text.matches(MASK_START).count();
        if review.is_some_and(|review| masks(&review.texts.concat()) > masks(error)) {
            let entry = (self.key_of_unmasked(), text::shorten(tool.into(), 128));
            host.services.state.thread(&self.thread()).set(vec![entry], None).await?;
        }
        Ok(Reply::Silence)
    }

    /// Under this key a conversation notes the tool whose error holds a secret.
    fn key_of_unmasked(&self) -> String {
        format!("/unmasked {}", self.fields["agent_id"].as_str().unwrap_or_default())
    }

    /// The results of a round of calls are about to be sent to the model.
    async fn before_model(&self, host: &Host) -> Result<Reply, Failure> {
        let (conversation, key) =
            (host.services.state.thread(&self.thread()), self.key_of_unmasked());
        let Some(tool) = conversation.get_one(&key).await?.filter(|it| !it.is_empty()) else {
            return Ok(Reply::Silence);
        };
        conversation.set(vec![(key, String::new())], None).await?;
        let reason = format!(
            "Creel stopped this turn. The error of `{tool}` holds a secret, which Claude Code lets no hook mask. The model has not seen the error, and will with your next prompt, unless you first use /rewind or /clear."
        );
        Ok(Reply::Json(json!({ "continue": false, "stopReason": reason })))
    }

    fn replacing(&self, revised: &Value, note: &str) -> Value {
        let output = in_shape_of(&self.fields["tool_response"], revised);
        let is_mcp = self.tool().is_ok_and(|tool| tool.starts_with("mcp__"));
        let mut fields = json!({ "updatedToolOutput": output, "additionalContext": note });
        if is_mcp {
            fields["updatedMCPToolOutput"] = output;
        }
        specific("PostToolUse", fields)
    }

    /// What a failure comes to: a block for a policy's event, and nothing for a memory's.
    pub fn failed(&self, failure: Failure) -> Reply {
        match self.kind {
            Kind::PreToolUse => Reply::Block(failure.render()),
            // An exit status cannot take back a result; only a replacement can.
            Kind::PostToolUse => {
                let reason = failure.after_running(Effect::Destructive).render();
                let mut output = self.replacing(&Value::Null, "The result was withheld.");
                (output["decision"], output["reason"]) = ("block".into(), reason.into());
                Reply::Json(output)
            }
            Kind::UserPromptSubmit if !self.mentioned_files().is_empty() => {
                Reply::Block(failure.render())
            }
            _ => Reply::Silence,
        }
    }
}

/// Whether the model has spoken in this transcript.
fn has_answer(transcript: &str) -> bool {
    let mut start = Vec::new();
    let file =
        Some(Path::new(transcript)).filter(|it| it.is_file()).and_then(|it| File::open(it).ok());
    let size = file.and_then(|it| it.take(MAX_FIRST_TURN_SIZE as u64).read_to_end(&mut start).ok());
    size == Some(MAX_FIRST_TURN_SIZE)
        || memchr::memmem::find(&start, br#""type":"assistant""#).is_some()
}

fn malformed(field: &str) -> Failure {
    let message = format!("The hook's input has no usable `{field}`. Upgrade Creel.");
    Failure::new(Code::ParamInvalid, message)
}

fn specific(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = event.into();
    json!({ "hookSpecificOutput": fields })
}
