//! The tools of the operator's command line.

use std::rc::Rc;
use std::time::Duration;

use creel_sdk::{Failure, NoArguments, Result, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::Config;
use crate::manuals::{self, library};
use crate::sheet::Kind;
use crate::{demo, import, page, report, store, telemetry, time, trend};

const DEADLINE: Duration = Duration::from_secs(30 * 60);

/// Gives a tool's function the configuration.
fn with<A, R>(config: &Rc<Config>, run: fn(A, &Config) -> R) -> impl Fn(A) -> R + use<A, R> {
    let config = Rc::clone(config);
    move |arguments| run(arguments, &config)
}

pub fn tools(config: &Rc<Config>) -> impl Iterator<Item = Tool> {
    let importer = |name, what, run: fn(import::Arguments, &Config) -> Result<Value>| {
        let description = format!(
            "Imports {what} from a CSV file or an .xlsx workbook: all of its rows, or none."
        );
        Tool::write(name, description, with(config, run))
    };
    let tools = [
        importer("plant_import_devices", "devices", |it, config| {
            import::records(Kind::Devices, it, config)
        }),
        importer("plant_import_workorders", "work orders", |it, config| {
            import::records(Kind::WorkOrders, it, config)
        }),
        importer("plant_import_readings", "readings", import::readings),
        Tool::destructive(
            "plant_remove_readings",
            "Deletes one metric of a device, with its summaries.",
            with(config, |RemoveReadings { device_id, metric }, config| {
                store::retention::remove(&device_id, &metric, config)
                    .map(|count| json!({ "removed": count }))
            }),
        ),
        Tool::read(
            "plant_trend",
            "Gives a device's metrics over weeks, by the hour or the day.",
            with(config, trend::read),
        ),
        Tool::write(
            "plant_import_manuals",
            "Adds Markdown, text and PDF manuals to the knowledge base: all of them, or none.",
            manuals::folder::import,
        ),
        Tool::destructive(
            "plant_remove_manual",
            "Takes a manual out of the knowledge base.",
            |RemoveManual { title }| library::remove(&title).map(|()| json!({ "removed": title })),
        ),
        Tool::read(
            "plant_status",
            "Counts what is stored, and what became of the telemetry.",
            status,
        ),
        Tool::read("plant_reports", "Lists reports, newest first.", list_reports),
        Tool::read(
            "plant_report_page",
            "Prints a report as one self-contained HTML page.",
            with(config, render),
        ),
        Tool::write("plant_demo", "Fills an empty plant with synthetic data.", demo::fill),
    ];
    tools.into_iter().map(|tool| tool.operator_only().scope_free().deadline(DEADLINE))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct RemoveReadings {
    /// Such as DEV-003.
    device_id: String,
    /// As `plant_trend` names it.
    metric: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RemoveManual {
    /// As `plant_status` lists it.
    title: String,
}

fn status(_: NoArguments) -> Result<Value> {
    let manuals = library::manuals().map_or_else(|down| json!(down.message), |all| json!(all));
    Ok(json!({
        "devices": store::count("devices")?,
        "workOrders": store::count("work_orders")?,
        "readings": store::readings::count()?,
        "reports": store::count("reports")?,
        "telemetry": telemetry::counts::all()?,
        "manuals": manuals,
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ListReports {
    /// Only this device's.
    device_id: Option<String>,
    /// 50 by default.
    #[schemars(range(min = 1), extend("default" = 50))]
    limit: Option<u32>,
}

fn list_reports(ListReports { device_id, limit }: ListReports) -> Result<Value> {
    let reports = report::latest(None, device_id.as_deref(), limit.unwrap_or(50))?;
    let items = reports.into_iter().map(|report::Report { id, created, content }| {
        json!({
            "reportId": id,
            "createdAt": time::spell(created),
            "taskId": content.diagnosis.task_id,
            "deviceId": content.diagnosis.device_id,
            "author": content.author,
            "summary": content.diagnosis.summary,
        })
    });
    Ok(json!({ "items": Vec::from_iter(items) }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Render {
    /// The report's id, or its task's. By default, the latest report.
    #[schemars(length(min = 1))]
    report_id: Option<String>,
}

fn render(Render { report_id }: Render, config: &Config) -> Result<String> {
    let report = report::latest(report_id.as_deref(), None, 1)?.pop();
    let report = report.ok_or_else(|| {
        Failure::invalid(match report_id {
            Some(_) => "There is no such report. `plant_reports` lists them.",
            None => "There is no report yet. The analyst writes one with `report_write`.",
        })
    })?;
    Ok(page::render(&page::Facts::of(&report, config)?))
}
