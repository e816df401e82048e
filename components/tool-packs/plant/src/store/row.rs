//! A reading as it is stored, and writing many rows at once.

use creel_sdk::Result;
use creel_sdk::sql::Value;

use super::DATABASE;

/// A reading on its way into its series.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub series: i64,
    pub at: i64,
    pub seq: i64,
    pub value: Option<f64>,
    pub quality: Option<&'a str>,
}

pub(super) fn execute_many(statement: &str, params: Vec<Vec<Value>>) -> Result<()> {
    params.chunks(4096).try_for_each(|lists| DATABASE.execute_many(statement, lists).map(drop))
}
