//! Hands batches to a subscriber. Each message is stored, set aside on the disk, or reported lost.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use parking_lot::Mutex;

use super::losses::{Loss, Losses};
use crate::capabilities::mqtt::{self, Notice, Rejection, Session, SetAside, Subscription};
use crate::capabilities::{Charging, LogsAndCharges};
use crate::contract::subscriber::Message;
use crate::contract::{Code, Retry};
use crate::identity::Identity;
use crate::pipeline::{Chain, Host};
use crate::runtime::{Component, Fault};
use crate::text;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const MAX_PAUSE: Duration = Duration::from_secs(15);

const ALL_LOST: &str = "It has turned down every recent one.";

/// Up to a quarter of each pause is left to chance, so that a fleet does not return at once.
#[derive(Default)]
pub(super) struct BackOff(Duration);

impl BackOff {
    pub async fn wait(&mut self) {
        self.0 = (self.0 * 2).clamp(FIRST_PAUSE, MAX_PAUSE);
        let [chance] = text::random();
        tokio::time::sleep(self.0 - self.0 * chance.into() / 1024).await;
    }
}

pub(super) struct Delivery<'a> {
    pub host: &'a Host,
    pub component: &'a Arc<Component>,
    pub session: Session,
    nobody: Identity,
    losses: Mutex<Losses>,
}

/// Why a batch was not stored, fit for the log.
enum Refusal {
    /// No message is to blame.
    NotNow(String),
    Messages(String),
}

impl<'a> Delivery<'a> {
    pub fn new(host: &'a Host, component: &'a Arc<Component>, session: Session) -> Self {
        let (nobody, losses) = (Identity::of_profile(""), Mutex::default());
        Self { host, component, session, nobody, losses }
    }

    /// Ends once the broker may forget all of the messages. `oversize` are those left out of them.
    pub async fn store(&self, messages: &[Message], oversize: &[(String, usize)]) {
        let mut lost = self.offer(messages).await;
        let stored = messages.len() - lost.len();
        let too_large = oversize.iter().map(|(topic, size)| {
            let size = ByteSize(*size as u64);
            let reason = format!("It is {size}, and 1 MiB is the most. Have its sender split it.");
            Loss { topic, kept: None, reason }
        });
        lost.extend(too_large);
        self.keep(&mut lost).await;
        let last = |is_kept| lost.iter().rfind(|it| it.kept.is_some() == is_kept);
        let (mut discarded, mut set_aside) = (None, None);
        for (notice, loss) in [(&mut discarded, last(false)), (&mut set_aside, last(true))] {
            if let Some(loss) = loss {
                *notice = Notice::now(self.describe(loss).await);
            }
        }
        let is_total = self.losses.lock().is_total_after(stored, lost.len());
        if lost.is_empty() && is_total.is_none() {
            return;
        }
        self.session.update(|record| {
            let cause = set_aside.as_ref().or(discarded.as_ref()).map(|it| &it.reason);
            match (is_total, cause) {
                (Some(true), Some(cause)) => record.problem = Some(format!("{ALL_LOST} {cause}")),
                _ => drop(record.problem.take_if(|it| it.starts_with(ALL_LOST))),
            }
            record.last_discarded = discarded.or(record.last_discarded.take());
            record.last_set_aside = set_aside.or(record.last_set_aside.take());
        });
    }

    /// Gives the messages that the component did not store.
    async fn offer<'m>(&self, messages: &'m [Message]) -> Vec<Loss<'m>> {
        let (mut parts, mut lost) = (vec![messages], Vec::new());
        while let Some(part) = parts.pop().filter(|part| !part.is_empty()) {
            match (self.deliver_with_retries(part).await, part) {
                (Ok(mut rejections), _) => {
                    rejections.sort_by_key(|it| it.index);
                    rejections.dedup_by_key(|it| it.index);
                    for Rejection { index, is_set_aside, reason } in rejections {
                        lost.extend(part.get(index).map(|it| Loss::of(it, is_set_aside, reason)));
                    }
                }
                (Err(reason), [message]) => lost.push(Loss::of(message, true, reason)),
                (Err(_), _) => {
                    let (older, newer) = part.split_at(part.len() / 2);
                    parts.extend([newer, older]);
                }
            }
        }
        lost
    }

    /// Waits out whatever is not the messages' fault.
    async fn deliver_with_retries(&self, messages: &[Message]) -> Result<Vec<Rejection>, String> {
        let (mut back_off, mut problem) = (BackOff::default(), None);
        let outcome = loop {
            let reason = match self.deliver(messages).await {
                Ok(rejections) => break Ok(rejections),
                Err(Refusal::NotNow(reason)) => reason,
                // A component that cannot even store nothing is broken itself.
                Err(Refusal::Messages(reason)) => match self.deliver(&[]).await {
                    Ok(_) => break Err(reason),
                    Err(_) => reason,
                },
            };
            self.stalled(reason.clone());
            problem = Some(reason);
            back_off.wait().await;
        };
        self.recovered(problem);
        outcome
    }

    async fn deliver(&self, messages: &[Message]) -> Result<Vec<Rejection>, Refusal> {
        let (snapshot, mut left_behind) = (self.host.snapshot(), LogsAndCharges::default());
        let answer =
            snapshot.deliver(self.component, &self.nobody, messages, &mut left_behind).await;
        let chain = Chain::new(&snapshot, &self.nobody, Charging::Waive);
        chain.log(self.component, left_behind.log).await;
        let (blameless, reason) = match answer {
            Ok(Ok(())) => {
                let mut redacted = BTreeMap::<String, String>::new();
                for Rejection { reason, .. } in &mut left_behind.rejections {
                    if !redacted.contains_key(reason) {
                        redacted.insert(reason.clone(), chain.for_audit(reason.clone()).await);
                    }
                    *reason = redacted[reason].clone();
                }
                return Ok(left_behind.rejections);
            }
            Ok(Err(failure)) => (
                failure.retry == Retry::Later
                    || matches!(failure.code, Code::CapabilityDenied | Code::OutcomeUnknown),
                failure.message,
            ),
            Err(fault) => {
                (matches!(fault, Fault::Load(_) | Fault::Config(_)), format!("It {fault}."))
            }
        };
        let reason = chain.for_audit(reason).await;
        Err(if blameless { Refusal::NotNow(reason) } else { Refusal::Messages(reason) })
    }

    /// Sets aside what is to be kept, counts the rest, and reports both.
    async fn keep(&self, lost: &mut [Loss<'_>]) {
        let kept = lost.iter().filter_map(|it| Some(SetAside::new(it.kept?, it.reason.clone())));
        let kept: Vec<_> = kept.collect();
        let room = if kept.is_empty() { 0 } else { self.set_aside(&kept).await };
        let file = || self.session.aside_file().display().to_string();
        for loss in lost.iter_mut().filter(|it| it.kept.is_some()).skip(room) {
            loss.kept = None;
            loss.reason += &format!(" {} is full. Move it away.", file());
        }
        if let discarded @ 1.. = lost.len() - room {
            self.session.update(|record| record.discarded += discarded as u64);
        }
        let news = self.losses.lock().news(lost);
        for (loss, count) in news {
            let fate = match loss.kept {
                None => "discarded them".into(),
                Some(_) => format!("keeps them in {} until it or its entry changes", file()),
            };
            let (name, cause) = (&self.component.name, self.describe(loss).await);
            self.host.report(&format!(
                "`{name}` could not store {count} of its messages, and {fate}. {cause}"
            ));
        }
    }

    /// Says how many there was room for.
    async fn set_aside(&self, refused: &[SetAside]) -> usize {
        let (mut back_off, mut problem) = (BackOff::default(), None);
        let kept = loop {
            match self.session.set_aside(refused) {
                Ok(kept) => break kept,
                Err(error) => self.stalled(problem.insert(error.to_string()).clone()),
            }
            back_off.wait().await;
        };
        self.recovered(problem);
        kept
    }

    /// One whose topic is not granted now stays aside.
    pub async fn retry_set_aside(&self, subscription: &Subscription) {
        let retry = async {
            let messages = self.session.begin_retry()?;
            if messages.is_empty() {
                return Ok(());
            }
            let (granted, others): (Vec<_>, Vec<_>) =
                messages.into_iter().partition(|it| subscription.covers(&it.topic));
            let withdrawn = |it| Loss::of(it, true, "Its topic is no longer granted.".into());
            let mut lost: Vec<_> = others.iter().map(withdrawn).collect();
            for batch in mqtt::batches(&granted).collect::<Vec<_>>() {
                lost.extend(self.offer(batch).await);
            }
            self.keep(&mut lost).await;
            for loss in [true, false].map(|kept| lost.iter().rfind(|it| it.kept.is_some() == kept))
            {
                let Some(loss) = loss else { continue };
                let reason = self.describe(loss).await;
                self.session.update(|record| match (loss.kept, &mut record.last_set_aside) {
                    // It is no news that these are still there.
                    (Some(_), Some(notice)) => notice.reason = reason,
                    (Some(_), none) => *none = Notice::now(reason),
                    (None, _) => record.last_discarded = Notice::now(reason),
                });
            }
            self.session.end_retry()
        };
        if let Err(error) = retry.await {
            self.host.report(&format!("The messages set aside were not delivered again. {error}"));
        }
    }

    /// Says why nothing is being stored, once for each reason in a row.
    pub fn stalled(&self, problem: String) {
        let problem = crate::secrets::mask(&problem).into_owned();
        if self.session.update(|record| record.problem = Some(problem.clone())) {
            let name = &self.component.name;
            self.host.report(&format!("`{name}` stores no messages for now. {problem}"));
        }
    }

    fn recovered(&self, from: Option<String>) {
        if from.is_some() {
            self.session
                .update(|record| drop(record.problem.take_if(|it| Some(&*it) == from.as_ref())));
        }
    }

    /// A topic is its sender's own text.
    async fn describe(&self, Loss { topic, reason, .. }: &Loss<'_>) -> String {
        let snapshot = self.host.snapshot();
        let chain = Chain::new(&snapshot, &self.nobody, Charging::Waive);
        format!("On `{}`: {reason}", chain.for_audit(topic.to_string()).await)
    }
}
