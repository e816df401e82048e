//! The tools of the operator's command line.

use std::time::Duration;

use creel_sdk::dirs::Dir;
use creel_sdk::{Failure, NoArguments, Result, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::manuals::{self, library};
use crate::sheet::{self, Kind, Options};
use crate::{demo, page, report, store, telemetry, time};

pub const FOLDER: Dir = Dir("import");

const DEADLINE: Duration = Duration::from_secs(30 * 60);

pub fn tools() -> impl Iterator<Item = Tool> {
    let importer = |name, what, kind| {
        let description = format!("Imports {what} from a CSV file: all of its rows, or none.");
        Tool::write(name, description, move |arguments| import(kind, arguments))
    };
    let tools = [
        importer("plant_import_devices", "devices", Kind::Devices),
        importer("plant_import_workorders", "work orders", Kind::WorkOrders),
        importer("plant_import_readings", "readings", Kind::Readings),
        Tool::write(
            "plant_import_manuals",
            "Adds Markdown and text manuals to the knowledge base: all of them, or none.",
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
        Tool::read("plant_report_page", "Prints a report as one self-contained HTML page.", render),
        Tool::write("plant_demo", "Fills an empty plant with synthetic data.", demo::fill),
    ];
    tools.into_iter().map(|tool| tool.operator_only().scope_free().deadline(DEADLINE))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Import {
    /// Its path in the `import` folder.
    file: String,
    /// Such as gbk or windows-1252. By default, UTF-8 or what a byte order mark says.
    encoding: Option<String>,
    /// For times that name none: UTC, +08:00, or a name such as Europe/Berlin.
    zone: Option<String>,
    /// For dates such as 01/02/2026.
    date_order: Option<sheet::DateOrder>,
    /// For numbers such as 1,234.
    decimal: Option<sheet::Decimal>,
}

fn import(
    kind: Kind,
    Import { file, encoding, zone, date_order, decimal }: Import,
) -> Result<Value> {
    let options = Options { encoding, zone, date_order, decimal };
    let sheet = sheet::read(kind, &FOLDER.read(&file)?, &options, time::now())?;
    let mut result = json!(store::change(|| store::import::store(&sheet))?);
    if !sheet.ignored.is_empty() {
        result["ignoredColumns"] = sheet.ignored.into();
    }
    Ok(result)
}

impl From<sheet::Fault> for Failure {
    fn from(fault: sheet::Fault) -> Self {
        Self::invalid(format!("Nothing was imported: {fault}."))
    }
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
        "readings": store::count("readings")?,
        "reports": store::count("reports")?,
        "telemetry": telemetry::counts()?,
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

fn render(Render { report_id }: Render) -> Result<String> {
    let report = report::latest(report_id.as_deref(), None, 1)?.pop();
    let report = report.ok_or_else(|| {
        Failure::invalid(match report_id {
            Some(_) => "There is no such report. `plant_reports` lists them.",
            None => "There is no report yet. The analyst writes one with `report_write`.",
        })
    })?;
    let id = &report.content.diagnosis.device_id;
    let (device, readings) =
        (store::device(id)?, store::readings::within(id, report.content.window)?);
    Ok(page::render(&report, &device, &readings))
}
