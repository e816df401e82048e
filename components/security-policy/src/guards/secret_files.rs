//! A guard.

use creel_sdk::facts::Facts;

/// What was about to happen, if the guard objects to it.
pub fn objection(facts: &Facts) -> Option<String> {
    super::rows(facts.unknown.first()?).next().map(String::from)
}
