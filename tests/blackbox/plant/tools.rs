//! The reading tools, and what the two profiles allow.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use super::{FROM, TO, assert_fails, bare, column, demo, import, read_hour};
use crate::support::{Home, assert_has};

fn last_hours(hours: i64, device: &str) -> Value {
    let now = Timestamp::now();
    json!({ "deviceId": device, "from": now - hours.hours(), "to": now })
}

#[test]
fn the_pack_is_not_loaded_until_it_is_named() {
    assert_fails(Home::new().call("kb_search", json!({ "query": "x" })), &["TOOL_NOT_ALLOWED"]);
}

#[test]
fn each_profile_has_exactly_its_tools_and_none_of_the_operators() {
    let home = demo();
    let mut analyst = home.serve(&["--profile=ops-analyst"]);
    let five =
        ["db_query_device", "db_query_workorder", "kb_search", "mqtt_read_sensor", "report_write"];
    let mut names = analyst.tools();
    names.sort();
    assert_eq!(names, five);
    let other = json!({ "deviceId": "DEV-004" });
    for tool in ["db_query_device", "db_query_workorder"] {
        assert_eq!(analyst.call(tool, other.clone()).code(), "DEVICE_OUT_OF_SCOPE");
    }
    assert_eq!(
        analyst.call("mqtt.read_sensor", last_hours(1, "DEV-004")).code(),
        "DEVICE_OUT_OF_SCOPE"
    );

    let mut summariser = home.serve(&["--profile=readonly-summarizer"]);
    assert_eq!(summariser.tools(), ["kb_search"]);
    assert_eq!(
        summariser.call("mqtt_read_sensor", last_hours(1, "DEV-003")).code(),
        "TOOL_NOT_ALLOWED"
    );
    assert!(!home.serve(&[]).tools().iter().any(|name| name.starts_with("plant_")));
    assert_fails(
        home.run(&["call", "plant_status", "--profile=ops-analyst"]),
        &["TOOL_NOT_ALLOWED"],
    );
}

#[test]
fn withheld_fields_reach_nobody_and_the_analysts_rules_remove_nothing_else() {
    let home = demo();
    let (mut operator, mut analyst) = (home.serve(&[]), home.serve(&["--profile=ops-analyst"]));
    let device = json!({ "deviceId": "DEV-003" });
    let now = Timestamp::now();
    let window = json!({ "deviceId": "DEV-003", "from": now - 1.minute(), "to": now, "limit": 1 });
    let injected = json!({ "query": "gasket storage" });
    let calls = [
        ("db_query_device", device.clone(), vec!["model", "location", "commissionedAt"]),
        ("db_query_workorder", device, vec!["orderNo", "status", "handledAt"]),
        ("mqtt_read_sensor", window, vec!["temp", "vibration", "time"]),
        ("kb_search", injected, vec!["chunk", "source", "suspicious", "score"]),
    ];
    for (tool, arguments, fields) in calls {
        let result = operator.call(tool, arguments.clone()).json();
        let item = result.get("items").map_or(&result, |items| &items[0]);
        assert_eq!(Vec::from_iter(item.as_object().unwrap().keys()), fields, "{tool}");
        assert_eq!(analyst.call(tool, arguments).json(), result);
    }
}

#[test]
fn the_twenty_first_sensor_read_in_a_minute_is_refused_and_other_tools_are_not() {
    let home = demo();
    let mut analyst = home.serve(&["--profile=ops-analyst"]);
    let empty = json!({ "deviceId": "DEV-003", "from": FROM, "to": TO });
    let refused = (1..40).find(|_| {
        analyst.call("mqtt_read_sensor", empty.clone()).text().starts_with("RATE_LIMITED")
    });
    // The bucket gains a call every three seconds.
    assert!(refused.unwrap() > 20);
    assert_eq!(
        analyst.call("db_query_device", json!({ "deviceId": "DEV-003" })).json()["model"],
        "CP-200"
    );
}

#[test]
fn in_the_demo_only_the_third_device_has_a_fault() {
    let home = demo();
    let mut client = home.serve(&[]);
    for device in 1..=9 {
        let read =
            client.call("mqtt_read_sensor", last_hours(1, &format!("DEV-00{device}"))).json();
        let figure = |metric: &str, name: &str| read["statistics"][metric][name].as_f64().unwrap();
        let signs =
            [figure("vibration", "trendPerHour") > 2.0, figure("temp", "risePerHour") > 10.0];
        assert_eq!(signs, [device == 3; 2], "{}", read["statistics"]);
        assert_eq!(column(&read, "time").len(), 300);
    }
}

#[test]
fn statistics_cover_every_reading_of_the_window_however_few_are_listed() {
    // 72,001 readings of each metric. The vibration is a square wave
    // between 3 and -4, and the temperature climbs by 18 degrees.
    let home = bare();
    let start = FROM.parse::<Timestamp>().unwrap().as_millisecond();
    let rows = (-1..=72_001).map(|n| {
        let vibration = if n == 777 { -9 } else { [3, -4][n as usize % 2] };
        format!("DEV-003,{},{:.5},{vibration}\n", start + n * 50, 60.0 + n as f64 / 4000.0)
    });
    import(&home, "readings", format!("deviceId,time,temp,vibration\n{}", String::from_iter(rows)));

    let read = read_hour(&home, 8);
    assert_eq!(read["count"], 72_001);
    // The squares add up to 36,001 × 9 + 35,999 × 16 + 81 = 900,074. Only the one spike tilts the
    // line: by -5 × (777 - 36,000) / (72,000 × 72,001 × 72,002 / 12) a step, of 72,000 an hour.
    let vibration =
        json!({ "rms": 3.53565, "peak": 9.0, "peakToPeak": 12.0, "trendPerHour": 0.000407657 });
    let temp = json!({ "mean": 69.0, "max": 78.0, "risePerHour": 18.0 });
    assert_eq!(read["statistics"], json!({ "vibration": vibration, "temp": temp }));
    let times = column(&read, "time");
    assert_eq!((times.len(), &times[0], &times[7]), (8, &json!(FROM), &json!(TO)));
    assert!(column(&read, "vibration").contains(&json!(-9.0)));

    let most = read_hour(&home, 9000);
    assert_eq!(column(&most, "time").len(), 500);
    assert_has(
        most["note"].as_str().unwrap(),
        &["lowered from 9000 to 500", "500 of the window's 72001"],
    );
}

#[test]
fn the_analysts_long_window_keeps_its_end_and_a_wrong_or_empty_one_says_what_to_do() {
    let home = bare();
    import(&home, "readings", "deviceId,time,temp\nDEV-003,2026-03-01T08:59:59Z,50");
    let read = |device, from, to| {
        home.call("mqtt_read_sensor", json!({ "deviceId": device, "from": from, "to": to }))
    };
    assert_eq!(read("DEV-003", "2026-03-01T14:00:00+08:00", TO).json()["count"], 1);
    let long = json!({ "deviceId": "DEV-003", "from": "2026-03-01T14:00:00+08:00", "to": TO });
    let long = home.serve(&["--profile=ops-analyst"]).call("mqtt_read_sensor", long).json();
    assert_eq!((&long["window"], &long["items"]), (&json!({ "from": FROM, "to": TO }), &json!([])));
    assert_has(long["note"].as_str().unwrap(), &["latest is at 2026-03-01T08:59:59Z"]);
    assert_fails(read("DEV-003", TO, FROM), &["PARAM_INVALID", "after `to`"]);
    assert_fails(read("DEV-003", "2026-03-01 09:00", TO), &["`from`", "with its zone"]);
    assert_fails(read("DEV-003' OR ''='", FROM, TO), &["There is no device"]);
}

#[test]
fn work_orders_are_filtered_and_bounded_with_the_unhandled_ones_first() {
    let home = bare();
    let closed = (1..=31).map(|day| format!("DEV-003,W{day},closed,2026-01-{day:02}\n"));
    let file = format!(
        "device,order,status,handled\n{}DEV-003,W0,open,\nDEV-003,W99,Cancelled,",
        String::from_iter(closed)
    );
    import(&home, "workorders", file);
    let orders = |status, limit: Option<u32>| {
        let arguments = json!({ "deviceId": "DEV-003", "status": status, "limit": limit });
        column(&home.call("db_query_workorder", arguments).json(), "orderNo")
    };
    assert_eq!(orders("all", Some(3)), ["W0", "W31", "W30"]);
    assert_eq!(orders("open", None), ["W0"]);
    assert_eq!([None, Some(99)].map(|limit| orders("closed", limit).len()), [10, 30]);
}

#[test]
fn a_store_of_a_newer_version_is_left_alone() {
    let home = bare();
    let database = rusqlite::Connection::open(home.path("plant.db")).unwrap();
    database.execute("UPDATE plant_schema SET version = 3", []).unwrap();
    assert_fails(import(&home, "devices", "deviceId,model\nA,B"), &["UNAVAILABLE", "newer Creel"]);
}
