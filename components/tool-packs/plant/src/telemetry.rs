//! Stores what devices publish. A message that is of no use is counted, and never fails its batch.

use std::borrow::Cow;
use std::fmt;

use creel_sdk::Result;
use creel_sdk::sql::Value;
use creel_sdk::subscriber::Message;
use serde::{Deserialize, Deserializer, de};
use serde_json::json;

use crate::series::MAX_VALUE_SIZE;
use crate::store::{self, DATABASE, MAX_ID_LEN};
use crate::{text, time};

pub const TOPICS: &str = "iot/+/telemetry";

/// In the order of their rows' updates, which keeps two hosts from a deadlock.
const OUTCOMES: [&str; 5] =
    ["stored", "duplicate", "unknownDevice", "malformed", "implausibleTime"];

const COLUMNS: [&str; 9] = [
    "device",
    "seq",
    "at_ms",
    "temperature",
    "vibration",
    "quality",
    "unit",
    "received_ms",
    "implausible",
];
/// PostgreSQL gains from longer statements, and SQLite binds them in quadratic time.
const ROWS_IN_A_STATEMENT: usize = 8;
const MAX_TAG_LEN: usize = 32;

const COUNT: &str = "
    INSERT INTO telemetry_counts (outcome, messages, last_ms, last_example) VALUES ($1, $2, $3, $4)
    ON CONFLICT (outcome) DO UPDATE SET messages = telemetry_counts.messages + excluded.messages,
        last_ms = excluded.last_ms, last_example = excluded.last_example";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload<'a> {
    seq: i64,
    #[serde(deserialize_with = "millis")]
    time: i64,
    temp: Option<f64>,
    vibration: Option<f64>,
    quality: Option<Cow<'a, str>>,
    unit: Option<Cow<'a, str>>,
    device_id: Option<Cow<'a, str>>,
}

/// How many messages of a batch had one outcome, and one of them.
#[derive(Default)]
struct Tally(i64, Option<String>);

impl Tally {
    fn add(&mut self, example: impl FnOnce() -> String) {
        self.0 += 1;
        self.1.get_or_insert_with(example);
    }
}

pub fn store(messages: &[Message]) -> Result<()> {
    let now = time::now();
    let [mut unknown, mut malformed, mut implausible] = [(); 3].map(|()| Tally::default());
    let mut sound = Vec::with_capacity(messages.len());
    for message in messages {
        match read(message) {
            Ok(reading) => sound.push(reading),
            Err(why) => malformed.add(|| format!("{}: {why}", text::quote(&message.topic))),
        }
    }
    // Neighbours in the indexes are written together. Of two with one number, the first stays first.
    sound.sort_by_key(|(device, payload)| (*device, payload.seq));

    store::change(|| {
        let known = store::known_devices(sound.iter().map(|(device, _)| *device))?;
        let mut values = Vec::with_capacity(sound.len() * COLUMNS.len());
        for (device, Payload { seq, time: at, temp, vibration, quality, unit, .. }) in sound {
            if !known.contains(device) {
                unknown.add(|| device.into());
                continue;
            }
            let is_implausible = !time::plausible(now).contains(&at);
            if is_implausible {
                implausible.add(|| format!("{device}, seq {seq}: {}", time::spell(at)));
            }
            values.extend::<[Value; COLUMNS.len()]>([
                device.into(),
                seq.into(),
                at.into(),
                temp.into(),
                vibration.into(),
                quality.as_deref().into(),
                unit.as_deref().into(),
                now.into(),
                i64::from(is_implausible).into(),
            ]);
        }
        let offered = (values.len() / COLUMNS.len()) as i64;
        let stored = insert(values)? as i64;
        let tallies =
            [Tally(stored, None), Tally(offered - stored, None), unknown, malformed, implausible];
        let counts = OUTCOMES.into_iter().zip(tallies).filter(|(_, tally)| tally.0 > 0);
        let counts = counts.map(|(outcome, Tally(count, example))| {
            vec![outcome.into(), count.into(), now.into(), example.into()]
        });
        DATABASE.execute_many(COUNT, &counts.collect::<Vec<_>>()).map(drop)
    })
}

/// Returns how many of the rows were new.
fn insert(values: Vec<Value>) -> Result<u64> {
    let (mut values, mut stored) = (values.into_iter(), 0);
    for rows in [ROWS_IN_A_STATEMENT, 1] {
        let width = rows * COLUMNS.len();
        let lists = (0..values.len() / width).map(|_| values.by_ref().take(width).collect());
        let lists: Vec<Vec<Value>> = lists.collect();
        if !lists.is_empty() {
            let row = |row| store::placeholders(1 + row * COLUMNS.len(), COLUMNS.len());
            let statement = format!(
                "INSERT INTO readings ({}) VALUES ({}) ON CONFLICT DO NOTHING",
                COLUMNS.join(", "),
                (0..rows).map(row).collect::<Vec<_>>().join("), (")
            );
            stored += DATABASE.execute_many(&statement, &lists)?;
        }
    }
    Ok(stored)
}

fn read(Message { topic, payload }: &Message) -> Result<(&str, Payload<'_>), Cow<'static, str>> {
    let device = topic.strip_prefix("iot/").and_then(|rest| rest.strip_suffix("/telemetry"));
    let device =
        device.filter(|it| text::is_label(it, MAX_ID_LEN)).ok_or("no device in the topic")?;
    let payload = payload.strip_prefix("\u{feff}".as_bytes()).unwrap_or(payload);
    // Serde would read a list as the fields in their order.
    if !payload.trim_ascii_start().starts_with(b"{") {
        return Err("not a JSON object".into());
    }
    let payload: Payload = serde_json::from_slice(payload)
        .map_err(|error| String::from_iter(error.to_string().chars().take(200)))?;
    let (values, tags) = ([payload.temp, payload.vibration], [&payload.quality, &payload.unit]);
    let is_unfit = |tag: &Cow<str>| !tag.is_empty() && !text::is_label(tag, MAX_TAG_LEN);
    let problem = if payload.seq < 0 {
        "`seq` is negative"
    } else if values == [None, None] {
        "neither `temp` nor `vibration`"
    } else if values.iter().flatten().any(|value| value.abs() > MAX_VALUE_SIZE) {
        "a value over a billion"
    } else if tags.into_iter().flatten().any(is_unfit) {
        "`quality` or `unit` is not up to 32 printable characters"
    } else if payload.device_id.as_ref().is_some_and(|own| own != device) {
        "`deviceId` is not the topic's device"
    } else {
        return Ok((device, payload));
    };
    Err(problem.into())
}

fn millis<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    struct Millis;

    impl de::Visitor<'_> for Millis {
        type Value = i64;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("an RFC 3339 time with its zone, or whole milliseconds since 1970")
        }

        fn visit_i64<E>(self, millis: i64) -> Result<i64, E> {
            Ok(millis)
        }

        fn visit_u64<E>(self, millis: u64) -> Result<i64, E> {
            Ok(millis.try_into().unwrap_or(i64::MAX))
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<i64, E> {
            time::parse(text).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
        }
    }

    deserializer.deserialize_any(Millis)
}

/// How many messages have had each outcome, with the time and an example of the last.
pub fn counts() -> Result<serde_json::Value> {
    #[derive(Deserialize)]
    struct Counted {
        outcome: String,
        messages: i64,
        last_ms: i64,
        last_example: Option<String>,
    }
    let read = "SELECT outcome, messages, last_ms, last_example FROM telemetry_counts";
    let mut counts: serde_json::Value =
        OUTCOMES.into_iter().map(|outcome| (outcome, json!({ "count": 0 }))).collect();
    for Counted { outcome, messages, last_ms, last_example } in store::query(read, &[])? {
        counts[&outcome] = json!({ "count": messages, "lastAt": time::spell(last_ms) });
        if let Some(example) = last_example {
            counts[&outcome]["example"] = example.into();
        }
    }
    Ok(counts)
}
