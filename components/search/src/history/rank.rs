//! Ranks messages. Each earns for the question's words in it and around it, then for its sitting
//! and its date, and is then weighed by who said it and by how much it tells.

use std::collections::BTreeMap;

use super::question::Reading;
use super::timeline::{Record, Records};
use crate::bm25::{self, Bm25};
use crate::dates::Period;
use crate::postings::{BLOCK_SIZE, Postings, Totals};
use crate::rank::{self, Hit, Scale, Source, keep_best};

/// After a longer silence, a conversation's next message begins a new sitting.
const SITTING_GAP_MINUTES: u32 = 6 * 60;
/// A long message is likelier to tell something, so length counts little against it.
const BM25: Bm25 = Bm25 { saturation: 0.9, length_penalty: 0.35 };

/// What a word is worth to the next two messages, and to the two before. The second on either
/// side is usually by the same author.
const TO_LATER: [f32; 2] = [0.45, 0.35];
const TO_EARLIER: [f32; 2] = [0.3, 0.25];
/// An answer seldom repeats the words of its question.
const TO_ANSWER: f32 = 0.7;
/// What a neighbour's word is worth to a message that has the word itself, in proportion.
const ECHO: f32 = 0.3;

/// These are shares of what the best message earned for words.
const SITTING_BONUS: f32 = 0.4;
const DATE_BONUS: f32 = 0.7;
const BASE: f32 = 0.02;

/// People tell of a thing for some days after it.
const DAYS_OF_TELLING: i32 = 14;
const OTHER_AUTHOR_WORTH: f32 = 0.6;
/// For a question that asks when, a message that names a time. Such messages also report events.
const TIME_NAMED_WORTH: [f32; 2] = [1.08, 1.3];
const ABOUT_SELF_WORTH: f32 = 1.12;
const QUESTION_WORTH: f32 = 0.92;
/// A message of no length is worth this share of one of `TELLING_BYTES`.
const SHORT_WORTH: f32 = 0.75;
const TELLING_BYTES: u32 = 200;

const SHORTLIST: usize = 64;
const NONE: u32 = u32::MAX;

/// A message's sitting, and its neighbours there.
#[derive(Clone, Copy)]
struct Place {
    sitting: u32,
    earlier: u32,
    later: u32,
}

/// Each message's place, and the size of each sitting.
fn places(records: &[Record]) -> (Vec<Place>, Vec<f32>) {
    let mut places = vec![Place { sitting: NONE, earlier: NONE, later: NONE }; records.len()];
    let (mut sizes, mut latest, mut previous) = (Vec::new(), BTreeMap::new(), None::<usize>);
    for (at, record) in records.iter().enumerate().filter(|(_, it)| it.is_live()) {
        // Conversations seldom interleave, so the map is touched only where one changes.
        if let Some(other) =
            previous.filter(|&it| records[it].conversation() != record.conversation())
        {
            latest.insert(records[other].conversation(), other);
            previous = latest.get(&record.conversation()).copied();
        }
        match previous
            .filter(|&it| records[it].minute().abs_diff(record.minute()) <= SITTING_GAP_MINUTES)
        {
            Some(earlier) => {
                places[earlier].later = at as u32;
                (places[at].earlier, places[at].sitting) =
                    (earlier as u32, places[earlier].sitting);
            }
            None => {
                places[at].sitting = sizes.len() as u32;
                sizes.push(0.0);
            }
        }
        sizes[places[at].sitting as usize] += 1.0;
        previous = Some(at);
    }
    (places, sizes)
}

/// What messages and sittings have earned for words.
struct Tallies<'a> {
    records: &'a Records,
    places: Vec<Place>,
    sizes: Vec<f32>,
    average_length: f32,
    messages: Vec<f32>,
    sittings: Vec<f32>,
    /// For the term at hand: what each message earns itself, and from its best neighbour.
    current: Vec<(f32, f32)>,
}

impl Tallies<'_> {
    /// `sources` are the forms of one term, of which a message's best counts.
    fn add(&mut self, sources: &[&Source], weight: f32) {
        let (mut touched, mut counts) = (Vec::new(), vec![0.0; self.sizes.len()]);
        let heaviest = sources.iter().map(|it| it.weight).fold(f32::MIN_POSITIVE, f32::max);
        let frequency_of = BM25.frequency(self.average_length);
        for source in sources {
            for occurrences in source.postings.documents() {
                let number = source.postings.block * BLOCK_SIZE + occurrences[0].slot();
                let at = number.wrapping_sub(self.records.first) as usize;
                // Another process may have written between the reads.
                let Some(place) = self.places.get(at).filter(|it| it.sitting != NONE) else {
                    continue;
                };
                let (count, length) = (occurrences.len() as f32, occurrences[0].document_length());
                let earned = source.weight * frequency_of(count, length as f32);
                if self.current[at].0 == 0.0 {
                    touched.push(at);
                }
                self.current[at].0 = self.current[at].0.max(earned);
                counts[place.sitting as usize] += source.weight / heaviest;
            }
        }
        self.spread(&mut touched);
        for at in touched {
            let (own, near) = std::mem::take(&mut self.current[at]);
            self.messages[at] += own.max(near) + ECHO * own.min(near);
        }
        self.add_to_sittings(&counts, weight);
    }

    /// Gives each holder's neighbours their share, and lists them too.
    fn spread(&mut self, touched: &mut Vec<usize>) {
        for holder in 0..touched.len() {
            let at = touched[holder];
            let to_next = if self.records.all[at].asks() { TO_ANSWER } else { TO_LATER[0] };
            for (shares, goes_on) in [([to_next, TO_LATER[1]], true), (TO_EARLIER, false)] {
                let mut near = at;
                for share in shares {
                    let Place { earlier, later, .. } = self.places[near];
                    let next = if goes_on { later } else { earlier };
                    if next == NONE {
                        break;
                    }
                    near = next as usize;
                    if self.current[near] == (0.0, 0.0) {
                        touched.push(near);
                    }
                    self.current[near].1 = self.current[near].1.max(share * self.current[at].0);
                }
            }
        }
    }

    /// BM25 again, with each sitting as one document.
    fn add_to_sittings(&mut self, counts: &[f32], weight: f32) {
        let (all, holders) = (counts.len() as f32, counts.iter().filter(|it| **it > 0.0).count());
        let rarity = bm25::rarity(all, holders);
        let average = self.sizes.iter().sum::<f32>() / all;
        for ((total, count), size) in self.sittings.iter_mut().zip(counts).zip(&self.sizes) {
            *total += weight * rarity * count / (count + 0.6 + 0.6 * size / average);
        }
    }
}

/// 1 for a message that was said in a period or speaks of it, and less for one said soon after.
fn closeness(record: &Record, periods: &[Period]) -> f32 {
    let day = record.day();
    let to = |period: &Period| {
        // "Last year" says little of one day in it.
        let is_precise = |it: &Period| it.last - it.first <= 7.max(period.last - period.first);
        if record.spoken_of().is_some_and(|it| is_precise(&it) && it.overlaps(*period)) {
            return 1.0;
        }
        match (day - period.first, day - period.last) {
            (0.., ..=0) => 1.0,
            (_, late @ 1..DAYS_OF_TELLING) => 0.7 * (1.0 - late as f32 / DAYS_OF_TELLING as f32),
            (-3..0, _) => 0.3,
            _ => 0.0,
        }
    };
    periods.iter().map(to).fold(0.0, f32::max)
}

/// How likely a message is to be the answer, whatever its words.
fn worth(record: &Record, reading: &Reading) -> f32 {
    let unless = |holds: bool, worth: f32| if holds { 1.0 } else { worth };
    let length = record.bytes().min(TELLING_BYTES) as f32 / TELLING_BYTES as f32;
    (SHORT_WORTH + (1.0 - SHORT_WORTH) * length)
        * unless(
            reading.authors.is_empty() || reading.authors.contains(&record.author()),
            OTHER_AUTHOR_WORTH,
        )
        * unless(record.spoken_of().is_none(), TIME_NAMED_WORTH[usize::from(reading.asks_when)])
        * unless(!record.is_about_self(), ABOUT_SELF_WORTH)
        * unless(!record.ends_in_question(), QUESTION_WORTH)
}

/// The best messages, each with whether it is of a time that the question names.
pub fn rank(
    reading: &Reading,
    records: &Records,
    postings: &[Postings],
    totals: Totals,
    limit: usize,
) -> Vec<(Hit, bool)> {
    let (weights, blocks) = rank::weigh(&reading.terms, postings, totals, Scale::LENIENT);
    if blocks.is_empty() && reading.periods.is_empty() && !reading.names_author {
        return Vec::new();
    }
    let (places, sizes) = places(&records.all);
    let mut tallies = Tallies {
        records,
        average_length: (totals.length as f32 / totals.documents as f32).max(1.0),
        messages: vec![0.0; places.len()],
        sittings: vec![0.0; sizes.len()],
        current: vec![(0.0, 0.0); places.len()],
        places,
        sizes,
    };
    let mut is_found = reading.names_author;
    for (index, wanted) in reading.terms.iter().enumerate() {
        let sources: Vec<_> = blocks.values().flatten().filter(|it| it.wanted == index).collect();
        if !sources.is_empty() {
            is_found |= wanted.suffices();
            tallies.add(&sources, wanted.weight);
        }
    }

    let Tallies { places, messages, sittings, .. } = tallies;
    let largest =
        |all: &[f32]| all.iter().fold(f32::MIN_POSITIVE, |a, &b| if b > a { b } else { a });
    let full_cover = rank::full_cover(weights);
    let unit = largest(&messages).max(0.25 * full_cover);
    let per_sitting = SITTING_BONUS / largest(&sittings);
    let shortlist = limit.max(SHORTLIST);
    let (mut hits, mut to_beat) = (Vec::new(), 0.0);
    let best_worth = TIME_NAMED_WORTH[usize::from(reading.asks_when)] * ABOUT_SELF_WORTH;
    for (at, record) in records.all.iter().enumerate().rev().filter(|(_, it)| it.is_live()) {
        let date =
            if reading.periods.is_empty() { 0.0 } else { closeness(record, &reading.periods) };
        is_found |= date > 0.0;
        let sitting = per_sitting * sittings[places[at].sitting as usize];
        let earned = messages[at] + unit * (BASE + sitting + DATE_BONUS * date);
        if earned * best_worth <= to_beat {
            continue;
        }
        let hit =
            Hit { document: records.first + at as u32, score: earned * worth(record, reading) };
        let is_known =
            |(conversation, first)| record.conversation() == conversation && hit.document >= first;
        if hit.score > to_beat && !reading.known.is_some_and(is_known) {
            hits.push(hit);
            if hits.len() == 2 * shortlist {
                keep_best(&mut hits, shortlist);
                to_beat = hits[shortlist - 1].score;
            }
        }
    }
    keep_best(&mut hits, if is_found { shortlist } else { 0 });

    let record_of = |hit: &Hit| &records.all[(hit.document - records.first) as usize];
    for hit in &mut hits {
        let sources = blocks.get(&(hit.document / BLOCK_SIZE)).map_or(&[][..], Vec::as_slice);
        let near =
            rank::nearness(hit.document, sources, &reading.terms) * worth(record_of(hit), reading);
        let share = (hit.score + near) / full_cover;
        hit.score = share / (share + 0.5);
    }
    keep_best(&mut hits, limit);
    hits.iter().map(|hit| (*hit, closeness(record_of(hit), &reading.periods) == 1.0)).collect()
}
