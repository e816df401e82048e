//! An entry or a message, as a statement gives it.

use creel_sdk::sql::Value;
use creel_sdk::{Code, Failure, Result};
use creel_search::Hit;
use serde_json::json;

use super::DATABASE;
use crate::citation::Citation;
use crate::entry::{Entry, Note, Origin};
use crate::moment::Moment;

pub struct Row {
    pub number: u32,
    pub entry: Entry,
}

/// The columns are number, id, revision, kind, text, time, author, origin and conversation.
pub fn read(statement: &str, params: &[Value]) -> Result<Vec<Row>> {
    use Value::{Integer, Text};
    let text = |value| if let Text(text) = value { Some(text) } else { None };
    let row = |values: Vec<Value>| match <[Value; 9]>::try_from(values) {
        Ok(
            [
                Integer(number),
                Text(id),
                Integer(revision),
                Text(kind),
                Text(said),
                time,
                author,
                origin,
                conversation,
            ],
        ) => {
            let note = Note {
                kind,
                text: said,
                time: text(time).and_then(|it| Moment::parse(&it)),
                conversation: text(conversation),
                author: text(author),
                origin: text(origin)
                    .map(|it| if it == "asked" { Origin::Asked } else { Origin::Model }),
            };
            let citation = Citation { id, revision: revision as u32 };
            Ok(Row { number: number as u32, entry: Entry { citation, note } })
        }
        _ => Err(damaged()),
    };
    DATABASE.table(statement, params)?.rows.into_iter().map(row).collect()
}

pub fn origin_value(origin: Option<Origin>) -> Value {
    origin.map(|it| if it == Origin::Asked { "asked" } else { "model" }).into()
}

/// The row of each hit, in order. `select` takes their numbers as JSON. One that another process has
/// just changed is left out.
pub fn of_hits(
    hits: &[Hit],
    select: impl FnOnce(Value) -> Result<Vec<Row>>,
) -> Result<Vec<(Row, Hit)>> {
    if hits.is_empty() {
        return Ok(Vec::new());
    }
    let mut rows =
        select(json!(hits.iter().map(|hit| hit.document).collect::<Vec<_>>()).to_string().into())?;
    let take = |hit: &Hit| {
        Some((rows.swap_remove(rows.iter().position(|row| row.number == hit.document)?), *hit))
    };
    Ok(hits.iter().filter_map(take).collect())
}

pub fn damaged() -> Failure {
    Failure::new(Code::Unavailable, "The memory database is damaged. Restore a backup.")
}
