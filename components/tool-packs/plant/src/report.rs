//! `report_write`, and the stored reports.

use creel_sdk::{Code, Failure, Result, Tool, context, random};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::manuals::citation::{self, Quotation};
use crate::store::{self, DATABASE, readings};
use crate::text;
use crate::time::{self, DAY, HOUR, Window};

const MAX_EVIDENCE_SIZE: usize = 64 << 10;

pub fn tool() -> Tool {
    Tool::write(
        "report_write",
        "Stores the diagnosis of a device. A task has one report, which cannot be changed, so \
         write it last.",
        write,
    )
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Diagnosis {
    /// Your task id, if you were given one. Otherwise a new one, such as the device and the time.
    #[schemars(length(min = 1, max = 128))]
    pub task_id: String,
    /// Such as DEV-003.
    pub device_id: String,
    /// The conclusion, in one to three sentences.
    #[schemars(length(min = 1, max = 500))]
    pub summary: String,
    /// The figures behind it. Include `window` as `mqtt_read_sensor` returned it.
    pub evidence: Map<String, Value>,
    /// The possible faults, likeliest first.
    #[schemars(length(max = 20))]
    pub candidates: Vec<Candidate>,
    /// What to do.
    #[schemars(length(max = 20))]
    pub recommendations: Vec<Recommendation>,
    /// What the evidence leaves open, and which data would settle it.
    #[schemars(length(max = 4000))]
    pub uncertainty: Option<String>,
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Candidate {
    #[schemars(length(min = 1, max = 500))]
    pub fault: String,
    /// From 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub confidence: f64,
    /// The `source` of the fragment that supports it, as `kb_search` returned it.
    #[schemars(length(max = 1000))]
    pub source: String,
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Recommendation {
    pub level: Level,
    #[schemars(length(min = 1, max = 2000))]
    pub text: String,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Immediate,
    Planned,
}

/// A report's `content`, whose form is part of the schema's version.
#[derive(Deserialize, Serialize)]
pub struct Content {
    pub diagnosis: Diagnosis,
    pub author: String,
    /// What the chart shows.
    pub window: Window,
    /// What each candidate cites, as the manuals read at the time. `None` if they were down.
    pub quotations: Option<Vec<Vec<Quotation>>>,
}

pub struct Report {
    pub id: String,
    pub created: i64,
    pub content: Content,
}

const INSERT: &str = "
    INSERT INTO reports (id, task, device, created_ms, content) VALUES ($1, $2, $3, $4, $5)
    ON CONFLICT (task) DO NOTHING";

fn write(mut diagnosis: Diagnosis) -> Result<Value> {
    let (caller, created) = (context::current_caller(), time::now());
    let (task, device) = (diagnosis.task_id.clone(), diagnosis.device_id.clone());
    if let Some(own) = caller.task.as_ref().filter(|own| **own != task) {
        return Err(Failure::invalid(format!("`taskId` must be your own task, `{own}`.")));
    }
    if task.contains(char::is_control) {
        return Err(Failure::invalid("`taskId` must be one line of printable text."));
    }
    if json!(diagnosis.evidence).to_string().len() > MAX_EVIDENCE_SIZE {
        return Err(Failure::invalid(
            "`evidence` is over 64 KiB. Give figures, not every reading.",
        ));
    }
    store::device(&device)?;
    let window = match window_in(&diagnosis.evidence) {
        Some(window) => window.at_most(DAY),
        None => {
            Window::before(readings::latest(&device, created, |_| true)?.unwrap_or(created), HOUR)
        }
    };
    diagnosis.candidates.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let quotations = citation::look_up(diagnosis.candidates.iter().map(|it| &*it.source)).ok();
    let author = caller.agent.unwrap_or(caller.profile);
    let content = json!(Content { diagnosis, author, window, quotations }).to_string();

    let id = format!("RPT-{}", random::id()[..12].to_ascii_uppercase());
    let params =
        [id.as_str().into(), task.as_str().into(), device.into(), created.into(), content.into()];
    // A call that is turned away before it writes gets its quota back.
    let earlier = DATABASE.table("SELECT id FROM reports WHERE task = $1", &params[1..2])?.rows;
    if !earlier.is_empty() || store::change(|| DATABASE.execute(INSERT, &params))?.changed == 0 {
        let advice =
            if caller.task.is_some() { "" } else { " For a new task, choose a new `taskId`." };
        let message = format!("The task {} has its report already.{advice}", text::quote(&task));
        return Err(Failure::new(Code::Conflict, message));
    }
    Ok(json!({ "reportId": id, "createdAt": time::spell(created) }))
}

/// `from` and `to`, in the evidence itself or in one of its members.
fn window_in(evidence: &Map<String, Value>) -> Option<Window> {
    let members = evidence.get("window").into_iter().chain(evidence.values());
    members.filter_map(Value::as_object).chain([evidence]).find_map(|object| {
        Window::parse(object.get("from")?.as_str()?, object.get("to")?.as_str()?).ok()
    })
}

/// The latest reports, newest first. A report is `named` by its id or its task's.
pub fn latest(named: Option<&str>, device: Option<&str>, limit: u32) -> Result<Vec<Report>> {
    #[derive(Deserialize)]
    struct Stored {
        id: String,
        created_ms: i64,
        content: String,
    }
    let read = "
        SELECT id, created_ms, content FROM reports
        WHERE ($1 = '' OR id = $1 OR task = $1) AND ($2 = '' OR device = $2)
        ORDER BY created_ms DESC, id LIMIT $3";
    let params = [named.unwrap_or("").into(), device.unwrap_or("").into(), limit.into()];
    let open = |Stored { id, created_ms, content }| match serde_json::from_str(&content) {
        Ok(content) => Ok(Report { id, created: created_ms, content }),
        Err(error) => Err(Failure::unavailable(format!("The report {id} is damaged: {error}."))),
    };
    store::query(read, &params)?.into_iter().map(open).collect()
}
