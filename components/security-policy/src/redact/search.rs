//! Runs every rule over a text once.

use super::anchors::{self, Anchor};
use super::layers::{Hit, Lead};
use super::pattern::Runs;
use super::settings::Redaction;
use super::site::Layer;
use super::span::{self, Span};
use super::text::Text;
use super::{files, form, logins, names, pem, personal, shapes};

/// The content of a result starts within this distance of the result's start.
const MAX_ENVELOPE: usize = 1024;

/// The secrets of a text, in order and apart.
pub fn spans<'s>(source: &str, file: Option<&str>, settings: &'s Redaction) -> Vec<Span<'s>> {
    if file.is_some_and(|file| settings.spares_file(file)) {
        return Vec::new();
    }
    let text = Text(source.as_bytes());
    let (mut spans, mut hits, mut names_files) = (Vec::new(), Vec::new(), false);
    let (mut tokens, mut names) = (shapes::Finder::default(), names::Reader::default());
    anchors::scan(text, |anchor, at| match anchor {
        Anchor::Shape { row, fixed } => {
            spans.extend(tokens.find(text, row.into(), at..at + usize::from(fixed)));
        }
        Anchor::Name => hits.extend(names.read(text, at).map(|name| {
            let lead = Lead::Name { length: name.range.len() as u8, kind: name.kind };
            Hit { at: name.range.start, lead }
        })),
        Anchor::ChineseName => {
            let at = at - usize::from(text.before(at) == b'\\' && text.byte(at) == b'u');
            hits.extend(names::chinese(text, at).map(|_| Hit { at, lead: Lead::ChineseName }));
        }
        Anchor::Login(kind) if logins::is_likely(text, kind, at) => {
            hits.push(Hit { at, lead: Lead::Login(kind) });
        }
        Anchor::Login(_) => {}
        Anchor::KeyArmour => pem::at_armour(text, at, &mut spans),
        Anchor::PathMember => names_files |= files::is_path_member(text, at),
    });
    for start in content_starts(text) {
        pem::at_start(text, start, &mut spans);
    }
    add_matches(text, settings, &mut hits);
    if settings.personal_data {
        personal::scan(text, &mut spans);
    }
    if spans.is_empty() && hits.is_empty() {
        return spans;
    }
    // What a file of the caller's says about other files is only content.
    let files = if names_files && file.is_none() { files::find(source) } else { Vec::new() };
    if !hits.is_sorted_by_key(|hit| hit.at) {
        hits.sort_unstable_by_key(|hit| hit.at);
    }
    let file_form = file.and_then(form::of_file);
    let layer = Layer { text, file_form, files: &files, outer: None, depth: 0, double_quotes: 0 };
    layer.search(&mut hits, settings, &mut spans);
    settings.drop_exempt(text.0, &mut spans);
    if !settings.exempt_paths.is_empty() {
        let spared: Vec<_> =
            files.into_iter().filter(|it| settings.spares_file(&it.name)).collect();
        spans.retain(|span| files::name_at(&spared, span.range.start).is_none());
    }
    span::merge(text, &mut spans);
    spans
}

/// The start of the text, and of each string that is the value of one of its first members.
fn content_starts(text: Text) -> impl Iterator<Item = usize> {
    let is_value = move |quote: &usize| {
        text.before(text.run_back(*quote, 8, |byte| matches!(byte, b'\\' | b' '))) == b':'
    };
    let quotes = memchr::memchr_iter(b'"', text.until(MAX_ENVELOPE).0);
    quotes.filter(is_value).map(|quote| quote + 1).chain([0])
}

/// Adds the matches of the operator's patterns. Each starts a word, and ends with one.
fn add_matches(text: Text, settings: &Redaction, hits: &mut Vec<Hit>) {
    for (index, (_, pattern)) in settings.compiled.iter().enumerate() {
        let (is_first, mut runs, mut at) = (pattern.first_bytes(), Runs::default(), 0);
        while at < text.0.len() {
            at = text.run(at, |byte| !is_first[usize::from(byte)]);
            let starts_word = || text.starts_word(at) || !text.byte(at).is_ascii_alphanumeric();
            let can_start = at < text.0.len() && starts_word() && text.past_escape(at) == at;
            let Some(end) = can_start.then(|| pattern.end(text, at, &mut runs)).flatten() else {
                at += 1;
                continue;
            };
            let end = text.run(end, |byte| byte.is_ascii_alphanumeric());
            hits.push(Hit { at, lead: Lead::Match { length: end - at, pattern: index } });
            at = end;
        }
    }
}
