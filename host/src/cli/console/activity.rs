//! The audit log as the console shows it. Each record is read once, however often the page asks.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::audit::{Log, Span, is_housekeeping};
use crate::cli::{CliError, Invocation};

/// `creel audit` has the rest.
const MAX_RECORDS: usize = 200;
const MAX_NAMES: usize = 200;

/// Every time zone's hours begin at a multiple of this.
const SLOT_SECONDS: i64 = 900;

#[derive(Clone, Deserialize, PartialEq)]
pub struct View {
    days: u8,
    agent: Option<String>,
    conversation: Option<String>,
    /// Lists only what was denied or asked about.
    #[serde(default)]
    stopped: bool,
}

#[derive(Default, Serialize)]
struct Totals {
    calls: u64,
    denials: u64,
    usd: f64,
    tokens: u64,
}

#[derive(Default, Serialize)]
pub struct Shown {
    /// The newest comes first.
    records: VecDeque<Value>,
    /// By the second at which each quarter of an hour begins.
    totals: BTreeMap<i64, Totals>,
    agents: BTreeSet<String>,
    conversations: BTreeSet<String>,
    /// The models whose answers have no price.
    unpriced: BTreeSet<String>,
}

pub struct Activity {
    pub view: View,
    log: Log,
    shown: Shown,
}

impl Activity {
    pub async fn open(invocation: &Invocation, view: View) -> Result<Self, CliError> {
        let since = Timestamp::now() - SignedDuration::from_hours(24 * i64::from(view.days));
        let log = invocation.log(Span { since: Some(since), until: None }).await?;
        Ok(Self { view, log, shown: Shown::default() })
    }

    pub async fn refresh(&mut self) -> Result<&Shown, CliError> {
        let add = |time, record| {
            self.shown.add(&self.view, time, record);
            Ok::<_, CliError>(())
        };
        self.log.read(add).await?;
        Ok(&self.shown)
    }
}

impl Shown {
    fn add(&mut self, view: &View, time: Timestamp, record: Value) {
        if is_housekeeping(&record) {
            return;
        }
        let caller = &record["caller"];
        let agent = caller["agent"].as_str().or(caller["profile"].as_str());
        if !note(&mut self.agents, agent, view.agent.as_deref())
            || !note(
                &mut self.conversations,
                caller["conversation"].as_str(),
                view.conversation.as_deref(),
            )
        {
            return;
        }
        let totals = self.totals.entry(time.as_second() / SLOT_SECONDS * SLOT_SECONDS).or_default();
        let (event, verdict) = (&record["event"], &record["verdict"]);
        totals.calls += u64::from(event == "call");
        totals.denials += u64::from(verdict == "deny" && event != "shadow");
        if event == "usage" {
            totals.usd += record["usd"].as_f64().unwrap_or(0.0);
            totals.tokens = totals.tokens.saturating_add(record["tokens"].as_u64().unwrap_or(0));
            note(
                &mut self.unpriced,
                record["model"].as_str().filter(|_| record["usd"].is_null()),
                None,
            );
        } else if !view.stopped || verdict == "deny" || verdict == "ask" {
            self.records.truncate(MAX_RECORDS - 1);
            self.records.push_front(record);
        }
    }
}

/// Adds a name to those that can be chosen, and says whether it fits the choice.
fn note(names: &mut BTreeSet<String>, name: Option<&str>, chosen: Option<&str>) -> bool {
    if let Some(name) = name.filter(|name| names.len() < MAX_NAMES && !names.contains(*name)) {
        names.insert(name.into());
    }
    chosen.is_none() || name == chosen
}
