//! The JSON Lines that an import reads.

use std::collections::BTreeMap;

use creel_sdk::{Failure, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::citation::Citation;
use crate::entry::{Entry, MESSAGE_KIND, Note, Origin, check_text, cites_message};
use crate::moment::Moment;
use crate::scope::digest;

/// The longest capture, in characters of four bytes.
const MAX_MESSAGE_BYTES: usize = 80_000;
const MAX_NAME_BYTES: usize = 1024;

#[derive(Deserialize)]
pub struct Line {
    citation: Option<Value>,
    text: String,
    kind: Option<String>,
    time: Option<String>,
    conversation: Option<Value>,
    author: Option<String>,
    origin: Option<Origin>,
    pub agent: Option<String>,
    pub person: Option<String>,
    pub project: Option<String>,
}

/// How often each message has come up. A person may say "yes" twice within a timestamp.
#[derive(Default)]
pub struct Repeats(BTreeMap<String, usize>);

impl Line {
    /// A message's citation is the same at each import, so that it is stored once.
    pub fn into_entry(self, repeats: &mut Repeats) -> Result<Entry> {
        let read = |text: String| {
            Moment::parse(&text)
                .ok_or_else(|| Failure::invalid("`time` must be like 2027-01-31T09:00:00Z."))
        };
        let time = self.time.map(read).transpose()?;
        let conversation =
            self.conversation.map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into));
        if [&conversation, &self.author]
            .into_iter()
            .flatten()
            .any(|name| name.len() > MAX_NAME_BYTES)
        {
            return Err(Failure::invalid(format!(
                "`conversation` and `author` may have {MAX_NAME_BYTES} bytes."
            )));
        }
        // An entry's kind is any text, and may be "message" too.
        let is_message = self.kind.as_deref() == Some(MESSAGE_KIND)
            && self.origin.is_none()
            && (time.is_some() || conversation.is_some());
        if !is_message {
            let note = Note::new(&self.text, self.kind.as_deref())?;
            return Ok(Entry::new(Note { time, author: self.author, origin: self.origin, ..note }));
        }
        check_text(&self.text, MAX_MESSAGE_BYTES)?;
        let time = time.ok_or_else(|| Failure::invalid("A message needs its `time`."))?;
        let note = Note::message(self.text, time, conversation.unwrap_or_default(), self.author);
        let given =
            self.citation.as_ref().and_then(Value::as_str).and_then(|it| Citation::parse(it).ok());
        if let Some(citation) =
            given.filter(|it| cites_message(it) && it.revision == 1 && it.id.len() == 17)
        {
            return Ok(Entry { citation, note });
        }
        let content = digest(&json!(note).to_string());
        let count = *repeats.0.entry(content.clone()).and_modify(|count| *count += 1).or_default();
        Ok(Entry::numbered(&digest(&format!("{content} {count}")), note))
    }
}

/// Hands over each line, and names the one at which anything fails.
pub fn read(lines: &str, mut take: impl FnMut(Line) -> Result<()>) -> Result<()> {
    let lines = lines.trim_start_matches('\u{feff}');
    let mut stream = serde_json::Deserializer::from_str(lines).into_iter::<Line>();
    loop {
        let rest = lines[stream.byte_offset()..].trim_start();
        let taken = match stream.next() {
            None => return Ok(()),
            _ if !rest.starts_with('{') => Err("Each line must be one JSON object.".into()),
            Some(Ok(line)) => take(line).map_err(|it| it.message),
            Some(Err(error)) => Err(format!("{error}.")),
        };
        taken.map_err(|why| {
            let line = lines[..lines.len() - rest.len()].matches('\n').count() + 1;
            Failure::invalid(format!(
                "Nothing was imported. The entry at line {line} is wrong: {why}"
            ))
        })?;
    }
}
