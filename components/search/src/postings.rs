//! Where a term occurs. Documents are grouped in blocks, so that a write rewrites little and a
//! search reads few rows.

use std::collections::BTreeMap;

use crate::terms::Terms;

/// How many document numbers share a block.
pub const BLOCK_SIZE: u32 = 1 << 11;
const MAX_POSITION: u32 = (1 << 13) - 1;
/// Lengths up to this are exact. Longer ones are kept in steps.
const EXACT_LENGTH: u32 = 128;
const LENGTH_STEP: u32 = 16;

/// A document's slot in its block (11 bits), a position in it (13) and its length (8).
/// Sorting orders these by document, then by position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Occurrence(u32);

impl Occurrence {
    fn new(document: u32, position: u32, length: u32) -> Self {
        let steps = length.saturating_sub(EXACT_LENGTH) / LENGTH_STEP;
        let length = (length.min(EXACT_LENGTH) + steps).min(0xff);
        Self((document % BLOCK_SIZE) << 21 | position.min(MAX_POSITION) << 8 | length)
    }

    pub fn slot(self) -> u32 {
        self.0 >> 21
    }

    pub fn position(self) -> u32 {
        self.0 >> 8 & MAX_POSITION
    }

    pub fn document_length(self) -> u32 {
        let code = self.0 & 0xff;
        code.min(EXACT_LENGTH) + code.saturating_sub(EXACT_LENGTH) * LENGTH_STEP
    }
}

/// A term's sorted occurrences in one block.
pub struct Postings {
    pub term: String,
    pub block: u32,
    pub occurrences: Vec<Occurrence>,
}

impl Postings {
    /// The occurrences of each document in turn.
    pub fn documents(&self) -> impl Iterator<Item = &[Occurrence]> {
        self.occurrences.chunk_by(|a, b| a.slot() == b.slot())
    }
}

/// Two encodings joined end to end are an encoding too.
pub fn encode(occurrences: &[Occurrence]) -> Vec<u8> {
    occurrences.iter().flat_map(|occurrence| occurrence.0.to_le_bytes()).collect()
}

pub fn decode(bytes: &[u8]) -> Vec<Occurrence> {
    let read = |&bytes| Occurrence(u32::from_le_bytes(bytes));
    let mut occurrences: Vec<_> = bytes.as_chunks().0.iter().map(read).collect();
    occurrences.sort_unstable();
    occurrences
}

/// The size of a collection.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub documents: i64,
    pub length: i64,
}

/// Some documents, turned into occurrences by term and block.
#[derive(Default)]
pub struct Inverted {
    pub postings: BTreeMap<(String, u32), Vec<Occurrence>>,
    pub totals: Totals,
}

impl Inverted {
    pub fn of(documents: &[(u32, &str)]) -> Self {
        let mut inverted = Self::default();
        for &(document, text) in documents {
            let terms = Terms::of(text);
            inverted.totals.documents += 1;
            inverted.totals.length += i64::from(terms.length);
            for term in terms.all {
                let occurrences = inverted.postings.entry((term.text, document / BLOCK_SIZE));
                occurrences.or_default().push(Occurrence::new(
                    document,
                    term.position,
                    terms.length,
                ));
            }
        }
        inverted
    }
}
