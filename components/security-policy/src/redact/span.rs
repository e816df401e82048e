//! A place to mask, and how places become masked text.

use std::ops::Range;

use super::MASK_START;
use super::text::Text;

#[derive(Clone)]
pub struct Span<'a> {
    pub range: Range<usize>,
    pub rule: &'a str,
    /// For a JSON number, how many strings lie around it, as its mask needs quotes of that depth.
    pub quotes: Option<u8>,
}

pub const SENSITIVE_KEY: &str = "sensitive-key";

pub const URL_PASSWORD: &str = "url-password";

pub const BEARER: &str = "bearer-token";

impl<'a> Span<'a> {
    pub fn new(range: Range<usize>, rule: &'a str) -> Self {
        Self { range, rule, quotes: None }
    }

    pub fn write_mask(&self, out: &mut String) {
        let quote = self.quotes.map(|depth| "\\".repeat((1 << depth) - 1) + "\"");
        let quote = quote.as_deref().unwrap_or_default();
        out.extend([quote, MASK_START, self.rule, "]", quote]);
    }

    pub fn mask_len(&self) -> usize {
        MASK_START.len() + self.rule.len() + 1 + self.quotes.map_or(0, |depth| 2 << depth)
    }
}

/// Puts spans in order, and joins those that overlap. Of spans that start together, a token's own
/// rule says more than its name's.
pub fn merge(text: Text, spans: &mut Vec<Span>) {
    // A detector that reads only so far may stop inside a character.
    let is_inside = |at: usize| matches!(text.byte(at), 0x80..0xC0);
    for Span { range, .. } in spans.iter_mut() {
        while range.start > 0 && is_inside(range.start) {
            range.start -= 1;
        }
        while is_inside(range.end) {
            range.end += 1;
        }
    }
    spans.sort_by_key(|span| (span.range.start, span.rule == SENSITIVE_KEY));
    spans.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            kept.quotes = kept.quotes.or(next.quotes);
        }
        overlaps
    });
}

/// The text with merged spans masked.
pub fn replace(text: &str, spans: &[Span]) -> String {
    let growth = |span: &Span| span.mask_len().saturating_sub(span.range.len());
    let mut masked = String::with_capacity(text.len() + spans.iter().map(growth).sum::<usize>());
    let mut copied = 0;
    for span in spans {
        masked.push_str(&text[copied..span.range.start]);
        span.write_mask(&mut masked);
        copied = span.range.end;
    }
    masked + &text[copied..]
}

/// Where a place in the masked text lies in the original. One inside a mask goes to the mask's
/// start, or to its end if `is_end`.
pub fn unmasked_place(spans: &[Span], at: usize, is_end: bool) -> usize {
    let (mut original, mut masked) = (0, 0);
    for span in spans {
        let start = masked + span.range.start - original;
        if at <= start {
            break;
        }
        (original, masked) = (span.range.end, start + span.mask_len());
        if at < masked {
            return if is_end { span.range.end } else { span.range.start };
        }
    }
    original + at - masked
}
