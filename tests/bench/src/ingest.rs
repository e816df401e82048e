//! Ingest, beside `mosquitto_sub` draining the same QoS 1 backlog from the same broker.

use std::fs::{self, File};
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rusqlite::Connection;
use serde_json::json;

use crate::report::{at_least, medians, row, seconds, table};
use crate::subject::Subject;

const FILTER: &str = "iot/+/telemetry";
const DEVICES: usize = 4;
const EACH: usize = 25_000;
const MESSAGES: usize = DEVICES * EACH;

struct Broker {
    process: Child,
    port: String,
    directory: tempfile::TempDir,
}

impl Broker {
    fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let directory = tempfile::tempdir().unwrap();
        let file = directory.path().join("mosquitto.conf");
        // The window in flight that Creel asks for, which a client of MQTT 3.1.1 cannot.
        let settings =
            "allow_anonymous true\nmax_queued_messages 1000000\nmax_inflight_messages 8192";
        fs::write(&file, format!("listener {port} 127.0.0.1\n{settings}\nlog_type error\n"))
            .unwrap();
        let process = Command::new("/usr/sbin/mosquitto").arg("-c").arg(file).spawn().unwrap();
        wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { process, port: port.to_string(), directory }
    }

    fn client(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(["-h", "127.0.0.1", "-p", &self.port, "-q", "1"]);
        command
    }

    fn publish(&self) {
        for device in 1..=DEVICES {
            let mut publisher = self.client("mosquitto_pub");
            publisher.args(["-l", "-t", &format!("iot/DEV-00{device}/telemetry")]);
            let mut publisher = publisher.stdin(Stdio::piped()).spawn().unwrap();
            let reading = |seq: usize| {
                let time = 1_750_000_000_000 + seq * 1000;
                format!(
                    "{}\n",
                    json!({ "seq": seq, "time": time, "temp": 61.5, "vibration": 2.25 })
                )
            };
            let lines: String = (0..EACH).map(reading).collect();
            publisher.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
            assert!(publisher.wait().unwrap().success());
        }
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn wait_until(mut is_done: impl FnMut() -> bool) {
    for _ in 0..30_000 {
        if is_done() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

/// `protocol` holds the options that choose a version of MQTT.
fn drain(protocol: &[&str]) -> f64 {
    let broker = Broker::start();
    let subscriber = |options: &[&str]| {
        let mut command = broker.client("mosquitto_sub");
        command.args(protocol).args(["-c", "-i", "bench", "-t", FILTER]).args(options);
        command
    };
    assert!(subscriber(&["-E"]).status().unwrap().success());
    broker.publish();
    let output = broker.directory.path().join("messages");
    let mut draining = subscriber(&["-C", &MESSAGES.to_string()]);
    draining.stdout(File::create(&output).unwrap());
    let took = seconds(|| assert!(draining.status().unwrap().success()));
    assert_eq!(fs::read_to_string(output).unwrap().lines().count(), MESSAGES);
    took
}

/// From the launch until the last reading is committed.
fn ingest() -> f64 {
    let (broker, creel) = (Broker::start(), Subject::creel("", &[]));
    let config = creel.home.path().join("creel.toml");
    fs::remove_file(&config).unwrap();
    assert!(creel.command(&["init", "plant"]).output().unwrap().status.success());
    let grant = format!("broker = 'mqtt://127.0.0.1:{}'\ntopics = ['{FILTER}']", broker.port);
    let plant = fs::read_to_string(&config).unwrap();
    creel.configure(&format!("{plant}\n[components.plant.grant.mqtt]\n{grant}"));

    let server = creel.start();
    let session = creel.home.path().join("mqtt/plant/session.json");
    wait_until(|| fs::read_to_string(&session).is_ok_and(|record| record.contains(FILTER)));
    drop(server);
    broker.publish();
    let database = Connection::open(creel.home.path().join("plant.db")).unwrap();
    let is_all = |query| {
        database.query_row(query, [], |row| row.get(0)).is_ok_and(|it: u32| it as usize == MESSAGES)
    };
    let mut server = None;
    let took = seconds(|| {
        server = Some(creel.start());
        wait_until(|| is_all("SELECT messages FROM telemetry_counts WHERE outcome = 'stored'"));
    });
    assert!(is_all("SELECT count(*) / 2 FROM measurements WHERE source = 0"));
    took
}

pub fn run() {
    let packages = ["mosquitto", "mosquitto-clients"];
    assert!(Command::new("tests/setup/debian.sh").args(packages).status().unwrap().success());
    let [creel, old, new] = medians(3, |subject| match subject {
        0 => ingest(),
        1 => drain(&["-V", "311"]),
        _ => drain(&["-V", "5", "-D", "connect", "receive-maximum", "8192"]),
    });
    let rate = |seconds: f64| format!("{:.0}/s", MESSAGES as f64 / seconds);
    let columns =
        ["Creel, into SQLite", "`mosquitto_sub`, MQTT 3.1.1", "MQTT 5", "Creel to the faster"];
    table("Draining 100,000 queued readings at QoS 1", &columns);
    row(&[&rate(creel), &rate(old), &rate(new), &at_least(old.min(new) / creel, 2.0)]);
}
