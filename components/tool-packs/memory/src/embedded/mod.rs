//! Memories in a SQLite database that several processes may share.

mod entries;
mod first_version;
mod history;
mod messages;
mod row;
mod schema;
mod version;

use std::time::Duration;

use self::entries::Entries;
use self::messages::Messages;
use self::schema::Schema;
use self::version::Version;
use creel_sdk::context::{self, Level};
use creel_sdk::sql::{Database, Value};
use creel_sdk::{Code, Failure, Result, time};
use creel_search::{Embeddings, Mode};

use crate::backend::{Backend, History, Match, Page};
use crate::citation::{Citation, missing};
use crate::config::Retention;
use crate::entry::{Entry, Note, cites_message};
use crate::recall::MAX_ENTRIES;
use crate::relevance::Prompt;
use crate::scope::Scope;

pub const DATABASE: Database = Database("memory");

/// An entry that scores less than this share of the best one only shares a word with it.
const SHARE_OF_BEST: f64 = 0.45;
/// An entry that an embedding model finds so near is recalled, whatever its words.
const NEAR_IN_MEANING: f64 = 0.25;

/// How long a write goes on making vectors for older entries that lack them.
const EMBEDDING_TIME: Duration = Duration::from_millis(500);
const EMBEDDING_TIME_IN_IMPORT: Duration = Duration::from_secs(30 * 60);
/// How long a capture or a flush goes on deleting expired messages.
const EXPIRING_TIME: Duration = Duration::from_millis(300);

/// Begins an export's cursor once the entries are done.
const MESSAGES_CURSOR: &str = "m";

pub struct Embedded {
    schema: Schema,
    embeddings: Option<Embeddings>,
    retention: Retention,
}

impl Embedded {
    pub fn new(embeddings: Option<Embeddings>, retention: Retention) -> Self {
        Self { schema: Schema::default(), embeddings, retention }
    }

    fn entries<'a>(&'a self, scope: &'a Scope, version: Version) -> Entries<'a> {
        Entries::of(scope, self.embeddings.as_ref(), version)
    }

    fn messages<'a>(&self, scope: &'a Scope) -> Messages<'a> {
        Messages::of(scope, self.retention.cutoff())
    }

    /// `None` if nothing was ever written.
    fn read<T>(&self, work: impl FnOnce(Version) -> Result<T>) -> Result<Option<T>> {
        let version = self.schema.version()?;
        let done = (version != Version::Empty).then(|| work(version)).transpose();
        done.inspect_err(|_| self.schema.doubt())
    }

    fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let done = DATABASE.transaction(|_| self.schema.bring_up_to_date().and_then(|()| work()));
        // A failure also undoes a migration.
        done.inspect_err(|_| self.schema.doubt())
    }

    /// A write after which no copy of what it removed may stay on disk.
    fn delete<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.write(work).inspect(|_| empty_log())
    }

    /// Says whether it deleted any.
    fn expire(&self) -> Result<bool> {
        let (until, mut deleted) = (time::monotonic() + EXPIRING_TIME, false);
        while time::monotonic() < until && messages::expire_some(self.retention.cutoff())? {
            deleted = true;
        }
        Ok(deleted)
    }

    /// The entries are stored by now, so a failure here is not the write's. The next write retries.
    fn embed(&self, scope: &Scope, patience: Duration) {
        let (entries, until) =
            (self.entries(scope, Version::Current), time::monotonic() + patience);
        loop {
            match entries.index.embed_next(|number| entries.texts_after(number)) {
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

/// The log keeps pages as they were. If a reader holds it up, later writes replace them.
fn empty_log() {
    let _ = DATABASE.execute("PRAGMA wal_checkpoint(TRUNCATE)", &[]);
}

fn register(scope: &Scope) -> Result<()> {
    let upsert = "INSERT INTO scopes (name, project) VALUES ($1, $2)
        ON CONFLICT DO UPDATE SET project = $2 WHERE project IS NULL AND $2 IS NOT NULL";
    DATABASE.execute(upsert, &[scope.name().into(), scope.project_key().into()]).map(drop)
}

/// Each row has a scope's name, and its project's key if that is known.
fn read_scopes(statement: &str) -> Result<Vec<Scope>> {
    let read = |row: &Vec<Value>| match &row[..] {
        [Value::Text(name), Value::Text(key)] => Scope::named(name, Some(key)),
        [Value::Text(name), _] => Scope::named(name, None),
        _ => None,
    };
    Ok(DATABASE.table(statement, &[])?.rows.iter().filter_map(read).collect())
}

impl Backend for Embedded {
    fn name(&self) -> String {
        "the embedded database".into()
    }

    fn history(&self) -> Result<&dyn History, &'static str> {
        match self.retention {
            Retention::Off => Err("No messages are kept, as `history` is off."),
            _ => Ok(self),
        }
    }

    fn scopes(&self) -> Result<Vec<Scope>> {
        let scopes = self.read(|version| match version {
            Version::First => first_version::scopes(),
            _ => read_scopes("SELECT name, project FROM scopes"),
        });
        Ok(scopes?.unwrap_or_default())
    }

    fn store(&self, scope: &Scope, note: &Note, _: Option<&str>) -> Result<Citation> {
        let (entries, mut entry) =
            (self.entries(scope, Version::Current), Entry::new(note.clone()));
        self.write(|| {
            register(scope)?;
            if entries.add([&entry])? == 0 {
                // It gets a new number too, as of two equal matches the later wins.
                let earlier = entries.with_text(&note.text)?;
                entries.remove(&earlier)?;
                (entry.citation, entry.note.kind) =
                    (earlier.entry.citation, earlier.entry.note.kind);
                entries.add([&entry])?;
            }
            Ok(())
        })?;
        self.embed(scope, EMBEDDING_TIME);
        Ok(entry.citation)
    }

    fn restate(&self, scope: &Scope, note: &Note) -> Result<()> {
        self.store(scope, note, None).map(drop)
    }

    fn search(&self, scope: &Scope, query: &str, limit: usize) -> Result<(Vec<Match>, Mode)> {
        let found = self.read(|version| self.entries(scope, version).search(query, limit))?;
        Ok(found.unwrap_or((Vec::new(), Mode::Keyword)))
    }

    fn latest(&self, scope: &Scope, limit: usize) -> Result<Vec<Entry>> {
        Ok(self.read(|version| self.entries(scope, version).latest(limit))?.unwrap_or_default())
    }

    fn get(&self, scope: &Scope, citation: &Citation) -> Result<Note> {
        let entry = self.read(|version| match (cites_message(citation), version) {
            (false, _) => Ok(self.entries(scope, version).current(citation)?.entry),
            (true, Version::First) => {
                let mut all = first_version::captures(scope)?.into_iter().map(|it| it.message);
                all.find(|it| it.citation == *citation).ok_or_else(missing)
            }
            (true, _) => Ok(self.messages(scope).current(citation)?.entry),
        });
        Ok(entry?.ok_or_else(missing)?.note)
    }

    fn revise(&self, scope: &Scope, citation: &Citation, note: &Note) -> Result<Citation> {
        let entries = self.entries(scope, Version::Current);
        let next = self.delete(|| {
            let old = entries.current(citation)?;
            entries.remove(&old)?;
            if old.entry.note.text != note.text {
                self.messages(scope).remove_sources(&old.entry.note)?;
            }
            let next = Citation { revision: citation.revision + 1, ..citation.clone() };
            if entries.add([&Entry { citation: next.clone(), note: note.clone() }])? == 1 {
                return Ok(next);
            }
            let other = entries.with_text(&note.text)?.entry.citation;
            let message = format!("The entry {other} says that already. Retire this one instead.");
            Err(Failure::new(Code::Conflict, message))
        })?;
        self.embed(scope, EMBEDDING_TIME);
        Ok(next)
    }

    fn retire(&self, scope: &Scope, citation: &Citation) -> Result<()> {
        let (entries, messages) = (self.entries(scope, Version::Current), self.messages(scope));
        self.delete(|| {
            if cites_message(citation) {
                return messages.remove(&[messages.current(citation)?]);
            }
            let row = entries.current(citation)?;
            entries.remove(&row).and_then(|()| messages.remove_sources(&row.entry.note))
        })
    }

    fn recall(&self, scope: &Scope, prompt: &Prompt, _: usize) -> Result<Vec<Match>> {
        let (mut found, mode) = self.search(scope, prompt.text, MAX_ENTRIES)?;
        if let Mode::Fallback(why) = &mode {
            context::log(Level::Warn, why);
        }
        let least = found.first().map_or(0.0, |best| best.score * SHARE_OF_BEST);
        found.retain(|it| it.score >= least);
        // Keywords alone earn at most 0.4 of a hybrid score, and a stray one far less.
        found.retain(|it| {
            mode == Mode::Hybrid && it.score >= NEAR_IN_MEANING
                || prompt.concerns_entry(&it.entry.note.text)
        });
        if self.retention != Retention::Off {
            found.extend(self.recall_messages(scope, prompt)?);
        }
        Ok(found)
    }

    fn capture(&self, scope: &Scope, message: Note) -> Result<()> {
        if self.retention == Retention::Off {
            return self.flush(scope);
        }
        let has_deleted = self.write(|| {
            register(scope)?;
            self.messages(scope).append(&[&Entry::new(message)])?;
            self.expire()
        })?;
        has_deleted.then(empty_log);
        Ok(())
    }

    fn flush(&self, scope: &Scope) -> Result<()> {
        if self.schema.version()? != Version::Empty
            && self.write(|| self.messages(scope).mark_flushed().and_then(|()| self.expire()))?
        {
            empty_log();
        }
        Ok(())
    }

    fn export(&self, scope: &Scope, cursor: Option<&str>) -> Result<Page> {
        let cursor = cursor.unwrap_or("0");
        let in_messages = cursor.strip_prefix(MESSAGES_CURSOR);
        let place = in_messages
            .unwrap_or(cursor)
            .parse()
            .map_err(|_| Failure::invalid("That is no `cursor` of an export."))?;
        let page = self.read(|version| {
            let (rows, step): (Vec<_>, u32) = match (in_messages, version) {
                (None, _) => (self.entries(scope, version).page_after(place)?, 0),
                (Some(_), Version::First) => {
                    let captures = first_version::captures_after(scope, place)?.into_iter();
                    (
                        captures
                            .map(|it| row::Row { number: it.number, entry: it.message })
                            .collect(),
                        0,
                    )
                }
                (Some(_), _) => (self.messages(scope).page_from(place)?, 1),
            };
            let next = match (in_messages, rows.last().map(|row| row.number + step)) {
                (None, Some(last)) => Some(last.to_string()),
                (None, None) => Some(format!("{MESSAGES_CURSOR}0")),
                (Some(_), next) => next.map(|next| format!("{MESSAGES_CURSOR}{next}")),
            };
            Ok((rows.into_iter().map(|row| row.entry).collect(), next))
        });
        Ok(page?.unwrap_or_default())
    }

    fn import(&self, all: &[(Scope, Vec<Entry>)]) -> Result<usize> {
        let add = |(scope, notes): &(Scope, Vec<Entry>)| {
            register(scope)?;
            let of_kind =
                |is_message| notes.iter().filter(move |it| it.note.is_message() == is_message);
            Ok(self.entries(scope, Version::Current).add(of_kind(false))?
                + self.messages(scope).add(of_kind(true))?)
        };
        let added = self.write(|| all.iter().map(add).sum::<Result<usize>>())?;
        all.iter().for_each(|(scope, _)| self.embed(scope, EMBEDDING_TIME_IN_IMPORT));
        Ok(added)
    }

    fn erase(&self, scope: &Scope) -> Result<usize> {
        self.delete(|| {
            DATABASE.execute("DELETE FROM scopes WHERE name = $1", &[scope.name().into()])?;
            Ok(self.entries(scope, Version::Current).clear()? + self.messages(scope).clear()?)
        })
    }
}
