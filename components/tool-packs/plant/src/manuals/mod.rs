//! The knowledge base. It has a SQLite database of its own, and can be down while the rest works.

pub mod citation;
mod cutting;
pub mod folder;
mod instructions;
pub mod library;
pub mod manual;
#[cfg(target_family = "wasm")]
mod pdf;
pub mod search;

use creel_sdk::sql::Database;

pub const DATABASE: Database = Database("manuals");
