//! Masks secrets in text of any format. Clean text takes one pass.
//!
//! The scanner does not parse. It looks each three bytes up in a static table, and asks a
//! detector only where they could begin something of its kind. Detectors mark spans, which are
//! merged and replaced at the end. Two habits keep this sound:
//!
//! - A span never splits an escape or crosses a quote that could end a JSON string, at any depth
//!   of JSON in a string (see `text`). So JSON stays JSON.
//! - A detector that has read far says where to resume, and is not asked about earlier places. So
//!   the time is linear.

mod anchors;
mod curl;
mod keys;
mod names;
mod pem;
mod personal;
mod prose;
pub mod settings;
mod shapes;
mod text;
mod values;

use std::ops::Range;

use creel_sdk::policy::Redaction;

use self::text::{Text, is_credential_byte};

pub const MASK_START: &str = "[REDACTED:";
/// Masking one secret can uncover another that was joined to it, so such text is scanned again.
const MAX_ROUNDS: usize = 4;
/// Text up to this length is scanned until nothing changes, as that costs next to nothing.
const ALWAYS_RESCANNED: usize = 4096;

/// Looks at one place in the text, and gives the first place that it wants to see next.
type Detector = fn(&mut Scan, usize) -> usize;

struct Span {
    range: Range<usize>,
    rule: &'static str,
    /// For a JSON number, the depth of the quotes that its mask needs.
    quotes: Option<u8>,
}

impl Span {
    /// Whether it is one word between spaces or quotes.
    fn stands_alone(&self, text: Text) -> bool {
        let is_gap = |byte| matches!(byte, 0 | b' ' | b'\n' | b'"');
        is_gap(text.before(self.range.start))
            && is_gap(text.unit(self.range.end).byte)
            && text.run(self.range.start, is_credential_byte) == self.range.end
    }
}

struct Scan<'a> {
    text: Text<'a>,
    exempt: &'a [String],
    spans: Vec<Span>,
    names: names::Names<'a>,
    /// No token that is joined to the word before it starts before here.
    joined_resume: usize,
}

impl Scan<'_> {
    fn mask(&mut self, range: Range<usize>, rule: &'static str) {
        self.mask_as(range, rule, None);
    }

    fn mask_as(&mut self, range: Range<usize>, rule: &'static str, quotes: Option<u8>) {
        let range = self.text.past_escape(range.start)..range.end;
        if !range.is_empty() && !self.exempt.iter().any(|exempt| exempt == rule) {
            self.spans.push(Span { range, rule, quotes });
        }
    }
}

/// `None` if the text holds nothing to mask.
pub fn redact(text: &str, settings: &settings::Redaction) -> Option<Redaction> {
    let (mut masked, mut rules) = (None::<String>, Vec::new());
    for _ in 0..MAX_ROUNDS {
        let text = masked.as_deref().unwrap_or(text);
        let spans = find(text, settings);
        if spans.is_empty() {
            break;
        }
        // A mask that touches nothing uncovers no secret, though it may make a word look like one.
        let is_settled = text.len() > ALWAYS_RESCANNED
            && spans.iter().all(|span| span.stands_alone(Text(text.as_bytes())));
        masked = Some(replace(text, spans, &mut rules));
        if is_settled {
            break;
        }
    }
    Some(Redaction { text: masked?, rules: rules.into_iter().map(String::from).collect() })
}

fn find(text: &str, settings: &settings::Redaction) -> Vec<Span> {
    let mut scan = Scan {
        text: Text(text.as_bytes()),
        exempt: &settings.exempt_rules,
        spans: Vec::new(),
        names: names::Names::default(),
        joined_resume: 0,
    };
    anchors::scan(&mut scan);
    if settings.personal_data {
        personal::scan(&mut scan);
    }
    scan.spans
}

fn replace(text: &str, mut spans: Vec<Span>, rules: &mut Vec<&'static str>) -> String {
    // Of spans that start together, a token's own rule says more than its name's.
    spans.sort_unstable_by_key(|span| {
        (span.range.start, span.quotes.is_none(), span.rule == values::RULE)
    });
    let growth =
        |span: &Span| (MASK_START.len() + span.rule.len() + 3).saturating_sub(span.range.len());
    let mut masked = String::with_capacity(text.len() + spans.iter().map(growth).sum::<usize>());
    let mut copied = 0;
    for Span { range, rule, quotes } in spans {
        if range.start >= copied {
            let quote =
                quotes.map(|depth| "\\".repeat((1 << depth) - 1) + "\"").unwrap_or_default();
            masked.extend([&text[copied..range.start], &quote, MASK_START, rule, "]", &quote]);
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
        copied = copied.max(range.end);
    }
    masked + &text[copied..]
}

/// Whether the text holds one of our masks, or the host's.
pub fn holds_mask(text: &str) -> bool {
    text.split(MASK_START).skip(1).any(|rest| {
        let after_rule = rest.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '-');
        after_rule.len() < rest.len() && after_rule.starts_with(']')
    })
}

pub fn rule_names() -> Vec<&'static str> {
    let mut names = vec![values::RULE, pem::RULE];
    names.extend(shapes::rule_names().chain(personal::RULES));
    names.dedup();
    names
}
