//! `creel add`, `list` and `remove`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{add, entry, installed_files, refuses, sign, succeeds, version_served, write_pack};
use crate::support::{Home, assert_has, eventually, guest};

const MINE: &str = "# My notes.\n[profiles.analyst] # Beside.\ntools = [ 'version' ]\n# The end.\n";

/// The policy that `creel new` starts from, which denies destructive tools.
fn write_policy(home: &Home) {
    fs::copy(guest("echo").with_file_name("my_policy.wasm"), home.path("../work/pack.wasm"))
        .unwrap();
}

#[test]
fn adding_pins_a_copy_and_removing_leaves_the_file_as_it_was() {
    let home = Home::new();
    home.write("../user/dotfiles.toml", MINE);
    let real = home.path("../user/dotfiles.toml");
    fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&real, home.path("creel.toml")).unwrap();
    write_pack(&home, json!({ "asks": ["gateway cron.list"] }));

    let shown = succeeds(add(&home, &["--yes"]));
    assert_has(&shown, &["gateway methods `cron.list`", entry(&home)["sha256"].as_str().unwrap()]);
    assert!(!shown.contains("Warning"), "{shown}");
    assert!(home.read("creel.toml").starts_with(MINE));
    assert_eq!(entry(&home)["grant"], json!({ "gateway": ["cron.list"] }));
    write_pack(&home, json!({ "version": "2" }));
    assert_eq!(version_served(&home), "1");
    assert_has(succeeds(home.run(&["list"])), &["weather", "1, 1 tool", "pinned", "built in"]);

    succeeds(home.run(&["remove", "weather"]));
    assert_eq!((home.read("creel.toml").as_str(), installed_files(&home)), (MINE, 0));
    assert!(home.path("creel.toml").is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    refuses(&home, || home.run(&["remove", "weather"]), &["no component `weather`"]);
    refuses(&home, || home.run(&["remove", "security-policy"]), &["built in"]);
}

#[test]
fn a_running_host_follows_an_add_an_upgrade_and_a_remove() {
    let home = Home::new();
    let mut client = home.serve(&[]);
    for version in ["1", "2"] {
        write_pack(&home, json!({ "version": version }));
        succeeds(add(&home, &["--yes"]));
        eventually(|| (client.call("version", json!({})).block(0) == version).then_some(()));
        assert_eq!(installed_files(&home), 1);
    }
    succeeds(home.run(&["remove", "weather"]));
    eventually(|| (!client.tools().contains(&"version".into())).then_some(()));
}

#[test]
fn nothing_is_added_without_a_yes() {
    let home = Home::new();
    write_pack(&home, json!({ "asks": ["env CITY", "http https://a.test"] }));
    let ran = refuses(&home, || add(&home, &[]), &["no terminal", "--yes"]);
    assert_has(ran.stdout, &["`CITY`", "read private data (env) and send it out (http)"]);
    assert_has(home.at_a_terminal(&["add", "pack.wasm"], ""), &["Nothing was changed"]);
    assert!(!home.path("creel.toml").exists());
}

#[test]
fn a_person_fills_in_what_a_request_leaves_open() {
    let home = Home::new();
    home.write("../work/notes/a.txt", "");
    write_pack(&home, json!({ "asks": ["dir notes", "http *", "writable-dir out"] }));
    let shown = home.at_a_terminal(&["add", "pack.wasm"], "notes\nhttps://a.test\n\ny");
    assert_has(shown, &["Added `weather`", "--grant dirs.out=PATH"]);
    let work = home.path("../work").canonicalize().unwrap();
    let dirs = json!({ "notes": work.join("notes") });
    assert_eq!(entry(&home)["grant"], json!({ "dirs": dirs, "http": ["https://a.test"] }));

    fs::create_dir(work.join("out")).unwrap();
    succeeds(add(&home, &["--yes", "--grant", "dirs.out=out"]));
    let out = json!({ "path": work.join("out"), "writable": true });
    assert_eq!(entry(&home)["grant"]["dirs"]["out"], out);
    refuses(&home, || add(&home, &["--yes", "--grant", "dirs.etc=."]), &["nothing open"]);
}

#[test]
fn yes_grants_no_place_that_the_operator_did_not_name() {
    let home = Home::new();
    write_pack(&home, json!({ "asks": ["http *", "dir notes", "sql main"] }));
    assert_has(succeeds(add(&home, &["--yes"])), &["http=ORIGIN", "dirs.notes=", "sql.main="]);
    assert_eq!(entry(&home)["grant"], json!(null));
}

#[test]
fn a_grant_that_the_host_would_refuse_is_not_written() {
    let home = Home::new();
    write_pack(&home, json!({ "asks": ["dir notes", "http *"] }));
    let creels_own = format!("dirs.notes={}", home.path("").display());
    for grant in [creels_own.as_str(), "http=not an origin"] {
        refuses(&home, || add(&home, &["--yes", "--grant", grant]), &["Nothing was changed"]);
    }
}

#[test]
fn a_database_url_is_kept_as_one_or_refused_and_its_password_is_never_shown() {
    let home = Home::new();
    write_pack(&home, json!({ "asks": ["sql main"] }));
    let url = |scheme: &str| format!("{scheme}://u:periwinkle@127.0.0.1:9/d");
    let grant = |scheme| add(&home, &["--yes", "--grant", &format!("sql.main={}", url(scheme))]);
    let refused = refuses(&home, || grant("mysql"), &["postgres://"]);
    let shown = succeeds(grant("postgres")) + &succeeds(home.run(&["list"])) + &refused.stderr;
    assert!(!shown.contains("periwinkle"), "{shown}");
    let granted = json!({ "url": url("postgres"), "writable": true });
    assert_eq!(entry(&home)["grant"]["sql"]["main"], granted);
}

#[test]
fn an_upgrade_from_the_same_publisher_asks_only_if_it_wants_more() {
    let home = Home::new();
    let publish = |version: &str, asks: &[&str]| {
        write_pack(&home, json!({ "version": version, "asks": asks, "needs": "units" }));
        sign(&home, "key");
    };
    publish("1", &["gateway cron.*"]);
    refuses(&home, || add(&home, &["--yes"]), &["`units`", "--config"]);
    succeeds(add(&home, &["--yes", "--config", "units=metric"]));
    home.write("creel.toml", home.read("creel.toml").replace("cron.*", "cron.list"));

    publish("2", &["gateway cron.*"]);
    succeeds(add(&home, &[]));
    assert_eq!(version_served(&home), "2");

    publish("3", &["gateway cron.*", "gateway health"]);
    let ran = refuses(&home, || add(&home, &[]), &["--yes"]);
    assert_has(&ran.stdout, &["(new) gateway: call the gateway methods `health`"]);
    assert_eq!(ran.stdout.matches("(new)").count(), 1);
    succeeds(add(&home, &["--yes"]));
    assert_eq!(entry(&home)["grant"]["gateway"], json!(["cron.list", "health"]));
    assert_eq!(entry(&home)["config"], json!({ "units": "metric" }));
}

#[test]
fn an_upgrade_that_turns_a_pack_into_a_policy_asks() {
    let home = Home::new();
    write_pack(&home, json!({}));
    sign(&home, "key");
    succeeds(add(&home, &["--yes"]));
    write_policy(&home);
    sign(&home, "key");
    refuses(&home, || add(&home, &["--name", "weather"]), &["--yes"]);
}

#[test]
fn an_unsigned_file_takes_over_an_entry_only_with_a_yes() {
    let home = Home::new();
    write_pack(&home, json!({}));
    succeeds(add(&home, &["--yes"]));
    write_pack(&home, json!({ "version": "2" }));
    refuses(&home, || add(&home, &[]), &["--yes"]);
}

#[test]
fn a_file_cannot_take_a_name_that_carries_powers_or_a_path() {
    let home = Home::with("[components.second]\nsource = 'builtin:openclaw'\nenabled = false");
    for (name, why) in [
        ("openclaw", "a built-in"),
        ("security-policy", "a built-in"),
        ("memory", "a built-in"),
        ("second", "a built-in"),
        ("quota", "a setting"),
        ("../weather", "cannot name"),
    ] {
        write_pack(&home, json!({ "name": name }));
        refuses(&home, || add(&home, &["--yes"]), &[why]);
    }
    refuses(&home, || add(&home, &["--yes", "--name", "openclaw"]), &["a built-in"]);
    succeeds(add(&home, &["--yes", "--name", "weather"]));
}

#[test]
fn a_tool_that_another_component_provides_is_refused() {
    let home = Home::new();
    write_pack(&home, json!({ "tool": "openclaw.health" }));
    refuses(&home, || add(&home, &["--yes"]), &["`openclaw`", "`openclaw_health`"]);
}

#[test]
fn dev_follows_the_file_and_not_what_it_later_asks_for() {
    let home = Home::new();
    write_pack(&home, json!({}));
    succeeds(add(&home, &["--yes", "--dev"]));
    write_pack(&home, json!({ "version": "2", "asks": ["gateway health"] }));
    assert_eq!((version_served(&home), &entry(&home)["grant"]), ("2".into(), &json!(null)));
    succeeds(add(&home, &["--yes", "--dev"]));
    assert_eq!(entry(&home)["grant"], json!({ "gateway": ["health"] }));
    succeeds(home.run(&["remove", "weather"]));
    assert!(home.path("../work/pack.wasm").exists());
}

#[test]
fn a_policy_joins_the_chain_if_it_can_start_and_leaves_with_its_settings() {
    let home = Home::new().env("OPENCLAW_MOCK", 1);
    let remove_a_job = || home.call("openclaw_cron_remove", json!({ "id": "sample-weekly" }));
    write_policy(&home);
    refuses(&home, || add(&home, &["--yes", "--setting", "allow=5"]), &["my-policy.allow"]);

    assert_has(succeeds(add(&home, &["--yes"])), &["sees every call"]);
    assert_has(remove_a_job().stdout, &["POLICY_DENIED", "`allow` does not list it"]);
    succeeds(add(&home, &["--yes", "--setting", r#"allow=["openclaw_cron_remove"]"#]));
    succeeds(remove_a_job());

    let settings = "\n[profiles.operator.policy.my-policy]\nallow = []\n";
    home.write("creel.toml", home.read("creel.toml") + settings);
    succeeds(home.run(&["remove", "my-policy"]));
    succeeds(remove_a_job());
}

#[test]
fn the_last_policy_cannot_be_removed() {
    let home = Home::new();
    write_policy(&home);
    succeeds(add(&home, &["--yes"]));
    let off = "\n[components.security-policy]\nenabled = false\n";
    home.write("creel.toml", home.read("creel.toml") + off);
    refuses(&home, || home.run(&["remove", "my-policy"]), &["no policy is left"]);
}

#[test]
fn adds_at_the_same_time_lose_no_entry() {
    let home = Home::new();
    let names = ["a", "b", "c", "d"];
    for name in names {
        let pack = write_pack(&home, json!({ "name": name, "tool": name }));
        home.write(&format!("../work/{name}.wasm"), pack);
    }
    let runs = std::thread::scope(|scope| {
        let home = &home;
        let add = |name| scope.spawn(move || home.run(&["add", &format!("{name}.wasm"), "--yes"]));
        names.map(add).map(|thread| thread.join().unwrap())
    });
    for (name, ran) in names.iter().zip(runs) {
        let is_in = home.read("creel.toml").contains(&format!("[components.{name}]"));
        assert_eq!(is_in, ran.code == 0, "{ran:?}");
        assert!(is_in || ran.stderr.contains("changed meanwhile"), "{ran:?}");
    }
}

#[test]
fn an_older_version_from_the_same_publisher_is_asked_about() {
    let home = Home::new();
    let publish = |version: &str| {
        write_pack(&home, json!({ "version": version }));
        sign(&home, "key");
    };
    publish("0.10.0");
    succeeds(add(&home, &["--yes"]));
    publish("0.9.0");
    assert_has(refuses(&home, || add(&home, &[]), &["--yes"]).stdout, &["older than 0.10.0"]);
    assert_has(succeeds(add(&home, &["--yes"])), &["Downgraded"]);
}

#[test]
fn a_large_file_is_not_compiled_where_nobody_can_be_asked() {
    let home = Home::new();
    let padding = [&b"\0\x80\x80\x40"[..], &vec![0; 1 << 20]].concat();
    home.write("../work/pack.wasm", [write_pack(&home, json!({})), padding].concat());
    assert!(!refuses(&home, || add(&home, &[]), &["no terminal"]).stdout.contains("Tools"));
    assert_has(add(&home, &["--yes"]).stderr, &["Compiling"]);
}
