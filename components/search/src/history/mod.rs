//! Search over messages. A message says little alone, so it is ranked with its neighbours, its
//! conversation, its author and its date.

mod question;
mod rank;
mod timeline;

use creel_sdk::Result;
use creel_sdk::sql::Database;

pub use self::question::Question;
use self::question::Reading;
use self::timeline::{Record, Timeline};
use crate::{Hit, Index};

/// Creates a history's tables, whose names start with `search_`. It needs an index's too.
pub fn create_history_tables(database: Database) -> Result<()> {
    timeline::TABLES.iter().try_for_each(|table| database.execute(table, &[]).map(drop))
}

/// Something that was said.
#[derive(Clone, Copy)]
pub struct Said<'a> {
    /// Its words.
    pub text: &'a str,
    /// Any name, which the messages of one conversation share.
    pub conversation: &'a str,
    /// Who said it, as a question would name them.
    pub author: &'a str,
    /// Seconds from 1970 to what the author's clock showed.
    pub local_time: i64,
}

/// What a search of a history found.
#[derive(Default)]
pub struct Answers {
    /// Best first, each with whether it is of a time that the question names.
    pub hits: Vec<(Hit, bool)>,
    /// Whether the question names an author.
    pub names_author: bool,
    /// The question without the authors that it names.
    pub subject: String,
    /// The same, without its dates too.
    pub undated_subject: String,
}

/// The messages of one collection. Change it in the transaction that changes the texts.
#[derive(Clone, Copy)]
pub struct History<'a> {
    /// Where it is kept.
    pub database: Database<'a>,
    /// Any name that no [`Index`] has.
    pub collection: &'a str,
}

impl History<'_> {
    /// Its words alone, for a search without context.
    pub fn index(&self) -> Index<'_> {
        Index { database: self.database, collection: self.collection, embeddings: None }
    }

    fn timeline(&self) -> Timeline<'_> {
        Timeline { database: self.database, collection: self.collection }
    }

    /// Adds messages in the order in which they were said. They are numbered on from the number
    /// that it returns.
    pub fn add(&self, messages: &[Said]) -> Result<u32> {
        let first = self.end()?;
        self.timeline().append(first, messages)?;
        self.index().add(&(first..).zip(messages.iter().map(|it| it.text)).collect::<Vec<_>>())?;
        Ok(first)
    }

    /// The number that the next message will get.
    pub fn end(&self) -> Result<u32> {
        self.timeline().end()
    }

    /// Removes messages. Each text must be what it was added with.
    pub fn remove(&self, messages: &[(u32, &str)]) -> Result<()> {
        self.timeline().blank(messages.iter().map(|it| it.0))?;
        self.index().remove_all(messages)
    }

    /// Removes every message.
    pub fn clear(&self) -> Result<()> {
        self.timeline().clear().and_then(|()| self.index().clear())
    }

    /// The best messages there are, up to `limit`, unless nothing in the question fits any.
    pub fn search(&self, question: &Question, limit: usize) -> Result<Answers> {
        let (records, authors) = self.timeline().read()?;
        let Some(earliest) = records.all.iter().filter(|it| it.is_live()).map(Record::day).min()
        else {
            return Ok(Answers::default());
        };
        let reading = Reading::of(question, &authors, earliest);
        let (postings, totals) = self.index().postings(&reading.terms)?;
        let hits = rank::rank(&reading, &records, &postings, totals, limit);
        let Reading { names_author, subject, undated_subject, .. } = reading;
        Ok(Answers { hits, names_author, subject, undated_subject })
    }
}
