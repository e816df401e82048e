//! Which statements a component may send, by their first words. The protocol carries one statement
//! at a time, so nothing can follow that begins otherwise.

use crate::capabilities::sql::SqlError;
use crate::contract::Effect;

const QUERIES: [&str; 6] = ["select", "with", "values", "table", "explain", "show"];
const CHANGES: [&str; 6] = ["insert", "update", "delete", "merge", "truncate", "analyze"];
const DEFINITIONS: [&str; 3] = ["create", "alter", "drop"];
const QUALIFIERS: [&str; 8] =
    ["or", "replace", "unique", "temp", "temporary", "unlogged", "materialized", "recursive"];

/// No function, trigger or extension, which could run any statement at all, and no role or
/// database, whose settings would reach later calls.
const DEFINABLE: [&str; 5] = ["table", "index", "view", "sequence", "type"];

/// Whether the count that the server gives for a statement is one of changed rows.
#[derive(Clone, Copy)]
pub enum Counts {
    Yes,
    No,
    /// A `WITH` may lead to either, and one that returns nothing can only be a change.
    UnlessItReturnsRows,
}

pub fn check(text: &str, effect: Effect) -> Result<Counts, SqlError> {
    let mut rest = text;
    let mut words = std::iter::from_fn(|| next_word(&mut rest));
    let first = words.next().unwrap_or_default();
    let among = |list: &[&str], word: &str| list.iter().any(|it| it.eq_ignore_ascii_case(word));
    if among(&QUERIES, first) {
        return Ok(if among(&["with"], first) { Counts::UnlessItReturnsRows } else { Counts::No });
    }
    let defines = among(&DEFINITIONS, first)
        && words.find(|word| !among(&QUALIFIERS, word)).is_some_and(|it| among(&DEFINABLE, it));
    match (defines || among(&CHANGES, first), effect) {
        (false, _) => Err(SqlError::Forbidden(
            "only queries, changes of rows, and CREATE, ALTER and DROP of tables, indexes, views, sequences and types",
        )),
        (true, Effect::Read) => Err(SqlError::NotAQuery),
        (true, _) => Ok(if defines { Counts::No } else { Counts::Yes }),
    }
}

/// Skips what the server skips before a keyword: space, comments and opening brackets.
fn next_word<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let mut depth = 0_usize;
    loop {
        let skipped = match rest.as_bytes() {
            [b'/', b'*', ..] => {
                depth += 1;
                2
            }
            [b'*', b'/', ..] if depth > 0 => {
                depth -= 1;
                2
            }
            _ if depth > 0 => rest.chars().next()?.len_utf8(),
            [b'-', b'-', ..] => rest.find(['\n', '\r'])?,
            [b' ' | b'\t' | b'\n' | b'\r' | b'(', ..] => 1,
            _ => break,
        };
        *rest = &rest[skipped..];
    }
    let is_of_word = |c: char| c.is_ascii_alphanumeric() || "_$".contains(c) || !c.is_ascii();
    let word;
    (word, *rest) = rest.split_at(rest.find(|c| !is_of_word(c)).unwrap_or(rest.len()));
    Some(word).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_are_read_as_the_server_reads_them() {
        for text in ["/* /* */ commit */ SELECT 1", "-- commit\r(select 1)", "/*é*/With a"] {
            assert!(check(text, Effect::Read).is_ok(), "{text}");
        }
        for text in [
            "/* /* */ SELECT */ COMMIT",
            "--\rCOMMIT --\nSELECT",
            "/*/ SELECT */ COMMIT",
            "; COMMIT",
            "/* SELECT",
            "selection",
            "CREATE OR REPLACE /* TABLE */ FUNCTION f",
            "ALTER ROLE me SET work_mem = 1",
            "",
        ] {
            assert!(matches!(check(text, Effect::Write), Err(SqlError::Forbidden(_))), "{text}");
        }
    }
}
