//! Follows the chain of one file, or of the table.

use std::collections::HashSet;

use ed25519_dalek::VerifyingKey;
use jiff::Timestamp;
use serde::Deserialize;

use super::Findings;
use crate::audit::chain::{ChainedLine, Hash, SIGNING_INTERVAL};
use crate::audit::directory::DAILY;

/// How every record begins.
const START: &[u8] = br#"{"v":"#;

#[derive(Deserialize)]
struct Dated {
    v: u32,
    time: Timestamp,
}

pub struct LineCheck<'a> {
    name: &'a str,
    /// What a place is called.
    unit: &'a str,
    keys: &'a [VerifyingKey],
    /// The hashes that checkpoints have seen here, and that have not come yet.
    wanted: HashSet<String>,
    findings: &'a mut Findings,
    /// `None` accepts whatever comes next.
    head: Option<Hash>,
    has_begun: bool,
    /// The place and the time of the last signed record.
    signed: Option<(i64, Timestamp)>,
    unsigned: u64,
    /// The place of a line that is only the start of a record, until the next shows what it was.
    unfinished: Option<i64>,
    last: i64,
}

impl<'a> LineCheck<'a> {
    pub fn new(
        name: &'a str,
        unit: &'a str,
        keys: &'a [VerifyingKey],
        wanted: HashSet<String>,
        findings: &'a mut Findings,
    ) -> Self {
        let head = Some(Hash::start_of(name));
        Self {
            name,
            unit,
            keys,
            wanted,
            findings,
            head,
            has_begun: false,
            signed: None,
            unsigned: 0,
            unfinished: None,
            last: 0,
        }
    }

    /// For a log whose first records may be gone.
    pub fn begin_anywhere(&mut self) {
        self.head = None;
    }

    fn fault(&mut self, place: i64, finding: &str) {
        self.findings.faults.push(format!("{}, {} {place}: {finding}.", self.name, self.unit));
    }

    pub fn line(&mut self, place: i64, line: &[u8]) {
        self.last = place;
        let dated = serde_json::from_slice::<Dated>(line).ok();
        match (ChainedLine::parse(line), dated) {
            (Some(line), Some(Dated { time, .. })) => self.chained(place, &line, time),
            (None, Some(Dated { v: 1, .. })) if !self.has_begun => self.findings.unchained += 1,
            (None, Some(_)) => self.fault(place, "this record is not part of the chain"),
            (None, None) if !line.is_empty() && START.iter().zip(line).all(|(a, b)| a == b) => {
                self.unfinished.get_or_insert(place);
            }
            (line, None) => {
                self.head = line.map(|it| it.hash).or(self.head);
                self.fault(place, "this line is damaged");
            }
        }
    }

    fn chained(&mut self, place: i64, line: &ChainedLine, time: Timestamp) {
        let (before, unfinished) = (self.head.replace(line.hash), self.unfinished.take());
        let follows = before.is_none_or(|head| head.then(line.body) == line.hash);
        // Only in the file that processes share does one write on after another's unfinished line.
        match unfinished {
            Some(_) if follows && self.name.ends_with(DAILY) => self.findings.unfinished += 1,
            Some(place) => self.fault(place, "this line is damaged"),
            None if !follows => {
                self.fault(
                    place,
                    "this record was changed, or what came before it was removed or moved",
                );
            }
            None => {}
        }
        let is_covered =
            self.signed.is_some_and(|(_, then)| time.duration_since(then).abs() < SIGNING_INTERVAL);
        let since =
            self.signed.map_or("the start".into(), |(place, _)| format!("{} {place}", self.unit));
        match line.is_signed_by(self.keys) {
            None if is_covered => self.unsigned += 1,
            signed => {
                if signed != Some(true) && follows && before.is_some() {
                    let finding = "its signature is missing or is not this log's, so records may have been rewritten";
                    self.fault(place, &format!("{finding} since {since}"));
                }
                (self.signed, self.unsigned) = (Some((place, time)), 0);
            }
        }
        if !self.wanted.is_empty() {
            self.wanted.remove(&line.hash.text());
        }
        self.has_begun = true;
        self.findings.chained += 1;
    }

    /// `is_cut_short` says that the last line has no end.
    pub fn finish(mut self, is_cut_short: bool) {
        match self.unfinished {
            Some(_) if is_cut_short => self.findings.unfinished += 1,
            Some(place) => self.fault(place, "this line is damaged"),
            None => {}
        }
        if !self.wanted.is_empty() {
            self.fault(self.last, "it ends here without a record that a checkpoint has seen");
        }
        self.findings.unsigned += self.unsigned;
    }
}
