//! The databases of version 0.1.0. `tests/e2e/plant-postgres.test.js` does the same on PostgreSQL.

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{column, import, initialised, read_hour, status, trend};
use crate::support::{Home, assert_has};

fn released() -> (Home, Connection) {
    let home = initialised(&["--no-demo"]);
    let load = |name, dump| {
        let database = Connection::open(home.path(name)).unwrap();
        database.execute_batch(dump).map(|()| database).unwrap()
    };
    load("manuals.db", include_str!("files/released-manuals.sql"));
    let plant = load("plant.db", include_str!("files/released-plant.sql"));
    (home, plant)
}

fn versions(plant: &Connection) -> String {
    plant.query_row("SELECT group_concat(version) FROM plant_schema", [], |row| row.get(0)).unwrap()
}

/// Moves all of the readings, and adds none.
fn upgrade(home: &Home) {
    let known = import(home, "readings", "device,time,temp\nDEV-004,2026-02-01T09:00Z,40");
    assert_eq!(known.json()["unchanged"], 1);
}

#[test]
fn a_released_plant_reads_the_same_before_and_after_its_readings_move() {
    let (home, plant) = released();
    let device = json!({ "deviceId": "DEV-003" });
    let answers = || -> [Value; 6] {
        let [device, orders] = ["db_query_device", "db_query_workorder"]
            .map(|it| home.call(it, device.clone()).json());
        let page = home.call("plant_report_page", json!({ "reportId": "T-1" })).stdout;
        [read_hour(&home, 9), status(&home), orders, page.into(), device, trend(&home)]
    };
    let before = answers();
    let [read, counts, orders, page, ..] = &before;
    assert_eq!(column(read, "temp"), [60.0, 71.5, 62.0, 70.0, 71.0, 72.0]);
    assert_eq!(json!(column(read, "vibration")), json!([2.0, null, 3.0, 12.7, 4.0, 5.0]));
    assert_eq!(read["statistics"]["badQuality"], json!({ "vibration": 1 }));
    assert_eq!(json!([counts["readings"], counts["telemetry"]["stored"]["count"]]), json!([15, 4]));
    assert_eq!(column(orders, "orderNo"), ["W2", "W1"]);
    assert_has(page.as_str().unwrap(), &["A dry bearing squeals.", "6 readings"]);
    assert_eq!(versions(&plant), "1");

    import(&home, "devices", "deviceId,model\nDEV-004,F-1");
    assert_eq!((versions(&plant), answers()), ("1,2".into(), before.clone()));
    upgrade(&home);
    assert_eq!((versions(&plant), answers()), ("2".into(), before));

    // An earlier import can still be corrected, and what telemetry delivered still cannot.
    let file = "device,time,temp\nDEV-003,2026-03-01T09:00Z,61\nDEV-003,2026-03-01T09:10Z,1";
    assert_eq!(
        import(&home, "readings", file).json(),
        json!({ "added": 0, "updated": 1, "unchanged": 1 })
    );
}

#[test]
fn more_than_a_page_of_readings_with_one_time_is_kept_whole() {
    let (home, plant) = released();
    let stuck = "
        WITH RECURSIVE numbers (n) AS (SELECT 10 UNION ALL SELECT n + 1 FROM numbers LIMIT 100100)
        INSERT INTO readings SELECT 'DEV-003', n, 1772357400000, n, NULL, NULL, NULL, 0, 0 FROM numbers";
    plant.execute(stuck, []).unwrap();
    let before = read_hour(&home, 9);
    assert_eq!(before["count"], 100_106);
    upgrade(&home);
    assert_eq!(read_hour(&home, 9), before);
}

#[test]
fn released_manuals_are_found_and_those_with_a_model_in_their_first_section_only_for_it() {
    let (home, _) = released();
    let sources = |model| {
        let arguments = json!({ "query": "bearing", "deviceModel": model, "minScore": 0 });
        column(&home.call("kb_search", arguments).json(), "source").len()
    };
    assert_eq!(["PA-30", "F-1"].map(sources), [2, 1]);
    home.write("manuals/manual.pdf", include_bytes!("files/manual.pdf"));
    assert_eq!(home.call("plant_import_manuals", json!({})).json()["added"], 1);
    assert_eq!(["PA-30", "F-1"].map(sources), [2, 1]);
}
