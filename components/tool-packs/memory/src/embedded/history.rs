//! Search and recall over the embedded database's messages.

use creel_sdk::Result;
use creel_search::{Question, Topic};

use super::version::Version;
use super::{Embedded, first_version};
use crate::backend::{History, Match};
use crate::entry::Entry;
use crate::moment::Moment;
use crate::relevance::Prompt;
use crate::scope::Scope;

/// How many of the best messages are judged for a recall.
const CANDIDATES: usize = 12;

impl Embedded {
    /// What the conversation has said since the last flush is left out, as the model still sees it.
    pub(super) fn recall_messages(&self, scope: &Scope, prompt: &Prompt) -> Result<Vec<Match>> {
        let found = self.read(|version| {
            let messages = self.messages(scope);
            let unflushed =
                if version == Version::Current { messages.first_unflushed()? } else { None };
            let Some(first) = unflushed else { return Ok(Vec::new()) };
            let known = Some((prompt.conversation, first)).filter(|it| !it.0.is_empty());
            let (rows, answers) = messages
                .search(&Question { known, ..question(prompt.text, prompt.asker) }, CANDIDATES)?;
            let judge = prompt.judge_of_messages(&answers);
            let relevant = rows.into_iter().filter_map(|(row, hit)| {
                let mut found = Match::new(row.entry, hit.score);
                let text = &mut found.entry.note.text;
                let stretch = judge(text, answers.hits.contains(&(hit, true)))?.to_owned();
                found.is_excerpt = stretch.len() < text.len();
                *text = stretch;
                Some(found)
            });
            Ok(relevant.collect())
        });
        Ok(found?.unwrap_or_default())
    }
}

fn question<'a>(text: &'a str, asker: &'a str) -> Question<'a> {
    Question { text, local_time: Moment::now().local_seconds(), asker, known: None }
}

impl History for Embedded {
    fn search_messages(
        &self,
        scope: &Scope,
        query: &str,
        asker: &str,
        limit: usize,
    ) -> Result<Vec<Match>> {
        let found = self.read(|version| {
            if version == Version::First {
                let captures = first_version::captures(scope)?;
                let texts: Vec<_> = captures.iter().map(|it| &*it.message.note.text).collect();
                let hits = creel_search::rank_texts(query, &texts).into_iter().take(limit);
                return Ok(hits
                    .map(|hit| {
                        Match::new(captures[hit.document as usize].message.clone(), hit.score)
                    })
                    .collect());
            }
            let (rows, _) = self.messages(scope).search(&question(query, asker), limit)?;
            Ok(rows.into_iter().map(|(row, hit)| Match::new(row.entry, hit.score)).collect())
        });
        Ok(found?.unwrap_or_default())
    }

    fn last_said(&self, scope: &Scope, conversation: &str) -> Result<Vec<Entry>> {
        let rows = self.read(|version| match version {
            Version::Current => self.messages(scope).last_in(conversation),
            _ => Ok(Vec::new()),
        });
        Ok(rows?.into_iter().flatten().map(|row| row.entry).collect())
    }

    fn forget_messages(&self, scope: &Scope, words: &str) -> Result<usize> {
        self.delete(|| self.messages(scope).remove_holding(&Topic::of(words)))
    }
}
