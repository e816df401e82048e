//! What a query asks for. It is text like any other: no character or word is an operator.

use crate::english;
use crate::terms::{Origin, Terms};

/// Bounds the work for a pasted page. The terms at both ends are kept, where the question is.
const MAX_TERMS: usize = 384;
/// Words that share this many first letters may be forms of one another.
const FAMILY_LETTERS: usize = 5;
/// What another form of a word is worth, as `configuration` is for `config`.
const RELATIVE_WORTH: f32 = 0.5;

pub struct Wanted {
    pub text: String,
    pub origin: Origin,
    pub weight: f32,
}

impl Wanted {
    /// Whether this term alone makes a match. `PUMP-004` must not find `PUMP-003` by its `pump`.
    pub fn suffices(&self) -> bool {
        self.origin != Origin::Piece
    }

    /// The first and last stored term that may match.
    pub fn range(&self) -> (&str, String) {
        match self.family() {
            Some(family) => (family, format!("{family}~")),
            None => (&self.text, self.text.clone()),
        }
    }

    /// How well a stored term stands for this one, if at all.
    pub fn worth_of(&self, stored: &str) -> Option<f32> {
        if stored == self.text {
            return Some(1.0);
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
            Origin::Word if english::frames_questions(&term.text) => 0.3,
            Origin::Word => 1.0,
            Origin::Character => 0.6,
            Origin::Pair | Origin::Joined => 0.5,
            Origin::Piece => 0.25,
        };
        let wanted = Wanted { text: term.text, origin: term.origin, weight };
        match query.iter_mut().find(|earlier| earlier.text == wanted.text) {
            Some(earlier) if earlier.weight < weight => *earlier = wanted,
            // A word that is said again matters more, up to twice as much.
            Some(earlier) => earlier.weight += (weight - earlier.weight / 2.0).max(0.0),
            None => query.push(wanted),
        }
    }
    query
}
