//! Masks secrets in text of any format. `docs/redaction.md` describes the rules.
//!
//! One pass (`anchors`) finds each place where a secret could be. Token shapes and private keys are
//! decided there and then. A sensitive name or a login is followed into the strings that hold it
//! (`layers`), where its value is found (`joints`, `values`) and judged (`verdict`, `unquoted`) by
//! how it looks (`strength`) and by whether the text is code (`form`).
//!
//! No mask crosses the end of a line or of a string, so no line moves and JSON stays JSON. Each
//! detector reads a bounded distance or says where to resume, so the time is linear.

mod anchors;
mod blocks;
mod escapes;
mod expressions;
mod extent;
mod files;
mod form;
mod glance;
mod joints;
mod layers;
mod lines;
mod logins;
mod names;
mod pattern;
mod pem;
mod personal;
mod quotes;
mod records;
mod search;
pub mod settings;
mod shapes;
mod site;
mod span;
mod strength;
mod text;
mod unquoted;
mod values;
mod verdict;
mod words;

use std::ops::Range;
use std::sync::atomic::Ordering;

use creel_sdk::policy::Redaction;

use self::span::Span;
use self::text::Text;

/// How every mask starts. The rule's name and `]` follow.
pub const MASK_START: &str = "[REDACTED:";
/// A mask can change how the rest of its line reads, so short text is searched again until nothing
/// changes, which costs next to nothing.
const MAX_RESEARCHED: usize = 4096;
const MAX_ROUNDS: usize = 4;
const MAX_RULE_NAME: usize = 48;

/// One secret in a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Mask {
    /// The name of the rule that found it.
    pub rule: String,
    /// Its line, counted from 1.
    pub line: usize,
    /// Its bytes in the original text.
    pub range: Range<usize>,
    /// The bytes that stand for it in the masked text. For a JSON number they include quotes.
    pub masked_range: Range<usize>,
}

/// A text with its secrets masked.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// The text as a model would see it.
    pub text: String,
    /// The masks, in order and apart.
    pub masks: Vec<Mask>,
}

/// Masks a text and says where. The name of its `file` helps to tell code from configuration, and
/// is what `exempt-paths` is matched against.
pub fn report(text: &str, file: Option<&str>, settings: &settings::Redaction) -> Report {
    let spans = settled_spans(text, file, settings);
    let (mut line, mut original, mut masked) = (1, 0, 0);
    let mask = |span: &Span| {
        let passed = &text.as_bytes()[original..span.range.start];
        line += memchr::memchr_iter(b'\n', passed).count();
        let start = masked + passed.len();
        (original, masked) = (span.range.end, start + span.mask_len());
        Mask {
            rule: span.rule.into(),
            line,
            range: span.range.clone(),
            masked_range: start..masked,
        }
    };
    Report { masks: spans.iter().map(mask).collect(), text: span::replace(text, &spans) }
}

/// `None` if the text holds nothing to mask.
pub fn redact(text: &str, settings: &settings::Redaction) -> Option<Redaction> {
    let spans = settled_spans(text, None, settings);
    let mut rules: Vec<String> = Vec::new();
    for span in &spans {
        if !rules.iter().any(|rule| rule == span.rule) {
            rules.push(span.rule.into());
        }
    }
    (!spans.is_empty()).then(|| Redaction { text: span::replace(text, &spans), rules })
}

/// The same for a skill, whose instructions show passwords such as `changeme` on purpose.
pub fn redact_skill(text: &str, settings: &settings::Redaction) -> Option<Redaction> {
    settings.spares_samples.store(true, Ordering::Relaxed);
    let redaction = redact(text, settings);
    settings.spares_samples.store(false, Ordering::Relaxed);
    redaction
}

fn settled_spans<'s>(
    text: &str,
    file: Option<&str>,
    settings: &'s settings::Redaction,
) -> Vec<Span<'s>> {
    let mut spans = search::spans(text, file, settings);
    for _ in 1..MAX_ROUNDS {
        if spans.is_empty() || text.len() > MAX_RESEARCHED {
            break;
        }
        let mut more = search::spans(&span::replace(text, &spans), file, settings);
        if more.is_empty() {
            break;
        }
        for Span { range, .. } in &mut more {
            *range = span::unmasked_place(&spans, range.start, false)
                ..span::unmasked_place(&spans, range.end, true);
        }
        spans.append(&mut more);
        span::merge(Text(text.as_bytes()), &mut spans);
    }
    spans
}

/// Whether the text holds one of our masks, or the host's.
pub fn holds_mask(text: &str) -> bool {
    let starts_with_rule = |rest: &str| {
        let end = rest.bytes().take(MAX_RULE_NAME + 1).position(|byte| byte == b']');
        end.is_some_and(|end| is_rule_name(&rest[..end]))
    };
    // OpenClaw shortens a mask that it takes for a secret.
    text.split(MASK_START).skip(1).any(starts_with_rule) || text.contains("[REDAC…")
}

fn is_rule_name(name: &str) -> bool {
    (1..=MAX_RULE_NAME).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// The names of the built-in rules.
pub fn rule_names() -> Vec<&'static str> {
    let mut names = vec![span::SENSITIVE_KEY, pem::RULE, span::URL_PASSWORD, span::BEARER];
    names.extend(shapes::SHAPES.iter().map(|shape| shape.rule).chain(personal::RULES));
    names.dedup();
    names
}
