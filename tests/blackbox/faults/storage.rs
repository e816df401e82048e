//! What is stored survives a full disk and `kill -9`, and nothing is stored twice.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::thread;
use std::time::Instant;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use super::*;
use crate::support::{Client, Gateway, Ran, Reply, assert_has, guest};

const QUOTA: usize = 400;
const CURSOR: &str = "../user/.cursor/mcp.json";
const THEIRS: &str = r#"{"mcpServers":{"theirs":{"command":"theirs"}}}"#;
const ADD: [&str; 5] = ["add", "pack.wasm", "--yes", "--name", "extra"];

/// Writes of every kind, and which of them were acknowledged.
struct Ledger {
    home: Home,
    gateway: Gateway,
    begun: usize,
    instances: Vec<String>,
    memories: Vec<String>,
    counts: usize,
}

impl Ledger {
    fn new() -> Self {
        let home = home_with(&format!("policy.defaults.quota.per-tool.count = {QUOTA}\n# Mine.\n"));
        home.write(CURSOR, THEIRS);
        fs::copy(guest("diary"), home.path("../work/pack.wasm")).unwrap();
        let (instances, memories) = (Vec::new(), Vec::new());
        Self { home, gateway: Gateway::start(), begun: 0, instances, memories, counts: 0 }
    }

    /// Begins a credential's save, a memory's and a quota's take. Each has its id and its mark.
    fn begin(&mut self, client: &mut Client) -> [(u64, String); 3] {
        self.begun += 1;
        let (instance, text) = (format!("site{}", self.begun), format!("V-{} leaks", self.begun));
        let Gateway { url, token, .. } = &self.gateway;
        let setup = json!({ "gatewayUrl": url, "gatewayToken": token, "instance": instance });
        [
            (client.begin_call("openclaw_setup", setup), instance),
            (client.begin_call("powercontext_memory_store", json!({ "text": text })), text),
            (client.begin_call("count", json!({ "to": 1 })), String::new()),
        ]
    }

    fn note(&mut self, mark: &str, reply: &Reply) {
        match mark {
            _ if reply.code() != "OK" => {}
            "" => self.counts += 1,
            _ if mark.starts_with("site") => self.instances.push(mark.into()),
            _ => self.memories.push(mark.into()),
        }
    }

    fn write_each(&mut self, client: &mut Client) -> [Reply; 3] {
        self.begin(client).map(|(id, mark)| {
            let reply = client.reply(id);
            self.note(&mark, &reply);
            reply
        })
    }

    fn assert_sound(&self) {
        let home = &self.home;
        let credentials: Value = home.read("credentials.json").parse().unwrap();
        for instance in &self.instances {
            assert_eq!(credentials["instances"][instance]["token"], self.gateway.token);
        }

        let export = home.call("memory_export", json!({ "agent": "operator" })).stdout;
        let entries = serde_json::Deserializer::from_str(&export).into_iter::<Value>();
        let texts: Vec<_> =
            entries.map(|it| it.unwrap()["text"].as_str().unwrap().to_owned()).collect();
        assert_eq!(BTreeSet::from_iter(&texts).len(), texts.len());
        assert!(self.memories.iter().all(|text| texts.contains(text)), "{export}");

        for file in ["state.db", "memory.db"] {
            let database = rusqlite::Connection::open(home.path(file)).unwrap();
            let verdict = database.pragma_query_value(None, "integrity_check", |row| row.get(0));
            assert_eq!(verdict, Ok("ok".to_owned()));
        }
        let mut client = home.serve(&[]);
        let counts = |_: &usize| client.call("count", json!({ "to": 1 })).code() == "OK";
        let spent = QUOTA - (0..QUOTA).take_while(counts).count();
        assert!((self.counts..=self.begun).contains(&spent), "{spent} of {}", self.begun);
        self.assert_configs_sound();
    }

    fn assert_configs_sound(&self) {
        assert_has(self.home.read("creel.toml"), &["# Mine.\n"]);
        let listed = self.home.run(&["list"]);
        assert!(listed.code == 0 && !listed.stderr.contains("extra"), "{listed:?}");
        let theirs: Value = self.home.read(CURSOR).parse().unwrap();
        assert_eq!(theirs["mcpServers"]["theirs"]["command"], "theirs");
    }
}

/// To a process, a limit on the size of files is a disk with that little room in each.
#[test]
fn on_a_full_disk_writes_fail_by_name_and_work_again_once_there_is_room() {
    let mut ledger = Ledger::new();
    let mut client = ledger.home.serve(&[]);
    let mut failures = 0;
    for room in [0, 100, 700, 3000, 10_000, 60_000] {
        assert_eq!(ledger.write_each(&mut client).each_ref().map(Reply::code), ["OK"; 3]);
        limit(&client.child, Resource::Fsize, Some(room));
        for reply in (0..3).flat_map(|_| ledger.write_each(&mut client)) {
            if reply.code() != "OK" {
                failures += 1;
                assert!(reply.text().contains("free space"), "{reply:?}");
            }
        }
        limit(&client.child, Resource::Fsize, None);
    }
    assert_eq!(ledger.write_each(&mut client).each_ref().map(Reply::code), ["OK"; 3]);
    assert!(failures >= 9);
    client.finish();
    ledger.assert_sound();
}

#[test]
fn on_a_full_disk_a_config_is_left_as_it_was() {
    let home = Ledger::new().home;
    let config = home.read("creel.toml");
    assert_eq!(home.run(&ADD).code, 0);
    let added = home.read("creel.toml");
    assert_ne!(added, config);
    fs::copy(guest("frozen"), home.path("../work/other.wasm")).unwrap();
    assert_eq!(home.run(&["inspect", "other.wasm"]).code, 0);
    for command in ["add other.wasm --yes --name other", "remove extra", "connect cursor"] {
        let ran = Ran::from(home.shell(&format!("ulimit -f 0; creel {command}")).output().unwrap());
        assert_eq!(ran.code, 1, "{ran:?}");
        assert_has(&ran.stderr, &["free space"]);
        assert_eq!([home.read("creel.toml"), home.read(CURSOR)], [&added, THEIRS]);
    }
}

#[test]
fn killed_at_any_moment_it_loses_no_acknowledged_write_and_damages_nothing() {
    let mut ledger = Ledger::new();
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let edits: [&[&str]; 3] = [&ADD, &["connect", "cursor"], &["remove", "extra"]];
    // Each is killed within the time that it takes when left alone.
    let spans = edits.map(|edit| {
        ledger.home.run(&ADD);
        let began = Instant::now();
        assert_eq!(ledger.home.run(edit).code, 0);
        began.elapsed()
    });
    for round in 0..24 {
        let mut client = ledger.home.serve(&[]);
        let begun: Vec<_> = (0..6).flat_map(|_| ledger.begin(&mut client)).collect();
        for _ in 0..=random.next_u32() % 15 {
            let reply = Reply(client.receive(|message| message["id"].is_u64()));
            assert_eq!(reply.code(), "OK", "{reply:?}");
            let (_, mark) = begun.iter().find(|(id, _)| reply.0["id"] == *id).unwrap();
            ledger.note(mark, &reply);
        }
        thread::sleep(std::time::Duration::from_micros((random.next_u32() % 3000).into()));
        drop(client);

        ledger.home.write(CURSOR, THEIRS);
        let mut command = ledger.home.command(edits[round % 3]);
        let mut editor = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        thread::sleep(spans[round % 3] * (50 + random.next_u32() % 60) / 100);
        editor.kill().and_then(|()| editor.wait()).unwrap();
        ledger.assert_configs_sound();
    }
    assert!(!ledger.instances.is_empty() && !ledger.memories.is_empty() && ledger.counts > 0);
    ledger.assert_sound();
}
