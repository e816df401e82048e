//! Finds statements that drop or empty tables in what a database's client is given.

use creel_sdk::facts::Command;

use super::is_listed;

/// What the command would lose, as the end of a sentence.
pub fn loss(command: &Command) -> Option<&'static str> {
    if !is_listed("database-clients", &command.program) {
        return None;
    }
    // A flag's value may be attached to it, and is then apart only among the flags.
    let texts = command.arguments.iter().chain(&command.flags).chain(&command.input);
    texts
        .map(|text| without_strings(text))
        .find_map(|text| text.split(';').find_map(statement_loss))
}

/// In lower case, and without what stands in single quotes.
fn without_strings(text: &str) -> String {
    let mut kept = Vec::new();
    for line in text.lines() {
        // A lone quote may be an apostrophe in a comment.
        let is_paired = line.matches('\'').count() % 2 == 0;
        kept.extend(line.split('\'').step_by(if is_paired { 2 } else { 1 }));
    }
    kept.join(" ").to_ascii_lowercase()
}

fn statement_loss(statement: &str) -> Option<&'static str> {
    if [".drop(", ".dropdatabase(", ".deletemany({})"].iter().any(|call| statement.contains(call)) {
        return Some("drops a collection or a database");
    }
    let words = statement.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let is_filtered = words.contains(&"where");
    words.windows(2).find_map(|pair| match pair {
        ["drop", "table" | "database" | "schema" | "keyspace" | "owned" | "column"] => {
            Some("drops a table, a column or a database")
        }
        ["truncate", _] if !statement.contains("truncate(") => Some("empties a table"),
        ["delete", "from"] if !is_filtered => Some("empties a table"),
        _ => None,
    })
}
