//! The part of regular expressions that describes a token, matched without backtracking.
//!
//! A pattern is a few sequences of steps, and a step is a class of bytes with a count. A full
//! engine would add to every first launch, and could take quadratic time to find all matches.

use std::ops::Range;

use super::text::Text;

const MAX_PATTERN: usize = 256;
const MAX_BRANCHES: usize = 64;
/// A shorter pattern would match ordinary words, and JSON's `false`.
const MIN_MATCH: usize = 6;
/// A run up to this length is cheaper to read again than to remember.
const SHORT_RUN: usize = 32;

/// A set of ASCII bytes, one bit for each.
pub type Class = u128;

const DIGITS: Class = span(b'0', b'9');
const UPPER: Class = span(b'A', b'Z');
const LOWER: Class = span(b'a', b'z');
/// No step matches a space, a quote or the punctuation of JSON, so no mask can break a line, a
/// string or a document.
const ALLOWED: Class = span(b'!', b'~')
    & !(1 << b'"'
        | 1 << b'\''
        | 1 << b'`'
        | 1 << b'\\'
        | 1 << b','
        | 1 << b'['
        | 1 << b']'
        | 1 << b'{'
        | 1 << b'}');

const fn span(first: u8, last: u8) -> Class {
    (Class::MAX >> (127 - last)) & (Class::MAX << first)
}

/// Why a pattern is refused.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum PatternError {
    #[error("it is longer than {MAX_PATTERN} characters; split it into several patterns")]
    TooLong,
    #[error("it has more than {MAX_BRANCHES} alternatives; split it into several patterns")]
    TooManyBranches,
    #[error("it can match fewer than {MIN_MATCH} characters; add the token's prefix or length")]
    TooShort,
    #[error("a bracket has no partner; write `\\(` or `\\)` for the character itself")]
    Unbalanced,
    #[error("a range in `[…]` runs backwards; put a plain `-` last")]
    BackwardRange,
    #[error(
        "a count is wrong; write `?`, `*`, `+`, `{{8}}`, `{{8,}}` or `{{8,16}}` after a character \
         or a class, and only `?` after a group"
    )]
    Count,
    #[error(
        "it uses an escape, an anchor or a kind of group that is not supported; use `\\d`, `\\w`, \
         `\\S`, `\\b`, `[…]`, `(a|b)` and a leading `(?i)`"
    )]
    Unsupported,
    #[error(
        "a token is ASCII without spaces, quotes or any of `\\,[]{{}}`, and does not start \
         with `:`; describe the token alone"
    )]
    Character,
    #[error(
        "a repeat can also match what follows it; give it an exact count, or end the pattern \
         there"
    )]
    Ambiguous,
}

/// The class that the character, escape or `[…]` at this place stands for, and its end.
pub const fn class_at(source: &[u8], at: usize) -> Result<(Class, usize), PatternError> {
    let read = match source[at] {
        b'[' => bracketed(source, at + 1),
        b'.' => Ok((ALLOWED, at + 1)),
        b'(' | b')' | b'|' => Err(PatternError::Unbalanced),
        b'?' | b'*' | b'+' | b'{' => Err(PatternError::Count),
        b'^' | b'$' => Err(PatternError::Unsupported),
        _ => single(source, at),
    };
    match read {
        Ok((class, _)) if class & ALLOWED == 0 => Err(PatternError::Character),
        Ok((class, end)) => Ok((class & ALLOWED, end)),
        Err(error) => Err(error),
    }
}

const fn single(source: &[u8], at: usize) -> Result<(Class, usize), PatternError> {
    match source.split_at(at).1 {
        [b'\\', b'd', ..] => Ok((DIGITS, at + 2)),
        [b'\\', b'w', ..] => Ok((DIGITS | UPPER | LOWER | 1 << b'_', at + 2)),
        [b'\\', b'S', ..] => Ok((ALLOWED, at + 2)),
        [b'\\', b's', ..] => Ok((1 << b' ', at + 2)),
        [b'\\', byte, ..] if byte.is_ascii_punctuation() => Ok((1 << *byte, at + 2)),
        [b'\\', ..] | [b'[', b':', ..] => Err(PatternError::Unsupported),
        [byte @ 0..0x80, ..] => Ok((1 << *byte, at + 1)),
        [] => Err(PatternError::Unbalanced),
        _ => Err(PatternError::Character),
    }
}

const fn bracketed(source: &[u8], start: usize) -> Result<(Class, usize), PatternError> {
    let is_negated = start < source.len() && source[start] == b'^';
    let (mut class, mut at) = (0, start + is_negated as usize);
    loop {
        let read = match source.split_at(at).1 {
            [b']', ..] => return Ok((if is_negated { !class } else { class }, at + 1)),
            [first @ 0..0x80, b'-', last @ 0..0x80, ..] if *first != b'\\' && *last != b']' => {
                if *first > *last {
                    return Err(PatternError::BackwardRange);
                }
                Ok((span(*first, *last), at + 3))
            }
            _ => single(source, at),
        };
        match read {
            Ok((members, end)) => (class, at) = (class | members, end),
            Err(error) => return Err(error),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// The class is held as bytes, as WebAssembly has no 128-bit shift.
    Repeat {
        class: [u8; 16],
        least: usize,
        most: usize,
    },
    WordEnd,
}

type Branches = Vec<Vec<Step>>;

#[derive(Debug)]
pub struct Pattern(Branches);

/// The last long run that each step has read. Without it, a long word would be read again for
/// each prefix inside it.
#[derive(Default)]
pub struct Runs(Vec<(*const Step, Range<usize>)>);

impl Pattern {
    pub fn parse(source: &str) -> Result<Self, PatternError> {
        if source.len() > MAX_PATTERN {
            return Err(PatternError::TooLong);
        }
        let plain = source.strip_prefix("(?i)");
        let source = plain.unwrap_or(source).as_bytes();
        let mut parser = Parser { source, at: 0, any_case: plain.is_some() };
        let mut branches = parser.alternatives()?;
        if parser.at < source.len() {
            return Err(PatternError::Unbalanced);
        }
        for steps in &mut branches {
            // Every match starts a word already.
            if let Some(Step::WordEnd) = steps.first() {
                steps.remove(0);
            }
            check(steps)?;
        }
        Ok(Self(branches))
    }

    /// Whether a match can start with each byte.
    pub fn first_bytes(&self) -> [bool; 256] {
        let first = self.0.iter().fold(0, |class, steps| class | leading(steps));
        std::array::from_fn(|byte| {
            byte < 128 && byte != usize::from(b':') && first >> byte & 1 == 1
        })
    }

    /// The end of the longest match that starts here.
    pub fn end(&self, text: Text, at: usize, runs: &mut Runs) -> Option<usize> {
        let mut end_of =
            |steps: &Vec<Step>| steps.iter().try_fold(at, |at, step| step.end(text, at, runs));
        self.0.iter().filter_map(&mut end_of).max()
    }
}

impl Step {
    fn end(&self, text: Text, at: usize, runs: &mut Runs) -> Option<usize> {
        let Self::Repeat { class, least, most } = self else {
            return (!text.byte(at).is_ascii_alphanumeric()).then_some(at);
        };
        let is_member =
            |byte: u8| byte < 128 && class[usize::from(byte / 8)] >> (byte % 8) & 1 == 1;
        let near = text.rest(at).iter().take(SHORT_RUN.min(*most));
        let mut length = near.take_while(|&&byte| is_member(byte)).count();
        if length == SHORT_RUN {
            let known = runs.0.iter().position(|(step, _)| std::ptr::eq(*step, self));
            let index = known.unwrap_or_else(|| {
                runs.0.push((self, 0..0));
                runs.0.len() - 1
            });
            let run = &mut runs.0[index].1;
            if !run.contains(&at) {
                *run = at..text.run(at, is_member);
            }
            length = (run.end - at).min(*most);
        }
        (length >= *least).then_some(at + length)
    }
}

/// The bytes with which these steps can start.
fn leading(steps: &[Step]) -> Class {
    let mut first = 0;
    for step in steps {
        let Step::Repeat { class, least, .. } = step else { break };
        first |= Class::from_le_bytes(*class);
        if *least > 0 {
            break;
        }
    }
    first
}

/// Refuses steps that could be matched only by giving bytes back, and those that match too little.
fn check(steps: &[Step]) -> Result<(), PatternError> {
    let mut shortest = 0;
    for (index, step) in steps.iter().enumerate() {
        let Step::Repeat { class, least, most } = *step else { continue };
        if least < most && Class::from_le_bytes(class) & leading(&steps[index + 1..]) != 0 {
            return Err(PatternError::Ambiguous);
        }
        shortest += least;
    }
    match leading(steps) {
        _ if shortest < MIN_MATCH => Err(PatternError::TooShort),
        first if first == 1 << b':' => Err(PatternError::Character),
        _ => Ok(()),
    }
}

struct Parser<'a> {
    source: &'a [u8],
    at: usize,
    any_case: bool,
}

impl Parser<'_> {
    fn take(&mut self, literal: &str) -> bool {
        let is_next = Text(self.source).has(self.at, literal);
        self.at += if is_next { literal.len() } else { 0 };
        is_next
    }

    fn alternatives(&mut self) -> Result<Branches, PatternError> {
        let mut branches = self.sequence()?;
        while self.take("|") {
            branches.append(&mut self.sequence()?);
        }
        if branches.len() > MAX_BRANCHES {
            Err(PatternError::TooManyBranches)
        } else {
            Ok(branches)
        }
    }

    fn sequence(&mut self) -> Result<Branches, PatternError> {
        let mut branches = vec![Vec::new()];
        while !matches!(self.source.get(self.at), None | Some(b'|' | b')')) {
            let endings = self.item()?;
            if branches.len() * endings.len() > MAX_BRANCHES {
                return Err(PatternError::TooManyBranches);
            }
            let mut longer = Vec::new();
            for start in &branches {
                longer.extend(endings.iter().map(|ending| [&start[..], ending].concat()));
            }
            branches = longer;
        }
        Ok(branches)
    }

    fn item(&mut self) -> Result<Branches, PatternError> {
        if self.take("\\b") {
            return Ok(vec![vec![Step::WordEnd]]);
        }
        if self.take("(?:") || self.take("(") {
            if self.take("?") {
                return Err(PatternError::Unsupported);
            }
            let mut branches = self.alternatives()?;
            if !self.take(")") {
                return Err(PatternError::Unbalanced);
            }
            if self.take("?") {
                branches.push(Vec::new());
            }
            return Ok(branches);
        }
        let (mut class, end) = class_at(self.source, self.at)?;
        self.at = end;
        if self.any_case {
            class |= (class & UPPER) << 32 | (class & LOWER) >> 32;
        }
        let (least, most) = self.count().ok_or(PatternError::Count)?;
        Ok(vec![vec![Step::Repeat { class: class.to_le_bytes(), least, most }]])
    }

    fn count(&mut self) -> Option<(usize, usize)> {
        for (sign, count) in [("?", (0, 1)), ("*", (0, usize::MAX)), ("+", (1, usize::MAX))] {
            if self.take(sign) {
                return Some(count);
            }
        }
        if !self.take("{") {
            return Some((1, 1));
        }
        let least = self.number()?;
        if self.take(",}") {
            return Some((least, usize::MAX));
        }
        let most = if self.take(",") { self.number()? } else { least };
        (self.take("}") && least <= most).then_some((least, most))
    }

    fn number(&mut self) -> Option<usize> {
        let start = self.at;
        self.at = Text(self.source).run(start, |byte| byte.is_ascii_digit());
        str::from_utf8(&self.source[start..self.at]).ok()?.parse::<u16>().ok().map(usize::from)
    }
}
