//! Whether what has piled up slows anything down, and what the audit log's chain costs.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::http::Http;
use crate::report::{at_most, median, medians, ms, row, seconds, table, verdict};
use crate::server::Request;
use crate::subject::Subject;

const OLD_RECORDS: u64 = 1_000_000;
const RECORDS_PER_FILE: u64 = 40_000;
const UNITS: usize = 200_000;
const CALLS: usize = 20_000;

pub fn run() {
    let echo = Request::call("echo", json!({ "text": "fox" }));
    let homes = [(); 2].map(|()| Subject::creel_echo("").warmed());
    homes.iter().for_each(|home| home.start().pipeline(&echo, "fox", 50));
    add_old_records(&homes[1]);
    let compare = |name, [none, many]: [f64; 2]| {
        row(&[name, &ms(none), &ms(many), &at_most(many / none, 2.0)])
    };
    table("Beside what has piled up", &["", "beside none", "beside many", "ratio"]);
    let list =
        |it: usize| seconds(|| homes[it].finish(&["audit", "--since", "1h"], &Value::Null, "echo"));
    compare("`creel audit --since 1h`, a million old records", medians(21, list));
    compare("the console's first page, the same", medians(11, |it| first_page(&homes[it])));

    let counted =
        [(); 2].map(|()| Subject::creel_echo("policy.defaults.quota.calls = 100_000_000").warmed());
    let mut servers = counted.each_ref().map(Subject::start);
    servers[1].pipeline(&echo, "fox", UNITS);
    compare(
        "a call under a quota, 200,000 units spent",
        medians(201, |it| seconds(|| _ = servers[it].ask(&echo, "fox"))),
    );

    let mut server = homes[0].start();
    let call = median((0..5).map(|_| seconds(|| server.pipeline(&echo, "fox", CALLS))).collect());
    let record = a_record(&homes[0]);
    let hash =
        seconds(|| (0..CALLS).for_each(|_| _ = black_box(Sha256::digest(black_box(&record)))));
    let share = 100.0 * hash / call;
    println!(
        "\nHashing a record takes {share:.1}% of a pipelined call (at most 5: {}).",
        verdict(share <= 5.0)
    );
}

fn a_record(home: &Subject) -> String {
    home.printed(&["audit", "--json", "--event=call"], &Value::Null, "echo")
        .lines()
        .next()
        .unwrap()
        .into()
}

/// The files are new, as they would be after a restore, so their dates do not help.
fn add_old_records(home: &Subject) {
    let mut record: Value = a_record(home).parse().unwrap();
    let start = SystemTime::now() - Duration::from_secs(2 * OLD_RECORDS);
    for part in 0..OLD_RECORDS / RECORDS_PER_FILE {
        let mut file = BufWriter::new(
            File::create(home.home.path().join(format!("audit/old-{part}.jsonl"))).unwrap(),
        );
        for second in part * RECORDS_PER_FILE..(part + 1) * RECORDS_PER_FILE {
            record["time"] =
                humantime::format_rfc3339(start + Duration::from_secs(second)).to_string().into();
            writeln!(file, "{record}").unwrap();
        }
        file.into_inner().unwrap().sync_all().unwrap();
    }
}

/// From the command to the activity of the last day.
fn first_page(home: &Subject) -> f64 {
    let mut console = None;
    let time = seconds(|| {
        let mut command = home.command(&["console"]);
        let console =
            console.insert(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let link = BufReader::new(console.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (port, key) = link.rsplit_once(':').unwrap().1.split_once("/#key=").unwrap();
        let port = port.parse().unwrap();
        let opened =
            Http::connect(port, "none").post("/api/open", &json!({ "key": key }), "session");
        let session = opened.parse::<Value>().unwrap()["session"].take();
        Http::connect(port, session.as_str().unwrap()).post(
            "/api/activity",
            &json!({ "days": 1 }),
            "echo",
        );
    });
    let mut console = console.unwrap();
    console.kill().and_then(|()| console.wait()).unwrap();
    time
}
