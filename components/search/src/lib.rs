//! Text retrieval for tool packs, kept in a SQLite database that the pack is granted.
//!
//! The pack keeps its own texts and numbers them. An [`Index`] finds the numbers:
//!
//! ```no_run
//! use creel_sdk::sql::Database;
//! use creel_search::Index;
//!
//! let index = Index { database: Database("manuals"), collection: "pumps", embeddings: None };
//! index.database.transaction(|database| {
//!     creel_search::create_tables(database)?;
//!     index.add(&[(1, "The bearings of PUMP-003 were replaced.")])
//! })?;
//! let found = index.search("pump-003 bearing", 5)?;
//! # Ok::<(), creel_sdk::Failure>(())
//! ```
//!
//! A [`History`] does the same for the messages of conversations.
//!
//! The way that text becomes terms is part of the stored format. A change to it needs a new schema
//! version in each pack, and the index built again.

mod bm25;
mod dates;
mod embeddings;
mod english;
mod history;
mod index;
mod languages;
mod postings;
mod query;
mod rank;
mod terms;
#[cfg(test)]
mod tests;
mod topic;
mod vectors;
mod vocabulary;

pub use embeddings::Embeddings;
pub use history::{Answers, History, Question, Said, create_history_tables};
pub use index::{Found, Index, Mode, create_tables};
pub use rank::{Hit, rank_texts};
pub use terms::restates;
pub use topic::{Overlap, Topic};
