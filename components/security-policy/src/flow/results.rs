//! What a result vouches for, and the links that stood in it.

use std::collections::BTreeSet;

use creel_sdk::facts::Facts;
use creel_sdk::{Body, Content, Document, Effect, Output};
use serde_json::{Deserializer, Value};

use super::words::{add_keys, links, whole_key};

/// Of a result with more, the rest vouches for nothing.
const MAX_KEYS: usize = 8192;

/// Anyone can be a sender.
const SENDERS: [&str; 4] = ["from", "sender", "replyto", "author"];

fn is_sender(name: &str) -> bool {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    let name: String = letters.take(8).collect::<String>().to_lowercase();
    SENDERS.iter().any(|start| name.starts_with(start))
}

#[derive(Default)]
pub struct Reading {
    pub vouched: BTreeSet<String>,
    pub links: BTreeSet<String>,
}

/// How far the values in a part of a result are trusted.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    None,
    WholeValues,
    Words,
}

impl Reading {
    pub fn of_result(facts: &Facts, output: &Output) -> Self {
        let is_read = facts.effect == Some(Effect::Read) && !facts.has_failed;
        let trust = match is_read {
            true if !facts.untrusted && !facts.echoes => Trust::Words,
            true if facts.vouches.iter().any(|field| field == "*") => Trust::WholeValues,
            _ => Trust::None,
        };
        let fields = if is_read { &*facts.vouches } else { &[] };
        let has_links = !facts.echoes && (is_read || facts.untrusted);
        let mut reading = Self::default();
        if trust == Trust::None && fields.is_empty() && !has_links {
            return reading;
        }
        let texts = output.content.iter().filter_map(|block| match block {
            Content::Text(text) | Content::Document(Document { body: Body::Text(text), .. }) => {
                Some(text)
            }
            Content::Link(link) => Some(&link.uri),
            _ => None,
        });
        for text in texts.chain(&output.structured) {
            reading.add_text(text, trust, fields);
        }
        reading.links.retain(|_| has_links);
        reading
    }

    /// `fields` count only in the JSON of a whole block, as a stranger can put JSON into a string.
    pub fn add_text(&mut self, text: &str, trust: Trust, fields: &[String]) {
        let may_be_json = text.trim_start().starts_with(['{', '[']);
        let values = may_be_json.then(|| Deserializer::from_str(text).into_iter().collect());
        if let Some(Ok::<Vec<Value>, _>(values)) = values {
            return values.iter().for_each(|value| self.add_value(value, trust, fields));
        }
        let room = MAX_KEYS.saturating_sub(self.links.len());
        self.links.extend(links(text).take(room).map(String::from));
        match trust {
            Trust::Words => {
                let is_senders =
                    |line: &&str| line.split_once(':').is_some_and(|(name, _)| is_sender(name));
                let lines = text.lines().filter(|line| !is_senders(line));
                lines.for_each(|line| add_keys(line, &mut self.vouched, MAX_KEYS));
            }
            Trust::WholeValues if self.vouched.len() < MAX_KEYS => {
                self.vouched.insert(whole_key(text));
            }
            _ => {}
        }
    }

    fn add_value(&mut self, value: &Value, trust: Trust, fields: &[String]) {
        match value {
            Value::String(text) => self.add_text(text, trust, &[]),
            Value::Number(number) => self.add_text(&number.to_string(), trust, fields),
            Value::Array(items) => {
                items.iter().for_each(|item| self.add_value(item, trust, fields))
            }
            // A block of MCP content, as an agent hands it on.
            Value::Object(block)
                if block.get("type").is_some_and(|it| it == "text")
                    && block.len() == 2
                    && block.contains_key("text") =>
            {
                self.add_text(block["text"].as_str().unwrap_or_default(), trust, fields);
            }
            Value::Object(members) => {
                for (name, member) in members {
                    let trust = match is_sender(name) {
                        _ if fields.contains(name) => Trust::Words,
                        true => Trust::None,
                        false => trust,
                    };
                    // A table may be keyed by what it is about.
                    self.add_text(name, trust, &[]);
                    self.add_value(member, trust, fields);
                }
            }
            _ => {}
        }
    }
}
