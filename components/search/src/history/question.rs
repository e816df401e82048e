//! What a question asks of a history: its words, and the people and the days that it names.

use super::timeline::{author_id, hash};
use crate::dates::{self, Period};
use crate::query::{self, Wanted};
use crate::terms::{Origin, Terms, is_unspaced};
use crate::vocabulary;

/// Each term costs a pass over the messages that hold it. Those at both ends are kept.
const MAX_TERMS: usize = 48;
/// In a message, an author's name is mostly a greeting by someone else.
const NAME_WORTH: f32 = 0.1;
/// The words of a date are matched with each message's date, and count for little as words.
const DATE_WORD_WORTH: f32 = 0.3;
/// In a small history, an everyday word is often rare by chance.
const EVERYDAY_WORTH: f32 = 0.75;
/// A date without a year is looked for in at most so many.
const MAX_YEARS: i32 = 30;

/// What to look for in a history.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    /// Any text.
    pub text: &'a str,
    /// Seconds from 1970 to what the asker's clock shows.
    pub local_time: i64,
    /// The author whom "I" means.
    pub asker: &'a str,
    /// Leaves out the messages of this conversation from this number on, which the asker has at hand.
    pub known: Option<(&'a str, u32)>,
}

pub struct Reading {
    pub terms: Vec<Wanted>,
    pub authors: Vec<u16>,
    pub names_author: bool,
    pub periods: Vec<Period>,
    pub asks_when: bool,
    pub known: Option<(u32, u32)>,
    pub subject: String,
    pub undated_subject: String,
}

impl Reading {
    /// `earliest` is the day of the first message.
    pub fn of(question: &Question, authors: &[String], earliest: i32) -> Self {
        let text = question.text;
        let (mut subject, mut named) = (text.to_owned(), Vec::new());
        let mut names_author = false;
        // One author needs no telling apart, and may have a name that is also a word.
        for author in authors.iter().filter(|_| authors.len() > 1) {
            let places: Vec<_> =
                author.split_whitespace().flat_map(|it| places_of(it, text)).collect();
            // An author called "user" is not what "How do I add a user?" is about.
            names_author |= !places.is_empty() && !author.starts_with(char::is_lowercase);
            named.extend((!places.is_empty()).then(|| author_id(author)));
            places.into_iter().for_each(|place| blank(&mut subject, place));
        }
        let lower = text.to_lowercase();
        let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).collect();
        if (words.iter().any(|it| matches!(*it, "i" | "my")) || text.contains('我'))
            && authors.iter().any(|it| it == question.asker)
        {
            named.push(author_id(question.asker));
        }

        let today = question.local_time.div_euclid(86_400) as i32;
        let (first_year, this_year) = (dates::year_of(earliest), dates::year_of(today));
        let years = first_year.clamp(this_year - MAX_YEARS, this_year)..=this_year;
        let (mut undated_subject, mut periods) = (subject.clone(), Vec::new());
        for mention in dates::mentions(&subject, today, years).into_iter().take(8) {
            blank(&mut undated_subject, mention.words);
            periods.extend(mention.periods);
        }

        let asks_when = [
            "how long",
            "what date",
            "what day",
            "which year",
            "what year",
            "which month",
            "什么时候",
            "哪天",
        ]
        .iter()
        .any(|it| lower.contains(it))
            || words.first() == Some(&"when");
        Self {
            terms: terms(text, &subject, &undated_subject),
            authors: named,
            names_author,
            periods,
            asks_when,
            known: question.known.map(|(conversation, first)| (hash(conversation), first)),
            subject,
            undated_subject,
        }
    }
}

fn terms(text: &str, subject: &str, undated_subject: &str) -> Vec<Wanted> {
    let mut terms = query::parse(text);
    if terms.len() > MAX_TERMS {
        terms.drain(MAX_TERMS / 2..terms.len() - MAX_TERMS / 2);
    }
    let [subject, undated_subject] = [subject, undated_subject].map(|it| Terms::of(it).all);
    for wanted in &mut terms {
        if !subject.iter().any(|term| term.text == wanted.text) {
            wanted.weight *= NAME_WORTH;
        } else if !undated_subject.iter().any(|term| term.text == wanted.text) {
            wanted.weight *= DATE_WORD_WORTH;
        } else if wanted.origin == Origin::Word {
            wanted.related = vocabulary::related(&wanted.text).collect();
            if vocabulary::is_everyday(&wanted.text) {
                wanted.weight *= EVERYDAY_WORTH;
            }
        }
    }
    terms
}

/// Where a text has a name as a whole word. In a text with capitals, "will" is not Will.
fn places_of(name: &str, text: &str) -> Vec<std::ops::Range<usize>> {
    let has_capitals = text.chars().skip(1).any(char::is_uppercase);
    let (name, text) = match has_capitals && name.starts_with(char::is_uppercase) {
        true => (name.to_owned(), text.to_owned()),
        false => (name.to_ascii_lowercase(), text.to_ascii_lowercase()),
    };
    let continues = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    let places = text.match_indices(&name).map(|(at, _)| at..at + name.len());
    places
        .filter(|it| {
            it.len() > 1
                && !text[..it.start].ends_with(continues)
                && !text[it.end..].starts_with(continues)
        })
        .map(|it| {
            it.start
                ..it.end
                    + ["'s", "’s"]
                        .iter()
                        .find(|s| text[it.end..].starts_with(**s))
                        .map_or(0, |s| s.len())
        })
        .collect()
}

/// Every other word keeps its place.
fn blank(text: &mut String, place: std::ops::Range<usize>) {
    text.replace_range(place.clone(), &" ".repeat(place.len()));
}
