//! How many messages have had each outcome.

use creel_sdk::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::store::{self, DATABASE};
use crate::time;

/// A message with several readings has the gravest of their outcomes, which is the last here.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Outcome {
    Duplicate,
    Stored,
    Expired,
    Conflict,
    ImplausibleTime,
    Malformed,
    UnknownDevice,
}

/// Also the order of their rows' updates, which keeps two hosts from a deadlock.
const NAMES: [&str; 7] =
    ["duplicate", "stored", "expired", "conflict", "implausibleTime", "malformed", "unknownDevice"];

const COUNT: &str = "
    INSERT INTO telemetry_counts (outcome, messages, last_ms, last_example) VALUES ($1, $2, $3, $4)
    ON CONFLICT (outcome) DO UPDATE SET messages = telemetry_counts.messages + excluded.messages,
        last_ms = excluded.last_ms, last_example = excluded.last_example";

/// Of one batch, with an example of each fault.
#[derive(Default)]
pub struct Counts([(i64, Option<String>); NAMES.len()]);

impl Counts {
    pub fn add(&mut self, outcome: Outcome, example: impl FnOnce() -> Option<String>) {
        let (count, first) = &mut self.0[outcome as usize];
        *count += 1;
        *first = first.take().or_else(example);
    }

    pub fn store(self, now: i64) -> Result<()> {
        let counts = NAMES.into_iter().zip(self.0).filter(|(_, (count, _))| *count > 0);
        let rows = counts.map(|(name, (count, example))| {
            vec![name.into(), count.into(), now.into(), example.into()]
        });
        DATABASE.execute_many(COUNT, &rows.collect::<Vec<_>>()).map(drop)
    }
}

/// With the time and an example of the last.
pub fn all() -> Result<Value> {
    #[derive(Deserialize)]
    struct Counted {
        outcome: String,
        messages: i64,
        last_ms: i64,
        last_example: Option<String>,
    }
    let read = "SELECT outcome, messages, last_ms, last_example FROM telemetry_counts";
    let mut counts: Value = NAMES.into_iter().map(|name| (name, json!({ "count": 0 }))).collect();
    for Counted { outcome, messages, last_ms, last_example } in store::query(read, &[])? {
        counts[&outcome] = json!({ "count": messages, "lastAt": time::spell(last_ms) });
        if let Some(example) = last_example {
            counts[&outcome]["example"] = example.into();
        }
    }
    Ok(counts)
}
