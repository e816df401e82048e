//! What the act that a policy judges touches. It needs no grant, as the policy sees the call anyway.

use super::Sandbox;
use crate::contract::facts::Host;

/// No system's paths are longer.
const MAX_PATH_LEN: usize = 4096;

/// The functions of the `facts` interface.
pub trait FactSource: Send + Sync {
    fn is_labelled(&self) -> bool;
    fn json(&self) -> &str;
    fn arguments(&self) -> &str;
    fn resolve(&self, path: &str) -> String;
}

impl Host for Sandbox {
    fn is_labelled(&mut self) -> bool {
        self.permissions.facts.as_ref().is_some_and(|facts| facts.is_labelled())
    }

    fn current(&mut self) -> String {
        self.permissions.facts.as_ref().map_or("{}", |facts| facts.json()).into()
    }

    fn arguments(&mut self) -> String {
        self.permissions.facts.as_ref().map_or("{}", |facts| facts.arguments()).into()
    }

    fn resolve(&mut self, path: String) -> String {
        let facts = self.permissions.facts.as_ref().filter(|_| path.len() <= MAX_PATH_LEN);
        facts.map(|facts| facts.resolve(&path)).unwrap_or(path)
    }
}
