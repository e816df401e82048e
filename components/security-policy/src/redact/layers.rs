//! Follows the places that may lead to a secret into the strings that hold them.
//!
//! The content of a string is decoded and read as a text of its own. So a detector sees plain text
//! at any depth of JSON in JSON, and no mask can cross the end of a string or split an escape.

use std::cell::Cell;
use std::ops::Range;

use super::escapes::Encoding;
use super::names::{self, Kind, Name};
use super::quotes::{Cursor, Quoted};
use super::settings::Redaction;
use super::site::{Layer, Site};
use super::span::{self, Span};
use super::text::{Text, is_among};
use super::{files, form, joints, logins, pattern, values};

/// Each level of strings within strings reads its text again.
const MAX_DEPTH: u8 = 12;
/// Of a long string, the whole lines within this distance of a hit are decoded.
const MARGIN: usize = 4096;

/// A place that may lead to a secret.
#[derive(Clone, Copy)]
pub struct Hit {
    pub at: usize,
    pub lead: Lead,
}

#[derive(Clone, Copy)]
pub enum Lead {
    Name {
        length: u8,
        kind: Kind,
    },
    ChineseName,
    Login(logins::Kind),
    /// A match of the operator's pattern with this index.
    Match {
        length: usize,
        pattern: usize,
    },
}

impl Hit {
    fn name(self, text: Text) -> Option<Name> {
        match self.lead {
            Lead::Name { length, kind } => {
                let range = self.at..self.at + usize::from(length);
                (range.end <= text.0.len()).then_some(Name { range, kind })
            }
            Lead::ChineseName => names::chinese(text, self.at),
            _ => None,
        }
    }
}

impl Layer<'_> {
    /// Adds the secrets to which these hits, which are in order, lead.
    pub fn search<'s>(&self, hits: &mut [Hit], settings: &'s Redaction, spans: &mut Vec<Span<'s>>) {
        if hits.is_empty() || self.depth > MAX_DEPTH {
            return;
        }
        if Encoding::Colours.is_in(self.text) {
            let layer = Layer { depth: self.depth + 1, files: &[], ..*self };
            return layer.search_decoded(Encoding::Colours, hits, settings, spans);
        }
        let (mut cursor, surroundings) = (Cursor::default(), Cell::new(None));
        let (mut rest, mut resume) = (hits, 0);
        while let Some(&hit) = rest.first() {
            let string = cursor.string_around(self.text, hit.at);
            let (line, outside) = (cursor.line.clone(), cursor.outside);
            let site = Site { layer: self, line, outside, surroundings: &surroundings };
            let Some(string) = string else {
                match hit.lead {
                    Lead::Login(kind) => logins::mask(&site, kind, hit.at, spans),
                    Lead::Match { length, pattern } => {
                        let rule = &settings.compiled[pattern].0;
                        spans.push(self.matched(hit.at..hit.at + length, rule));
                    }
                    _ if hit.at < resume => {}
                    _ => resume = follow(&site, hit.name(self.text), None, spans),
                }
                rest = &mut rest[1..];
                continue;
            };
            cursor.outside = string.end;
            let inside;
            let count = rest.iter().take_while(|hit| hit.at < string.end).count();
            (inside, rest) = rest.split_at_mut(count);
            let last = inside.last().and_then(|hit| hit.name(self.text));
            let name = last.filter(|name| name.range.end == string.content.end);
            let count = count - usize::from(name.is_some());
            if string.start >= resume {
                resume = follow(&site, name, Some(&string), spans);
            }
            search_string(&site, &string, &mut inside[..count], settings, spans);
        }
    }

    fn search_decoded<'s>(
        &self,
        encoding: Encoding,
        hits: &mut [Hit],
        settings: &'s Redaction,
        spans: &mut Vec<Span<'s>>,
    ) {
        let plain = encoding.decode(self.text, hits.iter_mut().map(|hit| &mut hit.at));
        let mut found = Vec::new();
        Layer { text: Text(&plain), ..*self }.search(hits, settings, &mut found);
        settings.drop_exempt(&plain, &mut found);
        span::merge(Text(&plain), &mut found);
        if !found.is_empty() {
            encoding.restore(self.text, found.iter_mut().map(|span| &mut span.range));
            spans.append(&mut found);
        }
    }

    /// The span for a match outside any string. One within a JSON number takes all of the number.
    fn matched<'s>(&self, range: Range<usize>, rule: &'s str) -> Span<'s> {
        let text = self.text;
        // The match is shorter here if it took in the end of a colour code.
        let range = range.start..text.until(range.end).run(range.start, pattern::can_match);
        let is_numeric = |byte: u8| byte.is_ascii_digit() || is_among(byte, b"+-.eE");
        let start = text.run_back(range.start, 64, is_numeric);
        let end = text.until(range.end + 64).run(range.start, is_numeric);
        let is_value = end >= range.end
            && matches!(text.0[..start].trim_ascii_end().last(), Some(b':' | b',' | b'['))
            && matches!(text.rest(end).trim_ascii_start().first(), Some(b',' | b']' | b'}'))
            && matches!(text.0.trim_ascii_start().first(), Some(b'{' | b'['));
        match is_value {
            true => Span { range: start..end, rule, quotes: Some(self.double_quotes) },
            false => Span::new(range, rule),
        }
    }
}

/// Masks the value of a name, and says where to look for the next name.
fn follow(
    site: &Site,
    name: Option<Name>,
    quoted: Option<&Quoted>,
    spans: &mut Vec<Span>,
) -> usize {
    let joined = name.and_then(|name| joints::read(site, name, quoted));
    joined.map_or(0, |(key, at)| values::mask(site, &key, at, spans))
}

fn search_string<'s>(
    site: &Site,
    string: &Quoted,
    mut hits: &mut [Hit],
    settings: &'s Redaction,
    spans: &mut Vec<Span<'s>>,
) {
    let outer = site.layer;
    let content = outer.text.until(string.content.end);
    let mut from = string.content.start;
    // A hit on a quote itself leads nowhere.
    let count = hits.partition_point(|hit| hit.at < string.content.end);
    let skipped = hits[..count].partition_point(|hit| hit.at < from);
    hits = &mut hits[skipped..count];
    while let Some(first) = hits.first() {
        let start = line_break_before(content, from, first.at.saturating_sub(MARGIN));
        let (mut end, mut count) = (start, 0);
        while let Some(hit) = hits.get(count).filter(|hit| count == 0 || hit.at < end + MARGIN) {
            if hit.at + MARGIN > end {
                end = block_end(content, hit.at + 2 * MARGIN);
            }
            count += 1;
        }
        let near;
        (near, hits) = hits.split_at_mut(count);
        near.iter_mut().for_each(|hit| hit.at -= start);
        let layer = Layer {
            text: Text(&content.0[start..end]),
            file_form: files::name_at(outer.files, start).and_then(form::of_file),
            files: &[],
            outer: Some((site, string.start)),
            depth: outer.depth + 1,
            double_quotes: outer.double_quotes + u8::from(string.mark == b'"'),
        };
        let known = spans.len();
        layer.search_decoded(Encoding::Backslashes, near, settings, spans);
        for span in &mut spans[known..] {
            span.range = start + span.range.start..start + span.range.end;
        }
        from = end;
    }
}

/// Whether an escaped line break of this level starts here.
fn is_line_break(content: Text, at: usize) -> bool {
    content.has(at, "\\n") && content.before(at) != b'\\'
}

fn line_break_before(content: Text, earliest: usize, at: usize) -> usize {
    (earliest..at).rfind(|&at| is_line_break(content, at)).unwrap_or(earliest)
}

/// The first line break from here on that no indented line follows.
fn block_end(content: Text, at: usize) -> usize {
    let ends_block = |at: &usize| is_line_break(content, *at) && content.byte(at + 2) != b' ';
    (at..content.0.len()).find(ends_block).unwrap_or(content.0.len())
}
