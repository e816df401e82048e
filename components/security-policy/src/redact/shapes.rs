//! Secrets that are known by their own shape, wherever they stand. `shapes.tsv` lists them.

use std::ops::Range;
use std::sync::OnceLock;

use super::pattern::{Pattern, Runs};
use super::span::Span;
use super::text::{Text, cut, is_among, is_base64, is_credential_byte};
use super::words::{is_wordy, looks_generated};

const TABLE: &str = include_str!("shapes.tsv");
/// The most that precedes a token's fixed characters.
const MAX_LEAD: usize = 48;
/// A longer run that is joined to the word before it is encoded data.
const MAX_JOINED: usize = 256;
/// So much base64 beside a match makes it a part of encoded data.
const ENCODED_RUN: usize = 48;

#[derive(Clone, Copy)]
pub struct Shape {
    pub rule: &'static str,
    pub pattern: &'static str,
    /// The pattern of what precedes `pattern`. Mostly empty.
    lead: &'static str,
}

/// The table is read at compile time, so that a launch pays nothing for it.
pub static SHAPES: [Shape; COUNT] = {
    let mut shapes = [Shape { rule: "", pattern: "", lead: "" }; COUNT];
    let (mut rest, mut index) = (TABLE, 0);
    while let Some((row, after)) = next_row(rest) {
        let (rule, row) = cut(row, b'\t');
        let (pattern, lead) = cut(row, b'\t');
        shapes[index] = Shape { rule, pattern, lead };
        (rest, index) = (after, index + 1);
    }
    shapes
};

const COUNT: usize = {
    let (mut rest, mut count) = (TABLE, 0);
    while let Some((_, after)) = next_row(rest) {
        (rest, count) = (after, count + 1);
    }
    count
};

/// Each is parsed when its fixed characters are first seen.
static PATTERNS: [OnceLock<Option<Pattern>>; COUNT] = [const { OnceLock::new() }; COUNT];

const fn next_row(mut table: &str) -> Option<(&str, &str)> {
    while !table.is_empty() {
        let (line, rest) = cut(table, b'\n');
        if !matches!(line.trim_ascii_end().as_bytes(), [] | [b'#', ..]) {
            return Some((line.trim_ascii_end(), rest));
        }
        table = rest;
    }
    None
}

impl Shape {
    pub fn source(&self) -> String {
        [self.lead, self.pattern].concat()
    }
}

#[derive(Default)]
pub struct Finder {
    runs: Runs,
    last: Range<usize>,
}

impl Finder {
    /// The token of this row, if its `fixed` characters are here.
    pub fn find(&mut self, text: Text, row: usize, fixed: Range<usize>) -> Option<Span<'static>> {
        let shape = &SHAPES[row];
        let pattern =
            PATTERNS[row].get_or_init(|| Pattern::parse(&shape.source()).ok()).as_ref()?;
        let most_lead = if shape.lead.is_empty() { 0 } else { MAX_LEAD };
        let earliest = text.run_back(fixed.start, most_lead, is_credential_byte);
        let (start, mut end) = (earliest..=fixed.start).find_map(|start| {
            Some((start, pattern.end(text, start, &mut self.runs).filter(|&end| end >= fixed.end)?))
        })?;
        // A full stop ends the sentence.
        end -= usize::from(text.before(end) == b'.');
        if self.last.contains(&start) && end <= self.last.end
            || shape.lead.is_empty() && !is_token(text, fixed, end)
        {
            return None;
        }
        self.last = start..end;
        Some(Span::new(text.past_escape(start)..end, shape.rule))
    }
}

/// Tells a token from a name, a placeholder and encoded data that match its pattern.
fn is_token(text: Text, fixed: Range<usize>, end: usize) -> bool {
    let prefix = &text.0[fixed.clone()];
    let body = &text.0[fixed.end..end.clamp(fixed.end, fixed.end + MAX_JOINED + 1)];
    // As in `sk-ssh-ed25519-cert-v01`.
    let is_short = |part: &[u8]| part.len() < 9 && !part.iter().any(u8::is_ascii_uppercase);
    let is_name = prefix.len() == 3 && body.split(|&byte| byte == b'-').all(is_short);
    if is_name
        || body.iter().any(u8::is_ascii_lowercase) && is_wordy(body)
        || body.ends_with(b"xxxxxxxx")
    {
        return false;
    }
    let is_plain = text.0[fixed.start..fixed.end + body.len()].iter().all(|&byte| is_base64(byte));
    if text.starts_word(fixed.start) {
        let before = &text.0[text.run_back(fixed.start, ENCODED_RUN, is_base64)..fixed.start];
        let is_inside = before.len() == ENCODED_RUN && !before.ends_with(b"=");
        return !(is_plain && (text.byte(end) == b'+' || is_inside && looks_generated(before)));
    }
    // `task-` and `disk-` end in a prefix, and base64 holds every short one sooner or later.
    let has = |kind: fn(&u8) -> bool| body.iter().any(kind);
    let is_unmistakable = match prefix {
        b"AKIA" | b"ASIA" => body.len() == 16 && !is_base64(text.byte(end)),
        [b'e', b'y', b'J', ..] => !is_plain,
        _ => {
            prefix.iter().any(|byte| is_among(*byte, b"_-"))
                && (if prefix.len() > 3 { 0 } else { 32 }..=MAX_JOINED).contains(&body.len())
                && has(u8::is_ascii_uppercase)
                && has(u8::is_ascii_lowercase)
                && looks_generated(body)
        }
    };
    is_unmistakable && !text.has_mask(end)
}
