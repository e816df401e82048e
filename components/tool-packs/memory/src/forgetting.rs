//! Takes back what was said, from the entries and the history alike.

use creel_sdk::Result;
use creel_search::Topic;

use crate::Memory;
use crate::caller::Caller;
use crate::citation::missing;
use crate::entry::{Entry, Note, Origin};
use crate::moment::Moment;
use crate::request;
use crate::scope::Scope;

/// A text with this share of some words holds them: it lacks an everyday one at most.
pub const ALL_BUT_A_DETAIL: f32 = 0.8;
/// An entry that a model words from a message keeps about so much of it.
const PARAPHRASE: f32 = 0.5;
/// An entry is made within this time of the message that it comes from.
const TURN_MILLIS: i64 = 10 * 60 * 1000;
const CANDIDATES: usize = 50;

/// What an entry says, without the subject that a model gives it.
pub fn topic_of(text: &str) -> Topic {
    Topic::of(&text.replace("he user", "he").replace("用户", "我"))
}

pub fn holds(text: &str, topic: &Topic) -> bool {
    topic.overlap(text).share() >= ALL_BUT_A_DETAIL
}

/// Whether an entry may have been made from this message.
pub fn comes_from(entry: &Note, message: &Note) -> bool {
    entry.millis().zip(message.millis()).is_some_and(|(a, b)| (a - b).abs() <= TURN_MILLIS)
        && topic_of(&entry.text).overlap(&message.text).share() >= PARAPHRASE
}

impl Memory {
    /// Removes the entries and messages that hold these words, and counts them.
    pub fn forget(&self, scope: &Scope, words: &str) -> Result<usize> {
        let topic = Topic::of(words);
        // The messages go first, as an entry would take some with it uncounted.
        let mut forgotten =
            self.backend.history().map_or(Ok(0), |it| it.forget_messages(scope, words))?;
        loop {
            let (mut found, _) = self.backend.search(scope, words, CANDIDATES)?;
            let is_last = found.len() < CANDIDATES;
            found.retain(|it| holds(&it.entry.note.text, &topic));
            found.iter().try_for_each(|it| self.backend.retire(scope, &it.entry.citation))?;
            forgotten += found.len();
            if is_last || found.is_empty() {
                return Ok(forgotten);
            }
        }
    }

    /// Removes the conversation's last message that said anything, and the entries made from it.
    /// Without a history, it removes the entry that was just asked for.
    pub fn forget_last(&self, caller: &Caller) -> Result<()> {
        let scope = &caller.own;
        let mut entries = self.backend.latest(scope, CANDIDATES)?;
        match self.backend.history() {
            Ok(history) => {
                let says_anything = |it: &Entry| {
                    Topic::of(&it.note.text).has_subject()
                        || !request::all_in(&it.note.text).is_empty()
                };
                let last =
                    history.last_said(scope, &caller.conversation)?.into_iter().find(says_anything);
                let Some(message) = last else { return Ok(()) };
                // An entry that was asked for is its message's own words.
                entries.retain(|Entry { note, .. }| match note.origin {
                    Some(Origin::Asked) => {
                        holds(&message.note.text, &topic_of(&note.text))
                            || message.note.text.contains(&note.text)
                    }
                    _ => comes_from(note, &message.note),
                });
                entries.push(message);
            }
            Err(_) => {
                let since = Some(Moment::now().millis() - TURN_MILLIS);
                entries.truncate(1);
                entries.retain(|it| {
                    it.note.origin == Some(Origin::Asked) && it.note.millis() >= since
                });
            }
        }
        // An entry may have taken the message with it.
        let retire = |it: &Entry| {
            self.backend.retire(scope, &it.citation).err().filter(|it| *it != missing())
        };
        entries.iter().find_map(retire).map_or(Ok(()), Err)
    }
}
