//! The versions of the database, and how their statements are run.

use creel_sdk::Result;

use super::DATABASE;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Version {
    /// Nothing was ever written.
    #[default]
    Empty,
    /// It can be read as it is, and the first write migrates it.
    First,
    Current,
}

pub fn run(statements: &[&str]) -> Result<()> {
    statements.iter().try_for_each(|statement| DATABASE.execute(statement, &[]).map(drop))
}
