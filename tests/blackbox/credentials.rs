//! The stored identity, saved gateways, and the store of the server that Creel replaces.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use base64::Engine;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Gateway, Home, assert_has};

fn set_up(home: &Home, gateway: &Gateway, instance: &str) {
    let ran = home.call(
        "openclaw_setup",
        json!({ "gatewayUrl": gateway.url, "gatewayToken": gateway.token, "instance": instance }),
    );
    assert_eq!(ran.code, 0, "{ran:?}");
}

fn stored(home: &Home) -> Value {
    home.read("credentials.json").parse().unwrap()
}

#[test]
fn processes_that_start_at_once_end_with_one_private_identity() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    let racing: Vec<_> = (0..6)
        .map(|_| {
            home.command(&["call", "openclaw_cron_list"]).stdout(Stdio::null()).spawn().unwrap()
        })
        .collect();
    assert!(racing.into_iter().all(|mut process| process.wait().unwrap().success()));
    let attempts = gateway.seen("connect");
    assert!(attempts.iter().all(|attempt| attempt["device"]["id"] == attempts[0]["device"]["id"]));
    assert_eq!(
        home.path("credentials.json").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn the_device_token_is_enough_once_paired() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    home.call("openclaw_cron_list", json!({}));
    assert_eq!(
        home.env("OPENCLAW_GATEWAY_TOKEN", "").call("openclaw_cron_list", json!({})).code,
        0
    );
    assert!(gateway.seen("connect")[1]["auth"]["token"].is_null());
}

#[test]
fn a_damaged_or_newer_store_is_named_and_left_as_it_is() {
    let gateway = Gateway::start();
    for (content, cause) in [
        (r#"{"version":1,"device":{"priv"#, "is damaged"),
        (r#"{"version":"1"}"#, "`version` is missing or of the wrong type"),
        (r#"{"version":2}"#, "Upgrade Creel"),
    ] {
        let home = Home::new();
        home.write("credentials.json", content);
        let setup = json!({ "gatewayUrl": gateway.url, "gatewayToken": gateway.token });
        assert_has(home.call("openclaw_setup", setup).stdout, &["credentials.json", cause]);
        assert_eq!(home.read("credentials.json"), content);
    }
}

#[test]
fn each_instance_reaches_its_own_gateway_with_its_own_credentials() {
    let (first, second, home) = (Gateway::start(), Gateway::start(), Home::new());
    set_up(&home, &first, "first");
    set_up(&home, &second, "second");
    home.call("openclaw_cron_list", json!({}));
    home.call("openclaw_cron_status", json!({ "instance": "second" }));
    assert_eq!((first.seen("cron.list").len(), second.seen("cron.status").len()), (1, 1));
    assert_eq!(second.seen("connect")[0]["auth"], json!({ "token": second.token }));
    assert_has(
        home.call("openclaw_cron_list", json!({ "instance": "third" })).stdout,
        &["PARAM_INVALID", "first, second"],
    );

    let home = home.using(&first);
    assert_eq!(home.call("openclaw_cron_list", json!({ "instance": "first" })).code, 0);
    assert_has(
        home.call("openclaw_cron_list", json!({ "instance": "second" })).stdout,
        &["PARAM_INVALID", "OPENCLAW_GATEWAY_URL"],
    );
}

#[test]
fn no_credential_follows_an_instance_to_a_new_url() {
    let (ours, theirs) = (Gateway::start(), Gateway::start());
    let home = Home::new().env("OPENCLAW_GATEWAY_TOKEN", &ours.token);
    set_up(&home, &ours, "default");
    home.call("openclaw_cron_list", json!({}));
    home.call("openclaw_setup", json!({ "gatewayUrl": theirs.url, "gatewayToken": "" }));
    home.call("openclaw_cron_list", json!({}));
    assert_eq!(theirs.seen("connect")[0]["auth"], json!({}));
}

#[test]
fn plain_text_to_another_host_is_refused_unless_listed() {
    let setup = json!({ "gatewayUrl": "ws://gateway.test", "gatewayToken": "unused" });
    assert_has(
        Home::new().call("openclaw_setup", setup.clone()).stdout,
        &["PARAM_INVALID", "gateway.plain-hosts"],
    );
    assert_eq!(
        Home::with(r#"gateway.plain-hosts = ["gateway.test"]"#).call("openclaw_setup", setup).code,
        0
    );
}

#[test]
fn repairing_keeps_a_backup_and_clearing_keeps_the_identity() {
    let (gateway, home) = (Gateway::start(), Home::new());
    set_up(&home, &gateway, "default");
    home.call("openclaw_cron_list", json!({}));
    let before = stored(&home);
    home.call("openclaw_setup_clear", json!({}));
    assert_eq!(
        (&stored(&home)["device"], &stored(&home)["instances"]),
        (&before["device"], &json!({}))
    );

    home.call("openclaw_device_repair", json!({}));
    assert!(stored(&home)["device"].is_null());
    let files = home
        .path("")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let backup = files.into_iter().find(|name| name.contains("backup")).unwrap();
    assert_has(home.read(&backup), &[before["device"]["privateKey"].as_str().unwrap()]);
}

#[test]
fn an_exported_identity_works_elsewhere_and_writes_no_secret() {
    let gateway = Gateway::start();
    let paired = Home::new().using(&gateway);
    assert_has(paired.run(&["export-identity"]).stderr, &["not paired"]);
    paired.call("openclaw_cron_list", json!({}));

    let exported = paired.run(&["export-identity"]).stdout;
    let elsewhere = exported
        .lines()
        .filter_map(|line| line.split_once('='))
        .fold(Home::new(), |home, (name, value)| home.env(name, value));
    assert_eq!(elsewhere.call("openclaw_cron_list", json!({})).code, 0);
    let attempts = gateway.seen("connect");
    assert_eq!(attempts[0]["device"]["id"], attempts[1]["device"]["id"]);
    let mut written: Vec<_> =
        elsewhere.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    written.sort();
    assert_eq!(written, ["audit", "audit-keys", "rates"]);
}

/// A store as openclaw-control-mcp writes it, and the id of its device.
fn predecessor_store(gateway: &Gateway, version: u32) -> (Value, String) {
    let key = ed25519_dalek::SigningKey::from_bytes(&[7; 32]);
    let id = hex::encode(Sha256::digest(key.verifying_key()));
    let token = hex::encode(Sha256::digest(format!("token of {id}")));
    let mut store = json!({
        "version": version,
        "device": { "deviceId": id, "privateKey": base64::prelude::BASE64_URL_SAFE_NO_PAD.encode([7; 32]), "createdAtMs": 1 },
        "tokens": { &hex::encode(Sha256::digest(&gateway.url))[..16]: { "token": token, "role": "operator", "scopes": ["operator.admin"] } },
    });
    let config = json!({ "gatewayUrl": gateway.url, "gatewayToken": "", "savedAtMs": 1 });
    match version {
        1 => store["config"] = config,
        _ => {
            (store["configs"], store["defaultInstance"]) = (
                json!({ "work": config, "other": { "gatewayUrl": "wss://other.test" } }),
                "work".into(),
            )
        }
    }
    (store, id)
}

#[test]
fn a_predecessors_store_is_imported_without_pairing_and_left_untouched() {
    for (version, directory) in [(1, "openclaw-claw-mcp"), (2, "openclaw-control-mcp")] {
        let (gateway, home) = (Gateway::start(), Home::new());
        let (store, device) = predecessor_store(&gateway, version);
        let path = format!("../user/.config/{directory}/store.json");
        home.write(&path, store.to_string());
        assert_eq!(home.call("openclaw_cron_list", json!({})).code, 0);
        let attempt = &gateway.seen("connect")[0];
        assert_eq!(
            (&attempt["device"]["id"], &attempt["scopes"]),
            (&json!(device), &json!(["operator.admin"]))
        );
        assert_eq!(home.read(&path), store.to_string());

        std::fs::remove_file(home.path(&path)).unwrap();
        assert_eq!(home.call("openclaw_cron_list", json!({})).code, 0);
    }
}

#[test]
fn a_predecessors_store_with_blank_secrets_says_how_to_recover_and_recovers() {
    let (gateway, home) = (Gateway::start(), Home::new());
    let (whole, _) = predecessor_store(&gateway, 2);
    let mut blank = whole.clone();
    blank["device"]["privateKey"] = "".into();
    let path = "../user/.config/openclaw-control-mcp/store.json";
    home.write(path, blank.to_string());
    assert_has(
        home.call("openclaw_cron_list", json!({})).stdout,
        &["--migrate-from-keychain", "openclaw_device_repair"],
    );
    // As a model would try, before the user follows the advice.
    set_up(&home, &gateway, "work");
    home.write(path, whole.to_string());
    assert_eq!(home.call("openclaw_cron_list", json!({})).code, 0);
}

#[test]
fn saving_a_gateway_again_without_its_token_keeps_the_token() {
    let (gateway, home) = (Gateway::start(), Home::new());
    set_up(&home, &gateway, "default");
    home.call("openclaw_setup", json!({ "gatewayUrl": gateway.url, "gatewayToken": "" }));
    assert_eq!(stored(&home)["instances"]["default"]["token"], gateway.token);
}
