//! What a server counts for Prometheus.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::audit::Verdict;

/// The upper bounds of the latency buckets, in seconds.
const BOUNDS: [f64; 12] =
    [0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0];

/// Swaps can bring new tools without end.
const MAX_TOOLS: usize = 1024;

/// Stands for every name that a caller chose: a tool that does not exist, or an agent's own.
pub const OTHER: &str = "(other)";

type Label = (&'static str, &'static str);
type Tool = (&'static str, String);

pub struct Metrics {
    tools: AtomicUsize,
    calls: Family<([Tool; 1], [Label; 1]), Counter>,
    durations: Family<[Tool; 1], Histogram>,
    failures: Family<[Label; 1], Counter>,
    pub swaps_applied: Counter,
    pub swaps_refused: Counter,
    pub failed_logins: Counter,
    swaps: Family<[Label; 1], Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let swaps = Family::<_, Counter>::default();
        Self {
            tools: AtomicUsize::default(),
            calls: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BOUNDS)),
            failures: Family::default(),
            swaps_applied: swaps.get_or_create_owned(&[("outcome", "applied")]),
            swaps_refused: swaps.get_or_create_owned(&[("outcome", "refused")]),
            failed_logins: Counter::default(),
            swaps,
        }
    }
}

impl Metrics {
    pub fn count_call(
        &self,
        tool: &str,
        verdict: Verdict,
        code: Option<&'static str>,
        took: Duration,
    ) {
        let mut tool = [("tool", tool.into())];
        if self.durations.get(&tool).is_none() && self.tools.fetch_add(1, Relaxed) >= MAX_TOOLS {
            tool[0].1 = OTHER.into();
        }
        self.durations.get_or_create(&tool).observe(took.as_secs_f64());
        self.calls.get_or_create(&(tool, [("verdict", verdict.name())])).inc();
        if let Some(code) = code {
            self.failures.get_or_create(&[("code", code)]).inc();
        }
    }

    pub fn register(&self, registry: &mut Registry) {
        let Self { calls, durations, failures, failed_logins, swaps, .. } = self;
        registry.register("creel_calls", "Calls that ended", calls.clone());
        registry.register("creel_call_duration_seconds", "How long calls took", durations.clone());
        registry.register("creel_call_failures", "Calls that gave no result", failures.clone());
        registry.register("creel_failed_logins", "Requests turned away", failed_logins.clone());
        registry.register("creel_swaps", "Edits of creel.toml or of a component", swaps.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tools_that_are_told_apart_are_bounded_and_no_call_goes_uncounted() {
        let metrics = Metrics::default();
        for number in 0..MAX_TOOLS + 5 {
            metrics.count_call(&number.to_string(), Verdict::Allow, None, Duration::ZERO);
        }
        let others = ([("tool", OTHER.into())], [("verdict", "allow")]);
        assert_eq!(metrics.calls.get_or_create(&others).get(), 5);
    }
}
