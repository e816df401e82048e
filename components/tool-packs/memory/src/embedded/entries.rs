//! The statements on one scope's entries. Each keeps entries and index in step.

use creel_sdk::Result;
use creel_sdk::sql::Value;
use creel_search::{Embeddings, Index, Mode};

use super::DATABASE;
use super::row::{self, Row};
use super::version::Version;
use crate::backend::Match;
use crate::citation::{Citation, missing};
use crate::entry::Entry;
use crate::moment::Moment;
use crate::scope::{Scope, digest};

/// Entries of the largest size stay below what `sql` returns at once.
const ENTRIES_AT_ONCE: u32 = 500;
const TEXTS_TO_EMBED_AT_ONCE: u32 = 16;

#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub index: Index<'a>,
    version: Version,
}

impl<'a> Entries<'a> {
    pub fn of(scope: &'a Scope, embeddings: Option<&'a Embeddings>, version: Version) -> Self {
        Self { index: Index { database: DATABASE, collection: scope.name(), embeddings }, version }
    }

    /// Adds the entries whose text is new, and counts them.
    pub fn add<'e>(self, entries: impl IntoIterator<Item = &'e Entry>) -> Result<usize> {
        const INSERT: &str = "
            INSERT INTO entries (scope, id, revision, kind, text, digest, time, author, origin)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
            ON CONFLICT (scope, digest) DO NOTHING RETURNING number";
        let mut added = Vec::new();
        for Entry { citation, note } in entries {
            let params = [
                self.scope(),
                citation.id.as_str().into(),
                citation.revision.into(),
                note.kind.as_str().into(),
                note.text.as_str().into(),
                digest(&note.text).into(),
                note.time.as_ref().map(Moment::as_str).into(),
                note.author.as_deref().into(),
                row::origin_value(note.origin),
            ];
            if let [Value::Integer(number)] = DATABASE.execute(INSERT, &params)?.rows.concat()[..] {
                added.push((number as u32, note.text.as_str()));
            }
        }
        self.index.add(&added)?;
        Ok(added.len())
    }

    pub fn remove(self, row: &Row) -> Result<()> {
        DATABASE.execute("DELETE FROM entries WHERE number = $1", &[row.number.into()])?;
        self.index.remove(row.number, &row.entry.note.text)
    }

    pub fn clear(self) -> Result<usize> {
        self.index.clear()?;
        Ok(DATABASE.execute("DELETE FROM entries WHERE scope = $1", &[self.scope()])?.changed
            as usize)
    }

    pub fn current(self, citation: &Citation) -> Result<Row> {
        let by_id = "entries WHERE scope = $1 AND id = $2";
        let row = self.select(by_id, &[citation.id.as_str().into()])?.pop().ok_or_else(missing)?;
        citation.check_current(row.entry.citation.revision).map(|()| row)
    }

    pub fn with_text(self, text: &str) -> Result<Row> {
        let by_digest = "entries WHERE scope = $1 AND digest = $2";
        self.select(by_digest, &[digest(text).into()])?.pop().ok_or_else(missing)
    }

    pub fn search(self, query: &str, limit: usize) -> Result<(Vec<Match>, Mode)> {
        let found = self.index.search(query, limit)?;
        let by_numbers = "json_each($2) CROSS JOIN entries WHERE number = value AND +scope = $1";
        let rows = row::of_hits(&found.hits, |numbers| self.select(by_numbers, &[numbers]))?;
        Ok((
            rows.into_iter().map(|(row, hit)| Match::new(row.entry, hit.score)).collect(),
            found.mode,
        ))
    }

    pub fn latest(self, limit: usize) -> Result<Vec<Entry>> {
        let latest = "entries WHERE number IN
            (SELECT number FROM entries WHERE scope = $1 ORDER BY number DESC LIMIT $2) ORDER BY number DESC";
        Ok(self
            .select(latest, &[(limit as u32).into()])?
            .into_iter()
            .map(|row| row.entry)
            .collect())
    }

    pub fn page_after(self, number: u32) -> Result<Vec<Row>> {
        self.after(number, ENTRIES_AT_ONCE)
    }

    pub fn texts_after(self, number: u32) -> Result<Vec<(u32, String)>> {
        let rows = self.after(number, TEXTS_TO_EMBED_AT_ONCE)?;
        Ok(rows.into_iter().map(|row| (row.number, row.entry.note.text)).collect())
    }

    fn after(self, number: u32, limit: u32) -> Result<Vec<Row>> {
        // The `+` keeps SQLite from reading the whole scope through an index and sorting it.
        let page = "entries WHERE +scope = $1 AND number > $2 ORDER BY number LIMIT $3";
        self.select(page, &[number.into(), limit.into()])
    }

    /// `$1` is the scope.
    fn select(self, from: &str, params: &[Value]) -> Result<Vec<Row>> {
        let stamp = if self.version == Version::First {
            "NULL, NULL, NULL"
        } else {
            "time, author, origin"
        };
        let statement =
            format!("SELECT number, entries.id, revision, kind, text, {stamp}, NULL FROM {from}");
        row::read(&statement, &[&[self.scope()], params].concat())
    }

    fn scope(self) -> Value {
        self.index.collection.into()
    }
}
