//! Scheduled jobs. They run only when told to, and succeed at once.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde_json::{Value, json};

use super::{Events, Reply, invalid, merge, new_id, now, page, text};

pub(super) struct Cron {
    jobs: Vec<Value>,
    runs: Vec<Value>,
}

/// What the gateway supplies before it checks a new job.
pub(super) fn fill_defaults(job: &mut Value) {
    let is_event = job["payload"]["kind"] == "systemEvent";
    let target = if is_event { "main" } else { "isolated" };
    let mut defaults = vec![
        ("enabled", json!(true)),
        ("sessionTarget", json!(target)),
        ("wakeMode", json!("now")),
    ];
    if !is_event {
        defaults.push(("delivery", json!({ "mode": "announce" })));
    }
    if job["schedule"]["kind"] == "at" {
        defaults.push(("deleteAfterRun", json!(true)));
    }
    for (name, value) in defaults {
        if job[name].is_null() {
            job[name] = value;
        }
    }
}

impl Cron {
    pub(super) fn seeded() -> Self {
        let mut job = json!({
            "id": "sample-weekly",
            "name": "sample-weekly",
            "createdAtMs": now(),
            "updatedAtMs": now(),
            "schedule": { "kind": "cron", "expr": "0 9 * * 5", "tz": "UTC" },
            "payload": { "kind": "agentTurn", "message": "Write the weekly digest." },
            "delivery": { "mode": "none" },
            "state": {},
        });
        fill_defaults(&mut job);
        Self { jobs: vec![job], runs: Vec::new() }
    }

    pub(super) fn call(
        &mut self,
        method: &str,
        params: &Value,
        events: &mut Events,
    ) -> Option<Reply> {
        Some(match method {
            "cron.status" => {
                let enabled = self.jobs.iter().filter(|job| job["enabled"] == true);
                let next = enabled.filter_map(|job| job["state"]["nextRunAtMs"].as_i64()).min();
                Ok(json!({ "enabled": true, "jobs": self.jobs.len(), "nextWakeAtMs": next }))
            }
            "cron.list" => Ok(self.list(params)),
            "cron.get" => self.position(params).map(|index| self.jobs[index].clone()),
            "cron.add" => self.add(params, events),
            "cron.update" => self.update(params, events),
            "cron.remove" => self.position(params).map(|index| {
                announce(events, "removed", &self.jobs.remove(index));
                json!({ "ok": true, "removed": true })
            }),
            "cron.run" => self.run(params, events),
            "cron.runs" => self.runs(params),
            _ => return None,
        })
    }

    fn position(&self, params: &Value) -> Reply<usize> {
        let id = job_id(params).unwrap_or_default();
        self.jobs.iter().position(|job| job["id"] == id && is_of_agent(job, params)).ok_or_else(
            || {
                let mut error = invalid(format!("Automation not found: {id}."));
                error["details"] = json!({ "code": "CRON_JOB_NOT_FOUND", "jobId": id });
                error
            },
        )
    }

    fn list(&self, params: &Value) -> Value {
        let enabled = match params["enabled"].as_str() {
            Some("all") => None,
            Some(state) => Some(state == "enabled"),
            None => (params["includeDisabled"] != true).then_some(true),
        };
        let query = text(params, "query").to_lowercase();
        let wanted = |job: &&Value| {
            enabled.is_none_or(|enabled| job["enabled"] == enabled)
                && ["id", "name", "description"]
                    .iter()
                    .any(|field| text(job, field).to_lowercase().contains(&query))
                && is_of_agent(job, params)
        };
        let mut jobs: Vec<_> = self.jobs.iter().filter(wanted).collect();
        match text(params, "sortBy") {
            "name" => jobs.sort_by_key(|job| text(job, "name")),
            "updatedAtMs" => jobs.sort_by_key(|job| job["updatedAtMs"].as_i64()),
            _ => jobs.sort_by_key(|job| job["state"]["nextRunAtMs"].as_i64().unwrap_or(i64::MAX)),
        }
        if params["sortDir"] == "desc" {
            jobs.reverse();
        }
        page("jobs", jobs, params)
    }

    fn add(&mut self, params: &Value, events: &mut Events) -> Reply {
        let key = params.get("declarationKey");
        let declared =
            self.jobs.iter().position(|job| key.is_some() && job.get("declarationKey") == key);
        let id = declared.map_or_else(|| json!(new_id()), |index| self.jobs[index]["id"].clone());
        let mut job = json!({ "id": id, "createdAtMs": now() });
        merge(&mut job, params);
        settle(&mut job)?;
        announce(events, if declared.is_some() { "updated" } else { "added" }, &job);
        match declared {
            Some(index) => self.jobs[index] = job.clone(),
            None => self.jobs.push(job.clone()),
        }
        Ok(if key.is_some() { json!({ "created": declared.is_none(), "job": job }) } else { job })
    }

    fn update(&mut self, params: &Value, events: &mut Events) -> Reply {
        let index = self.position(params)?;
        let (mut job, patch) = (self.jobs[index].clone(), &params["patch"]);
        for part in ["schedule", "payload"] {
            if patch[part].get("kind").is_some_and(|kind| *kind != job[part]["kind"]) {
                job[part] = json!({});
            }
        }
        merge(&mut job, patch);
        settle(&mut job)?;
        announce(events, "updated", &job);
        self.jobs[index] = job.clone();
        Ok(job)
    }

    fn run(&mut self, params: &Value, events: &mut Events) -> Reply {
        let job = &self.jobs[self.position(params)?];
        if params["mode"] == "due" {
            return Ok(json!({ "ok": true, "ran": false, "reason": "not-due" }));
        }
        let run_id = new_id();
        let run = json!({
            "ts": now(),
            "jobId": job["id"],
            "jobName": job["name"],
            "action": "finished",
            "status": "ok",
            "summary": "The mock gateway ran nothing.",
            "runId": run_id,
            "runAtMs": now(),
            "durationMs": 0,
        });
        announce(events, "started", job);
        events.push(("cron".into(), run.clone()));
        self.runs.push(run);
        Ok(json!({ "ok": true, "enqueued": true, "runId": run_id }))
    }

    fn runs(&self, params: &Value) -> Reply {
        let of_job = |run: &&Value| job_id(params).is_none_or(|id| run["jobId"] == id);
        let mut runs: Vec<_> = self.runs.iter().filter(of_job).collect();
        let by_agent = params.get("agentId").is_some();
        if (runs.is_empty() || by_agent) && job_id(params).is_some() {
            self.position(params)?;
        }
        if by_agent {
            let jobs = || self.jobs.iter().filter(|job| is_of_agent(job, params));
            runs.retain(|run| jobs().any(|job| job["id"] == run["jobId"]));
        }
        runs.retain(|_| matches!(text(params, "status"), "" | "all" | "ok"));
        if params["sortDir"] != "asc" {
            runs.reverse();
        }
        Ok(page("entries", runs, params))
    }
}

fn job_id(params: &Value) -> Option<&str> {
    params["id"].as_str().or(params["jobId"].as_str())
}

/// Whether the job belongs to the agent that the params name, if they name one.
fn is_of_agent(job: &Value, params: &Value) -> bool {
    let of_session = || text(job, "sessionKey").strip_prefix("agent:")?.split(':').next();
    let owner = job["agentId"].as_str().or_else(of_session).unwrap_or("main");
    params["agentId"].as_str().is_none_or(|agent| agent.eq_ignore_ascii_case(owner))
}

fn announce(events: &mut Events, action: &str, job: &Value) {
    events.push(("cron".into(), json!({ "jobId": job["id"], "action": action, "job": job })));
}

/// Checks what a schema cannot, and works out the next run where that needs no calendar.
fn settle(job: &mut Value) -> Reply<()> {
    if job["sessionTarget"] == "main" && job["payload"]["kind"] == "agentTurn" {
        return Err(invalid(r#"main cron jobs require payload.kind="systemEvent" or "script""#));
    }
    let schedule = &job["schedule"];
    let next = match text(schedule, "kind") {
        "every" => schedule["everyMs"].as_i64().map(|interval| now().saturating_add(interval)),
        "at" => {
            let at = future_time(text(schedule, "at"))?;
            job["schedule"]["at"] = format!("{at:.3}").into();
            Some(at.as_millisecond())
        }
        "cron" if !is_cron_expression(text(schedule, "expr")) => {
            return Err(invalid(format!("invalid cron expression: {}", schedule["expr"])));
        }
        _ => None,
    };
    job["state"] = next.map_or(json!({}), |next| json!({ "nextRunAtMs": next }));
    job["updatedAtMs"] = now().into();
    Ok(())
}

fn future_time(at: &str) -> Reply<Timestamp> {
    let time = at.parse().or_else(|_| Offset::UTC.to_timestamp(at.parse::<DateTime>()?));
    match time {
        Ok(time) if time.as_millisecond() > now() - 60_000 => Ok(time),
        Ok(time) => Err(invalid(format!("schedule.at is in the past: {time}"))),
        Err(_) => {
            Err(invalid(format!("Invalid schedule.at: expected ISO-8601 timestamp (got {at})")))
        }
    }
}

/// Checks the number of fields and, in the usual five, the range of each number.
fn is_cron_expression(expression: &str) -> bool {
    let fields: Vec<_> = expression.split_whitespace().collect();
    let within = |(field, most): (&&str, u32)| {
        let range = field.split('/').next().unwrap_or_default();
        range.split([',', '-']).flat_map(str::parse::<u32>).all(|number| number <= most)
    };
    match fields.len() {
        1 => expression.starts_with('@'),
        5 => fields.iter().zip([59, 23, 31, 12, 7]).all(within),
        count => count == 6 || count == 7,
    }
}
