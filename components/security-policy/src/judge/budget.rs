//! What an agent may spend on models within a window.

use std::time::{Duration, UNIX_EPOCH};

use creel_sdk::policy::Refusal;
use creel_sdk::spending::Usage;
use creel_sdk::{Code, Retry};

use super::{Denial, Judged};
use crate::CallerPolicy;
use crate::settings::Budget;
use crate::units::{Period, brief};

const RULE: &str = "budget";

impl CallerPolicy<'_> {
    pub fn before_turn(&self) -> Result<bool, Refusal> {
        self.require_budget().map_err(|Denial { rule, failure }| Refusal { rule, failure })?;
        Ok(self.settings.budget.is_some())
    }

    pub(super) fn require_budget(&self) -> Judged {
        let Some(Budget { usd, tokens, window }) = self.settings.budget else { return Ok(()) };
        let recent = self.host.spending(window.millis());
        let of_usd = usd.and_then(|limit| {
            let (spent, last) = excess(&recent, limit, |it| it.usd)?;
            Some((
                last,
                format!("has spent {} of its budget of {}", dollars(spent), dollars(limit)),
                "",
            ))
        });
        let of_tokens = tokens.and_then(|limit| {
            let (spent, last) = excess(&recent, limit as f64, |it| it.tokens as f64)?;
            Some((last, format!("has used {spent} tokens of its budget of {limit}"), ""))
        });
        let unpriced = recent.iter().filter(|_| tokens.is_none()).rev().find_map(|it| {
            let model = brief(it.unpriced.as_ref()?);
            let finding =
                format!("has used `{model}`, which has no known price, under a budget in dollars");
            Some((
                it.time_ms,
                finding,
                " To go on now, the operator can add `tokens` to the budget.",
            ))
        });
        let Some((last, finding, advice)) =
            [of_usd, of_tokens, unpriced].into_iter().flatten().max()
        else {
            return Ok(());
        };
        let until = Duration::from_secs(last.saturating_add(window.millis()).div_ceil(1000));
        let wait = until.saturating_sub(self.host.now()).as_secs().div_ceil(60).max(1) * 60;
        let message = format!(
            "The agent `{}` {finding} for any {window}. It can go on at {}, in {}.{advice}",
            brief(self.caller.agent.as_deref().unwrap_or_default()),
            humantime::format_rfc3339_seconds(UNIX_EPOCH + until),
            Period(Duration::from_secs(wait)),
        );
        let mut denial = Denial::new(RULE, Code::QuotaExceeded, message);
        denial.failure.retry = Retry::Later;
        Err(denial)
    }
}

/// If the limit is reached: the total, and the time of the usage that must leave the window first.
fn excess(recent: &[Usage], limit: f64, amount: impl Fn(&Usage) -> f64) -> Option<(f64, u64)> {
    let mut later = 0.0;
    let last = recent.iter().rev().find(|usage| {
        later += amount(usage);
        // Ten times 0.1 is a little less than 1.
        later >= limit * (1.0 - 1e-12)
    })?;
    Some((recent.iter().map(amount).sum(), last.time_ms))
}

fn dollars(amount: f64) -> String {
    if amount < 0.1 { format!("${amount:.4}") } else { format!("${amount:.2}") }
}
