//! The plant's imports, one-hour reads and trends, as the store grows a hundredfold.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::report::{at_most, medians, ms, row, seconds, table, verdict};
use crate::server::{Request, peak_memory};
use crate::subject::{Subject, UNTHROTTLED};

/// Rows of two readings each.
const SIZES: [u64; 3] = [50_000, 500_000, 5_000_000];
const DEVICES: u64 = 3;
/// In seconds. The largest store then spans 96 days.
const INTERVAL: u64 = 5;

struct Store {
    subject: Subject,
    rows: u64,
    import_seconds: f64,
    import_memory: f64,
    progress_lines: usize,
}

pub fn run() {
    let [small, middle, large] = SIZES.map(imported);
    let columns = ["Rows of two readings", "Time", "Peak memory", "Lines of progress"];
    table("Importing a CSV file", &columns);
    for Store { rows, import_seconds, import_memory, progress_lines, .. } in
        [&small, &middle, &large]
    {
        let (time, memory) = (format!("{import_seconds:.1} s"), format!("{import_memory:.0} MB"));
        row(&[&rows.to_string(), &time, &memory, &progress_lines.to_string()]);
    }
    let time = at_most(large.import_seconds / middle.import_seconds, 12.0);
    let memory = at_most(large.import_memory / middle.import_memory, 1.5);
    row(&["Ten times the rows", &time, &memory, verdict(large.progress_lines > 0)]);

    let mut round = 0;
    let mut some_hour = |store: &Store| {
        round += 1;
        let start = round * 7919 % (store.rows / DEVICES * INTERVAL / 60 - 61);
        let [from, to] = [start, start + 60].map(|minute| spell(minute * 60));
        json!({ "deviceId": "DEV-003", "from": from, "to": to })
    };
    const HOUR_ANSWER: &str = "300 of the window's 721 readings";
    let mut servers = [&small, &large].map(|store| store.subject.start());
    let [of_small, of_large] = medians(201, |which| {
        let request = Request::call("mqtt_read_sensor", some_hour([&small, &large][which]));
        seconds(|| _ = servers[which].ask(&request, HOUR_ANSWER))
    });
    drop(servers);
    let columns = ["100,000 readings stored", "10 million", "slower by"];
    table("A one-hour read of 1,442 readings with their statistics, medians", &columns);
    row(&[&ms(of_small), &ms(of_large), &at_most(of_large / of_small, 2.0)]);

    // Only `creel call` has the trend. Its audit record times the call without the launch.
    let [hour, trend] = medians(21, |which| {
        let (tool, arguments, answer) = match which {
            0 => ("mqtt_read_sensor", some_hour(&large), HOUR_ANSWER),
            _ => {
                let days = json!({ "deviceId": "DEV-003", "from": spell(0), "to": spell(90 * 86_400 - 1) });
                ("plant_trend", days, "\"count\":1555200")
            }
        };
        large.subject.finish(&["call", tool, &arguments.to_string()], &Value::Null, answer);
        let log = large.subject.printed(&["audit", "--json", "--event=call"], &Value::Null, tool);
        let record: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
        record["micros"].as_f64().unwrap() / 1e6
    });
    table(
        "`creel call` on 10 million readings, medians",
        &["One hour", "A 90-day trend", "slower by"],
    );
    row(&[&ms(hour), &ms(trend), &at_most(trend / hour, 5.0)]);
}

/// A number of seconds after the start of March 2025, in RFC 3339.
fn spell(seconds: u64) -> String {
    let (mut day, mut month) = (seconds / 86_400, 3);
    for length in [31, 30, 31] {
        if day < length {
            break;
        }
        (day, month) = (day - length, month + 1);
    }
    let (hour, minute, second) = (seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    format!("2025-{month:02}-{:02}T{hour:02}:{minute:02}:{second:02}Z", day + 1)
}

/// The devices' rows are interleaved, as a historian exports them.
fn imported(rows: u64) -> Store {
    let subject = Subject::creel(UNTHROTTLED, &[]);
    subject.finish(&["init", "plant", "--append", "--no-demo"], &Value::Null, "Wrote");
    let path = subject.home.path().join("import/file.csv");
    let arguments = json!({ "file": "file.csv" }).to_string();
    fs::write(&path, "deviceId,model\nDEV-001,M\nDEV-002,M\nDEV-003,M").unwrap();
    subject.finish(&["call", "plant_import_devices", &arguments], &Value::Null, "added");

    let mut file = BufWriter::new(File::create(&path).unwrap());
    writeln!(file, "deviceId,time,temp,vibration").unwrap();
    for n in 0..rows {
        let (device, time) = (1 + n % DEVICES, spell(n / DEVICES * INTERVAL));
        writeln!(file, "DEV-00{device},{time},{}.{},2.{:02}", 60 + n % 9, n % 7, n % 89).unwrap();
    }
    file.into_inner().unwrap().sync_all().unwrap();

    let mut command = subject.command(&["call", "plant_import_readings", &arguments]);
    let (began, mut import_memory) = (Instant::now(), 0.0);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        import_memory = peak_memory(child.id()).unwrap_or(import_memory);
        std::thread::sleep(Duration::from_millis(5));
    }
    let (import_seconds, output) =
        (began.elapsed().as_secs_f64(), child.wait_with_output().unwrap());
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(&format!("\"added\":{rows},")),
        "{output:?}"
    );
    let progress_lines = String::from_utf8_lossy(&output.stderr).matches('%').count();
    fs::remove_file(path).unwrap();
    Store { subject, rows, import_seconds, import_memory, progress_lines }
}
