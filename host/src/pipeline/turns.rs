//! An agent's turns: whether one may start, and what the model's answers have cost.

use super::{Chain, Host};
use crate::audit::{Event, Record, Verdict};
use crate::capabilities::Charging;
use crate::contract::Failure;
use crate::contract::spending::Usage;
use crate::identity::{Identity, Principal};
use crate::{secrets, text};

const MAX_MODEL_NAME_LEN: usize = 128;

impl Host {
    /// Says whether any policy limits this caller's turns.
    pub async fn judge_turn(&self, identity: &Identity) -> Result<bool, Failure> {
        let snapshot = self.snapshot();
        let chain = Chain::new(&snapshot, identity, Charging::Spend);
        let (mut failure, rule) = match chain.before_turn().await {
            Ok(is_limited) => return Ok(is_limited),
            Err(denial) => denial,
        };
        failure.message = chain.for_audit(failure.message).await;
        self.audit.note(&Record {
            verdict: Some(Verdict::Deny),
            rule: Some(&rule),
            code: Some(failure.code.name()),
            message: Some(&failure.message),
            policy_digest: Some(&snapshot.policy_digest),
            ..Record::by(Event::Turn, identity)
        });
        Err(failure)
    }

    /// `usd` is `None` if the model's price is not known.
    pub async fn note_usage(
        &self,
        caller: &Principal,
        model: &str,
        tokens: u64,
        usd: Option<f64>,
    ) -> Result<(), Failure> {
        let (model, usd) = (
            text::shorten(secrets::mask(model).into(), MAX_MODEL_NAME_LEN),
            usd.filter(|it| *it >= 0.0),
        );
        let usage = Usage {
            time_ms: 0,
            usd: usd.unwrap_or(0.0),
            tokens,
            unpriced: usd.is_none().then(|| model.clone()),
        };
        self.services
            .state
            .add_spending(caller.agent.as_deref().unwrap_or_default(), &usage)
            .await?;
        let record = Record { caller: Some(caller), ..Record::new(Event::Usage) };
        self.audit.note(&Record { model: Some(&model), tokens: Some(tokens), usd, ..record });
        Ok(())
    }
}
