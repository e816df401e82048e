//! The reviewed table of what each gateway method does.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::Value;
use wildmatch::WildMatch;

use crate::contract::Effect;

/// Sorted by name. Each row is the name, then effect, flags and description.
static TABLE: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let rows =
        include_str!("../../../catalog/methods.tsv").lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(|row| row.split_once('\t')).collect()
});

/// Each method that today's gateway has, with its scope and the schema of its params, or `-`.
pub(super) fn params_rows() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    include_str!("../../../catalog/params.tsv").lines().filter_map(|line| {
        let mut fields = line.splitn(3, '\t');
        Some((fields.next()?, fields.next()?, fields.next()?))
    })
}

/// The JSON Schema of a method's params, where the gateway publishes one.
pub fn params_schema(method: &str) -> Option<&'static str> {
    static SCHEMAS: LazyLock<HashMap<&str, &str>> =
        LazyLock::new(|| params_rows().map(|(name, _, schema)| (name, schema)).collect());
    SCHEMAS.get(method).copied().filter(|schema| *schema != "-")
}

/// What a gateway does about a param that is left out.
pub enum IfAbsent {
    Uses(f64),
    Unused,
}

pub fn if_absent(method: &str, param: &str) -> Option<IfAbsent> {
    let mut rows = include_str!("../../../catalog/defaults.tsv")
        .lines()
        .filter_map(|row| row.strip_prefix(method)?.strip_prefix('\t')?.split_once('\t'));
    let (_, value) = rows.find(|(params, _)| WildMatch::new(params).matches(param))?;
    Some(value.parse().map_or(IfAbsent::Unused, IfAbsent::Uses))
}

pub fn method_names() -> impl Iterator<Item = &'static str> + Clone {
    TABLE.iter().map(|(name, _)| *name)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MethodTraits {
    pub known: bool,
    pub effect: Effect,
    /// The gateway runs it once per idempotency key, until it restarts.
    pub keyed: bool,
    pub overwrites: bool,
    /// Its reply holds a secret: always, or when this param is set.
    reveals: Option<Option<&'static str>>,
}

impl MethodTraits {
    /// Whether the pattern lets through a method that is not a read.
    pub fn any_changes(pattern: &WildMatch) -> bool {
        let changes = |name| pattern.matches(name) && Self::of(name).effect != Effect::Read;
        !method_names().any(|name| pattern.matches(name)) || method_names().any(changes)
    }

    /// Whether its parameters or its reply may hold a secret that no rule would recognise.
    pub fn handles_secrets(self) -> bool {
        self.overwrites || self.reveals.is_some()
    }

    pub fn reveals_secret(self, params: &Value) -> bool {
        let is_set = |name: &str| !matches!(params[name], Value::Null | Value::Bool(false));
        self.reveals.is_some_and(|param| param.is_none_or(is_set))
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
            reveals: flags
                .split(',')
                .find_map(|it| it.strip_prefix("reveals"))
                .map(|it| it.strip_prefix(':')),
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
    fn a_method_may_reveal_only_when_a_param_asks() {
        let reveals = |method, params: &str| {
            MethodTraits::of(method).reveals_secret(&params.parse().unwrap())
        };
        assert!(
            reveals("talk.config", r#"{"includeSecrets":true}"#) && reveals("portal.list", "{}")
        );
        assert!(
            !reveals("talk.config", r#"{"includeSecrets":false}"#) && !reveals("talk.config", "{}")
        );
    }

    #[test]
    fn an_unknown_method_is_destructive() {
        assert_eq!(MethodTraits::of("cron.list").effect, Effect::Read);
        assert_eq!(MethodTraits::of("cron.listing").effect, Effect::Destructive);
    }
}
