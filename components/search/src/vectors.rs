//! The part of an index that finds by meaning. Every vector is compared with the query's.

use std::collections::BTreeMap;

use creel_sdk::Result;
use creel_sdk::sql::Value;

use crate::index::damaged;
use crate::rank::{Hit, keep_best};
use crate::{Embeddings, Index};

/// Meaning's share of a hybrid score. Keywords have the rest.
const MEANING: f32 = 0.6;
const VECTORS_AT_ONCE: u32 = 2048;

const READ: &str = "
    SELECT document, vector FROM search_collections JOIN search_vectors ON collection = id
    WHERE name = $1 AND model = $2 AND document > $3 ORDER BY document LIMIT $4";

const LAST: &str = "
    SELECT document FROM search_collections JOIN search_vectors ON collection = id
    WHERE name = $1 AND model = $2 ORDER BY document DESC LIMIT 1";

const WRITE: &str = "INSERT OR REPLACE INTO search_vectors SELECT id, $2, $3, $4 FROM search_collections WHERE name = $1";

impl Index<'_> {
    /// Gives vectors to the next documents that lack them, and says whether there were any.
    /// `after` lists a few dozen documents above a number, in order.
    ///
    /// Call it outside a transaction, as it waits for the endpoint.
    pub fn embed_next(
        &self,
        after: impl FnOnce(u32) -> Result<Vec<(u32, String)>>,
    ) -> Result<bool> {
        let Some(embeddings) = self.embeddings else { return Ok(false) };
        let (name, model) = (Value::from(self.collection), Value::from(&*embeddings.model));
        let last = self.database.table(LAST, &[name.clone(), model.clone()])?;
        let documents = after(match last.rows.iter().flatten().next() {
            Some(&Value::Integer(document)) => document as u32,
            _ => 0,
        })?;
        if documents.is_empty() {
            return Ok(false);
        }
        let vectors = embeddings.embed(&documents.iter().map(|it| &*it.1).collect::<Vec<_>>())?;
        self.database.transaction(|database| {
            for (&(document, _), vector) in documents.iter().zip(vectors) {
                database.execute(
                    WRITE,
                    &[name.clone(), document.into(), model.clone(), vector.into()],
                )?;
            }
            Ok(true)
        })
    }

    /// A document that has no vector yet keeps its keyword score.
    pub(crate) fn fuse(
        &self,
        embeddings: &Embeddings,
        query: &[u8],
        keywords: &[Hit],
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let mut unmet: BTreeMap<_, _> =
            keywords.iter().map(|hit| (hit.document, hit.score)).collect();
        let (mut hits, mut document) = (Vec::new(), 0);
        loop {
            let model = Value::from(&*embeddings.model);
            let params = [self.collection.into(), model, document.into(), VECTORS_AT_ONCE.into()];
            let rows = self.database.table(READ, &params)?.rows;
            for row in &rows {
                let [Value::Integer(number), Value::Blob(vector)] = &row[..] else {
                    return Err(damaged());
                };
                document = *number as u32;
                if vector.len() == query.len() {
                    let score = MEANING * embeddings.likeness(query, vector)
                        + (1.0 - MEANING) * unmet.remove(&document).unwrap_or(0.0);
                    hits.extend((score > 0.0).then_some(Hit { document, score }));
                }
            }
            keep_best(&mut hits, limit);
            if rows.len() < VECTORS_AT_ONCE as usize {
                break;
            }
        }
        hits.extend(unmet.into_iter().map(|(document, score)| Hit { document, score }));
        keep_best(&mut hits, limit);
        Ok(hits)
    }
}
