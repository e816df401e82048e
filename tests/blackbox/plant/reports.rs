//! `report_write`, and the operator's view of reports.

use serde_json::{Value, json};

use super::{assert_fails, column, configure, demo};
use crate::support::{assert_has, fake_token};

pub fn report(task: &str) -> Value {
    let source = "CP-200 pump fault manual (synthetic) · chapter 2, Bearing faults · fragment #3";
    json!({
        "taskId": task,
        "deviceId": "DEV-003",
        "summary": "The bearing is failing.",
        "evidence": { "rms": 4.9 },
        "candidates": [
            { "fault": "Gremlins", "confidence": 0.1, "source": "Folklore · fragment #1" },
            { "fault": "Outer race damage", "confidence": 0.8, "source": source },
        ],
        "recommendations": [{ "level": "immediate", "text": "Stop the pump." }],
    })
}

#[test]
fn a_task_gets_one_report_under_its_own_id_and_a_mistake_does_not_spend_it() {
    let home = demo();
    let token = home.token(&["--profile=ops-analyst", "--agent=ann", "--task=T-17"]);
    let analyst = |arguments: Value| -> crate::support::Ran {
        let mut command = home.command(&["call", "report_write", &arguments.to_string()]);
        command.env("CREEL_TOKEN", &token).output().unwrap().into()
    };
    assert_fails(analyst(report("T-18")), &["PARAM_INVALID", "your own task, `T-17`"]);
    let mut wordy = report("T-17");
    wordy["summary"] = "轴".repeat(501).into();
    assert_fails(analyst(wordy), &["PARAM_INVALID", "summary"]);

    let written = analyst(report("T-17")).json();
    assert_eq!(Vec::from_iter(written.as_object().unwrap().keys()), ["reportId", "createdAt"]);
    assert_fails(analyst(report("T-17")), &["QUOTA_EXCEEDED"]);
    assert_fails(home.call("report_write", report("T-17")), &["CONFLICT"]);
    let listed = home.call("plant_reports", json!({})).json();
    assert_eq!(column(&listed, "reportId"), [written["reportId"].clone()]);
    assert_eq!(column(&listed, "author"), ["ann"]);
    assert_eq!(
        home.call("plant_reports", json!({ "deviceId": "DEV-001" })).json()["items"],
        json!([])
    );
}

#[test]
fn an_agent_that_picks_a_used_task_id_can_still_write_its_one_report() {
    let home = demo();
    home.call("report_write", report("first"));
    let mut analyst = home.serve(&["--profile=ops-analyst"]);
    assert_has(analyst.call("report_write", report("first")).text(), &["CONFLICT", "new `taskId`"]);
    assert_has(analyst.call("report_write", report("second")).text(), &["reportId"]);
    assert_eq!(analyst.call("report_write", report("third")).code(), "QUOTA_EXCEEDED");
}

#[test]
fn the_page_quotes_what_was_cited_as_it_then_read_and_marks_what_was_made_up() {
    let home = demo();
    assert_fails(home.call("plant_report_page", json!({})), &["no report yet"]);
    home.call("report_write", report("T-1"));
    home.call("plant_remove_manual", json!({ "title": "CP-200 pump fault manual (synthetic)" }));
    let page = home.call("plant_report_page", json!({ "reportId": "T-1" })).stdout;
    assert_has(&page, &["spalling of the raceway", "361 readings"]);
    let places = ["Outer race damage", "Gremlins", "Not found in the manuals"]
        .map(|it| page.find(it).unwrap());
    assert!(places.is_sorted() && !page.contains("SYN-") && !page.contains("REDACTED"));
    assert_fails(home.call("plant_report_page", json!({ "reportId": "T-2" })), &["no such report"]);
}

#[test]
fn the_page_has_the_limits_that_suit_the_device_and_the_plants_own_time() {
    let home = demo();
    let mut report = report("T-1");
    report["evidence"] = json!({ "firstSeen": "2026-07-01T09:00:00Z", "peakToPeak": 6.123456 });
    home.call("report_write", report);
    let page = || home.call("plant_report_page", json!({})).stdout;
    assert!(!page().contains(" limit\""));
    configure(
        &home,
        "zone = 'Europe/Berlin'
        alarms = [
            { metric = 'vibration', model = 'CP-200', warning = 0.1, alarm = 0.25, unit = 'in/s' },
            { metric = 'vibration', alarm = 99 },
            { metric = 'temp', device = 'DEV-001', alarm = 33 },
        ]",
    );
    let page = page();
    assert_has(
        &page,
        &["Warning 2.54", "Alarm 6.35", "Over the alarm limit", "A language model wrote"],
    );
    assert_has(
        &page,
        &["First seen: 1 Jul 2026, 11:00 CEST", "Peak to peak: 6.123\n", "DEMO-1006"],
    );
    assert!(
        !page.contains("Alarm 99") && !page.contains("Alarm 33") && !page.contains("DEMO-1001")
    );
}

#[test]
fn a_long_page_comes_out_whole_with_its_secrets_masked_and_its_markup_intact() {
    let home = demo();
    let page_with = |task: &str, texts: [&str; 6]| {
        let mut report = report(task);
        report["evidence"] = json!({ "log": "<b>".repeat(10_000), "password": texts[0] });
        let steps = texts.map(|text| json!({ "level": "planned", "text": text }));
        report["recommendations"] = json!(steps);
        assert_eq!(home.call("report_write", report).code, 0);
        home.call("plant_report_page", json!({ "reportId": task })).stdout
    };
    let tags = |page: &str| {
        Vec::from_iter(page.split('<').map(|it| it.split('>').next().unwrap().to_owned()))
    };
    let token = fake_token();
    let texts = [
        &token,
        "password=hunter2x",
        r#"{"apiKey": "hunter2x"}"#,
        "password: \"hunter2x",
        "secret:",
        "token = {",
    ];
    let (page, harmless) = (page_with("A", texts), page_with("B", ["x"; 6]));
    assert!(page.len() > 64 << 10 && page.ends_with("</html>\n"));
    assert!(!page.contains(&token) && !page.contains("hunter2x"));
    assert_eq!(tags(&page), tags(&harmless));
}
