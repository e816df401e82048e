//! From launch to a first reply, and from an edit to its being in force.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::report::{at_most, median, medians, ms, row, seconds, table, verdict};
use crate::server::Request;
use crate::subject::{self, Subject, UNTHROTTLED};

pub fn run() {
    let (list, status) =
        (Request::new("tools/list", json!({})), Request::call("openclaw_cron_list", json!({})));
    let launch = |subject: &Subject| {
        let mut slot = None;
        seconds(|| {
            let server = slot.insert(subject.start());
            server.ask(&list, "tools");
            server.ask(&status, "\"id\"");
        })
    };
    let subjects = [Subject::bare_pipe(), Subject::creel("", &["--mock"]), with_twenty_packs()];
    let first = launch(&subjects[1]);
    let subjects = subjects.map(Subject::warmed);
    assert_eq!(subjects[2].start().ask(&list, "\"echo\"").matches("\"extra_").count(), 19);
    subjects[1].start().ask(&status, "sample-weekly");
    let [pipe, plain, twenty] = medians(41, |subject| launch(&subjects[subject]));

    table("Launch, tool list and a first reply on the mock", &["", "time", "ratio"]);
    row(&["bare pipe", &ms(pipe), ""]);
    row(&["Creel", &ms(plain), &format!("to the pipe: {}", at_most(plain / pipe, 15.0))]);
    row(&[
        "with 20 more packs, one in Python",
        &ms(twenty),
        &format!("to none: {}", at_most(twenty / plain, 2.0)),
    ]);
    row(&[
        "the very first launch, which compiles",
        &ms(first),
        &format!("within 3 s: {}", verdict(first <= 3.0)),
    ]);

    table(
        "From saving a rule to its being in force",
        &["saved by", "median", "slowest of 10", "target"],
    );
    let in_place = |subject: &Subject, config: &str| {
        std::fs::write(subject.home.path().join("creel.toml"), config).unwrap();
    };
    type Save = fn(&Subject, &str);
    let ways: [(_, Save, _); 2] =
        [("renaming", Subject::configure, 1.0), ("overwriting", in_place, 2.0)];
    for (way, save, target) in ways {
        let delays = swap_delays(save);
        let slowest = delays.iter().copied().fold(0.0, f64::max);
        let met = format!("within {target} s: {}", verdict(slowest < target));
        row(&[way, &ms(median(delays)), &ms(slowest), &met]);
    }
}

fn with_twenty_packs() -> Subject {
    let subject = Subject::creel("", &["--mock"]);
    let python = subject.home.path().join("python.wasm");
    assert!(Command::new("tests/setup/python-pack.sh").arg(python).status().unwrap().success());
    let mut config = String::from(
        "components.python = { source = \"python.wasm\", limits.memory = \"256MiB\" }\n",
    );
    let pack = std::fs::read(subject::guest("rogue")).unwrap();
    for n in 0..19 {
        // A custom section gives each copy a digest of its own.
        std::fs::write(
            subject.home.path().join(format!("{n}.wasm")),
            [&pack[..], &[0, 3, 1, b'n', n]].concat(),
        )
        .unwrap();
        config += &format!(
            "components.pack{n} = {{ source = \"{n}.wasm\", config.declare = [[\"extra_{n}\", '{{\"type\":\"object\"}}']] }}\n"
        );
    }
    subject.configure(&config);
    subject
}

fn swap_delays(save: fn(&Subject, &str)) -> Vec<f64> {
    let subject = Subject::creel(UNTHROTTLED, &["--mock"]).warmed();
    let (mut server, call) = (subject.start(), Request::call("openclaw_cron_status", json!({})));
    let delay = |round| {
        let reason = format!("Round {round}.");
        save(
            &subject,
            &format!(
                "{UNTHROTTLED}policy.defaults.rules = [{{ tools = [\"*\"], action = \"deny\", reason = \"{reason}\" }}]"
            ),
        );
        seconds(|| {
            while !server.ask(&call, "result").contains(&reason) {
                std::thread::sleep(Duration::from_millis(1));
            }
        })
    };
    (0..10).map(delay).collect()
}
