//! Creel's own files are deleted, replaced, damaged or held while a host runs.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use crate::support::{Home, Web, assert_has, eventually};

fn files_in(directory: PathBuf, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

#[test]
fn a_write_is_recorded_whatever_befalls_the_hosts_file_and_doctor_says_what_is_lost() {
    let damages: [fn(&PathBuf); 4] = [
        |file| fs::remove_file(file).unwrap(),
        |file| fs::rename(file, file.with_extension("1")).unwrap(),
        |file| fs::write(file, "").unwrap(),
        |file| fs::remove_dir_all(file.parent().unwrap()).unwrap(),
    ];
    for damage in damages {
        let home = Home::new().env("OPENCLAW_MOCK", 1);
        let mut client = home.serve(&[]);
        client.call("openclaw_cron_status", json!({}));
        let files = files_in(home.path("audit"), "jsonl");
        damage(files.iter().find(|it| it.to_string_lossy().ends_with("0001.jsonl")).unwrap());
        assert_eq!(
            client.call("openclaw_cron_remove", json!({ "id": "sample-weekly" })).code(),
            "OK"
        );
        assert_eq!((home.audit("intent").len(), home.audit("call").len()), (1, 1));
        assert_has(home.run(&["doctor"]).stdout, &["FAULT  audit", "0001.jsonl"]);
    }
}

#[test]
fn damaged_code_in_the_cache_is_compiled_again_and_reaches_no_http_host() {
    let home = Home::with(
        "components = { openclaw.enabled = false, memory.enabled = false, skills.enabled = false, echo.source = \"echo.wasm\" }",
    );
    let cache = home.path("../cache");
    let home = home.env("CREEL_CACHE", cache.display());
    let (web, bearer) = (Web::start(&home, &[]), home.token(&["--bearer"]));
    let echo = || web.call(&bearer, "echo", json!({ "text": "a" })).reply().code().to_owned();
    assert_eq!(echo(), "OK");
    for file in files_in(fs::read_dir(cache).unwrap().next().unwrap().unwrap().path(), "cwasm") {
        let size = file.metadata().unwrap().len();
        File::options()
            .write(true)
            .open(file)
            .unwrap()
            .write_all_at(&vec![0; size as usize / 2], size / 16)
            .unwrap();
    }
    assert_eq!(echo(), "OK");
    assert_eq!(home.call("echo", json!({ "text": "a" })).code, 0);
}

#[test]
fn a_host_follows_state_and_keys_that_are_deleted_or_damaged() {
    let home = Home::new().env("OPENCLAW_MOCK", 1);
    let web = Web::start(&home, &[]);
    let status = |bearer: &str| web.call(bearer, "openclaw_cron_status", json!({})).status;
    let [first, second, third] = [(); 3].map(|()| home.token(&["--profile", "operator"]));
    assert_eq!([status(&first), status(&second)], [200; 2]);

    fs::remove_file(home.path("state.db")).unwrap();
    fs::write(home.path("rates"), "").unwrap();
    home.run(&["token", "--revoke", &first]);
    // The host trusts an open file for a hundredth of a second.
    std::thread::sleep(Duration::from_millis(20));
    assert_eq!([status(&first), status(&second)], [401, 200]);

    let other = Home::new();
    other.write("keys.json", home.read("keys.json"));
    other.run(&["token", "--revoke", &second]);
    fs::rename(other.path("state.db"), home.path("state.db")).unwrap();
    eventually(|| ([status(&first), status(&second)] == [401, 401]).then_some(()));

    home.write("junk", "junk".repeat(2000));
    fs::rename(home.path("junk"), home.path("state.db")).unwrap();
    let refusal =
        eventually(|| Some(web.call(&third, "x", json!({}))).filter(|it| it.status == 503));
    assert_has(refusal.body, &["state.db is damaged", "move it aside"]);
    fs::remove_file(home.path("state.db")).unwrap();
    assert_eq!([status(&first), status(&third)], [401, 200]);

    fs::remove_file(home.path("keys.json")).unwrap();
    eventually(|| (status(&third) == 401).then_some(()));
    assert_eq!(status(&home.token(&["--bearer"])), 200);
}

#[test]
fn a_process_that_holds_a_file_stops_only_what_needs_it() {
    let home = Home::with("profiles.counted = { tools = [\"*\"], policy.quota.calls = 9 }")
        .env("OPENCLAW_MOCK", 1);
    let status = |profile| home.run(&["call", "--profile", profile, "openclaw_cron_status"]);
    let (web, counted) = (Web::start(&home, &[]), home.token(&["--profile", "counted"]));
    assert_eq!(status("counted").code, 0);

    let state = rusqlite::Connection::open(home.path("state.db")).unwrap();
    state.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut held = files_in(home.path("audit"), "jsonl");
    held.retain(|it| it.to_string_lossy().ends_with("commands.jsonl"));
    let _locks = [held.remove(0), home.path(".lock")].map(|path| {
        let file = File::open(path).unwrap();
        file.lock().map(|()| file).unwrap()
    });
    std::thread::scope(|scope| {
        let call = || web.call(&counted, "openclaw_cron_status", json!({})).reply();
        let waiting = [(); 8].map(|()| scope.spawn(call));
        assert_eq!((web.get("/health").status, status("operator").code), (200, 0));
        for reply in waiting.map(|it| it.join().unwrap()) {
            assert_has(reply.text(), &["Another process has held", "state.db"]);
        }
    });
    assert_eq!(home.audit("call").len(), 10);
    assert_eq!(home.run(&["audit", "verify"]).code, 0);
}

#[test]
fn a_revocation_outlives_the_database_even_if_only_that_had_it() {
    for is_from_release in [false, true] {
        let home = Home::new();
        let [revoked, good] = [(); 2].map(|()| home.token(&["--profile", "operator"]));
        let keys = home.read("keys.json");
        home.run(&["token", "--revoke", &revoked]);
        let works = |token| {
            home.command(&["tools"]).env("CREEL_TOKEN", token).output().unwrap().status.success()
        };
        if is_from_release {
            home.write("keys.json", keys);
            assert!(works(&good));
        }
        fs::remove_file(home.path("state.db")).unwrap();
        assert_eq!([works(&revoked), works(&good)], [false, true]);
    }
}
