//! Memories in a SQLite database that several processes may share.

mod rows;
mod schema;

use std::time::Duration;

use creel_sdk::context::{self, Level};
use creel_sdk::sql::Database;
use creel_sdk::{Code, Failure, Result, random, time};
use creel_search::{Embeddings, Index, Mode};

use self::rows::Rows;
use self::schema::Schema;
use crate::backend::{Backend, Match};
use crate::entry::{Citation, Entry, Note, missing};
use crate::recall::Recalled;
use crate::scope::Scope;
use crate::statement;

pub const DATABASE: Database = Database("memory");

const CAPTURE_LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const MAX_RECALLED: usize = 8;
/// Below this a match is a stray word, and not worth the model's attention.
const MIN_RECALLED_SCORE: f64 = 0.15;

/// How long a write goes on making vectors for older entries that lack them.
const EMBEDDING_TIME: Duration = Duration::from_millis(500);
const EMBEDDING_TIME_IN_IMPORT: Duration = Duration::from_secs(30 * 60);

pub struct Embedded {
    schema: Schema,
    embeddings: Option<Embeddings>,
}

impl Embedded {
    pub fn new(embeddings: Option<Embeddings>) -> Self {
        Self { schema: Schema::default(), embeddings }
    }

    fn rows<'a>(&'a self, scope: &'a Scope) -> Rows<'a> {
        let embeddings = self.embeddings.as_ref();
        Rows(Index { database: DATABASE, collection: scope.name(), embeddings })
    }

    /// `None` if nothing was ever written.
    fn read<T>(&self, scope: &Scope, work: impl FnOnce(Rows) -> Result<T>) -> Result<Option<T>> {
        let done = self.schema.exists()?.then(|| work(self.rows(scope))).transpose();
        done.inspect_err(|_| self.schema.doubt())
    }

    fn write<T>(&self, scope: &Scope, work: impl FnOnce(Rows) -> Result<T>) -> Result<T> {
        DATABASE.transaction(|_| self.schema.create().and_then(|()| work(self.rows(scope))))
    }

    /// The entries are stored by now, so a failure here is not the write's. The next write retries.
    fn embed(&self, scope: &Scope, patience: Duration) {
        let (rows, until) = (self.rows(scope), time::monotonic() + patience);
        loop {
            match rows.0.embed_next(|number| rows.texts_after(number)) {
                Ok(true) if time::monotonic() < until => {}
                Ok(_) => return,
                Err(Failure { message, .. }) => {
                    let note = format!("Some memories have no vector yet. {message}");
                    return context::log(Level::Warn, &note);
                }
            }
        }
    }
}

fn new_citation() -> Citation {
    Citation { id: random::id()[..16].into(), revision: 1 }
}

impl Backend for Embedded {
    fn name(&self) -> String {
        "the embedded database".into()
    }

    fn store(&self, scope: &Scope, note: &Note, _: Option<&str>) -> Result<Citation> {
        let citation = self.write(scope, |rows| {
            let citation = new_citation();
            match rows.add([(citation.clone(), note)])? {
                0 => rows.citation_of(&note.text),
                _ => Ok(citation),
            }
        })?;
        self.embed(scope, EMBEDDING_TIME);
        Ok(citation)
    }

    fn search(&self, scope: &Scope, query: &str, limit: usize) -> Result<(Vec<Match>, Mode)> {
        let found = self.read(scope, |rows| rows.search(query, limit))?;
        Ok(found.unwrap_or((Vec::new(), Mode::Keyword)))
    }

    fn get(&self, scope: &Scope, citation: &Citation) -> Result<Note> {
        let row = self.read(scope, |rows| rows.current(citation))?;
        Ok(row.ok_or_else(missing)?.entry.note)
    }

    fn revise(&self, scope: &Scope, citation: &Citation, note: &Note) -> Result<Citation> {
        let next = self.write(scope, |rows| {
            rows.remove(citation)?;
            let next = Citation { revision: citation.revision + 1, ..citation.clone() };
            if rows.add([(next.clone(), note)])? == 1 {
                return Ok(next);
            }
            let other = rows.citation_of(&note.text)?;
            let message = format!("The entry {other} says that already. Retire this one instead.");
            Err(Failure::new(Code::Conflict, message))
        })?;
        self.embed(scope, EMBEDDING_TIME);
        Ok(next)
    }

    fn retire(&self, scope: &Scope, citation: &Citation) -> Result<()> {
        self.write(scope, |rows| rows.remove(citation))
    }

    fn recall(&self, scope: &Scope, prompt: &str, _: usize) -> Result<Vec<Recalled>> {
        let (matches, mode) = self.search(scope, prompt, MAX_RECALLED)?;
        if let Mode::Fallback(why) = mode {
            context::log(Level::Warn, &why);
        }
        let relevant = matches.into_iter().filter(|found| found.score >= MIN_RECALLED_SCORE);
        Ok(relevant.map(|found| found.entry.into()).collect())
    }

    fn capture(&self, scope: &Scope, source: &str) -> Result<()> {
        let now = time::now();
        self.write(scope, |rows| {
            rows.expire_captures(now)?;
            rows.capture(source, !statement::all_in(source).is_empty(), now + CAPTURE_LIFETIME)
        })
    }

    fn flush(&self, scope: &Scope) -> Result<()> {
        if !self.schema.exists()? {
            return Ok(());
        }
        self.write(scope, |rows| {
            for source in rows.take_requests()? {
                for statement in statement::all_in(&source) {
                    // The agent may have stored it by itself.
                    if !rows.holds(statement)? {
                        rows.add([(new_citation(), &Note::new(statement, None)?)])?;
                    }
                }
            }
            rows.expire_captures(time::now())
        })?;
        self.embed(scope, EMBEDDING_TIME);
        Ok(())
    }

    fn export(&self, scope: &Scope) -> Result<Vec<Entry>> {
        Ok(self.read(scope, |rows| DATABASE.transaction(|_| rows.all()))?.unwrap_or_default())
    }

    fn import(&self, scope: &Scope, notes: &[Note]) -> Result<usize> {
        let entries = notes.iter().map(|note| (new_citation(), note));
        let added = self.write(scope, |rows| rows.add(entries))?;
        self.embed(scope, EMBEDDING_TIME_IN_IMPORT);
        Ok(added)
    }

    fn erase(&self, scope: &Scope) -> Result<usize> {
        self.write(scope, |rows| rows.clear())
    }
}
