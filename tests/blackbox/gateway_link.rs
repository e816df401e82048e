//! The link to a gateway that misbehaves.

use std::time::Duration;

use creel::mock::RequestOutcome;
use serde_json::{Value, json};

use crate::support::{Gateway, Home, assert_has, eventually};

fn ping() -> Value {
    json!({ "name": "ping", "intervalMinutes": 5, "message": "ping" })
}

fn chat() -> Value {
    json!({ "sessionKey": "agent:main:main", "message": "hello" })
}

#[test]
fn no_socket_is_opened_before_it_is_needed_and_then_only_one() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    let mut client = home.serve(&[]);
    client.tools();
    assert!(gateway.seen("connect").is_empty());

    gateway.next("cron.status", RequestOutcome::Ignore);
    client.begin_call("openclaw_cron_status", json!({}));
    let calls: Vec<_> =
        (0..100).map(|_| client.begin_call("openclaw_cron_list", json!({}))).collect();
    assert!(calls.into_iter().all(|id| client.reply(id).json()["total"] == 1));
    assert_eq!(gateway.seen("connect").len(), 1);
}

#[test]
fn protocols_3_and_4_connect_and_another_is_named_and_not_retried() {
    for protocol in [3, 4, 5] {
        let gateway = Gateway::start();
        gateway.mock.gate.lock().protocol = protocol;
        let ran = Home::new().using(&gateway).call("openclaw_cron_list", json!({}));
        assert_has(
            ran.stdout,
            if protocol < 5 {
                &["sample-weekly"]
            } else {
                &["GATEWAY_UNAVAILABLE", "protocol 5", "3 to 4"]
            },
        );
        assert_eq!(gateway.seen("connect").len(), 1);
    }
}

#[test]
fn wss_works_with_a_trusted_certificate_and_with_no_other() {
    let (gateway, certificate) = Gateway::start_with_tls();
    let (_, another) = Gateway::start_with_tls();
    for (trusted, expected) in [(another, "certificate"), (certificate, "sample-weekly")] {
        assert!(gateway.seen("connect").is_empty());
        let home = Home::new().using(&gateway).env("OPENCLAW_RETRY_ATTEMPTS", 1);
        home.write("trusted.pem", trusted);
        let path = home.path("trusted.pem");
        assert_has(
            home.env("SSL_CERT_FILE", path.display()).call("openclaw_cron_list", json!({})).stdout,
            &[expected],
        );
    }
}

#[test]
fn a_wrong_token_is_explained_and_not_tried_again() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway).env("OPENCLAW_GATEWAY_TOKEN", "not-the-token");
    let mut client = home.serve(&[]);
    for _ in 0..3 {
        assert_has(
            client.call("openclaw_cron_list", json!({})).text(),
            &["GATEWAY_UNAVAILABLE", "AUTH_TOKEN_MISMATCH", "openclaw_setup"],
        );
    }
    assert_eq!(gateway.seen("connect").len(), 1);

    let home = Home::new();
    let mut client = home.serve(&[]);
    for (token, code) in [("not-the-token", "GATEWAY_UNAVAILABLE"), (&gateway.token, "OK")] {
        client.call("openclaw_setup", json!({ "gatewayUrl": gateway.url, "gatewayToken": token }));
        assert_eq!(client.call("openclaw_cron_list", json!({})).code(), code);
    }
}

#[test]
fn a_dead_or_missing_gateway_is_explained() {
    let home = Home::new().using(&Gateway::start());
    for (tool, arguments) in
        [("openclaw_cron_list", json!({})), ("openclaw_cron_add_every", ping())]
    {
        assert_has(
            home.call(tool, arguments).stdout,
            &["GATEWAY_UNAVAILABLE", "Cannot reach", "Check that it is running", "may succeed"],
        );
    }
    assert_has(
        Home::new().call("openclaw_cron_list", json!({})).stdout,
        &["GATEWAY_UNAVAILABLE", "openclaw_setup"],
    );
}

#[test]
fn pairing_keeps_one_identity_says_what_to_approve_and_recovers_without_a_restart() {
    let gateway = Gateway::start();
    gateway.mock.gate.lock().approved = false;
    let home = Home::new().using(&gateway);
    let mut client = home.serve(&[]);
    let status = client.call("openclaw_device_status", json!({})).json();
    let request = status["pendingPairing"]["requestId"].as_str().unwrap();
    assert_eq!(status["paired"], false);
    assert_has(status["nextStep"].as_str().unwrap(), &[request]);

    let burst: Vec<_> =
        (0..20).map(|_| client.begin_call("openclaw_cron_list", json!({}))).collect();
    for id in burst {
        assert_has(
            client.reply(id).text(),
            &["PAIRING_REQUIRED", &format!("openclaw devices approve {request}")],
        );
    }
    let attempts = gateway.seen("connect");
    assert!(attempts.len() < 10, "calls share their attempts");
    assert!(attempts.iter().all(|attempt| attempt["device"]["id"] == status["deviceId"]
        && attempt["scopes"] == attempts[0]["scopes"]));

    gateway.mock.gate.lock().approved = true;
    assert_eq!(client.call("openclaw_cron_list", json!({})).code(), "OK");
    assert_eq!(client.call("openclaw_device_status", json!({})).json()["paired"], true);
}

#[test]
fn a_normal_close_during_the_handshake_is_retried_even_for_a_write() {
    let gateway = Gateway::start();
    gateway.next("connect", RequestOutcome::Close);
    assert_eq!(Home::new().using(&gateway).call("openclaw_cron_add_every", ping()).code, 0);
    assert_eq!((gateway.seen("connect").len(), gateway.job_count()), (2, 2));
}

#[test]
fn a_silent_socket_is_noticed_and_replaced_with_a_fresh_nonce() {
    let gateway = Gateway::start();
    gateway.mock.gate.lock().challenge_delay = Some(Duration::from_millis(100));
    let home = Home::new().using(&gateway).env("OPENCLAW_TIMEOUT_MS", 1500);
    let mut client = home.serve(&[]);
    gateway.next("cron.list", RequestOutcome::Freeze);
    assert_eq!(client.call("openclaw_cron_list", json!({})).code(), "OK");
    let attempts = gateway.seen("connect");
    assert_ne!(attempts[0]["device"]["nonce"], attempts[1]["device"]["nonce"]);
}

#[test]
fn silence_is_noticed_by_the_ticks_alone_and_status_shows_the_live_state() {
    let gateway = Gateway::start();
    gateway.mock.gate.lock().tick = Duration::from_millis(300);
    let home = Home::new().using(&gateway).env("OPENCLAW_TIMEOUT_MS", 600_000);
    let mut client = home.serve(&[]);
    gateway.next("cron.add", RequestOutcome::Freeze);
    assert_has(client.call("openclaw_cron_add_every", ping()).text(), &["OUTCOME_UNKNOWN", "ping"]);

    assert_eq!(client.call("openclaw_device_status", json!({})).json()["connected"], true);
    drop(gateway);
    let status = client.call("openclaw_device_status", json!({})).json();
    assert_eq!((&status["connected"], &status["paired"]), (&json!(false), &json!(true)));
}

#[test]
fn a_read_whose_reply_is_lost_is_sent_again_until_the_attempts_run_out() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway).env("OPENCLAW_RETRY_ATTEMPTS", 2);
    (0..3).for_each(|_| gateway.next("cron.list", RequestOutcome::LoseAnswer));
    assert_has(
        home.call("openclaw_cron_list", json!({})).stdout,
        &["GATEWAY_UNAVAILABLE", "2 attempt"],
    );
    assert_has(home.call("openclaw_cron_list", json!({})).stdout, &["sample-weekly"]);
}

#[test]
fn a_write_whose_reply_is_lost_is_not_sent_twice() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway).env("OPENCLAW_TIMEOUT_MS", 1500);
    for (outcome, sent) in [(RequestOutcome::LoseAnswer, 1), (RequestOutcome::Ignore, 2)] {
        gateway.next("cron.add", outcome);
        assert_has(
            home.call("openclaw_cron_add_every", ping()).stdout,
            &["OUTCOME_UNKNOWN", "Read the state back"],
        );
        assert_eq!(gateway.seen("cron.add").len(), sent);
    }
    // A key that the method does not honour makes nothing safe.
    gateway.next("cron.remove", RequestOutcome::LoseAnswer);
    let call = json!({ "method": "cron.remove", "params": { "id": "sample-weekly", "idempotencyKey": "k" } });
    assert_has(home.call("openclaw_call", call).stdout, &["OUTCOME_UNKNOWN"]);
}

#[test]
fn a_keyed_write_is_resent_under_its_key_and_two_calls_get_two_keys() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    gateway.next("chat.send", RequestOutcome::LoseAnswer);
    assert_eq!([(); 2].map(|()| home.call("openclaw_chat_send", chat()).code), [0, 0]);
    let keys: Vec<_> = gateway
        .seen("chat.send")
        .into_iter()
        .map(|params| params["idempotencyKey"].clone())
        .collect();
    assert!(keys.len() == 3 && keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
}

#[test]
fn a_keyed_write_is_not_resent_to_a_gateway_that_has_restarted() {
    let gateway = Gateway::start();
    gateway.on_next("chat.send", |mock| {
        mock.gate.lock().boot_id = "second".into();
        RequestOutcome::LoseAnswer
    });
    assert_has(
        Home::new().using(&gateway).call("openclaw_chat_send", chat()).stdout,
        &["OUTCOME_UNKNOWN"],
    );
    assert_eq!(gateway.seen("chat.send").len(), 1);
}

#[test]
fn events_are_read_from_a_cursor_and_a_reconnect_counts_as_missing_some() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    let mut client = home.serve(&[]);
    let start =
        client.call("openclaw_events_wait", json!({ "events": ["cron"], "timeoutMs": 0 })).json();
    client.call("openclaw_cron_add_every", ping());
    let seen = client
        .call("openclaw_events_wait", json!({ "events": ["cron"], "cursor": start["cursor"] }))
        .json();
    assert_eq!(
        (&seen["events"][0]["event"], &seen["missed"]),
        (&json!("cron"), &json!(false)),
        "{seen}"
    );

    gateway.next("cron.list", RequestOutcome::LoseAnswer);
    client.call("openclaw_cron_list", json!({}));
    eventually(|| (gateway.seen("connect").len() == 2).then_some(()));
    assert_eq!(
        client
            .call("openclaw_events_wait", json!({ "events": ["cron"], "cursor": seen["cursor"] }))
            .json()["missed"],
        true
    );
}

#[test]
fn long_waits_are_capped_and_hold_up_no_other_tool() {
    let home = Home::new();
    let mut client = home.serve(&["--mock"]);
    let waits: Vec<_> = (0..300)
        .map(|_| client.begin_call("openclaw_events_wait", json!({ "timeoutMs": 600_000 })))
        .collect();
    assert_eq!(client.reply(waits[299]).code(), "UNAVAILABLE");
    assert_eq!(client.call("openclaw_cron_status", json!({})).code(), "OK");
}
