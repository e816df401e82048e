//! The grant of a broker. What needs a broker is in `tests/e2e/mqtt.test.js`.

use serde_json::json;

use crate::support::{Home, assert_has, guest};

/// Nothing here serves, so nothing connects to it.
const BROKER: &str = "broker = 'mqtts://broker.test'";

fn granting(lines: &[&str]) -> Home {
    let entry = "[components.inbox]\nsource = \"inbox.wasm\"\n[components.inbox.grant.mqtt]";
    let home = Home::with(&format!("{entry}\n{}", lines.join("\n")));
    home.write("keys/client.key", "");
    home.env("BROKER_WORD", "open sesame")
}

#[test]
fn a_mistake_in_the_grant_disables_the_component_and_names_the_key() {
    let topics = "topics = ['#']";
    let key = "cert-file = 'keys/client.key'\nkey-file = 'keys/client.key'";
    for (lines, parts) in [
        (&["broker = 'mqtt://broker.test'", topics][..], ["mqtt.broker", "allow-plain"]),
        (&[BROKER, "topics = ['a/#/b']"], ["mqtt.topics", "only as the last"]),
        (&[BROKER, topics, "password-env = 'UNSET'"], ["mqtt.password", "UNSET is not set"]),
        (&[BROKER, topics, "ca-file = 'ca.pem'"], ["mqtt.ca-file", "there is no file"]),
        (&[BROKER, topics, "key-file = 'keys/client.key'"], ["mqtt.cert-file", "go together"]),
        (&["broker = 'mqtt://localhost'", topics, key], ["mqtt.cert-file", "Use mqtts://"]),
        (
            &[
                BROKER,
                topics,
                "password-env = 'BROKER_WORD'",
                "[components.inbox.grant]",
                "env = ['BROKER_WORD']",
            ],
            ["grant.env", "no component sees it"],
        ),
        (
            &[BROKER, topics, key, "[components.inbox.grant.dirs]", "keys = 'keys'"],
            ["dirs.keys", "Creel's own files"],
        ),
    ] {
        let ran = granting(lines).call("inbox_ping", json!({}));
        assert_has(ran.stdout, &["TOOL_NOT_ALLOWED"]);
        assert_has(ran.stderr, &parts);
    }
}

#[test]
fn the_doctor_says_why_a_subscriber_hears_nothing() {
    let doctor = |topics| granting(&[BROKER, topics]).run(&["doctor", "--mock"]).stdout;
    assert_has(doctor("topics = ['a/out/#']"), &["asks for none of `grant.mqtt.topics`"]);
    assert_has(doctor("topics = ['a/#']"), &["only while `creel serve` runs"]);
}

#[test]
fn adding_a_subscriber_grants_its_topics_once_a_broker_is_named() {
    let (home, file) = (Home::new(), guest("inbox"));
    let add = ["add", file.to_str().unwrap(), "--yes"];
    assert_has(home.run(&add).stdout, &["hear `+/in/#`", "--grant mqtt.broker=URL"]);
    let ran = home.run(&[&add[..], &["--grant", "mqtt.broker=mqtts://broker.test"]].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(home.run(&["--health", "--mock"]).json()["mqtt"][0]["topics"], json!(["+/in/#"]));
}
