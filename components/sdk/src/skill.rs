//! The role of a source of skills.

pub use crate::bindings::skills::exports::creel::plugin::skills::Skill;
use crate::{Body, Component, Result};

/// A source of skills. Name it `skills` in [`export!`](crate::export).
pub trait Skills: Component {
    /// The skills, with the reason in place of each that cannot be served. The host asks again
    /// when the configuration or a granted directory changes.
    fn skills(&mut self) -> Vec<Result<Skill, String>>;

    /// One of the files that [`skills`](Self::skills) gave for a skill.
    fn read_file(&mut self, skill: &str, path: &str) -> Result<Body>;
}
