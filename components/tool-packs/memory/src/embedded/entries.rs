//! The statements. Each is confined to one scope, and keeps entries and index in step.

use std::time::Duration;

use creel_sdk::sql::Value;
use creel_sdk::{Code, Failure, Result};
use creel_search::{Index, Mode, restates};
use serde_json::json;

use super::DATABASE;
use crate::backend::Match;
use crate::entry::{Citation, Entry, Note, missing};
use crate::scope::digest;
use crate::statement;

/// Entries of the largest size stay below what `sql` returns at once.
const ENTRIES_AT_ONCE: u32 = 1000;
const TEXTS_TO_EMBED_AT_ONCE: u32 = 16;
/// How many of the best matches are checked for saying what a statement says.
const LIKELY_RESTATEMENTS: usize = 3;

macro_rules! select {
    ($rest:literal) => {
        concat!("SELECT number, entries.id, revision, kind, text FROM ", $rest)
    };
}

pub struct Row {
    number: u32,
    pub entry: Entry,
}

/// The rows of the scope that the index is for.
#[derive(Clone, Copy)]
pub struct Rows<'a>(pub Index<'a>);

impl Rows<'_> {
    /// Adds the entries whose text is new, and counts them.
    pub fn add<'a>(self, entries: impl IntoIterator<Item = (Citation, &'a Note)>) -> Result<usize> {
        const INSERT: &str = "
            INSERT INTO entries (scope, id, revision, kind, text, digest)
            VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (scope, digest) DO NOTHING RETURNING number";
        let mut added = Vec::new();
        for (Citation { id, revision }, Note { kind, text }) in entries {
            let (kind, digest) = (kind.as_str().into(), digest(text).into());
            let params =
                [self.scope(), id.into(), revision.into(), kind, text.as_str().into(), digest];
            if let [Value::Integer(number)] = DATABASE.execute(INSERT, &params)?.rows.concat()[..] {
                added.push((number as u32, text.as_str()));
            }
        }
        self.0.add(&added)?;
        Ok(added.len())
    }

    pub fn remove(self, citation: &Citation) -> Result<()> {
        let Row { number, entry } = self.current(citation)?;
        DATABASE.execute("DELETE FROM entries WHERE number = $1", &[number.into()])?;
        self.0.remove(number, &entry.note.text)?;
        // The next flush must not bring back what was just taken away.
        for source in self.take_requests()? {
            let others = statement::all_in(&source).into_iter();
            for statement in others.filter(|statement| !restates(&entry.note.text, statement)) {
                self.capture(&statement::request_for(statement), true, Duration::ZERO)?;
            }
        }
        Ok(())
    }

    pub fn clear(self) -> Result<usize> {
        self.0.clear()?;
        DATABASE.execute("DELETE FROM captures WHERE scope = $1", &[self.scope()])?;
        Ok(DATABASE.execute("DELETE FROM entries WHERE scope = $1", &[self.scope()])?.changed
            as usize)
    }

    pub fn current(self, citation: &Citation) -> Result<Row> {
        let by_id = select!("entries WHERE scope = $1 AND id = $2");
        let row = self.select(by_id, citation.id.as_str().into())?.pop().ok_or_else(missing)?;
        citation.check_current(row.entry.citation.revision).map(|()| row)
    }

    pub fn citation_of(self, text: &str) -> Result<Citation> {
        let by_digest = select!("entries WHERE scope = $1 AND digest = $2");
        Ok(self.select(by_digest, digest(text).into())?.pop().ok_or_else(missing)?.entry.citation)
    }

    pub fn search(self, query: &str, limit: usize) -> Result<(Vec<Match>, Mode)> {
        let found = self.0.search(query, limit)?;
        if found.hits.is_empty() {
            return Ok((Vec::new(), found.mode));
        }
        let numbers = json!(found.hits.iter().map(|hit| hit.document).collect::<Vec<_>>());
        let by_numbers =
            select!("json_each($2) CROSS JOIN entries WHERE number = value AND +scope = $1");
        let mut rows = self.select(by_numbers, numbers.to_string().into())?;
        // An entry that another process has just changed is left out.
        let matches = found.hits.iter().filter_map(|hit| {
            let row = rows.swap_remove(rows.iter().position(|row| row.number == hit.document)?);
            Some(Match::new(row.entry, hit.score))
        });
        Ok((matches.collect(), found.mode))
    }

    /// Whether an entry says this already, if not in the very same words.
    pub fn holds(self, statement: &str) -> Result<bool> {
        let by_keywords = Self(Index { embeddings: None, ..self.0 });
        let (matches, _) = by_keywords.search(statement, LIKELY_RESTATEMENTS)?;
        Ok(matches.iter().any(|found| restates(&found.entry.note.text, statement)))
    }

    pub fn all(self) -> Result<Vec<Entry>> {
        let mut all: Vec<Row> = Vec::new();
        loop {
            let page = self.after(all.last().map_or(0, |row| row.number), ENTRIES_AT_ONCE)?;
            if page.is_empty() {
                return Ok(all.into_iter().map(|row| row.entry).collect());
            }
            all.extend(page);
        }
    }

    pub fn texts_after(self, number: u32) -> Result<Vec<(u32, String)>> {
        let rows = self.after(number, TEXTS_TO_EMBED_AT_ONCE)?;
        Ok(rows.into_iter().map(|row| (row.number, row.entry.note.text)).collect())
    }

    /// A request to remember something waits for its flush, however long that takes.
    pub fn capture(self, source: &str, is_request: bool, expires: Duration) -> Result<()> {
        let expires = (!is_request).then_some(expires.as_secs() as i64);
        let insert = "INSERT INTO captures (scope, source, expires) VALUES ($1, $2, $3)";
        DATABASE.execute(insert, &[self.scope(), source.into(), expires.into()]).map(drop)
    }

    pub fn take_requests(self) -> Result<Vec<String>> {
        let take = "DELETE FROM captures WHERE expires IS NULL AND scope = $1 RETURNING source";
        let taken = DATABASE.execute(take, &[self.scope()])?.rows.into_iter().flatten();
        Ok(taken
            .filter_map(|value| if let Value::Text(text) = value { Some(text) } else { None })
            .collect())
    }

    /// In every scope, so that those of an agent that has fallen silent go too.
    pub fn expire_captures(self, now: Duration) -> Result<()> {
        let now = now.as_secs() as i64;
        DATABASE.execute("DELETE FROM captures WHERE expires < $1", &[now.into()]).map(drop)
    }

    fn after(self, number: u32, limit: u32) -> Result<Vec<Row>> {
        // The `+` keeps SQLite from reading the whole scope through an index and sorting it.
        let page = select!("entries WHERE +scope = $1 AND number > $2 ORDER BY number LIMIT $3");
        read(page, &[self.scope(), number.into(), limit.into()])
    }

    fn select(self, statement: &str, key: Value) -> Result<Vec<Row>> {
        read(statement, &[self.scope(), key])
    }

    fn scope(self) -> Value {
        self.0.collection.into()
    }
}

fn read(statement: &str, params: &[Value]) -> Result<Vec<Row>> {
    use Value::{Integer, Text};
    let row = |values: Vec<Value>| match <[Value; 5]>::try_from(values) {
        Ok([Integer(number), Text(id), Integer(revision), Text(kind), Text(text)]) => {
            let citation = Citation { id, revision: revision as u32 };
            Ok(Row { number: number as u32, entry: Entry { citation, note: Note { kind, text } } })
        }
        _ => Err(Failure::new(
            Code::Unavailable,
            "The memory database is damaged. Restore a backup.",
        )),
    };
    DATABASE.table(statement, params)?.rows.into_iter().map(row).collect()
}
