//! Quotas and rates, over the host's counters.

use std::hash::{DefaultHasher, Hasher};
use std::time::Duration;

use creel_sdk::counters::{self, Exhausted};
use creel_sdk::{Code, Retry};

use super::{Denial, Judged};
use crate::CallerPolicy;
use crate::pattern::ToolPattern;
use crate::rule::Rule;
use crate::units::{Period, Rate, count, list};

/// The longest key that the host takes.
const MAX_KEY: usize = 512;

impl CallerPolicy<'_> {
    /// Charges what every attempt costs, whether or not it goes on to run.
    pub(super) fn count_attempt(&self, reserved: bool) -> Judged {
        if let Some(limit) = self.settings.quota.calls
            && let Err(exhausted) = self.take("", limit, false)
            && !reserved
        {
            let (calls, extent) = (count(limit as usize, "call"), self.quota_extent());
            let mut message =
                format!("You have used your {calls} {extent}. Conclude with what you have.");
            message.extend(self.reserve_advice().map(|advice| format!(" {advice}")));
            return Err(spent("quota.calls", Code::QuotaExceeded, message, exhausted));
        }
        let Some(rate) = self.settings.rate.0 else { return Ok(()) };
        self.throttle("rate", self.rate_key(""), rate, || format!("You may make {rate}."))
    }

    pub(super) fn throttle_overall(&self) -> Judged {
        let Some(rate) = self.settings.overall_rate.0 else { return Ok(()) };
        let key = format!("overall {}/{}", rate.calls, rate.period_ms);
        self.throttle("overall-rate", key, rate, || format!("All callers share {rate}."))
    }

    pub(super) fn throttle_rules<'r>(
        &self,
        name: &str,
        sends_requests: bool,
        rules: impl Iterator<Item = &'r Rule>,
    ) -> Judged {
        let mut charged = Vec::new();
        for (rule, rate) in rules.filter_map(|rule| Some((rule, rule.rate.0?))) {
            // Keyed by what the rule says, so that moving it in the file keeps its bucket.
            let mut bucket = format!("{}/{}", rate.calls, rate.period_ms);
            bucket.extend(rule.tools.iter().map(|tool| format!(" tool {tool}")));
            bucket.extend(rule.methods.iter().map(|method| format!(" method {method}")));
            if rule.has_conditions() {
                // A call and its request may both meet them, and must not take two of one bucket.
                bucket += &format!(" {:?} {:?} {sends_requests}", rule.conditions(), rule.unless);
            }
            if !charged.contains(&bucket) {
                let finding = || format!("Rule `{}` limits `{name}` to {rate}.", rule.name);
                self.throttle(&rule.name, self.rate_key(&bucket), rate, finding)?;
                charged.push(bucket);
            }
        }
        Ok(())
    }

    pub(super) fn take_per_tool(&self, applies: impl Fn(&ToolPattern) -> bool) -> Judged {
        let quotas = self.settings.quota.per_tool.iter();
        for &(ref tool, limit) in quotas.filter(|(tool, _)| applies(tool)) {
            self.take(&tool.to_string(), limit, true).map_err(|exhausted| {
                let (calls, extent) = (count(limit as usize, "call"), self.quota_extent());
                let message = format!("You have used your {calls} of `{tool}` {extent}.");
                spent(&format!("quota.per-tool.{tool}"), Code::QuotaExceeded, message, exhausted)
            })?;
        }
        Ok(())
    }

    /// What a quota is counted over, as the end of a sentence.
    pub(crate) fn quota_extent(&self) -> String {
        match self.caller.task {
            Some(_) => "for this task".into(),
            None => format!("in any {}", self.settings.quota.window),
        }
    }

    pub(crate) fn reserve_advice(&self) -> Option<String> {
        let tools: Vec<_> = self.settings.quota.reserve.iter().map(|t| t.to_string()).collect();
        (!tools.is_empty()).then(|| format!("With none left you can still call {}.", list(&tools)))
    }

    fn take(&self, tool: &str, limit: u32, refundable: bool) -> Result<(), Exhausted> {
        let window = Some(self.settings.quota.window.millis());
        let (per, id, window_ms) = match (&self.caller.task, &self.caller.conversation) {
            (Some(task), _) => ("task", &**task, None),
            (None, Some(conversation)) => ("conversation", &**conversation, window),
            (None, None) => ("profile", "", window),
        };
        let key = key(&[per, &self.caller.profile, id, tool]);
        self.host.take(&counters::Quota { key, limit, window_ms, refundable })
    }

    /// Rates ignore the task and the conversation, so that starting another gains nothing.
    fn rate_key(&self, bucket: &str) -> String {
        key(&["rate", &self.caller.profile, self.caller.agent.as_deref().unwrap_or(""), bucket])
    }

    fn throttle(&self, rule: &str, key: String, rate: Rate, say: impl Fn() -> String) -> Judged {
        let bucket = counters::Rate { key, limit: rate.calls, period_ms: rate.period_ms };
        self.host.throttle(&bucket).map_err(|left| spent(rule, Code::RateLimited, say(), left))
    }
}

fn spent(rule: &str, code: Code, message: String, exhausted: Exhausted) -> Denial {
    let Some(wait_ms) = exhausted.retry_after_ms else { return Denial::new(rule, code, message) };
    let wait = Period(Duration::from_secs(wait_ms.div_ceil(1000).max(1)));
    let mut denial = Denial::new(rule, code, format!("{message} The next is allowed in {wait}."));
    denial.failure.retry = Retry::Later;
    denial
}

/// Joins parts so that no two lists of them make the same key.
fn key(parts: &[&str]) -> String {
    let mut key = String::with_capacity(64);
    for part in parts {
        for character in part.chars() {
            if matches!(character, '|' | '\\') {
                key.push('\\');
            }
            key.push(character);
        }
        key.push('|');
    }
    if key.len() > MAX_KEY {
        let mut hasher = DefaultHasher::new();
        hasher.write(key.as_bytes());
        key.truncate(key.floor_char_boundary(MAX_KEY - 16));
        key += &format!("{:016x}", hasher.finish());
    }
    key
}
