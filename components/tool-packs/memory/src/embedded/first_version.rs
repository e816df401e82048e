//! The first version of the database. Its entries have no time, author or origin. Its captures were
//! never searched, and those that asked to remember something waited for a flush.

use creel_sdk::sql::Value;
use creel_sdk::{Result, time};

use super::entries::Entries;
use super::messages::Messages;
use super::row::damaged;
use super::{DATABASE, version};
use crate::entry::{Entry, Note, Origin};
use crate::moment::Moment;
use crate::remote::SPEAKER;
use crate::request::{self, Request};
use crate::scope::{Scope, digest};

/// A capture has only the time when it was to expire, which was this long after it was made.
const CAPTURE_SECONDS: i64 = 7 * 24 * 60 * 60;
/// Captures of the largest size stay below what `sql` returns at once.
const CAPTURES_AT_ONCE: u32 = 180;

const SCOPES: &str = "SELECT scope, NULL FROM entries UNION SELECT scope, NULL FROM captures";

pub struct Capture {
    pub number: u32,
    pub message: Entry,
    is_waiting: bool,
}

pub fn scopes() -> Result<Vec<Scope>> {
    super::read_scopes(SCOPES)
}

/// The next captures, as messages.
pub fn captures_after(scope: &Scope, number: u32) -> Result<Vec<Capture>> {
    let page = "SELECT number, source, expires FROM captures
        WHERE scope = $1 AND number > $2 ORDER BY number LIMIT $3";
    let read = |row: &Vec<Value>| {
        let [Value::Integer(number), Value::Text(source), expires] = &row[..] else {
            return Err(damaged());
        };
        let made = if let Value::Integer(at) = expires { Some(at - CAPTURE_SECONDS) } else { None };
        let time = Moment::at(made.unwrap_or(time::now().as_secs() as i64).saturating_mul(1000));
        let text = source.strip_prefix(SPEAKER).unwrap_or(source).into();
        let message = Entry::numbered(
            &digest(&format!("{number} {source}")),
            Note::message(text, time, String::new(), None),
        );
        Ok(Capture { number: *number as u32, message, is_waiting: made.is_none() })
    };
    DATABASE
        .table(page, &[scope.name().into(), number.into(), CAPTURES_AT_ONCE.into()])?
        .rows
        .iter()
        .map(read)
        .collect()
}

pub fn captures(scope: &Scope) -> Result<Vec<Capture>> {
    let mut all: Vec<Capture> = Vec::new();
    loop {
        let page = captures_after(scope, all.last().map_or(0, |it| it.number))?;
        if page.is_empty() {
            return Ok(all);
        }
        all.extend(page);
    }
}

/// The entries and their index stay as they are.
pub fn migrate() -> Result<()> {
    version::run(&[
        "ALTER TABLE entries ADD COLUMN time TEXT",
        "ALTER TABLE entries ADD COLUMN author TEXT",
        "ALTER TABLE entries ADD COLUMN origin TEXT",
        "INSERT INTO scopes (name) SELECT scope FROM entries UNION SELECT scope FROM captures",
    ])?;
    for scope in scopes()? {
        let (captures, mut asked) = (captures(&scope)?, Vec::new());
        for capture in captures.iter().filter(|it| it.is_waiting) {
            for request in request::all_in(&capture.message.note.text) {
                let Request::Remember(statement) = request else { continue };
                asked.push(Entry::new(Note {
                    origin: Some(Origin::Asked),
                    ..Note::new(statement, None)?
                }));
            }
        }
        Entries::of(&scope, None, version::Version::Current).add(&asked)?;
        Messages::of(&scope, i64::MIN).add(captures.iter().map(|it| &it.message))?;
    }
    version::run(&["DROP TABLE captures"])
}
