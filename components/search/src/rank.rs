//! Keyword ranking: BM25 with a lower bound, other forms of a word, and nearness of the words.

use std::collections::BTreeMap;

use crate::bm25::{self, Bm25};
use crate::postings::{BLOCK_SIZE, Inverted, Postings, Totals};
use crate::query::{self, Wanted};
use crate::terms::Origin;

const BM25: Bm25 = Bm25 { saturation: 1.2, length_penalty: 0.6 };
/// The share of a term's score that it earns by being there at all.
const PRESENCE: f32 = 0.25;
/// What two neighbours in the query add when they are side by side in the document.
const NEARNESS: f32 = 0.3;
const NEAR_POSITIONS: u32 = 5;
/// Only so many of a word's occurrences in a document are compared, as each meets each.
const NEAR_OCCURRENCES: usize = 16;
/// How many of the best documents are looked at for nearness, at least.
const SHORTLIST: usize = 64;
/// A long prompt is about several things, and a document need not cover more terms than this.
const TERMS_TO_COVER: usize = 8;

/// How the share of a query that a document covers becomes its score.
#[derive(Clone, Copy)]
pub struct Scale {
    /// What a word that no document holds counts for, among what a document should cover.
    unknown_word_share: f32,
    steepness: f32,
}

impl Scale {
    /// For prompts, which say more than they ask. Covering all scores 0.9, and three tenths 0.5.
    pub const LENIENT: Self = Self { unknown_word_share: 0.4, steepness: 2.3 };
    /// For keywords, which all matter. Covering all scores 0.8, and 43% of them 0.5.
    pub const STRICT: Self = Self { unknown_word_share: 1.0, steepness: 1.6 };
}

/// A document that matches a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The number that it was indexed under.
    pub document: u32,
    /// From 0 to 1: how much of the query it covers, whatever else was found.
    pub score: f32,
}

/// Keeps the best hits, best first. Of equals, the later document wins.
pub fn keep_best(hits: &mut Vec<Hit>, limit: usize) {
    hits.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(b.document.cmp(&a.document)));
    hits.truncate(limit);
}

/// Ranks a few texts without an index. A hit's number is its text's place in the list.
pub fn rank_texts(query: &str, texts: &[&str]) -> Vec<Hit> {
    let inverted = Inverted::of(&(0..).zip(texts.iter().copied()).collect::<Vec<_>>());
    let postings = inverted.postings.into_iter();
    let postings: Vec<_> = postings
        .map(|((term, block), occurrences)| Postings { term, block, occurrences })
        .collect();
    rank(&query::parse(query), &postings, inverted.totals, texts.len(), Scale::LENIENT)
}

/// Stored occurrences that answer to one term of the query.
pub struct Source<'a> {
    pub wanted: usize,
    pub weight: f32,
    pub postings: &'a Postings,
}

/// What a document has earned so far.
#[derive(Clone, Copy, Default)]
struct Tally {
    total: f32,
    /// The term that it last earned for, and how much: of a word's forms only the best counts.
    last: (usize, f32),
    matches: bool,
}

/// Ranks the documents in `postings`, which must be sorted by term.
pub fn rank(
    query: &[Wanted],
    postings: &[Postings],
    totals: Totals,
    limit: usize,
    scale: Scale,
) -> Vec<Hit> {
    let (weights, blocks) = weigh(query, postings, totals, scale);
    let average_length = (totals.length as f32 / totals.documents as f32).max(1.0);
    let shortlist = limit.max(SHORTLIST);
    let mut tallies = vec![Tally::default(); BLOCK_SIZE as usize];
    let (mut hits, mut to_beat) = (Vec::new(), 0.0);
    for (block, sources) in blocks.iter().rev() {
        sources.iter().for_each(|source| tally(source, query, average_length, &mut tallies));
        for (slot, tally) in tallies.iter_mut().enumerate().rev() {
            let Tally { total: score, matches, .. } = std::mem::take(tally);
            if matches && score > to_beat {
                hits.push(Hit { document: block * BLOCK_SIZE + slot as u32, score });
                if hits.len() == 2 * shortlist {
                    keep_best(&mut hits, shortlist);
                    to_beat = hits[shortlist - 1].score;
                }
            }
        }
    }
    keep_best(&mut hits, shortlist);

    let full_cover = full_cover(weights);
    for hit in &mut hits {
        let near = nearness(hit.document, &blocks[&(hit.document / BLOCK_SIZE)], query);
        hit.score = 1.0 - (-scale.steepness * (hit.score + near) / full_cover).exp();
    }
    keep_best(&mut hits, limit);
    hits
}

/// The weight of each term of the query, and each block's sources in the query's order.
pub fn weigh<'a>(
    query: &[Wanted],
    postings: &'a [Postings],
    totals: Totals,
    scale: Scale,
) -> (Vec<f32>, BTreeMap<u32, Vec<Source<'a>>>) {
    let rarity = |holders: usize| bm25::rarity(totals.documents as f32, holders);
    let holders = |blocks: &[Postings]| blocks.iter().map(|b| b.documents().count()).sum::<usize>();
    let stored: Vec<_> = postings.chunk_by(|a, b| a.term == b.term).collect();
    let mut blocks = BTreeMap::<u32, Vec<Source>>::new();
    let mut weights = Vec::new();
    for (index, wanted) in query.iter().enumerate() {
        let forms: Vec<_> = stored
            .iter()
            .filter_map(|&form| Some((form, wanted.worth_of(&form[0].term)?, holders(form))))
            .collect();
        let exact = forms.iter().find(|form| form.1 == 1.0).map_or(0, |form| form.2);
        let expected = if wanted.origin == Origin::Word || wanted.origin == Origin::Character {
            scale.unknown_word_share * wanted.weight * rarity(1)
        } else {
            0.0
        };
        weights.push(if exact > 0 { wanted.weight * rarity(exact) } else { expected });
        for (form, worth, holders) in forms {
            // A rare form of a common word is no better than the word.
            let weight = wanted.weight * worth * rarity(holders.max(exact));
            weights[index] = weights[index].max(weight);
            for postings in form {
                let source = Source { wanted: index, weight, postings };
                blocks.entry(postings.block).or_default().push(source);
            }
        }
    }
    (weights, blocks)
}

fn tally(source: &Source, query: &[Wanted], average_length: f32, tallies: &mut [Tally]) {
    let suffices = query[source.wanted].suffices();
    let frequency_of = BM25.frequency(average_length);
    for occurrences in source.postings.documents() {
        let (count, first) = (occurrences.len() as f32, occurrences[0]);
        let frequency = frequency_of(count, first.document_length() as f32);
        let earned = source.weight * (PRESENCE + (1.0 - PRESENCE) * frequency);
        let tally = &mut tallies[first.slot() as usize];
        let before = if tally.last.0 == source.wanted { tally.last.1 } else { 0.0 };
        tally.total += (earned - before).max(0.0);
        tally.last = (source.wanted, earned.max(before));
        tally.matches |= suffices;
    }
}

pub fn full_cover(mut weights: Vec<f32>) -> f32 {
    weights.sort_unstable_by(|a, b| b.total_cmp(a));
    weights.iter().take(TERMS_TO_COVER).sum::<f32>().max(f32::MIN_POSITIVE)
}

/// What a document earns for holding the query's words close together.
pub fn nearness(document: u32, sources: &[Source], query: &[Wanted]) -> f32 {
    let slot = document % BLOCK_SIZE;
    let words = sources.iter().filter(|source| query[source.wanted].origin == Origin::Word);
    let mut present = words.filter_map(|source| {
        let all = &source.postings.occurrences;
        let from = &all[all.partition_point(|occurrence| occurrence.slot() < slot)..];
        let first = from.iter().take(NEAR_OCCURRENCES);
        let own = &from[..first.take_while(|occurrence| occurrence.slot() == slot).count()];
        (!own.is_empty()).then_some((source, own))
    });
    let Some(mut previous) = present.next() else { return 0.0 };
    let mut earned = 0.0;
    for (source, own) in present {
        if source.wanted == previous.0.wanted {
            continue;
        }
        let gaps =
            own.iter().flat_map(|a| previous.1.iter().map(|b| a.position().abs_diff(b.position())));
        if let Some(gap) = gaps.filter(|gap| (1..=NEAR_POSITIONS).contains(gap)).min() {
            earned += NEARNESS * source.weight.min(previous.0.weight) / gap as f32;
        }
        previous = (source, own);
    }
    earned
}
