//! CSV files and workbooks into the store. How one file is read has unit tests of its own.

use serde_json::json;

use super::{assert_fails, bare, column, configure, import, read_hour, status};
use crate::support::assert_has;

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
fn all_wrong_rows_are_told_at_once_and_keep_the_others_out_unless_they_are_skipped() {
    let home = bare();
    // More than a batch lies between the first row and the one that contradicts it.
    let good =
        String::from_iter((0..17_000).map(|n| format!("DEV-003,{},60\n", 1_772_355_600 + n)));
    let bad = "DEV-003,1772355599,warm\nDEV-999,1772355599,60\nDEV-003,1772355600,61";
    let faults = [
        "row 17002, column C (`temp`)",
        "row 17003: `DEV-999` is no device",
        "row 17004: an earlier reading has the same device and time",
    ];
    let ran = import(&home, "readings", format!("device,time,temp\n{good}{bad}"));
    assert_fails(
        ran,
        &[&["PARAM_INVALID", "Nothing was imported", "skipBadRows"], &faults[..]].concat(),
    );
    assert_eq!(status(&home)["readings"], 0);

    for outcome in ["added", "unchanged"] {
        let skipping = json!({ "file": "file.csv", "skipBadRows": true });
        let result = home.call("plant_import_readings", skipping).json();
        assert_eq!(json!([result[outcome], result["skipped"]]), json!([17_000, 3]));
        assert_has(result["skippedRows"].to_string(), &faults);
    }
    assert_eq!(read_hour(&home, 1)["statistics"]["temp"]["max"], 60.0);
}

#[test]
fn the_mapping_that_a_message_offers_imports_the_file_once_it_is_filled_in() {
    let home = bare();
    let file = "tag,timestamp,value\nTT \"1\",2026-03-01T09:00Z,61\n";
    let message = import(&home, "readings", file).stdout;
    let offered = &message[message.find("[components").unwrap()..message.rfind('}').unwrap() + 1];
    configure(&home, offered);
    assert_fails(import(&home, "readings", file), &["`plant` is disabled", "names", "expected"]);
    let filled =
        home.read("creel.toml").replacen("\"?\"", "'DEV-003'", 1).replace("\"?\"", "'temp'");
    home.write("creel.toml", filled);
    assert_eq!(import(&home, "readings", file).json(), counts(1, 0, 0));
}

#[test]
fn a_workbook_gives_each_tool_the_sheet_that_suits_it() {
    let home = bare();
    configure(&home, "zone = 'Europe/Berlin'");
    let workbook = include_bytes!("files/plant.xlsx");
    let result = import(&home, "readings", workbook).json();
    assert_eq!(json!([result["added"], result["badQuality"]]), json!([3, 1]));
    assert_eq!(result["ignoredSheets"], json!(["Notes", "Orders"]));
    let read = read_hour(&home, 9);
    assert_eq!(column(&read, "temp"), [json!(71.5), json!(null), json!(null)]);
    assert_eq!(column(&read, "vibration"), [1.234, 2.5, 3.0]);
    assert_eq!(column(&read, "time")[1], "2026-03-01T09:00:07Z");

    assert_eq!(import(&home, "workorders", workbook).json()["added"], 1);
    let orders = home.call("db_query_workorder", json!({ "deviceId": "DEV-003" })).json();
    let order = json!({ "orderNo": "1007", "status": "closed", "handledAt": "2026-01-10" });
    assert_eq!(orders["items"], json!([order]));

    let percent =
        home.call("plant_import_readings", json!({ "file": "file.csv", "sheet": "Load" }));
    assert_fails(percent, &["holds 45% as 0.45"]);
    assert_fails(import(&home, "readings", &workbook[..3000]), &["not a sound .xlsx workbook"]);
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let home = bare();
    std::fs::File::create(home.path("import/huge.csv")).unwrap().set_len(300 << 20).unwrap();
    for (tool, most) in [("plant_import_readings", "256 MiB"), ("plant_import_devices", "48 MiB")] {
        assert_fails(
            home.call(tool, json!({ "file": "huge.csv" })),
            &["PARAM_INVALID", "is 300 MiB", most],
        );
    }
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
