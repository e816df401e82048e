//! What a query asks for. It is text like any other: no character or word is an operator.

use crate::english;
use crate::languages::{Language, Stem};
use crate::terms::{Origin, Terms};

/// Bounds the work for a pasted page. The terms at both ends are kept, where the question is.
const MAX_TERMS: usize = 384;
/// Words that share this many first letters may be forms of one another.
const FAMILY_LETTERS: usize = 5;
/// What another form of a word is worth, as `configuration` is for `config`.
const RELATIVE_WORTH: f32 = 0.5;
/// The weight of a word that frames a question, and does not name its subject.
pub const FRAMING_WEIGHT: f32 = 0.3;
/// What an inflected form is worth, in a language besides English.
const INFLECTED_WORTH: f32 = 0.95;
/// What another word for a thing is worth, as `puppy` is for `pet`.
const RELATED_WORTH: f32 = 0.55;

pub struct Wanted {
    pub text: String,
    pub origin: Origin,
    pub weight: f32,
    /// Other terms that may stand for it.
    pub related: Vec<String>,
    stem: Option<Stem>,
}

impl Wanted {
    /// Whether this term alone makes a match. `PUMP-004` must not find `PUMP-003` by its `pump`.
    pub fn suffices(&self) -> bool {
        self.origin != Origin::Piece
    }

    /// The first and last of each run of stored terms that may match.
    pub fn ranges(&self) -> impl Iterator<Item = (String, String)> {
        let stems = self.stem.iter().flat_map(Stem::beginnings);
        let beginnings = self.family().map(String::from).into_iter().chain(stems);
        let whole = self.related.iter().chain([&self.text]).map(|it| (it.clone(), it.clone()));
        beginnings.map(|it| (it.clone(), format!("{it}{}", char::MAX))).chain(whole)
    }

    /// How well a stored term stands for this one, if at all.
    pub fn worth_of(&self, stored: &str) -> Option<f32> {
        if stored == self.text {
            return Some(1.0);
        }
        if self.stem.as_ref().is_some_and(|stem| stem.is_of(stored)) {
            return Some(INFLECTED_WORTH);
        }
        if self.related.iter().any(|it| it == stored) {
            return Some(RELATED_WORTH);
        }
        self.family().filter(|family| stored.starts_with(family))?;
        let shared = stored.bytes().zip(self.text.bytes()).take_while(|(a, b)| a == b).count();
        // One begins the other, but for the last letter of a long one.
        let slack = usize::from(shared > FAMILY_LETTERS);
        (shared + slack >= stored.len().min(self.text.len())).then_some(RELATIVE_WORTH)
    }

    fn family(&self) -> Option<&str> {
        let is_word =
            self.origin == Origin::Word && self.text.bytes().all(|b| b.is_ascii_lowercase());
        self.text.get(..FAMILY_LETTERS).filter(|_| is_word)
    }
}

/// The distinct terms of a query, in order.
pub fn parse(text: &str) -> Vec<Wanted> {
    let mut query: Vec<Wanted> = Vec::new();
    let mut terms = Terms::of(text).all;
    if terms.len() > MAX_TERMS {
        terms.drain(MAX_TERMS / 2..terms.len() - MAX_TERMS / 2);
    }
    for term in terms {
        let weight = match term.origin {
            Origin::Word if english::frames_questions(&term.text) => FRAMING_WEIGHT,
            Origin::Word => 1.0,
            Origin::Character => 0.6,
            Origin::Pair | Origin::Joined => 0.5,
            Origin::Piece => 0.25,
        };
        let wanted = Wanted {
            text: term.text,
            origin: term.origin,
            weight,
            related: Vec::new(),
            stem: None,
        };
        match query.iter_mut().find(|earlier| earlier.text == wanted.text) {
            Some(earlier) if earlier.weight < weight => *earlier = wanted,
            // A word that is said again matters more, up to twice as much.
            Some(earlier) => earlier.weight += (weight - earlier.weight / 2.0).max(0.0),
            None => query.push(wanted),
        }
    }
    inflect(&mut query, text);
    query
}

/// In a language besides English, gives each word its stem and makes light of the function words.
fn inflect(query: &mut [Wanted], text: &str) {
    let text = text.to_lowercase();
    let parts = text.split(|c: char| c.is_whitespace() || c.is_ascii_punctuation());
    let words = parts.map(|it| it.trim_matches(['¿', '¡', '«', '»', '؟', '،']));
    let words: Vec<_> = words.filter(|it| !it.is_empty()).take(MAX_TERMS).collect();
    let Some(language) = Language::of(&words) else { return };
    for word in words {
        let Some(term) = Terms::of(word).all.into_iter().next() else { continue };
        let is_it = |it: &Wanted| it.origin == Origin::Word && it.text == term.text;
        match query.iter().position(is_it) {
            // They are not dropped, as a short query may be English after all: "die casting".
            Some(at) if language.is_function_word(word) => query[at].weight = FRAMING_WEIGHT,
            Some(at) => query[at].stem = language.stem(word),
            None => {}
        }
    }
}
