//! What happens around an agent's turns.

use creel_sdk::{Failure, MemoryHooks, Result, random};
use creel_search::Mode;

use crate::entry::{MAX_TEXT_BYTES, Note, clip};
use crate::scope::Scope;
use crate::statement::SPEAKER;
use crate::{Memory, MemoryPack, recall};

impl Memory {
    fn recall(&self, scope: &Scope, prompt: &str) -> Result<Option<String>> {
        let bytes = self.config.prepare_max_bytes as usize;
        let items = self.backend.recall(scope, clip(prompt, MAX_TEXT_BYTES), bytes)?;
        Ok(recall::render(&items, bytes))
    }

    fn find_again(&self, scope: &Scope, word: &str, citation: &str) -> Result<()> {
        let (matches, mode) = self.backend.search(scope, word, 1)?;
        if let Mode::Fallback(why) = mode {
            return Err(Failure::unavailable(why));
        }
        if !matches.iter().any(|found| found.entry.citation.to_string() == citation) {
            return Err(Failure::unavailable("Search did not find a memory that was just stored."));
        }
        if !self.recall(scope, word)?.is_some_and(|text| text.contains(citation)) {
            return Err(Failure::unavailable("A memory that was just stored was not recalled."));
        }
        Ok(())
    }
}

impl MemoryHooks for MemoryPack {
    fn recall(&mut self, prompt: &str) -> Result<Option<String>> {
        let (memory, prompt) = (&self.0, prompt.trim());
        if !memory.config.auto_recall || prompt.is_empty() {
            return Ok(None);
        }
        memory.recall(&memory.scope(), prompt)
    }

    fn capture(&mut self, message: &str) -> Result<()> {
        let (memory, message) = (&self.0, message.trim());
        if !memory.config.auto_capture || message.is_empty() {
            return Ok(());
        }
        let source = SPEAKER.chars().chain(message.chars());
        let source: String = source.take(memory.config.capture_max_chars as usize).collect();
        memory.backend.capture(&memory.scope(), &source)
    }

    fn flush(&mut self) -> Result<()> {
        self.0.backend.flush(&self.0.scope())
    }

    fn self_test(&mut self) -> Result<String> {
        let (memory, scope, word) = (&self.0, Scope::for_self_test(), &random::id()[..12]);
        let citation =
            memory.backend.store(&scope, &Note::new(&format!("Probe {word}"), None)?, None)?;
        let found = memory.find_again(&scope, word, &citation.to_string());
        found.and(memory.backend.retire(&scope, &citation))?;
        Ok(format!("stored, found, recalled and retired an entry in {}", memory.backend.name()))
    }
}
