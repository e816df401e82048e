//! What a server counts, in Prometheus's text format. A call that succeeds takes no lock here.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{Display, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use arc_swap::ArcSwap;
use clap::ValueEnum;
use parking_lot::Mutex;

use crate::audit::Verdict;

/// The upper bounds of the latency buckets, in microseconds.
const BOUNDS: [u64; 12] = [
    100, 250, 1_000, 2_500, 10_000, 25_000, 100_000, 250_000, 1_000_000, 2_500_000, 10_000_000,
    60_000_000,
];

/// Swaps can bring new tools without end.
const MAX_TOOLS: usize = 1024;

/// Stands for every name that a caller chose: a tool that does not exist, or an agent's own.
pub const OTHER: &str = "(other)";

#[derive(Default)]
pub struct Metrics {
    tools: ArcSwap<HashMap<String, Arc<Calls>>>,
    failures: Mutex<BTreeMap<&'static str, u64>>,
    pub swaps_applied: AtomicU64,
    pub swaps_refused: AtomicU64,
    pub failed_logins: AtomicU64,
}

#[derive(Default)]
struct Calls {
    by_verdict: [AtomicU64; 4],
    by_latency: [AtomicU64; BOUNDS.len() + 1],
    micros: AtomicU64,
}

impl Metrics {
    pub fn count_call(
        &self,
        tool: &str,
        verdict: Verdict,
        code: Option<&'static str>,
        took: Duration,
    ) {
        let tools = self.tools.load();
        let is_full = || tools.len() >= MAX_TOOLS && !tools.contains_key(tool);
        let tool = if is_full() { OTHER } else { tool };
        let Some(calls) = tools.get(tool) else {
            self.tools.rcu(|tools| {
                let mut tools = HashMap::clone(tools);
                tools.entry(tool.into()).or_default();
                tools
            });
            return self.count_call(tool, verdict, code, took);
        };
        let micros = u64::try_from(took.as_micros()).unwrap_or(u64::MAX);
        calls.by_verdict[verdict as usize].fetch_add(1, Relaxed);
        calls.by_latency[BOUNDS.partition_point(|bound| *bound < micros)].fetch_add(1, Relaxed);
        calls.micros.fetch_add(micros, Relaxed);
        if let Some(code) = code {
            *self.failures.lock().entry(code).or_default() += 1;
        }
    }
}

#[derive(Default)]
pub struct Page {
    pub text: String,
    family: &'static str,
}

impl Page {
    pub fn begin(&mut self, family: &'static str, kind: &str, help: &str) -> &mut Self {
        let _ = writeln!(self.text, "# HELP creel_{family} {help}\n# TYPE creel_{family} {kind}");
        self.family = family;
        self
    }

    pub fn add(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) -> &mut Self {
        let escape =
            |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let labels = labels.iter().map(|(name, value)| format!("{name}=\"{}\"", escape(value)));
        let labels = Some(labels.collect::<Vec<_>>().join(",")).filter(|it| !it.is_empty());
        let labels = labels.map(|labels| format!("{{{labels}}}")).unwrap_or_default();
        let _ = writeln!(self.text, "creel_{}{suffix}{labels} {value}", self.family);
        self
    }

    pub fn add_calls(&mut self, metrics: &Metrics) {
        let tools = metrics.tools.load_full();
        let tools: BTreeMap<_, _> = tools.iter().collect();
        self.begin("calls_total", "counter", "Calls that ended, by tool and verdict.");
        for (tool, calls) in &tools {
            for verdict in Verdict::value_variants() {
                let count = calls.by_verdict[*verdict as usize].load(Relaxed);
                self.add("", &[("tool", tool), ("verdict", verdict.name())], count);
            }
        }
        self.begin("call_duration_seconds", "histogram", "How long calls took, by tool.");
        let seconds = |micros: u64| micros as f64 / 1e6;
        for (tool, calls) in &tools {
            let bounds = BOUNDS.iter().map(|bound| seconds(*bound).to_string());
            let mut count = 0;
            for (bound, bucket) in bounds.chain(["+Inf".into()]).zip(&calls.by_latency) {
                count += bucket.load(Relaxed);
                self.add("_bucket", &[("tool", tool), ("le", &bound)], count);
            }
            self.add("_sum", &[("tool", tool)], seconds(calls.micros.load(Relaxed)));
            self.add("_count", &[("tool", tool)], count);
        }
        self.begin("call_failures_total", "counter", "Calls that gave no result, by code.");
        for (code, count) in metrics.failures.lock().iter() {
            self.add("", &[("code", code)], count);
        }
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
        let tools = metrics.tools.load();
        assert_eq!(tools.len(), MAX_TOOLS + 1);
        assert_eq!(tools[OTHER].by_verdict[Verdict::Allow as usize].load(Relaxed), 5);
    }
}
