//! What the policy needs from the host, as traits so that native tests can supply it.

use std::time::Duration;

use creel_sdk::catalog::{self, Spelling, UnknownName};
use creel_sdk::conversation::{self, Entry};
use creel_sdk::counters::{self, Exhausted, Quota, Rate};
use creel_sdk::facts::{self, Facts};
use creel_sdk::spending::{self, Usage};

pub trait Host {
    fn take(&self, quota: &Quota) -> Result<(), Exhausted>;
    fn throttle(&self, rate: &Rate) -> Result<(), Exhausted>;
    fn spending(&self, window_ms: u64) -> Vec<Usage>;
    /// The time since the Unix epoch.
    fn now(&self) -> Duration;
    fn is_labelled(&self) -> bool;
    fn facts(&self) -> Facts;
    fn arguments(&self) -> String;
    fn resolve(&self, path: &str) -> String;
    fn hears_prompts(&self) -> bool;
    fn is_whole(&self) -> bool;
    fn get(&self, keys: &[String]) -> Vec<Option<String>>;
    fn set(&self, entries: Vec<(String, String)>);
}

/// The names that the host knows, which can be looked up while the settings are loaded.
pub trait Catalog {
    fn find_tools(&self, pattern: &str) -> Result<Vec<String>, UnknownName>;
    fn check_methods(&self, pattern: &str) -> Result<(), UnknownName>;
    fn use_scope(&self, kind: &str) -> Result<(), UnknownName>;
    fn find_argument(
        &self,
        tools: &[String],
        methods: &[String],
        path: &str,
    ) -> Result<Vec<Spelling>, UnknownName>;
}

/// The real host.
pub struct Imports;

impl Host for Imports {
    fn take(&self, quota: &Quota) -> Result<(), Exhausted> {
        counters::take(quota)
    }

    fn throttle(&self, rate: &Rate) -> Result<(), Exhausted> {
        counters::throttle(rate)
    }

    fn spending(&self, window_ms: u64) -> Vec<Usage> {
        spending::recent(window_ms)
    }

    fn now(&self) -> Duration {
        creel_sdk::time::now()
    }

    fn is_labelled(&self) -> bool {
        facts::is_labelled()
    }

    fn facts(&self) -> Facts {
        facts::current()
    }

    fn arguments(&self) -> String {
        facts::arguments()
    }

    fn resolve(&self, path: &str) -> String {
        facts::resolve(path)
    }

    fn hears_prompts(&self) -> bool {
        conversation::hears_prompts()
    }

    fn is_whole(&self) -> bool {
        conversation::is_whole()
    }

    fn get(&self, keys: &[String]) -> Vec<Option<String>> {
        conversation::get(keys)
    }

    fn set(&self, entries: Vec<(String, String)>) {
        let entries = entries.into_iter().map(|(key, value)| Entry { key, value });
        conversation::set(&Vec::from_iter(entries), None);
    }
}

impl Catalog for Imports {
    fn find_tools(&self, pattern: &str) -> Result<Vec<String>, UnknownName> {
        catalog::find_tools(pattern)
    }

    fn check_methods(&self, pattern: &str) -> Result<(), UnknownName> {
        catalog::check_methods(pattern)
    }

    fn use_scope(&self, kind: &str) -> Result<(), UnknownName> {
        catalog::use_scope(kind)
    }

    fn find_argument(
        &self,
        tools: &[String],
        methods: &[String],
        path: &str,
    ) -> Result<Vec<Spelling>, UnknownName> {
        catalog::find_argument(tools, methods, path)
    }
}
