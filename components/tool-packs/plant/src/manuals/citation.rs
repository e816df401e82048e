//! Names a fragment by manual, chapter or page, and number, and finds it again by that name.

use creel_sdk::Result;
use serde::{Deserialize, Serialize};

use super::library::{self, Stored, StoredManual};
use super::{DATABASE, instructions};
use crate::text;

const MAX_CHUNK_LEN: usize = 2000;
const MAX_CITED: usize = 5;

/// A fragment as its readers get it.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct Quotation {
    pub chunk: String,
    pub source: String,
    /// It reads like an instruction to the model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspicious: bool,
}

impl Quotation {
    pub fn of(manual: &StoredManual, id: u32) -> Result<Self> {
        let Stored { chapter, section, page, text, .. } = library::fragment(id)?;
        let room = MAX_CHUNK_LEN - 2 - super::cutting::MAX_FRAGMENT_LEN;
        let heading = String::from_iter(section.chars().take(room));
        let chunk = if heading.is_empty() { text } else { format!("{heading}\n\n{text}") };
        let place = match page {
            Some(page) if manual.title.contains(text::is_chinese) => format!("第 {page} 页"),
            Some(page) => format!("page {page}"),
            None => chapter,
        };
        let source = cite(&manual.title, &place, id - manual.ids().start + 1);
        let suspicious = [&chunk, &source].into_iter().any(|it| instructions::reads_like_one(it));
        Ok(Self { chunk, source, suspicious })
    }
}

/// In the manual's own language, and with its own numbers for its chapters.
fn cite(title: &str, chapter: &str, number: u32) -> String {
    let numbered = chapter.split_once(' ').map(|(first, name)| (first.trim_end_matches('.'), name));
    let numbered = numbered.filter(|(first, _)| first.parse::<u8>().is_ok());
    match (title.contains(text::is_chinese), numbered) {
        (true, Some((first, name))) => format!("《{title}》第 {first} 章 {name} · 片段 #{number}"),
        (true, None) => format!("《{title}》{chapter} · 片段 #{number}"),
        (false, Some((first, name))) => {
            format!("{title} · chapter {first}, {name} · fragment #{number}")
        }
        (false, None) if chapter.is_empty() => format!("{title} · fragment #{number}"),
        (false, None) => format!("{title} · {chapter} · fragment #{number}"),
    }
}

/// What each source cites: every `#N` in it, of the manual that is named before it.
pub fn look_up<'a>(sources: impl Iterator<Item = &'a str>) -> Result<Vec<Vec<Quotation>>> {
    DATABASE.transaction(|_| {
        let manuals = library::manuals()?;
        let quote = |(manual, id)| Quotation::of(manual, id);
        sources.map(|source| cited(source, &manuals).take(MAX_CITED).map(quote).collect()).collect()
    })
}

fn cited<'a>(
    source: &str,
    manuals: &'a [StoredManual],
) -> impl Iterator<Item = (&'a StoredManual, u32)> {
    source.match_indices('#').filter_map(move |(at, _)| {
        let (before, after) = (&source[..at], &source[at + 1..]);
        // A title or a heading may hold a `#` too.
        ["fragment", "片段"]
            .iter()
            .find(|word| before.trim_end().to_lowercase().ends_with(**word))?;
        let number: usize = after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let clause = before.rfind('#').map_or(before, |earlier| &before[earlier..]);
        let longest_in = |text: &str| {
            manuals.iter().filter(|it| text.contains(&it.title)).max_by_key(|it| it.title.len())
        };
        let manual = longest_in(clause).or_else(|| longest_in(before))?;
        Some((manual, manual.ids().nth(number.checked_sub(1)?)?))
    })
}
