//! CSV files into the store. How one file is read has unit tests of its own.

use serde_json::json;

use super::{assert_fails, bare, column, import, read_hour, status};

fn counts(added: u32, updated: u32, unchanged: u32) -> serde_json::Value {
    json!({ "added": added, "updated": updated, "unchanged": unchanged })
}

#[test]
fn an_import_can_be_repeated_and_a_corrected_row_replaces_the_old_one() {
    let home = bare();
    for (kind, file, wrong, right) in [
        ("devices", "deviceId,model\nA,M-1\nB,M-7", "M-7", "M-2"),
        ("workorders", "deviceId,orderNo,status\nA,1,open\nB,1,closed", "open", "closed"),
        (
            "readings",
            "deviceId,time,temp\nDEV-003,2026-03-01T09:00Z,61\nDEV-003,2026-03-01T09:01Z,6",
            ",61",
            ",62",
        ),
    ] {
        assert_eq!(import(&home, kind, file).json(), counts(2, 0, 0), "{kind}");
        assert_eq!(import(&home, kind, file).json(), counts(0, 0, 2), "{kind}");
        assert_eq!(
            import(&home, kind, file.replace(wrong, right)).json(),
            counts(0, 1, 1),
            "{kind}"
        );
    }
    assert_eq!(column(&read_hour(&home, 9), "temp"), [62.0, 6.0]);
}

#[test]
fn a_column_that_a_file_lacks_keeps_its_values_and_an_unknown_one_is_named() {
    let home = bare();
    import(&home, "devices", "deviceId,model,location\nDEV-003,M-1,Bay 3");
    let result = import(&home, "devices", "deviceId,model,Colour\nDEV-003,M-2,blue").json();
    assert_eq!(result["ignoredColumns"], json!(["Colour"]));
    let device = home.call("db_query_device", json!({ "deviceId": "DEV-003" })).json();
    assert_eq!(device, json!({ "model": "M-2", "location": "Bay 3", "commissionedAt": null }));
}

#[test]
fn one_wrong_row_keeps_all_the_others_out() {
    let home = bare();
    let good = String::from_iter((0..3000).map(|n| format!("DEV-003,{},60\n", 1_772_355_600 + n)));
    for (last, fault) in [
        ("DEV-003,1772355599,warm", "row 3002, column C (`temp`)"),
        ("DEV-999,1772355599,60", "row 3002, column A (`device`): there is no device `DEV-999`"),
    ] {
        let ran = import(&home, "readings", format!("device,time,temp\n{good}{last}"));
        assert_fails(ran, &["PARAM_INVALID", "Nothing was imported", fault]);
    }
    assert_eq!(status(&home)["readings"], 0);
}

#[test]
fn a_spreadsheets_file_needs_its_zone_and_its_order_of_dates_once() {
    let home = bare();
    let file = "\u{feff}Messwerte\r\n\r\nDEVICE;Time;Temp;Vibration\r\nDEV-003;01.03.2026 10:30;61,5;2,125\r\n;;;\r\n";
    assert_fails(import(&home, "readings", file), &["row 4, column B", "`dateOrder`"]);
    let with = |options| home.call("plant_import_readings", options);
    assert_fails(with(json!({ "file": "file.csv", "dateOrder": "dmy" })), &["no time zone"]);
    with(json!({ "file": "file.csv", "dateOrder": "dmy", "zone": "Europe/Berlin" }));
    let reading = json!({ "temp": 61.5, "vibration": 2.125, "time": "2026-03-01T09:30:00Z" });
    assert_eq!(read_hour(&home, 9)["items"], json!([reading]));
}

#[test]
fn only_the_granted_folder_can_be_read() {
    let home = bare();
    let outside = home.call("plant_import_devices", json!({ "file": "../creel.toml" }));
    assert_fails(outside, &["CAPABILITY_DENIED"]);
    assert_fails(
        home.call("plant_import_manuals", json!({ "path": ".." })),
        &["CAPABILITY_DENIED"],
    );
}
