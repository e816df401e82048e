//! Finds an agent's jobs. The methods that act on a job take its id alone, whoever owns it.

use creel_sdk::{Failure, Result};
use serde_json::{Value, json};

use crate::call::Call;
use crate::gateway::{Gateway, extend, items};

/// The most jobs that a gateway lists at once.
pub const MAX_PAGE: usize = 200;

/// Takes `agentId` from the call, if it is there, and gives that agent's job with the call's `id`.
pub fn owned_job(call: &mut Call) -> Result<Option<Value>> {
    let Some(agent) = call.take::<String>("agentId")? else { return Ok(None) };
    let id = &call.params["id"];
    // The usual order, by next run, shifts between pages as jobs run.
    let mut filter = json!({ "includeDisabled": true, "sortBy": "name" });
    if !call.gateway.is_old()? {
        extend(&mut filter, json!({ "query": id, "includeDeliveryPreviews": false }));
    }
    let job = jobs_of(&call.gateway, &agent, filter)?.into_iter().find(|job| job["id"] == *id);
    job.map(Some).ok_or_else(|| {
        Failure::invalid(format!("The agent `{agent}` has no job {id}. See openclaw_cron_list."))
    })
}

/// Every job of this agent that `cron.list` gives for these params.
pub fn jobs_of(gateway: &Gateway, agent: &str, mut params: Value) -> Result<Vec<Value>> {
    if !gateway.is_old()? {
        params["agentId"] = agent.into();
        return every_page(gateway, params);
    }
    let default = default_agent(gateway)?;
    let mut jobs = every_page(gateway, params)?;
    jobs.retain(|job| named_owner(job).as_ref().unwrap_or(&default).eq_ignore_ascii_case(agent));
    Ok(jobs)
}

pub fn default_agent(gateway: &Gateway) -> Result<String> {
    Ok(gateway.ask("agents.list", json!({}))?["defaultId"].as_str().unwrap_or_default().into())
}

fn named_owner(job: &Value) -> Option<String> {
    let of_session = || {
        let key = job["sessionKey"].as_str()?.to_ascii_lowercase();
        Some(key.strip_prefix("agent:")?.split_once(':')?.0.into())
    };
    job["agentId"].as_str().map(String::from).or_else(of_session)
}

fn every_page(gateway: &Gateway, mut params: Value) -> Result<Vec<Value>> {
    let mut jobs = Vec::new();
    loop {
        extend(&mut params, json!({ "limit": MAX_PAGE, "offset": jobs.len() }));
        let mut page = gateway.ask("cron.list", params.clone())?;
        let before = jobs.len();
        jobs.extend(items(&mut page, "jobs").iter_mut().map(Value::take));
        if page["hasMore"] != true || jobs.len() == before {
            return Ok(jobs);
        }
    }
}
