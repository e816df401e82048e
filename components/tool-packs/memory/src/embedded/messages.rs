//! The statements on one scope's messages. Each keeps messages and index in step.

use std::collections::BTreeSet;

use creel_sdk::sql::Value;
use creel_sdk::{Result, time};
use creel_search::{Answers, History, Hit, Question, Said, Topic};
use serde_json::json;

use super::DATABASE;
use super::row::{self, Row, damaged};
use crate::citation::{Citation, missing};
use crate::entry::{Entry, Note, Origin};
use crate::forgetting::{ALL_BUT_A_DETAIL, comes_from, holds, topic_of};
use crate::moment::Moment;
use crate::scope::Scope;

/// Messages of the largest size stay below what `sql` takes or returns at once.
const MESSAGES_AT_ONCE: usize = 180;
const LAST_FEW: u32 = 3;
/// How many of the best matches are checked for being what an entry was made from.
const LIKELY_SOURCES: usize = 50;

pub struct Messages<'a> {
    scope: &'a str,
    collection: String,
    /// A message that was kept no later has expired, though it may not be deleted yet.
    cutoff: i64,
}

impl<'a> Messages<'a> {
    pub fn of(scope: &'a Scope, cutoff: i64) -> Self {
        Self::named(scope.name(), cutoff)
    }

    fn named(scope: &'a str, cutoff: i64) -> Self {
        Self { scope, collection: format!("history:{scope}"), cutoff }
    }

    fn history(&self) -> History<'_> {
        History { database: DATABASE, collection: &self.collection }
    }

    /// Adds the messages whose citation is new, in the order of their times, and counts them.
    pub fn add<'e>(&self, messages: impl IntoIterator<Item = &'e Entry>) -> Result<usize> {
        let (mut new, mut seen) = (Vec::new(), BTreeSet::new());
        let messages: Vec<_> =
            messages.into_iter().filter(|it| seen.insert(&it.citation.id)).collect();
        for messages in messages.chunks(MESSAGES_AT_ONCE) {
            let ids =
                json!(messages.iter().map(|it| &it.citation.id).collect::<Vec<_>>()).to_string();
            let known = "SELECT value FROM json_each($2) CROSS JOIN messages WHERE scope = $1 AND messages.id = value";
            let known = DATABASE.table(known, &[self.scope.into(), ids.into()])?.rows.concat();
            new.extend(
                messages.iter().filter(|it| !known.contains(&it.citation.id.as_str().into())),
            );
        }
        new.sort_by_key(|it: &&Entry| it.note.millis());
        self.append(&new).map(|()| new.len())
    }

    pub fn append(&self, messages: &[&Entry]) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        let said = messages.iter().map(|Entry { note, .. }| Said {
            text: &note.text,
            conversation: note.conversation.as_deref().unwrap_or_default(),
            author: note.author.as_deref().unwrap_or_default(),
            local_time: note.time.as_ref().map_or(0, Moment::local_seconds),
        });
        let (first, kept) =
            (self.history().add(&said.collect::<Vec<_>>())?, time::now().as_secs() as i64);
        let mut rows = (first..).zip(messages).map(|(number, Entry { citation, note })| {
            vec![
                self.scope.into(),
                number.into(),
                citation.id.as_str().into(),
                note.time.as_ref().map(Moment::as_str).into(),
                note.conversation.as_deref().into(),
                note.author.as_deref().into(),
                kept.into(),
                note.text.as_str().into(),
            ]
        });
        for _ in messages.chunks(MESSAGES_AT_ONCE) {
            let rows: Vec<_> = rows.by_ref().take(MESSAGES_AT_ONCE).collect();
            DATABASE.execute_many(
                "INSERT INTO messages VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
                &rows,
            )?;
        }
        Ok(())
    }

    pub fn remove(&self, rows: &[Row]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let keys: Vec<_> =
            rows.iter().map(|row| vec![self.scope.into(), row.number.into()]).collect();
        DATABASE.execute_many("DELETE FROM messages WHERE scope = $1 AND number = $2", &keys)?;
        self.history()
            .remove(&rows.iter().map(|row| (row.number, &*row.entry.note.text)).collect::<Vec<_>>())
    }

    /// Removes the messages that hold a topic, and counts them.
    pub fn remove_holding(&self, topic: &Topic) -> Result<usize> {
        let mut removed = 0;
        for numbers in
            self.history().index().holders(topic, ALL_BUT_A_DETAIL)?.chunks(MESSAGES_AT_ONCE)
        {
            let mut rows = self.numbered(numbers)?;
            rows.retain(|row| holds(&row.entry.note.text, topic));
            self.remove(&rows)?;
            removed += rows.len();
        }
        Ok(removed)
    }

    /// Removes the messages that said what an entry says, or else the one that it was worded from.
    pub fn remove_sources(&self, entry: &Note) -> Result<()> {
        let topic = topic_of(&entry.text);
        // One word is no statement: "I am vegan" does not take every message with "vegan".
        if topic.overlap(&entry.text).words > 1 && self.remove_holding(&topic)? > 0 {
            return Ok(());
        }
        let hits = self.history().index().search(&entry.text, LIKELY_SOURCES)?.hits;
        let rows = self.rows_of(&hits)?.into_iter().map(|it| it.0);
        let (mut quoting, others): (Vec<_>, Vec<_>) = rows.partition(|row| {
            entry.origin == Some(Origin::Asked) && row.entry.note.text.contains(&entry.text)
        });
        if quoting.is_empty() {
            quoting.extend(others.into_iter().find(|row| comes_from(entry, &row.entry.note)));
        }
        self.remove(&quoting)
    }

    pub fn clear(&self) -> Result<usize> {
        self.history().clear()?;
        Ok(DATABASE.execute("DELETE FROM messages WHERE scope = $1", &[self.scope.into()])?.changed
            as usize)
    }

    pub fn current(&self, citation: &Citation) -> Result<Row> {
        let row = self
            .select("messages", "id = $3", &[citation.id.as_str().into()])?
            .pop()
            .ok_or_else(missing)?;
        citation.check_current(1).map(|()| row)
    }

    pub fn search(&self, question: &Question, limit: usize) -> Result<(Vec<(Row, Hit)>, Answers)> {
        let answers = self.history().search(question, limit)?;
        Ok((self.rows_of(&answers.hits.iter().map(|it| it.0).collect::<Vec<_>>())?, answers))
    }

    pub fn last_in(&self, conversation: &str) -> Result<Vec<Row>> {
        let last = "conversation = $3 ORDER BY number DESC LIMIT $4";
        self.select("messages", last, &[conversation.into(), LAST_FEW.into()])
    }

    pub fn page_from(&self, number: u32) -> Result<Vec<Row>> {
        let page = "number >= $3 ORDER BY number LIMIT $4";
        self.select("messages", page, &[number.into(), (MESSAGES_AT_ONCE as u32).into()])
    }

    /// Notes that no conversation can be relied on to have its earlier messages at hand.
    pub fn mark_flushed(&self) -> Result<()> {
        let mark = "UPDATE scopes SET flushed = $2 WHERE name = $1 AND flushed <> $2";
        DATABASE.execute(mark, &[self.scope.into(), self.history().end()?.into()]).map(drop)
    }

    /// The number of the first message since the last flush, unless the scope has no message.
    pub fn first_unflushed(&self) -> Result<Option<u32>> {
        let mark = "SELECT flushed FROM scopes WHERE name = $1 AND EXISTS (SELECT 1 FROM messages WHERE scope = $1)";
        Ok(match DATABASE.table(mark, &[self.scope.into()])?.rows.concat()[..] {
            [Value::Integer(number)] => Some(number as u32),
            _ => None,
        })
    }

    /// Expired ones too.
    fn numbered(&self, numbers: &[u32]) -> Result<Vec<Row>> {
        let numbers = [json!(numbers).to_string().into()];
        Self::named(self.scope, i64::MIN).select(
            "json_each($3) CROSS JOIN messages",
            "number = value",
            &numbers,
        )
    }

    fn rows_of(&self, hits: &[Hit]) -> Result<Vec<(Row, Hit)>> {
        row::of_hits(hits, |numbers| {
            self.select("json_each($3) CROSS JOIN messages", "number = value", &[numbers])
        })
    }

    /// The further parameters begin at `$3`. The `+` keeps SQLite from going by age.
    fn select(&self, from: &str, condition: &str, params: &[Value]) -> Result<Vec<Row>> {
        let statement = format!(
            "SELECT number, messages.id, 1, 'message', text, time, author, NULL, conversation
            FROM {from} WHERE scope = $1 AND +kept > $2 AND {condition}"
        );
        row::read(&statement, &[&[self.scope.into(), self.cutoff.into()], params].concat())
    }
}

/// Deletes some expired messages, and says whether there were any. It takes those of every scope,
/// so that the messages of someone who has fallen silent go too.
pub fn expire_some(cutoff: i64) -> Result<bool> {
    let oldest = "SELECT scope, number FROM messages WHERE kept <= $1 ORDER BY kept LIMIT $2";
    let expired = DATABASE.table(oldest, &[cutoff.into(), (MESSAGES_AT_ONCE as u32).into()])?.rows;
    for rows in expired.chunk_by(|a, b| a.first() == b.first()) {
        let Some(Value::Text(scope)) = rows[0].first() else { return Err(damaged()) };
        let number = |row: &Vec<Value>| match row[..] {
            [_, Value::Integer(number)] => Ok(number as u32),
            _ => Err(damaged()),
        };
        let messages = Messages::named(scope, cutoff);
        messages
            .remove(&messages.numbered(&rows.iter().map(number).collect::<Result<Vec<_>>>()?)?)?;
    }
    Ok(!expired.is_empty())
}
