//! Finds where the audit log was changed after it was written.

mod lines;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ed25519_dalek::{SigningKey, VerifyingKey};
use jiff::Timestamp;
use lines::LineCheck;
use serde::Deserialize;

use super::chain::{Chain, ChainedLine, Hash};
use super::directory::{self, Heads};
use super::table::{self, TableReader};
use super::{Event, Record, keys, reader};
use crate::config::Home;
use crate::files::FileError;
use crate::state::{Shared, StoreError};

/// The name under which a checkpoint that is kept elsewhere is hashed.
const KEPT_ELSEWHERE: &str = "checkpoint";

#[derive(Debug, Default)]
pub struct Findings {
    /// Each names its place.
    pub faults: Vec<String>,
    pub chained: u64,
    /// Records of version 1, which have no hash.
    pub unchained: u64,
    /// Records that no signature covers yet.
    pub unsigned: u64,
    /// Lines that a crash or a full disk cut short.
    pub unfinished: u64,
}

pub struct Verifier<'a> {
    pub home: &'a Home,
    pub shared: Option<&'a Arc<Shared>>,
    pub retention: Option<Duration>,
    /// What is older is not looked at, and need not be there.
    pub since: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Checkpoint {
    time: Timestamp,
    heads: Heads,
}

/// The hashes that checkpoints have seen in each log, each with the checkpoint's time.
type Expected = BTreeMap<String, BTreeMap<String, Timestamp>>;

impl Verifier<'_> {
    /// One signed line that says how every part of the log now ends.
    pub async fn checkpoint(&self) -> Result<Vec<u8>, StoreError> {
        let (heads, key) = match self.shared {
            Some(shared) => {
                let head = table::head(shared).await?.map(|it| (table::NAME.into(), it.text()));
                (Heads::from_iter(head), table::key_of(shared).await?)
            }
            None => {
                (directory::heads(&self.logs()?), keys::any_or_create(&self.home.audit_keys())?)
            }
        };
        let (record, mut line) =
            (Record { heads: Some(&heads), ..Record::new(Event::Checkpoint) }, Vec::new());
        Chain::after(Hash::start_of(KEPT_ELSEWHERE)).write(&mut line, &record, &key);
        Ok(line)
    }

    /// `kept` holds checkpoints, one on each line.
    pub async fn verify(&self, kept: &str) -> Result<Findings, StoreError> {
        let keys = match self.shared {
            Some(shared) => vec![table::key_of(shared).await?],
            None => keys::all(&self.home.audit_keys())?,
        };
        let keys: Vec<_> = keys.iter().map(SigningKey::verifying_key).collect();
        let (mut findings, mut expected) = (Findings::default(), Expected::new());
        for (number, line) in (1..).zip(kept.lines().map(str::trim)).filter(|it| !it.1.is_empty()) {
            let is_genuine = ChainedLine::parse(line.as_bytes()).is_some_and(|it| {
                it.hash == Hash::start_of(KEPT_ELSEWHERE).then(it.body)
                    && it.is_signed_by(&keys) == Some(true)
            });
            if !is_genuine {
                findings.faults.push(format!(
                    "Line {number} of the checkpoints was changed, or this log's key did not sign it."
                ));
            }
            expect(&mut expected, line.as_bytes());
        }
        match self.shared {
            Some(shared) => self.verify_table(shared, &keys, expected, &mut findings).await?,
            None => self.verify_files(&keys, expected, &mut findings)?,
        }
        Ok(findings)
    }

    fn logs(&self) -> Result<Vec<std::path::PathBuf>, FileError> {
        directory::logs(&self.home.audit()).map_err(FileError::at(self.home.audit()))
    }

    /// Records from before this may have been deleted on purpose.
    fn pruned_before(&self) -> Option<Timestamp> {
        self.retention.and_then(|it| Timestamp::now().checked_sub(it).ok())
    }

    fn verify_files(
        &self,
        keys: &[VerifyingKey],
        mut expected: Expected,
        findings: &mut Findings,
    ) -> Result<(), FileError> {
        let (logs, old): (Vec<_>, Vec<_>) = self
            .logs()?
            .into_iter()
            .partition(|path| self.since.is_none() || last_use(path) >= self.since);
        let day = |time: Option<Timestamp>| time.map(|it| it.strftime("%Y-%m-%d").to_string());
        let must_be_there = |name: &str| {
            let begun = name.get(..10).map(String::from);
            begun > day(self.pruned_before()) && begun >= day(self.since)
        };
        // The list is not signed, but shows what an accident did to files that no checkpoint names.
        let mut begun = HashSet::new();
        for name in directory::names_begun(&self.home.audit(), u64::MAX) {
            expected.entry(name.clone()).or_default();
            if !begun.insert(name.clone()) && must_be_there(&name) {
                findings
                    .faults
                    .push(format!("{name} was deleted or emptied, and then begun again."));
            }
        }
        for path in &logs {
            // Records of version 1 may come before the checkpoint with which a file begins.
            let mut lines = lines_of(path)?.map_while(Result::ok);
            let first = lines.find(|line| ChainedLine::parse(line).is_some());
            expect(&mut expected, &first.unwrap_or_default());
        }
        for path in &logs {
            let name = directory::name_of(path);
            let (wanted, chained_before) = (expected.remove(&name), findings.chained);
            let (must_be_chained, wanted) = (wanted.is_some(), wanted.unwrap_or_default());
            let mut check = LineCheck::new(
                &name,
                "line",
                keys,
                HashSet::from_iter(wanted.into_keys()),
                findings,
            );
            for (number, line) in (1..).zip(lines_of(path)?) {
                check.line(number, &line.map_err(FileError::at(path))?);
            }
            let end = File::open(path).and_then(|file| directory::tail(&file, 1));
            check.finish(end.is_ok_and(|it| it != b"\n"));
            if must_be_chained && findings.chained == chained_before {
                findings.faults.push(format!("{name} has lost all of its chained records."));
            }
        }
        let missing = expected
            .keys()
            .filter(|name| must_be_there(name) && !old.iter().any(|it| it.ends_with(name)));
        findings.faults.extend(missing.map(|name| format!("{name} is missing.")));
        Ok(())
    }

    async fn verify_table(
        &self,
        shared: &Arc<Shared>,
        keys: &[VerifyingKey],
        mut expected: Expected,
        findings: &mut Findings,
    ) -> Result<(), StoreError> {
        let start = self.since.max(self.pruned_before());
        let mut wanted = expected.remove(table::NAME).unwrap_or_default();
        wanted.retain(|_, time| Some(*time) > start);
        let mut check = LineCheck::new(
            table::NAME,
            "row",
            keys,
            HashSet::from_iter(wanted.into_keys()),
            findings,
        );
        if start.is_some() {
            check.begin_anywhere();
        }
        let mut rows = TableReader::new(Arc::clone(shared), self.since).await?;
        let visit = |id, line: &str| {
            check.line(id, line.as_bytes());
            Ok::<_, StoreError>(())
        };
        rows.read(visit).await?;
        check.finish(false);
        findings.faults.extend(expected.keys().map(|name| format!("{name} is missing.")));
        Ok(())
    }
}

/// A file's own date can be set to anything.
fn last_use(path: &Path) -> Option<Timestamp> {
    let file = File::open(path).ok()?;
    let end = directory::tail(&file, 8 << 10).ok()?;
    let last = end.rsplit(|byte| *byte == b'\n').find_map(reader::parse);
    last.map(|(time, _)| time).max(directory::modified(&file.metadata().ok()?))
}

fn lines_of(path: &Path) -> Result<io::Split<BufReader<File>>, FileError> {
    Ok(BufReader::new(File::open(path).map_err(FileError::at(path))?).split(b'\n'))
}

fn expect(expected: &mut Expected, line: &[u8]) {
    if let Ok(Checkpoint { time, heads }) = serde_json::from_slice(line) {
        for (log, hash) in heads {
            expected.entry(log).or_default().insert(hash, time);
        }
    }
}
