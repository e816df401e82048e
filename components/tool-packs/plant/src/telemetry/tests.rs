use serde_json::{Value, json};

use super::message::{Messages, Unread};
use crate::config::Config;

const TOPIC: &str = "iot/P-1/telemetry";
const AT: i64 = 1_772_355_600_000;

/// The readings, which must be of `P-1` and at `AT`, and then why any are missing.
fn under(settings: Value, topic: &str, payload: impl AsRef<[u8]>) -> String {
    let config = Config::new(serde_json::from_value(settings).unwrap()).unwrap();
    let mut messages = Messages::new(&config);
    let why = match messages.read(topic, payload.as_ref(), 0) {
        Ok(()) => None,
        Err(Unread::Useless(why)) => Some(format!("discarded: {why}")),
        Err(Unread::Unclear(why)) => Some(format!("set aside: {why}")),
    };
    let readings = messages.record.readings.into_iter().map(|it| {
        assert_eq!((&*it.device, it.at), ("P-1", AT));
        format!(
            "{} {}{}",
            it.metric,
            json!(it.value),
            if it.quality.is_some() { " bad" } else { "" }
        )
    });
    readings.chain(why).collect::<Vec<_>>().join("; ")
}

fn read(payload: impl AsRef<[u8]>) -> String {
    under(json!({}), TOPIC, payload)
}

#[test]
fn a_message_is_read_however_a_device_spells_it() {
    let clean = r#"{"seq":1,"time":"2026-03-01T09:00:00Z","temp":71.2}"#;
    let utf16 =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(read(utf16), "temp 71.2");
    for payload in [
        clean,
        &format!("\u{feff} {clean}\r\n\0"),
        r#"{"time":1772355600,"temperature":71.2}"#,
        r#"{"ts":1.7723556e9,"Temp":"71.2","quality":192,"fw":"v1","online":true,"spectrum":[1,2]}"#,
        r#"{"timestamp":"1772355600000","temp":"71,2","deviceId":"P-1","vibration":null}"#,
        r#"{"time":"2026-03-01 17:00:00+08:00","temp":160.16,"unit":"°F"}"#,
        r#"{"time":1772355600,"data":{"temp":{"value":160.16,"unit":"degF","quality":"Good"}}}"#,
        r#"{"time":1772355600,"temp":160.16,"units":{"temp":"F"}}"#,
        r#"{"time":1772355600,"readings":[{"name":"temp","value":160.16,"unit":"°F"}]}"#,
        r#"{"timestamp":1,"values":[{"id":"temp","v":71.2,"q":true,"t":1772355600000}]}"#,
        &format!("[{clean}]"),
    ] {
        assert_eq!(read(payload), "temp 71.2", "{payload}");
    }
}

#[test]
fn any_metric_is_kept_and_a_bad_one_is_marked() {
    let payload = r#"{"time":1772355600,"vibration":{"x":0.45,"y":-9999,"unit":"in/s"},"pressure_psi":100,"rpm":2950}"#;
    assert_eq!(
        read(payload),
        "vibration_x 11.43; vibration_y -253974.6 bad; pressure 6.894757; rpm 2950.0"
    );
    assert_eq!(read(r#"{"time":1772355600,"temp":20,"quality":"Bad"}"#), "temp 20.0 bad");
}

#[test]
fn a_mapping_gives_topics_and_members_their_meaning() {
    let settings = json!({
        "zone": "Asia/Shanghai",
        "topics": ["site/+/{device}/{metric}", "gateway"],
        "names": { "when": "time", "unit": "deviceId", "T1": { "metric": "temp", "unit": "°F" } },
        "values": { "deviceId": { "pump one": "P-1" } },
    });
    for (topic, payload) in [
        ("site/a/Pump One/T1", r#"{"when":"2026-03-01 17:00","v":160.16,"q":"good"}"#),
        ("gateway", r#"{"when":1772355600,"unit":"P-1","T1":160.16}"#),
    ] {
        assert_eq!(under(settings.clone(), topic, payload), "temp 71.2", "{topic}");
    }
    assert!(
        under(settings, "site/a/P-1", "{}").starts_with("set aside: The topic is of no known form")
    );
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_of_its_message_is_kept() {
    for (payload, start) in [
        ("71.2", "discarded: It is not the JSON of a reading"),
        (r#"{"time":1772355600,"temp":7"#, "discarded: It is not the JSON of a reading: EOF"),
        (&*format!("{}1{}", r#"{"a":"#.repeat(5000), "}".repeat(5000)), "discarded: "),
        (
            r#"{"when":1772355600,"temp":1}"#,
            "set aside: In the message, it has no time. Its members are `when`, `temp`",
        ),
        (r#"{"time":1772355600,"state":"on"}"#, "set aside: It holds no number"),
        (
            r#"{"time":1772355600,"temp":1,"unit":"Ré"}"#,
            "set aside: In `unit`, `Ré` is not a known unit. To map it, add `\"Ré\" = \"?\"`",
        ),
        (r#"{"time":1772355600,"temp":"1,234"}"#, "set aside: In `temp`, `1,234` may have"),
        (
            r#"{"time":1772355600,"temp":1,"temp":2}"#,
            "set aside: In `temp`, it is not the only one",
        ),
        (
            r#"{"time":1772355600,"temp":1,"deviceId":"P-2"}"#,
            "set aside: In `deviceId`, `P-2` is not the topic's device",
        ),
        (
            r#"{"deviceId":"P-2","all":[{"time":1772355600,"temp":1}]}"#,
            "set aside: In `deviceId`, `P-2` is not",
        ),
        (
            r#"{"time":1772355600,"temp":"hot","vibration":9}"#,
            "vibration 9.0; set aside: In `temp`, `hot` is not a number",
        ),
    ] {
        let outcome = read(payload);
        assert!(outcome.starts_with(start), "{outcome}");
    }
}
