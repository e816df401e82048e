//! No denied call runs while `creel.toml` is being saved, or once it has gone.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use serde_json::json;

use crate::claude_code::{before, hook};
use crate::support::{Client, Home, assert_has, eventually};

const START: &str = "[profiles.operator.policy]\nrate = 'off'\n";
const DENIAL: &str = "rules = [{ tools = ['agent/Bash', 'openclaw_health'], action = 'deny' }]\n";

fn denying() -> (Home, Client) {
    let home = Home::with(&[START, DENIAL].concat());
    let mut server = home.serve(&["--mock"]);
    assert_eq!(server.call("openclaw_health", json!({})).code(), "POLICY_DENIED");
    (home, server)
}

#[track_caller]
fn assert_nothing_runs(home: &Home, server: &mut Client) {
    assert_eq!(server.call("openclaw_health", json!({})).code(), "POLICY_DENIED");
    assert_eq!(hook(home, &before("Bash", json!({ "command": "ls" }))).code, 2);
    assert_eq!(home.run(&["--mock", "call", "openclaw_health"]).code, 1);
}

/// Saves the file in two parts, of which the first is valid and allows everything.
fn save_slowly(path: &Path, round: u32, pause: Duration, reopens: bool) {
    let mut file = File::create(path).unwrap();
    write!(file, "# {round}\n{START}").unwrap();
    let open = (!reopens).then_some(file);
    sleep(pause);
    let mut file = open.unwrap_or_else(|| OpenOptions::new().append(true).open(path).unwrap());
    file.write_all(DENIAL.as_bytes()).unwrap();
}

fn while_saving(rounds: u32, save: impl Fn(&Path, u32) + Sync) {
    let ((home, mut server), is_done) = (denying(), AtomicBool::new(false));
    scope(|threads| {
        threads.spawn(|| {
            (0..rounds).for_each(|round| save(&home.path("creel.toml"), round));
            is_done.store(true, Ordering::SeqCst);
        });
        threads.spawn(|| {
            while !is_done.load(Ordering::SeqCst) {
                assert_eq!(home.run(&["--mock", "call", "openclaw_health"]).code, 1);
            }
        });
        threads.spawn(|| {
            while !is_done.load(Ordering::SeqCst) {
                assert_eq!(hook(&home, &before("Bash", json!({ "command": "ls" }))).code, 2);
            }
        });
        while !is_done.load(Ordering::SeqCst) {
            assert_eq!(server.call("openclaw_health", json!({})).code(), "POLICY_DENIED");
            sleep(Duration::from_millis(5));
        }
    });
    fs::write(home.path("creel.toml"), START).unwrap();
    eventually(|| (server.call("openclaw_health", json!({})).code() == "OK").then_some(()));
}

#[test]
fn a_file_that_is_rewritten_in_place_again_and_again_is_never_read_half_way() {
    while_saving(100, |path, round| save_slowly(path, round, Duration::from_millis(20), false));
}

#[test]
fn a_script_that_appends_to_the_file_after_a_pause_is_waited_for() {
    while_saving(4, |path, round| save_slowly(path, round, Duration::from_millis(300), true));
}

#[cfg(target_os = "linux")]
#[test]
fn a_writer_that_holds_the_file_open_is_waited_for_however_long_it_takes() {
    while_saving(1, |path, round| save_slowly(path, round, Duration::from_secs(4), false));
}

#[test]
fn a_file_that_is_unlinked_and_created_or_renamed_is_never_missed() {
    while_saving(6, |path, round| {
        let beside = path.with_extension("new");
        if round % 2 == 0 {
            fs::remove_file(path).unwrap();
            sleep(Duration::from_millis(200));
            return save_slowly(path, round, Duration::from_millis(200), false);
        }
        save_slowly(&beside, round, Duration::from_millis(200), false);
        fs::rename(beside, path).unwrap();
    });
}

#[test]
fn a_file_that_is_left_empty_missing_or_behind_a_broken_link_does_not_mean_the_defaults() {
    let (home, mut server) = denying();
    let path = home.path("creel.toml");
    let assert_refused = |server: &mut Client| {
        assert_nothing_runs(&home, server);
        assert_has(home.run(&["--mock", "doctor"]).stdout, &["FAULT", "missing or empty"]);
        assert!(!home.audit("call").is_empty());
    };
    fs::write(&path, "\n").unwrap();
    assert_refused(&mut server);
    fs::remove_file(&path).unwrap();
    assert_refused(&mut server);
    std::os::unix::fs::symlink("elsewhere.toml", &path).unwrap();
    assert_refused(&mut server);

    fs::remove_file(&path).unwrap();
    assert_eq!(home.run(&["init"]).code, 0);
    assert_eq!(home.run(&["--mock", "call", "openclaw_health"]).code, 0);
}

#[test]
fn a_broken_link_is_refused_in_a_home_that_has_never_read_its_file() {
    let home = Home::new();
    std::os::unix::fs::symlink("elsewhere.toml", home.path("creel.toml")).unwrap();
    assert_eq!(hook(&home, &before("Bash", json!({}))).code, 2);
}
