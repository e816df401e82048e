//! Whether a text is about what another is about. Ranking only says which of many is nearest, and
//! something always is.

use std::collections::BTreeMap;

use creel_sdk::Result;

use crate::Index;
use crate::postings::BLOCK_SIZE;
use crate::query::{self, Wanted};
use crate::terms::{Origin, Terms};
use crate::vocabulary;

/// A word that names a subject weighs 1.
const EVERYDAY_WEIGHT: f32 = 0.35;
/// Most Chinese words have two characters.
const CHARACTER_WEIGHT: f32 = 0.5;
/// A character without its neighbour is likely part of another word.
const LONE_CHARACTER_WORTH: f32 = 0.3;

/// The words of a text that say what it is about.
pub struct Topic {
    words: Vec<(Wanted, f32)>,
    pairs: Vec<String>,
    owned: Vec<String>,
}

/// How much of a topic a text holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overlap {
    /// How many of its words.
    pub words: usize,
    /// Their weight. A word that names a subject weighs 1, and an everyday one about a third.
    pub weight: f32,
    /// The weight of those that both texts call their own, as in "my sister".
    pub owned: f32,
    /// The weight of the heaviest.
    pub heaviest: f32,
    /// The weight of the whole topic.
    pub total: f32,
}

impl Overlap {
    /// From 0 to 1.
    pub fn share(self) -> f32 {
        self.weight / self.total.max(f32::MIN_POSITIVE)
    }
}

impl Topic {
    /// Function words are no part of it, and nor are those that frame a question.
    pub fn of(text: &str) -> Self {
        let mut topic = Self { words: Vec::new(), pairs: Vec::new(), owned: owned_in(text) };
        if Terms::of(text).keeps_function_words {
            return topic;
        }
        for wanted in query::parse(text) {
            let weight = match wanted.origin {
                // A word that is said again weighs up to twice as much.
                Origin::Word if wanted.weight <= 2.0 * query::FRAMING_WEIGHT => continue,
                Origin::Word => 1.0,
                Origin::Character => CHARACTER_WEIGHT,
                Origin::Pair => {
                    topic.pairs.push(wanted.text);
                    continue;
                }
                Origin::Piece | Origin::Joined => continue,
            };
            let worth = if vocabulary::is_everyday(&wanted.text) { EVERYDAY_WEIGHT } else { 1.0 };
            topic.words.push((wanted, weight * worth));
        }
        topic
    }

    /// The same topic, for which related words count too: "puppy" for "pet".
    #[must_use]
    pub fn widened(mut self) -> Self {
        for (wanted, _) in &mut self.words {
            wanted.related = vocabulary::related(&wanted.text).collect();
        }
        self
    }

    /// Whether it is about nothing, as "do it" is.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Whether it has a word that is not an everyday one.
    pub fn has_subject(&self) -> bool {
        self.words.iter().any(|(_, weight)| *weight >= CHARACTER_WEIGHT)
    }

    /// How much of it `text` holds.
    pub fn overlap(&self, text: &str) -> Overlap {
        let mut terms: Vec<_> = Terms::of(text).all.into_iter().map(|term| term.text).collect();
        terms.sort_unstable();
        terms.dedup();
        let owned = if self.owned.is_empty() { Vec::new() } else { owned_in(text) };
        let mut overlap = Overlap::default();
        for (wanted, weight) in &self.words {
            overlap.total += weight;
            let mut worth = terms.iter().filter_map(|it| wanted.worth_of(it)).fold(0.0, f32::max);
            if wanted.origin == Origin::Character {
                let pairs = || self.pairs.iter().filter(|pair| pair.contains(&wanted.text));
                if pairs().count() > 0 && !pairs().any(|pair| terms.binary_search(pair).is_ok()) {
                    worth *= LONE_CHARACTER_WORTH;
                }
            }
            overlap.words += usize::from(worth >= 0.5);
            overlap.weight += worth * weight;
            overlap.heaviest = overlap.heaviest.max(worth * weight);
            if self.owned.contains(&wanted.text) && owned.contains(&wanted.text) {
                overlap.owned += weight;
            }
        }
        overlap
    }
}

impl Index<'_> {
    /// Every document that may hold this share of a topic, the latest first. Only
    /// [`Topic::overlap`] can tell whether it does.
    pub fn holders(&self, topic: &Topic, share: f32) -> Result<Vec<u32>> {
        let (postings, _) = self.postings(topic.words.iter().map(|(wanted, _)| wanted))?;
        let mut held = BTreeMap::<u32, f32>::new();
        for (wanted, weight) in &topic.words {
            for form in postings.iter().filter(|it| wanted.worth_of(&it.term).is_some()) {
                for occurrences in form.documents() {
                    *held.entry(form.block * BLOCK_SIZE + occurrences[0].slot()).or_default() +=
                        weight;
                }
            }
        }
        let least = share * topic.words.iter().map(|(_, weight)| weight).sum::<f32>();
        Ok(held.into_iter().rev().filter(|it| it.1 >= least).map(|it| it.0).collect())
    }
}

/// The terms that come right after "my", "our" or "the user's".
fn owned_in(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace('’', "'").replace("我的", " my ");
    let words: Vec<_> = text.split_whitespace().collect();
    let owned = words.windows(2).filter(|pair| matches!(pair[0], "my" | "our" | "user's"));
    let terms = owned.flat_map(|pair| Terms::of(pair[1]).all).filter(|term| term.position < 2);
    terms.map(|term| term.text).collect()
}
