//! Brace expansion: `a{b,c}` and `{1..3}`.

use crate::scan::part_length;
use crate::state::State;

/// A longer sequence is cut to its start, which shows where its words lead.
const MAX_SEQUENCE: usize = 32;

impl State<'_> {
    pub fn expand_braces(&mut self, word: &str) -> Vec<String> {
        let (mut done, mut pending) = (Vec::new(), vec![word.to_owned()]);
        while let Some(word) = pending.pop() {
            let Some((before, members, after)) = first_group(&word) else {
                done.push(word);
                continue;
            };
            if !self.spend(members.len().saturating_mul(word.len() + 100)) {
                break;
            }
            pending.extend(members.iter().rev().map(|member| [before, member, after].concat()));
        }
        done
    }
}

fn first_group(word: &str) -> Option<(&str, Vec<String>, &str)> {
    // For each open brace, its own position and those of its commas.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut at = 0;
    while let Some(byte) = word.as_bytes().get(at) {
        match byte {
            b'{' => open.push(vec![at]),
            b',' => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            b'}' => {
                if let Some(mut marks) = open.pop() {
                    marks.push(at);
                    let mut members = marks.windows(2).map(|pair| &word[pair[0] + 1..pair[1]]);
                    let members = match marks.len() {
                        2 => members.next().and_then(sequence),
                        _ => Some(members.map(String::from).collect()),
                    };
                    if let Some(members) = members {
                        return Some((&word[..marks[0]], members, &word[at + 1..]));
                    }
                }
            }
            _ => {}
        }
        at += part_length(&word[at..]);
    }
    None
}

fn sequence(range: &str) -> Option<Vec<String>> {
    let (from, to) = Some(range).filter(|range| range.len() < 32)?.split_once("..")?;
    if let (Ok(from), Ok(to)) = (from.parse::<i64>(), to.parse::<i64>()) {
        let numbers = (from.min(to)..=from.max(to)).take(MAX_SEQUENCE);
        return Some(numbers.map(|number| number.to_string()).collect());
    }
    let (from, to) = (from.parse::<char>().ok()?, to.parse::<char>().ok()?);
    let letters = (from.min(to)..=from.max(to)).filter(char::is_ascii_alphabetic);
    (from.is_ascii_alphabetic() && to.is_ascii_alphabetic())
        .then(|| letters.map(String::from).collect())
}
