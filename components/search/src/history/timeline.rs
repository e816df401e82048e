//! What ranking needs of every message besides its words, packed so that a search can read it all.

use std::collections::{BTreeMap, BTreeSet};

use creel_sdk::Result;
use creel_sdk::sql::{Database, Value};

use super::Said;
use crate::dates::{self, Period};
use crate::index::damaged;

/// An author is a row whose block is negative and holds the name, which spares a table.
pub const TABLES: [&str; 1] = ["CREATE TABLE search_timelines (collection TEXT, block INTEGER,
    records BLOB NOT NULL, PRIMARY KEY (collection, block))"];

const APPEND: &str = "INSERT INTO search_timelines VALUES ($1, $2, $3)
    ON CONFLICT DO UPDATE SET records = CAST(records || excluded.records AS BLOB) WHERE block >= 0";

const RECORD_BYTES: usize = 16;
/// A block fits a page, so a new message rewrites one.
const BLOCK_SIZE: u32 = 240;
/// Far below what `sql` returns at once.
const BLOCKS_AT_ONCE: u32 = 2048;
const MINUTES_A_DAY: u32 = 24 * 60;

const IS_LIVE: u8 = 1;
const ASKS: u8 = 2;
const ENDS_IN_QUESTION: u8 = 4;
const IS_ABOUT_SELF: u8 = 8;

/// One message. One that was removed is all zeros.
#[derive(Clone, Copy, Default)]
pub struct Record([u8; RECORD_BYTES]);

impl Record {
    pub fn of(said: &Said) -> Self {
        let minute = (said.local_time / 60).clamp(0, u32::MAX.into()) as u32;
        let day = (minute / MINUTES_A_DAY) as i32;
        let year = dates::year_of(day);
        let mentions = dates::mentions(said.text, day, year..=year);
        let spoken_of = mentions.iter().flat_map(|it| &it.periods).next();
        let (ahead, days) = spoken_of.map_or((0, 0), |it| (it.first - day, it.last - it.first + 1));

        let words = || said.text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
        let is_self = |word: &str| {
            ["i", "my", "we", "our", "me"].iter().any(|it| word.eq_ignore_ascii_case(it))
        };
        let asks = said.text.contains(['?', '？']);
        let flags = [
            (true, IS_LIVE),
            (asks, ASKS),
            (said.text.trim_end().ends_with(['?', '？']), ENDS_IN_QUESTION),
            (words().any(is_self) || said.text.contains('我'), IS_ABOUT_SELF),
        ];
        let mut bytes = [0; RECORD_BYTES];
        bytes[..4].copy_from_slice(&hash(said.conversation).to_le_bytes());
        bytes[4..8].copy_from_slice(&minute.to_le_bytes());
        bytes[8..10].copy_from_slice(&author_id(said.author).to_le_bytes());
        bytes[10..12].copy_from_slice(&(ahead.clamp(-32_000, 32_000) as i16).to_le_bytes());
        bytes[12..14].copy_from_slice(&(days.clamp(0, 32_000) as u16).to_le_bytes());
        bytes[14] = (said.text.len() / 4).min(255) as u8;
        bytes[15] = flags.iter().filter(|it| it.0).map(|it| it.1).sum();
        Self(bytes)
    }

    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        std::array::from_fn(|place| self.0[at + place])
    }

    pub fn conversation(&self) -> u32 {
        u32::from_le_bytes(self.field(0))
    }

    pub fn minute(&self) -> u32 {
        u32::from_le_bytes(self.field(4))
    }

    pub fn day(&self) -> i32 {
        (self.minute() / MINUTES_A_DAY) as i32
    }

    pub fn author(&self) -> u16 {
        u16::from_le_bytes(self.field(8))
    }

    /// The first time that its text names, such as the day before its own for "yesterday".
    pub fn spoken_of(&self) -> Option<Period> {
        let first = self.day() + i32::from(i16::from_le_bytes(self.field(10)));
        let days = i32::from(u16::from_le_bytes(self.field(12)));
        (days > 0).then_some(Period { first, last: first + days - 1 })
    }

    /// Roughly, and up to a thousand.
    pub fn bytes(&self) -> u32 {
        4 * u32::from(self.0[14])
    }

    pub fn is_live(&self) -> bool {
        self.0[15] & IS_LIVE != 0
    }

    pub fn asks(&self) -> bool {
        self.0[15] & ASKS != 0
    }

    pub fn ends_in_question(&self) -> bool {
        self.0[15] & ENDS_IN_QUESTION != 0
    }

    pub fn is_about_self(&self) -> bool {
        self.0[15] & IS_ABOUT_SELF != 0
    }
}

/// FNV-1a. Two names with one hash are only ranked as if they were one.
pub fn hash(name: &str) -> u32 {
    name.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

pub fn author_id(name: &str) -> u16 {
    let hash = hash(name);
    (hash ^ hash >> 16) as u16
}

/// The record of each number from `first` on.
#[derive(Default)]
pub struct Records {
    pub first: u32,
    pub all: Vec<Record>,
}

pub struct Timeline<'a> {
    pub database: Database<'a>,
    pub collection: &'a str,
}

impl Timeline<'_> {
    pub fn end(&self) -> Result<u32> {
        let last = "SELECT block, length(records) FROM search_timelines
            WHERE collection = $1 AND block >= 0 ORDER BY block DESC LIMIT 1";
        Ok(match self.database.table(last, &[self.collection.into()])?.rows.concat()[..] {
            [Value::Integer(block), Value::Integer(bytes)] => {
                block as u32 * BLOCK_SIZE + (bytes as usize / RECORD_BYTES) as u32
            }
            _ => 0,
        })
    }

    pub fn append(&self, first: u32, messages: &[Said]) -> Result<()> {
        let mut blocks = BTreeMap::<i64, Vec<u8>>::new();
        for (number, said) in (first..).zip(messages) {
            blocks.entry((number / BLOCK_SIZE).into()).or_default().extend(Record::of(said).0);
            let author = -1 - i64::from(author_id(said.author));
            blocks.entry(author).or_insert_with(|| said.author.into());
        }
        let row = |(block, bytes): (i64, Vec<u8>)| {
            vec![self.collection.into(), block.into(), bytes.into()]
        };
        self.database
            .execute_many(APPEND, &blocks.into_iter().map(row).collect::<Vec<_>>())
            .map(drop)
    }

    /// A full block goes with its last message. The newest stays, so that no number is used twice.
    pub fn blank(&self, numbers: impl Iterator<Item = u32>) -> Result<()> {
        let numbers = Vec::from_iter(numbers.collect::<BTreeSet<_>>());
        let end = self.end()?;
        for numbers in numbers.chunk_by(|a, b| a / BLOCK_SIZE == b / BLOCK_SIZE) {
            let block = numbers[0] / BLOCK_SIZE;
            let take = "DELETE FROM search_timelines WHERE collection = $1 AND block = $2 RETURNING records";
            let taken = self.database.execute(take, &[self.collection.into(), block.into()])?;
            let Some(Value::Blob(mut bytes)) = taken.rows.concat().pop() else {
                return Err(damaged());
            };
            for number in numbers {
                let record = bytes.chunks_mut(RECORD_BYTES).nth((number % BLOCK_SIZE) as usize);
                record.ok_or_else(damaged)?.fill(0);
            }
            if bytes.iter().any(|&byte| byte != 0) || (block + 1) * BLOCK_SIZE >= end {
                self.database
                    .execute(APPEND, &[self.collection.into(), block.into(), bytes.into()])?;
            }
        }
        Ok(())
    }

    pub fn clear(&self) -> Result<()> {
        let all = "DELETE FROM search_timelines WHERE collection = $1";
        self.database.execute(all, &[self.collection.into()]).map(drop)
    }

    /// The records, and the authors' names.
    pub fn read(&self) -> Result<(Records, Vec<String>)> {
        let page = "SELECT block, records FROM search_timelines
            WHERE collection = $1 AND block > $2 ORDER BY block LIMIT $3";
        let (mut records, mut authors, mut after) = (Records::default(), Vec::new(), i64::MIN);
        loop {
            let params = [self.collection.into(), after.into(), BLOCKS_AT_ONCE.into()];
            let rows = self.database.table(page, &params)?.rows;
            records.all.reserve(rows.len() * BLOCK_SIZE as usize);
            for row in &rows {
                let [Value::Integer(block), Value::Blob(bytes)] = &row[..] else {
                    return Err(damaged());
                };
                after = *block;
                let Ok(block) = u32::try_from(*block) else {
                    authors.push(String::from_utf8_lossy(bytes).into());
                    continue;
                };
                if records.all.is_empty() {
                    records.first = block * BLOCK_SIZE;
                }
                records
                    .all
                    .resize((block * BLOCK_SIZE - records.first) as usize, Record::default());
                records.all.extend(bytes.as_chunks().0.iter().copied().map(Record));
            }
            if rows.len() < BLOCKS_AT_ONCE as usize {
                return Ok((records, authors));
            }
        }
    }
}
