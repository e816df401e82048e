//! A one-hour sensor read, as the store grows a hundredfold.

use std::process::Command;

use serde_json::json;

use crate::report::{at_most, medians, ms, row, seconds, table};
use crate::server::Request;
use crate::subject::{Subject, UNTHROTTLED};

const SIZES: [u64; 2] = [100_000, 10_000_000];
const DEVICES: u64 = 9;
const ROUNDS: usize = 201;

/// Each device reads once a second from the start of March 2025, and their rows are interleaved
/// as ingest leaves them. Going behind Creel's back fills the store several times faster.
const FILL: &str = r"
    const [, file, rows, devices] = process.argv;
    new (require('node:sqlite').DatabaseSync)(file).exec(`
        PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
        DELETE FROM readings;
        WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT ${rows})
        INSERT INTO readings (device, seq, at_ms, temperature, vibration, received_ms, implausible)
        SELECT 'DEV-00' || (1 + n % ${devices}), n / ${devices},
            (unixepoch('2025-03-01') + n / ${devices}) * 1000, 60.05 + n % 97 / 10.0,
            2.005 + n % 89 / 100.0, 0, 0
        FROM numbers;
        PRAGMA journal_mode = WAL`)";

pub fn run() {
    let subjects = SIZES.map(filled);
    let mut servers = subjects.each_ref().map(Subject::start);
    let mut round = 0;
    let [small, large] = medians(ROUNDS, |which| {
        // A different hour each time, from anywhere in the store.
        round += 1;
        let start = round * 7919 % (SIZES[which] / DEVICES / 60 - 61);
        let [from, to] = [start, start + 60].map(|minute| {
            let (day, hour) = (1 + minute / 1440, minute / 60 % 24);
            format!("2025-03-{day:02}T{hour:02}:{:02}:00Z", minute % 60)
        });
        let window = json!({ "deviceId": "DEV-003", "from": from, "to": to });
        let request = Request::call("mqtt_read_sensor", window);
        seconds(|| _ = servers[which].ask(&request, "300 of the window's 3601 readings"))
    });
    let columns = ["100,000 stored", "10 million stored", "slower by"];
    table("A one-hour read of 3,601 readings with its statistics, medians", &columns);
    row(&[&ms(small), &ms(large), &at_most(large / small, 2.0)]);
}

fn filled(rows: u64) -> Subject {
    let subject = Subject::creel(UNTHROTTLED, &[]);
    assert!(subject.command(&["init", "plant", "--append"]).output().unwrap().status.success());
    let mut node = Command::new("node");
    node.args(["--no-warnings", "-e", FILL]).arg(subject.home.path().join("plant.db"));
    assert!(node.args([rows, DEVICES].map(|it| it.to_string())).status().unwrap().success());
    subject
}
