//! Tells words that people write from strings that machines draw.

use super::text::{cut, is_among};

/// Only so much of a word is weighed.
const MAX_WEIGHED: usize = 128;
/// A shorter string says too little about its origin.
const MIN_GENERATED: usize = 8;

/// The letters that commonly follow each letter in English and in identifiers. They make up four
/// tenths of all pairs, and 97% of those in the words of this project's code and manual.
const FOLLOWERS: [u32; 26] = {
    let lists = "bcdfgiklmnprstuvwyx aeilorsuy acehiklorstu adeilorsuy abcdefgilmnpqrstvwxy \
        aefilortuy aehinorsu aeiort abcdefglmnoprstvxz aeosu eis adefilostuy abeimopsu \
        acdefgiklnostuvy abcdfgiklmnoprstuvw aehiloprstuy u acdegiklmnoprstuvy acehiklopstuwy \
        acehilorstuwy abcdegilmnprst aeio aehinors ceipt einopst e"
        .as_bytes();
    let (mut followers, mut letter, mut at) = ([0; 26], 0, 0);
    while at < lists.len() {
        match lists[at] {
            b' ' => letter += 1,
            byte => followers[letter] |= 1 << (byte - b'a'),
        }
        at += 1;
    }
    followers
};

/// What joins the words of a name or a path.
fn is_separator(byte: u8) -> bool {
    matches!(byte, b'_' | b'-' | b'.' | b'/' | b':' | b' ')
}

/// Whether a string looks drawn at random: a good part of its neighbouring characters would seldom
/// be neighbours in a word, a name or a number.
pub fn looks_generated(word: &[u8]) -> bool {
    let word = &word[..word.len().min(MAX_WEIGHED)];
    if word.len() < MIN_GENERATED || word.iter().any(|byte| !byte.is_ascii_graphic()) {
        return false;
    }
    let (mut odd, mut pairs) = (0, 0);
    for (index, pair) in word.windows(2).enumerate() {
        let [first, second] = [pair[0], pair[1]];
        let starts_word = || {
            let next = word.get(index + 2..index + 4);
            next.is_some_and(|next| next.iter().all(u8::is_ascii_lowercase))
        };
        let is_odd = match (first, second) {
            _ if is_separator(first) || is_separator(second) => continue,
            (b'0'..=b'9', b'0'..=b'9') => continue,
            (b'a'..=b'z' | b'0'..=b'9', b'A'..=b'Z') if starts_word() => continue,
            (b'a'..=b'z', b'A'..=b'Z') => true,
            _ if first.is_ascii_alphabetic() && second.is_ascii_alphabetic() => {
                !is_common_pair(first, second)
            }
            _ => true,
        };
        (odd, pairs) = (odd + usize::from(is_odd), pairs + 1);
    }
    let letters = word.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    odd >= 4 && odd * 3 >= pairs && letters >= 2 && !is_abbreviated_name(word)
}

fn is_common_pair(first: u8, second: u8) -> bool {
    first.is_ascii_alphabetic()
        && second.is_ascii_alphabetic()
        && FOLLOWERS[usize::from(first % 32 - 1)] >> (second % 32 - 1) & 1 == 1
}

/// Whether it was drawn from letters and symbols alike, so that its punctuation means nothing.
/// Code and lists of `name=value` have a word in them.
pub fn is_random_symbols(value: &[u8]) -> bool {
    let is_word =
        |part: &[u8]| part.len() >= 4 && part.windows(2).all(|it| is_common_pair(it[0], it[1]));
    b"!@#$%^&*+~|?<>".iter().filter(|symbol| value.contains(symbol)).count() >= 2
        && looks_generated(value)
        && !value.split(|byte| !byte.is_ascii_alphanumeric()).any(is_word)
}

/// As in `rsa_pkcs1_sha256`: short parts, all in one case.
fn is_abbreviated_name(word: &[u8]) -> bool {
    let is_short = |part: &[u8]| part.len() < 9 && part.iter().all(u8::is_ascii_alphanumeric);
    word.iter().any(|byte| is_among(*byte, b"_./"))
        && !(word.iter().any(u8::is_ascii_lowercase) && word.iter().any(u8::is_ascii_uppercase))
        && word.split(|&byte| is_separator(byte)).all(is_short)
}

/// Whether it is nothing but words, however they are joined.
pub fn is_wordy(word: &[u8]) -> bool {
    word.iter().all(|&byte| byte.is_ascii_alphabetic() || is_separator(byte))
        && !looks_generated(word)
}

/// Words that are matched in any case, as a hash table.
pub struct List {
    words: &'static [u8],
    /// Where each word starts, and its length. A length of 0 ends a search.
    slots: [(u16, u8); SLOTS],
}

const SLOTS: usize = 128;

impl List {
    /// The words are parted by spaces.
    pub const fn new(words: &'static str) -> Self {
        let (mut slots, mut rest, mut count) = ([(0, 0); SLOTS], words, 0);
        while !rest.is_empty() {
            let (word, after) = cut(rest, b' ');
            let mut slot = hash(word.as_bytes());
            while slots[slot].1 != 0 {
                slot = (slot + 1) % SLOTS;
            }
            slots[slot] = ((words.len() - rest.len()) as u16, word.len() as u8);
            (rest, count) = (after, count + 1);
            assert!(count < SLOTS, "a list needs an empty slot");
        }
        Self { words: words.as_bytes(), slots }
    }

    #[inline(never)]
    pub fn has(&self, word: &[u8]) -> bool {
        let slots = (hash(word)..).map(|slot| self.slots[slot % SLOTS]);
        slots.take_while(|&(_, length)| length != 0).any(|(start, length)| {
            usize::from(length) == word.len()
                && self.words[start.into()..][..word.len()].eq_ignore_ascii_case(word)
        })
    }
}

const fn hash(word: &[u8]) -> usize {
    match *word {
        [first, .., last] => {
            ((first % 32) as usize * 13 + (last % 32) as usize * 7 + word.len()) % SLOTS
        }
        _ => word.len(),
    }
}

/// A list that is built at compile time.
macro_rules! list {
    ($words:literal) => {
        const { &$crate::redact::words::List::new($words) }
    };
}
pub(super) use list;

/// The words of a name in any case style, last first, without digits.
#[derive(Clone)]
pub struct Words<'a>(pub &'a [u8]);

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let name = &self.0[..=self.0.iter().rposition(u8::is_ascii_alphabetic)?];
        let run = |kind: fn(&u8) -> bool| name.iter().rev().take_while(|byte| kind(byte)).count();
        let mut start = name.len() - run(u8::is_ascii_lowercase);
        if start == name.len() {
            start -= run(u8::is_ascii_uppercase);
        } else if start > 0 && name[start - 1].is_ascii_uppercase() {
            start -= 1;
        }
        self.0 = &name[..start];
        Some(&name[start..])
    }
}
