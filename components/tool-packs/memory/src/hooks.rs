//! What happens around an agent's turns.

use creel_sdk::{Failure, MemoryHooks, Result, random};
use creel_search::{Mode, Topic, restates};

use crate::backend::Match;
use crate::caller::Caller;
use crate::config::ScopeMode;
use crate::entry::{MAX_TEXT_BYTES, Note, Origin, clip};
use crate::moment::Moment;
use crate::relevance::Prompt;
use crate::remote::SPEAKER;
use crate::request::{self, Request};
use crate::{Memory, MemoryPack, recall};

/// How many of the best matches are checked for saying what a statement says.
const LIKELY_RESTATEMENTS: usize = 3;

/// Forgetting goes by words, and only the model can tell what says the same in others.
const ON_FORGETTING: &str = "The user asks to forget something. Only memories with those very \
    words are deleted for them. Search memory and sessions for other wordings, and retire what you \
    find. Do not say that it is forgotten unless you have checked.";

impl Memory {
    fn recall(&self, caller: &Caller, prompt: &str) -> Result<Option<String>> {
        let is_forget = |it: &Request| matches!(it, Request::Forget(words) if is_confided(words));
        let asks_to_forget =
            self.config.auto_capture && request::all_in(prompt).iter().any(is_forget);
        let advice = asks_to_forget.then_some(ON_FORGETTING);
        let bytes = self.config.prepare_max_bytes as usize - advice.map_or(0, |it| it.len() + 1);
        let prompt =
            Prompt::new(clip(prompt, MAX_TEXT_BYTES), &caller.author, &caller.conversation);
        let mut found = Vec::new();
        for scope in caller.scopes() {
            if Prompt::asks_for_everything(prompt.text) {
                let latest = self.backend.latest(scope, recall::MAX_ENTRIES)?;
                found.extend(latest.into_iter().map(|entry| Match::new(entry, 1.0)));
            } else {
                found.extend(self.backend.recall(scope, &prompt, bytes)?);
            }
        }
        let parts = recall::render(found, bytes).into_iter().chain(advice.map(String::from));
        Ok(parts.reduce(|recalled, advice| recalled + "\n" + &advice))
    }

    /// The model may have stored it already, as said of "the user".
    fn remember(&self, caller: &Caller, statement: &str) -> Result<()> {
        let (found, _) = self.backend.search(&caller.own, statement, LIKELY_RESTATEMENTS)?;
        let with_subject = format!("user {statement}");
        let says_it =
            |it: &Note| restates(&it.text, statement) && restates(&with_subject, &it.text);
        let stated = |note: Note| note.stated_by(&caller.author, Origin::Asked);
        match found.into_iter().map(|it| it.entry.note).find(says_it) {
            Some(note) => self.backend.restate(&caller.own, &stated(note)),
            None => self
                .backend
                .store(&caller.own, &stated(Note::new(statement, None)?), None)
                .map(drop),
        }
    }

    fn grant(&self, caller: &Caller, request: Request) -> Result<()> {
        match request {
            Request::Remember(statement) => self.remember(caller, statement),
            Request::Forget(words) if is_confided(words) => {
                caller.scopes().try_for_each(|scope| self.forget(scope, words).map(drop))
            }
            Request::ForgetThat => self.forget_last(caller),
            // A scope that several people share is not one person's to erase.
            Request::ForgetEverything if self.config.scope_mode != ScopeMode::Agent => {
                caller.scopes().try_for_each(|scope| self.backend.erase(scope).map(drop))
            }
            Request::Forget(_) | Request::ForgetEverything | Request::Withdrawn => Ok(()),
        }
    }

    fn find_again(&self, caller: &Caller, word: &str, citation: &str) -> Result<()> {
        let (matches, mode) = self.backend.search(&caller.own, word, 1)?;
        if let Mode::Fallback(why) = mode {
            return Err(Failure::unavailable(why));
        }
        if !matches.iter().any(|found| found.entry.citation.to_string() == citation) {
            return Err(Failure::unavailable("Search did not find a memory that was just stored."));
        }
        if !self.recall(caller, word)?.is_some_and(|text| text.contains(citation)) {
            return Err(Failure::unavailable("A memory that was just stored was not recalled."));
        }
        Ok(())
    }
}

/// "Forget the tests" names nothing that was confided.
fn is_confided(words: &str) -> bool {
    let is_self = |word: &str| ["i", "my", "our"].iter().any(|it| word.eq_ignore_ascii_case(it));
    Topic::of(words).has_subject()
        || words.split([' ', '\'', '’']).any(is_self)
        || words.contains('我')
}

impl MemoryHooks for MemoryPack {
    fn recall(&mut self, prompt: &str) -> Result<Option<String>> {
        let (memory, prompt) = (&self.0, prompt.trim());
        if !memory.config.auto_recall || prompt.is_empty() {
            return Ok(None);
        }
        memory.recall(&memory.caller(), prompt)
    }

    fn capture(&mut self, message: &str) -> Result<()> {
        let (memory, message) = (&self.0, message.trim());
        if !memory.config.auto_capture || message.is_empty() {
            return Ok(());
        }
        let (caller, requests) = (memory.caller().attended()?, request::all_in(message));
        requests.iter().try_for_each(|&request| memory.grant(&caller, request))?;
        // A request to forget repeats what is to be forgotten.
        if !requests.iter().all(|request| matches!(request, Request::Remember(_))) {
            return Ok(());
        }
        let text = message.chars().take(memory.config.capture_max_chars as usize - SPEAKER.len());
        let Caller { own, author, conversation, .. } = caller;
        memory
            .backend
            .capture(&own, Note::message(text.collect(), Moment::now(), conversation, Some(author)))
    }

    fn flush(&mut self) -> Result<()> {
        self.0.backend.flush(&self.0.caller().own)
    }

    fn self_test(&mut self) -> Result<String> {
        let (memory, caller, word) = (&self.0, Caller::for_self_test(), &random::id()[..12]);
        let citation =
            memory.backend.store(&caller.own, &Note::new(&format!("Probe {word}"), None)?, None)?;
        let found = memory.find_again(&caller, word, &citation.to_string());
        found.and(memory.backend.retire(&caller.own, &citation))?;
        Ok(format!("stored, found, recalled and retired an entry in {}", memory.backend.name()))
    }
}
