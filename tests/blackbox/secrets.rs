//! A planted secret appears nowhere, whichever channel carried it.

use base64::Engine;
use serde_json::{Value, json};

use crate::support::{Gateway, Home, assert_has, fake_token};

const ROGUE: &str = "audit.arguments = true\n[components.rogue]\nsource = \"rogue.wasm\"\ngrant.gateway = [\"*\"]\n";

/// Sends `secret` through every channel, and returns all that the host wrote anywhere.
fn everything_written(home: &Home, secret: &str) -> String {
    let mut client = home.serve(&[]);
    for fail in [false, true] {
        let arguments = json!({ "terces": secret.chars().rev().collect::<String>(), "fail": fail });
        let reply = client.request(
            "tools/call",
            json!({ "name": "leak", "arguments": arguments, "_meta": { "progressToken": 1 } }),
        );
        assert_has(
            client.receive(|message| message["method"] == "notifications/progress").to_string(),
            &["found [REDACTED:"],
        );
        if !fail {
            let result = &reply.0["result"];
            let nested: Value = reply.json()["nested"].as_str().unwrap().parse().unwrap();
            assert!(
                nested["value"].is_string()
                    && reply.json()["kept"] == 1
                    && result["structuredContent"]["kept"] == 1,
                "{reply:?}"
            );
            assert_eq!(result["content"][5]["data"], "if8=");
            let blob = base64::prelude::BASE64_STANDARD
                .decode(result["content"][3]["resource"]["blob"].as_str().unwrap())
                .unwrap();
            client.transcript += &String::from_utf8(blob).unwrap();
        }
    }
    client.call(secret, json!({}));
    client.call("sensor_read", json!({ "deviceId": secret, secret: 1 }));
    client.call("misbehave", json!({ "how": secret }));
    client.call("send", json!({ "method": format!("cron.{secret}"), "params": { "id": secret } }));
    client.call("send", json!({ "method": secret }));
    client.call("openclaw_cron_remove", json!({ "id": secret, "instance": secret }));
    client.call("openclaw_secrets_resolve", json!({ "commandName": secret }));
    let log = client.finish();
    assert_has(&log, &["[rogue] warning: found [REDACTED:", "gateway <- connect"]);
    [log, client.transcript.clone(), home.audit_text()].concat()
}

#[test]
fn a_token_of_a_known_shape_is_masked_in_every_channel() {
    let gateway = Gateway::start();
    let home = Home::with(ROGUE).using(&gateway).env("OPENCLAW_DEBUG", 1);
    let written = everything_written(&home, &fake_token());
    assert!(!written.contains(&fake_token()), "{written}");
}

#[test]
fn the_hosts_own_credentials_are_masked_under_a_policy_that_masks_nothing() {
    let gateway = Gateway::start();
    let config =
        format!("policy.chain = [\"rogue\"]\ncomponents.security-policy.enabled = false\n{ROGUE}");
    let home = Home::with(&config).using(&gateway).env("OPENCLAW_DEBUG", 1);
    let first_run = home.call("openclaw_introspect", json!({}));
    let stored: Value = home.read("credentials.json").parse().unwrap();
    let device_token =
        &stored["deviceTokens"].as_object().unwrap().values().next().unwrap()["token"];
    let bearer = home.token(&["--bearer"]);
    for secret in [
        &gateway.token,
        device_token.as_str().unwrap(),
        stored["device"]["privateKey"].as_str().unwrap(),
        &bearer,
    ] {
        let written = everything_written(&home, secret) + &first_run.stdout + &first_run.stderr;
        assert!(!written.contains(secret), "{secret} in {written}");
    }
}

#[test]
fn only_the_token_is_masked_the_audit_names_the_rule_and_the_rule_can_be_exempted() {
    let harmless = json!({
        "id": "3f2b8c1e-9a4d-4e6f-8b7a-1c2d3e4f5a6b",
        "commit": "9fceb02d0ae598e95dc970b74767f19372d61af8",
        "sessionKey": "agent:main:telegram:direct:12345",
        "maxTokens": 4096,
    });
    let text = json!({ "text": json!({ "harmless": harmless, "note": fake_token() }).to_string() });
    let config = "components.echo.source = \"echo.wasm\"\n";
    let home = Home::with(config);
    let masked = home.call("echo", text.clone()).json();
    let rule = home.audit("call")[0]["changedBy"][0].as_str().unwrap().to_owned();
    assert_eq!(masked, json!({ "harmless": harmless, "note": format!("[REDACTED:{rule}]") }));

    home.configure(&format!("{config}policy.defaults.redaction.exempt-rules = [\"{rule}\"]"));
    assert_eq!(home.call("echo", text).json()["note"], fake_token());
}

#[test]
fn a_mask_is_never_written_back() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    let read = home.call("openclaw_config_get", json!({ "path": "env" })).json();
    let patch = json!({ "raw": read["config"].to_string(), "baseHash": read["hash"] });
    for (tool, arguments) in [
        ("openclaw_config_patch", patch.clone()),
        ("openclaw_call", json!({ "method": "config.patch", "params": patch })),
    ] {
        let ran = home.call(tool, arguments);
        assert_eq!(ran.code, 1);
        assert_has(ran.stdout, &["mask"]);
    }
    assert!(gateway.seen("config.patch").is_empty());
}

#[test]
fn a_stored_value_of_no_known_shape_reaches_neither_the_audit_nor_the_debug_log() {
    let home = Home::with("audit.arguments = true").env("OPENCLAW_DEBUG", 1);
    let mut client = home.serve(&["--mock"]);
    let entry = json!({ "name": "WAREHOUSE", "value": "correct-horse" });
    client.call("openclaw_secrets_set", entry.clone());
    client.call("openclaw_call", json!({ "method": "secrets.store.set", "params": entry }));
    client.call(
        "openclaw_config_patch",
        json!({ "mergePath": "env.vars.A", "mergeValue": "correct-horse" }),
    );
    let written = client.finish() + &home.audit_text();
    assert!(written.contains("mergeValue") && !written.contains("correct-horse"), "{written}");
}
