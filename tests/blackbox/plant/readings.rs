//! Units, quality, other metrics, trends and retention, from the import to the tools.

use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::{FROM, TO, assert_fails, bare, column, configure, import, read_hour, status, trend};
use crate::support::assert_has;

#[test]
fn the_analyst_sees_converted_values_and_how_many_were_left_out_as_bad() {
    let home = bare();
    let file = "deviceId,time,temp,vibration,unit,quality
        DEV-003,2026-03-01T09:00Z,160.2,,°F,Good
        DEV-003,2026-03-01T09:01Z,,0.45,in/s,192
        DEV-003,2026-03-01T09:02Z,,-9999,,Bad
        DEV-003,2026-03-01T09:03Z,,I/O Timeout,,";
    let result = import(&home, "readings", file).json();
    assert_eq!(result["metrics"], json!({ "temp": "°C, from °F", "vibration": "mm/s, from in/s" }));
    let window = json!({ "deviceId": "DEV-003", "from": FROM, "to": TO });
    let read = home.serve(&["--profile=ops-analyst"]).call("mqtt_read_sensor", window).json();
    let statistics = &read["statistics"];
    assert_eq!(
        json!([statistics["temp"]["max"], statistics["vibration"]["rms"]]),
        json!([71.22222, 11.43])
    );
    assert_eq!(
        json!([read["count"], statistics["badQuality"]]),
        json!([2, { "temp": 1, "vibration": 2 }])
    );
    assert_has(read["note"].as_str().unwrap(), &["bad quality: 2 of the `vibration`"]);
}

#[test]
fn a_profile_sees_another_metric_only_if_its_keep_names_it() {
    let home = bare();
    let file = "deviceId,time,temp,Pressure (kPa),Vibration (X),note
        DEV-003,2026-03-01T09:00Z,60,450,1,7\nDEV-003,2026-03-01T09:30Z,,550,2,7";
    import(&home, "readings", file);
    let asking = json!({ "deviceId": "DEV-003", "from": FROM, "to": TO, "metrics": ["*"] });
    let read = |profile| home.serve(&[profile]).call("mqtt_read_sensor", asking.clone()).json();
    let all = &read("--profile=operator")["metrics"];
    assert_eq!(
        Vec::from_iter(all.as_object().unwrap().keys()),
        ["note", "pressure", "vibration_x"]
    );
    let pressure = &all["pressure"];
    assert_eq!(json!([pressure["unit"], pressure["statistics"]["mean"]]), json!(["bar", 5.0]));
    assert_eq!(read("--profile=ops-analyst"), read_hour(&home, 300));
    assert_eq!(read_hour(&home, 300)["count"], 1);

    let widened =
        home.read("creel.toml").replace("keep = [\"temp\",", "keep = ['metrics.pressure', 'temp',");
    home.write("creel.toml", widened);
    assert_eq!(read("--profile=ops-analyst")["metrics"], json!({ "pressure": pressure }));
}

#[test]
fn a_metric_keeps_one_unit_until_it_is_removed() {
    let home = bare();
    let file = |heading| format!("deviceId,time,{heading}\nDEV-003,2026-03-01T09:00Z,100");
    import(&home, "readings", file("Pressure"));
    assert_fails(
        import(&home, "readings", file("Pressure (psi)")),
        &["kept without a unit", "in bar"],
    );
    let remove = |metric| {
        home.call("plant_remove_readings", json!({ "deviceId": "DEV-003", "metric": metric }))
    };
    assert_fails(remove("presure"), &["It has `pressure`"]);
    assert_eq!(remove("pressure").json()["removed"], 1);
    import(&home, "readings", file("Pressure (psi)"));
    assert_eq!(trend(&home)["metrics"]["pressure"]["max"], 6.894757);
}

#[test]
fn a_trend_follows_repeats_corrections_and_late_rows() {
    let home = bare();
    // For 40 days, four readings a day around that day's number.
    let rows = |days: std::ops::Range<i64>| {
        let each = days.flat_map(|day| {
            (0..4).zip([-1, 1, -2, 2]).map(move |(part, swing)| {
                format!("DEV-003,{},{}\n", 1_772_323_200 + day * 86_400 + part * 600, day + swing)
            })
        });
        format!("deviceId,time,temp\n{}", String::from_iter(each))
    };
    import(&home, "readings", rows(20..40).replace(",41\n", ",999\n"));
    assert_eq!(trend(&home)["metrics"]["temp"]["max"], 999.0);
    let result = import(&home, "readings", rows(0..40)).json();
    assert_eq!(result, json!({ "added": 80, "updated": 1, "unchanged": 79 }));

    let found = trend(&home);
    let temp = &found["metrics"]["temp"];
    assert_eq!(
        json!([found["step"], temp["count"], temp["max"], temp["trendPerDay"]]),
        json!(["1d", 160, 41.0, 1.0])
    );
    assert_eq!(column(temp, "mean"), Vec::from_iter((0..40).map(f64::from)));
    let days = json!({ "deviceId": "DEV-003", "from": "2026-04-08T00:00:00Z" , "to": "2026-04-10T00:00:00Z" });
    let found = home.call("plant_trend", days).json();
    assert_eq!(
        json!([found["step"], column(&found["metrics"]["temp"], "max")]),
        json!(["1h", [40.0, 41.0]])
    );
}

#[test]
fn retention_removes_old_readings_and_their_summaries_stay_and_count_nothing_twice() {
    let home = bare();
    configure(&home, "retention = '30d'");
    let recent = Timestamp::now() - 24.hours();
    let file = format!(
        "deviceId,time,temp\nDEV-003,{FROM},60\nDEV-003,2026-02-01T09:00Z,50\nDEV-003,{recent},70"
    );
    assert_eq!(import(&home, "readings", &file).json()["added"], 3);
    assert_eq!(status(&home)["readings"], 1);
    assert_has(read_hour(&home, 9)["note"].as_str().unwrap(), &["past their retention"]);

    let again = import(&home, "readings", format!("{file}\nDEV-003,2026-01-01T09:00Z,20")).json();
    assert_eq!(again, json!({ "added": 1, "updated": 0, "unchanged": 1, "expired": 2 }));
    let all = json!({ "deviceId": "DEV-003", "from": "2026-01-01T00:00:00Z" });
    let temp = &home.call("plant_trend", all).json()["metrics"]["temp"];
    assert_eq!(json!([temp["count"], temp["mean"]]), json!([4, 50.0]));
}
