//! Refuses the methods and params that the real gateway refuses, by its own schemas.

use std::collections::HashMap;

use jsonschema::Validator;
use serde_json::Value;

use super::{Reply, invalid};
use crate::gateway::methods::params_rows as rows;

pub(super) fn methods() -> impl Iterator<Item = &'static str> {
    rows().map(|(name, ..)| name)
}

struct Rule {
    scope: &'static str,
    schema: &'static str,
    validator: std::sync::OnceLock<Option<Validator>>,
}

/// The rules of the methods that have been called.
#[derive(Default)]
pub(super) struct Validators(HashMap<&'static str, Rule>);

impl Validators {
    pub(super) fn check(&mut self, method: &str, params: &Value) -> Reply<()> {
        if !self.0.contains_key(method) {
            let row = rows().find(|(name, ..)| *name == method);
            let (name, scope, schema) =
                row.ok_or_else(|| invalid(format!("unknown method: {method}")))?;
            self.0.insert(name, Rule { scope, schema, validator: Default::default() });
        }
        let rule = &self.0[method];
        if rule.scope == "node" {
            return Err(invalid("unauthorized role: operator"));
        }
        // The commonest request needs no validator, and the first takes milliseconds to build.
        if params.as_object().is_some_and(|params| params.is_empty())
            && !rule.schema.contains("required")
        {
            return Ok(());
        }
        let compile = || jsonschema::validator_for(&serde_json::from_str(rule.schema).ok()?).ok();
        match rule
            .validator
            .get_or_init(compile)
            .as_ref()
            .map(|validator| validator.validate(params))
        {
            Some(Err(error)) => {
                let place = error.instance_path().to_string();
                let place = if place.is_empty() { "root" } else { &place };
                Err(invalid(format!("invalid {method} params: at {place}: {}", error.masked())))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_published_schema_compiles() {
        for (method, _, schema) in rows().filter(|(.., schema)| *schema != "-") {
            let compiled = jsonschema::validator_for(&serde_json::from_str(schema).unwrap());
            assert!(compiled.is_ok(), "{method}: {compiled:?}");
        }
    }
}
