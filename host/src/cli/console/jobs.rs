//! What the page can ask for. Each job is a POST of JSON, and is done by the command line's code.

use std::sync::Arc;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::activity::{Activity, View};
use crate::cli::call::Operator;
use crate::cli::{CliError, Invocation, list};
use crate::secrets;

/// So many tabs can each keep their place in the log.
const MAX_VIEWS: usize = 4;

/// A search finds the rest.
const MAX_MEMORIES: usize = 200;

pub struct Console {
    invocation: Invocation,
    operator: Operator,
    may_approve: bool,
    /// The one that was asked for last comes last.
    views: Mutex<Vec<Activity>>,
}

type Shared = State<Arc<Console>>;
type Done = Result<Json<Value>, CliError>;

impl IntoResponse for CliError {
    fn into_response(self) -> Response {
        (StatusCode::CONFLICT, secrets::mask(&self.to_string()).into_owned()).into_response()
    }
}

impl Console {
    pub fn new(invocation: Invocation, operator: Operator, may_approve: bool) -> Self {
        Self { invocation, operator, may_approve, views: Mutex::default() }
    }

    async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<String, CliError> {
        let output = self.operator.ask(tool, arguments, None, CancellationToken::new()).await;
        let output = output.map_err(|failure| CliError::Refused(failure.message))?;
        Ok(output.into_texts().next().unwrap_or_default())
    }
}

pub fn routes(console: Console) -> Router {
    Router::new()
        .route("/api/approvals", post(approvals))
        .route("/api/answer", post(answer))
        .route("/api/activity", post(activity))
        .route("/api/rule", post(rule))
        .route("/api/memory", post(memory))
        .route("/api/forget", post(forget))
        .route("/api/components", post(components))
        .with_state(Arc::new(console))
}

async fn approvals(State(console): Shared) -> Done {
    let waiting = console.operator.host.approver().waiting().await?;
    Ok(json!({ "waiting": waiting, "mayApprove": console.may_approve }).into())
}

#[derive(Deserialize)]
struct Answer {
    id: String,
    approve: bool,
}

async fn answer(State(console): Shared, Json(Answer { id, approve }): Json<Answer>) -> Done {
    let refused = |message: &str| Err(CliError::Refused(message.into()));
    if approve && !console.may_approve {
        return refused("To approve calls, start `creel console` in a terminal, without pipes.");
    }
    let approver = console.operator.host.approver();
    match approver.waiting().await?.iter().find(|approval| approval.id == id) {
        Some(approval) if approver.answer(approval, (approve, "console")).await? => {
            Ok(json!({}).into())
        }
        _ => refused("That was answered elsewhere, or has expired."),
    }
}

async fn activity(State(console): Shared, Json(view): Json<View>) -> Done {
    let mut views = console.views.lock().await;
    let mut activity = match views.iter().position(|it| it.view == view) {
        Some(at) => views.remove(at),
        None => Activity::open(&console.invocation, view).await?,
    };
    let shown = json!(activity.refresh().await?);
    views.push(activity);
    if views.len() > MAX_VIEWS {
        views.remove(0);
    }
    Ok(shown.into())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Blame {
    profile: String,
    /// A policy's name and its rule, as a record has them.
    rule: String,
    policy_digest: Option<String>,
}

/// The setting that a rule's name stands for, as it is now.
async fn rule(
    State(console): Shared,
    Json(Blame { profile, rule, policy_digest }): Json<Blame>,
) -> Done {
    let snapshot = console.operator.host.snapshot();
    let (policy, name) = rule.split_once(": ").unwrap_or_default();
    let settings = toml::Value::Table(snapshot.config.policy_settings(Some(&profile), policy).1);
    let steps = name.split(['.', '[', ']']).filter(|step| !step.is_empty());
    let at_path = steps.clone().try_fold(&settings, |value, step| match step.parse::<usize>() {
        Ok(index) => value.get(index),
        Err(_) => value.get(step),
    });
    let lists = settings
        .as_table()
        .into_iter()
        .flat_map(|it| it.values())
        .filter_map(toml::Value::as_array);
    let named =
        || lists.flatten().find(|it| it.get("name").and_then(toml::Value::as_str) == Some(name));
    let setting = at_path.filter(|_| !name.is_empty()).or_else(named);
    Ok(json!({
        "setting": setting.map(|it| secrets::mask(&it.to_string()).into_owned()),
        "hasChanged": policy_digest.is_some_and(|it| it != snapshot.policy_digest),
    })
    .into())
}

/// With a `query` it searches, and otherwise gives the latest.
async fn memory(State(console): Shared, Json(arguments): Json<Map<String, Value>>) -> Done {
    let is_search = arguments.contains_key("query");
    let lines =
        console.call(if is_search { "memory_search" } else { "memory_export" }, arguments).await?;
    let mut items: Vec<Value> = lines.lines().filter_map(|line| line.parse().ok()).collect();
    if !is_search {
        items.sort_by(|a, b| b["time"].as_str().cmp(&a["time"].as_str()));
    }
    let has_more = items.len() > MAX_MEMORIES;
    items.truncate(MAX_MEMORIES);
    Ok(json!({ "items": items, "hasMore": has_more }).into())
}

async fn forget(State(console): Shared, Json(arguments): Json<Map<String, Value>>) -> Done {
    console.call("memory_forget", arguments).await.map(|_| json!({}).into())
}

async fn components(State(console): Shared) -> Done {
    let host = &console.operator.host;
    Ok(json!(list::entries(&host.snapshot().config, &host.loader).await).into())
}
