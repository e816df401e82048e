//! The stored index. Call what changes it in the transaction that changes the texts.

use std::collections::{BTreeMap, BTreeSet};

use creel_sdk::sql::{Database, Value};
use creel_sdk::{Code, Failure, Result};
use serde_json::json;

use crate::postings::{self, Inverted, Occurrence, Postings, Totals};
use crate::rank::{self, Hit, Scale};
use crate::{Embeddings, query};

const TABLES: [&str; 3] = [
    "CREATE TABLE search_collections (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,
        documents INTEGER NOT NULL, length INTEGER NOT NULL)",
    "CREATE TABLE search_postings (collection INTEGER, term TEXT, block INTEGER,
        occurrences BLOB NOT NULL, PRIMARY KEY (collection, term, block)) WITHOUT ROWID",
    "CREATE TABLE search_vectors (collection INTEGER, document INTEGER, model TEXT NOT NULL,
        vector BLOB NOT NULL, PRIMARY KEY (collection, document)) WITHOUT ROWID",
];

/// One statement, so that the totals and the postings are of the same moment.
const READ: &str = "
    SELECT term, block, occurrences
    FROM search_collections AS c CROSS JOIN json_each($2) AS wanted CROSS JOIN search_postings
    WHERE name = $1 AND collection = c.id AND term BETWEEN wanted.key AND wanted.value
    UNION ALL SELECT NULL, documents, length FROM search_collections WHERE name = $1";

const COUNT: &str = "
    INSERT INTO search_collections (name, documents, length) VALUES ($1, $2, $3)
    ON CONFLICT (name) DO UPDATE SET documents = documents + $2, length = length + $3 RETURNING id";

/// `$2` lists each term, its block, and where its occurrences are in `$3`.
const APPEND: &str = "
    INSERT INTO search_postings
    SELECT $1, value ->> 0, value ->> 1, substr($3, value ->> 2, value ->> 3)
    FROM json_each($2) WHERE true
    ON CONFLICT DO UPDATE SET occurrences = CAST(occurrences || excluded.occurrences AS BLOB)";

const TAKE: &str = "
    DELETE FROM search_postings
    WHERE (collection, term, block) IN (SELECT $1, value ->> 0, value ->> 1 FROM json_each($2))
    RETURNING term, block, occurrences";

/// These keep a statement far below what `sql` takes at once.
const DOCUMENTS_AT_ONCE: usize = 2048;
const TERMS_AT_ONCE: usize = 512;

/// Keyword matches that take part in a hybrid search.
const KEYWORD_CANDIDATES: usize = 200;

/// Creates the index's tables, whose names start with `search_`.
pub fn create_tables(database: Database) -> Result<()> {
    TABLES.iter().try_for_each(|table| database.execute(table, &[]).map(drop))
}

/// The index of one collection. Nothing in another collection affects its results.
#[derive(Clone, Copy)]
pub struct Index<'a> {
    /// Where it is kept.
    pub database: Database<'a>,
    /// Any name.
    pub collection: &'a str,
    /// With an endpoint, search is hybrid.
    pub embeddings: Option<&'a Embeddings>,
}

/// How a search was made.
#[derive(Clone, Debug, PartialEq)]
pub enum Mode {
    /// By keywords, as there is no endpoint.
    Keyword,
    /// By keywords and by meaning.
    Hybrid,
    /// By keywords, because the endpoint failed. The text says so, for the caller to read.
    Fallback(String),
}

/// The outcome of a search.
pub struct Found {
    /// Best first.
    pub hits: Vec<Hit>,
    /// How they were found.
    pub mode: Mode,
}

impl Index<'_> {
    /// Adds documents, each under a number that is higher than any used before.
    pub fn add(&self, documents: &[(u32, &str)]) -> Result<()> {
        documents.chunks(DOCUMENTS_AT_ONCE).try_for_each(|documents| {
            let Inverted { postings, totals } = Inverted::of(documents);
            let id = self.count(totals.documents, totals.length)?;
            self.append(&id, &postings.into_iter().collect::<Vec<_>>())
        })
    }

    /// Removes a document. `text` must be what it was added with.
    pub fn remove(&self, document: u32, text: &str) -> Result<()> {
        self.remove_all(&[(document, text)])
    }

    /// Removes up to a few hundred documents at once.
    pub fn remove_all(&self, documents: &[(u32, &str)]) -> Result<()> {
        let Inverted { postings, totals } = Inverted::of(documents);
        let numbers: BTreeSet<_> = documents.iter().map(|it| it.0).collect();
        let id = self.count(-totals.documents, -totals.length)?;
        for keys in postings.keys().collect::<Vec<_>>().chunks(TERMS_AT_ONCE) {
            let taken =
                self.database.execute(TAKE, &[id.clone(), json!(keys).to_string().into()])?;
            let mut others = Vec::new();
            for row in &taken.rows {
                let Postings { term, block, mut occurrences } = read_postings(row)?;
                occurrences
                    .retain(|it| !numbers.contains(&(block * postings::BLOCK_SIZE + it.slot())));
                others.extend((!occurrences.is_empty()).then_some(((term, block), occurrences)));
            }
            self.append(&id, &others)?;
        }
        let vector = "DELETE FROM search_vectors WHERE collection = $1 AND document = $2";
        let rows: Vec<_> = numbers.iter().map(|&it| vec![id.clone(), it.into()]).collect();
        self.database.execute_many(vector, &rows).map(drop)
    }

    /// Removes every document.
    pub fn clear(&self) -> Result<()> {
        let id = [self.count(0, 0)?];
        self.database.execute("DELETE FROM search_postings WHERE collection = $1", &id)?;
        self.database.execute("DELETE FROM search_vectors WHERE collection = $1", &id)?;
        self.database.execute("DELETE FROM search_collections WHERE id = $1", &id).map(drop)
    }

    /// Finds the documents that best match any text.
    pub fn search(&self, query: &str, limit: usize) -> Result<Found> {
        let by_keywords =
            |mode| Ok(Found { hits: self.by_keywords(query, limit, Scale::LENIENT)?, mode });
        let Some(embeddings) = self.embeddings else { return by_keywords(Mode::Keyword) };
        match embeddings.embed(&[query]) {
            Ok(vectors) => {
                let keywords =
                    self.by_keywords(query, limit.max(KEYWORD_CANDIDATES), Scale::LENIENT)?;
                let hits = self.fuse(embeddings, &vectors[0], &keywords, limit)?;
                Ok(Found { hits, mode: Mode::Hybrid })
            }
            Err(failure) => by_keywords(Mode::Fallback(format!(
                "Searched by keywords alone, as the embeddings endpoint failed. {}",
                failure.message
            ))),
        }
    }

    /// Finds documents by keywords alone, with scores that can be held to a threshold: one that
    /// shares only a word or two with a longer query stays below 0.5.
    pub fn search_strictly(&self, query: &str, limit: usize) -> Result<Vec<Hit>> {
        self.by_keywords(query, limit, Scale::STRICT)
    }

    fn by_keywords(&self, query: &str, limit: usize, scale: Scale) -> Result<Vec<Hit>> {
        let query = query::parse(query);
        let (postings, totals) = self.postings(&query)?;
        Ok(rank::rank(&query, &postings, totals, limit, scale))
    }

    /// All that may match the query, sorted by term.
    pub(crate) fn postings<'q>(
        &self,
        query: impl IntoIterator<Item = &'q query::Wanted>,
    ) -> Result<(Vec<Postings>, Totals)> {
        let mut ranges: Vec<_> = query.into_iter().flat_map(query::Wanted::ranges).collect();
        // Of two ranges with one start, the map keeps the last, which is the wider.
        ranges.sort_unstable();
        // A range that lies within the one before would be read twice.
        ranges.dedup_by(|next, wide| next.0 != wide.0 && next.1 <= wide.1);
        let ranges = json!(BTreeMap::from_iter(ranges)).to_string();
        let (mut postings, mut totals) = (Vec::new(), Totals::default());
        for row in self.database.table(READ, &[self.collection.into(), ranges.into()])?.rows {
            match row[..] {
                [Value::Null, Value::Integer(documents), Value::Integer(length)] => {
                    totals = Totals { documents, length };
                }
                _ => postings.push(read_postings(&row)?),
            }
        }
        postings.sort_by(|a, b| (&a.term, a.block).cmp(&(&b.term, b.block)));
        postings.dedup_by(|a, b| a.block == b.block && a.term == b.term);
        Ok((postings, totals))
    }

    /// Adds to the collection's totals, and returns its id.
    fn count(&self, documents: i64, length: i64) -> Result<Value> {
        let params = [self.collection.into(), documents.into(), length.into()];
        self.database.execute(COUNT, &params)?.rows.into_iter().flatten().next().ok_or_else(damaged)
    }

    fn append(&self, id: &Value, postings: &[((String, u32), Vec<Occurrence>)]) -> Result<()> {
        postings.chunks(TERMS_AT_ONCE).try_for_each(|postings| {
            let (mut places, mut bytes) = (Vec::new(), Vec::new());
            for ((term, block), occurrences) in postings {
                let encoded = postings::encode(occurrences);
                places.push((term, block, bytes.len() + 1, encoded.len()));
                bytes.extend(encoded);
            }
            let params = [id.clone(), json!(places).to_string().into(), bytes.into()];
            self.database.execute(APPEND, &params).map(drop)
        })
    }
}

fn read_postings(row: &[Value]) -> Result<Postings> {
    let [Value::Text(term), Value::Integer(block), Value::Blob(bytes)] = row else {
        return Err(damaged());
    };
    Ok(Postings { term: term.clone(), block: *block as u32, occurrences: postings::decode(bytes) })
}

pub(crate) fn damaged() -> Failure {
    Failure::new(
        Code::Unavailable,
        "The search index is damaged. Import its texts into a new database.",
    )
}
