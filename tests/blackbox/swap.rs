//! Edits to the configuration, the policies and the packs of a running host.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};

use creel::mock::RequestOutcome;
use serde_json::{Value, json};

use crate::support::{Client, Era, Gateway, Home, Web, assert_has, eventually, guest};

const ECHO: &str = "components.echo.source = \"echo.wasm\"\n";

fn is_list_change(message: &Value) -> bool {
    message["method"] == "notifications/tools/list_changed"
}

fn wait_for_fault(home: &Home, cause: &str) {
    eventually(|| {
        home.audit("fault")
            .into_iter()
            .find(|record| record["message"].as_str().unwrap().contains(cause))
    });
}

#[test]
fn both_eras_hear_of_a_swap_and_a_stale_call_gets_a_clear_error() {
    for era in Era::BOTH {
        let home = Home::with(ECHO);
        let mut client = Client::start(home.command(&[]), era, false);
        assert!(client.tools().contains(&"echo".into()));
        if era == Era::Stateless {
            client.send(
                "subscriptions/listen",
                json!({ "notifications": { "toolsListChanged": true } }),
            );
            client
                .receive(|message| message["method"] == "notifications/subscriptions/acknowledged");
        }
        fs::copy(guest("rogue"), home.path("echo.wasm")).unwrap();
        client.receive(is_list_change);
        eventually(|| (client.call("remember", json!({})).code() == "OK").then_some(()));
        assert_has(
            client.call("echo", json!({ "text": "a" })).text(),
            &["TOOL_NOT_ALLOWED", "List the tools again"],
        );
    }
}

#[test]
fn a_first_config_file_is_noticed() {
    let home = Home::new();
    let mut client = home.serve(&[]);
    home.configure(ECHO);
    eventually(|| client.tools().contains(&"echo".into()).then_some(()));
}

#[test]
fn a_broken_empty_or_missing_config_or_policy_keeps_the_last_good_one() {
    let good = "policy = { chain = [\"rogue\"], defaults.rogue.deny = \"Still in force.\" }\ncomponents.rogue.source = \"rogue.wasm\"\n";
    let home = Home::with(good);
    let mut client = home.serve(&[]);
    let mut check = |cause: &str, faults: usize| {
        eventually(|| {
            home.audit("fault").get(faults - 1).map(|record| {
                assert_has(record["message"].as_str().unwrap(), &["last good", cause])
            })
        });
        assert_has(client.call("remember", json!({})).text(), &["Still in force."]);
    };
    fs::remove_file(home.path("creel.toml")).unwrap();
    check("missing or empty", 1);
    home.write("creel.toml", "");
    check("missing or empty", 2);
    home.write("next", &good[..20]);
    fs::rename(home.path("next"), home.path("creel.toml")).unwrap();
    check("creel.toml:1", 3);
    home.write("rogue.wasm", &fs::read(guest("rogue")).unwrap()[..9000]);
    home.write("creel.toml", good);
    wait_for_fault(&home, "truncated");
    assert_has(client.call("remember", json!({})).text(), &["Still in force."]);

    fs::copy(guest("rogue"), home.path("rogue.wasm")).unwrap();
    client.receive(is_list_change);
}

#[test]
fn a_broken_pack_holds_up_no_other_edit_and_comes_back_when_mended() {
    let home = Home::with(ECHO);
    let mut client = home.serve(&["--mock"]);
    client.tools();
    home.write("echo.wasm", "half");
    home.configure(&format!(
        "{ECHO}policy.defaults.rules = [{{ methods = [\"cron.*\"], action = \"deny\" }}]"
    ));
    eventually(|| {
        (client.call("openclaw_cron_list", json!({})).code() == "POLICY_DENIED").then_some(())
    });
    wait_for_fault(&home, "`echo` is disabled");

    fs::copy(guest("echo"), home.path("echo.wasm")).unwrap();
    eventually(|| (client.call("echo", json!({ "text": "back" })).text() == "back").then_some(()));
}

#[test]
fn a_pack_that_is_slow_to_load_holds_up_no_other_edit() {
    let home = Home::with("# none yet");
    let mut client = home.serve(&["--mock"]);
    client.tools();
    let slow = r#"components.rogue = { source = "rogue.wasm", config.start = "sleep", limits.timeout = "1h" }"#;
    home.configure(&format!(
        "{slow}\npolicy.defaults.rules = [{{ methods = [\"cron.*\"], action = \"deny\" }}]"
    ));
    eventually(|| {
        (client.call("openclaw_cron_list", json!({})).code() == "POLICY_DENIED").then_some(())
    });
}

#[test]
fn a_call_in_flight_ends_on_the_set_that_it_began_with() {
    let gateway = Gateway::start();
    let home = Home::with("# as it began").using(&gateway);
    let mut client = home.serve(&[]);
    let (release, held) = std::sync::mpsc::channel();
    let (arrive, arrived) = std::sync::mpsc::channel();
    gateway.on_next("cron.list", move |_| {
        arrive.send(()).ok().and_then(|()| held.recv().ok()).unwrap()
    });
    let id = client.begin_call("openclaw_cron_list", json!({}));
    arrived.recv().unwrap();
    home.configure("components.openclaw.enabled = false");
    client.receive(is_list_change);
    release.send(RequestOutcome::Answer).unwrap();
    assert_eq!(client.reply(id).code(), "OK");
    assert_eq!(home.audit("call")[0]["policyDigest"], home.audit("load")[0]["policyDigest"]);
}

/// Replaces a file in one of five ways, by `round`.
fn replace(home: &Home, name: &str, content: &[u8], round: usize) {
    let (path, aside) = (home.path(name), home.path("aside"));
    match round % 5 {
        0 => fs::write(&path, content).unwrap(),
        1 => fs::write(&aside, content).and_then(|()| fs::rename(&aside, &path)).unwrap(),
        2 => fs::remove_file(&path).and_then(|()| fs::write(&path, content)).unwrap(),
        3 => {
            let target = home.path(&format!("{name}.{round}"));
            fs::write(&target, content)
                .and_then(|()| symlink(&target, &aside))
                .and_then(|()| fs::rename(&aside, &path))
                .unwrap();
        }
        _ => {
            fs::write(&path, &content[..content.len() / 2]).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(160));
            fs::write(&path, content).unwrap();
        }
    }
    if name == "creel.toml" {
        home.mark_as_saved();
    }
}

fn resident_kib(web: &Web) -> u64 {
    let shown = std::process::Command::new("ps")
        .args(["-o", "rss=", "-p", &web.server.id().to_string()])
        .output()
        .unwrap();
    String::from_utf8(shown.stdout).unwrap().trim().parse().unwrap()
}

#[test]
fn two_hundred_policy_swaps_under_load_drop_no_call_leave_none_unjudged_and_keep_memory_flat() {
    // One table, so that half of the file is never a valid configuration.
    let config = |round: usize| {
        let padding = "x".repeat(400);
        format!(
            "policy = {{ chain = [\"rogue\"], defaults = {{ rate = \"off\", rogue = {{ when = \"bait\", deny = \"Round {round}. {padding}\" }} }} }}\n\
             {ECHO}components.rogue = {{ source = \"rogue.wasm\", config.declare = [] }}"
        )
    };
    let home = Home::with(&config(0));
    let policy = fs::read(guest("rogue")).unwrap();
    let web = Web::start(&home, &[]);
    let bearer = home.token(&["--bearer"]);
    let echo = |text: &str| web.call(&bearer, "echo", json!({ "text": text })).reply();
    let done = AtomicBool::new(false);

    let resident = std::thread::scope(|scope| {
        let load = [(); 2].map(|()| {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    assert_eq!(
                        (echo("bait").code(), echo("fine").text()),
                        ("POLICY_DENIED", "fine")
                    );
                    std::thread::sleep(std::time::Duration::from_millis(5));
                }
            })
        });
        let swapping = scope.spawn(|| {
            let mut resident = Vec::new();
            for round in 1..=200 {
                replace(&home, "rogue.wasm", &policy, round);
                replace(&home, "creel.toml", config(round).as_bytes(), round + 2);
                eventually(|| {
                    echo("bait").text().contains(&format!("Round {round}.")).then_some(())
                });
                resident.extend((round % 50 == 0).then(|| resident_kib(&web)));
            }
            resident
        });
        let resident = swapping.join();
        done.store(true, Ordering::Relaxed);
        load.into_iter().for_each(|thread| thread.join().unwrap());
        resident.unwrap()
    });
    assert!(home.audit("swap").len() >= 200);
    // One leaked snapshot would cost about a megabyte.
    assert!(resident[3] < resident[0] + 8 * 1024, "{resident:?} KiB");
}
