//! From text to terms. Documents and queries take the same way.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::english;

/// Starts the term of an identifier, so that identifiers sort apart from words.
const IDENTIFIER_MARK: char = '#';
/// Longer runs are encoded data, which nobody searches for by its end.
const MAX_TERM_BYTES: usize = 96;
/// A token with more pieces is a hash or a key, whose pieces mean nothing.
const MAX_PIECES: usize = 8;
const CHINESE_FUNCTION_CHARACTERS: &str =
    "的了吗呢吧啊呀是在和与我你您他她它们这那什么怎哪谁请个把被也就都";
const NEGATIONS: [&str; 9] = ["no", "not", "never", "cannot", "不", "没", "别", "无", "未"];

/// How a term came out of its text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// A word or a whole identifier.
    Word,
    /// A piece of an identifier, as `pump` is of `PUMP-003`.
    Piece,
    /// Neighbours written as one, as `email` for "e-mail" and `gpt4` for "GPT 4".
    Joined,
    /// A character of a script without spaces.
    Character,
    /// Two such characters.
    Pair,
}

#[derive(Debug)]
pub struct Term {
    pub text: String,
    /// Counted in words and characters that are not function words.
    pub position: u32,
    pub origin: Origin,
}

/// A text's terms in order, and its length in positions.
#[derive(Default)]
pub struct Terms {
    pub all: Vec<Term>,
    pub length: u32,
    pub keeps_function_words: bool,
    /// Capitals mark an acronym, such as IT or US, only where there are small letters too.
    has_lower_case: bool,
}

impl Terms {
    /// Function words are left out, unless the text has nothing else.
    pub fn of(text: &str) -> Self {
        let text = fold(text);
        let terms = Self::read(&text, false);
        if terms.all.is_empty() { Self::read(&text, true) } else { terms }
    }

    fn read(text: &str, keeps_function_words: bool) -> Self {
        let has_lower_case = text.chars().any(char::is_lowercase);
        let mut terms = Self { keeps_function_words, has_lower_case, ..Self::default() };
        let (mut rest, mut previous) = (text, "");
        while let Some((start, first)) = rest.char_indices().find(|(_, c)| c.is_alphanumeric()) {
            let (gap, from) = rest.split_at(start);
            let token;
            if is_unspaced(first) {
                (token, rest) = from.split_at(from.find(|c| !is_unspaced(c)).unwrap_or(from.len()));
                terms.add_characters(token);
            } else {
                (token, rest) = from.split_at(token_end(from));
                if gap == " " {
                    terms.add_name_and_number(previous, token);
                }
                match without_clitic(token) {
                    "A" if gap == " " && !previous.is_empty() => terms.add_name("a"),
                    "Will" => terms.add_name("will"),
                    token => terms.add_token(token),
                }
            }
            previous = token;
        }
        terms
    }

    fn add(&mut self, mut text: String, origin: Origin) {
        text.truncate(text.floor_char_boundary(MAX_TERM_BYTES));
        self.all.push(Term { text, position: self.length, origin });
    }

    fn add_word(&mut self, word: &str, origin: Origin) {
        let lower = word.to_lowercase();
        let is_acronym =
            self.has_lower_case && word.len() > 1 && word.bytes().all(|b| b.is_ascii_uppercase());
        if self.keeps_function_words || is_acronym || !english::is_function_word(&lower) {
            self.add(english::stem(&lower), origin);
            self.length += u32::from(origin != Origin::Joined);
        }
    }

    /// A name that is spelled like a function word, as in "building A".
    fn add_name(&mut self, name: &str) {
        self.add(name.into(), Origin::Word);
        self.length += 1;
    }

    fn add_token(&mut self, token: &str) {
        let pieces = pieces(token);
        if let [word] = pieces[..] {
            return self.add_word(word, Origin::Word);
        }
        let start = self.length;
        if token.contains(|c: char| c.is_ascii_digit()) {
            self.add(identifier(token), Origin::Word);
            if pieces.len() <= MAX_PIECES {
                pieces.iter().for_each(|piece| self.add_word(piece, Origin::Piece));
            }
        } else if token.contains(is_connector) {
            self.add_word(&pieces.concat(), Origin::Joined);
            token.split(is_connector).for_each(|part| self.add_token(part));
        } else {
            self.add(english::stem(&token.to_lowercase()), Origin::Word);
            pieces.iter().take(MAX_PIECES).for_each(|piece| self.add_word(piece, Origin::Piece));
        }
        self.length = self.length.max(start + 1);
    }

    fn add_name_and_number(&mut self, name: &str, number: &str) {
        if number.starts_with(|c: char| c.is_ascii_digit())
            && name.bytes().all(|b| b.is_ascii_alphabetic())
            && !name.is_empty()
            && !english::is_function_word(&name.to_lowercase())
        {
            self.add(identifier(&[name, number].concat()), Origin::Joined);
        }
    }

    /// Every character and every pair stands in for the words that a dictionary would find.
    fn add_characters(&mut self, run: &str) {
        let keeps_all = self.keeps_function_words;
        let matters = |c: char| keeps_all || !CHINESE_FUNCTION_CHARACTERS.contains(c);
        let mut characters = run.chars().peekable();
        while let Some(character) = characters.next() {
            if let Some(&next) = characters.peek().filter(|&&c| matters(character) || matters(c)) {
                let whole = matters(character) && matters(next);
                let origin = if whole { Origin::Pair } else { Origin::Piece };
                self.add(String::from_iter([character, next]), origin);
            }
            if matters(character) {
                self.add(character.into(), Origin::Character);
                self.length += 1;
            }
        }
    }
}

/// Makes full-width forms and ligatures plain, and drops accents and invisible marks.
pub fn fold(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let plain = text.nfkd().filter_map(|c| match c {
        '\u{300}'..='\u{36f}' | '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{feff}' => None,
        '\u{2010}'..='\u{2012}' => Some('-'),
        '’' => Some('\''),
        _ => Some(c),
    });
    plain.nfc().collect::<String>().into()
}

/// Thai, kana, Han and Hangul, where spaces do not mark the words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e01}'..='\u{e4e}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7a3}' | '\u{20000}'..='\u{323af}')
}

fn is_connector(c: char) -> bool {
    matches!(c, '-' | '_' | '.' | '\'')
}

fn token_end(text: &str) -> usize {
    let is_letter = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    let continues = |&(at, c): &(usize, char)| {
        is_letter(c) || is_connector(c) && text[at + 1..].starts_with(is_letter)
    };
    let end = text.char_indices().find(|next| !continues(next)).map_or(text.len(), |(at, _)| at);
    // C++ and C# are not C.
    let signs = ["++", "#"].into_iter().find(|signs| end == 1 && text[end..].starts_with(signs));
    end + signs.map_or(0, str::len)
}

fn without_clitic(token: &str) -> &str {
    match token.rsplit_once('\'') {
        Some((_, "t" | "T")) => "not",
        Some((word, "s" | "S" | "d" | "m" | "ll" | "re" | "ve")) => word,
        _ => token,
    }
}

/// Splits at connectors, between letters and digits, and where a capital follows a small letter.
fn pieces(token: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    for part in token.split(is_connector) {
        let mut start = 0;
        for (before, (at, c)) in part.chars().zip(part.char_indices().skip(1)) {
            if before.is_ascii_digit() != c.is_ascii_digit()
                || before.is_lowercase() && c.is_uppercase()
            {
                pieces.push(&part[start..at]);
                start = at;
            }
        }
        pieces.push(&part[start..]);
    }
    pieces
}

/// One spelling for `PUMP-003`, `pump_003` and `Pump003`. Digits stay apart: 1.25 is not 12.5.
fn identifier(token: &str) -> String {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut term = String::from(IDENTIFIER_MARK);
    for part in token.split(is_connector) {
        if term.ends_with(is_digit) && part.starts_with(is_digit) {
            term.push('.');
        }
        term += &part.to_lowercase();
    }
    term
}

/// Whether `text` holds every word of `statement` that matters, in the same order, and negates no
/// more than it does.
pub fn restates(text: &str, statement: &str) -> bool {
    let words = |text| {
        let terms = Terms::of(text).all.into_iter();
        terms.filter(|term| matches!(term.origin, Origin::Word | Origin::Character))
    };
    let negations = |text| words(text).filter(|term| NEGATIONS.contains(&&*term.text)).count();
    let mut available = words(text);
    negations(text) == negations(statement)
        && words(statement).all(|wanted| available.any(|term| term.text == wanted.text))
}
