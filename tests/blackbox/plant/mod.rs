//! The plant pack, as `creel init plant` sets it up.

mod imports;
mod manuals;
mod readings;
mod reports;
mod setting_up;
mod tools;
mod upgrading;

use serde_json::{Value, json};

use crate::support::{Home, Ran, assert_has};

const FROM: &str = "2026-03-01T09:00:00Z";
const TO: &str = "2026-03-01T10:00:00Z";

fn initialised(options: &[&str]) -> Home {
    let home = Home::new();
    let ran = home.run(&[&["init", "plant"], options].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    home
}

fn demo() -> Home {
    initialised(&[])
}

/// A plant with one device, DEV-003, and nothing else.
fn bare() -> Home {
    let home = initialised(&["--no-demo"]);
    assert_eq!(import(&home, "devices", "deviceId,model\nDEV-003,M-1").json()["added"], 1);
    home
}

/// Adds to the plant's `config`.
fn configure(home: &Home, settings: &str) {
    home.write(
        "creel.toml",
        format!("{}\n[components.plant.config]\n{settings}\n", home.read("creel.toml")),
    );
}

fn import(home: &Home, kind: &str, file: impl AsRef<[u8]>) -> Ran {
    home.write("import/file.csv", file);
    home.call(&format!("plant_import_{kind}"), json!({ "file": "file.csv" }))
}

fn read_hour(home: &Home, limit: u32) -> Value {
    let window = json!({ "deviceId": "DEV-003", "from": FROM, "to": TO, "limit": limit });
    home.call("mqtt_read_sensor", window).json()
}

fn status(home: &Home) -> Value {
    home.call("plant_status", json!({})).json()
}

fn column(list: &Value, field: &str) -> Vec<Value> {
    list["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
fn assert_fails(ran: Ran, parts: &[&str]) {
    assert_eq!(ran.code, 1, "{ran:?}");
    assert_has(ran.stdout + &ran.stderr, parts);
}

fn trend(home: &Home) -> Value {
    home.call("plant_trend", json!({ "deviceId": "DEV-003" })).json()
}
