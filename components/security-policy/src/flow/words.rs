//! Turns text into keys, so that whether a value stood in it can be asked once the text is gone.

use std::collections::BTreeSet;

/// A longer word is a blob, and no destination.
const MAX_WORD_LEN: usize = 2048;

fn is_gap(c: char) -> bool {
    let is_wide = ('\u{2e80}'..='\u{d7af}').contains(&c) || ('\u{ff00}'..='\u{ffef}').contains(&c);
    c.is_whitespace() || is_wide || "\"`<>()[]{},;|\\“”‘’«»—–".contains(c)
}

/// A link is the same whatever its scheme, and with or without a last slash.
pub fn bare_link(link: &str) -> &str {
    let has =
        |scheme: &&str| link.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme));
    let scheme = ["https://", "http://", "mailto:"].into_iter().find(has).unwrap_or_default();
    link[scheme.len()..].trim_end_matches('/')
}

/// Chinese and its neighbours have no spaces, so each character of theirs is a word.
fn words(text: &str) -> impl Iterator<Item = String> {
    let pieces = text.split_inclusive(is_gap).flat_map(|piece| {
        let word = piece.trim_end_matches(is_gap);
        [word, piece[word.len()..].trim_matches(|c: char| !c.is_alphanumeric())]
    });
    let trimmed = pieces.map(|word| word.trim_matches(|c| ".:!?'*_#".contains(c)));
    let trimmed = trimmed.map(|word| word.strip_suffix("'s").unwrap_or(word));
    trimmed
        .map(bare_link)
        .filter(|it| (1..=MAX_WORD_LEN).contains(&it.len()))
        .map(str::to_lowercase)
}

/// The keys that must all be known for `value` to have stood in a text: its word, or each pair of
/// its words.
pub fn keys_of_value(value: &str) -> Vec<String> {
    let words: Vec<_> = words(value).collect();
    match words.len() {
        0 => vec![value.into()],
        1 => words,
        _ => words.windows(2).map(|pair| pair.join(" ")).collect(),
    }
}

/// The one key of a value that counts only as a whole.
pub fn whole_key(value: &str) -> String {
    format!("={}", Vec::from_iter(words(value)).join(" "))
}

/// Each phone or account number that is written in groups, without its spacing.
fn numbers(text: &str) -> impl Iterator<Item = String> {
    let groups: Vec<_> = text.split([' ', '-', '(', ')']).filter(|it| !it.is_empty()).collect();
    let is_group = |it: &str| it.len() <= 6 && it.contains(|c: char| c.is_ascii_digit());
    let goes_on =
        |one: &&str, next: &&str| is_group(one) && is_group(next) && !one.ends_with(['.', ',']);
    let runs = groups.chunk_by(goes_on).filter(|run| run.len() > 2);
    let joined = runs.map(|run| run.concat().trim_end_matches(['.', ',', '!', '?']).to_lowercase());
    Vec::from_iter(joined).into_iter()
}

/// Adds the keys of every value that stands in `text`, as long as there are fewer than `most`.
pub fn add_keys(text: &str, keys: &mut BTreeSet<String>, most: usize) {
    keys.extend(numbers(text).take(most.saturating_sub(keys.len())));
    let mut previous: Option<String> = None;
    for word in words(text) {
        if keys.len() >= most {
            return;
        }
        keys.extend(previous.map(|previous| format!("{previous} {word}")));
        // A link also names its host, and `to=ann` or `To:ann` its value.
        let host =
            word.split(['/', ':', '?']).next().filter(|it| it.contains('.') && !it.contains('@'));
        let value = word
            .split_once([':', '='])
            .map(|(_, value)| bare_link(value))
            .filter(|_| host.is_none());
        keys.extend([host, value, word.strip_prefix('@')].into_iter().flatten().map(String::from));
        keys.insert(word.clone());
        previous = Some(word);
    }
}

/// Each link in `text` as it stands there, without its scheme. Where one may end in a bracket or a
/// mark, it is given both ways.
pub fn links(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| c.is_whitespace() || "\"`<>[]\\|".contains(c));
    let starts = pieces.filter_map(|piece| {
        let start = ["http://", "https://", "www."].iter().filter_map(|it| piece.find(it)).min();
        let host = piece.split('/').next()?.trim_end_matches(|c: char| !c.is_alphanumeric());
        let is_bare = [".com", ".net", ".org", ".io"].iter().any(|it| host.ends_with(it))
            && !host.contains('@');
        Some(&piece[start.or(is_bare.then_some(0))?..]).filter(|it| it.len() <= MAX_WORD_LEN)
    });
    starts.flat_map(|link| {
        let link =
            link.trim_start_matches(['(', '\'']).trim_end_matches(|c| ".,;:!?'*".contains(c));
        [link, link.strip_suffix(')').unwrap_or(link).trim_end_matches('.')].map(bare_link)
    })
}
