//! The reviewed table of what each gateway method does.

use std::sync::LazyLock;

use wildmatch::WildMatch;

use crate::contract::Effect;

/// Sorted by name. Each row is the name, then effect, flags and description.
static TABLE: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let rows = include_str!("catalog/methods.tsv").lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(|row| row.split_once('\t')).collect()
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MethodTraits {
    pub known: bool,
    pub effect: Effect,
    /// The gateway runs it once per idempotency key, until it restarts.
    pub keyed: bool,
    pub overwrites: bool,
    pub reveals_secret: bool,
}

impl MethodTraits {
    pub fn any_matches(pattern: &WildMatch) -> bool {
        TABLE.iter().any(|(name, _)| pattern.matches(name))
    }

    /// Whether the pattern lets through a method that is not a read.
    pub fn any_changes(pattern: &WildMatch) -> bool {
        let changes = |name| pattern.matches(name) && Self::of(name).effect != Effect::Read;
        !Self::any_matches(pattern) || TABLE.iter().any(|(name, _)| changes(name))
    }

    /// Whether its parameters or its reply may hold a secret that no rule would recognise.
    pub fn handles_secrets(self) -> bool {
        self.overwrites || self.reveals_secret
    }

    /// A method that the table lacks is taken to destroy and to overwrite.
    pub fn of(method: &str) -> Self {
        let row = TABLE.binary_search_by_key(&method, |&(name, _)| name).ok().map(|at| TABLE[at].1);
        let mut columns = row.unwrap_or("destructive\toverwrites").split('\t');
        let effect = columns.next().and_then(Effect::from_name).unwrap_or(Effect::Destructive);
        let flags = columns.next().unwrap_or_default();
        let has = |flag: &str| flags.split(',').any(|listed| listed == flag);
        Self {
            known: row.is_some(),
            effect,
            keyed: has("keyed"),
            overwrites: has("overwrites"),
            reveals_secret: has("reveals"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_found_with_its_effect() {
        for (name, row) in TABLE.iter() {
            let traits = MethodTraits::of(name);
            assert!(traits.known && row.starts_with(traits.effect.name()), "{name}");
        }
    }

    #[test]
    fn an_unknown_method_is_destructive() {
        assert_eq!(MethodTraits::of("cron.list").effect, Effect::Read);
        assert_eq!(MethodTraits::of("cron.listing").effect, Effect::Destructive);
    }
}
